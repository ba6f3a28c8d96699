import { describe, expect, it } from 'vitest';
import { afterPass, afterProbe, isBarred, isCutOff, revertedBy, watchFor } from '../../src/agent/cut-off.ts';

const bundle = (revision, more = {}) => ({
  uid: 'u',
  revision,
  digest: `digest-${revision}`,
  mode: 'enforce',
  revertIfCutOff: { afterSeconds: 60 },
  irreversibleRevision: 0,
  ...more,
});
const watch = { revision: 2, afterSeconds: 60, back: bundle(1) };

describe('a watch', () => {
  it.each([
    ['a reversible step', { applied: bundle(1), pending: bundle(2) }, 1],
    ['a step after an irreversible one', { applied: bundle(2), pending: bundle(3, { irreversibleRevision: 2 }) }, 2],
    ['a step that overtakes a watched one', { applied: bundle(2), pending: bundle(3), watch }, 1],
    ['an irreversible step', { applied: bundle(1), pending: bundle(2, { irreversibleRevision: 2 }) }, undefined],
    [
      'a step over an irreversible one',
      { applied: bundle(1), pending: bundle(3, { irreversibleRevision: 2 }) },
      undefined,
    ],
    [
      'a document that does not ask',
      { applied: bundle(1), pending: bundle(2, { revertIfCutOff: undefined }) },
      undefined,
    ],
    ['the first revision', { pending: bundle(1) }, undefined],
    ['the first one enforced', { applied: bundle(1, { mode: 'observe' }), pending: bundle(2) }, undefined],
    ['one that is only observed', { applied: bundle(1), pending: bundle(2, { mode: 'observe' }) }, undefined],
    [
      'a watched one that the hub now holds',
      { applied: bundle(2), pending: bundle(2, { mode: 'observe' }), watch },
      undefined,
    ],
    ['the way back itself', { applied: bundle(2), pending: bundle(1) }, undefined],
  ])('over %s', (_, state, back) => expect(watchFor(state)?.back.revision).toBe(back));

  /** Each step is [second, whether the probe failed, whether the cluster has settled]. */
  function play(...steps) {
    let current = watch;
    for (const [second, failed, settled] of steps) {
      current = afterProbe(current, failed, second * 1000);
      if (isCutOff(current, second * 1000)) return `reverts at ${second}`;
      current = afterPass(current, settled, second * 1000);
      if (!current) return `ends at ${second}`;
    }
    return 'goes on';
  }

  it.each([
    ['reverts at 70', [10, true, false], [69, true, false], [70, true, false]],
    ['reverts at 60', [0, true, true], [30, true, true], [60, true, true]],
    ['reverts at 5060', [0, false, false], [5000, true, false], [5060, true, false]],
    ['reverts at 65', [0, false, true], [5, true, true], [65, true, true]],
    ['goes on', [0, true, false], [59, false, false], [60, true, false], [119, true, false]],
    ['goes on', [0, true, false], [600, false, false]],
    ['goes on', [0, false, true], [9, false, false], [10, false, true], [19, false, true]],
    ['ends at 10', [0, false, true], [9, false, true], [10, false, true]],
    ['ends at 40', [0, true, true], [30, true, true], [40, false, true]],
  ])('%s (%#)', (outcome, ...steps) => expect(play(...steps)).toBe(outcome));
});

it.each([
  ['the same revision', bundle(2), true],
  ['one that was waiting behind it', bundle(3), true],
  ['a new number for the same objects', bundle(4, { digest: 'digest-2' }), true],
  ['a rollback', bundle(4, { digest: 'digest-1' }), false],
  ["other objects under a restored hub's same number", bundle(2, { digest: 'other' }), false],
  ['a new limit', bundle(4, { digest: 'digest-2', revertIfCutOff: { afterSeconds: 61 } }), false],
  ['observing', bundle(2, { mode: 'observe' }), false],
  ['a cluster registered anew', bundle(2, { uid: 'v' }), false],
])('after a revert, bars %s: %#', (_, offered, barred) => {
  expect(isBarred(offered, revertedBy(watch, { applied: bundle(2), pending: bundle(3) }, 'timeout'))).toBe(barred);
});
