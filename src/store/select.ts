// For the selects that every write or step makes. Drizzle takes longer to build one, and to map its rows, than
// Postgres takes to run it.
import { Column, fillPlaceholders, getTableColumns, is, type Query, SQL, Table } from 'drizzle-orm';
import { QueryBuilder } from 'drizzle-orm/pg-core';
import type { Db } from './store.ts';

interface Select<Row> {
  toSQL(): Query;
  _: { selectedFields: object; result: Row[] };
}

/** Takes its values from the front of what is left of a row. */
type Reader = (values: Iterator<unknown>) => unknown;

/**
 * Reads columns, tables and groups of them as Drizzle does, and an expression as the driver gives it, without `mapWith`.
 * A group whose first field is null is taken for the missing side of a left join.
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

/** For a select that is built at each call, and may give many rows. */
export function selectRows<Row>(db: Db, build: (builder: QueryBuilder) => Select<Row>): Promise<Row[]> {
  return prebuilt(build)(db);
}
