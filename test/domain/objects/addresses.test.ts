import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { blocksOf, without } from '../../../src/domain/addresses/cidr.ts';
import { evaluate } from '../../../src/domain/evaluation/evaluate.ts';
import { ADDRESS_RULES } from '../../../src/domain/kinds/objects/rules.ts';
import {
  addressPool,
  announced,
  bgpAdvertisement,
  bgpPeer,
  clusterNetwork,
  egressIp,
  l2Advertisement,
  layer2,
  localnet,
  named,
  userNetwork,
} from '../../support/address-objects.ts';
import { manifest } from '../../support/objects.ts';

const bareMetal = (more = {}) => ({
  spec: { platformSpec: { type: 'BareMetal' } },
  status: {
    platformStatus: {
      type: 'BareMetal',
      baremetal: {
        apiServerInternalIPs: ['10.0.0.5', '2001:db8::5'],
        ingressIPs: ['10.0.0.6', '2001:db8::6'],
        ...more,
      },
    },
  },
});
const NETWORK = {
  spec: {
    networkType: 'OVNKubernetes',
    clusterNetwork: [
      { cidr: '10.128.0.0/14', hostPrefix: 23 },
      { cidr: 'fd01::/48', hostPrefix: 64 },
    ],
    serviceNetwork: ['172.30.0.0/16', 'fd02::/112'],
  },
};
const SITE = {
  release: '4.20',
  network: NETWORK,
  infrastructure: bareMetal(),
  addressing: { machineNetwork: ['10.0.0.0/24', '2001:db8::/64'] },
};
const ovn = (ovnKubernetesConfig) => ({ operatorNetwork: { spec: { defaultNetwork: { ovnKubernetesConfig } } } });
const FORWARDING = ovn({ gatewayConfig: { ipForwarding: 'Global' } });

const verdict = (objects, { cluster, ...input } = {}) =>
  evaluate({ cluster: { ...SITE, objects, ...cluster }, ...input }).verdict;
const own = (findings) => findings.filter(({ rule }) => rule in ADDRESS_RULES);
/** The rules that fire, a warning with a question mark. */
function found(objects, input?) {
  const { errors, warnings } = verdict(objects, input);
  return [...own(errors).map(({ rule }) => rule), ...own(warnings).map(({ rule }) => `${rule}?`)].join(' ');
}

const vlan = (ip, more = {}) =>
  manifest('nmstate.io/v1', 'NodeNetworkConfigurationPolicy', 'vlan', {
    spec: {
      nodeSelector: { 'kubernetes.io/hostname': 'w0' },
      desiredState: {
        interfaces: [
          {
            name: 'ens5.20',
            type: 'vlan',
            state: 'up',
            vlan: { 'base-iface': 'ens5', id: 20 },
            ipv4: { enabled: true, address: [{ ip, 'prefix-length': 24 }] },
          },
        ],
        ...more,
      },
    },
  });
const macvlan = (ipam, namespace = 'apps') =>
  manifest(
    'k8s.cni.cncf.io/v1',
    'NetworkAttachmentDefinition',
    'plant',
    {
      spec: {
        config: JSON.stringify({
          cniVersion: '0.3.1',
          name: 'plant',
          type: 'macvlan',
          master: 'ens5.20',
          ipam: { type: 'whereabouts', range: '10.20.0.0/24', ...ipam },
        }),
      },
    },
    { namespace },
  );
const namespace = (name, labels = {}) => manifest('v1', 'Namespace', name, {}, { labels });
const labelled = (matchLabels) => ({ namespaceSelector: { matchLabels } });
const rack = (name) => ({ nodeSelectors: [{ matchLabels: { rack: name } }] });
const routed = (...advertisements) => [addressPool('front', ['10.50.0.0/26', '2001:db8:5::/120']), ...advertisements];
const HAZARD = 'hazard-address-overlap';

test.each([
  ['an IPv6 pool over a VIP', announced('2001:db8::4-2001:db8::5'), HAZARD],
  ['a pool of nearly the whole machine network', announced('10.0.0.2-10.0.0.253'), `${HAZARD} ${HAZARD}`],
  ['a pool in the pod network', announced('fd01:0:0:5::/120'), HAZARD],
  ['a pool in the default join subnet', announced('100.64.3.0/24'), HAZARD],
  ['a pool over its own BGP peer', [...announced('10.9.0.0/28'), bgpPeer('a')], HAZARD],
  ['two entries of one pool', announced('10.0.0.64/28', '10.0.0.79 - 10.0.0.90'), 'address-overlap'],
  [
    'a pool in a localnet subnet',
    [...announced('10.20.0.16/28'), clusterNetwork('a', localnet(['10.20.0.0/24']))],
    HAZARD,
  ],
  ['a range that runs backwards', announced('10.0.0.90-10.0.0.80'), 'metallb-config'],
  ['a range of two families', announced('10.0.0.90-2001:db8::90'), 'metallb-config'],
  ['a bare IPv6 address', announced('2001:db8::90'), 'metallb-config'],
  ['an empty pool', announced(), 'metallb-config'],
  [
    'two namespaces',
    [addressPool('a', ['10.0.0.64/28']), l2Advertisement('b', {}, { namespace: 'apps' })],
    'metallb-config',
  ],
  ['a pool named twice', routed(l2Advertisement('a', { ipAddressPools: ['front', 'front'] })), 'metallb-config'],
  [
    'a selector of no pool',
    routed(l2Advertisement('a', { ipAddressPoolSelectors: [{ matchLabels: { a: 'b' } }] })),
    'metallb-unannounced?',
  ],
  ['an unknown peer', routed(bgpPeer('a'), bgpAdvertisement('a', { peers: ['b'] })), 'metallb-unannounced?'],
  [
    'an aggregate wider than the pool',
    routed(bgpPeer('r'), bgpAdvertisement('a', { aggregationLengthV6: 64 })),
    'metallb-config',
  ],
  [
    'a community out of range',
    routed(bgpPeer('r'), bgpAdvertisement('a', { communities: ['70000:1'] })),
    'metallb-config',
  ],
  [
    'two preferences for a route',
    routed(bgpPeer('r'), bgpAdvertisement('a'), bgpAdvertisement('b', { localPref: 200 })),
    'metallb-config',
  ],
  ['two AS numbers of a peer', [bgpPeer('a', { dynamicASN: 'external' })], 'metallb-config'],
  ['a peer with no address', [bgpPeer('a', { peerAddress: undefined })], 'metallb-config'],
  ['a peer by name', [bgpPeer('a', { peerAddress: 'tor.example.com' })], 'metallb-config'],
  ['multihop on iBGP', [bgpPeer('a', { peerASN: 64600, ebgpMultiHop: true })], 'metallb-config'],
  ['a keepalive above the hold time', [bgpPeer('a', { holdTime: '1m', keepaliveTime: '1m30s' })], 'metallb-config'],
  ['a duration without a unit', [bgpPeer('a', { holdTime: '90' })], 'metallb-config'],
  ['two passwords', [bgpPeer('a', { password: 'x', passwordSecret: { name: 's' } })], 'metallb-config'],
  ['two router ids', [bgpPeer('a', { routerID: '1.1.1.1' }), bgpPeer('b', { vrf: 'red' })], 'metallb-config'],
  ['a pool on a VLAN without forwarding', [...announced('10.20.0.80/29'), vlan('10.20.0.10')], 'address-unreachable?'],
  ['an egress address with a prefix', [egressIp('a', ['10.0.0.70/24'])], 'egress-ip'],
  ['one egress address twice', [egressIp('a', ['2001:db8::70']), egressIp('b', ['2001:DB8:0::70'])], HAZARD],
  ['an egress address in no subnet', [egressIp('a', ['10.77.0.1'])], 'address-unreachable?'],
  [
    'a narrower egress selector',
    [
      egressIp('a', ['10.0.0.70'], labelled({ env: 'prod' })),
      egressIp('b', ['10.0.0.71'], labelled({ env: 'prod', team: 'b' })),
    ],
    'egress-ip?',
  ],
  [
    'egress selectors that meet in a Namespace',
    [
      namespace('b', { env: 'prod' }),
      egressIp('a', ['10.0.0.70'], labelled({ env: 'prod' })),
      egressIp('b', ['10.0.0.71']),
    ],
    'egress-ip?',
  ],
  [
    'a layer 3 network in the service network',
    [userNetwork('a', { topology: 'Layer3', layer3: { role: 'Secondary', subnets: [{ cidr: 'fd02::/64' }] } })],
    'address-overlap',
  ],
  ['a network on its own default join subnet', [userNetwork('a', layer2(['100.65.1.0/24']))], 'address-overlap'],
  ['a network on the machine network', [userNetwork('a', layer2(['10.0.0.0/16']))], 'address-overlap?'],
  [
    'two primary networks',
    [userNetwork('a', layer2(['10.60.0.0/24'])), userNetwork('b', layer2(['10.61.0.0/24']))],
    'user-network',
  ],
  [
    'two primary networks by label',
    ['a', 'b'].map((name) => clusterNetwork(name, layer2(['10.60.0.0/24']), { matchLabels: { t: 'a' } })),
    'user-network?',
  ],
  ['a Namespace without the label', [namespace('apps'), userNetwork('a', layer2(['10.60.0.0/24']))], 'user-network?'],
  ["a definition of the network's name", [macvlan({}), userNetwork('plant', layer2(['10.60.0.0/24']))], 'user-network'],
  [
    'a selector that only excludes',
    [clusterNetwork('a', layer2(['10.60.0.0/24']), { matchExpressions: [{ key: 't', operator: 'DoesNotExist' }] })],
    'user-network?',
  ],
  ['two allocators on a segment', ['a', 'b'].map((name) => clusterNetwork(name, localnet(['10.20.0.0/24']))), HAZARD],
  ['a gateway that pods can get', [macvlan({ gateway: '10.20.0.1' })], 'address-overlap?'],
  ['a host subnet in the pod network', [vlan('10.129.0.10')], 'address-overlap?'],
])('%s', (_, objects, expected) => {
  expect(found(objects)).toBe(expected);
});

test.each([
  ['a dual-stack pool beside the VIPs', announced('10.0.0.7-10.0.0.20', '2001:db8::100/120')],
  ['pools that touch', [...announced('10.0.0.64/28'), addressPool('back', ['10.0.0.80-10.0.0.80'])]],
  [
    'hosts, pods, Services and egress on one VLAN',
    [
      vlan('10.20.0.10'),
      macvlan({ range_start: '10.20.0.30', range_end: '10.20.0.70' }),
      ...announced('10.20.0.80-10.20.0.90'),
      egressIp('a', ['10.20.0.91']),
    ],
    FORWARDING,
  ],
  ['one whereabouts range in two namespaces', [macvlan({}), macvlan({}, 'other')]],
  [
    'a pool that a localnet excludes',
    [
      ...announced('10.20.0.16/28'),
      clusterNetwork('a', localnet(['10.20.0.0/24'], { excludeSubnets: ['10.20.0.0/27'] })),
    ],
  ],
  [
    'one subnet on two VLANs',
    [1, 2].map((id) =>
      clusterNetwork(`v${id}`, localnet(['10.20.0.0/24'], { vlan: { mode: 'Access', access: { id } } })),
    ),
  ],
  ['one subnet in two tenants', ['a', 'b'].map((name) => userNetwork('net', layer2(['10.60.0.0/24']), name))],
  [
    'a join subnet that the cluster has left',
    announced('100.64.3.0/24'),
    ovn({ ipv4: { internalJoinSubnet: '100.70.0.0/16' } }),
  ],
  [
    'MetalLB as the load balancer that the user manages',
    announced('10.0.0.6/32'),
    { infrastructure: bareMetal({ loadBalancer: { type: 'UserManaged' } }) },
  ],
  ['an advertisement whose pools come from elsewhere', [l2Advertisement('a', { ipAddressPools: ['theirs'] })]],
  [
    'an aggregate beside host routes',
    [
      addressPool('front', ['10.50.0.0/26']),
      bgpPeer('r'),
      bgpAdvertisement('a', { localPref: 100, communities: ['65535:65282', 'large:1:2:3', 'alias'] }),
      bgpAdvertisement('b', { aggregationLength: 26 }),
    ],
  ],
  [
    'a preference for each rack',
    routed(
      bgpPeer('r'),
      bgpAdvertisement('a', { localPref: 1, ...rack('a') }),
      bgpAdvertisement('b', { localPref: 2, ...rack('b') }),
    ),
  ],
  [
    'one router in two VRFs',
    [bgpPeer('a', { holdTime: '1m30s', keepaliveTime: '30s' }), bgpPeer('b', { vrf: 'red', myASN: 64601 })],
  ],
  ['unnumbered peers', ['ens1', 'ens2'].map((name) => bgpPeer(name, { peerAddress: undefined, interface: name }))],
  [
    'egress for different pods',
    ['web', 'db'].map((app, i) =>
      egressIp(app, [`10.0.0.7${i}`], { namespaceSelector: named('shop'), podSelector: { matchLabels: { app } } }),
    ),
  ],
  [
    'egress for one label and for the rest',
    [
      egressIp('a', ['10.0.0.70'], labelled({ env: 'dev' })),
      egressIp('b', ['10.0.0.71'], {
        namespaceSelector: { matchExpressions: [{ key: 'env', operator: 'NotIn', values: ['dev'] }] },
      }),
    ],
  ],
])('no finding: %s', (_, objects, cluster?) => {
  expect(found(objects, { cluster })).toBe('');
});

test('a finding names both sides, and a hazard that was there is a warning', () => {
  const objects = [...announced('10.0.0.64/28'), egressIp('billing', ['10.0.0.70'])];
  expect(own(verdict(objects).errors)).toMatchObject([
    {
      path: 'objects[EgressIP/billing].spec.egressIPs[0]',
      message: expect.stringContaining(
        '10.0.0.70 overlaps the range 10.0.0.64/28 of IPAddressPool metallb-system/front',
      ),
    },
  ]);
  expect(found(objects, { previous: { ...SITE, objects } })).toBe(`${HAZARD}?`);
});

test('peers on different racks may differ after 4.20', () => {
  const peers = [bgpPeer('a', rack('a')), bgpPeer('b', rack('b'))];
  expect(['4.20', '4.22'].map((release) => found(peers, { cluster: { release } }))).toEqual([
    'metallb-config',
    'metallb-config?',
  ]);
});

describe('with a report', () => {
  const ASSIGNABLE = { 'k8s.ovn.org/egress-assignable': '' };
  const nodes = (count, more = {}) => ({
    hosts: {
      groups: [
        {
          labels: ASSIGNABLE,
          network: { interfaces: [{ name: 'ens5.20', ipv4: { enabled: true } }] },
          nodes: Array.from({ length: count }, (_, i) => ({ name: `w${i}`, ips: [`10.0.0.${20 + i}`], ...more })),
        },
      ],
    },
  });

  test('a pool over many nodes is one finding, and a single node may serve its own address', () => {
    expect([9, 1].map((count) => found(announced('10.0.0.16/28'), { live: nodes(count) }))).toEqual([HAZARD, '']);
  });

  test('an egress address does not collide with itself once a node has it', () => {
    const live = nodes(1, { addresses: { 'ens5.20': ['10.20.0.10/24', '10.20.0.91/32'] } });
    expect(
      ['10.20.0.91', '10.20.0.10'].map((ip) => found([egressIp('a', [ip])], { live, cluster: FORWARDING })),
    ).toEqual(['', HAZARD]);
  });

  test('each egress address needs a node', () => {
    const objects = [egressIp('a', ['10.0.0.70', '10.0.0.71'])];
    expect([1, 2].map((count) => found(objects, { live: nodes(count) }))).toEqual(['egress-ip?', '']);
  });

  test('a pod network that only the cluster states makes a hazard', () => {
    const input = { cluster: { network: undefined }, live: { network: NETWORK } };
    expect(found([userNetwork('a', layer2(['10.130.0.0/24']))], input)).toBe(HAZARD);
  });
});

describe('a change', () => {
  const step = (from, to, input = {}) => found(to, { previous: { ...SITE, objects: from }, ...input });
  const REFUSED = 'hazard-refused-change';
  const [network, edited] = [undefined, 1300].map((mtu) => userNetwork('a', layer2(['10.60.0.0/24'], mtu && { mtu })));

  test('cannot edit a network that the cluster has, only its selector', () => {
    const live = { managedObjects: { 'UserDefinedNetwork.k8s.ovn.org/apps/a': { exists: false } } };
    const selecting = (name) => [clusterNetwork('a', layer2(['10.60.0.0/24']), named(name))];
    expect([
      step([network], [edited]),
      step([network], [edited], { live }),
      step(selecting('a'), selecting('b')),
    ]).toEqual([REFUSED, '', '']);
  });

  test('may go back to the network that was applied', () => {
    expect(step([edited], [network], { applied: { ...SITE, objects: [network] } })).toBe('');
  });

  test('cannot rename a pool or a peer, or renumber two peers, in one step', () => {
    const peers = (myASN) => [1, 2].map((i) => bgpPeer(`tor-${i}`, { myASN, peerAddress: `10.9.0.${i}` }));
    expect(step(announced('10.0.0.64/28'), [addressPool('new', ['10.0.0.64/27']), l2Advertisement('all')])).toBe(
      REFUSED,
    );
    expect(step([bgpPeer('a')], [bgpPeer('b')])).toBe(REFUSED);
    expect(step(peers(64600), peers(64601))).toBe(`${REFUSED} ${REFUSED}`);
    expect(step(peers(64600).slice(1), peers(64601).slice(1))).toBe('');
  });
});

test('no shape crashes a check, and the largest document is quick', () => {
  const samples = [
    ...routed(bgpAdvertisement('a', rack('a'))),
    bgpPeer('a'),
    egressIp('a', []),
    userNetwork('a', layer2([])),
    clusterNetwork('a', localnet([])),
  ];
  const keys = [
    'addresses',
    'egressIPs',
    'namespaceSelector',
    'nodeSelectors',
    'network',
    'layer2',
    'topology',
    'communities',
    'holdTime',
    'myASN',
  ];
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom(...keys), fc.jsonValue()), (junk) => {
      expect(verdict(samples.map((each) => ({ ...each, spec: { ...each.spec, ...junk } })))).toHaveProperty('errors');
    }),
  );
  const pools = Array.from({ length: 199 }, (_, i) =>
    addressPool(
      `p${i}`,
      Array.from({ length: 80 }, (_, k) => `${i + 1}:${k}::1-${i + 1}:${k}:fffe::`),
    ),
  );
  const previous = { ...SITE, objects: pools.map((pool) => ({ ...pool, spec: { ...pool.spec, autoAssign: false } })) };
  const started = performance.now();
  expect(
    found([...pools.slice(1), bgpPeer('r'), bgpAdvertisement('a')], {
      previous,
      cluster: { addressing: { domain: 'corp' } },
    }),
  ).toBe('address-limit');
  expect(performance.now() - started).toBeLessThan(10_000);
});

test('taking spans away and splitting them into CIDRs keeps exactly the right addresses', () => {
  const spans = fc.array(
    fc
      .tuple(fc.nat(60), fc.nat(20))
      .map(([first, more]) => ({ family: 4, first: BigInt(first), last: BigInt(first + more) })),
  );
  const members = (list) =>
    list.flatMap(({ first, last }) => Array.from({ length: Number(last - first) + 1 }, (_, i) => Number(first) + i));
  fc.assert(
    fc.property(spans, spans, (whole, holes) => {
      const blocks = without(whole, holes)
        .flatMap(blocksOf)
        .map(({ first, prefixLength }) => ({ first, last: first | ((1n << BigInt(32 - prefixLength)) - 1n) }));
      const expected = [...new Set(members(whole))].filter((each) => !members(holes).includes(each));
      expect(members(blocks)).toEqual(expected.sort((a, b) => a - b));
    }),
  );
});
