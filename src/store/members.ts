import { and, count, eq, gt, inArray, sql } from 'drizzle-orm';
import type { MemberState } from '../contract/index.ts';
import type { Member } from '../domain/delivery/state.ts';
import { insertRows, isOneOf } from './bulk.ts';
import type { Db } from './store.ts';
import { members } from './tables/rollouts.ts';

export function saveMembers(tx: Db, rows: readonly Member[]): Promise<void> {
  return insertRows(
    tx,
    members,
    rows,
    sql`on conflict (rollout_id, cluster) do update set wave = excluded.wave, state = excluded.state,
      revision = excluded.revision, due_at = excluded.due_at, message = excluded.message,
      back_revision = excluded.back_revision, failure = excluded.failure, postponed = excluded.postponed`,
  );
}

export async function deleteMember(tx: Db, { rolloutId, cluster }: Member): Promise<void> {
  await tx.delete(members).where(and(eq(members.rolloutId, rolloutId), eq(members.cluster, cluster)));
}

export async function findMembers(db: Db, rolloutIds: readonly string[], names: readonly string[]): Promise<Member[]> {
  if (rolloutIds.length === 0) return [];
  return await db
    .select()
    .from(members)
    .where(and(isOneOf(members.rolloutId, rolloutIds), isOneOf(members.cluster, names)));
}

export interface MemberFilter {
  wave?: number;
  states?: readonly MemberState[];
  after?: string;
  limit: number;
}

export function listMembers(db: Db, rolloutId: string, filter: MemberFilter): Promise<Member[]> {
  return db
    .select()
    .from(members)
    .where(
      and(
        eq(members.rolloutId, rolloutId),
        filter.wave === undefined ? undefined : eq(members.wave, filter.wave),
        filter.states && inArray(members.state, [...filter.states]),
        filter.after ? gt(members.cluster, filter.after) : undefined,
      ),
    )
    .orderBy(members.cluster)
    .limit(filter.limit);
}

export interface MemberCount extends Pick<Member, 'rolloutId' | 'wave' | 'state'> {
  clusters: number;
}

export function countMembers(db: Db, rolloutIds: readonly string[]): Promise<MemberCount[]> {
  const { rolloutId, wave, state } = members;
  return db
    .select({ rolloutId, wave, state, clusters: count() })
    .from(members)
    .where(isOneOf(rolloutId, rolloutIds))
    .groupBy(rolloutId, wave, state);
}

/** Has the rollout's held clusters drafted anew at its next step. */
export async function forgetPostponed(tx: Db, rolloutId: string): Promise<void> {
  await tx.update(members).set({ postponed: null }).where(eq(members.rolloutId, rolloutId));
}
