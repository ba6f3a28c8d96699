import { describe, expect, test } from 'vitest';
import { layOutHosts } from '../../../src/domain/hosts/layout.ts';
import { bond, bridge, enacted, hostWith, nic, policy, staticIp, vlan } from '../../support/nmstate.ts';
import { file, machineConfig } from '../../support/objects.ts';
import { eth, findingsOf, MASTERS, mapped, OFF, on, ovs, reporting, sriov, variants, verdictOf } from './support.ts';

const only = (pattern) => [expect.stringMatching(pattern)];
const route = (over, more = {}) => ({ destination: '10.9.0.0/16', 'next-hop-interface': over, ...more });
const routed = (interfaces, ...config) => ({ interfaces, routes: { config } });
const IP = { ipv4: staticIp('203.0.113.7') };
const PORTS = ['ens1', 'ens2'];
const one = (state) => [policy('a', state, on('w0'))];
const two = (a, b, selector?) => [policy('a', a), policy('b', b, selector)];
const capturing = (state, capture) => {
  const { spec, ...rest } = policy('a', state);
  return { ...rest, spec: { ...spec, capture } };
};
const CAPTURE = {
  gw: 'routes.running.destination=="0.0.0.0/0"',
  nic: 'interfaces.name==capture.gw.routes.running.0.next-hop-interface',
};
const captured = (field) => `{{ capture.nic.interfaces.0.${field} }}`;

const HOST = hostWith(nic('ens1', { 'min-mtu': 68, 'max-mtu': 9216 }), nic('ens2'), nic('ens3'));
const live = reporting({ w0: HOST, w1: HOST });

describe('a policy by itself', () => {
  test('needs a nodeSelector whose keys Kubernetes takes as labels', () => {
    const errorsWith = (key) => verdictOf([policy('a', [], { [key]: '' })]).errors.map(({ rule }) => rule);
    expect(errorsWith('example.com/rack')).toEqual([]);
    expect(errorsWith('example..com/rack')).toEqual(['nmstate-policy']);
  });

  test.each([
    [[eth('ens1', { MTU: 9000 })], /Write mtu/],
    [[eth('ens1', { ipv4: { enabled: true, addresses: [] } })], /Write address/],
    [[{ name: 'v', type: 'vlan', vlan: { base_iface: 'ens1', id: 5 } }], /Write base-iface/],
    [{ interface: [] }, /Write interfaces/],
    [{ interfaces: { name: 'ens1' } }, /must be a list/],
    [[eth('ens1', { state: 'present' })], /no state/],
    [[eth('ens1', { mtu: 1200, ipv6: { enabled: true } })], /IPv6 needs an MTU of 1280/],
    [[eth('ens1', { ipv4: staticIp('203.0.113.7/24') })], /no ipv4 address/],
    [[eth('ens1', { ipv6: { enabled: true, address: [{ ip: '2001:db8::1' }] } })], /prefix-length of 0 to 128/],
    [[vlan('ens1', 4095)], /VLAN id/],
    [[vlan('enp175s0f1np1', 100)], /15 characters/],
    [[bond('bond1', [], { 'link-aggregation': { mode: 'active_backup' } })], /nearest known one is "active-backup"/],
    [[bond('bond1', PORTS), bridge('br1', ['ens2'])], /ens2 is a port of both "bond1" and "br1"/],
    [[bond('bond1', PORTS), eth('ens1', { ipv6: { enabled: true } })], /port of bond1.*cannot have IPv6/],
    [routed([], { destination: '10.9.0.0/16', 'next-hop-address': '10.0.0.1' }), /Add next-hop-interface/],
    [routed([vlan('ens1', 5, { state: 'absent' })], route('ens1.5')), /makes it absent/],
    [routed([eth('ens1', { ...OFF, ...IP })], route('ens1', { destination: '2001:db8::/32' })), /IPv6 is disabled/],
    [{ 'dns-resolver': { config: { server: ['dns.example.com'] } } }, /not an IP address/],
    [{ ovn: { 'bridge-mappings': ['br-ex', 'br-ex'].map((to) => ({ localnet: 'x', bridge: to })) } }, /mapped twice/],
    [[eth(captured('name'))], /spec.capture has no "nic"/],
  ])('is refused as nmstate would refuse it: %#', (state, message) => {
    const findings = findingsOf(one(state));
    expect(findings).toEqual(only(message));
    expect(findings).toEqual(only(/^nmstate-policy/));
  });

  test('gets only a warning for a key that a later nmstate may know', () => {
    expect(findingsOf(one([eth('ens1', { 'queue-discipline': {} })]))).toEqual(only(/^\?nmstate-policy/));
  });

  test("meets the webhook's rules", () => {
    expect(findingsOf([policy('a'.repeat(64), [])])).toEqual(only(/^nmstate-policy.*label's value/));
    expect(findingsOf([policy('a', [], { matchLabels: { a: 'b' } })])).toEqual(only(/^nmstate-policy.*no label/));
    expect(findingsOf([policy('a', [], { 'a/b/c': '' })])).toEqual(only(/no label/));
    const [before, after] = [CAPTURE, { gw: CAPTURE.gw }].map((capture) => [capturing([], capture)]);
    expect(findingsOf(after, { previous: before })).toEqual(only(/^hazard-refused-change.*captures/));
    expect(findingsOf(before, { previous: before })).toEqual([]);
    expect(findingsOf(before, { previous: after, applied: { objects: before } })).toEqual([]);
  });
});

describe('policies together, without a report', () => {
  test.each([
    [
      two([eth('ens1', { mtu: 1500 })], [vlan('ens1', 5, { mtu: '9000' })], {}),
      /^hazard-host-mtu.*ens1 has 1500 by policy a/,
    ],
    [
      one([bond('bond1', PORTS, { mtu: 1500 }), vlan('bond1', 5), bridge('br1', ['bond1.5'], { mtu: 9000 })]),
      /^hazard-host-mtu.*bond1, and so bond1.5, has 1500/,
    ],
    [
      one([bond('bond1', PORTS, { mtu: 9000 }), eth('ens1', { mtu: 1500 })]),
      /^hazard-host-mtu.*its bond bond1 has 9000/,
    ],
    [one([bond('bond1', PORTS), vlan('bond1', 5, { mtu: 9000 })]), /^\?hazard-host-mtu.*leaves bond1 at 1500/],
    [one([ovs('br1', ['ens1'], { mtu: 9000 })]), /^\?hazard-host-mtu.*ignores/],
    [
      two([eth('ens1', { mtu: 1500 })], [vlan('ens1', 5, { mtu: 9000 })], { rack: 'a' }),
      /^\?hazard-host-mtu.*with the labels/,
    ],
    [
      two([eth('ens1', { mtu: 1500 })], [eth('ens1', { mtu: 9000 })], on('w0')),
      /^\?hazard-host-conflict.*may have the labels of both/,
    ],
    [
      two([vlan('ens1', 5)], [vlan('ens1', 5, { state: 'absent' })]),
      /^hazard-host-conflict.*absent here and present in policy a/,
    ],
    [
      two(mapped('x', 'br-ex'), mapped('x', 'br1', [ovs('br1', ['ens1'])])),
      /^hazard-host-conflict.*mapping x is br1 here and br-ex/,
    ],
    [
      two(...['10.0.0.1', '10.0.0.2'].map((ip) => ({ 'dns-resolver': { config: { server: [ip] } } }))),
      /^hazard-host-conflict.*DNS server/,
    ],
    [
      two([bridge('br1', ['ens1'])], [eth('ens1', { ipv4: { enabled: true, dhcp: true } })]),
      /^hazard-host-stack.*port of br1 by policy a/,
    ],
    [two([vlan('ens1', 5)], [vlan('ens1', 5, { name: 'storage' })]), /^hazard-host-stack.*both VLAN 5 of ens1/],
    [one([bond('bond1', PORTS), vlan('ens1', 5)]), /^\?hazard-host-stack.*Put it on bond1/],
    [one(mapped('x', 'br1', [bridge('br1', ['ens1'])])), /^hazard-host-stack.*Map it to an ovs-bridge/],
    [
      one(routed([eth('ens1', IP)], route('ens1', { 'next-hop-address': '203.0.114.1' }))),
      /^\?hazard-host-stack.*next hop/,
    ],
    [
      two(routed([], route('bond1')), [bond('bond1', PORTS, { ipv4: { enabled: true, dhcp: true } })]),
      /^\?hazard-host-order.*policy b makes it/,
    ],
    [
      two([bond('bond1', [], { state: 'absent' })], [vlan('bond1', 5)]),
      /^hazard-host-missing.*policy a makes it absent/,
    ],
    [one([vlan('ens1', 30), bridge('br1', ['ens1.300'])]), /^\?hazard-host-missing.*no policy makes that VLAN/],
    [one([{ name: 'bond1', type: 'bond', 'link-aggregation': { port: PORTS } }]), /^\?hazard-host-missing.*mode/],
    [[policy('a', [eth('ens1', IP)])], /^\?hazard-host-address.*Every node/],
    [one([eth('ens1', IP), eth('ens2', IP)]), /^hazard-host-address.*on ens2 here, and on ens1/],
    [one([bridge('br-int', [])]), /^hazard-primary-interface.*owns br-int/],
    [one([bridge('br0', ['ens1'])]), /^\?hazard-primary-interface.*reserves/],
    [one([{ name: 'br-ex', type: 'ovs-interface', mtu: 9000 }]), /^\?hazard-primary-interface/],
  ])('%#', (objects, finding) => {
    expect(findingsOf(objects)).toEqual(only(finding));
  });

  test('finds one address in two spellings', () => {
    const objects = ['2001:db8::a', '2001:DB8:0::A'].map((ip, i) =>
      policy(`p${i}`, [eth('ens1', { ipv6: { enabled: true, address: [{ ip, 'prefix-length': 64 }] } })], on(`w${i}`)),
    );
    expect(findingsOf(objects)).toEqual(only(/^hazard-host-address.*in policy p0/));
  });

  test('shows no secret on which two policies differ', () => {
    const objects = two(...['first-key', 'second-key'].map((key) => [eth('ens1', { macsec: { 'mka-cak': key } })]));
    expect(findingsOf(objects)).toEqual(only(/^hazard-host-conflict/));
    expect(JSON.stringify(verdictOf(objects).errors)).not.toMatch(/-key/);
  });
});

describe('with the nodes reported', () => {
  test.each([
    [
      [policy('a', [eth('ens9', { mtu: 9000 })])],
      /^hazard-host-missing.*nodes w0, w1 has no ens9.*NICs are eno1, ens1, ens2, ens3/,
    ],
    [one([bond('bond1', ['ens1', 'ens9'])]), /^hazard-host-missing: Node w0 has no ens9, which is a port of bond1/],
    [one([vlan('bond7', 5)]), /^hazard-host-missing.*no bond7/],
    [one([ovs('br1', ['ens9'])]), /^hazard-host-missing.*no ens9/],
    [one(mapped('x', 'br1')), /^hazard-host-missing.*Node w0 lacks it/],
    [one([vlan('ens1', 5, { mtu: 9000 })]), /^hazard-host-mtu.*ens1 has 1500 on w0/],
    [one([bond('bond1', PORTS, { mtu: 9500 })]), /^hazard-host-mtu.*68 to 9216 on ens1/],
    [one(routed([], route('ens1'))), /^hazard-host-stack.*disabled on the nodes/],
    [two([vlan('bond1', 5)], [bond('bond1', PORTS)]), /^hazard-host-order/],
    [
      two([eth('ens1', { mtu: 1500 })], [eth('ens1', { mtu: 9000 })], on('w0')),
      /^hazard-host-conflict.*on the same nodes/,
    ],
    [[policy('a', [eth('ens1', IP)])], /^hazard-host-address.*w0, w1 would all get/],
    [one([eth('ens1', { ipv4: staticIp('192.0.2.11') })]), /^hazard-host-address: Node w1 has 192.0.2.11/],
    [one([bridge('br1', ['eno1'])]), /^hazard-primary-interface.*would take eno1/],
    [one([eth('eno1', { mtu: 9000 })]), /^hazard-primary-interface.*mtu of eno1, which carries br-ex on node w0/],
    [one([ovs('br-ex', ['br-ex', 'ens1'])]), /^hazard-primary-interface.*ports of br-ex/],
    [[policy('a', [eth('ens9')], { rack: 'a' })], /^\?node-selector-unmatched.*rack=a/],
  ])('%#', (objects, finding) => {
    expect(findingsOf(objects, { live })).toEqual(only(finding));
  });

  test('names only the node that lacks the NIC, and a waiver or an earlier revision excuses it', () => {
    const mixed = reporting({ w0: HOST, w1: hostWith(nic('ens2')) });
    const objects = [policy('a', [eth('ens1')])];
    expect(findingsOf(objects, { live: mixed })).toEqual(only(/^hazard-host-missing: Node w1 .* eno1, ens2\./));
    expect(findingsOf(objects, { live: mixed, previous: objects })).toEqual(only(/^\?.*already there/));
    expect(findingsOf(objects, { live: mixed, cluster: { waive: ['hazard-host-missing'] } })).toEqual(only(/^\?/));
  });

  test('follows br-ex down through a VLAN to the ports of a bond', () => {
    const stacked = hostWith(nic('ens1'), nic('ens2'), bond('bond0', PORTS), vlan('bond0', 9));
    stacked.interfaces[0].bridge.port[1].name = 'bond0.9';
    const input = { live: reporting({ w0: stacked }) };
    expect(findingsOf(one([eth('ens2', { state: 'down' })]), input)).toEqual(only(/^hazard-primary-interface/));
    expect(findingsOf(one([bond('bond0', ['ens2', 'ens1']), vlan('bond0', 10)]), input)).toEqual([]);
  });

  test('leaves br-ex to policies where a MachineConfig has customised it', () => {
    const custom = machineConfig('br-ex', { files: [file('/etc/nmstate/openshift/cluster.yml', 'interfaces: []')] });
    expect(findingsOf([custom, ...one([eth('eno1', { mtu: 9000 })])], { live })).toEqual([]);
  });

  test('takes the report for the hosts before the change', () => {
    const small = reporting({ w0: enacted(HOST, { interfaces: [vlan('ens1', 5), bridge('br1', ['ens1.5'])] }) });
    const raised = two([eth('ens1', { mtu: 9000 })], [bridge('br1', ['ens1.5'], { mtu: 9000 })]);
    expect(findingsOf(raised, { live: small })).toEqual(only(/^\?.*ens1.5 has 1500 on w0, and may not rise with ens1/));
    const stated = policy('a', [eth('ens1', { mtu: 9000 }), vlan('ens1', 5, { mtu: 9000 })]);
    expect(findingsOf([stated, raised[1]], { live: small })).toEqual([]);
    const big = one([vlan('ens1', 5, { mtu: 9000 })]);
    expect(findingsOf([...big, sriov('vfs', ['ens1'], { mtu: 9000 })], { live })).toEqual(
      only(/^\?.*may change that first/),
    );

    const addressed = (...ips) =>
      ips.map((ip, i) => policy(`p${i}`, [eth('ens1', { ipv4: staticIp(ip) })], on(`w${i}`)));
    const [w0, w1] = addressed('10.1.0.1', '10.1.0.2').map(({ spec }) => enacted(HOST, spec.desiredState));
    expect(findingsOf(addressed('10.1.0.2', '10.1.0.1'), { live: reporting({ w0, w1 }) })).toEqual([]);
    expect(findingsOf(addressed('10.1.0.2'), { live: reporting({ w0, w1 }) })).toEqual(only(/Node w1 has 10.1.0.2/));
  });

  test('warns where a policy leaves and another still sits on its bond', () => {
    const previous = two([bond('bond1', PORTS)], [vlan('bond1', 5)]);
    const after = reporting({ w0: previous.reduce((host, { spec }) => enacted(host, spec.desiredState), HOST) });
    expect(findingsOf(previous.slice(1), { live: after, previous })).toEqual(only(/^\?.*policy a no longer makes it/));
  });

  test('claims nothing of nodes that the report leaves out', () => {
    const partial = { hosts: { ...live.hosts, omitted: 3 } };
    expect(findingsOf([policy('a', [eth('ens9')], { rack: 'a' })], { live: partial })).toEqual([]);
  });
});

const access = (name, tag) => ({ name, vlan: { mode: 'access', tag } });
const CORRECT = {
  'a bond, its VLAN and a bridge in three policies': [
    policy('10-bond', [bond('bond1', PORTS, { mtu: 9000, ...OFF }), eth('ens1', { mtu: 9000, ...OFF })]),
    policy('20-vlan', [vlan('bond1', 20, { mtu: 9000 })]),
    policy('30-bridge', [bridge('br-vms', ['bond1.20'], { mtu: 9000, ...OFF })]),
  ],
  'a shared bond with an address for each node': [
    policy('bond', [bond('bond1', PORTS)]),
    ...[0, 1].map((i) =>
      policy(
        `node-${i}`,
        routed(
          [bond('bond1', PORTS.toReversed()), vlan('bond1', 7, { ipv4: staticIp(`10.7.0.${i + 2}`) })],
          route('bond1.7', { 'next-hop-address': '10.7.0.1', metric: 150, 'table-id': 254 }),
        ),
        on(`w${i}`),
      ),
    ),
  ],
  'a localnet on br-ex, a route over it and DNS': [
    policy('a', { ...routed([], route('br-ex', { 'next-hop-address': '192.0.2.1' })), ...mapped('x', 'br-ex') }),
    policy('b', { 'dns-resolver': { config: { server: ['192.0.2.53', 'fe80::1%eno1'], search: ['example.com'] } } }),
  ],
  'an OVS bridge with an internal port': one(
    mapped('x', 'br1', [ovs('br1', ['ens1', 'br1', 'ovs0']), { name: 'br1', type: 'ovs-interface', ...IP }]),
  ),
  'a VLAN beside br-ex, with LLDP on its NIC': one([vlan('eno1', 40, IP), eth('eno1', { lldp: { enabled: true } })]),
  'a VRF whose port has an address': one([
    eth('ens1', IP),
    { name: 'red', type: 'vrf', state: 'up', vrf: { port: ['ens1'], 'route-table-id': 2 } },
  ]),
  'a bond of VFs': one([
    ...PORTS.map((name) => eth(name, { ethernet: { 'sr-iov': { 'total-vfs': 4, vfs: [{ id: 0, trust: true }] } } })),
    bond('bond1', ['ens1v0', 'sriov:ens2:0']),
  ]),
  'a NIC found by its MAC address': one([
    eth('uplink', { identifier: 'mac-address', 'mac-address': '02:00:00:00:00:01' }),
    vlan('uplink', 5),
  ]),
  'a removal': one([bond('bond7', ['ens8'], { state: 'absent' }), eth('ens9', { state: 'absent' })]),
  'one anycast address on every node': [policy('a', [{ name: 'anycast', type: 'dummy', state: 'up', ...IP }])],
  'two VLANs that a bridge keeps apart': one([
    vlan('ens1', 5),
    vlan('ens1', 6),
    bridge('br1', [], {
      bridge: { options: { stp: { enabled: false } }, port: [access('ens1.5', 5), access('ens1.6', 6)] },
    }),
  ]),
  'a blackhole, a rule and an IPsec tunnel': one({
    ...routed([{ name: 'to-the-other-site', type: 'ipsec', libreswan: { right: '198.51.100.1' } }], {
      destination: '10.0.0.0/8',
      'route-type': 'blackhole',
    }),
    'route-rules': { config: [{ 'ip-to': '172.30.0.0/16', priority: 998, 'route-table': 254 }] },
  }),
  captures: [
    capturing(
      {
        interfaces: [
          eth(captured('name'), { mtu: 9000 }),
          vlan('ens1', 5, { mtu: 9000, vlan: { 'base-iface': captured('name'), id: captured('vlan.id') } }),
          bridge('br1', [captured('name')], { ipv4: captured('ipv4'), mtu: captured('mtu') }),
          bridge('br2', [captured('controller')], {
            ipv6: { enabled: captured('ipv6.enabled'), address: captured('ipv6.address') },
          }),
        ],
        routes: { config: '{{ capture.gw.routes.running }}' },
      },
      CAPTURE,
    ),
  ],
};

test.each(Object.entries(CORRECT))('finds nothing in %s', (_, objects) => {
  expect(findingsOf(objects)).toEqual([]);
  expect(findingsOf(objects, { live })).toEqual([]);
});

test('takes masters and workers, and two values of a label, for different nodes', () => {
  const withMtu = (selector, i) => policy(`p${i}`, [eth('ens1', { mtu: 1500 + i })], selector);
  expect(findingsOf([MASTERS, undefined].map(withMtu))).toEqual([]);
  expect(findingsOf([{ rack: 'a' }, { rack: 'b' }].map(withMtu))).toEqual([]);
});

test('finds nothing once the nodes have what the policies state', () => {
  const objects = CORRECT['a bond, its VLAN and a bridge in three policies'];
  const host = objects.reduce((state, { spec }) => enacted(state, spec.desiredState), HOST);
  expect(findingsOf(objects, { live: reporting({ w0: host }), previous: objects })).toEqual([]);
});

test('the model is plain data, with one network for the nodes that are alike', () => {
  const { networks } = layOutHosts([policy('a', [bond('bond1', PORTS, { mtu: 9000 }), vlan('bond1', 5)])], live);
  const [{ nodes, interfaces }, ...others] = JSON.parse(JSON.stringify(networks));
  expect([nodes, others]).toEqual([['w0', 'w1'], []]);
  expect(interfaces.filter(({ mtu }) => mtu === 9000)).toMatchObject([
    { name: 'ens1', controller: 'bond1' },
    { name: 'ens2', controller: 'bond1' },
    { name: 'bond1', ports: PORTS, setBy: { mtu: { policy: 'a' } } },
    { name: 'bond1.5', base: 'bond1', vlan: 5, mtuFrom: 'bond1' },
  ]);
});

test('no shape crashes a check', () => {
  const cycle = [vlan('b', 1, { name: 'a' }), vlan('a', 2, { name: 'b' })];
  const interfaces = [
    bond('bond1', PORTS, { mtu: 9000, ...IP }),
    ovs('br-ex', ['eno1']),
    bridge('br1', ['a']),
    ...cycle,
  ];
  const { spec, ...rest } = policy('a', { ...routed([], route('bond1')), ...mapped('x', 'br1', interfaces) });
  for (const each of variants(spec))
    expect(() =>
      verdictOf(
        [
          { ...rest, spec: each },
          { ...policy('b', []), spec },
        ],
        { live },
      ),
    ).not.toThrow();
});

test('stays quick with as many policies as fit', () => {
  const vlans = (from, count) => Array.from({ length: count }, (_, i) => vlan('ens1', from + i));
  const objects = Array.from({ length: 199 }, (_, i) => policy(`p${i}`, vlans(2000 + i * 10, 10), { [`l${i}`]: '' }));
  const start = performance.now();
  expect(findingsOf([policy('all', vlans(1, 1000), {}), ...objects])).toEqual([]);
  expect(performance.now() - start).toBeLessThan(15_000);
}, 30_000);
