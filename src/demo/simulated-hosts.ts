// The nodes of a simulated bare-metal cluster, with the network that NMState would have given them.
import type { KubeObject } from '../domain/cluster/document.ts';
import { policiesIn } from '../domain/hosts/layout.ts';
import { PRIMARY_BRIDGE } from '../domain/hosts/model.ts';
import { DESIRED_STATE } from '../domain/hosts/policy.ts';
import { HOSTNAME_LABEL, type ReportedNode } from '../domain/hosts/reported.ts';
import { implies, selectorOf } from '../domain/hosts/selectors.ts';
import { hostsReport } from '../domain/hosts/summary.ts';
import { type JsonObject, objectsAt } from '../domain/json/value.ts';
import type { ReportedHosts } from '../domain/model/hosts.ts';
import type { DemoCluster } from './fleet.ts';

const MASTERS = 3;

const nic = (name: string, mtu: number, controller: string): JsonObject => ({
  name,
  type: 'ethernet',
  state: 'up',
  mtu,
  'min-mtu': 68,
  'max-mtu': 9702,
  controller,
});

const PRIMARY_INTERFACES: JsonObject[] = [
  nic('eno1', 1500, PRIMARY_BRIDGE),
  {
    name: PRIMARY_BRIDGE,
    type: 'ovs-bridge',
    state: 'up',
    bridge: { port: [{ name: PRIMARY_BRIDGE }, { name: 'eno1' }] },
  },
  {
    name: PRIMARY_BRIDGE,
    type: 'ovs-interface',
    state: 'up',
    mtu: 1500,
    controller: PRIMARY_BRIDGE,
    ipv4: { enabled: true, dhcp: true },
  },
];

/** An interface that states no MTU has that of the NICs beneath it. A master has no `mtu`, and no NICs for a bond. */
function interfacesOf(labels: JsonObject, objects: readonly KubeObject[], mtu: number | undefined): JsonObject[] {
  const stated = policiesIn(objects)
    .filter((policy) => implies(labels, selectorOf(policy)))
    .flatMap((policy) => objectsAt(policy, ...DESIRED_STATE, 'interfaces'))
    .filter(({ state }) => state !== 'absent');
  const bondMtu = Number(stated.find(({ name }) => name === 'bond1')?.mtu ?? mtu ?? 1500);
  const nics = mtu ? ['ens1', 'ens2'].map((name) => nic(name, bondMtu, 'bond1')) : [];
  return [...PRIMARY_INTERFACES, ...nics, ...stated.map((entry) => ({ mtu: bondMtu, ...entry }))];
}

/** `objects` are those that the cluster holds. */
export function hostsOf({ document, workerMtus = [] }: DemoCluster, objects: readonly KubeObject[]): ReportedHosts {
  const subnet = document.addressing?.machineNetwork?.[0]?.replace(/\.0\/\d+$/, '');
  const nodes = Array.from({ length: MASTERS + workerMtus.length }, (_, index): ReportedNode => {
    const [role, number] = index < MASTERS ? ['master', index] : ['worker', index - MASTERS];
    const name = `${role}-${number}`;
    const labels = { [HOSTNAME_LABEL]: name, [`node-role.kubernetes.io/${role}`]: '' };
    const network = {
      interfaces: interfacesOf(labels, objects, workerMtus[index - MASTERS]),
      ovn: { 'bridge-mappings': [{ localnet: 'physnet', bridge: PRIMARY_BRIDGE }] },
    };
    return { name, labels, ips: [`${subnet}.${10 + index}`], network };
  });
  return hostsReport(nodes);
}
