// The CPU time that a whole rollout takes for each cluster, in the hub and Postgres, at two sizes of the fleet.
// BENCH_CLUSTERS sets the larger, which is ten times the smaller.
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import postgres from 'postgres';
import { CHANGE_CHANNEL } from '../../src/store/polls.ts';
import { auditRate, HEALTHY } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { agentsOf, benchWrites } from './fleet.ts';

const LARGE = Number(process.env.BENCH_CLUSTERS || 30_000);
const ROLLOUT_LIMIT_MS = 900_000;
const TICKS_PER_SECOND = 100;
/** The agents that lag behind catch up once no cluster has been served for this long. */
const LULL_MS = 1000;
const APPLIES_AT_ONCE = 100;

/** Of a process and its children, whether those have ended or not. */
function cpuSeconds(pid) {
  try {
    const ticks = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 15);
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
    return [...ticks.map((each) => each / TICKS_PER_SECOND), ...children.map(cpuSeconds)].reduce((a, b) => a + b);
  } catch (error) {
    // A child that has just ended.
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return 0;
    throw error;
  }
}

/** Gives a function that has some of the agents fetch their bundles, and report them as applied. */
function applierOf(hub, agents) {
  const tokens = new Map(agents.map(({ name, token }) => [name, token]));
  const pool = new Agent({ keepAlive: true });
  async function send(method, name, resource, body?) {
    const headers = { authorization: `Bearer ${tokens.get(name)}`, 'content-type': 'application/json' };
    const reply = await new Promise((resolve, reject) => {
      const url = `${hub.url}/v1/clusters/${name}/${resource}`;
      request(url, { method, headers, agent: pool }, resolve).on('error', reject).end(JSON.stringify(body));
    });
    if (reply.statusCode >= 400) throw new Error(`The ${resource} of ${name} got ${reply.statusCode}`);
    return text(reply);
  }
  async function apply(name) {
    const { revision, digest } = JSON.parse(await send('GET', name, 'bundle'));
    await send('PUT', name, 'status', { appliedRevision: revision, appliedDigest: digest, conditions: HEALTHY });
  }
  return async (names) => {
    for (let i = 0; i < names.length; i += APPLIES_AT_ONCE) {
      await Promise.all(names.slice(i, i + APPLIES_AT_ONCE).map(apply));
    }
  };
}

/**
 * A hub and a Postgres of their own. The agents learn of a bundle from Postgres, and hold no poll: what held polls cost
 * goes by the clock, whether there is a rollout or not.
 */
async function startFleet(size, build, cleanUps) {
  const server = await startPostgres({ fsync: 'on' });
  cleanUps.push(server.stop);
  const DATABASE_URL = await server.createDatabase();
  const hub = await startHub({ DATABASE_URL, FLEETCONF_SILENT_AFTER_SECONDS: '3600' }, build);
  const sql = postgres(DATABASE_URL);
  cleanUps.push(hub.stop, () => sql.end({ timeout: 0 }));
  await benchWrites(hub, 0, size);
  const agents = await agentsOf(hub);
  const apply = applierOf(hub, agents);
  await apply(agents.map(({ name }) => name));

  const served = [];
  let servedAt = 0;
  await sql.listen(CHANGE_CHANNEL, (names) => {
    served.push(...names.split(','));
    servedAt = Date.now();
  });
  let rate = 50;

  /** Staging, which is a tenth of the fleet, and then the rest, a tenth of the fleet at a time. */
  return async function rollOut(selector = '') {
    // So that Postgres knows the earlier rollouts, and takes this one for empty.
    await sql`vacuum analyze`;
    const [started, hubBefore, postgresBefore] = [Date.now(), cpuSeconds(hub.pid), cpuSeconds(server.pid())];
    const waves = [{ selector: 'env=staging' }, { maxConcurrent: size / 10 }];
    const rollout = { waves, soakSeconds: 0, deadlineSeconds: 900, maxFailures: 0, onFailure: 'pause' };
    await hub.api('PUT', '/v1/profiles/audit', { selector, config: auditRate(++rate), rollout });
    let applied = 0;
    for (;;) {
      // Agents take their time, so a twentieth of the fleet is under way at most steps.
      const due = served.splice(0, served.length - (Date.now() - servedAt < LULL_MS ? size / 20 : 0));
      applied += due.length;
      await (due.length > 0 ? apply(due) : sleep(100));
      const [{ state, reason }] = await sql`select state, reason from rollouts order by sequence desc limit 1`;
      if (state === 'completed') break;
      if (state !== 'running' || Date.now() - started > ROLLOUT_LIMIT_MS) {
        throw new Error(`The rollout is ${state} after ${Date.now() - started} ms: ${reason}`);
      }
    }
    if (!selector && applied !== size) throw new Error(`${applied} of ${size} clusters applied the change`);
    const hubMs = ((cpuSeconds(hub.pid) - hubBefore) * 1000) / size;
    const postgresMs = ((cpuSeconds(server.pid()) - postgresBefore) * 1000) / size;
    return { clusters: size, seconds: (Date.now() - started) / 1000, hubMs, postgresMs, cpuMs: hubMs + postgresMs };
  };
}

export async function benchRollout(build) {
  if (!(LARGE >= 2000 && LARGE % 200 === 0)) throw new Error('BENCH_CLUSTERS must be a multiple of 200, from 2000');
  const cleanUps = [];
  try {
    const small = await startFleet(LARGE / 10, build, cleanUps);
    const large = await startFleet(LARGE, build, cleanUps);
    // Compiling the hub's code would count ten times as much in the small fleet, so that has the longer warm-up.
    await small();
    await small();
    await large('env=staging');
    // The small one comes before and after, since the machine's speed drifts. Its cheaper run counts.
    const [before, between, after] = [await small(), await large(), await small()];
    return [before, between, after, { timesTheCpu: between.cpuMs / Math.min(before.cpuMs, after.cpuMs) }];
  } finally {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  }
}
