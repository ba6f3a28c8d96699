// What agents have sent: each cluster's last report, the facts that are taken from it, and its API server's schemas.
import { eq, sql } from 'drizzle-orm';
import type { ReportedFacts } from '../domain/changes/reported-facts.ts';
import type { AfterReport } from '../domain/delivery/reports.ts';
import type { ApiSchemas } from '../domain/kinds/api-schemas.ts';
import { POOLS_PAUSED } from '../domain/model/constants.ts';
import { updateClusters } from './cluster-rows.ts';
import { pack, unpack } from './contents.ts';
import { insertRows, isOneOf, NAMES, prebuilt, rowsOf, updateRows } from './statements.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusterSchemas, reports, schemas } from './tables/clusters.ts';
import type { Unpacked } from './tables/columns.ts';

type ReportRow = Unpacked<typeof reports.$inferSelect>;

/** A report's receipt is the time at which it was stored. */
export const receiptOf = (reportedAt: string): string => String(Date.parse(reportedAt));

/**
 * SQL for the receipt of a cluster's last report. It is null where the hub wants a new report even if nothing changed:
 *
 * - After an outage or a restore, the hub must learn again since when the cluster is healthy.
 * - Only a new report frees the slot of an unused permit, retries a procedure's refused step, or shows that an agent
 *   has stopped writing under a hold. With a minute for the poll, such a cluster reports every ten minutes.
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

/** The objects that the agent last found to differ from its bundle. This omits those that only wait for their CRD. */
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

/** Keeps the stored value if the new one is equal. Postgres would otherwise write a large (TOASTed) value again. */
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
  summaries: readonly (AfterReport & { name: string })[],
  details: readonly Omit<ReportRow, 'facts'>[],
): Promise<void> {
  if (summaries.length === 0) return;
  await updateClusters(tx, summaries);
  await insertRows(tx, reports, await pack(tx, details, ['observed']), REPLACE_REPORT);
}

/** Counts the clusters whose agent paused the pools before this time, and has not reported unpausing them. */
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

interface KnownFacts {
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

/** Records which schemas a cluster has. It returns false if none with that digest are stored. */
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

/**
 * Deletes the schemas that no cluster has. The delete checks again, to see what committed before the select's locks.
 */
export async function pruneSchemas(tx: Db): Promise<void> {
  const isUnused = sql`not exists (select from cluster_schemas used where used.digest = schemas.digest)`;
  const rows = await rowsOf<[string]>(tx, sql`select digest from schemas where ${isUnused} for update skip locked`);
  const digests = rows.map(([digest]) => digest);
  if (digests.length > 0) await tx.delete(schemas).where(sql`${isOneOf(schemas.digest, digests)} and ${isUnused}`);
}
