// Agents hold polls on two hubs or more, and report, while a rollout crosses them. BENCH_AGENTS sets how many.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import postgres from 'postgres';
import { CHANGE_CHANNEL } from '../../src/store/polls.ts';
import { auditRate } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { launch } from '../support/process.ts';
import { agentsOf, benchWrites } from './fleet.ts';
import { heldPollsOf } from './held.ts';
import { median, memoryMb, percentile, range } from './measures.ts';

const AGENTS = Number(process.env.BENCH_AGENTS || 100_000);
/** A held poll takes a file descriptor. Node has raised its own limit on them as far as it may. */
const OPEN_FILES = Number(/Max open files +(\d+)/.exec(readFileSync('/proc/self/limits', 'utf8'))[1]);
/** For the connections of reports and to Postgres, and for Node's own. */
const OTHER_FILES = 500;
/** More than two only where two may not open enough files. */
const HUBS = Math.max(2, Math.ceil(AGENTS / (OPEN_FILES - OTHER_FILES)));
/** Memory is counted from when this share of the agents is in, so that the hubs' warming up is left out. */
const WARM_SHARE = 0.2;
const ROLLOUT_LIMIT_MS = 600_000 + 10 * AGENTS;
const SCRIPT = fileURLToPath(new URL('live-agents.ts', import.meta.url));

const sum = (values) => values.reduce((a, b) => a + b, 0);

function launchAgents(hub, number) {
  const stdio = ['ignore', 'pipe', 'pipe', 'ipc'];
  const { child, exited, output, stop } = launch(process.execPath, ['--import', 'tsx', SCRIPT, hub.env.PORT, number], {
    stdio,
  });
  async function ask(...command) {
    child.send(command);
    const answer = await Promise.race([once(child, 'message'), exited]);
    if (!Array.isArray(answer)) throw new Error(`The agents ended:\n${output()}`);
    return answer[0];
  }
  return { ask, stop };
}

/** Gives the hubs' resident bytes once these agents hold their polls too, `total` in all. */
async function connect(hubs, crowds, agents, total) {
  const shareOf = (i) => agents.filter((_, n) => n % crowds.length === i);
  await Promise.all(crowds.map((crowd, i) => crowd.ask('start', shareOf(i))));
  await sleep(2000);
  const held = sum(await Promise.all(hubs.map(heldPollsOf)));
  // Some are between two polls.
  if (held < total * 0.95) throw new Error(`Only ${held} of ${total} polls are held`);
  return sum(hubs.map(({ pid }) => memoryMb(pid, 'VmRSS'))) * 2 ** 20;
}

/** Staging, which is a tenth of the fleet, and then the rest, a tenth of the fleet at a time. */
async function rollOut(hub) {
  const waves = [{ selector: 'env=staging' }, { maxConcurrent: Math.ceil(AGENTS / 10) }];
  const rollout = { waves, soakSeconds: 1, deadlineSeconds: 300, maxFailures: 0, onFailure: 'pause' };
  const started = Date.now();
  await hub.api('PUT', '/v1/profiles/audit', { selector: '', config: auditRate(50), rollout });
  for (;;) {
    const [{ state, reason }] = (await hub.api('GET', '/v1/rollouts')).items;
    if (state === 'completed') return (Date.now() - started) / 1000;
    if (state !== 'running' || Date.now() - started > ROLLOUT_LIMIT_MS) {
      throw new Error(`The rollout is ${state} after ${Date.now() - started} ms: ${reason}`);
    }
    await sleep(2000);
  }
}

export async function benchLive(build) {
  if (!Number.isInteger(AGENTS) || AGENTS < 200) throw new Error('BENCH_AGENTS must be 200 or more');
  if (HUBS > 2) {
    console.log(
      `A process may open ${OPEN_FILES} files (ulimit -Hn), so ${AGENTS} agents take ${HUBS} hubs and not two`,
    );
  }
  const server = await startPostgres({ fsync: 'on', max_connections: 50 * HUBS });
  const env = { DATABASE_URL: await server.createDatabase(), FLEETCONF_LOG_LEVEL: 'warn' };
  // A hub of its own, or the polls would fit into the memory that the writes left free.
  const writer = await startHub(env, build);
  await benchWrites(writer, 0, AGENTS);
  const agents = await agentsOf(writer);
  await writer.stop();

  const hubs = await Promise.all(range(0, HUBS).map(() => startHub(env, build)));
  const crowds = hubs.map(launchAgents);
  const sql = postgres(env.DATABASE_URL);
  try {
    const warm = Math.round(AGENTS * WARM_SHARE);
    const warmBytes = await connect(hubs, crowds, agents.slice(0, warm), warm);
    const fullBytes = await connect(hubs, crowds, agents.slice(warm), AGENTS);

    // A delivery is timed from the commit that releases the cluster, which is when Postgres notifies.
    const releasedAt = new Map();
    await sql.listen(CHANGE_CHANNEL, (names) => {
      for (const name of names.split(',')) if (!releasedAt.has(name)) releasedAt.set(name, Date.now());
    });
    const rolloutSeconds = await rollOut(hubs[0]);
    const results = await Promise.all(crowds.map((crowd) => crowd.ask('results')));
    const [failures, deliveries, reportMs] = ['failures', 'deliveries', 'reportMs'].map((key) =>
      results.flatMap((result) => result[key]),
    );
    const deliveryMs = deliveries.map(([name, at]) => at - releasedAt.get(name));
    if (deliveries.length !== AGENTS || deliveryMs.some(Number.isNaN)) {
      throw new Error(`${releasedAt.size} clusters were released, and ${deliveries.length} bundles arrived`);
    }
    const logged = hubs.flatMap((hub) => hub.output().match(/^\{"level":"(?:warn|error)".*/gm) ?? []);
    return {
      agents: AGENTS,
      hubs: HUBS,
      errors: failures.length + logged.length,
      firstErrors: [...new Set(failures), ...logged].slice(0, 5),
      deliveryMedianMs: median(deliveryMs),
      deliveryP99Ms: percentile(deliveryMs, 0.99),
      reportP99Ms: percentile(reportMs, 0.99),
      bytesPerHeldPoll: (fullBytes - warmBytes) / (AGENTS - warm),
      peakMb: Math.max(...hubs.map(({ pid }) => memoryMb(pid, 'VmHWM'))),
      rolloutSeconds,
    };
  } finally {
    await Promise.all([sql.end({ timeout: 0 }), ...crowds.map((crowd) => crowd.stop())]);
    await Promise.all(hubs.map((hub) => hub.stop()));
    await server.stop();
  }
}
