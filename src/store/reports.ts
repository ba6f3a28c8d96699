import { eq, sql } from 'drizzle-orm';
import type { ReportedFacts } from '../domain/changes/reported-facts.ts';
import type { Reported } from '../domain/delivery/state.ts';
import type { ApiSchemas } from '../domain/kinds/api-schemas.ts';
import { POOLS_PAUSED } from '../domain/model/constants.ts';
import { updateClusters } from './clusters.ts';
import { pack, unpack } from './contents.ts';
import { insertRows, isOneOf, NAMES, prebuilt, rowsOf, updateRows } from './statements.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusterSchemas, reports, schemas } from './tables/clusters.ts';
import type { Unpacked } from './tables/columns.ts';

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
  await updateClusters(tx, summaries);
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

const OBSERVED = prebuilt((builder) => {
  const { cluster, observed, agent, uses } = reports;
  return builder.select({ cluster, observed, agent, uses }).from(reports).where(isOneOf(cluster, NAMES));
});

export async function findObserved(
  db: Db,
  names: readonly string[],
): Promise<Map<string, Pick<ReportRow, 'observed' | 'agent'>>> {
  if (names.length === 0) return new Map();
  const rows = await unpack(db, await OBSERVED(db, { names }), ['observed']);
  return new Map(rows.map((row) => [row.cluster, row]));
}

export interface KnownFacts {
  cluster: string;
  facts: ReportedFacts | null;
  hasUnstatedRanges: boolean;
}

export function findFacts(db: Db, names: readonly string[]): Promise<KnownFacts[]> {
  const hasUnstatedRanges = sql<boolean>`
    exists (select from claims where claims.cluster = reports.cluster and shared_with is null)`;
  return db
    .select({ cluster: reports.cluster, facts: reports.facts, hasUnstatedRanges })
    .from(reports)
    .where(isOneOf(reports.cluster, names));
}

export async function saveFacts(
  tx: Db,
  rows: readonly (Pick<ClusterRow, 'name' | 'release' | 'platform'> & { facts: ReportedFacts })[],
): Promise<void> {
  const facts = rows.map(({ name, facts }) => ({ cluster: name, facts }));
  await Promise.all([updateClusters(tx, rows), updateRows(tx, reports, [reports.cluster], facts)]);
}

export async function insertSchemas(tx: Db, digest: string, parts: ApiSchemas): Promise<void> {
  await insertRows(tx, schemas, [{ digest, parts }], sql`on conflict do nothing`);
}

/** False where no schemas of that digest are stored. */
export async function assignSchemas(tx: Db, cluster: string, digest: string): Promise<boolean> {
  const rows = await rowsOf(
    tx,
    sql`insert into cluster_schemas (cluster, digest)
      select ${cluster}::text, digest from schemas where digest = ${digest} for key share
      on conflict (cluster) do update set digest = excluded.digest returning cluster`,
  );
  return rows.length > 0;
}

export function findSchemaDigests(db: Db, names: readonly string[]): Promise<{ cluster: string; digest: string }[]> {
  return db.select().from(clusterSchemas).where(isOneOf(clusterSchemas.cluster, names));
}

export async function findSchemas(db: Db, digest: string): Promise<ApiSchemas | undefined> {
  const [row] = await db.select().from(schemas).where(eq(schemas.digest, digest));
  return row?.parts;
}

/** Deletes those that no cluster has. The second statement sees an assignment that ended before the first one's lock. */
export async function pruneSchemas(tx: Db): Promise<void> {
  const isUnused = sql`not exists (select from cluster_schemas used where used.digest = schemas.digest)`;
  const rows = await rowsOf<[string]>(tx, sql`select digest from schemas where ${isUnused} for update skip locked`);
  const digests = rows.map(([digest]) => digest);
  if (digests.length > 0) await tx.delete(schemas).where(sql`${isOneOf(schemas.digest, digests)} and ${isUnused}`);
}
