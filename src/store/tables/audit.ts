import { sql } from 'drizzle-orm';
import { bigint, boolean, index, integer, pgTable, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { AuditKind } from '../../contract/index.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import type { Provenance } from '../../domain/model/provenance.ts';
import type { Change } from '../../domain/model/verdict.ts';
import { identifier, instant, json, NOW, searchableJson } from '../columns.ts';
import { type Packed, usesColumn, usesIndex } from './contents.ts';

/** Neither holds a credential. */
export interface Diffs {
  redacted: Change[];
  /** Absent where the cluster has no variables. */
  withVars?: Change[];
}

/** An event with which a disruption of a cluster's nodes began, and that time. A query must repeat both to use the index. */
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
    /** Of a cluster's change. It is kept here, since the revisions go with the cluster. */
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
