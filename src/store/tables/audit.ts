import { sql } from 'drizzle-orm';
import { bigint, boolean, index, integer, pgTable, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { AuditKind } from '../../contract/index.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import type { Provenance } from '../../domain/model/provenance.ts';
import type { Change } from '../../domain/model/verdict.ts';
import type { WebhookSpec } from '../../domain/model/webhooks.ts';
import { identifier, instant, json, NOW, type Packed, searchableJson, usesColumn, usesIndex } from './columns.ts';

/** The diffs of a cluster's change. Neither contains a credential. */
export interface Diffs {
  redacted: Change[];
  /** Absent where the cluster has no variables. */
  withVars?: Change[];
}

/** Selects the events that began a disruption, and gives that time. A query must repeat both to use the index. */
export const STARTS_DISRUPTION = sql`(
  action in ('cluster.busy', 'cluster.drift-undone', 'cluster.settled') and detail->>'startedAt' is not null
  or action = 'cluster.applied' and coalesce(detail->>'carriedEffect', detail->>'effect') like 'nodes-%')`;
export const DISRUPTION_START = sql<string>`(coalesce(detail->>'startedAt', detail->>'appliedAt') collate "C")`;

export const audit = pgTable(
  'audit',
  {
    id: bigint('id', { mode: 'number' }).primaryKey().generatedByDefaultAsIdentity(),
    /** Given after the commit, so that the feed's order is one in which events became visible. */
    position: bigint('position', { mode: 'number' }),
    at: instant('at').notNull().default(NOW),
    actor: text('actor').notNull(),
    tokenId: text('token_id'),
    requestId: text('request_id'),
    action: text('action').notNull(),
    kind: text('kind').$type<AuditKind>().notNull(),
    name: identifier('name').notNull(),
    labels: searchableJson('labels').$type<Labels>(),
    revision: integer('revision'),
    /** The revision that this event made, or reports on, is still stored, so the event outlives the age limit. */
    kept: boolean('kept').notNull(),
    provenance: json('provenance').$type<Provenance>(),
    detail: json('detail').$type<JsonObject>().notNull(),
    /** The diffs are kept here, since a cluster's revisions are deleted with it. */
    diffs: json('diffs').$type<Packed<Diffs>>(),
    uses: usesColumn('uses'),
  },
  (table) => [
    uniqueIndex('audit_position').on(table.position),
    index('audit_subject').on(table.name, table.revision),
    usesIndex('audit', table.uses),
    index('audit_disruptions').on(DISRUPTION_START, table.id).where(STARTS_DISRUPTION),
    index('audit_expiring').on(table.at).where(sql`not ${table.kept}`),
  ],
);

export const counters = pgTable('counters', {
  name: identifier('name').primaryKey(),
  value: bigint('value', { mode: 'number' }).notNull(),
});

/** The audit feed is the outbox, so a webhook only keeps its position in the feed. */
export const webhooks = pgTable('webhooks', {
  name: identifier('name').primaryKey(),
  revision: integer('revision').notNull(),
  spec: json('spec').$type<WebhookSpec>().notNull(),
  secret: text('secret').notNull(),
  /** Every event up to this one was delivered, or was not asked for. */
  position: bigint('position', { mode: 'number' }).notNull(),
  /** Identifies the one hub that may send, until `leasedUntil`. */
  lease: text('lease'),
  leasedUntil: instant('leased_until'),
  deliveredAt: instant('delivered_at'),
  /** The number of failures in a row. */
  failures: integer('failures').notNull().default(0),
  failingSince: instant('failing_since'),
  lastError: text('last_error'),
  retryAt: instant('retry_at'),
  /** When the receiver answered 410. Nothing is sent until the webhook is put again. */
  stoppedAt: instant('stopped_at'),
});

export type WebhookRow = typeof webhooks.$inferSelect;
