import { sql } from 'drizzle-orm';
import { rowsOf } from '../bulk.ts';
import { appliedMigrations, refuseNewerDatabase } from '../migrate.ts';
import type { Db } from '../store.ts';
import { describeTables, type Table } from './catalog.ts';
import { BATCH_BYTES, type Contents, FORMAT, FORMAT_VERSION, type Header, type Mark } from './format.ts';

const lineOf = (value: Header | Mark): string => `${JSON.stringify(value)}\n`;

/** Rows range from bytes to megabytes, so their sizes are read first. A row's place holds for the snapshot. */
async function* placesInBatches(snapshot: Db, table: Table): AsyncGenerator<string[]> {
  await snapshot.execute(sql`
    declare sizes no scroll cursor for
    select ctid::text, octet_length(stored::text) from ${sql.identifier(table.name)} stored`);
  let batch: string[] = [];
  let bytes = 0;
  for (;;) {
    const sizes = await rowsOf<[string, number]>(snapshot, sql`fetch 500 from sizes`);
    if (sizes.length === 0) break;
    for (const [place, size] of sizes) {
      batch.push(place);
      bytes += size;
      if (bytes < BATCH_BYTES) continue;
      yield batch;
      [batch, bytes] = [[], 0];
    }
  }
  if (batch.length > 0) yield batch;
  await snapshot.execute(sql`close sizes`);
}

function readRows(snapshot: Db, table: Table, places: string[]): Promise<(string | null)[][]> {
  const texts = table.columns.map(({ name }) => sql`${sql.identifier(name)}::text`);
  return rowsOf(
    snapshot,
    sql`select ${sql.join(texts, sql`, `)} from ${sql.identifier(table.name)}
      where ctid = any(string_to_array(${places.join(' ')}::text, ' ')::tid[])`,
  );
}

/** Hands the text of a backup to `write`, piece by piece. */
export async function dump(snapshot: Db, write: (text: AsyncIterable<string>) => Promise<void>): Promise<Contents> {
  const migrations = await appliedMigrations(snapshot);
  if (migrations === 0) throw new Error('The database holds no fleetconf data, so there is nothing to back up');
  refuseNewerDatabase(migrations);
  await snapshot.execute(sql`select set_config('datestyle', 'ISO', true), set_config('timezone', 'UTC', true)`);
  const tables = await describeTables(snapshot, migrations);
  const createdAt = new Date().toISOString();
  const rows: Contents['rows'] = {};

  async function* text(): AsyncGenerator<string> {
    yield lineOf({ format: FORMAT, version: FORMAT_VERSION, migrations, createdAt });
    for (const table of tables) {
      yield lineOf({ table: table.name, columns: table.columns.map(({ name }) => name) });
      let count = 0;
      for await (const places of placesInBatches(snapshot, table)) {
        const batch = await readRows(snapshot, table, places);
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
