import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { backUp, restore } from '../../src/runtime/backup.ts';
import { withDatabase } from '../../src/runtime/database.ts';
import { applyMigrations, knownMigrations, migrate } from '../../src/store/migrate.ts';
import { startHub } from '../support/hub.ts';
import { query, startPostgres } from '../support/postgres.ts';
import { scratchFolder } from '../support/process.ts';
import { describeWith } from '../support/suite.ts';
import { fleetconf } from './support/command.ts';
import { plainCluster, readFleet, report, seedFleet } from './support/fleet.ts';

const linesOf = (bytes) => gunzipSync(bytes).toString().trimEnd().split('\n');
/** What a restore sets, since it cannot know what the clusters have done meanwhile. */
const SET_BY_RESTORE = { uptime: /./, clusters: /^(awaits_report|awaits_poll|healthy_since)$/ };
function keptLines(bytes) {
  let section;
  const kept = (value, i) => (SET_BY_RESTORE[section.table]?.test(section.columns[i]) ? null : value);
  return linesOf(bytes)
    .slice(1)
    .map((line) => {
      const parsed = JSON.parse(line);
      if (Array.isArray(parsed)) return JSON.stringify(parsed.map(kept));
      section = parsed;
      return line;
    })
    .sort();
}
const packed = (lines) => gzipSync(`${lines.join('\n')}\n`);
const tablesIn = async ({ DATABASE_URL }) =>
  (await query(DATABASE_URL, "select tablename from pg_tables where schemaname = 'public'")).map((t) => t.tablename);

describeWith(['postgres'], 'backup and restore', () => {
  const folder = scratchFolder('backup');
  const original = join(folder, 'original.gz');
  let files = 0;
  const newFile = () => join(folder, `${files++}.gz`);
  const newDatabase = async () => ({ DATABASE_URL: await postgres.createDatabase() });
  let postgres;
  let seeded;
  let answers;
  let etag;

  beforeAll(async () => {
    // A backup must not depend on how a server writes times.
    postgres = await startPostgres({ timezone: 'Asia/Kathmandu' });
    const hub = await startHub();
    seeded = await seedFleet(hub);
    etag = (await hub.request('GET', '/v1/clusters/prod/bundle')).headers.get('etag');
    answers = await readFleet(hub);
    await hub.stop();
    const { code, stderr } = await fleetconf(['backup', original], hub.env);
    if (code !== 0) throw new Error(stderr);
  });
  afterAll(() => postgres?.stop());

  /** The hub goes on from where the first one stopped. */
  async function expectFleetGoesOn(env) {
    const hub = await startHub({ ...env, FLEETCONF_SILENT_AFTER_SECONDS: '3000' });
    const { tokens, rollout } = seeded;
    expect(JSON.stringify(await readFleet(hub), null, 1)).toBe(JSON.stringify(answers, null, 1));
    const poll = { token: tokens.prod, headers: { 'if-none-match': etag } };
    expect((await hub.request('GET', '/v1/clusters/prod/bundle', undefined, poll)).status).toBe(304);
    const visible = await hub.api('GET', '/v1/clusters', undefined, { token: tokens.viewer });
    expect(visible.items.map(({ name }) => name)).toEqual(['prod']);

    await hub.api('POST', `/v1/rollouts/${rollout}/resume`);
    await hub.api('PUT', '/v1/clusters/staging/status', report(2), { token: tokens.staging });
    expect((await hub.api('GET', '/v1/clusters/prod/bundle?wait=60', undefined, poll)).revision).toBe(3);
    const { cursor } = answers['/v1/audit'];
    const [first] = (await hub.api('GET', `/v1/audit?cursor=${cursor}`)).items;
    expect(first).toMatchObject({ id: Number(cursor) + 1, kind: 'rollout' });
    await hub.api('PUT', '/v1/profiles/next', { selector: 'ring=none', config: {} });
    expect((await hub.api('GET', '/v1/rollouts')).items.map(({ profile }) => profile)).toEqual([
      'next',
      'audit',
      'east',
    ]);
    await hub.stop();
  }

  test('moves a fleet from the embedded store to Postgres and back, through files and pipes', async () => {
    const database = await newDatabase();
    const restored = await fleetconf(['restore', original], database);
    expect(String(restored.stdout)).toMatch(/^Restored the backup of .*clusters: 8,/);
    const { stdout } = await fleetconf(['backup', '-'], database);
    expect(keptLines(stdout)).toEqual(keptLines(readFileSync(original)));
    const embedded = { FLEETCONF_DATA_DIR: join(folder, 'back') };
    expect(await fleetconf(['restore', '-'], embedded, { input: stdout })).toMatchObject({ code: 0, stderr: '' });
    await expectFleetGoesOn(database);
    await expectFleetGoesOn(embedded);
  });

  test("holds every table of fleetconf's and no other, in a private file", async () => {
    const database = await newDatabase();
    await withDatabase(database, migrate);
    const own = (await tablesIn(database)).filter((name) => name !== 'migrations');
    await query(database.DATABASE_URL, 'create table other as select 1');
    await restore(database, original);
    const file = newFile();
    const { rows } = await backUp(database, file);
    expect(Object.keys(rows).sort()).toEqual(own.sort());
    expect(
      Object.keys(rows).filter((table) => rows[table] === 0 && !['footprints', 'wakeups'].includes(table)),
    ).toEqual([]);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  test('is one snapshot while a hub writes', async () => {
    const source = await newDatabase();
    const hub = await startHub(source);
    let writing = true;
    const writers = [0, 1, 2].map(async (writer) => {
      for (let i = 0; writing; i++) await hub.api('PUT', `/v1/clusters/c${writer}-${i}`, plainCluster());
    });
    const sizes = new Set();
    while (sizes.size < 5) {
      const { rows } = await backUp(source, newFile());
      expect([rows.revisions, rows.audit]).toEqual([rows.clusters, rows.clusters]);
      sizes.add(rows.clusters);
    }
    writing = false;
    await Promise.all(writers);
    await hub.stop();
  });

  test('streams a database that is larger than the heap', async () => {
    const [source, target, file] = [await newDatabase(), await newDatabase(), newFile()];
    await restore(source, original);
    await query(
      source.DATABASE_URL,
      `insert into audit (actor, action, kind, name, kept, detail)
       select 'a', 'pool.update', 'pool', 'p', false, to_json(repeat('x', 1000000)) from generate_series(1, 130)`,
    );
    const small = { nodeFlags: ['--max-old-space-size=96'] };
    expect((await fleetconf(['backup', file], source, small)).code).toBe(0);
    expect((await fleetconf(['restore', file], target, small)).code).toBe(0);
    const large = 'select count(*)::integer from audit where length(detail::text) = 1000002';
    expect(await query(target.DATABASE_URL, large)).toEqual([{ count: 130 }]);
  });

  test('restores the backup of an earlier migration into a database that is further on', async () => {
    const [older, target, file] = [await newDatabase(), await newDatabase(), newFile()];
    const count = knownMigrations().length;
    await withDatabase(older, (store) => store.transaction((tx) => applyMigrations(tx, count - 1)));
    await query(older.DATABASE_URL, "insert into domains values ('kept')");
    await backUp(older, file);
    await withDatabase(target, migrate);
    await restore(target, file);
    const found = await query(
      target.DATABASE_URL,
      'select name, (select count(*)::integer from migrations) from domains',
    );
    expect(found).toEqual([{ name: 'kept', count }]);
  });

  const withHeader = (change) => (bytes) => {
    const [header, ...rest] = linesOf(bytes);
    return packed([JSON.stringify({ ...JSON.parse(header), ...change }), ...rest]);
  };
  test.each([
    ['an empty file', () => '', /cut short/],
    ['half a file', (bytes) => bytes.subarray(0, bytes.length / 2), /cut short/],
    ['a file without its checksum', (bytes) => bytes.subarray(0, -8), /cut short/],
    ['a changed byte', (bytes) => bytes.with(-6, bytes.at(-6) ^ 1), /bytes have changed/],
    ['whole lines without the end', (bytes) => packed(linesOf(bytes).slice(0, -1)), /cut short/],
    ['a missing row', (bytes) => packed(linesOf(bytes).toSpliced(2, 1)), /rows are missing/],
    ['a doubled row', (bytes) => packed(linesOf(bytes).toSpliced(2, 0, linesOf(bytes)[2])), /refuses a row of audit/],
    ['an unknown table', (bytes) => packed(linesOf(bytes).with(1, '{"table":"x","columns":[]}')), /its tables/],
    ['two backups in one file', (bytes) => Buffer.concat([bytes, bytes]), /after its end/],
    ['an unpacked backup', (bytes) => gunzipSync(bytes), /not a fleetconf backup.*still compressed/],
    ['a dump of another program', () => gzipSync('-- PostgreSQL database dump\n'), /not a fleetconf backup/],
    ['an archive without lines', () => gzipSync(Buffer.alloc(1_000_000)), /not a fleetconf backup/],
    ['a later format', withHeader({ version: 2 }), /newer release/],
    ['later migrations', withHeader({ migrations: 999 }), /newer release/],
  ])('refuses %s, and leaves the database empty', async (_, spoil, message) => {
    const [database, file] = [await newDatabase(), newFile()];
    writeFileSync(file, spoil(readFileSync(original)));
    await expect(restore(database, file)).rejects.toThrow(message);
    expect(await tablesIn(database)).toEqual([]);
  });

  test('refuses a database that holds data', async () => {
    const database = await newDatabase();
    await withDatabase(database, migrate);
    await query(database.DATABASE_URL, "insert into domains values ('mine')");
    await expect(restore(database, original)).rejects.toThrow(/already holds data \(table domains\)/);
    expect(await query(database.DATABASE_URL, 'select name from domains')).toEqual([{ name: 'mine' }]);
  });

  test('names a wrong path or source, and leaves no file behind', async () => {
    const [empty, full, place] = [await newDatabase(), await newDatabase(), scratchFolder('nothing')];
    await restore(full, original);
    const absent = { FLEETCONF_DATA_DIR: join(place, 'data') };
    await expect(backUp(empty, join(place, 'a'))).rejects.toThrow(/holds no fleetconf data/);
    await expect(backUp(absent, join(place, 'a'))).rejects.toThrow(/There is no data folder/);
    await expect(backUp(full, join(place, 'no/a'))).rejects.toThrow(/Could not write .*no such file/);
    await expect(restore(absent, join(place, 'a'))).rejects.toThrow(/Could not read .*no such file/);
    await expect(backUp(full, original)).rejects.toThrow(/exists, and a backup replaces nothing/);
    await query(full.DATABASE_URL, 'alter table tokens rename to gone');
    await expect(backUp(full, join(place, 'a'))).rejects.toThrow(/Could not use the database/);
    expect(readdirSync(place)).toEqual([]);
    expect(existsSync(original)).toBe(true);
  });
});
