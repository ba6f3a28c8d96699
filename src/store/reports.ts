import { eq, sql } from 'drizzle-orm';
import type { Reported } from '../domain/delivery/state.ts';
import { POOLS_PAUSED } from '../domain/model/constants.ts';
import { insertRows, isOneOf, rowsOf, updateRows } from './bulk.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters, reports } from './tables/clusters.ts';

export type ReportRow = typeof reports.$inferSelect;
export type ReportSummary = Reported & Pick<ClusterRow, 'name' | 'wait' | 'disruption' | 'procedure'>;

export async function findReport(db: Db, cluster: string): Promise<ReportRow | undefined> {
  const [row] = await db.select().from(reports).where(eq(reports.cluster, cluster));
  return row;
}

/** The objects that the agent last found not to be as its bundle has them. One that waits for its CRD was never there. */
export async function findDifferingObjects(db: Db, cluster: string): Promise<ReportRow['objects']> {
  const objects = (await findReport(db, cluster))?.objects ?? [];
  return objects.filter(
    ({ state, paths }) => state === 'Differs' || state === 'Skipped' || (state === 'Failed' && paths),
  );
}

/** What the next report of a cluster is compared with. */
export type LastReport = Pick<ReportRow, 'conditions' | 'undone' | 'nodes' | 'enforcedRevision'>;

export async function findLastReports(db: Db, names: readonly string[]): Promise<Map<string, LastReport>> {
  const { cluster, conditions, undone, nodes, enforcedRevision } = reports;
  const rows = await db
    .select({ cluster, conditions, undone, nodes, enforcedRevision })
    .from(reports)
    .where(isOneOf(reports.cluster, names));
  return new Map(rows.map((row) => [row.cluster, row]));
}

export async function saveReports(
  tx: Db,
  summaries: readonly ReportSummary[],
  details: readonly Omit<ReportRow, 'facts'>[],
): Promise<void> {
  if (summaries.length === 0) return;
  await updateRows(tx, clusters, [clusters.name], summaries);
  await insertRows(
    tx,
    reports,
    details,
    sql`on conflict (cluster) do update set conditions = excluded.conditions, objects = excluded.objects,
      agent = excluded.agent, nodes = excluded.nodes, undone = coalesce(excluded.undone, reports.undone),
      enforced_revision = excluded.enforced_revision, observed = coalesce(excluded.observed, reports.observed)`,
  );
}

/** The clusters whose agent paused the pools before this time, and has not reported lifting that. */
export async function countPoolsPausedSince(db: Db, time: Date): Promise<number> {
  const [row] = await rowsOf<[number]>(
    db,
    sql`select count(*)::integer from reports where strpos(conditions::text, ${POOLS_PAUSED}) > 0 and exists (
      select from json_array_elements(conditions) reported where reported->>'type' = ${POOLS_PAUSED}
        and (reported->>'lastTransitionTime')::timestamptz < ${time.toISOString()}::text::timestamptz)`,
  );
  return row?.[0] ?? 0;
}
