import postgresClient from 'postgres';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openPostgres } from '../../src/store/postgres.ts';
import { plainCluster, report, withRateLimit } from '../runtime/support/fleet.ts';
import { startRelay } from '../runtime/support/relay.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

/** Far above the hub's few seconds and far below a statement's two minutes, so it catches a hang alone. */
const NO_HANG_MS = 30_000;

describeWith(['postgres'], 'a hub', () => {
  let postgres;
  let database;
  let relay;
  let hub;
  let token;
  let changes = 0;

  beforeAll(async () => {
    postgres = await startPostgres();
    database = await postgres.createDatabase();
    relay = await startRelay(database);
    hub = await startHub({ DATABASE_URL: relay.url });
    for (const name of ['a', 'b']) await hub.api('PUT', `/v1/clusters/${name}`, plainCluster());
    ({ token } = await hub.api('POST', '/v1/clusters/a/tokens'));
  });
  afterAll(async () => {
    await Promise.all([hub?.stop('SIGKILL'), postgres?.stop()]);
    relay?.stop();
  });

  const statusOf = async (path) => (await hub.request('GET', path)).status;
  const change = (name) => hub.request('PATCH', `/v1/clusters/${name}`, withRateLimit(++changes));

  async function holdPoll() {
    const headers = { 'if-none-match': (await hub.request('GET', '/v1/clusters/a/bundle')).headers.get('etag') };
    const reply = hub.request('GET', '/v1/clusters/a/bundle?wait=100', undefined, { token, headers });
    await expect.poll(() => hub.api('GET', '/metrics')).toContain('fleetconf_held_polls 1');
    return { reply };
  }

  /** A write that stays inside its transaction until `release`. */
  async function stallWrite() {
    const blocker = postgresClient(database, { max: 1 });
    await blocker.unsafe("begin; select from clusters where name = 'b' for update");
    const reply = change('b');
    const waiting = "select from pg_stat_activity where wait_event_type = 'Lock'";
    await expect.poll(() => query(database, waiting)).toHaveLength(1);
    return { reply, release: () => blocker.end({ timeout: 0 }) };
  }

  /** A held poll also looks again by itself, which would hide a store that has stopped hearing notifications. */
  async function listen() {
    const [store, heard] = [openPostgres(relay.url, 1), new Set()];
    await store.listen(
      'test',
      (payload) => heard.add(payload),
      () => {},
    );
    const hears = (payload) =>
      query(database, "select pg_notify('test', $1)", [payload]).then(() => heard.has(payload));
    await expect.poll(() => hears('before')).toBe(true);
    return { hears, close: store.close };
  }

  function manyRequests() {
    const signal = AbortSignal.timeout(NO_HANG_MS);
    return Array.from({ length: 60 }, (_, i) => [
      hub.request('GET', '/v1/clusters/a/bundle', undefined, { token, signal }),
      hub.request('PUT', '/v1/clusters/a/status', report(1), { token, signal }),
      hub.request('PUT', `/v1/clusters/new-${i}`, plainCluster(), { signal }),
      hub.request('GET', '/v1/clusters', undefined, { signal }),
    ]).flat();
  }

  test.each([
    ['is stopped', () => postgres.stop('SIGINT'), () => postgres.start()],
    ['falls silent and returns on new connections', () => relay.freeze(), () => relay.admitNew()],
  ])('whose database %s answers 503, then recovers unaided', async (_, takeAway, bringBack) => {
    const [held, stalled] = [await holdPoll(), await stallWrite()];
    const listener = await listen();
    await takeAway();
    const replies = await Promise.all([...manyRequests(), held.reply, stalled.reply]);
    const kinds = replies.map(({ status, headers, body }) => `${status} ${body.code} ${headers.get('retry-after')}`);
    expect([...new Set(kinds)]).toEqual(['503 unavailable 2']);
    expect([await statusOf('/readyz'), await statusOf('/healthz')]).toEqual([503, 200]);

    await stalled.release();
    await bringBack();
    await expect.poll(() => statusOf('/readyz')).toBe(200);
    await expect.poll(async () => (await change('a')).status).toBe(200);
    const again = await holdPoll();
    const { body } = await change('a');
    expect((await again.reply).body.revision).toBe(body.revision);
    await expect.poll(() => listener.hears('after')).toBe(true);
    await listener.close();
  });

  test('on SIGTERM answers held polls, finishes a write under way, and exits with 0', async () => {
    const [held, stalled] = [await holdPoll(), await stallWrite()];
    const exited = hub.stop('SIGTERM');
    expect((await held.reply).status).toBe(304);
    await expect.poll(() => statusOf('/readyz').catch(() => 'refused')).toBe('refused');
    await stalled.release();
    const { status, body } = await stalled.reply;
    expect([status, await exited]).toEqual([200, 0]);
    expect(await query(database, "select revision from clusters where name = 'b'")).toEqual([
      { revision: body.revision },
    ]);
  });
});
