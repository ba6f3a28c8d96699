import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { auditRate, auditRateIn, DEGRADED, HEALTHY, plain } from '../support/documents.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

const WAVE_SIZES = [5, 45, 150];
const [FAILING, SILENT] = ['c-0-0', 'c-1-0'];
const MAX_CONCURRENT = 15;
const PATIENT = { timeout: 120_000 };

describeWith(['postgres'], 'a three-wave rollout to 200 agents on two hubs', () => {
  const clusters = WAVE_SIZES.flatMap((size, wave) =>
    Array.from({ length: size }, (_, i) => ({ name: `c-${wave}-${i}`, wave })),
  );
  const stopping = new AbortController();
  /** What the agents have seen and said; the hubs' own records play no part in it. */
  const got = new Set();
  const calledHealthy = new Set();
  const ahead = [];
  let mostUnproven = 0;
  let canaryIsBroken = true;
  let server;
  let hubs;

  function noteDelivery({ name, wave }) {
    got.add(name);
    const unproven = clusters.filter((other) => !calledHealthy.has(other.name) && other.name !== SILENT);
    if (unproven.some((other) => other.wave < wave)) ahead.push(name);
    mostUnproven = Math.max(mostUnproven, unproven.filter((other) => other.wave === 1 && got.has(other.name)).length);
  }

  /** Holds a poll on one hub, and turns to the other when that fails. */
  async function simulateAgent(cluster, token, turn) {
    const { name } = cluster;
    let [etag, bundle, reported] = [];
    while (!stopping.signal.aborted) {
      const call = (method, path, body?, headers?) =>
        hubs[turn % 2].request(method, `/v1/clusters/${name}/${path}`, body, {
          token,
          headers,
          signal: stopping.signal,
        });
      try {
        const wait = name === FAILING ? 1 : 60;
        const reply = await call('GET', `bundle?wait=${wait}`, undefined, etag && { 'if-none-match': etag });
        expect(reply.status).toBeLessThan(400);
        bundle = reply.body || bundle;
        const hasChange = auditRateIn(bundle) === 2;
        if (hasChange) noteDelivery(cluster);
        if (hasChange && name === SILENT) return;
        const healthy = !(hasChange && name === FAILING && canaryIsBroken);
        if (hasChange && healthy) calledHealthy.add(name);
        if (reported !== `${bundle.revision} ${healthy}`) {
          const report = { appliedRevision: bundle.revision, conditions: healthy ? HEALTHY : DEGRADED };
          expect((await call('PUT', 'status', report)).status).toBe(204);
        }
        reported = `${bundle.revision} ${healthy}`;
        etag = reply.headers.get('etag');
      } catch {
        [turn, etag] = [turn + 1, undefined];
        await sleep(50);
      }
    }
  }

  beforeAll(async () => {
    server = await startPostgres();
    const env = { DATABASE_URL: await server.createDatabase(), FLEETCONF_ADMIN_TOKEN: 'the-admin-token-of-both-hubs' };
    hubs = await Promise.all([startHub(env), startHub(env)]);
  });
  afterAll(async () => {
    stopping.abort();
    await Promise.all(hubs.map((hub) => hub.stop('SIGKILL')));
    await server.stop();
  });

  test('survives a failing canary, a silent cluster and a killed hub, with no cluster ahead of its wave', {
    timeout: 400_000,
  }, async () => {
    const { api, env } = hubs[0];
    await api('PUT', '/v1/profiles/base', { selector: '', config: auditRate(1) });
    await Promise.all(
      clusters.map(async (cluster, i) => {
        await api('PUT', `/v1/clusters/${cluster.name}`, plain({ labels: { ring: String(cluster.wave) } }));
        simulateAgent(cluster, (await api('POST', `/v1/clusters/${cluster.name}/tokens`)).token, i);
      }),
    );
    const counts = async () => (await api('GET', '/v1/fleet')).counts;
    await expect.poll(counts, PATIENT).toMatchObject({ 'in-sync': 200 });

    const waves = [{ selector: 'ring=0' }, { selector: 'ring=1', maxConcurrent: MAX_CONCURRENT }];
    const policy = { waves, soakSeconds: 1, deadlineSeconds: 3600 };
    const { status } = await hubs[1].api('PUT', '/v1/profiles/base', {
      selector: '',
      config: auditRate(2),
      rollout: policy,
    });
    const path = `/v1/rollouts/${status.rollout.id}`;
    const rollout = () => api('GET', path);

    await expect.poll(rollout, PATIENT).toMatchObject({ state: 'paused', reason: expect.stringContaining(FAILING) });
    await expect.poll(() => got.size).toBe(5);
    canaryIsBroken = false;
    await expect.poll(counts, PATIENT).toMatchObject({ degraded: 0 });
    await hubs[1].api('POST', `${path}/resume`);

    await expect.poll(() => got.size, { ...PATIENT, interval: 5 }).toBeGreaterThan(10);
    await hubs[1].stop('SIGKILL');
    expect(got.size).toBeLessThan(50);
    await api('PATCH', '/v1/clusters/c-2-0', { vars: { edited: 'in mid-rollout' } });

    await expect
      .poll(async () => (await rollout()).waves[1].counts, PATIENT)
      .toMatchObject({ passed: 44, released: 1 });
    hubs[1] = await startHub(hubs[1].env);
    expect(got.size).toBe(50);
    // Stands in for the hour to the deadline. It is repeated, since a step or heartbeat under way writes its times back.
    const anHourLater = async () => {
      const run = (text, values?) => query(env.DATABASE_URL, text, values);
      await run(`update uptime set up_since = now() - interval '2 hours'`);
      await run('update rollout_members set due_at = now(), look_at = now() where cluster = $1 and state = $2', [
        SILENT,
        'released',
      ]);
      await run('insert into wakeups (subject) values ($1)', [status.rollout.id]);
      return rollout();
    };
    await expect
      .poll(anHourLater, { ...PATIENT, interval: 1000 })
      .toMatchObject({ state: 'paused', reason: expect.stringContaining(SILENT) });
    expect(got.size).toBe(50);
    await api('POST', `${path}/resume?skipFailed=true`);

    await expect.poll(rollout, PATIENT).toMatchObject({
      state: 'completed',
      waves: [{ counts: { passed: 5 } }, { counts: { passed: 44, skipped: 1 } }, { counts: { passed: 150 } }],
    });
    expect([ahead, got.size]).toEqual([[], 200]);
    expect(mostUnproven).toBeLessThanOrEqual(MAX_CONCURRENT);
    const { items } = await api('GET', '/v1/clusters?limit=1000');
    expect(items.filter(({ revision }) => revision !== 2)).toMatchObject([{ name: 'c-2-0', revision: 3 }]);
  });
});
