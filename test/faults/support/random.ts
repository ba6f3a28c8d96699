import { hash } from 'node:crypto';

/** FLEETCONF_TEST_SEED tries another run. */
const SEED = process.env.FLEETCONF_TEST_SEED ?? '1';

/** Gives a function that picks from a list, the same way in every run of that stream. */
export function picker(stream) {
  let drawn = 0;
  return (list) => list[hash('sha256', `${SEED}/${stream}/${drawn++}`, 'buffer').readUInt32BE() % list.length];
}
