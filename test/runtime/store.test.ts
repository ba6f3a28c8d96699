import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { openEmbedded } from '../../src/store/embedded.ts';
import { openPostgres } from '../../src/store/postgres.ts';
import { startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';

describeWith(['postgres'], 'statements that are sent together', () => {
  const stores = {};
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres();
    stores.postgres = openPostgres(await postgres.createDatabase(), 2);
    stores.embedded = await openEmbedded(scratchFolder('data'));
  });
  afterAll(async () => {
    for (const store of Object.values(stores)) await store.close();
    await postgres?.stop();
  });

  test.each(['postgres', 'embedded'])('run in the order of the calls (%s)', async (name) => {
    const statements = ['create table sent (n integer)', 'insert into sent values (7)', 'select n from sent'];
    const results = await stores[name].transaction((tx) => Promise.all(statements.map((text) => tx.send(text, []))));
    expect(results.at(-1)).toEqual([[7]]);
  });

  // The code decides whether a write is tried again, and whether the database is said to be away.
  test.each(['postgres', 'embedded'])('fail with the first error, whichever is seen first (%s)', async (name) => {
    const work = (tx) => Promise.all([tx.send('select 1 / 0', []).finally(() => sleep(50)), tx.send('select 1', [])]);
    await expect(stores[name].transaction(work)).rejects.toMatchObject({ code: '22012' });
  });
});
