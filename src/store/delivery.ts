// The state that delivery decides by.
import { and, count, getTableColumns, isNotNull, isNull, or, type SQL, sql } from 'drizzle-orm';
import type { Selector } from '../domain/cluster/selector.ts';
import type { Uptime } from '../domain/delivery/state.ts';
import { CLUSTER_ROW } from './clusters.ts';
import { prebuilt, selectRows } from './select.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters } from './tables/clusters.ts';
import { uptime } from './tables/delivery.ts';

const { single, ...times } = getTableColumns(uptime);
const UPTIME = prebuilt((builder) => builder.select(times).from(uptime));
const AWAITED_LIMIT = sql<string | null>`${clusters.wait}->>'limit'`;

function clustersWhere(db: Db, condition: SQL | undefined, limit = 2 ** 31 - 1): Promise<ClusterRow[]> {
  return selectRows(db, (builder) =>
    builder.select(CLUSTER_ROW).from(clusters).where(condition).orderBy(clusters.name).limit(limit),
  );
}

/** Those whose procedure has steps to come, or whose newest revision waits for anything but a disruption limit. */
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

/** Those whose newest revision, or whose repair, a freeze or a disruption limit holds. */
export function findClustersHeldByPolicy(db: Db): Promise<ClusterRow[]> {
  const isHeld = sql`${clusters.wait}->>'held' in ('freeze', 'disruption-limit')`;
  return clustersWhere(db, isHeld);
}

/** Those whose procedure's next step waits while a rollout is paused. */
export function findPausedProcedures(db: Db): Promise<ClusterRow[]> {
  return clustersWhere(db, and(isNotNull(clusters.procedure), sql`${clusters.wait}->>'held' = 'wave'`));
}

/** Has delivery look at them again, although their limit may still be full. */
export async function forgetAwaitedLimits(tx: Db): Promise<void> {
  await tx.execute(sql`update clusters set wait = wait - 'limit' where candidate is not null and wait ? 'limit'`);
}

/** Those that `needsPlace` is true of. */
export function findRebootingClusters(db: Db, scope: Selector = []): Promise<ClusterRow[]> {
  const reboots = and(isNotNull(clusters.disruption), sql`${clusters.disruption}::json->>'reboots' = 'true'`);
  const isBusy = and(isNotNull(clusters.busy), sql`${clusters.busy}::json->>'accepted' is null`);
  return clustersWhere(db, and(or(reboots, isBusy), selectedBy(clusters.labels, scope)));
}

export async function countFleet(db: Db): Promise<number> {
  const [row] = await db.select({ clusters: count() }).from(clusters);
  return row?.clusters ?? 0;
}

/** No report or poll from before a restore is relied on. */
export async function forgetContacts(tx: Db): Promise<void> {
  await tx.update(clusters).set({ awaitsReport: true, awaitsPoll: true, healthySince: null });
}

export async function findUptime(db: Db): Promise<Uptime | undefined> {
  const [row] = await UPTIME(db);
  return row;
}

/** Of two hubs that beat at once, neither takes back what the other saw. */
export async function saveUptime(db: Db, row: Uptime): Promise<void> {
  const set = {
    aliveUntil: sql`greatest(${uptime.aliveUntil}, excluded.alive_until)`,
    upSince: sql`greatest(${uptime.upSince}, excluded.up_since)`,
    outageSeconds: sql`case when excluded.up_since > ${uptime.upSince} then excluded.outage_seconds else ${uptime.outageSeconds} end`,
  };
  await db.insert(uptime).values(row).onConflictDoUpdate({ target: uptime.single, set });
}
