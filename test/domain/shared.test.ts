import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { planDocument } from '../../src/domain/changes/document.ts';
import { identityOf } from '../../src/domain/cluster/object-list.ts';
import { diffRendered } from '../../src/domain/evaluation/diff.ts';
import { loadSchemas } from '../../src/domain/evaluation/load-schemas.ts';
import { memoised, share } from '../../src/domain/json/shared.ts';
import { schemasIn } from '../../src/domain/kinds/api-schemas.ts';
import { objectDigest } from '../../src/domain/kinds/handling.ts';
import { compose } from '../../src/domain/profiles/compose.ts';
import { found } from '../support/locate.ts';
import { bond, hostWith, nic, WORKERS } from '../support/nmstate.ts';
import { chrony, configMap, RESTART_CHRONY, withPools } from '../support/objects.ts';
import { describeWith } from '../support/suite.ts';

function counting() {
  const calls = [];
  return { calls, run: memoised((subject, context) => ({ call: calls.push([subject, context]) })) };
}

test('only a shared subject is worked out once, and its result is shared too', () => {
  const { calls, run } = counting();
  const [shared, own] = [share({ a: [1] }), { a: [1] }];
  expect([shared, shared, own, own].map((subject) => run(subject, 'x').call)).toEqual([1, 1, 2, 3]);
  expect(() => run(shared, 'x').call++).toThrow(TypeError);
  expect(() => shared.a.push(2)).toThrow(TypeError);
  expect(calls).toHaveLength(3);
});

test('contexts that differ in any way have results of their own', () => {
  const { run } = counting();
  const subject = share({});
  const contexts = () => [
    ...[undefined, null, 'null', '', 1, '1', true, [], {}, [[]], ['a,b'], ['a', 'b'], ['1"a,1"b'], [undefined]],
    ...[{ a: 1 }, { a: '1' }, { b: 1 }, [['a', 1]], { gates: new Set(['A']) }, { gates: new Set(['B']) }],
    ...[new Map([['a', 2]]), '#1', share({ a: 1 }), () => {}],
  ];
  for (const [i, a] of contexts().entries()) {
    for (const b of contexts().slice(0, i)) expect(run(subject, a).call).not.toBe(run(subject, b).call);
  }
  expect(run(subject, { gates: new Set(['A']) })).toBe(run(subject, { gates: new Set(['A']) }));
});

describeWith(['cases', 'networkCrds'], 'objects that clusters share', () => {
  const linesOf = (name) => readFileSync(join(found.cases, name), 'utf8').trim().split('\n').map(JSON.parse);

  /** Each has a document without objects, and a profile's objects before and after a change. */
  function changes() {
    const ofMistakes = linesOf('mistakes.jsonl').map(({ base, good, bad }) => [base, good, bad]);
    const ofObjects = linesOf('objects.jsonl').map(({ previous, cluster: { objects, ...base } }) => [
      base,
      previous?.objects,
      objects,
    ]);
    const templated = configMap('site', { name: '${name}', 'ca-bundle.crt': 'none' }, 'openshift-config');
    return [...ofMistakes, ...ofObjects].map(([base, before = [], after = []], i) => ({
      base,
      lists: [before, after].map((list) => (i % 4 === 0 ? [...list, templated] : list)),
    }));
  }

  function allSchemas() {
    const folder = join(found.crds, 'object-crds');
    const each = readdirSync(folder).map((file) =>
      schemasIn(parse(readFileSync(join(folder, file), 'utf8')), () => true),
    );
    return loadSchemas(Object.assign({}, ...each));
  }

  const cluster = fc.record({
    name: fc.constantFrom('a', 'b'),
    release: fc.constantFrom('4.14', '4.17', '4.20'),
    reports: fc.boolean(),
    hasSchemas: fc.boolean(),
    goesBack: fc.boolean(),
    hasOwnObject: fc.boolean(),
    trustedCA: fc.constantFrom(undefined, 'site'),
    topology: fc.constantFrom('HighlyAvailable', 'SingleReplica'),
    hasPools: fc.boolean(),
    hasPolicy: fc.boolean(),
    mayPausePools: fc.boolean(),
    origin: fc.constantFrom(undefined, 'created', 'found'),
    holds: fc.constantFrom(0, 1),
    mtu: fc.constantFrom(1500, 9000),
  });

  function reportOf({ release, trustedCA, topology, hasPools, hasPolicy, mayPausePools, origin, mtu }, held) {
    const network = hostWith(nic('ens1', { mtu }), nic('ens2', { mtu }), bond('bond1', ['ens1', 'ens2'], { mtu }));
    const entry = (object) => ({ exists: true, origin, restores: mtu > 1500, matches: objectDigest(object) });
    return {
      ...(hasPools && withPools({}, ...(hasPolicy ? [RESTART_CHRONY] : []))),
      release,
      mayPausePools,
      proxy: { spec: { trustedCA: { name: trustedCA } } },
      infrastructure: { status: { controlPlaneTopology: topology } },
      managedObjects: Object.fromEntries(held.map((object) => [identityOf(object), entry(object)])),
      hosts: { groups: [{ labels: WORKERS, network, nodes: [{ name: 'w', ips: ['192.0.2.9'] }] }] },
    };
  }

  function outcomeOf(base, lists, given, schemas) {
    const own = { ...base, release: given.release, ...(given.hasOwnObject && { objects: [chrony('own')] }) };
    const [before, after] = (given.goesBack ? lists.toReversed() : lists).map((objects) =>
      compose({ name: given.name, allocations: [] }, { written: structuredClone(own) }, [
        { name: 'p', priority: 0, config: { objects } },
      ]),
    );
    const live = given.reports ? reportOf(given, lists[given.holds]) : undefined;
    const from = planDocument(before, {}).after;
    const plan = planDocument(after, { previous: before.layered, from, live, schemas });
    return JSON.stringify([plan, plan.after && diffRendered(from, plan.after)]);
  }

  test('give each cluster the verdict, bundle, impact and diff that it would get by itself', () => {
    const schemas = allSchemas();
    const outcomes = new Set();
    for (const [seed, { base, lists }] of changes().entries()) {
      const shared = share(structuredClone(lists));
      const [first, ...others] = fc.sample(cluster, { seed, numRuns: 15 });
      // Each differs from the one before it in one thing, which a memo that overlooks it would get wrong.
      let given = { ...first, reports: true };
      for (const [i, other] of others.entries()) {
        const key = Object.keys(other)[(i + seed) % others.length];
        given = { ...given, [key]: key === 'reports' ? seed % 3 > 0 : other[key] };
        const by = given.hasSchemas ? schemas : undefined;
        const outcome = outcomeOf(base, shared, given, by);
        expect(outcome).toBe(outcomeOf(base, structuredClone(lists), given, by));
        outcomes.add(outcome);
      }
    }
    expect([...outcomes].filter((outcome) => outcome.includes('"accepted"')).length).toBeGreaterThan(150);
  });
});
