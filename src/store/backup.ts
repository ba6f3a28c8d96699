// A backup is lines of JSON: a header; for each table, its columns and then its rows; and an end marker.
// A row is a list of Postgres' own text for each value, so `json` columns keep their bytes.
import { type SQL, sql } from 'drizzle-orm';
import { z } from 'zod';
import { sameJson } from '../domain/json/value.ts';
import { appliedMigrations, applyMigrations, lockMigrations, refuseNewerDatabase, tableNames } from './migrate.ts';
import { nameList, rowsOf } from './statements.ts';
import { asStoreError, type Db } from './store.ts';

const FORMAT = 'fleetconf-backup';
/** Rises only when the lines change their form. A change of tables shows in `migrations`. */
const FORMAT_VERSION = 1;

/** The most text that one statement carries, unless a single row is larger. */
const BATCH_BYTES = 2 * 1024 * 1024;

interface Header {
  format: typeof FORMAT;
  version: number;
  migrations: number;
  createdAt: string;
}

export interface BackupSummary {
  createdAt: string;
  /** By table. */
  rows: Record<string, number>;
}

const anyVersion = z.looseObject({ format: z.literal(FORMAT), version: z.int() });
const header = anyVersion.extend({ migrations: z.int().min(1), createdAt: z.iso.datetime() });
const marker = z.union([
  z.object({ table: z.string(), columns: z.array(z.string()) }),
  z.object({ end: z.literal(true), rows: z.record(z.string(), z.int()) }),
]);

/** A line that starts a table, or ends the backup. */
type Marker = z.infer<typeof marker>;

export function notABackup(): Error {
  return new Error('The file is not a fleetconf backup. Give it as `fleetconf backup` wrote it, still compressed');
}

export function damaged(cause: string): Error {
  return new Error(`The backup is damaged: ${cause}. Nothing was restored`);
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export function readHeader(line: string, knownMigrations: number): Header {
  const value = parseLine(line);
  const version = anyVersion.safeParse(value).data?.version;
  if (version === undefined) throw notABackup();
  const { data } = header.safeParse(value);
  if (version > FORMAT_VERSION || (data && data.migrations > knownMigrations)) {
    throw new Error('A newer release of fleetconf wrote this backup. Restore it with that release or a later one');
  }
  if (!data) throw damaged('its header is incomplete');
  return data;
}

function readMarker(line: string): Marker {
  const { data } = marker.safeParse(parseLine(line));
  if (!data) throw damaged('a line is neither a table nor a row');
  return data;
}

interface Table {
  name: string;
  columns: { name: string; type: string; isIdentity: boolean }[];
  references: string[];
}

/**
 * Describes the tables after that many migrations, which `tables/` cannot. Each comes after those that it refers to.
 */
async function describeTables(tx: Db, migrations: number): Promise<Table[]> {
  const rows = await rowsOf<[string, Table['columns'], string[] | null]>(
    tx,
    sql`select name,
      (select json_agg(json_build_object(
         'name', attname, 'type', format_type(atttypid, atttypmod), 'isIdentity', attidentity <> '') order by attnum)
       from pg_attribute where attrelid = name::regclass and attnum > 0 and not attisdropped and attgenerated = ''),
      (select json_agg(relname) from pg_constraint join pg_class on pg_class.oid = confrelid
       where conrelid = name::regclass and confrelid <> conrelid)
    from unnest(${nameList(tableNames(migrations).sort())}) as name`,
  );
  const tables = rows.map(([name, columns, references]) => ({ name, columns, references: references ?? [] }));
  const withReferences = (table: Table): Table[] => [
    ...tables.filter(({ name }) => table.references.includes(name)).flatMap(withReferences),
    table,
  ];
  return [...new Set(tables.flatMap(withReferences))];
}

function identifiers(named: readonly { name: string }[]): SQL {
  return sql.join(
    named.map(({ name }) => sql.identifier(name)),
    sql`, `,
  );
}

const lineOf = (value: Header | Marker): string => `${JSON.stringify(value)}\n`;

/**
 * Gives a table's `ctid`s in batches by size, since rows range from bytes to megabytes. They are stable in a snapshot.
 */
async function* ctidsInBatches(snapshot: Db, table: Table): AsyncGenerator<string[]> {
  await snapshot.execute(sql`
    declare sizes no scroll cursor for
    select ctid::text, octet_length(stored::text) from ${sql.identifier(table.name)} stored`);
  let batch: string[] = [];
  let bytes = 0;
  for (;;) {
    const sizes = await rowsOf<[string, number]>(snapshot, sql`fetch 500 from sizes`);
    if (sizes.length === 0) break;
    for (const [ctid, size] of sizes) {
      batch.push(ctid);
      bytes += size;
      if (bytes < BATCH_BYTES) continue;
      yield batch;
      [batch, bytes] = [[], 0];
    }
  }
  if (batch.length > 0) yield batch;
  await snapshot.execute(sql`close sizes`);
}

function readRows(snapshot: Db, table: Table, ctids: string[]): Promise<(string | null)[][]> {
  const texts = table.columns.map(({ name }) => sql`${sql.identifier(name)}::text`);
  return rowsOf(
    snapshot,
    sql`select ${sql.join(texts, sql`, `)} from ${sql.identifier(table.name)}
      where ctid = any(string_to_array(${ctids.join(' ')}::text, ' ')::tid[])`,
  );
}

/** Hands the text of a backup to `write`, piece by piece. */
export async function dumpDatabase(
  snapshot: Db,
  write: (text: AsyncIterable<string>) => Promise<void>,
): Promise<BackupSummary> {
  const migrations = await appliedMigrations(snapshot);
  if (migrations === 0) throw new Error('The database holds no fleetconf data, so there is nothing to back up');
  refuseNewerDatabase(migrations);
  await snapshot.execute(sql`select set_config('datestyle', 'ISO', true), set_config('timezone', 'UTC', true)`);
  const tables = await describeTables(snapshot, migrations);
  const createdAt = new Date().toISOString();
  const rows: BackupSummary['rows'] = {};

  async function* text(): AsyncGenerator<string> {
    yield lineOf({ format: FORMAT, version: FORMAT_VERSION, migrations, createdAt });
    for (const table of tables) {
      yield lineOf({ table: table.name, columns: table.columns.map(({ name }) => name) });
      let count = 0;
      for await (const ctids of ctidsInBatches(snapshot, table)) {
        const batch = await readRows(snapshot, table, ctids);
        count += batch.length;
        yield batch.map((row) => `${JSON.stringify(row)}\n`).join('');
      }
      rows[table.name] = count;
    }
    yield lineOf({ end: true, rows });
  }

  await write(text());
  return { createdAt, rows };
}

/** The migrations or an idle hub fill these, so their rows are no sign of use. */
const isBookkeeping = ({ name }: Table): boolean => ['counters', 'footprints', 'uptime', 'wakeups'].includes(name);

async function refuseData(tx: Db, tables: Table[]): Promise<void> {
  await tx.execute(sql`lock table ${identifiers(tables)} in exclusive mode`);
  for (const { name } of tables.filter((table) => !isBookkeeping(table))) {
    const found = await rowsOf(tx, sql`select 1 from ${sql.identifier(name)} limit 1`);
    if (found.length === 0) continue;
    throw new Error(
      `The database already holds data (table ${name}), and was left as it is. Restore into a new database or data folder, before a hub starts on it`,
    );
  }
}

/** Creates empty tables with the schema that the backup was made with. */
async function prepareTables(tx: Db, migrations: number): Promise<Table[]> {
  const applied = await lockMigrations(tx);
  const present = await describeTables(tx, applied);
  if (present.length > 0) await refuseData(tx, present);
  if (applied > migrations) {
    await tx.execute(sql`drop table ${identifiers([...present, { name: 'migrations' }])}`);
    // A trigger's function outlives its table, and its migration will run again.
    await tx.execute(sql`drop function if exists rewind_pool_cursors`);
  }
  await applyMigrations(tx, migrations);
  const tables = await describeTables(tx, await appliedMigrations(tx));
  for (const { name } of tables.filter(isBookkeeping)) await tx.execute(sql`delete from ${sql.identifier(name)}`);
  return tables;
}

async function insertLines(tx: Db, { name, columns }: Table, lines: string[]): Promise<void> {
  const values = columns.map(({ type }, i) => sql.raw(`(line->>${i})::${type}`));
  try {
    await tx.execute(sql`
      insert into ${sql.identifier(name)} (${identifiers(columns)}) overriding system value
      select ${sql.join(values, sql`, `)} from jsonb_array_elements(${`[${lines.join(',')}]`}::text::jsonb) as line`);
  } catch (error) {
    const failure = asStoreError(error);
    throw failure && !failure.isOutage ? damaged(`Postgres refuses a row of ${name} (${failure.code})`) : error;
  }
}

async function insertAll(tx: Db, tables: Table[], lines: AsyncIterable<string>): Promise<BackupSummary['rows']> {
  const rows: BackupSummary['rows'] = {};
  let promised: BackupSummary['rows'] | undefined;
  let table: Table | undefined;
  let batch: string[] = [];
  let bytes = 0;

  async function flush(): Promise<void> {
    if (!table || batch.length === 0) return;
    await insertLines(tx, table, batch);
    rows[table.name] = (rows[table.name] ?? 0) + batch.length;
    [batch, bytes] = [[], 0];
  }

  for await (const line of lines) {
    if (promised) throw damaged('it goes on after its end');
    if (table && line.startsWith('[')) {
      batch.push(line);
      bytes += line.length;
      if (bytes >= BATCH_BYTES) await flush();
      continue;
    }
    await flush();
    const marker = readMarker(line);
    if ('end' in marker) {
      promised = marker.rows;
      continue;
    }
    table = tables.find(({ name }) => name === marker.table);
    const columns = table?.columns.map(({ name }) => name);
    if (!sameJson(columns, marker.columns)) throw damaged('its tables are not those of its migrations');
    rows[marker.table] = 0;
  }
  if (!promised) throw damaged('it is cut short');
  if (!sameJson(rows, promised) || tables.some(({ name }) => !(name in rows))) throw damaged('rows are missing');
  return rows;
}

async function resetSequences(tx: Db, { name: table, columns }: Table): Promise<void> {
  for (const { name } of columns.filter(({ isIdentity }) => isIdentity)) {
    await tx.execute(sql`
      select setval(pg_get_serial_sequence(${table}, ${name}), coalesce(max(${sql.identifier(name)}), 0) + 1, false)
      from ${sql.identifier(table)}`);
  }
}

/** Fills an unused database from the lines after a backup's header, and brings it up to this release. */
export async function loadBackup(tx: Db, header: Header, lines: AsyncIterable<string>): Promise<BackupSummary> {
  // The lines may come down a slow pipe.
  await tx.execute(sql`set local idle_in_transaction_session_timeout = 0`);
  const tables = await prepareTables(tx, header.migrations);
  const rows = await insertAll(tx, tables, lines);
  for (const table of tables) await resetSequences(tx, table);
  await tx.execute(sql`analyze ${identifiers(tables)}`);
  await applyMigrations(tx);
  return { createdAt: header.createdAt, rows };
}
