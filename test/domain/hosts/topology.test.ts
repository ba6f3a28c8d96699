import { describe, expect, test } from 'vitest';
import { hostTopology } from '../../../src/domain/kinds/objects/topology.ts';
import { HostTopology } from '../../../src/domain/model/topology.ts';
import { arrange } from '../../../src/ui/hosts/arrange.ts';
import { bond, bridge, enacted, hostWith, nic, policy, staticIp, vlan } from '../../support/nmstate.ts';
import { definition, eth, localnet, MASTERS, mapped, on, ovs, reporting, sriov, variants } from './support.ts';

const HOST = hostWith(nic('ens1', { 'max-mtu': 9000 }), nic('ens2'));
const topologyOf = (objects, states = { w1: HOST }, more = {}) =>
  hostTopology({ document: { release: '4.20', objects, ...more }, live: reporting(states) }, new Set());
const elementOf = ({ nodeSets }, name) => nodeSets[0].elements.find((each) => each.name === name);

/** For each set of nodes, the elements that have findings, each with its rules. */
const marked = ({ nodeSets, findings }) =>
  nodeSets.map(({ elements }) =>
    elements.flatMap(({ name, presence, findings: own }) => own.map((i) => `${presence} ${name}: ${findings[i].rule}`)),
  );

describe('a finding lands on what it is about', () => {
  test.each([
    [
      'a NIC that cannot take the MTU of its bond',
      [policy('a', [bond('bond1', ['ens1'], { mtu: 9216 })])],
      'reported ens1: hazard-host-mtu',
    ],
    ['a VLAN above its base', [policy('a', [vlan('ens1', 5, { mtu: 9000 })])], 'wanted ens1.5: hazard-host-mtu'],
    ['a key that nmstate does not know', [policy('a', [eth('ens1', { colour: 1 })])], 'reported ens1: nmstate-policy'],
    ['a base that is missing', [policy('a', [vlan('ens9', 5)])], 'missing ens9: hazard-host-missing'],
    ['the bridge of a mapping', [policy('a', mapped('blue', 'br-blue'))], 'missing br-blue: hazard-host-missing'],
    [
      'a definition above its interface',
      [definition({ type: 'macvlan', master: 'ens1', mtu: 9000 })],
      'wanted apps/net: hazard-host-mtu',
    ],
    [
      'a mapping that two policies set',
      [policy('a', mapped('blue', 'br-ex')), policy('b', mapped('blue', 'br1', [ovs('br1', ['ens1'])]))],
      'wanted blue: hazard-host-conflict',
    ],
    [
      "a route's interface",
      [policy('a', { routes: { config: [{ destination: '10.9.0.0/16', 'next-hop-interface': 'ens2' }] } })],
      'reported ens2: hazard-host-stack',
    ],
  ])('%s', (_, objects, expected) => expect(marked(topologyOf(objects))).toEqual([[expected]]));

  test('an attachment shows the mapping that it lacks', () => {
    const topology = topologyOf([localnet({ physicalNetworkName: 'blue' })]);
    expect(marked(topology)).toEqual([['wanted apps/net: hazard-host-missing']]);
    expect(elementOf(topology, 'blue')).toMatchObject({ role: 'mapping', presence: 'missing' });
  });

  test("one of the operator's additional networks", () => {
    const additionalNetworks = [{ name: 'old', type: 'SimpleMacvlan', simpleMacvlanConfig: { master: 'ens9' } }];
    const topology = topologyOf([], undefined, { operatorNetwork: { spec: { additionalNetworks } } });
    expect(marked(topology)).toEqual([['wanted default/old: hazard-host-missing']]);
  });

  test('only on the nodes that have the fault', () => {
    const states = { w1: HOST, w2: hostWith(nic('ens1', { mtu: 9000 })) };
    const topology = topologyOf([definition({ type: 'macvlan', master: 'ens1', mtu: 9000 })], states);
    expect(marked(topology)).toEqual([['wanted apps/net: hazard-host-mtu'], []]);
  });
});

test('what a policy changes or removes does not pass for reported', () => {
  const host = enacted(HOST, { interfaces: [bond('bond1', ['ens1']), vlan('bond1', 5)] });
  const changed = bond('bond1', [], { 'link-aggregation': { mode: 'active-backup', port: ['ens1', 'ens2'] } });
  const topology = topologyOf([policy('a', [changed, vlan('bond1', 5, { state: 'absent' })])], { w1: host });
  expect(elementOf(topology, 'bond1')).toMatchObject({
    details: ['802.3ad → active-backup'],
    on: [{ reported: true }, { reported: false }],
  });
  expect(elementOf(topology, 'bond1.5').presence).toBe('leaving');
});

describe('an MTU that no policy states', () => {
  const jumbo = { mtu: 9000 };
  const raised = policy('a', [eth('ens1', jumbo)]);
  const pods = (master) => definition({ type: 'macvlan', master, ...jumbo });
  const over = (mtu, ...uppers) => ({ w1: hostWith(nic('ens1', { mtu }), nic('ens2'), ...uppers) });
  const [small, large] = [1500, 9000].map((mtu) => vlan('ens1', 9, { mtu }));
  const mtuOf = (topology, name) => elementOf(topology, name).mtu;
  const found = ({ findings }) => findings.map(({ severity, rule }) => `${severity} ${rule}`);

  test('stays on a VLAN that is below its base already', () => {
    const topology = topologyOf([raised, pods('ens1.9')], over(9000, small));
    expect([mtuOf(topology, 'ens1.9'), found(topology)]).toEqual([1500, ['error hazard-host-mtu']]);
  });

  test('may stay on a VLAN whose base is raised, which gives a warning', () => {
    const topology = topologyOf([raised, pods('ens1.9')], over(1500, small));
    expect([mtuOf(topology, 'ens1.9'), found(topology)]).toEqual([1500, ['warning hazard-host-mtu']]);
    expect(topology.findings[0].message).toContain('may not rise with ens1');
  });

  test("is the base's on a new VLAN, and on one whose base is lowered", () => {
    expect(mtuOf(topologyOf([raised, policy('b', [vlan('ens1', 9)])], over(1500)), 'ens1.9')).toBe(9000);
    expect(mtuOf(topologyOf([policy('a', [eth('ens1', { mtu: 1400 })])], over(9000, large)), 'ens1.9')).toBe(1400);
  });

  test('rises with the ports of a bridge, unless the bridge is below them already', () => {
    const br1 = bridge('br1', ['ens1'], { mtu: 1500 });
    expect([1500, 9000].map((mtu) => mtuOf(topologyOf([raised], over(mtu, br1)), 'br1'))).toEqual([9000, 1500]);
    const moved = policy('a', [bridge('br1', ['ens1'])]);
    expect(mtuOf(topologyOf([moved], over(9000, bridge('br1', ['ens2'], { mtu: 1500 }))), 'br1')).toBe(9000);
  });

  test("is the bond's on a port that joins it", () => {
    const states = over(9000, bond('bond1', ['ens1'], jumbo));
    expect(mtuOf(topologyOf([policy('a', [bond('bond1', ['ens1', 'ens2'])])], states), 'ens2')).toBe(9000);
  });

  test('does not change on what is removed, nor does a stated one', () => {
    for (const more of [{}, jumbo]) {
      const removal = policy('a', [eth('ens1', { mtu: 1400 }), vlan('ens1', 9, { state: 'absent', ...more })]);
      expect(mtuOf(topologyOf([removal], over(1500, small)), 'ens1.9')).toBe(1500);
    }
  });
});

test('nodes that differ only in their addresses share one set', () => {
  const own = (node, i) => policy(node, [eth('ens1', { ipv4: staticIp(`10.1.1.${i + 1}`) })], on(node));
  const topology = topologyOf(['w1', 'w2'].map(own), { w1: HOST, w2: HOST });
  expect(topology.nodeSets.map(({ nodes }) => nodes)).toEqual([['w1', 'w2']]);
  expect(elementOf(topology, 'ens1').objects).toHaveLength(2);
});

test('names an attachment that selects no node', () => {
  const { unplaced } = topologyOf([sriov('fast', ['ens1'], { nodeSelector: MASTERS })]);
  expect(unplaced).toEqual([expect.stringMatching(/^SriovNetworkNodePolicy.*\/fast$/)]);
});

test('a policy of any shape, cycles included, gives a graph in which every element has a place', () => {
  const state = mapped('blue', 'br1', [bond('bond1', ['ens1', 'br1']), vlan('bond1', 5), bridge('br1', ['bond1.5'])]);
  const ownBase = { interfaces: [vlan('loop', 1, { name: 'loop', controller: 'loop' })] };
  for (const desiredState of [state, ownBase, ...variants(state)]) {
    const { nodeSets } = HostTopology.parse(topologyOf([{ ...policy('a', []), spec: { desiredState } }]));
    const { elements } = nodeSets[0];
    const figures = arrange(
      elements,
      elements.map(() => ({ width: 100, height: 50 })),
    );
    expect(figures.flatMap(({ boxes }) => boxes)).toHaveLength(elements.length);
    expect(JSON.stringify(figures)).not.toMatch(/NaN|null/);
  }
});
