import { and, count, eq, gt, inArray, isNotNull, isNull, lte, ne, or, sql } from 'drizzle-orm';
import type { MemberState, RolloutPolicy } from '../domain/resources.ts';
import { insertRows, isOneOf, rowsOf } from './bulk.ts';
import { secondsFromNow } from './columns.ts';
import type { Db } from './store.ts';
import { type MemberRow, members } from './tables.ts';

export function saveMembers(tx: Db, rows: readonly MemberRow[]): Promise<void> {
  return insertRows(
    tx,
    members,
    rows,
    sql`on conflict (rollout_id, cluster) do update set wave = excluded.wave, state = excluded.state,
      revision = excluded.revision, due_at = excluded.due_at, message = excluded.message`,
  );
}

export async function deleteMember(tx: Db, { rolloutId, cluster }: MemberRow): Promise<void> {
  await tx.delete(members).where(and(eq(members.rolloutId, rolloutId), eq(members.cluster, cluster)));
}

export async function findMembers(
  db: Db,
  rolloutIds: readonly string[],
  names: readonly string[],
): Promise<MemberRow[]> {
  if (rolloutIds.length === 0) return [];
  return await db
    .select()
    .from(members)
    .where(and(isOneOf(members.rolloutId, rolloutIds), isOneOf(members.cluster, names)));
}

export interface MemberFilter {
  wave?: number;
  state?: MemberState;
  /** Only those that got the change and still have it. */
  moved?: boolean;
  /** Only those that never got it. */
  unmoved?: boolean;
  /** Only those that are not set aside until later. */
  due?: boolean;
  after?: string;
  limit: number;
}

export function listMembers(db: Db, rolloutId: string, filter: MemberFilter): Promise<MemberRow[]> {
  return db
    .select()
    .from(members)
    .where(
      and(
        eq(members.rolloutId, rolloutId),
        filter.wave === undefined ? undefined : eq(members.wave, filter.wave),
        filter.state ? eq(members.state, filter.state) : undefined,
        filter.moved ? and(isNotNull(members.revision), ne(members.state, 'reverted')) : undefined,
        filter.unmoved ? isNull(members.revision) : undefined,
        filter.due ? or(isNull(members.dueAt), lte(members.dueAt, sql`now()`)) : undefined,
        filter.after ? gt(members.cluster, filter.after) : undefined,
      ),
    )
    .orderBy(members.cluster)
    .limit(filter.limit);
}

export interface MemberCount extends Pick<MemberRow, 'rolloutId' | 'wave' | 'state'> {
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

export interface Gate extends Pick<RolloutPolicy, 'soakSeconds'> {
  /** How far into the soak the agent must have been heard from. */
  heardAfterSeconds: number;
  silentAfterSeconds: number;
}

/**
 * Passes or fails the released clusters, and fails those of the current wave that turned bad after passing.
 * Only a report about the member's revision, or a later one that was served, counts either way.
 */
export async function judgeMembers(tx: Db, rolloutId: string, wave: number, gate: Gate): Promise<number> {
  const rows = await rowsOf(
    tx,
    sql`with seen as (
        select m.cluster, m.state, m.due_at, c.health, c.healthy_since, c.last_seen,
          coalesce(c.last_seen >= ${secondsFromNow(-gate.silentAfterSeconds)}, false) as heard,
          coalesce(c.applied_revision between m.revision and c.served_revision, false) as applied,
          coalesce(c.attempted_revision between m.revision and c.served_revision, false) as attempted
        from rollout_members m join clusters c on c.name = m.cluster
        where m.rollout_id = ${rolloutId} and (m.state = 'released' or (m.state = 'passed' and m.wave = ${wave}))
      ), judged as (
        select cluster, state, case
          when (applied or attempted) and health in ('degraded', 'unavailable') then 'It reports itself ' || health
          when state = 'passed' then null
          when applied and heard and health = 'healthy' then case
            when healthy_since <= ${secondsFromNow(-gate.soakSeconds)}
              and last_seen >= healthy_since + make_interval(secs => ${gate.heardAfterSeconds}) then 'passed' end
          when due_at > now() then null
          when not heard then 'Its agent was silent at the deadline'
          when not applied then 'It had not applied the change by the deadline'
          else 'It was not healthy by the deadline' end as outcome
        from seen)
      update rollout_members m
      set state = case outcome when 'passed' then 'passed' else 'failed' end, message = nullif(outcome, 'passed')
      from judged where m.rollout_id = ${rolloutId} and m.cluster = judged.cluster and outcome is not null
      returning 1`,
  );
  return rows.length;
}

export async function skipFailedMembers(tx: Db, rolloutId: string): Promise<void> {
  await tx
    .update(members)
    .set({ state: 'skipped' })
    .where(and(eq(members.rolloutId, rolloutId), eq(members.state, 'failed')));
}

/** Gives every cluster that has not passed a new chance, and a new deadline where it has the change. */
export async function reopenMembers(tx: Db, rolloutId: string, deadlineSeconds: number): Promise<void> {
  const hasChange = sql`${members.revision} is not null and ${members.state} <> 'reverted'`;
  await tx
    .update(members)
    .set({
      state: sql`case when ${hasChange} then 'released' else 'pending' end`,
      revision: sql`case when ${hasChange} then ${members.revision} end`,
      dueAt: sql`case when ${hasChange} then ${secondsFromNow(deadlineSeconds)} end`,
      message: null,
    })
    .where(and(eq(members.rolloutId, rolloutId), inArray(members.state, ['released', 'failed', 'reverted'])));
}

export async function isAnyWatched(db: Db, names: readonly string[]): Promise<boolean> {
  const rows = await rowsOf(
    db,
    sql`select 1 from rollouts r join rollout_members m on m.rollout_id = r.id
      where r.state = 'running' and m.state in ('released', 'passed') and ${isOneOf(sql`m.cluster`, names)} limit 1`,
  );
  return rows.length > 0;
}
