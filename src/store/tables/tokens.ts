import { index, pgTable, text } from 'drizzle-orm/pg-core';
import type { Role } from '../../contract/index.ts';
import { CASCADE, identifier, instant, json, NOW } from '../columns.ts';
import { clusters } from './clusters.ts';

export const tokens = pgTable(
  'tokens',
  {
    id: identifier('id').primaryKey(),
    hash: identifier('hash').notNull().unique(),
    name: text('name').notNull(),
    role: text('role').$type<Role>().notNull(),
    selector: text('selector'),
    cluster: identifier('cluster').references(() => clusters.name, CASCADE),
    /** The principal that made it, then that one's makers. */
    madeBy: json('made_by').$type<string[]>().notNull().default([]),
    createdAt: instant('created_at').notNull().default(NOW),
    expiresAt: instant('expires_at'),
  },
  (table) => [index('tokens_cluster').on(table.cluster)],
);

/** The credentials that a cluster's agents had when it was deleted, so that the hub can tell them of that. */
export const deletedAgents = pgTable('deleted_agents', {
  hash: identifier('hash').primaryKey(),
  cluster: identifier('cluster').notNull(),
  uid: text('uid').notNull(),
  deletedAt: instant('deleted_at').notNull().default(NOW),
});
