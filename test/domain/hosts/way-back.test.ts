import { describe, expect, test } from 'vitest';
import { planDocument } from '../../../src/domain/changes/document.ts';
import { evaluate } from '../../../src/domain/evaluation/evaluate.ts';
import { hostsReport, networkSummary, reportedNodes } from '../../../src/domain/hosts/report.ts';
import { ReportedHosts } from '../../../src/domain/model/nodes.ts';
import { bond, enacted, hostWith, nic, policy, staticIp, vlan, WORKERS } from '../../support/nmstate.ts';

const nodeOf = (currentState, name = 'w1') => ({
  name,
  labels: { ...WORKERS, 'kubernetes.io/hostname': name },
  ips: ['192.0.2.10'],
  network: networkSummary({ status: { currentState } }),
});
const route = (dev, destination = '198.51.100.0/24') => ({
  destination,
  'next-hop-address': '203.0.113.1',
  'next-hop-interface': dev,
});
const HOST = enacted(
  hostWith(
    nic('ens1'),
    nic('ens2', { mtu: 2000 }),
    nic('ens3', { ipv4: staticIp('203.0.113.5') }),
    nic('ens4'),
    nic('ens5'),
    nic('bond0', bond('bond0', ['ens4'])),
  ),
  { routes: { config: [route('ens3', '0.0.0.0/0')] }, 'dns-resolver': { config: { server: ['192.0.2.53'] } } },
);

describe('the plan of an NMState policy', () => {
  const live = (...hosts) => ({ hosts: hostsReport(hosts.map((host, i) => nodeOf(host, `w${i + 1}`))) });
  function impact(before, after, observed) {
    const plan = (objects, baseline) => planDocument({ own: { release: '4.20', objects }, errors: [] }, baseline);
    const { errors, accepted } = plan([after], { live: observed, from: plan(before ? [before] : [], {}).after });
    expect(errors).toEqual([]);
    return accepted.impact;
  }
  const tagged = policy('p', [vlan('ens1', 5)]);
  const captured = { ...tagged, spec: { ...tagged.spec, capture: { nic: 'interfaces.name=="ens1"' } } };

  test.each([
    ['no node is reported', undefined, tagged, {}, "has not reported the nodes' interfaces"],
    [
      'the report is cut',
      undefined,
      tagged,
      { hosts: { ...live(HOST).hosts, omitted: 3 } },
      'leaves out 3 of the nodes',
    ],
    ['it captures', undefined, captured, live(HOST), 'each node decides'],
    [
      "it removes another's bond",
      undefined,
      policy('p', [{ name: 'bond0', type: 'bond', state: 'absent' }]),
      live(HOST),
      'removal of interface bond0',
    ],
    [
      'it sets what no summary has',
      undefined,
      policy('p', [{ name: 'ens1', type: 'ethernet', ethtool: { ring: { rx: 4096 } } }]),
      live(HOST),
      'ethtool.ring.rx of ens1',
    ],
    [
      'it selects more nodes',
      policy('p', [vlan('ens1', 5)], { 'kubernetes.io/hostname': 'w1' }),
      tagged,
      live(HOST, HOST),
      'leaves out w2',
    ],
  ])('is irreversible where %s', (_, before, after, observed, why) => {
    const { reversible, reasons } = impact(before, after, observed);
    expect([reversible, reasons.find((each) => !each.reversible).message]).toEqual([
      false,
      expect.stringContaining(why),
    ]);
  });

  const bonded = policy('p', [bond('bond1', ['ens1'])]);
  const removed = policy('p', [{ name: 'bond1', type: 'bond', state: 'absent' }]);
  const withBond = enacted(HOST, bonded.spec.desiredState);

  test("names another's VLAN that goes with a removed bond, and does not say that the bond stays", () => {
    const { reversible, reasons } = impact(
      bonded,
      removed,
      live(enacted(withBond, { interfaces: [vlan('bond1', 7)] })),
    );
    const said = reasons.map(({ message }) => message).join();
    expect([reversible, /bond1\.7 sits on it/.test(said), /keep|whatever/.test(said)]).toEqual([false, true, false]);
  });

  const undoable = (...keys) => ({
    managedObjects: {
      'NodeNetworkConfigurationPolicy.nmstate.io/p': { exists: true, origin: 'created', undoable: keys },
    },
  });

  test('says which nodes keep what an earlier selector gave them', () => {
    const narrowed = (state) => policy('p', state, { 'kubernetes.io/hostname': 'w1' });
    const observed = { ...live(withBond, withBond), ...undoable('interface bond1') };
    const { reasons } = impact(narrowed(bonded.spec.desiredState), narrowed([]), observed);
    expect(reasons.map(({ message }) => message).join()).toContain('does not select w2');
  });

  test.each([
    ['interface bond1', { type: 'macvlan', master: 'bond1' }],
    [
      'mapping data',
      { type: 'ovn-k8s-cni-overlay', topology: 'localnet', name: 'data', netAttachDefName: 'apps/data' },
    ],
  ])('refuses to undo the %s under a pod network that stays', (key, config) => {
    const spec = { config: JSON.stringify({ cniVersion: '0.3.1', name: 'data', ...config }) };
    const network = {
      apiVersion: 'k8s.cni.cncf.io/v1',
      kind: 'NetworkAttachmentDefinition',
      metadata: { name: 'data', namespace: 'apps' },
      spec,
    };
    const both = policy('p', {
      ...bonded.spec.desiredState,
      ovn: { 'bridge-mappings': [{ localnet: 'data', bridge: 'br-ex' }] },
    });
    const errorsOf = (objects) =>
      evaluate({
        cluster: { release: '4.20', objects },
        previous: { release: '4.20', objects: [both, network] },
        live: { ...live(enacted(HOST, both.spec.desiredState)), ...undoable('interface bond1', 'mapping data') },
      }).verdict.errors;
    expect(errorsOf([network])).toMatchObject([
      { rule: 'hazard-host-missing', message: expect.stringContaining(`${key}, which leaves policy p`) },
    ]);
    expect([errorsOf([]), errorsOf([both, network])]).toEqual([[], []]);
  });

  test('is reversible where the earlier policy states the value, or the interface, again', () => {
    const withMtu = (mtu) => policy('p', [vlan('ens1', 5, { mtu })]);
    const untagged = policy('p', [{ name: 'ens1.5', type: 'vlan', state: 'absent' }]);
    expect(impact(withMtu(1400), withMtu(1500), {}).reversible).toBe(true);
    expect(impact(tagged, untagged, live(enacted(HOST, tagged.spec.desiredState))).reversible).toBe(true);
  });
});

describe("the summary of the nodes' networks", () => {
  const addressed = (i) => nodeOf(hostWith(nic('ens1', { ipv4: staticIp(`10.0.${i >> 8}.${i & 255}`) })), `w${i}`);

  test('states alike nodes once, and gives each its own addresses back', () => {
    const nodes = Array.from({ length: 500 }, (_, i) => addressed(i));
    const hosts = ReportedHosts.parse(hostsReport(nodes));
    expect([hosts.groups.length, hosts.omitted, reportedNodes({ hosts })]).toEqual([1, undefined, nodes]);
  });

  test('counts the nodes that do not fit', () => {
    const vlans = (count) =>
      nodeOf(hostWith(...Array.from({ length: count }, (_, id) => nic('', vlan('ens1', id)))), `w${count}`);
    const hosts = hostsReport([1500, 900, 901, 902, 3].map(vlans));
    expect([reportedNodes({ hosts }).map(({ name }) => name), hosts.omitted]).toEqual([['w900', 'w3'], 3]);
  });

  test('holds no key, lease or interface of a pod', () => {
    const lease = {
      enabled: true,
      dhcp: true,
      address: [{ ip: '10.9.9.9', 'prefix-length': 24, 'valid-life-time': '55sec' }],
    };
    const { network } = nodeOf(
      hostWith(nic('ens1', { ipv4: lease, '802.1x': { 'private-key-password': 'hunter2' } }), nic('ovn-k8s-mp0')),
    );
    expect(JSON.stringify(network)).not.toMatch(/hunter2|10\.9\.9\.9|55sec|mp0/);
  });
});
