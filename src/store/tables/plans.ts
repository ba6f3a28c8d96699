import { index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { DocumentKind, PlanHeader, PlanReview, PlanSettings, Staleness } from '../../contract/index.ts';
import type { Footprint } from '../../domain/changes/footprint.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import { CASCADE, identifier, instant, json, NOW } from '../columns.ts';

/** A document of a plan. Its fields stay JSON text until they are needed, which takes a fraction of the memory. */
export interface PackedDocument {
  kind: DocumentKind;
  name: string;
  text: string;
}

/** What came of the last time that a stored plan was planned again. */
export interface Recheck {
  /** The approvals that the policies asked for. */
  required?: number;
  /** `asOf` stands for the writes and reports until then. After another, the plan may apply again. */
  stale?: Staleness & { asOf: string };
}

export const plans = pgTable(
  'plans',
  {
    id: identifier('id').primaryKey(),
    sequence: integer('sequence').notNull().unique().generatedByDefaultAsIdentity(),
    author: text('author').notNull(),
    tokenId: text('token_id'),
    /** The author's, which bounds what the plan reaches and prunes. */
    scope: json('scope').$type<Selector>().notNull(),
    settings: json('settings').$type<PlanSettings>().notNull(),
    counts: json('counts').$type<PlanHeader['counts']>().notNull(),
    approvals: json('approvals').$type<Approvals & { required: number }>().notNull(),
    review: json('review').$type<PlanReview>().notNull(),
    /** By resource, a digest of what the plan found and what it makes of it. */
    basis: json('basis').$type<Record<string, string>>().notNull(),
    /** By resource, the version that the plan found of some of those that it changes. */
    versions: json('versions').$type<Record<string, string>>().notNull().default({}),
    recheck: json('recheck').$type<Recheck>().notNull().default({}),
    footprint: json('footprint').$type<Footprint>(),
    createdAt: instant('created_at').notNull().default(NOW),
    expiresAt: instant('expires_at').notNull(),
    appliedAt: instant('applied_at'),
    appliedBy: text('applied_by'),
  },
  (table) => [index('plans_expiry').on(table.expiresAt)],
);

/** The documents as they were sent, credentials and all. No route returns them. */
export const planParts = pgTable(
  'plan_parts',
  {
    id: identifier('id').primaryKey(),
    /** Null until a plan takes it. */
    planId: identifier('plan_id').references(() => plans.id, CASCADE),
    author: text('author').notNull(),
    tokenId: text('token_id'),
    expiresAt: instant('expires_at').notNull(),
    documents: json('documents').$type<PackedDocument[]>().notNull(),
  },
  (table) => [index('plan_parts_plan').on(table.planId), index('plan_parts_expiry').on(table.expiresAt)],
);

export const owners = pgTable('owners', { name: identifier('name').primaryKey(), commit: text('commit') });

export const owned = pgTable(
  'owned',
  {
    kind: identifier('kind').$type<DocumentKind>().notNull(),
    name: identifier('name').notNull(),
    owner: identifier('owner')
      .notNull()
      .references(() => owners.name, CASCADE),
  },
  (table) => [primaryKey({ columns: [table.kind, table.name] }), index('owned_owner').on(table.owner)],
);

export type PlanRow = typeof plans.$inferSelect;
export type OwnedRow = typeof owned.$inferSelect;
