// npm run simulate [-- --histories N --seed N --theme NAME --two-hubs --fault NAME --shrink --trace --replay FILE]
import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { startDatabases } from './backends/backend.ts';
import { OneHub } from './backends/one-hub.ts';
import { TwoHubs } from './backends/two-hubs.ts';
import { FAULTS } from './faults.ts';
import { THEMES, themeOf } from './generate.ts';
import { search, shrunk } from './search.ts';
import { run } from './world.ts';

const text = (value?) => ({ type: 'string', ...(value && { default: value }) });
const flag = { type: 'boolean' };
const { values } = parseArgs({
  options: {
    ...{ histories: text('100'), seed: text('1'), theme: text(), fault: text(), replay: text() },
    ...{ 'two-hubs': flag, shrink: flag, trace: flag },
  },
});
const fault = values.fault && FAULTS[values.fault];
if (values.fault && !fault) throw new Error(`--fault takes one of ${Object.keys(FAULTS).join(', ')}`);
if (values.theme && !THEMES.includes(values.theme)) throw new Error(`--theme takes one of ${THEMES.join(', ')}`);

function* seeds() {
  for (let seed = Number(values.seed), left = Number(values.histories); left > 0; seed++) {
    if (themeOf(seed) !== (values.theme ?? themeOf(seed))) continue;
    left--;
    yield seed;
  }
}

async function trace(hub, history) {
  const found = await run(history, hub, { log: console.log });
  console.log(found ? `It breaks guarantee ${found.guarantee}: ${found.message}` : 'The guarantees hold');
  return found;
}

/** With a fault, or to shrink, it stops at the first history that is flagged. */
async function simulate(hub) {
  let totals;
  for await (const { counts, failure } of search(hub, seeds())) {
    totals = counts;
    if (!failure) continue;
    const { seed, played, guarantee, message } = failure;
    if (values.trace) console.log(failure.trace.join('\n'));
    console.log(`Seed ${seed} (${themeOf(seed)}) breaks guarantee ${guarantee} at step ${played}: ${message}`);
    if (values.shrink) {
      const history = await shrunk(hub, failure);
      await trace(hub, history);
      console.log(`Save this in a file for --replay:\n${JSON.stringify(history)}`);
    }
    if (values.shrink || failure.guarantee === fault?.guarantee) break;
  }
  console.log(JSON.stringify({ ...totals, kills: hub.kills }));
  return totals.flagged > 0;
}

const databases = await startDatabases();
const hub = await (values['two-hubs'] ? TwoHubs : OneHub).start(databases, fault?.edits);
const saved = values.replay && JSON.parse(readFileSync(values.replay, 'utf8'));
if (await (saved ? trace(hub, saved) : simulate(hub))) process.exitCode = 1;
await hub.stop();
await databases.stop();
