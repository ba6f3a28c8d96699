import { generate } from './generate.ts';
import { shrink } from './shrink.ts';
import { run } from './world.ts';

/** Plays one history for each seed. After each it yields the totals, and the violation if there was one. */
export async function* search(hub, seeds) {
  const counts = { histories: 0, steps: 0, flagged: 0 };
  const tally = (what) => {
    counts[what] = (counts[what] ?? 0) + 1;
  };
  for (const seed of seeds) {
    const history = generate(seed);
    const trace = [];
    const found = await run(history, hub, { tally, log: (line) => trace.push(line) });
    counts.histories++;
    counts.steps += found?.played ?? history.steps.length;
    if (found) tally('flagged');
    yield {
      counts,
      failure: found && { seed, ...found, trace, history: { ...history, steps: history.steps.slice(0, found.played) } },
    };
  }
}

/** The shortest history that still breaks the same guarantee. */
export function shrunk(hub, { history, guarantee }) {
  return shrink(history, async (candidate) => (await run(candidate, hub))?.guarantee === guarantee);
}
