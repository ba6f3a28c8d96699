import { sql } from 'drizzle-orm';
import { bigint, boolean, check, index, integer, pgTable } from 'drizzle-orm/pg-core';
import type { PolicySpec } from '../../domain/model/policies.ts';
import { identifier, instant, json } from '../columns.ts';

export const policies = pgTable('policies', {
  name: identifier('name').primaryKey(),
  revision: integer('revision').notNull(),
  spec: json('spec').$type<PolicySpec>().notNull(),
});

/** When delivery next has to look at a rollout. Writers only add rows, so none waits for another. */
export const wakeups = pgTable(
  'wakeups',
  {
    id: bigint('id', { mode: 'number' }).primaryKey().generatedByDefaultAsIdentity(),
    /** A rollout's id, or `held` for the clusters whose newest revision waits. */
    subject: identifier('subject').notNull(),
    /** Null for at once. */
    dueAt: instant('due_at'),
  },
  (table) => [index('wakeups_subject').on(table.subject)],
);

export const uptime = pgTable(
  'uptime',
  {
    single: boolean('single').primaryKey().default(true),
    aliveUntil: instant('alive_until').notNull(),
    upSince: instant('up_since').notNull(),
    outageSeconds: integer('outage_seconds').notNull(),
  },
  (table) => [check('uptime_single', sql`${table.single}`)],
);
