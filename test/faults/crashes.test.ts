import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { plainCluster, withRateLimit } from '../runtime/support/fleet.ts';
import { startHub } from '../support/hub.ts';
import { startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { checkHistory } from './support/history.ts';
import { picker } from './support/random.ts';

const CLUSTERS = ['a', 'b', 'c', 'd'];
const WRITES_BETWEEN_FAULTS = 25;

/** Each write carries its id in a field that reaches the bundle. */
const idIn = (content) => Number(/"rateLimit":(\d+)/.exec(JSON.stringify(content))[1]);

describeWith(['postgres'], 'writers on two hubs', () => {
  const history = { writes: [], polls: [], revisions: [], audit: [], followed: [] };
  const statuses = new Set();
  let postgres;
  let hubs = [];
  let clock = 0;
  let running = true;
  let cursor = 0;

  beforeAll(async () => {
    postgres = await startPostgres({ fsync: 'on' });
    const env = { DATABASE_URL: await postgres.createDatabase(), FLEETCONF_KEEP_REVISIONS: '1000000' };
    const first = await startHub(env);
    hubs = [first, await startHub({ ...env, FLEETCONF_ADMIN_TOKEN: first.token })];
  });
  afterAll(() => {
    running = false;
    return Promise.all([...hubs.map((hub) => hub.stop('SIGKILL')), postgres?.stop()]);
  });

  async function send(hub, ...call) {
    const reply = await hub.request(...call).catch(() => ({}));
    statuses.add(reply.status);
    return reply;
  }

  async function write(hub, cluster, basedOn?) {
    const id = ++clock;
    const document = { ...plainCluster(), ...withRateLimit(id) };
    const headers = basedOn ? { 'if-match': `"${basedOn}"` } : {};
    const reply = await send(hub, 'PUT', `/v1/clusters/${cluster}`, document, { headers });
    const [revision, requestId] = [reply.body?.revision, reply.headers?.get('x-request-id')];
    history.writes.push({ cluster, id, basedOn, status: reply.status, revision, requestId, end: ++clock });
  }

  async function readThenWrite(pick) {
    const cluster = pick(CLUSTERS);
    const { status, body } = await send(pick(hubs), 'GET', `/v1/clusters/${cluster}`);
    if (status === 200) await write(pick(hubs), cluster, pick([body.revision, body.revision, undefined]));
  }

  function agent(cluster, token) {
    let known = { headers: {} };
    return async (pick) => {
      const start = ++clock;
      const path = `/v1/clusters/${cluster}/bundle?wait=${pick([0, 0, 0, 1])}`;
      const { status, headers, body } = await send(pick(hubs), 'GET', path, undefined, {
        token,
        headers: known.headers,
      });
      if (status === 200) {
        known = { revision: body.revision, id: idIn(body.objects), headers: { 'if-none-match': headers.get('etag') } };
      }
      if (status < 400) history.polls.push({ cluster, start, revision: known.revision, id: known.id });
    };
  }

  async function follow(pick) {
    const { status, body } = await send(pick(hubs), 'GET', `/v1/audit?kind=cluster&limit=1000&cursor=${cursor}`);
    if (status !== 200) return;
    history.followed.push(...body.items.map(({ id }) => id));
    cursor = body.cursor;
  }

  const restartHub = (i) => async () => {
    await hubs[i].stop('SIGKILL');
    hubs[i] = await startHub(hubs[i].env);
  };
  const restartPostgres = (signal) => async () => {
    await postgres.stop(signal);
    await postgres.start();
  };

  async function writesGoOn() {
    const acknowledged = () => history.writes.filter(({ status }) => status < 300).length;
    const goal = acknowledged() + WRITES_BETWEEN_FAULTS;
    await expect.poll(acknowledged, { timeout: 60_000, interval: 10 }).toBeGreaterThan(goal);
  }

  async function readStored() {
    const [{ api }] = hubs;
    for (let next = '0'; next; ) {
      const page = await api('GET', `/v1/audit?kind=cluster&limit=1000&cursor=${next}`);
      history.audit.push(...page.items);
      next = page.next;
    }
    for (const cluster of CLUSTERS) {
      for (let { revision } = await api('GET', `/v1/clusters/${cluster}`); revision > 0; revision--) {
        const { document } = await api('GET', `/v1/clusters/${cluster}/revisions/${revision}`);
        history.revisions.push({ cluster, revision, id: idIn(document) });
      }
    }
  }

  test('lose nothing and serve nothing stale through kill -9 and restarts of Postgres', {
    timeout: 300_000,
  }, async () => {
    const clients = [follow, ...Array(6).fill(readThenWrite)];
    for (const cluster of CLUSTERS) {
      await write(hubs[0], cluster);
      clients.push(agent(cluster, (await hubs[0].api('POST', `/v1/clusters/${cluster}/tokens`)).token));
    }
    const loops = clients.map(async (step, i) => {
      for (const pick = picker(i); running; await sleep(pick([0, 30, 100]))) await step(pick);
    });

    const pick = picker(100);
    const crash = restartPostgres('SIGQUIT');
    const faults = [restartHub(0), restartHub(1), crash, crash, restartPostgres('SIGINT')];
    while (faults.length > 0) {
      await writesGoOn();
      await faults.splice(pick([...faults.keys()]), 1)[0]();
    }
    await writesGoOn();
    running = false;
    await Promise.all(loops);
    await follow(pick);
    await readStored();

    expect(checkHistory(history).slice(0, 5)).toEqual([]);
    // Every kind of outcome was met, and no other. `undefined` is a hub that was down.
    expect([...statuses].sort()).toEqual([200, 201, 304, 412, 503, undefined]);
    expect(history.polls.length).toBeGreaterThan(20);
  });
});
