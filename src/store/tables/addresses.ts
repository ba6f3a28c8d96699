import { sql } from 'drizzle-orm';
import { boolean, cidr, index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { ClaimKind } from '../../contract/index.ts';
import { CASCADE, identifier, json } from './columns.ts';

/** One row to lock for each domain. Without it, two writers could each block the other's second range. */
export const domains = pgTable('domains', { name: identifier('name').primaryKey() });

export const pools = pgTable('pools', {
  name: identifier('name').primaryKey(),
  domain: identifier('domain').notNull(),
  cidr: cidr('cidr').notNull(),
  reserved: json('reserved').$type<string[]>().notNull(),
});

/** `cluster` is no foreign key: a profile may need an allocation before its cluster can be created. */
export const claims = pgTable(
  'claims',
  {
    domain: identifier('domain').notNull(),
    cidr: cidr('cidr').notNull(),
    cluster: identifier('cluster').notNull(),
    kind: text('kind').$type<ClaimKind>().notNull(),
    /**
     * Claims with the same value here may overlap. It is `*` for machine networks, and otherwise the cluster's name.
     * Null exempts a claim from the exclusion constraint. That is for a range which the cluster has and its document
     * does not state, and for VIPs, which a query checks under the domain's lock. The constraint compares machine
     * networks only with pod and service ranges, and `mayNest` in claims.ts covers the rest.
     */
    sharedWith: identifier('shared_with'),
    pool: identifier('pool').references(() => pools.name),
    purpose: identifier('purpose'),
    /** The identity of the entry of `objects` that announces it. */
    object: text('object'),
    /** That object has left the document, and the agent left it in the cluster. */
    leftBehind: boolean('left_behind').notNull().default(false),
    /**
     * Set for an allocation with room to grow. `cidr` is then the room, and the block is its start with this length.
     */
    prefixLength: integer('prefix_length'),
    /** How an allocation came about. Null where it was asked for by hand. */
    origin: text('origin').$type<'declared' | 'ahead'>(),
  },
  (table) => [
    index('claims_cluster').on(table.cluster),
    uniqueIndex('claims_allocation').on(table.pool, table.cluster, table.purpose).where(sql`${table.pool} is not null`),
  ],
);

/** No block of this length is free below `next`. A trigger moves it back when a claim is given up. */
export const poolCursors = pgTable(
  'pool_cursors',
  {
    pool: identifier('pool')
      .notNull()
      .references(() => pools.name, CASCADE),
    prefixLength: integer('prefix_length').notNull(),
    next: cidr('next').notNull(),
  },
  (table) => [primaryKey({ columns: [table.pool, table.prefixLength] })],
);

export type ClaimRow = Omit<typeof claims.$inferSelect, 'prefixLength' | 'origin'>;
export type PoolRow = typeof pools.$inferSelect;
