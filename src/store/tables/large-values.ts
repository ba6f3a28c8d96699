import { pgTable, text } from 'drizzle-orm/pg-core';
import type { JsonObject } from '../../domain/json/value.ts';
import { identifier, json, searchableJson } from '../columns.ts';

/** Long strings, such as a trust bundle, and objects as JSON, by their SHA-256. */
export const largeValues = pgTable('large_values', {
  hash: identifier('hash').primaryKey(),
  value: text('value').notNull(),
});

/** For a table whose rows may refer to large values. Both are null in a row that does not. */
export const packedColumns = () => ({
  /**
   * The row's JSON columns, with a reference in place of each large value. The columns themselves are then null, so
   * that a query which forgets to unpack them fails instead of serving a reference to a cluster.
   */
  packed: json('packed').$type<JsonObject>(),
  /** By hash, the length that each value adds to the row once it is unpacked. */
  large: searchableJson('large').$type<Record<string, number>>(),
});

export interface Packed {
  packed: JsonObject | null;
  large: Record<string, number> | null;
}

/** The columns that are null only while their row is packed. */
type Whole = 'document' | 'rendered';
export type Unpacked<Row> = {
  [Column in keyof Row as Exclude<Column, keyof Packed>]: Column extends Whole ? NonNullable<Row[Column]> : Row[Column];
};
