// What delivery has to look at, and when. A subject without a due row costs nothing.
import { eq, isNull, lte, or, type SQL, sql } from 'drizzle-orm';
import { AT_ONCE } from '../domain/delivery/state.ts';
import { insertRows, isOneOf, nameList } from './bulk.ts';
import type { Db } from './store.ts';
import { wakeups } from './tables/delivery.ts';

/** The subject that stands for the clusters whose newest revision waits. Every other is a rollout's id. */
export const HELD = 'held';

const IS_MOVING = sql`r.state in ('running', 'rolling-back')`;

export function wake(db: Db, subjects: readonly string[], dueAt: string | null = null): Promise<void> {
  const rows = [...new Set(subjects)].map((subject) => ({ subject, dueAt }));
  return insertRows(db, wakeups, rows);
}

/**
 * The query `marked`, which has steps look again at the clusters in `contacts`: a relation of `name` and `is_news`.
 * The clusters must be locked, as that is what guards their members' rows. A rollout that is stopped may yet go on.
 * A member that is due already counts too, since lifting a hold clears its wait before it comes here.
 */
export function markingMembersOf(contacts: SQL): SQL {
  return sql`marked as (
    update rollout_members m set look_at = ${AT_ONCE}::text::timestamptz from ${contacts}, rollouts r
    where m.cluster = name and r.id = m.rollout_id
      and r.state in ('running', 'paused', 'rolling-back', 'aborted') and r.superseded_by is null
      and (m.state in ('released', 'failed') or is_news and (m.state in ('passed', 'reverted') or m.wait is not null)
        or is_news and m.look_at = ${AT_ONCE}::text::timestamptz
        or m.wait->>'until' is not null and not m.wait ? 'held')
    returning m.rollout_id, ${IS_MOVING} as is_moving)`;
}

/** Wakes the rollouts of the `changed` clusters, and those that wait to hear from one of `heard`. True if there is one. */
export async function wakeRolloutsOf(db: Db, changed: readonly string[], heard = changed): Promise<boolean> {
  if (heard.length === 0) return false;
  const contacts = sql`(select name, ${isOneOf(sql`name`, changed)} as is_news from unnest(${nameList(heard)}) as name) c`;
  const rows = await db.execute(sql`with ${markingMembersOf(contacts)}
    insert into wakeups (subject) select distinct rollout_id from marked where is_moving returning 1`);
  return (rows as unknown[]).length > 0;
}

/** For when a place may have come free, or a policy has changed. */
export async function wakeAll(db: Db): Promise<void> {
  await db.execute(sql`insert into wakeups (subject)
    select r.id from rollouts r where ${IS_MOVING} union all select ${HELD}::text`);
}

export async function dueSubjects(db: Db, now: Date): Promise<string[]> {
  const { subject, dueAt } = wakeups;
  const isDue = or(isNull(dueAt), lte(dueAt, now.toISOString()));
  const rows = await db.selectDistinct({ subject }).from(wakeups).where(isDue);
  return rows.map((row) => row.subject);
}

/** Read these before the state that they are about, so that a change which that read missed keeps its row. */
export async function findWakeups(db: Db, subject: string): Promise<string[]> {
  const rows = await db.select({ id: wakeups.id }).from(wakeups).where(eq(wakeups.subject, subject));
  return rows.map(({ id }) => String(id));
}

export async function deleteWakeups(tx: Db, ids: readonly string[]): Promise<void> {
  await tx.execute(sql`delete from wakeups where id in (
    select id from wakeups where id = any(${nameList(ids)}::bigint[]) for update skip locked)`);
}
