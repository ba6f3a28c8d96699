import { describe, expect, it } from 'vitest';
import { formatField, has } from '../../src/agent/apply/fields.ts';
import { needsPatch, remember, undo } from '../../src/agent/apply/undo.ts';

const object = (spec) => ({ apiVersion: 'v1', kind: 'Thing', metadata: { name: 'a' }, spec });

/** Only a list of named entries is merged. */
function fieldsOf(value) {
  if (Array.isArray(value))
    return Object.fromEntries(
      value.filter((one) => one.name).map((one) => [`k:{"name":"${one.name}"}`, fieldsOf(one)]),
    );
  return typeof value === 'object'
    ? Object.fromEntries(Object.entries(value).map(([key, child]) => [`f:${key}`, fieldsOf(child)]))
    : {};
}

function live(spec, owners) {
  const managedFields = Object.entries(owners).map(([manager, owned]) => ({
    manager,
    operation: 'Apply',
    fieldsV1: fieldsOf({ spec: owned }),
  }));
  return { ...object(spec), metadata: { name: 'a', managedFields } };
}

function step(originals, wanted, now, previous?) {
  const base = object(wanted);
  const request = {
    base,
    live: now,
    leaves: (path) => !has(base, path),
    removable: () => true,
    previous: previous && object(previous),
  };
  return undo(remember(originals, base, now), request);
}

const [a, b] = [
  { name: 'a', x: 1 },
  { name: 'b', x: 2 },
];

describe.each([
  ['alone', () => ({})],
  ['with an operator that co-owns everything', (spec) => ({ operator: spec })],
])('a field that leaves, owned %s', (_, others) => {
  // What the cluster had, what fleetconf set, what the cluster then holds, what stays in the document, and the result.
  it.each([
    ['a value', { n: 77 }, { n: 100 }, { n: 100 }, {}, { n: 77 }],
    ['false and 0', { f: false, n: 0 }, { f: true, n: 1 }, { f: true, n: 1 }, {}, { f: false, n: 0 }],
    ['the same value', { n: 77 }, { n: 77 }, { n: 77 }, {}, { n: 77 }],
    ['one of two', { n: 1, m: 1 }, { n: 2, m: 2 }, { n: 2, m: 2 }, { m: 2 }, { n: 1, m: 2 }],
    ['a new parent', { k: 1 }, { ipsec: { mode: 'Full' } }, { k: 1, ipsec: { mode: 'Full' } }, {}, { k: 1 }],
    ['an empty parent', { p: {} }, { p: { n: 1 } }, { p: { n: 1 } }, {}, { p: {} }],
    ['a parent that stays', { k: 1 }, { p: { n: 1 } }, { k: 1, p: { n: 1 } }, { p: {} }, { k: 1, p: {} }],
    ['an empty switch', { k: 1 }, { on: {} }, { k: 1, on: {} }, {}, { k: 1 }],
    ['a plain list', { l: ['x'] }, { l: ['y', 'z'] }, { l: ['y', 'z'] }, {}, { l: ['x'] }],
    ['a new entry', { l: [a] }, { l: [b] }, { l: [a, { ...b, filled: true }] }, {}, { l: [a] }],
    ['a changed entry', { l: [a] }, { l: [{ ...a, x: 5, y: 6 }] }, { l: [{ ...a, x: 5, y: 6 }] }, {}, { l: [a] }],
    ['an entry of a new list', { k: 1 }, { l: [a, b] }, { k: 1, l: [a, b] }, { l: [b] }, { k: 1, l: [b] }],
    ['a new list', { k: 1 }, { l: [a] }, { k: 1, l: [a] }, {}, { k: 1 }],
    [
      "a neighbour of someone's later field",
      { k: 1 },
      { p: { n: 1 } },
      { k: 1, p: { n: 1, theirs: 2 } },
      {},
      { k: 1, p: { theirs: 2 } },
    ],
  ])('goes back: %s', (_, before, set, held, wanted, expected) => {
    const { settled } = step(undefined, set, live(before, { installer: before }));
    const saved = JSON.parse(JSON.stringify(settled));
    const now = live(held, { fleetconf: set, admin: expected, ...others(held) });
    expect(step(saved, wanted, now, set).next.spec).toEqual(expected);
  });
});

it('keeps the first original through later values, and takes a new one once the field has been put back', () => {
  const ours = (n) => live({ n }, { fleetconf: { n } });
  let { settled } = step(undefined, { n: 100 }, live({ n: 77 }, { admin: { n: 77 } }));
  ({ settled } = step(settled, { n: 200 }, ours(100)));
  const back = step(settled, {}, ours(200));
  expect([back.sent.spec, back.restored.map(formatField)]).toEqual([{ n: 77 }, ['spec.n']]);
  // It is the only owner now, so leaving the field out of an apply would delete it.
  expect(step(back.settled, { m: 1 }, ours(77)).sent.spec).toEqual({ m: 1, n: 77 });
  const edited = live({ n: 55 }, { admin: { n: 55 } });
  expect(step(back.settled, {}, edited).sent.spec).toEqual({});
  expect(step(step(back.settled, { n: 1 }, edited).settled, {}, ours(1)).next.spec).toEqual({ n: 55 });
});

it('takes a new original when a part returns that was left in the cluster', () => {
  const { settled } = step(undefined, { n: 100 }, live({ n: 77 }, { admin: { n: 77 } }));
  const again = remember(settled, object({ n: 150 }), live({ n: 100 }, { fleetconf: { n: 100 } }), () => true);
  expect(step(again, {}, live({ n: 150 }, { fleetconf: { n: 150 } })).next.spec).toEqual({ n: 100 });
});

it('does not take its own earlier write for the original', () => {
  const ours = live({ n: 100 }, { fleetconf: { n: 100 } });
  expect(step(step(undefined, { n: 100 }, ours).settled, {}, ours).sent.spec).toEqual({});
});

it('needs a patch only to remove what another manager co-owns', () => {
  const set = { p: { n: 1 } };
  const { settled } = step(undefined, set, live({}, {}));
  const patches = (owners) => needsPatch(live(set, owners), step(settled, {}, live(set, owners)));
  expect([{}, { operator: set }, { operator: { p: {} } }].map((more) => patches({ fleetconf: set, ...more }))).toEqual([
    false,
    true,
    true,
  ]);
});
