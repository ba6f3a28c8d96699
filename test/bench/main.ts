// usage: npm run bench [-- PART...]. docs/performance.md has the parts, their method and what they need.
import { execFileSync } from 'node:child_process';
import { cpus, totalmem } from 'node:os';
import { ROOT, startHub } from '../support/hub.ts';
import { found, howToGet } from '../support/locate.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { startBaseline } from './baseline.ts';
import { benchPolls, benchWrites, inTurns, pagesOf, pollsOf, writesOf } from './fleet.ts';
import { benchHeldPolls } from './held.ts';
import { range } from './measures.ts';

const [WARM_UP, FLEET, LARGE_FLEET] = [5000, 10_000, 100_000];
const BUILT = { nodeArguments: [`${ROOT}dist/cli/main.js`] };

function show(name, figures) {
  const rounded = (_, value) => (typeof value === 'number' ? Number(value.toPrecision(3)) : value);
  console.log(name, JSON.stringify(figures, rounded));
}

function build() {
  execFileSync('npm', ['run', '-s', 'build'], { cwd: ROOT, stdio: 'inherit' });
}

async function benchFleet() {
  build();
  const baseline = await startBaseline(FLEET, WARM_UP);
  const server = await startPostgres({ fsync: 'on' });
  const hub = await startHub({ DATABASE_URL: await server.createDatabase() }, BUILT);
  show('warm-up', { writes: await benchWrites(hub, 0, WARM_UP) });
  await query(hub.env.DATABASE_URL, 'truncate clusters, audit cascade');

  const baselineCreates = FLEET / (await baseline.secondsToCreate(range(0, FLEET)));
  const writes = await benchWrites(hub, 0, FLEET);
  show('writes', { writes, baselineCreates, timesBaseline: writes / baselineCreates });
  show('polls', await benchPolls(hub, baseline));
  show('baseline', { megabytes: baseline.megabytes() });
  await baseline.stop();

  const holder = await startHub({ DATABASE_URL: hub.env.DATABASE_URL }, BUILT);
  show('held polls', await benchHeldPolls(holder, hub));
  await holder.stop();

  const large = await startHub({ DATABASE_URL: await server.createDatabase() }, BUILT);
  await benchWrites(large, 0, LARGE_FLEET);
  for (const [name, measureOf] of Object.entries({
    polls: (each) => pollsOf(each),
    pageMs: pagesOf,
    writes: writesOf,
  })) {
    const [atLarge, atSmall] = await inTurns([await measureOf(large, LARGE_FLEET), await measureOf(hub, FLEET)]);
    show('100,000 clusters', { [name]: atLarge.figure, timesThatOf10000: atSmall.ratio });
  }
  await Promise.all([hub.stop(), large.stop()]);
  await server.stop();
}

async function showRows(name, rows) {
  for (const row of [await rows].flat()) show(name, row);
}

const PARTS = {
  validate: async () => showRows('validate', (await import('./validate.ts')).benchValidate()),
  limits: async () => showRows('limits', (await import('./limits.ts')).benchLimits()),
  async agent() {
    for (const objects of [0, 50]) show('agent', await (await import('./agent.ts')).benchAgent(objects));
  },
  pools: async () => showRows('pools', (await import('./pools.ts')).benchPools()),
  workers: async () => showRows('workers', (await import('./workers.ts')).benchWorkers()),
  async isolate() {
    build();
    for await (const row of (await import('./isolate.ts')).benchIsolate(BUILT)) show('isolate', row);
  },
  async live() {
    build();
    show('live agents', await (await import('./live.ts')).benchLive(BUILT));
  },
  async large() {
    build();
    show('large values', await (await import('./large.ts')).benchLargeValues(BUILT));
  },
  async start() {
    for await (const row of (await import('./start.ts')).benchStart()) show('npm start', row);
  },
  async rollout() {
    build();
    await showRows('rollout', (await import('./rollout.ts')).benchRollout(BUILT));
  },
  async plan() {
    for await (const row of (await import('./plan.ts')).benchPlan()) show('plan', row);
  },
  fleet: benchFleet,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const missing = ['postgres', 'kubernetes', 'crds'].filter((need) => !found[need]);
if (chosen.some((part) => !PARTS[part])) throw new Error(`The parts are ${Object.keys(PARTS).join(', ')}`);
if (missing.length > 0 && chosen.some((part) => part !== 'validate')) {
  throw new Error(`The benchmark needs ${missing.map((need) => howToGet[need]).join(' and ')}`);
}

console.log(
  `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}`,
);
for (const part of chosen) await PARTS[part]();
