import { describe, expect, test } from 'vitest';
import { hostsReport, networkSummary } from '../../../src/domain/hosts/report.ts';
import { addressPool, bgpAdvertisement, bgpPeer, l2Advertisement } from '../../support/address-objects.ts';
import { bond, bridge, hostWith, nic, policy, staticIp, vlan, WORKERS } from '../../support/nmstate.ts';
import { manifest } from '../../support/objects.ts';
import { definition, eth, findingsOf, localnet, MASTERS, mapped, on, ovs, sriov, variants } from './support.ts';

const network = networkSummary({ status: { currentState: hostWith(nic('ens1'), nic('ens2')) } });
const nodes = (roles) => ({
  hosts: hostsReport(
    Object.entries<object>(roles).map(([name, role]) => ({ name, labels: { ...role, ...on(name) }, ips: [], network })),
  ),
});
const live = nodes({ m0: MASTERS, w0: WORKERS, w1: WORKERS });
const cluster = {
  network: {
    spec: {
      networkType: 'OVNKubernetes',
      clusterNetwork: [{ cidr: '10.128.0.0/14', hostPrefix: 23 }],
      serviceNetwork: ['172.30.0.0/16'],
    },
  },
  addressing: { machineNetwork: ['192.0.2.0/24'] },
};

const withResource = (object, name) => ({
  ...object,
  metadata: { ...object.metadata, annotations: { 'k8s.v1.cni.cncf.io/resourceName': name } },
});
const onBridge = (id?) => definition({ type: 'bridge', bridge: 'br1', vlan: id });
const uplink = (name, settings?, ...more) =>
  policy('br', [...more, bridge('br1', [], { bridge: { port: [{ name, vlan: settings }] } })]);
const TRUNK = { mode: 'trunk', 'trunk-tags': [{ id: 7 }, { 'id-range': { min: 20, max: 29 } }] };
const SERVICE_VLAN = vlan('ens1', 5, { vlan: { 'base-iface': 'ens1', id: 5, protocol: '802.1ad' } });
const driver = (type, master) => definition({ type, master }, type);
const VRF = { name: 'blue', type: 'vrf', state: 'up', vrf: { port: ['ens1'], 'route-table-id': 9 } };
const addressed = (ip, ...more) => [eth('ens1', { ipv4: staticIp(ip) }), ...more];
function routed(destination, more = {}, ...interfaces) {
  const route = { destination, 'next-hop-address': '10.5.0.1', 'next-hop-interface': 'ens1', ...more };
  return policy('r', { interfaces: addressed('10.5.0.2', ...interfaces), routes: { config: [route] } }, on('w0'));
}
const POOL = addressPool('front', ['192.0.2.64/28']);
const metalLb = (kind, name, spec) =>
  manifest('metallb.io/v1beta1', kind, name, { spec }, { namespace: POOL.metadata.namespace });
const BFD = metalLb('BFDProfile', 'quick', {});
const ALIASES = metalLb('Community', 'all', { communities: [{ name: 'local', value: '64500:1' }] });
const sriovNetwork = (resourceName) =>
  manifest('sriovnetwork.openshift.io/v1', 'SriovNetwork', 'net', { spec: { resourceName } }, { namespace: 'sriov' });
const routers = (replicas, matchLabels?) =>
  manifest(
    'operator.openshift.io/v1',
    'IngressController',
    'default',
    {
      spec: {
        replicas,
        endpointPublishingStrategy: { type: 'HostNetwork' },
        ...(matchLabels && { nodePlacement: { nodeSelector: { matchLabels } } }),
      },
    },
    { namespace: 'openshift-ingress-operator' },
  );

const BY_DOCUMENT: [object[], RegExp][] = [
  [[uplink('ens1'), withResource(onBridge(), 'bridge.network.kubevirt.io/br2')], /^\?attachment-config.*io\/br1/],
  [[uplink('ens1.5', undefined, vlan('ens1', 5)), onBridge(5)], /^\?hazard-host-stack.*again with 5/],
  [
    [policy('a', mapped('net', 'br1', [vlan('ens1', 5), ovs('br1', ['ens1.5'])])), localnet({ vlanID: 6 })],
    /^\?hazard-host-stack.*again with 5/,
  ],
  [[uplink('ens1', TRUNK), onBridge(30)], /^hazard-host-stack.*VLAN 30 is not among/],
  [[uplink('ens1', { mode: 'access', tag: 7 }), onBridge(8)], /^hazard-host-stack.*VLAN 8 is not among/],
  [[driver('macvlan', 'ens1'), driver('ipvlan', 'ens1')], /^\?hazard-host-conflict.*apps\/ipvlan uses ipvlan on ens1/],
  [[policy('a', [bond('bond1', ['ens1'])]), driver('macvlan', 'ens1')], /^hazard-host-stack.*port of bond1/],
  [[routed('0.0.0.0/0', { metric: 20 })], /^\?hazard-primary-interface.*metric 20/],
  [[routed('10.130.0.0/24', { 'table-id': 254 })], /^hazard-host-stack.*pod network/],
  [[routed('172.30.0.0/16')], /^\?hazard-host-stack.*service network/],
  [[policy('a', addressed('192.0.2.40'), on('w0'))], /^\?hazard-host-address.*beside br-ex/],
  [[policy('a', [eth('ens1')], { 'node-role.kubernetes.io/worker': 'yes' })], /^\?node-selector-unmatched.*empty/],
  [[POOL, bgpAdvertisement('a')], /^\?metallb-unannounced.*no BGPPeer/],
  [[BFD, bgpPeer('a', { bfdProfile: 'quik' })], /^\?metallb-unannounced.*one is "quick"/],
  [[ALIASES, bgpPeer('a'), bgpAdvertisement('a', { communities: ['locl'] })], /^\?metallb-unannounced.*one is "local"/],
  [[bgpPeer('a', { sourceAddress: '192.0.2.10' })], /^\?hazard-host-address.*connect from/],
  [[sriov('fast', ['ens1']), sriovNetwork('fest')], /^\?hazard-host-missing.*one is "fast"/],
  [
    [sriov('fast', ['ens1']), withResource(definition({ type: 'sriov' }), 'openshift.io/fest')],
    /^\?hazard-host-missing.*"fest"/,
  ],
  [
    [sriov('fast', ['ens1'], { mtu: 9000 }), policy('a', [eth('ens1', { mtu: 1500 })])],
    /^hazard-host-mtu.*by policy a/,
  ],
];
const BY_REPORT: [object[], RegExp][] = [
  [[POOL, l2Advertisement('a', { interfaces: ['ens11'] })], /^hazard-host-missing.*one is ens1/],
  [[POOL, l2Advertisement('a', { nodeSelectors: [{ matchLabels: on('w9') }] })], /^\?node-selector-unmatched/],
  [
    [bgpPeer('a', { sourceAddress: '192.0.2.10', nodeSelectors: [{ matchLabels: WORKERS }] })],
    /^\?hazard-host-address.*w0, w1/,
  ],
  [[routers(3)], /^\?ingress-config.*has 2 that/],
  [[routers(2, on('w0'))], /^\?ingress-config.*has 1 that/],
  [[routers(2, { zone: 'edge' })], /^\?node-selector-unmatched/],
];
const CORRECT: object[][] = [
  [uplink('ens1'), withResource(onBridge(300), 'bridge.network.kubevirt.io/br1')],
  ...[7, 20, 29].map((id) => [uplink('ens1', TRUNK), onBridge(id)]),
  [uplink('ens1', { ...TRUNK, 'enable-native': true, tag: 40 }), onBridge(40)],
  [uplink('ens1.5', { mode: 'access', tag: 5 }, vlan('ens1', 5)), onBridge(5)],
  [uplink('ens1.5', undefined, SERVICE_VLAN), onBridge(6)],
  [driver('macvlan', 'ens1'), driver('ipvlan', 'ens2')],
  ...[{}, { metric: 150 }, { metric: 20, 'table-id': 9 }].map((more) => [routed('0.0.0.0/0', more)]),
  [routed('0.0.0.0/0', { metric: 20 }, VRF)],
  [routed('10.0.0.0/8')],
  [routed('10.130.0.0/24', { 'table-id': 9 })],
  [policy('a', addressed('192.0.2.40', VRF), on('w0'))],
  [POOL, bgpAdvertisement('a', { peers: ['theirs'] })],
  [POOL, policy('a', [vlan('ens1', 5)]), l2Advertisement('a', { interfaces: ['br-ex', 'eth9'] })],
  [policy('a', [vlan('ens1', 5)]), l2Advertisement('a', { interfaces: ['ens1.5'] })],
  [BFD, ALIASES, bgpPeer('a', { bfdProfile: 'quick' }), bgpAdvertisement('a', { communities: ['local', '64500:2'] })],
  [bgpPeer('a', { bfdProfile: 'theirs', sourceAddress: '192.0.2.10', nodeSelectors: [{ matchLabels: on('w0') }] })],
  [sriov('fast', ['ens1'], { mtu: 9000 }), sriovNetwork('fast')],
  [sriov('fast', ['ens1'], { mtu: 1500 }), policy('a', [eth('ens1', { mtu: 9000 })])],
  [sriovNetwork('theirs')],
  [routers(2)],
];

describe("the way from a pod or a node to the site's network", () => {
  const expected = (finding) => [expect.stringMatching(finding)];

  test.each(BY_DOCUMENT)('the document shows the fault, and a report does not weaken it: %#', (objects, finding) => {
    expect(findingsOf(objects, { cluster })).toEqual(expected(finding));
    expect(findingsOf(objects, { cluster, live })).toEqual(expected(finding));
  });

  test.each(BY_REPORT)('only a report shows the fault: %#', (objects, finding) => {
    expect(findingsOf(objects, { cluster })).toEqual([]);
    expect(findingsOf(objects, { cluster, live })).toEqual(expected(finding));
  });

  test.each(CORRECT.map((objects) => [objects]))('a correct setup has no finding: %#', (objects) => {
    expect([...findingsOf(objects, { cluster }), ...findingsOf(objects, { cluster, live })]).toEqual([]);
  });

  test('a NIC that is still free on another worker leaves only a warning', () => {
    const objects = [policy('a', [bond('bond1', ['ens1'])], on('w0')), driver('macvlan', 'ens1')];
    expect(findingsOf(objects, { live })).toEqual(expected(/^\?hazard-host-stack/));
  });

  test('no shape of a spec crashes a check', () => {
    const cases = [
      [uplink('ens1', TRUNK), onBridge(30)],
      [routed('0.0.0.0/0', { metric: 1, 'table-id': 254 })],
      [ALIASES, bgpAdvertisement('a', { communities: ['a'] })],
      [l2Advertisement('a', { interfaces: ['a'], nodeSelectors: [{ matchLabels: on('w0') }] })],
    ];
    for (const [first, ...rest] of cases)
      for (const spec of variants(first.spec))
        expect(() => findingsOf([{ ...first, spec }, ...rest], { cluster, live })).not.toThrow();
  });
});
