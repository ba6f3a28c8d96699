import { and, count, desc, eq, inArray, lt, notInArray, sql } from 'drizzle-orm';
import { OPEN_ROLLOUT_STATES, type RolloutState } from '../domain/resources.ts';
import { secondsFromNow } from './columns.ts';
import type { Db } from './store.ts';
import { type RolloutRow, rollouts } from './tables.ts';

export type NewRollout = Omit<RolloutRow, 'sequence' | 'resumesBackward' | 'createdAt' | 'updatedAt'>;

export async function insertRollout(tx: Db, rollout: NewRollout): Promise<void> {
  await tx.insert(rollouts).values(rollout);
}

export async function updateRollout(
  tx: Db,
  id: string,
  change: Partial<Pick<RolloutRow, 'state' | 'reason' | 'currentWave' | 'resumesBackward'>>,
): Promise<void> {
  await tx
    .update(rollouts)
    .set({ ...change, updatedAt: sql`now()` })
    .where(eq(rollouts.id, id));
}

export interface RolloutFilter {
  id?: string;
  profile?: string;
  states?: readonly RolloutState[];
  before?: number;
  limit: number;
}

/** Newest first. */
export function listRollouts(db: Db, filter: RolloutFilter): Promise<RolloutRow[]> {
  return db
    .select()
    .from(rollouts)
    .where(
      and(
        filter.id ? eq(rollouts.id, filter.id) : undefined,
        filter.profile ? eq(rollouts.profile, filter.profile) : undefined,
        filter.states && inArray(rollouts.state, [...filter.states]),
        filter.before === undefined ? undefined : lt(rollouts.sequence, filter.before),
      ),
    )
    .orderBy(desc(rollouts.sequence))
    .limit(filter.limit);
}

/** One at a time, since each takes its members along. A profile's newest rollout stays. */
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

/** Open ones only. */
export function countRolloutsByState(db: Db): Promise<{ state: RolloutState; rollouts: number }[]> {
  return db
    .select({ state: rollouts.state, rollouts: count() })
    .from(rollouts)
    .where(inArray(rollouts.state, [...OPEN_ROLLOUT_STATES]))
    .groupBy(rollouts.state);
}
