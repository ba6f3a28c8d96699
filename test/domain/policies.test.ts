import { expect, test } from 'vitest';
import { PolicyRequest } from '../../src/contract/index.ts';
import { clockWait } from '../../src/domain/delivery/clock.ts';
import { freezesFrom, onlyPausesOrObserves, weakens } from '../../src/domain/policies/policy.ts';
import { breachesOf } from '../../src/domain/policies/require.ts';
import { checkFields } from '../../src/domain/requests/fields.ts';

const day = (n) => `2027-03-${n}T00:00:00Z`;
const freeze = (from, to) => ({ from: day(from), to: day(to), reason: `from ${from}` });
const rule = (text, name = 'a') => ({ name, rule: text });
const POLICY = {
  selector: 'env=prod',
  approvals: 2,
  maxDisrupted: 2,
  require: [rule('true')],
  freezes: [freeze(10, 12), freeze(14, 20)],
};

test.each([
  [{ selector: '' }, false],
  [{ selector: 'env=prod,eu' }, true],
  [{ approvals: 3, maxDisrupted: 1 }, false],
  [{ approvals: 1 }, true],
  [{ maxDisrupted: undefined }, true],
  [{ require: [rule('true', 'renamed'), rule('false')] }, false],
  [{ require: [rule('true || true')] }, true],
  [{ freezes: [freeze(15, 21)] }, false],
  [{ freezes: [freeze(14, 19)] }, true],
])('on the 15th, %j weakens a policy: %s', (change, expected) => {
  expect(weakens(POLICY, { ...POLICY, ...change }, new Date(day(15)))).toBe(expected);
});

test.each([
  [{}, { paused: true }, true],
  [{ mode: 'enforce' }, { paused: true, mode: 'observe' }, true],
  [{ paused: true }, { mode: 'observe' }, false],
  [{}, { paused: true, waive: [] }, false],
  // As after a restore, when the same document takes a cluster back.
  [{}, {}, false],
])('the step from %j to %j only stops: %s', (before, after, expected) => {
  expect(onlyPausesOrObserves(before, after)).toBe(expected);
});

test('a freeze includes its start and not its end, and runs on through those that touch it', () => {
  const policies = [{ name: 'p', selector: '', freezes: [freeze(14, 16), freeze(12, 14), freeze(17, 18)] }];
  const ends = [11, 12, 15, 16, 17].map((n) => freezesFrom(policies, day(n)).at(-1)?.until.slice(8, 10));
  expect(ends).toEqual([undefined, '16', '16', undefined, '18']);
});

const NIGHTLY = { start: '02:00', end: '04:00', timeZone: 'UTC' };
const between = (from, to) => ({ from: `2027-03-${from}:00:00Z`, to: `2027-03-${to}:00:00Z`, reason: 'Peak' });

test.each([
  ['overlap', [freeze(10, 12)], [freeze(11, 14)], undefined, 'freeze', '14T00'],
  ['touch', [freeze(10, 12)], [freeze(12, 14)], undefined, 'freeze', '14T00'],
  ['take turns', [freeze(10, 12), freeze(13, 16)], [freeze(12, 14), freeze(15, 18)], undefined, 'freeze', '18T00'],
  ['leave a gap', [freeze(10, 12)], [freeze(13, 14)], undefined, 'freeze', '12T00'],
  ['end while the window is closed', [freeze(10, 12)], [], NIGHTLY, 'freeze', '12T02'],
  ['end while it is open', [between('10T00', '12T03')], [], NIGHTLY, 'freeze', '12T03'],
  ['leave a gap without an opening', [freeze(10, 12)], [between('12T01', '14T05')], NIGHTLY, 'freeze', '15T02'],
  [
    'begin before the window opens',
    [freeze(11, 13)],
    [between('13T02', '13T04')],
    NIGHTLY,
    'maintenance-window',
    '14T02',
  ],
  ['begin after it has opened', [between('11T03', '13T00')], [], NIGHTLY, 'maintenance-window', '11T02'],
])('a wait at noon on the 10th has its real end where freezes %s', (_, ofA, ofB, window, held, end) => {
  const policies = [ofA, ofB].map((freezes, i) => ({ name: 'ab'[i], selector: '', freezes }));
  const until = `2027-03-${end}:00:00.000Z`;
  const wait = clockWait(policies, window, '2027-03-10T12:00:00.000Z');
  expect(wait).toMatchObject({ held, until, message: expect.stringContaining(until) });
  expect(clockWait(policies, window, until)).toBeUndefined();
});

test('no window is looked for past a freeze until the end of 9999', () => {
  const to = '9999-12-31T23:59:59.000Z';
  const policies = [{ name: 'p', selector: '', freezes: [{ from: day(10), to, reason: 'Until further notice' }] }];
  expect(clockWait(policies, NIGHTLY, day(11))?.until).toBe(to);
});

test.each([
  ["cluster.name == 'a'", []],
  ['cluster.?hosts.?mtu.orValue(1500) == 1500', []],
  ['cluster.hosts.mtu == 1500', ['cannot be evaluated, as when a field is absent']],
  ['cluster.name', ['gives neither true nor false']],
  ['cluster.waive.all(a, cluster.waive.all(b, cluster.waive.all(c, true)))', ['takes more work than the limit allows']],
])('the rule %s has the faults %j', (text, faults) => {
  const breaches = breachesOf({ name: 'p', selector: '', require: [rule(text)] }, 'a', { waive: Array(200).fill('x') });
  expect(breaches.map(({ fault }) => fault)).toEqual(faults);
});

test.each([
  [{ require: [rule('cluster.')] }, 'require[0].rule'],
  [{ require: [rule('self.x')] }, 'require[0].rule'],
  [{ require: [rule('true'), rule('true')] }, 'require'],
  [{ freezes: [freeze(12, 10)] }, 'freezes[0].to'],
  [{ freezes: [{ ...freeze(10, 12), from: '2027-03-10T00:00:00' }] }, 'freezes[0].from'],
  [{ approvals: -1 }, 'approvals'],
])('%j is refused at %s', (fields, path) => {
  expect(checkFields(PolicyRequest, { selector: '', ...fields }).errors).toMatchObject([{ path }]);
});
