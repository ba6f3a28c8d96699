// The state that delivery decides by.
import { and, eq, getTableColumns, isNotNull, or, type SQL, sql } from 'drizzle-orm';
import type { Selector } from '../domain/cluster/selector.ts';
import type { FleetCluster, Uptime } from '../domain/delivery/state.ts';
import { prebuilt, selectRows } from './select.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { clusters } from './tables/clusters.ts';
import { uptime } from './tables/delivery.ts';
import { members } from './tables/rollouts.ts';

const { uid, release, platform, pins, drifted, heldUntilWindow, ...state } = getTableColumns(clusters);
export const CLUSTER_STATE = state;
const { single, ...times } = getTableColumns(uptime);
const UPTIME = prebuilt((builder) => builder.select(times).from(uptime));

function clustersWhere(db: Db, condition: SQL | undefined): Promise<FleetCluster[]> {
  return selectRows(db, (builder) =>
    builder.select(CLUSTER_STATE).from(clusters).where(condition).orderBy(clusters.name),
  );
}

/** Those whose newest revision waits, or whose procedure has steps to come. */
export function findHeldClusters(db: Db): Promise<FleetCluster[]> {
  return clustersWhere(db, or(isNotNull(clusters.held), isNotNull(clusters.procedure)));
}

export function findDisruptedClusters(db: Db, scope: Selector = []): Promise<FleetCluster[]> {
  return clustersWhere(db, and(isNotNull(clusters.disruption), selectedBy(clusters.labels, scope)));
}

export function findMembersInProcedure(db: Db, rolloutId: string): Promise<FleetCluster[]> {
  const names = db.select({ name: members.cluster }).from(members).where(eq(members.rolloutId, rolloutId));
  return clustersWhere(db, and(sql`${clusters.name} in ${names}`, isNotNull(clusters.procedure)));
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
    restoredAt: sql`greatest(${uptime.restoredAt}, excluded.restored_at)`,
  };
  await db.insert(uptime).values(row).onConflictDoUpdate({ target: uptime.single, set });
}
