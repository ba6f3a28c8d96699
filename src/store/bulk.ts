// Statements whose text does not depend on the number of rows, so that each is prepared once.
import { type Column, getTableColumns, type Placeholder, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import { PgDialect, type PgTable } from 'drizzle-orm/pg-core';
import { jsonParameter } from './columns.ts';
import type { Db } from './store.ts';

const DIALECT = new PgDialect();

export function rowsOf<Row extends unknown[]>(db: Db, statement: SQL): Promise<Row[]> {
  const { sql: text, params } = DIALECT.sqlToQuery(statement);
  return db.send(text, params) as Promise<Row[]>;
}

export type Names = readonly string[] | Placeholder;
/** For a prebuilt select, which is then given `{ names }`. */
export const NAMES = sql.placeholder('names');
const WITH_COMMAS = { mapToDriverValue: (names: readonly string[]) => names.join(',') };

/** For names, ids and hashes, none of which holds a comma. */
export function nameList(names: Names): SQL {
  return sql`string_to_array(${sql.param(names as readonly string[], WITH_COMMAS)}::text, ',')`;
}

export function isOneOf(column: SQLWrapper, names: Names): SQL {
  return sql`${column} = any(${nameList(names)})`;
}

type Rows<Table extends PgTable> = readonly Partial<Table['$inferSelect']>[];

/** `rows` as a relation named `given`. Every row has the keys of the first. */
export function givenRows<Table extends PgTable>(table: Table, rows: Rows<Table>): { from: SQL; names: string[] } {
  const columns: Record<string, Column> = getTableColumns(table);
  const fields = Object.keys(rows[0] ?? {}).flatMap((key) => (columns[key] ? [[key, columns[key].name] as const] : []));
  const records = rows.map((row: Record<string, unknown>) => {
    const record: Record<string, unknown> = {};
    for (const [key, name] of fields) record[name] = row[key];
    return record;
  });
  return {
    from: sql`json_populate_recordset(null::${table}, ${jsonParameter(records)}) as given`,
    names: fields.map(([, name]) => `"${name}"`),
  };
}

export async function insertRows<Table extends PgTable>(
  db: Db,
  table: Table,
  rows: readonly Table['$inferInsert'][],
  onConflict: SQL = sql``,
): Promise<void> {
  if (rows.length === 0) return;
  const { from, names } = givenRows(table, rows as Rows<Table>);
  const list = sql.raw(names.join(', '));
  await rowsOf(db, sql`insert into ${table} (${list}) select ${list} from ${from} ${onConflict}`);
}

/** Finds each row by the `keys` columns, and sets its other given columns. */
export async function updateRows<Table extends PgTable>(
  db: Db,
  table: Table,
  keys: Column[],
  rows: Rows<Table>,
): Promise<void> {
  if (rows.length === 0) return;
  const { from, names } = givenRows(table, rows);
  const keyNames = keys.map(({ name }) => `"${name}"`);
  const assignments = names.filter((name) => !keyNames.includes(name)).map((name) => `${name} = given.${name}`);
  const sameKey = keyNames.map((name) => `target.${name} = given.${name}`);
  await rowsOf(
    db,
    sql`update ${table} as target set ${sql.raw(assignments.join(', '))} from ${from} where ${sql.raw(sameKey.join(' and '))}`,
  );
}

/** Runs `work`, and undoes what it wrote unless `keep` accepts its result. `false` always undoes it. */
export async function withSavepoint<T>(
  tx: Db,
  work: () => Promise<T>,
  keep: false | ((result: T) => boolean),
): Promise<T> {
  await tx.execute(sql`savepoint attempt`);
  const result = await work();
  if (keep === false || !keep(result)) await tx.execute(sql`rollback to attempt`);
  await tx.execute(sql`release attempt`);
  return result;
}

export function* inBatches<Item>(items: readonly Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
