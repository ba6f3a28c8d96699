import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startHub, startWorker } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { describeWith } from '../support/suite.ts';
import { readFleet, seedFleet } from './support/fleet.ts';
import { startRelay } from './support/relay.ts';

describeWith(['postgres'], 'what a hub sends to Postgres', () => {
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
  });
  afterAll(() => postgres?.stop());

  describe.each([
    ['Node', startHub],
    ['workerd', startWorker],
  ])('on %s', (runtime, start) => {
    let database;
    let relay;
    let hub;
    let poll;
    let served;

    beforeAll(async () => {
      database = await postgres.createDatabase();
      relay = await startRelay(database);
      hub = await start({ DATABASE_URL: relay.url });
      const afterMigrations = relay.messages.length;
      const { tokens } = await seedFleet(hub);
      await readFleet(hub);
      await hub.tick?.();
      served = () => relay.messages.slice(afterMigrations);
      const etag = (await hub.request('GET', '/v1/clusters/prod/bundle')).headers.get('etag');
      const options = { token: tokens.prod, headers: { 'if-none-match': etag } };
      poll = async () => (await hub.request('GET', '/v1/clusters/prod/bundle', undefined, options)).status;
    });
    afterAll(async () => {
      await hub?.stop();
      relay?.stop();
    });

    test('every statement is named and prepared, inside transactions too', () => {
      const prepared = served().filter(({ type }) => type === 'P' || type === 'B');
      expect(prepared.filter(({ text }) => text?.startsWith('insert into "revisions"'))).not.toEqual([]);
      expect(prepared.filter(({ statement }) => statement === '')).toEqual([]);
      const plain = served().filter(({ type }) => type === 'Q');
      expect(plain.filter(({ text }) => !/^(begin|commit|rollback)\b/.test(text))).toEqual([]);
    });

    test('no statement waits for a description first', () => {
      expect(served().filter(({ type }) => type === 'H')).toEqual([]);
    });

    test('polls write lastSeen only when it is old', async () => {
      const row = async () => {
        const text =
          "select xmin::text, last_seen > now() - interval '2 min' as fresh from clusters where name = 'prod'";
        return (await query(database, text))[0];
      };
      await query(database, "update clusters set last_seen = now() - interval '4 min'");
      expect(await poll()).toBe(304);
      await expect.poll(row).toMatchObject({ fresh: true });
      const before = await row();
      for (let i = 0; i < 30; i++) expect(await poll()).toBe(304);
      expect(await row()).toEqual(before);
    });

    if (runtime !== 'workerd') return;

    test('an unchanged poll is one round trip on one connection, which then closes', async () => {
      const earlier = Math.max(...relay.messages.map(({ connection }) => connection));
      expect(await poll()).toBe(304);
      const types = () => relay.messages.flatMap(({ connection, type }) => (connection > earlier ? type : []));
      // Parse, Describe, Bind, Execute, Sync, and then Terminate.
      await expect.poll(() => types().join('')).toBe('PDBESX');
    });

    test('a silent database gives 503, and the next request finds it again', async () => {
      relay.freeze();
      const { status, headers } = await hub.request('GET', '/v1/clusters');
      expect([status, headers.get('retry-after')]).toEqual([503, '2']);
      relay.admitNew();
      expect(await poll()).toBe(304);
    });

    test('nothing needs a session, which Hyperdrive does not keep', () => {
      const needsSession = /^\s*(listen|set (?!local))|pg_notify|advisory|set_config\([^)]*false/i;
      expect(served().filter(({ text }) => needsSession.test(text ?? ''))).toEqual([]);
    });
  });
});
