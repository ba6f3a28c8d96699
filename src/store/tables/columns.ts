// The column types that the tables share.
import { type SQL, sql } from 'drizzle-orm';
import { customType, type ExtraConfigColumn, type IndexBuilder, index } from 'drizzle-orm/pg-core';

export const NOW = sql`now()`;
export const CASCADE = { onDelete: 'cascade' } as const;

/** Compared byte by byte: quicker than a locale's order, and the same on every server. */
export const identifier = customType<{ data: string }>({ dataType: () => 'text COLLATE "C"' });

export const instant = customType<{ data: string; driverData: Date | string }>({
  dataType: () => 'timestamp with time zone',
  fromDriver: (value) => new Date(value).toISOString(),
});

/** Sent as text, so that neither driver encodes it a second time. */
export function jsonParameter(value: unknown, type: 'json' | 'jsonb' = 'json'): SQL {
  return sql`${JSON.stringify(value)}::text::${sql.raw(type)}`;
}

/** Kept as written: `jsonb` would reorder keys. */
export const json = customType<{ data: unknown }>({
  dataType: () => 'json',
  toDriver: (value) => jsonParameter(value),
});

export const searchableJson = customType<{ data: unknown }>({
  dataType: () => 'jsonb',
  toDriver: (value) => jsonParameter(value, 'jsonb'),
});

export function secondsFromNow(seconds: number): SQL<string> {
  return sql`now() + make_interval(secs => ${seconds})`;
}

/** A JSON column that may contain references to `contents`. The type hides the value, so that code must unpack it. */
export interface Packed<Value> {
  readonly packed: Value;
}

type Value<Column> = Column extends Packed<infer Whole> ? Whole : Column;
export type Unpacked<Row> = { [Column in keyof Row as Exclude<Column, 'uses' | 'bytes'>]: Value<Row[Column]> };

/** The digests that a row refers to. Where it is null, no text in the row is read as a reference. */
export const usesColumn = customType<{ data: unknown }>({ dataType: () => 'text[] COLLATE "C"' });

export const usesIndex = (table: string, uses: ExtraConfigColumn): IndexBuilder =>
  index(`${table}_uses`).using('gin', uses).with({ fastupdate: false }).where(sql`${uses} is not null`);
