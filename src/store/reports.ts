import { eq, sql } from 'drizzle-orm';
import type { Condition } from '../domain/protocol.ts';
import { givenRows, insertRows, isOneOf } from './bulk.ts';
import { secondsFromNow } from './columns.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters, reports } from './tables.ts';

export type ReportRow = typeof reports.$inferSelect;
export type ReportSummary = Pick<ClusterRow, 'name' | 'appliedRevision' | 'attemptedRevision' | 'health' | 'drifted'>;

export async function findReport(db: Db, cluster: string): Promise<ReportRow | undefined> {
  const [row] = await db.select().from(reports).where(eq(reports.cluster, cluster));
  return row;
}

export async function findConditions(db: Db, names: readonly string[]): Promise<Map<string, Condition[]>> {
  const rows = await db
    .select({ cluster: reports.cluster, conditions: reports.conditions })
    .from(reports)
    .where(isOneOf(reports.cluster, names));
  return new Map(rows.map(({ cluster, conditions }) => [cluster, conditions]));
}

/** `healthy_since` runs only while one revision is reported healthy without a break or a silence. */
export async function saveReports(
  tx: Db,
  summaries: readonly ReportSummary[],
  details: readonly ReportRow[],
  silentAfterSeconds: number,
): Promise<void> {
  if (summaries.length === 0) return;
  await tx.execute(sql`
    update clusters c set
      applied_revision = given.applied_revision, attempted_revision = given.attempted_revision,
      health = given.health, drifted = given.drifted, last_seen = now(),
      healthy_since = case
        when given.health <> 'healthy' then null
        when c.applied_revision = given.applied_revision and c.last_seen >= ${secondsFromNow(-silentAfterSeconds)}
          then coalesce(c.healthy_since, now())
        else now() end
    from ${givenRows(clusters, summaries).from} where c.name = given.name`);
  await insertRows(
    tx,
    reports,
    details,
    sql`on conflict (cluster) do update set conditions = excluded.conditions, objects = excluded.objects,
      observed = coalesce(excluded.observed, reports.observed)`,
  );
}
