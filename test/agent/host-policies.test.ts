import fc from 'fast-check';
import { expect, test } from 'vitest';
import { planPolicies } from '../../src/agent/apply/host-policies.ts';
import { networkSummary } from '../../src/domain/hosts/report.ts';
import { sameJson } from '../../src/domain/json/value.ts';
import { bond, bridge, enacted, hostWith, nic, policy, staticIp, vlan, WORKERS } from '../support/nmstate.ts';

const route = (dev, destination = '198.51.100.0/24') => ({
  destination,
  'next-hop-address': '203.0.113.1',
  'next-hop-interface': dev,
});
const NICS = [
  nic('ens1'),
  nic('ens2', { mtu: 2000 }),
  nic('ens3', { ipv4: staticIp('203.0.113.5') }),
  nic('ens4'),
  nic('ens5'),
];
const HOST = enacted(hostWith(...NICS, nic('bond0', bond('bond0', ['ens4']))), {
  routes: { config: [route('ens3', '0.0.0.0/0')] },
  'dns-resolver': { config: { server: ['192.0.2.53'] } },
});

/** One node and its policies. `apply` makes the agent's passes until the cluster has these, and gives the node's state. */
function cluster(host = HOST) {
  const [stored, records] = [new Map(), new Map()];
  const status = { conditions: [{ type: 'Available', status: 'True' }] };

  function stepFor(name, wanted) {
    const [live, known] = [stored.get(name), records.get(name)];
    const state = wanted && sameJson(live?.spec, wanted.spec) ? 'Unchanged' : 'Differs';
    const object = wanted ?? policy(name, {});
    const originals = wanted && { remembered: known ?? {}, settled: known ?? {} };
    const ref = { name, kind: { apiVersion: object.apiVersion, kind: object.kind } };
    return {
      step: {
        ref,
        wanted: object,
        sent: object,
        next: live && wanted,
        deletes: !wanted,
        state,
        paths: ['spec'],
        originals,
      },
      live,
      known,
    };
  }

  function pass(policies) {
    const names = policies.map(({ metadata }) => metadata.name);
    const leaving = [...stored.keys()]
      .filter((name) => !names.includes(name))
      .sort()
      .reverse();
    const nodes = [
      { name: 'w1', labels: WORKERS, ips: [], network: networkSummary({ status: { currentState: host } }) },
    ];
    const enactments = new Map([...stored.keys()].map((name) => [`w1.${name}`, { state: 'Available' }]));
    const steps = planPolicies(
      [...names, ...leaving].map((name, i) => stepFor(name, policies[i])),
      { nodes, enactments },
      true,
    );
    for (const { ref, state, deletes, sent, originals, thenAwaits } of steps.filter(
      (each) => each.state !== 'Waiting',
    )) {
      if (originals) records.set(ref.name, thenAwaits ? originals.remembered : originals.settled);
      if (deletes) for (const map of [stored, records]) map.delete(ref.name);
      else if (state === 'Differs') {
        stored.set(ref.name, { ...sent, status });
        host = enacted(host, sent.spec.desiredState);
      }
    }
    return steps.every(({ state }) => state === 'Unchanged');
  }

  return {
    byHand: (state) => {
      host = enacted(host, state);
    },
    apply(...policies) {
      for (let passes = 0; !pass(policies); passes++) if (passes > 20) throw new Error('It does not converge');
      return host;
    },
  };
}

const maybe = (...values) => fc.constantFrom(undefined, ...values);
const addressing = fc.constantFrom({ enabled: false }, { enabled: true, dhcp: true }, staticIp('203.0.113.9'));
const fields = fc.record({ mtu: fc.constantFrom(1500, 9000), ipv4: addressing }, { requiredKeys: [] });

/** Up to three policies, the later of which may sit on the first. */
const revisions = fc
  .record({
    base: fc.constantFrom(bond('bond1', ['ens1']), bond('bond1', ['ens1', 'ens2'])),
    mtu: maybe(9000),
    isTagged: fc.boolean(),
    upper: maybe('bridge', 'vlan'),
    other: maybe(
      bridge('br3', ['ens3']),
      bond('bond0', ['ens4', 'ens5']),
      { name: 'ens5', type: 'ethernet' },
      vlan('bond0', 7),
    ),
    more: fields,
    routes: maybe({ config: [route('br-ex')] }),
    dns: maybe({ config: { server: ['192.0.2.54'] } }, { config: { search: ['example.com'] } }),
    ovn: maybe(
      { 'bridge-mappings': [{ localnet: 'data', bridge: 'br-ex' }] },
      { 'bridge-mappings': [{ localnet: 'physnet', state: 'absent' }] },
    ),
    firstName: fc.constantFrom('a', 'a2'),
  })
  .map(({ base, mtu, isTagged, upper, other, more, routes, dns, ovn, firstName }) => {
    const lower = [{ ...base, mtu }, ...(isTagged ? [vlan('bond1', 5)] : [])];
    const policies = [
      policy(firstName, lower),
      upper && policy('b', [upper === 'bridge' ? bridge('br1', [lower.at(-1).name]) : vlan('bond1', 6)]),
      policy('c', { interfaces: other ? [{ ...other, ...more }] : [], routes, 'dns-resolver': dns, ovn }),
    ];
    return JSON.parse(JSON.stringify(policies.filter(Boolean)));
  });

test('each rollback leaves the host as it was before that revision', () => {
  const property = fc.property(revisions, revisions, (first, second) => {
    const { apply } = cluster();
    const afterFirst = apply(...first);
    apply(...second);
    expect(apply(...first)).toEqual(afterFirst);
    expect(apply()).toEqual(HOST);
  });
  fc.assert(property, { seed: 7, numRuns: 100 });
});

const ovsBridge = { name: 'ovs1', type: 'ovs-bridge', state: 'up', bridge: { port: [{ name: 'ens1' }] } };
test.each([
  ['a VLAN', bond('bond1', ['ens1']), { interfaces: [vlan('bond1', 9)] }],
  ['a bridge', bond('bond1', ['ens1']), { interfaces: [bridge('br9', ['bond1'])] }],
  ['a mapping', ovsBridge, { ovn: { 'bridge-mappings': [{ localnet: 'theirs', bridge: 'ovs1' }] } }],
])('an interface stays, with its ports, when someone else has put %s on it', (_, own, theirs) => {
  const { apply, byHand } = cluster();
  apply(policy('a', [own, vlan('ens5', 8)]));
  byHand(theirs);
  expect(apply()).toEqual(enacted(enacted(HOST, { interfaces: [own] }), theirs));
});
