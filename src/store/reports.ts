import { eq, sql } from 'drizzle-orm';
import type { Reported } from '../domain/delivery/state.ts';
import { POOLS_PAUSED } from '../domain/model/constants.ts';
import { insertRows, isOneOf, rowsOf, updateRows } from './bulk.ts';
import { pack, unpack } from './contents.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters, reports } from './tables/clusters.ts';
import type { Unpacked } from './tables/contents.ts';

export type ReportRow = Unpacked<typeof reports.$inferSelect>;
export type ReportSummary = Reported & Pick<ClusterRow, 'name' | 'wait' | 'disruption' | 'procedure'>;

/** A report is known by the time at which it was stored. */
export const receiptOf = (reportedAt: string): string => String(Date.parse(reportedAt));

/**
 * SQL for the `receiptOf` a cluster's last report, or null where the hub needs another even if nothing has changed:
 *
 * - A restore forgets since when a cluster is healthy, and counts as an outage.
 * - Only a later report frees the place of an unused permit, retries a procedure's refused step, or shows that an agent
 *   stands still under a hold. Nine minutes leave one for the poll, so that such a cluster reports every ten.
 */
export function currentReceipt(cluster: string, ago: (interval: string) => string): string {
  return `case
    when ${cluster}.healthy_since is null and ${cluster}.reported_at < (select up_since from uptime) then null
    when ${cluster}.reported_at < ${ago("interval '9 min'")} and (${cluster}.disruption is not null
      or ${cluster}.procedure is not null or exists (select from holds where cluster = ${cluster}.name)) then null
    else (date_part('epoch', ${cluster}.reported_at) * 1000)::bigint::text end`;
}

export async function findReport(db: Db, cluster: string): Promise<ReportRow | undefined> {
  const rows = await db.select().from(reports).where(eq(reports.cluster, cluster));
  return (await unpack(db, rows, ['observed']))[0];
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

/** Postgres writes a large value again unless it is given the stored one itself, even where the two are equal. */
function storedUnlessChanged(column: string): string {
  const [given, stored] = [`excluded.${column}`, `reports.${column}`];
  return `${column} = case when ${given}::text = ${stored}::text then ${stored} else ${given} end`;
}

const REPLACE_REPORT = sql.raw(`on conflict (cluster) do update set
  ${['conditions', 'objects', 'agent'].map(storedUnlessChanged).join(', ')},
  observed = case when excluded.observed is null or excluded.observed::text = reports.observed::text
    then reports.observed else excluded.observed end,
  uses = case when excluded.observed is null then reports.uses else excluded.uses end,
  bytes = case when excluded.observed is null then reports.bytes else excluded.bytes end,
  nodes = excluded.nodes, undone = coalesce(excluded.undone, reports.undone),
  enforced_revision = excluded.enforced_revision`);

export async function saveReports(
  tx: Db,
  summaries: readonly ReportSummary[],
  details: readonly Omit<ReportRow, 'facts'>[],
): Promise<void> {
  if (summaries.length === 0) return;
  await updateRows(tx, clusters, [clusters.name], summaries);
  await insertRows(tx, reports, await pack(tx, details, ['observed']), REPLACE_REPORT);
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
