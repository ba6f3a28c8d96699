// Webhooks, each with its position in the audit feed, and the mark up to which silent clusters have been announced.
import { and, eq, gte, isNull, lt, lte, or, type SQL, sql } from 'drizzle-orm';
import type { PgColumn } from 'drizzle-orm/pg-core';
import type { Condition } from '../contract/protocol.ts';
import type { Db } from './store.ts';
import { counters, type WebhookRow, webhooks } from './tables/audit.ts';
import { type ClusterRow, clusters, reports } from './tables/clusters.ts';
import { NOW, secondsFromNow } from './tables/columns.ts';

export function listWebhooks(db: Db): Promise<WebhookRow[]> {
  return db.select().from(webhooks).orderBy(webhooks.name);
}

export async function hasWebhooks(db: Db): Promise<boolean> {
  return (await db.select({ name: webhooks.name }).from(webhooks).limit(1)).length > 0;
}

/** An existing webhook keeps its position in the feed, and is tried again at once even if it had stopped. */
export async function saveWebhook(tx: Db, row: typeof webhooks.$inferInsert): Promise<void> {
  const { revision, spec, secret } = row;
  const set = { revision, spec, secret, retryAt: null, stoppedAt: null };
  await tx.insert(webhooks).values(row).onConflictDoUpdate({ target: webhooks.name, set });
}

export async function deleteWebhook(tx: Db, name: string): Promise<void> {
  await tx.delete(webhooks).where(eq(webhooks.name, name));
}

const hasPassed = (time: PgColumn): SQL | undefined => or(isNull(time), lte(time, NOW));

/** Leases each webhook that is behind `head`, is neither stopped nor backing off, and has no other sender. */
export function leaseWebhooks(db: Db, head: number, lease: string, seconds: number): Promise<WebhookRow[]> {
  const due = db
    .select({ name: webhooks.name })
    .from(webhooks)
    .where(
      and(
        lt(webhooks.position, head),
        isNull(webhooks.stoppedAt),
        hasPassed(webhooks.leasedUntil),
        hasPassed(webhooks.retryAt),
      ),
    )
    .for('update', { skipLocked: true });
  return db
    .update(webhooks)
    .set({ lease, leasedUntil: secondsFromNow(seconds) })
    .where(sql`${webhooks.name} = any(array${due})`)
    .returning();
}

const leased = ({ name, lease }: WebhookRow): SQL | undefined =>
  and(eq(webhooks.name, name), sql`${webhooks.lease} = ${lease}`);
const RELEASED = { lease: null, leasedUntil: null };
const NO_FAILURE = { failures: 0, failingSince: null, lastError: null, retryAt: null };

/** Records a delivery and renews the lease. It returns the present row, unless the webhook or the lease has gone. */
export async function noteDelivery(
  db: Db,
  row: WebhookRow,
  position: number,
  seconds: number,
): Promise<WebhookRow | undefined> {
  const set = { ...NO_FAILURE, position, deliveredAt: NOW, leasedUntil: secondsFromNow(seconds) };
  const [current] = await db.update(webhooks).set(set).where(leased(row)).returning();
  return current;
}

/** Records a failure and ends the lease. A webhook that was changed meanwhile neither waits nor stops. */
export async function noteFailure(db: Db, row: WebhookRow, lastError: string, wait: number | 'stop'): Promise<void> {
  const failures = sql`${webhooks.failures} + 1`;
  const failingSince = sql`coalesce(${webhooks.failingSince}, now())`;
  const ifUnchanged = (time: SQL): SQL => sql`case when ${webhooks.revision} = ${row.revision} then ${time} end`;
  const next =
    wait === 'stop' ? { stoppedAt: ifUnchanged(NOW), retryAt: null } : { retryAt: ifUnchanged(secondsFromNow(wait)) };
  await db
    .update(webhooks)
    .set({ ...RELEASED, failures, failingSince, lastError, ...next })
    .where(leased(row));
}

/** Ends the lease. `caughtUpTo` skips the events that this revision of the webhook did not ask for. */
export async function releaseWebhook(db: Db, row: WebhookRow, caughtUpTo?: number): Promise<void> {
  const position = sql`case when ${webhooks.revision} = ${row.revision} then ${caughtUpTo} else ${webhooks.position} end`;
  await db
    .update(webhooks)
    .set({ ...RELEASED, ...(caughtUpTo !== undefined && { ...NO_FAILURE, position }) })
    .where(leased(row));
}

/** The counter with a time in milliseconds. Each cluster that was last seen before it has been announced as silent. */
const SILENCE_MARK = 'silence';

/** Returns undefined while another hub has locked the mark. */
export async function lockSilenceMark(tx: Db): Promise<Date | undefined> {
  const [row] = await tx
    .select()
    .from(counters)
    .where(eq(counters.name, SILENCE_MARK))
    .for('update', { skipLocked: true });
  return row && new Date(row.value);
}

export async function saveSilenceMark(tx: Db, mark: Date): Promise<void> {
  const value = mark.getTime();
  await tx
    .insert(counters)
    .values({ name: SILENCE_MARK, value })
    .onConflictDoUpdate({ target: counters.name, set: { value } });
}

export function lastSeenBetween(
  db: Db,
  from: Date,
  to: Date,
): Promise<(Pick<ClusterRow, 'name' | 'labels' | 'lastSeen'> & { conditions: Condition[] | null })[]> {
  const { name, labels, lastSeen } = clusters;
  const at = (time: Date) => sql`${time.toISOString()}::text::timestamptz`;
  return db
    .select({ name, labels, lastSeen, conditions: reports.conditions })
    .from(clusters)
    .leftJoin(reports, eq(reports.cluster, name))
    .where(and(gte(lastSeen, at(from)), lt(lastSeen, at(to))))
    .orderBy(name);
}
