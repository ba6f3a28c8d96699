// Profiles, stored plans, and the owners of the resources that plans manage.
import { boolean, index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type {
  DocumentKind,
  PlanHeader,
  PlanReview,
  PlanSettings,
  ProfileSpec,
  Staleness,
} from '../../contract/index.ts';
import type { Footprint } from '../../domain/changes/change.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import type { Provenance } from '../../domain/model/provenance.ts';
import { CASCADE, identifier, instant, json, NOW, type Packed, usesColumn, usesIndex } from './columns.ts';

type PackedSpec = Omit<ProfileSpec, 'config'> & { config: Packed<ProfileSpec['config']> };

/** A deleted profile keeps its row, so that its revisions go on counting if the name is used again. */
export const profiles = pgTable('profiles', {
  name: identifier('name').primaryKey(),
  revision: integer('revision').notNull(),
  stableRevision: integer('stable_revision').notNull(),
  /** The rollout that brings the newest revision: its own, or one that has superseded that. */
  rolloutId: identifier('rollout_id'),
});

export const profileRevisions = pgTable(
  'profile_revisions',
  {
    profile: identifier('profile')
      .notNull()
      .references(() => profiles.name, CASCADE),
    revision: integer('revision').notNull(),
    /** Null for a deletion. */
    spec: json('spec').$type<PackedSpec>(),
    uses: usesColumn('uses'),
    /** The rollout that was made with it. */
    rolloutId: identifier('rollout_id'),
    /** True while some cluster has this revision or may get it. Only those revisions are loaded. */
    inUse: boolean('in_use').notNull().default(true),
    /**
     * The revision that was stable when this one was made. This and the later columns are null where they are unknown.
     */
    replaces: integer('replaces'),
    actor: text('actor'),
    cause: text('cause'),
    createdAt: instant('created_at'),
    provenance: json('provenance').$type<Provenance>(),
  },
  (table) => [primaryKey({ columns: [table.profile, table.revision] }), usesIndex('profile_revisions', table.uses)],
);

/** The footprints of the change sets that are running or waiting to. `fleet-lock.ts` explains them. */
export const footprints = pgTable('footprints', {
  id: identifier('id').primaryKey(),
  footprint: json('footprint').$type<Footprint>().notNull(),
  createdAt: instant('created_at').notNull().default(NOW),
});

/** A document of a plan. Its fields stay JSON text until they are needed, which takes a fraction of the memory. */
export interface PackedDocument {
  kind: DocumentKind;
  name: string;
  text: string;
}

/** The result of a stored plan's latest dry run. */
export interface Recheck {
  /** The approvals that the policies asked for. */
  required?: number;
  /**
   * Why the plan no longer applied. `asOf` identifies the last write or report then, and a later one may change that.
   */
  stale?: Staleness & { asOf: string };
}

export const plans = pgTable(
  'plans',
  {
    id: identifier('id').primaryKey(),
    sequence: integer('sequence').notNull().unique().generatedByDefaultAsIdentity(),
    author: text('author').notNull(),
    tokenId: text('token_id'),
    /** The author's selector, which bounds what the plan reaches and prunes. */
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
