// The tables of delivery. `StoredRollout` and `domain/delivery/state.ts` explain the columns that have no comment here.
import { sql } from 'drizzle-orm';
import { bigint, boolean, check, index, integer, pgTable, primaryKey, text } from 'drizzle-orm/pg-core';
import type { MemberState, RolloutPolicy, RolloutState } from '../../contract/index.ts';
import type { MemberChange, Membership, ValueHashes, Wait } from '../../domain/delivery/state.ts';
import type { SilenceCheck } from '../../domain/delivery/summary.ts';
import type { FieldChange } from '../../domain/json/diff.ts';
import type { PolicySpec, RolloutApprovals } from '../../domain/model/policies.ts';
import type { Preview, RolloutImpact } from '../../domain/model/profiles.ts';
import type { Author } from '../../domain/model/provenance.ts';
import type { ProfileRevisions, StoredRollout } from '../../domain/profiles/catalog.ts';
import { profiles } from './changes.ts';
import { clusters } from './clusters.ts';
import { CASCADE, identifier, instant, json, NOW, searchableJson } from './columns.ts';

export const rollouts = pgTable('rollouts', {
  id: identifier('id').primaryKey(),
  sequence: integer('sequence').notNull().unique().generatedByDefaultAsIdentity(),
  profile: identifier('profile')
    .notNull()
    .references(() => profiles.name, CASCADE),
  profiles: searchableJson('profiles').$type<ProfileRevisions>().notNull(),
  superseded: json('superseded').$type<StoredRollout['superseded']>().notNull().default({}),
  supersededBy: identifier('superseded_by'),
  isUndo: boolean('is_undo').notNull().default(false),
  /** The selectors of its profiles before and after, which together bound the clusters that it can reach. */
  selectors: json('selectors').$type<string[]>().notNull(),
  policy: json('policy').$type<RolloutPolicy>(),
  impact: json('impact').$type<RolloutImpact>(),
  /** What its plan showed, without the values of variables. Null where that was not recorded. */
  change: json('change').$type<Preview>(),
  state: text('state').$type<RolloutState>().notNull(),
  reason: text('reason'),
  /** The author of its revisions. Null where that was not recorded. */
  author: json('author').$type<Author>(),
  /** Who asked for the rollback, and so is the author of its revisions. Null where the hub started it. */
  turnedBackBy: json('turned_back_by').$type<Author>(),
  currentWave: integer('current_wave').notNull(),
  resumesBackward: boolean('resumes_backward').notNull().default(false),
  allAtOnce: boolean('all_at_once').notNull().default(false),
  resumedAt: instant('resumed_at'),
  /** A command has changed what the members wait for. It does not lock them, so the next step clears their waits. */
  hasStaleWaits: boolean('has_stale_waits').notNull().default(false),
  silenceCheck: json('silence_check').$type<SilenceCheck>(),
  approvals: json('approvals').$type<RolloutApprovals>().notNull().default({ authors: [], given: [] }),
  awaitsApproval: integer('awaits_approval'),
  urgent: boolean('urgent').notNull().default(false),
  createdAt: instant('created_at').notNull().default(NOW),
  updatedAt: instant('updated_at').notNull().default(NOW),
});

// Until the next ANALYZE, Postgres believes that a new rollout has no members. Any index that starts with `rollout_id`
// then looks as good as the right one, although it may read them all. So steps query by the following two expressions,
// each of which only one index has.

/** Equal for the members of one `MemberGroup`. It starts with the rollout's id and a space. */
export const GROUP_KEY = sql`(rollout_id || ' ' || wave::text || ' ' || state || ' '
  || (moved_at is not null)::integer::text || (back_revision is not null)::integer::text
  || (failure is not null)::integer::text || coalesce(hashtextextended(wait::text, 0)::text, ''))`;
/** The rollout's id as an expression, which only the index of due members has. */
export const DUE_KEY = sql`(rollout_id || '')`;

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
    revision: integer('revision'),
    backRevision: integer('back_revision'),
    movedAt: instant('moved_at'),
    dueAt: instant('due_at'),
    lookAt: instant('look_at'),
    wait: searchableJson('wait').$type<Wait>(),
    message: text('message'),
    failure: text('failure'),
    overridden: boolean('overridden').notNull().default(false),
    secondsToHealth: integer('seconds_to_health'),
    shown: json('shown').$type<Membership['shown']>().notNull().default({ with: {}, without: {} }),
    brought: json('brought').$type<ValueHashes>(),
    change: json('change').$type<MemberChange>(),
    edits: json('edits').$type<FieldChange[]>(),
  },
  (table) => [
    primaryKey({ columns: [table.rolloutId, table.cluster] }),
    index('rollout_members_group').on(GROUP_KEY, table.cluster),
    index('rollout_members_due').on(DUE_KEY, table.lookAt).where(sql`${table.lookAt} is not null`),
    index('rollout_members_cluster').on(table.cluster),
  ],
);

export type RolloutRow = Omit<typeof rollouts.$inferSelect, 'change'>;

export const policies = pgTable('policies', {
  name: identifier('name').primaryKey(),
  revision: integer('revision').notNull(),
  spec: json('spec').$type<PolicySpec>().notNull(),
});

/** Delivery's work queue. Writers only insert rows, so none waits for another. */
export const wakeups = pgTable(
  'wakeups',
  {
    id: bigint('id', { mode: 'number' }).primaryKey().generatedByDefaultAsIdentity(),
    /** A rollout's id, or the value of `UNSERVED`. */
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
