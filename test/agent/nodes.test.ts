import { describe, expect, it } from 'vitest';
import { countReboots, reasonToKeepDrift } from '../../src/agent/drift.ts';
import { Conditions } from '../../src/agent/status/conditions.ts';
import { markOperators, nodesAreDone, operatorHealth } from '../../src/agent/status/operators.ts';
import { poolsIn } from '../../src/agent/status/pools.ts';
import { describeRef, OBSERVED } from '../../src/domain/cluster/refs.ts';
import { healthOf } from '../../src/domain/delivery/conditions.ts';

const SETTLE = 120_000;
const T0 = Date.UTC(2027, 0, 1, 12);

const conditions = (states, at = T0) =>
  Object.entries(states).map(([type, status]) => ({ type, status, lastTransitionTime: new Date(at).toISOString() }));

const pool = ({ name = 'worker', target = 'a', has = target, seen = 2, paused = false, ...states } = {}) => ({
  metadata: { name, generation: 2 },
  spec: { paused, configuration: { name: target } },
  status: {
    observedGeneration: seen,
    configuration: { name: has },
    machineCount: 3,
    updatedMachineCount: 2,
    conditions: conditions({ Updated: 'True', ...states }),
  },
});

const cluster =
  (items, operators = {}) =>
  ({ name }) =>
    name ? operators[name] && { status: operators[name] } : items && { items };

function judge(memory, read, now, marks = {}) {
  const operators = operatorHealth(read, marks, now - SETTLE, []);
  const nothing = { problems: [], waiting: [], lagging: [], drift: [] };
  return healthOf(memory.update({ ...nothing, standing: { reason: 'AsExpected', message: '' }, operators }, now));
}

it.each([
  [{}, 'done'],
  [{ paused: true }, 'done'],
  [{ seen: 1 }, 'updating'],
  [{ has: 'earlier' }, 'updating'],
  [{ Updated: 'False' }, 'updating'],
  [{ has: 'earlier', paused: true }, 'paused'],
  [{ Degraded: 'True' }, 'degraded'],
  [{ NodeDegraded: 'True' }, 'degraded'],
  [{ RenderDegraded: 'True', paused: true }, 'degraded'],
])('a pool with %o is %s', (changes, state) => {
  expect(poolsIn(cluster([pool(changes)]))).toMatchObject([{ state }]);
});

it('does not take pools for done until each has been given the change, or the settle time has passed', () => {
  const pools = (master, worker) => cluster([pool({ name: 'master', target: master }), pool({ target: worker })]);
  const marks = markOperators(pools('a', 'a'), ['machine-config'], true, T0);
  const done = (read, after) => nodesAreDone(read, marks, T0 + after - SETTLE);
  expect([
    done(pools('a', 'a'), 1),
    done(pools('a', 'b'), 1),
    done(pools('b', 'b'), 1),
    done(pools('a', 'a'), SETTLE),
  ]).toEqual([false, false, true, true]);
});

describe.each([
  [{ Degraded: 'True' }, 'degraded'],
  [{ Available: 'False' }, 'unavailable'],
])("an operator's %o", (states, health) => {
  const since = (at) => cluster([], { network: { conditions: conditions(states, at) } });

  it('counts once it has lasted, and starts anew after a break', () => {
    const memory = new Conditions(SETTLE);
    const history = [
      [since(T0), T0 + 3500],
      [cluster([]), T0 + 4000],
      [since(T0 + SETTLE), T0 + SETTLE + 1],
      [since(T0 + SETTLE), T0 + 2 * SETTLE],
    ];
    expect(history.map(([read, now]) => judge(memory, read, now))).toEqual([
      'progressing',
      'healthy',
      'progressing',
      health,
    ]);
  });

  it('still counts after a restart, and in time where its clock is ahead', () => {
    expect(judge(new Conditions(SETTLE), since(T0), T0 + SETTLE)).toBe(health);
    const memory = new Conditions(SETTLE);
    expect([T0, T0 + SETTLE].map((now) => judge(memory, since(T0 + 10 * SETTLE), now))).toEqual([
      'progressing',
      health,
    ]);
  });
});

it('takes a control plane that is merely slow for progress', () => {
  const gaveUp = {
    'machine-config': { conditions: [{ ...conditions({ Degraded: 'True' })[0], reason: 'RequiredPoolsFailed' }] },
  };
  const health = (changes) => judge(new Conditions(SETTLE), cluster([pool(changes)], gaveUp), T0 + SETTLE);
  expect([{ Updated: 'False' }, { NodeDegraded: 'True' }, {}].map(health)).toEqual([
    'progressing',
    'degraded',
    'degraded',
  ]);
});

it('gives a revision time to cure a pool that was degraded before it', () => {
  const read = cluster([pool({ NodeDegraded: 'True' })]);
  const marks = markOperators(read, ['machine-config'], true, T0 + SETTLE);
  expect([1, SETTLE].map((after) => judge(new Conditions(SETTLE), read, T0 + SETTLE + after, marks))).toEqual([
    'progressing',
    'degraded',
  ]);
});

describe('drift', () => {
  const ref = OBSERVED.operatorNetwork;
  const step = (changes) => ({ ref, managers: ['rival'], reboots: true, ...changes });
  const closed = { start: '01:00', end: '02:00', timeZone: 'UTC' };
  const twice = { [describeRef(ref)]: [T0, T0] };

  it.each([
    [{}, {}, undefined],
    [{}, { window: closed }, 'AwaitingMaintenanceWindow'],
    [{}, { window: { ...closed, end: '13:00' } }, undefined],
    [{}, { reboots: twice }, 'FieldsContested'],
    [{ needsNodesDone: true }, { nodesDone: false }, 'AwaitingNodes'],
    [{ reboots: false }, { window: closed, reboots: twice, nodesDone: false }, undefined],
  ])('of %o in %o is held by %s', (changes, around, reason) => {
    expect(reasonToKeepDrift(step(changes), { reboots: {}, nodesDone: true, now: T0, ...around })?.reason).toBe(reason);
  });

  it('is fought again only after the object has matched, a day later', () => {
    const after = (state, hours) => countReboots(twice, [step({ state })], T0 + hours * 3_600_000);
    expect([after('Differs', 100), after('Unchanged', 23), after('Unchanged', 24)]).toEqual([twice, twice, {}]);
  });
});
