import { sql } from 'drizzle-orm';
import { bigint, boolean, cidr, index, integer, pgTable, primaryKey, text, uniqueIndex } from 'drizzle-orm/pg-core';
import type { ClusterDocument, Labels, Observed } from '../domain/document.ts';
import type { Finding } from '../domain/finding.ts';
import type { MaintenanceWindow } from '../domain/fleet/window.ts';
import type { JsonObject } from '../domain/json.ts';
import type { Bundle, Condition, ObjectReport } from '../domain/protocol.ts';
import type {
  AuditKind,
  ClaimKind,
  Health,
  Hold,
  MemberState,
  ProfileSpec,
  Role,
  RolloutPolicy,
  RolloutState,
} from '../domain/resources.ts';
import type { Capacity, Impact, Rendered } from '../domain/verdict.ts';
import { identifier, instant, json, searchableJson } from './columns.ts';

const NOW = sql`now()`;
const CASCADE = { onDelete: 'cascade' } as const;

/** Profile name to revision. An entry counts only while it is above that profile's stable revision. */
export type Pins = Record<string, number>;

/** One narrow row holds all that polls, lists and rollouts ask of a cluster. */
export const clusters = pgTable(
  'clusters',
  {
    name: identifier('name').primaryKey(),
    uid: text('uid').notNull(),
    labels: searchableJson('labels').$type<Labels>().notNull(),
    release: text('release').notNull(),
    platform: text('platform'),
    pins: json('pins').$type<Pins>().notNull(),
    revision: integer('revision').notNull(),
    digest: text('digest').notNull(),
    servedRevision: integer('served_revision').notNull(),
    servedDigest: text('served_digest').notNull(),
    held: text('held').$type<Hold>(),
    heldUntilWindow: searchableJson('held_until_window').$type<MaintenanceWindow>(),
    appliedRevision: integer('applied_revision'),
    attemptedRevision: integer('attempted_revision'),
    health: text('health').$type<Health>().notNull().default('unknown'),
    healthySince: instant('healthy_since'),
    drifted: boolean('drifted').notNull().default(false),
    lastSeen: instant('last_seen'),
    createdAt: instant('created_at').notNull().default(NOW),
  },
  (table) => [
    index('clusters_held_until_window').on(table.heldUntilWindow).where(sql`${table.heldUntilWindow} is not null`),
  ],
);

/** The fields of a bundle that neither `rendered` nor another column holds. */
export type Delivery = Omit<Bundle, 'revision' | 'digest' | 'objects' | 'cloudConf'>;

export const revisions = pgTable(
  'revisions',
  {
    cluster: identifier('cluster')
      .notNull()
      .references(() => clusters.name, CASCADE),
    revision: integer('revision').notNull(),
    digest: text('digest').notNull(),
    actor: text('actor').notNull(),
    cause: text('cause').notNull(),
    holdsSecrets: boolean('holds_secrets').notNull(),
    createdAt: instant('created_at').notNull().default(NOW),
    document: json('document').$type<ClusterDocument>().notNull(),
    /** Null where no profile applies, so that `document` is the effective one. */
    layered: json('layered').$type<ClusterDocument>(),
    rendered: json('rendered').$type<Rendered>().notNull(),
    delivery: json('delivery').$type<Delivery>().notNull(),
    warnings: json('warnings').$type<Finding[]>().notNull(),
    impact: json('impact').$type<Impact>().notNull(),
    capacity: json('capacity').$type<Capacity>(),
  },
  (table) => [primaryKey({ columns: [table.cluster, table.revision] })],
);

export const reports = pgTable('reports', {
  cluster: identifier('cluster')
    .primaryKey()
    .references(() => clusters.name, CASCADE),
  conditions: json('conditions').$type<Condition[]>().notNull(),
  objects: json('objects').$type<ObjectReport[]>().notNull(),
  observed: json('observed').$type<Observed>(),
});

export const tokens = pgTable(
  'tokens',
  {
    id: identifier('id').primaryKey(),
    hash: identifier('hash').notNull().unique(),
    name: text('name').notNull(),
    role: text('role').$type<Role>().notNull(),
    selector: text('selector'),
    cluster: identifier('cluster').references(() => clusters.name, CASCADE),
    createdAt: instant('created_at').notNull().default(NOW),
    expiresAt: instant('expires_at'),
  },
  (table) => [index('tokens_cluster').on(table.cluster)],
);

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
    /** The revision that this event made is still stored, so the event outlives the age limit. */
    kept: boolean('kept').notNull(),
    detail: json('detail').$type<JsonObject>().notNull(),
  },
  (table) => [
    uniqueIndex('audit_position').on(table.position),
    index('audit_subject').on(table.name, table.revision),
    index('audit_expiring').on(table.at).where(sql`not ${table.kept}`),
  ],
);

export const counters = pgTable('counters', {
  name: identifier('name').primaryKey(),
  value: bigint('value', { mode: 'number' }).notNull(),
});

/** A deleted profile keeps its row, so that its revisions go on counting if the name is used again. */
export const profiles = pgTable('profiles', {
  name: identifier('name').primaryKey(),
  revision: integer('revision').notNull(),
  stableRevision: integer('stable_revision').notNull(),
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
    spec: json('spec').$type<ProfileSpec>(),
  },
  (table) => [primaryKey({ columns: [table.profile, table.revision] })],
);

export const rollouts = pgTable(
  'rollouts',
  {
    id: identifier('id').primaryKey(),
    sequence: integer('sequence').notNull().unique().generatedByDefaultAsIdentity(),
    profile: identifier('profile')
      .notNull()
      .references(() => profiles.name, CASCADE),
    profileRevision: integer('profile_revision').notNull(),
    /** Of the profile before and after: together they bound the clusters that it can reach. */
    selectors: json('selectors').$type<string[]>().notNull(),
    policy: json('policy').$type<RolloutPolicy>(),
    state: text('state').$type<RolloutState>().notNull(),
    reason: text('reason'),
    currentWave: integer('current_wave').notNull(),
    /** Someone aborted it with a rollback, or paused one, so a resume must not send the change forward again. */
    resumesBackward: boolean('resumes_backward').notNull().default(false),
    createdAt: instant('created_at').notNull().default(NOW),
    updatedAt: instant('updated_at').notNull().default(NOW),
  },
  (table) => [
    uniqueIndex('rollouts_one_open')
      .on(table.profile)
      .where(sql`${table.state} in ('running', 'paused', 'rolling-back')`),
  ],
);

export const members = pgTable(
  'rollout_members',
  {
    rolloutId: identifier('rollout_id')
      .notNull()
      .references(() => rollouts.id, CASCADE),
    cluster: identifier('cluster')
      .notNull()
      .references(() => clusters.name, CASCADE),
    wave: integer('wave').notNull(),
    state: text('state').$type<MemberState>().notNull(),
    /** The profile revision that a rollback returns to. */
    fromProfileRevision: integer('from_profile_revision').notNull(),
    /** The cluster revision that carries the change; null until it is released. */
    revision: integer('revision'),
    /** Pending: when to look again at a cluster that was held. Released: its deadline. */
    dueAt: instant('due_at'),
    message: text('message'),
  },
  (table) => [
    primaryKey({ columns: [table.rolloutId, table.cluster] }),
    index('rollout_members_state').on(table.rolloutId, table.state, table.wave),
    index('rollout_members_cluster').on(table.cluster),
  ],
);

/** A row to lock: writers of one domain take turns, or two could each block the other's second range. */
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
    /** Claims with the same value here may overlap: `*` for machine networks, else the cluster. */
    sharedWith: identifier('shared_with').notNull(),
    pool: identifier('pool').references(() => pools.name),
    purpose: identifier('purpose'),
  },
  (table) => [
    index('claims_cluster').on(table.cluster),
    uniqueIndex('claims_allocation').on(table.pool, table.cluster, table.purpose).where(sql`${table.pool} is not null`),
  ],
);

/** Parents before children. */
export const ALL_TABLES = [
  clusters,
  revisions,
  reports,
  tokens,
  audit,
  counters,
  profiles,
  profileRevisions,
  rollouts,
  members,
  domains,
  pools,
  claims,
];

export type ClusterRow = typeof clusters.$inferSelect;
export type RevisionRow = typeof revisions.$inferSelect;
export type RolloutRow = typeof rollouts.$inferSelect;
export type MemberRow = typeof members.$inferSelect;
export type ClaimRow = typeof claims.$inferSelect;
export type PoolRow = typeof pools.$inferSelect;
