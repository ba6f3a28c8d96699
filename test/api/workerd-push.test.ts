import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer } from 'node:tls';
import { gzipSync } from 'node:zlib';
import postgres from 'postgres';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { PUSH } from '../../src/contract/protocol.ts';
import { startRelay } from '../cluster/agent/relay.ts';
import { privateCa, startProxy } from '../cluster/agent/tls.ts';
import { ROOT_CA } from '../support/certificates.ts';
import { auditRate, auditRateIn, HEALTHY, plain } from '../support/documents.ts';
import { ROOT, startWorker } from '../support/hub.ts';
import { file, machineConfig } from '../support/objects.ts';
import { EVICTED_MS, startPoller } from '../support/poller.ts';
import { query } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import { onPostgres, useHub } from './world.ts';

const until = (read) => expect.poll(read, { timeout: 20_000 });

async function agentOf(world, env?) {
  await world.member('a', plain());
  const agent = await startPoller(world.hub, `${world.id}-a`, env);
  onTestFinished(agent.stop);
  return agent;
}

describeWith(['postgres'], 'push on workerd', () => {
  const world = useHub(onPostgres({ FLEETCONF_SHARD_LOCATION: 'weur' }, startWorker));
  const sql = (text) => query(world.hub.DATABASE_URL, text, [`${world.id}-a`]);
  const status = () => world.api('GET', `${world.pathOf('a')}/status`);
  afterEach(() => vi.useRealTimers());

  async function heldAgent(env?) {
    const agent = await agentOf(world, env);
    await until(agent.isHeld).toBe(true);
    return agent;
  }

  test('an object is stored, decoded for its diff and served', async () => {
    const contents = { source: `data:;base64,${gzipSync(ROOT_CA).toString('base64')}`, compression: 'gzip' };
    const objects = [machineConfig('a', { files: [file('/etc/a', '', { contents })] })];
    const { diff } = await world.member('a', { objects });
    expect(diff.map(({ after }) => after)).toContainEqual(expect.stringContaining('Certificate CN=Example Root CA'));
    expect((await world.bundle('a')).objects).toEqual(objects);
  });

  test('a write wakes an idle agent, also after its shard was evicted, and a dry run does not', async () => {
    const agent = await heldAgent();
    await world.member('a', plain(auditRate(30)));
    await until(() => agent.statuses).toEqual([200, 304, 101, 200, 101]);
    await world.api('PUT', `${world.pathOf('a')}?dryRun=true`, plain(auditRate(35)));
    await sleep(EVICTED_MS);
    expect([auditRateIn(agent.bundle), agent.statuses.length]).toEqual([30, 5]);
    await world.member('a', plain(auditRate(40)));
    await until(() => auditRateIn(agent.bundle)).toBe(40);
  });

  test("the socket goes through the agent's proxy, and trusts its CA", async () => {
    const { ca, ...tls } = privateCa(scratchFolder('ca'));
    const hubPort = Number(new URL(world.hub.url).port);
    const front = createServer(tls, (client) => pipeline(client, connect(hubPort, '127.0.0.1'), client, () => {}));
    await once(front.listen(0, '127.0.0.1'), 'listening');
    const proxy = await startProxy(front.address().port, 'agent:secret');
    onTestFinished(() => void [front.close(), proxy.stop(), vi.unstubAllEnvs()]);
    for (const name of Object.keys(process.env).filter((each) => /proxy$/i.test(each))) vi.stubEnv(name, undefined);
    vi.stubEnv('HTTPS_PROXY', `http://agent:secret@${proxy.address}`);
    const agent = await heldAgent({ FLEETCONF_URL: `https://127.0.0.1:${front.address().port}`, FLEETCONF_CA: ca });
    await world.member('a', plain(auditRate(30)));
    await until(() => agent.statuses).toEqual([200, 304, 101, 200, 101]);
    // Each socket keeps its tunnel.
    expect(proxy.tunnels.length).toBeGreaterThanOrEqual(2);
  });

  test('behind a proxy that refuses WebSockets, the agent polls', async () => {
    const relay = await startRelay(world.hub.url);
    onTestFinished(relay.stop);
    relay.fault = ({ headers }) => headers.upgrade && { status: 403 };
    const agent = await agentOf(world, { FLEETCONF_URL: relay.url });
    await until(() => agent.statuses).toEqual([200, 304, 403, 304]);
    await sleep(2500);
    expect(agent.statuses).toHaveLength(4);
  });

  test('the cron finds a change that nothing announced', async () => {
    const agent = await heldAgent();
    await sql(`update clusters set served_tag = 'other' where name = $1`);
    await world.hub.tick();
    await until(() => agent.statuses).toEqual([200, 304, 101, 200, 101]);
  });

  test('the cron asks an agent on a socket for a report that the database has lost, each time and no other', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const agent = await agentOf(world);
    const eventually = async (holds) => {
      for (let i = 0; i < 400 && !holds(); i++) await sleep(50);
      expect(holds()).toBe(true);
    };
    /** At its next ping, the agent trades its socket for one with the receipt of its last report. */
    async function settles(reports) {
      await eventually(() => agent.reports.length === reports && agent.isHeld());
      vi.advanceTimersByTime(PUSH.pingSeconds * 1000);
      await sleep(100);
      await eventually(agent.isHeld);
      const polls = agent.statuses.length;
      await world.hub.tick();
      await sleep(1000);
      expect([agent.statuses.length, agent.reports.length, (await status()).health]).toEqual([
        polls,
        reports,
        'healthy',
      ]);
    }
    await eventually(agent.isHeld);
    agent.report({ appliedRevision: 1, conditions: HEALTHY });
    await settles(1);

    // As a point-in-time recovery leaves it, and then as `fleetconf restore` does.
    await sql(`update clusters set reported_at = reported_at - interval '1 h', health = 'degraded' where name = $1`);
    await world.hub.tick();
    await settles(2);
    await sql(`with restored as (update uptime set up_since = now())
      update clusters set awaits_report = true, awaits_poll = true, healthy_since = null where name = $1`);
    await world.hub.tick();
    await settles(3);
  });

  test("a database error in the cron's check is logged, and releases no socket", async () => {
    const agent = await heldAgent();
    const run = (text) => query(world.hub.DATABASE_URL, text);
    // The view fails only when a real token's cluster is looked up, so the cron gets as far as the sockets.
    await run('alter table holds rename to holds_aside');
    await run('create view holds as select (1 / floor(random()))::text as cluster');
    try {
      await world.hub.request('GET', `/cdn-cgi/handler/scheduled?time=${Date.now()}`);
    } finally {
      await run('drop view holds');
      await run('alter table holds_aside rename to holds');
    }
    await until(world.hub.output).toMatch(/"database":"22012".*a shard of held polls failed/);
    await sleep(1000);
    expect([agent.isHeld(), agent.statuses]).toEqual([true, [200, 304, 101]]);
  });

  test('a cron that fails says so, with the cause in the log', async () => {
    await query(world.hub.DATABASE_URL, 'alter table uptime rename to uptime_aside');
    onTestFinished(() => query(world.hub.DATABASE_URL, 'alter table uptime_aside rename to uptime'));
    await expect(world.hub.tick()).rejects.toThrow('500');
    await until(world.hub.output).toMatch(/"database":"42P01".*the cron failed/);
  });

  test('no request from outside runs the cron', async () => {
    const agent = await heldAgent();
    await sql(`update clusters set served_tag = 'other' where name = $1`);
    expect((await world.hub.request('GET', `/cron?time=${Date.now()}&cron=true`)).status).toBe(404);
    await sleep(1000);
    expect(agent.statuses).toEqual([200, 304, 101]);
  });

  test('revoking the token ends its socket, and it gets no other', async () => {
    const agent = await heldAgent();
    await world.api('DELETE', `/v1/tokens/${agent.tokenId}`);
    await until(() => agent.statuses.at(-1)).toBe(401);
    expect(agent.isHeld()).toBe(false);
  });

  test('deleting the cluster ends its socket, and the agent hears why', async () => {
    const agent = await heldAgent();
    const { uid } = agent.bundle;
    await world.api('DELETE', world.pathOf('a'));
    await until(() => agent.bundle).toEqual({ cluster: `${world.id}-a`, uid, deletedAt: expect.any(String) });
    expect(agent.isHeld()).toBe(false);
  });

  test('pings keep a cluster from going silent, and an open socket alone does not', async () => {
    vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
    const agent = await agentOf(world);
    while (!agent.isHeld()) await sleep(50);
    await sleep(1000);
    const beforePing = Date.now();
    vi.advanceTimersByTime(PUSH.pingSeconds * 1000);
    await once(agent.socket, 'data');
    vi.useRealTimers();
    const age = () => sql(`update clusters set last_seen = now() - interval '1 h' where name = $1`);
    await age();
    expect((await status()).state).toBe('silent');
    await world.hub.tick(beforePing + 59_900);
    await until(async () => (await status()).state).toBe('pending');
    expect(agent.statuses).toEqual([200, 304, 101]);

    await age();
    // The agent then waits as long as it may before it comes back.
    const random = vi.spyOn(Math, 'random').mockReturnValue(0.99);
    onTestFinished(() => random.mockRestore());
    await world.hub.tick(Date.now() + 61_000);
    await until(agent.isHeld).toBe(false);
    expect((await status()).state).toBe('silent');
  });

  test('a rollout wakes its cluster, which passes its soak only by a new poll', async () => {
    const agent = await heldAgent();
    await world.report('a');
    const rollout = { waves: [{ selector: `test=${world.id}` }], soakSeconds: 2 };
    const { id } = (await world.profile({ config: auditRate(30), rollout })).body.status.rollout;
    await until(() => agent.isHeld() && auditRateIn(agent.bundle)).toBe(30);
    await world.report('a');
    await sleep(2500);
    const state = async () => (await world.api('GET', `/v1/rollouts/${id}`)).state;
    expect(await state()).toBe('running');
    const polls = agent.statuses.length;
    await world.hub.tick();
    await until(() => agent.statuses.slice(polls)).toEqual([101]);
    await until(() => world.hub.tick().then(state)).toBe('completed');
  });

  test("only an agent's token is offered a socket, and one that does not ask is told to poll", async () => {
    await world.member('a', plain());
    const path = `${world.pathOf('a')}/bundle?wait=50`;
    const headers = { 'if-none-match': (await world.request('GET', path)).headers.get('etag') };
    const { token } = await world.api('POST', `${world.pathOf('a')}/tokens`, {});
    const replies = await Promise.all(
      [{ token }, {}].map((as) => world.request('GET', path, undefined, { ...as, headers })),
    );
    expect(
      replies.map(({ status, headers }) => [status, headers.get('retry-after'), headers.get(PUSH.header)]),
    ).toEqual([
      [304, '30', 'websocket'],
      [304, '30', null],
    ]);
  });

  test('a write behind a taken lock lets go of its connection, and succeeds later', async () => {
    const other = postgres(world.hub.DATABASE_URL, { max: 1 });
    onTestFinished(() => other.end());
    let write;
    await other.begin(async (tx) => {
      await tx`lock table profiles in exclusive mode`;
      write = world.member('a', plain());
      const waiters = async () => (await tx`select from pg_locks where not granted`).length;
      await until(waiters).toBe(1);
      await until(waiters).toBe(0);
    });
    await write;
    expect((await world.bundle('a')).revision).toBe(1);
  });
});

describeWith(['postgres'], "workerd without the shards and the cron's binding", () => {
  const world = useHub(
    onPostgres({}, async (env) => {
      const config = `${scratchFolder('config')}/wrangler.toml`;
      const tables = /^\[\[(?:durable_objects\.bindings|migrations|services)\]\]\n(?:.+\n)+/gm;
      const without = readFileSync(`${ROOT}wrangler.toml`, 'utf8').replace(tables, '');
      writeFileSync(config, without.replace('main = "', `main = "${ROOT}`));
      return startWorker(env, config);
    }),
  );

  test('writes and the cron work, and the agent is left to poll', async () => {
    const agent = await agentOf(world);
    await until(() => agent.statuses).toEqual([200, 304]);
    await world.hub.tick();
    await sleep(2500);
    expect(agent.statuses).toEqual([200, 304]);
  });
});

describeWith(['postgres'], "workerd with a cron's binding that lacks its props", () => {
  const world = useHub(
    onPostgres({}, async (env) => {
      const config = `${scratchFolder('config')}/wrangler.toml`;
      const without = readFileSync(`${ROOT}wrangler.toml`, 'utf8').replace(/^props = .*/m, '');
      writeFileSync(config, without.replace('main = "', `main = "${ROOT}`));
      return startWorker(env, config);
    }),
  );

  test('the cron goes through the binding, and names what it lacks', async () => {
    await expect(world.hub.tick()).rejects.toThrow('500');
    await until(world.hub.output).toContain('needs props = { cron = true }');
  });
});
