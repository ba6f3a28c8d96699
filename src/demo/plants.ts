// The made-up fleet's bare-metal sites: what their profiles give them, and when their nodes may be disrupted.

import type { ProfileRequest } from '../contract/index.ts';
import type { MaintenanceWindow } from '../domain/cluster/envelope.ts';
import { WEEKDAYS } from '../domain/cluster/local-time.ts';
import { WORKER_LABEL } from '../domain/hosts/selectors.ts';
import type { PolicySpec } from '../domain/model/policies.ts';

const PLANTS = 'env=plant';
const DAY_MS = 86_400_000;
const WORKERS = { [WORKER_LABEL]: '' };
const NO_ADDRESS = { enabled: false };

const hostPolicy = (name: string, interfaces: object[]): object => ({
  apiVersion: 'nmstate.io/v1',
  kind: 'NodeNetworkConfigurationPolicy',
  metadata: { name },
  spec: { nodeSelector: WORKERS, desiredState: { interfaces: interfaces.map((each) => ({ ...each, state: 'up' })) } },
});

const vlan = (id: number, ipv4: object): object => ({
  name: `bond1.${id}`,
  type: 'vlan',
  vlan: { 'base-iface': 'bond1', id },
  ipv4,
});

const metalLb = (kind: string, spec: object): object => ({
  apiVersion: 'metallb.io/v1beta1',
  kind,
  metadata: { name: 'services', namespace: 'metallb-system' },
  spec,
});

/** No policy states an MTU, so the attachment's jumbo frames depend on how each host was installed. */
export const PLANT_NETWORK: ProfileRequest = {
  selector: PLANTS,
  priority: 20,
  config: {
    operatorNetwork: {
      spec: { defaultNetwork: { ovnKubernetesConfig: { gatewayConfig: { ipForwarding: 'Global' } } } },
    },
    objects: [
      hostPolicy('bond1', [
        { name: 'bond1', type: 'bond', 'link-aggregation': { mode: '802.3ad', port: ['ens1', 'ens2'] } },
        vlan(120, { enabled: true, dhcp: true, 'auto-gateway': false, 'auto-dns': false }),
        vlan(200, NO_ADDRESS),
        {
          name: 'br-machines',
          type: 'linux-bridge',
          bridge: { options: { stp: { enabled: false } }, port: [{ name: 'bond1.200' }] },
          ipv4: NO_ADDRESS,
        },
      ]),
      {
        apiVersion: 'k8s.cni.cncf.io/v1',
        kind: 'NetworkAttachmentDefinition',
        metadata: { name: 'machines', namespace: 'default' },
        spec: {
          config: JSON.stringify({
            cniVersion: '0.3.1',
            name: 'machines',
            type: 'bridge',
            bridge: 'br-machines',
            mtu: 9000,
          }),
        },
      },
      metalLb('IPAddressPool', { addresses: ['${vars.loadBalancers}'] }),
      metalLb('L2Advertisement', {
        ipAddressPools: ['services'],
        interfaces: ['bond1.120'],
        nodeSelectors: [{ matchLabels: WORKERS }],
      }),
    ],
  },
};

/** Adding a registry only reloads CRI-O, but taking one away drains the nodes. */
export function mirrorsAt(...registries: string[]): ProfileRequest {
  const mirrors = registries.map((registry) => `${registry}/openshift-release-dev`);
  const mirrorSet = {
    apiVersion: 'config.openshift.io/v1',
    kind: 'ImageDigestMirrorSet',
    metadata: { name: 'releases' },
    spec: { imageDigestMirrors: [{ source: 'quay.io/openshift-release-dev', mirrors }] },
  };
  return {
    selector: PLANTS,
    priority: 30,
    config: { objects: [mirrorSet] },
    rollout: { waves: [{ selector: PLANTS }], soakSeconds: 10, deadlineSeconds: 600 },
  };
}

/** Returns a window on one night a week, about `days` from now. From two days on, it is closed now in any time zone. */
export function weeklyWindow(timeZone: string, days: number): MaintenanceWindow {
  const sinceMonday = (new Date().getUTCDay() + days + 6) % 7;
  return { days: WEEKDAYS.slice(sinceMonday, sinceMonday + 1), start: '01:00', end: '05:00', timeZone };
}

export function plantPolicy(): PolicySpec {
  const midnightIn = (days: number): string =>
    `${new Date(Date.now() + days * DAY_MS).toISOString().slice(0, 10)}T00:00:00Z`;
  return {
    selector: PLANTS,
    maxDisrupted: 3,
    freezes: [{ from: midnightIn(8), to: midnightIn(11), reason: 'Stocktaking' }],
  };
}
