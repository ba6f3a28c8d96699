import { sql } from 'drizzle-orm';
import postgresClient from 'postgres';
import { afterAll, beforeAll, test } from 'vitest';
import { openPostgres } from '../../src/store/postgres.ts';
import { plainCluster, withRateLimit } from '../runtime/support/fleet.ts';
import { startRelay } from '../runtime/support/relay.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';

const waitingFor = (database, kind) =>
  query(database, 'select from pg_stat_activity where datname = current_database() and wait_event_type = $1', [kind]);

async function lock(database, statement) {
  const holder = postgresClient(database, { max: 1 });
  await holder.unsafe(`begin; ${statement}`);
  return () => holder.end({ timeout: 0 });
}

// Each waits out Postgres' limit, so they run side by side.
describeWith(['postgres'], 'a hub that freezes inside a transaction', () => {
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  test.concurrent("loses the fleet's lock, stores nothing, and serves again when it thaws", async ({ expect }) => {
    const DATABASE_URL = await postgres.createDatabase();
    const [frozen, other] = await Promise.all([startHub({ DATABASE_URL }), startHub({ DATABASE_URL })]);
    await other.api('PUT', '/v1/clusters/a', plainCluster());
    const release = await lock(DATABASE_URL, 'select from clusters for update');
    const profileWrite = frozen.request('PUT', '/v1/profiles/all', { selector: '', config: withRateLimit(7) });
    await expect.poll(() => waitingFor(DATABASE_URL, 'Lock')).toHaveLength(1);
    process.kill(frozen.pid, 'SIGSTOP');
    await release();

    const write = other.request('PUT', '/v1/clusters/b', plainCluster());
    expect((await other.request('GET', '/v1/clusters/a/bundle')).status).toBe(200);
    expect((await write).status).toBe(201);

    process.kill(frozen.pid, 'SIGCONT');
    expect((await profileWrite).status).toBe(503);
    expect((await frozen.api('GET', '/v1/profiles')).items).toEqual([]);
    expect((await frozen.request('PUT', '/v1/clusters/c', plainCluster())).status).toBe(201);
    await Promise.all([frozen.stop(), other.stop()]);
  });

  // Only Linux has the TCP timeout that ends a blocked send.
  test
    .runIf(process.platform === 'linux')
    .concurrent('loses its locks while a large answer is on its way', async ({ expect }) => {
      const database = await postgres.createDatabase();
      await query(database, 'create table gate as select 1; create table fleet ()');
      const relay = await startRelay(database);
      const store = openPostgres(relay.url, 1);
      const release = await lock(database, 'lock table gate');
      const stuck = store.transaction(async (tx) => {
        await tx.execute(sql`lock table fleet`);
        await tx.execute(sql`select repeat('x', 50000000) from gate`);
      });
      await expect.poll(() => waitingFor(database, 'Lock')).toHaveLength(1);
      relay.freeze();
      await release();

      expect(await query(database, 'select from fleet')).toEqual([]);
      relay.stop();
      await expect(stuck).rejects.toMatchObject({ isOutage: true });
      await store.close();
    });
});
