// The queries of delivery: the clusters that wait or reboot, the hubs' uptime, the policies, and the work queue
// `wakeups`, which `hub/delivery/step.ts` explains.
import { and, eq, getTableColumns, isNotNull, isNull, lte, or, type SQL, sql } from 'drizzle-orm';
import type { Selector } from '../domain/cluster/selector.ts';
import { DUE_NOW, type Uptime } from '../domain/delivery/state.ts';
import type { NamedPolicy } from '../domain/model/policies.ts';
import { CLUSTER_ROW } from './cluster-rows.ts';
import { insertRows, isOneOf, labelsMatch, NO_LIMIT, nameList, prebuilt, selectRows } from './statements.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters } from './tables/clusters.ts';
import { policies, uptime, wakeups } from './tables/rollouts.ts';

const { single, ...times } = getTableColumns(uptime);
const UPTIME = prebuilt((builder) => builder.select(times).from(uptime));
const AWAITED_LIMIT = sql<string | null>`${clusters.wait}->>'limit'`;

function clustersWhere(db: Db, condition: SQL | undefined, limit = NO_LIMIT): Promise<ClusterRow[]> {
  return selectRows(db, (builder) =>
    builder.select(CLUSTER_ROW).from(clusters).where(condition).orderBy(clusters.name).limit(limit),
  );
}

/** The clusters in a procedure, and those whose newest revision waits for anything but a disruption limit. */
export function findWaitingClusters(db: Db): Promise<ClusterRow[]> {
  const waits = and(isNotNull(clusters.candidate), isNull(AWAITED_LIMIT));
  return clustersWhere(db, or(waits, isNotNull(clusters.procedure)));
}

/** The disruption limits that some cluster's newest revision waits for. */
export async function findAwaitedLimits(db: Db): Promise<string[]> {
  const rows = await db.selectDistinct({ limit: AWAITED_LIMIT }).from(clusters).where(isNotNull(clusters.candidate));
  return rows.flatMap(({ limit }) => limit ?? []);
}

export function findClustersUnderLimit(db: Db, limit: string, count: number): Promise<ClusterRow[]> {
  return clustersWhere(db, and(isNotNull(clusters.candidate), sql`${AWAITED_LIMIT} = ${limit}`), count);
}

/** The clusters whose newest revision or repair waits for a freeze or a disruption limit. */
export function findClustersHeldByPolicy(db: Db): Promise<ClusterRow[]> {
  const isHeld = sql`${clusters.wait}->>'held' in ('freeze', 'disruption-limit')`;
  return clustersWhere(db, isHeld);
}

/** The clusters whose procedure's next step waits for a paused rollout. */
export function findPausedProcedures(db: Db): Promise<ClusterRow[]> {
  return clustersWhere(db, and(isNotNull(clusters.procedure), sql`${clusters.wait}->>'held' = 'wave'`));
}

/** Makes the next step check every revision that waits for a limit, even if that limit is still full. */
export async function forgetAwaitedLimits(tx: Db): Promise<void> {
  await tx.execute(sql`update clusters set wait = wait - 'limit' where candidate is not null and wait ? 'limit'`);
}

/** The clusters that take a slot, as `needsSlot` defines it. */
export function findSlotOccupants(db: Db, scope: Selector = []): Promise<ClusterRow[]> {
  const reboots = and(isNotNull(clusters.disruption), sql`${clusters.disruption}::json->>'reboots' = 'true'`);
  const isBusy = and(isNotNull(clusters.busy), sql`${clusters.busy}::json->>'accepted' is null`);
  return clustersWhere(db, and(or(reboots, isBusy), labelsMatch(clusters.labels, scope)));
}

/** Marks every cluster's last report and poll as coming from a backup. */
export async function forgetContacts(tx: Db): Promise<void> {
  await tx.update(clusters).set({ awaitsReport: true, awaitsPoll: true, healthySince: null });
}

export async function findUptime(db: Db): Promise<Uptime | undefined> {
  const [row] = await UPTIME(db);
  return row;
}

/** Saves a heartbeat. If two hubs do so at once, the later of each time is kept. */
export async function saveUptime(db: Db, row: Uptime): Promise<void> {
  const set = {
    aliveUntil: sql`greatest(${uptime.aliveUntil}, excluded.alive_until)`,
    upSince: sql`greatest(${uptime.upSince}, excluded.up_since)`,
    outageSeconds: sql`case when excluded.up_since > ${uptime.upSince} then excluded.outage_seconds else ${uptime.outageSeconds} end`,
  };
  await db.insert(uptime).values(row).onConflictDoUpdate({ target: uptime.single, set });
}

const POLICIES = prebuilt((builder) => builder.select().from(policies).orderBy(policies.name));

export async function listPolicies(db: Db): Promise<NamedPolicy[]> {
  const rows = await POLICIES(db);
  return rows.map(({ spec, ...identity }) => ({ ...identity, ...spec }));
}

export async function savePolicy(tx: Db, { name, revision, ...spec }: NamedPolicy): Promise<void> {
  const set = { revision, spec };
  await tx
    .insert(policies)
    .values({ name, ...set })
    .onConflictDoUpdate({ target: policies.name, set });
}

export async function deletePolicy(tx: Db, name: string): Promise<void> {
  await tx.delete(policies).where(eq(policies.name, name));
}

/** The subject for all revisions and procedures that wait outside a rollout's moves. Every other is a rollout's id. */
export const UNSERVED = 'held';

const IS_MOVING = sql`r.state in ('running', 'rolling-back')`;

/** Schedules a step for each subject, at `dueAt` or at once. */
export function wake(db: Db, subjects: readonly string[], dueAt: string | null = null): Promise<void> {
  const rows = [...new Set(subjects)].map((subject) => ({ subject, dueAt }));
  return insertRows(db, wakeups, rows);
}

/**
 * A CTE named `marked`, which makes members due to be judged because their clusters were in contact. `contacts` is a
 * relation of `name` and `is_news`, which is true where the cluster's state changed. The caller has locked the
 * clusters, which guards their members' rows. Paused and aborted rollouts count, since they may yet be resumed or
 * rolled back. So does a member that is already due, since `unhold` clears its wait before it calls this.
 */
export function markingMembersOf(contacts: SQL): SQL {
  return sql`marked as (
    update rollout_members m set look_at = ${DUE_NOW}::text::timestamptz from ${contacts}, rollouts r
    where m.cluster = name and r.id = m.rollout_id
      and r.state in ('running', 'paused', 'rolling-back', 'aborted') and r.superseded_by is null
      and (m.state in ('released', 'failed') or is_news and (m.state in ('passed', 'reverted') or m.wait is not null)
        or is_news and m.look_at = ${DUE_NOW}::text::timestamptz
        or m.wait->>'until' is not null and not m.wait ? 'held')
    returning m.rollout_id, ${IS_MOVING} as is_moving)`;
}

/**
 * Wakes the rollouts of the `changed` clusters, and those that wait to hear from one of `heard`. True if it woke any.
 */
export async function wakeRolloutsOf(db: Db, changed: readonly string[], heard = changed): Promise<boolean> {
  if (heard.length === 0) return false;
  const contacts = sql`(select name, ${isOneOf(sql`name`, changed)} as is_news from unnest(${nameList(heard)}) as name) c`;
  const rows = await db.execute(sql`with ${markingMembersOf(contacts)}
    insert into wakeups (subject) select distinct rollout_id from marked where is_moving returning 1`);
  return (rows as unknown[]).length > 0;
}

/** Wakes every subject, for when a slot may have come free or a policy has changed. */
export async function wakeAll(db: Db): Promise<void> {
  await db.execute(sql`insert into wakeups (subject)
    select r.id from rollouts r where ${IS_MOVING} union all select ${UNSERVED}::text`);
}

export async function dueSubjects(db: Db, now: Date): Promise<string[]> {
  const { subject, dueAt } = wakeups;
  const isDue = or(isNull(dueAt), lte(dueAt, now.toISOString()));
  const rows = await db.selectDistinct({ subject }).from(wakeups).where(isDue);
  return rows.map((row) => row.subject);
}

/**
 * A step reads these ids before any other state and deletes them at its end, so a change that it missed keeps its row.
 */
export async function findWakeups(db: Db, subject: string): Promise<string[]> {
  const rows = await db.select({ id: wakeups.id }).from(wakeups).where(eq(wakeups.subject, subject));
  return rows.map(({ id }) => String(id));
}

export async function deleteWakeups(tx: Db, ids: readonly string[]): Promise<void> {
  await tx.execute(sql`delete from wakeups where id in (
    select id from wakeups where id = any(${nameList(ids)}::bigint[]) for update skip locked)`);
}
