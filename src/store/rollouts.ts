// Rollouts' own rows. `members.ts` and `member-summary.ts` have their members.
import { and, count, desc, eq, getTableColumns, inArray, lt, notInArray, sql } from 'drizzle-orm';
import { OPEN_ROLLOUT_STATES, type Preview, type RolloutState } from '../contract/index.ts';
import { isOneOf, NO_LIMIT } from './statements.ts';
import type { Db } from './store.ts';
import { secondsFromNow } from './tables/columns.ts';
import { type RolloutRow, rollouts } from './tables/rollouts.ts';

const { change, ...ROW } = getTableColumns(rollouts);

type NewRollout = typeof rollouts.$inferInsert;
export type RolloutUpdate = Partial<Omit<NewRollout, 'id'>>;

export async function insertRollout(tx: Db, rollout: NewRollout): Promise<void> {
  await tx.insert(rollouts).values(rollout);
}

export async function updateRollout(tx: Db, id: string, update: RolloutUpdate): Promise<void> {
  await tx
    .update(rollouts)
    .set({ ...update, updatedAt: sql`now()` })
    .where(eq(rollouts.id, id));
}

/** This only caches a query's result, so `updatedAt` stays. */
export async function saveSilenceCheck(tx: Db, id: string, silenceCheck: RolloutRow['silenceCheck']): Promise<void> {
  await tx.update(rollouts).set({ silenceCheck }).where(eq(rollouts.id, id));
}

/** What the rollout's plan showed. */
export async function findChange(db: Db, id: string): Promise<Preview | null> {
  const [row] = await db.select({ change }).from(rollouts).where(eq(rollouts.id, id));
  return row?.change ?? null;
}

export function findRollouts(db: Db, ids: readonly string[]): Promise<RolloutRow[]> {
  return db.select(ROW).from(rollouts).where(isOneOf(rollouts.id, ids));
}

/** Finds those of the rollouts that delete their own profile. */
export async function findDeletions(db: Db, ids: readonly string[]): Promise<Set<string>> {
  const deletes = sql`exists (select from profile_revisions p
    where p.profile = rollouts.profile and p.revision = (rollouts.profiles->>p.profile)::integer
      and coalesce(json_typeof(p.spec), 'null') = 'null')`;
  const rows = await db
    .select({ id: rollouts.id })
    .from(rollouts)
    .where(and(isOneOf(rollouts.id, ids), deletes));
  return new Set(rows.map(({ id }) => id));
}

interface RolloutFilter {
  /** Matches any of a rollout's profiles. */
  profile?: string;
  states?: readonly RolloutState[];
  before?: number;
  limit?: number;
}

/** Newest first. */
export function listRollouts(db: Db, filter: RolloutFilter): Promise<RolloutRow[]> {
  return db
    .select(ROW)
    .from(rollouts)
    .where(
      and(
        filter.profile ? sql`${rollouts.profiles} ? ${filter.profile}` : undefined,
        filter.states && inArray(rollouts.state, [...filter.states]),
        filter.before === undefined ? undefined : lt(rollouts.sequence, filter.before),
      ),
    )
    .orderBy(desc(rollouts.sequence))
    .limit(filter.limit ?? NO_LIMIT);
}

/** Deletes one old rollout for each call, since its members go with it. A profile's newest rollout stays. */
export async function pruneRollouts(db: Db, maxAgeSeconds: number): Promise<void> {
  const expired = db
    .select({ id: rollouts.id })
    .from(rollouts)
    .where(
      and(
        notInArray(rollouts.state, [...OPEN_ROLLOUT_STATES]),
        lt(rollouts.updatedAt, secondsFromNow(-maxAgeSeconds)),
        sql`not exists (select from profiles where rollout_id = rollouts.id)`,
      ),
    )
    .limit(1);
  await db.delete(rollouts).where(inArray(rollouts.id, expired));
}

/** Counts only the open rollouts. */
export function countRolloutsByState(db: Db): Promise<{ state: RolloutState; rollouts: number }[]> {
  return db
    .select({ state: rollouts.state, rollouts: count() })
    .from(rollouts)
    .where(inArray(rollouts.state, [...OPEN_ROLLOUT_STATES]))
    .groupBy(rollouts.state);
}
