import { sql } from 'drizzle-orm';
import { customType, type ExtraConfigColumn, type IndexBuilder, index, pgTable, text } from 'drizzle-orm/pg-core';
import { identifier } from '../columns.ts';

/** A JSON column that may hold references. Its type is of no use until it is unpacked, so none can reach a cluster. */
export interface Packed<Value> {
  readonly packed: Value;
}

type Value<Column> = Column extends Packed<infer Whole> ? Whole : Column;
export type Unpacked<Row> = { [Column in keyof Row as Exclude<Column, 'uses' | 'bytes'>]: Value<Row[Column]> };

/** The digests that a row refers to. It is null in a row without references, whose texts all stand for themselves. */
export const usesColumn = customType<{ data: unknown }>({ dataType: () => 'text[] COLLATE "C"' });

export const usesIndex = (table: string, uses: ExtraConfigColumn): IndexBuilder =>
  index(`${table}_uses`).using('gin', uses).with({ fastupdate: false }).where(sql`${uses} is not null`);

/** The parts, objects and long texts that other rows refer to, each once and by the SHA-256 of its text. */
export const contents = pgTable(
  'contents',
  { digest: identifier('digest').primaryKey(), text: text('text').notNull(), uses: usesColumn('uses') },
  (table) => [usesIndex('contents', table.uses)],
);
