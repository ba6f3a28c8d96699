// Builds the store's statements. Lists and rows are passed as one parameter, so a statement's text does not depend on
// their number and Postgres prepares it once. The selects that every write makes are also built once (`prebuilt`),
// since Drizzle takes longer to build a select and map its rows than Postgres takes to run it.
import {
  and,
  Column,
  fillPlaceholders,
  getTableColumns,
  is,
  type Placeholder,
  type Query,
  SQL,
  type SQLWrapper,
  sql,
  Table,
} from 'drizzle-orm';
import { PgDialect, type PgTable, QueryBuilder } from 'drizzle-orm/pg-core';
import type { Requirement, Selector } from '../domain/cluster/selector.ts';
import type { Db } from './store.ts';
import { jsonParameter } from './tables/columns.ts';

const DIALECT = new PgDialect();

/** Runs a raw statement, and returns each row as an array. */
export function rowsOf<Row extends unknown[]>(db: Db, statement: SQL): Promise<Row[]> {
  const { sql: text, params } = DIALECT.sqlToQuery(statement);
  return db.send(text, params) as Promise<Row[]>;
}

/** Stands for no limit, so that a statement has the same text with and without one. */
export const NO_LIMIT = 2 ** 31 - 1;

export type Names = readonly string[] | Placeholder;
/** The placeholder for a list of names in a prebuilt select, which is then called with `{ names }`. */
export const NAMES = sql.placeholder('names');
const WITH_COMMAS = { mapToDriverValue: (names: readonly string[]) => names.join(',') };

/** Passes a list as a `text[]`. It is for names, ids and hashes, which contain no comma. */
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

/** Runs `work`, and undoes what it wrote unless `keep` accepts its result. */
export async function withSavepoint<T>(tx: Db, work: () => Promise<T>, keep: (result: T) => boolean): Promise<T> {
  await tx.execute(sql`savepoint attempt`);
  const result = await work();
  if (!keep(result)) await tx.execute(sql`rollback to attempt`);
  await tx.execute(sql`release attempt`);
  return result;
}

/** Runs `work`, and then rolls back to a savepoint, which undoes what it wrote and releases the locks that it took. */
export const runAndDiscard = <T>(tx: Db, work: () => Promise<T>): Promise<T> => withSavepoint(tx, work, () => false);

export function* inBatches<Item>(items: readonly Item[], size: number): Generator<Item[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

function requirementOn(labels: SQLWrapper, { key, values, negated }: Requirement): SQL {
  const value = sql`(${labels} ->> ${key}::text)`;
  const isMet = values ? sql`coalesce(${jsonParameter(values, 'jsonb')} ? ${value}, false)` : sql`${value} is not null`;
  return negated ? sql`not (${isMet})` : isMet;
}

/** The condition that a `jsonb` column of labels matches the selector. */
export function labelsMatch(labels: SQLWrapper, selector: Selector): SQL {
  return and(...selector.map((requirement) => requirementOn(labels, requirement))) ?? sql`true`;
}

interface Select<Row> {
  toSQL(): Query;
  _: { selectedFields: object; result: Row[] };
}

/** Reads one field, by consuming the next values of a row. */
type Reader = (values: Iterator<unknown>) => unknown;

/**
 * Reads columns, tables and groups of them as Drizzle does. An SQL expression is left as the driver gives it, and its
 * `mapWith` is ignored. A group whose first field is null is read as the missing side of a left join.
 */
function readerOf(field: object, isGroup = true): Reader {
  if (is(field, SQL) || is(field, SQL.Aliased)) return (values) => values.next().value;
  if (is(field, Column)) {
    return (values) => {
      const { value } = values.next();
      return value === null ? null : field.mapFromDriverValue(value);
    };
  }
  const fields: [string, object][] = Object.entries(is(field, Table) ? getTableColumns(field) : field);
  const readers = fields.map(([key, each]) => ({ key, read: readerOf(each) }));
  const blank = Object.fromEntries(fields.map(([key]) => [key, null as unknown]));
  return (values) => {
    const group = { ...blank };
    for (const { key, read } of readers) group[key] = read(values);
    return isGroup && group[readers[0]?.key as string] === null ? null : group;
  };
}

/** Builds the select at its first use. Each call fills in its placeholders, and sends it at once. */
export function prebuilt<Row>(
  build: (builder: QueryBuilder) => Select<Row>,
): (db: Db, placeholders?: Record<string, unknown>) => Promise<Row[]> {
  let built: (Query & { read: Reader }) | undefined;
  return async (db, placeholders = {}) => {
    if (!built) {
      const select = build(new QueryBuilder());
      built = { ...select.toSQL(), read: readerOf(select._.selectedFields, false) };
    }
    const { sql, params, read } = built;
    const rows = await db.send(sql, fillPlaceholders(params, placeholders));
    return rows.map((row) => read(row.values()) as Row);
  };
}

/** Builds a select for one call. It reads many rows faster than Drizzle does. */
export function selectRows<Row>(db: Db, build: (builder: QueryBuilder) => Select<Row>): Promise<Row[]> {
  return prebuilt(build)(db);
}
