// Draws a history. It is plain JSON that depends on no outcome, so any part of it can be replayed on any backend.
import { episodesOf } from './episodes.ts';

/** Some faults need several rare steps in a row, so each history draws one sort of episode far more often. */
export const THEMES = [
  ...['rollouts', 'layers', 'failures', 'windows', 'procedures', 'policies', 'approvals', 'permissions'],
  ...['restores', 'undos', 'holds', 'addresses', 'outages', 'edits'],
];
/** Every so many seeds, the fleet is larger than one step of a rollout. */
export const LARGE_EVERY = 45;

export const themeOf = (seed) => THEMES[seed % THEMES.length];

function randomOf(seed) {
  let state = Math.imul(seed, 0x9e3779b9);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), state | 1);
    const again = mixed ^ (mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61));
    return ((again ^ (again >>> 14)) >>> 0) / 2 ** 32;
  };
  return { pick: (...list) => list[Math.floor(next() * list.length)], chance: (odds) => next() < odds };
}

function drawPacing({ pick, chance }, theme, isLarge) {
  const waves = {
    maxConcurrent: isLarge ? pick(110, 40, null) : pick(1, 1, 1, 2, 2, null),
    soakSeconds: pick(0, 10, 120),
    deadlineSeconds: pick(600, 1800, 7200),
    maxFailures: pick(0, 0, 0, 0, 1, 3),
    onFailure: pick('pause', 'pause', 'rollback'),
    approvedRing: chance(theme === 'approvals' ? 0.8 : 0.1) ? pick('1', '2') : null,
  };
  return chance(0.85) ? waves : null;
}

export function generate(seed) {
  const random = randomOf(seed);
  const [theme, isLarge] = [themeOf(seed), seed % LARGE_EVERY === 0];
  const pacing = { a: drawPacing(random, theme, isLarge), b: drawPacing(random, theme, isLarge) };
  const { opening, weighted } = episodesOf(random, theme, isLarge ? 130 : 6);
  const drawers = weighted.flatMap(([weight, sort, draw]) => Array(sort === theme ? weight * 12 : weight).fill(draw));
  // The theme comes first too, while nothing else is in its way.
  const themed = weighted.flatMap(([weight, sort, draw]) => Array(sort === theme ? weight : 0).fill(draw));
  const steps = [opening(), random.pick(...themed)()].flat(3);
  while (steps.length < (isLarge ? 30 : 100)) steps.push(...[random.pick(...drawers)()].flat(2));
  return { theme, pacing, steps };
}
