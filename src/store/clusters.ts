import { and, count, eq, gt, isNotNull, or, type SQL, sql } from 'drizzle-orm';
import type { Observed } from '../domain/document.ts';
import type { Selector } from '../domain/fleet/selector.ts';
import type { MaintenanceWindow } from '../domain/fleet/window.ts';
import type { Condition } from '../domain/protocol.ts';
import type { ClusterState, Health } from '../domain/resources.ts';
import { isOneOf, rowsOf } from './bulk.ts';
import { jsonParameter, secondsFromNow } from './columns.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters, type RevisionRow, reports, revisions } from './tables.ts';

/** Every transaction locks clusters in the order of their names, so that two cannot deadlock. */
export function lockClusters(tx: Db, names: readonly string[]): Promise<ClusterRow[]> {
  return tx.select().from(clusters).where(isOneOf(clusters.name, names)).orderBy(clusters.name).for('no key update');
}

export function findClusters(db: Db, names: readonly string[]): Promise<ClusterRow[]> {
  return db.select().from(clusters).where(isOneOf(clusters.name, names)).orderBy(clusters.name);
}

export async function namesMatchingAny(db: Db, selectors: readonly Selector[]): Promise<string[]> {
  const matchesAny = or(...selectors.map((selector) => selectedBy(clusters.labels, selector))) ?? sql`false`;
  const rows = await db.select({ name: clusters.name }).from(clusters).where(matchesAny).orderBy(clusters.name);
  return rows.map(({ name }) => name);
}

export async function deleteCluster(tx: Db, name: string): Promise<void> {
  await tx.delete(clusters).where(eq(clusters.name, name));
}

function isSilent(silentAfterSeconds: number): SQL {
  return sql`coalesce(${clusters.lastSeen}, ${clusters.createdAt}) < ${secondsFromNow(-silentAfterSeconds)}`;
}

function healthOf(silentAfterSeconds: number): SQL<Health> {
  return sql`case when ${isSilent(silentAfterSeconds)} then 'unknown' else ${clusters.health} end`;
}

function stateOf(silentAfterSeconds: number): SQL<ClusterState> {
  const { appliedRevision, revision, servedRevision, digest, servedDigest } = clusters;
  return sql`case
    when ${isSilent(silentAfterSeconds)} then 'silent'
    when ${appliedRevision} > ${revision} then 'ahead'
    when ${clusters.health} in ('degraded', 'unavailable') then 'degraded'
    when ${clusters.drifted} then 'drifted'
    when ${appliedRevision} = ${servedRevision} and ${digest} = ${servedDigest} then 'in-sync'
    else 'pending' end`;
}

export interface ClusterFilter {
  selector: Selector;
  names?: readonly string[];
  state?: ClusterState;
  health?: Health;
  release?: string;
  platform?: string;
  after?: string;
  limit: number;
}

export interface ListedCluster extends Pick<RevisionRow, 'document' | 'warnings' | 'capacity'> {
  row: ClusterRow;
  state: ClusterState;
  conditions: Condition[] | null;
}

export function listClusters(db: Db, filter: ClusterFilter, silentAfterSeconds: number): Promise<ListedCluster[]> {
  const state = stateOf(silentAfterSeconds);
  const { document, warnings, capacity } = revisions;
  // Lateral, so that only the rows of the page are looked up, whatever the planner guesses of the filter.
  const newest = db
    .select({ document, warnings, capacity })
    .from(revisions)
    .where(and(eq(revisions.cluster, clusters.name), eq(revisions.revision, clusters.revision)))
    .limit(1)
    .as('newest');
  return db
    .select({
      row: clusters,
      state,
      document: newest.document,
      warnings: newest.warnings,
      capacity: newest.capacity,
      conditions: sql<Condition[] | null>`(select conditions from reports where cluster = ${clusters.name})`,
    })
    .from(clusters)
    .innerJoinLateral(newest, sql`true`)
    .where(
      and(
        selectedBy(clusters.labels, filter.selector),
        filter.names && isOneOf(clusters.name, filter.names),
        filter.state ? eq(state, filter.state) : undefined,
        filter.health ? eq(healthOf(silentAfterSeconds), filter.health) : undefined,
        filter.release ? eq(clusters.release, filter.release) : undefined,
        filter.platform ? eq(sql`coalesce(${clusters.platform}, 'unknown')`, filter.platform) : undefined,
        filter.after ? gt(clusters.name, filter.after) : undefined,
      ),
    )
    .orderBy(clusters.name)
    .limit(filter.limit);
}

export interface ClusterCount extends Pick<ClusterRow, 'release' | 'platform' | 'health'> {
  state: ClusterState;
  clusters: number;
}

export function countClusters(db: Db, selector: Selector, silentAfterSeconds: number): Promise<ClusterCount[]> {
  const { release, platform } = clusters;
  const health = healthOf(silentAfterSeconds);
  return db
    .select({ state: stateOf(silentAfterSeconds), release, platform, health, clusters: count() })
    .from(clusters)
    .where(selectedBy(clusters.labels, selector))
    .groupBy(sql`1, 2, 3, 4`);
}

export async function findObserved(db: Db, names: readonly string[]): Promise<Map<string, Observed | null>> {
  if (names.length === 0) return new Map();
  const rows = await db
    .select({ cluster: reports.cluster, observed: reports.observed })
    .from(reports)
    .where(isOneOf(reports.cluster, names));
  return new Map(rows.map(({ cluster, observed }) => [cluster, observed]));
}

export async function awaitedWindows(db: Db): Promise<MaintenanceWindow[]> {
  const rows = await db
    .selectDistinct({ window: clusters.heldUntilWindow })
    .from(clusters)
    .where(isNotNull(clusters.heldUntilWindow));
  return rows.flatMap(({ window }) => window ?? []);
}

/** Serves the newest revision of clusters that waited for one of these windows, and returns their names. */
export async function serveHeld(tx: Db, windows: readonly MaintenanceWindow[], limit: number): Promise<string[]> {
  const rows = await rowsOf<[string]>(
    tx,
    sql`update clusters set served_revision = revision, served_digest = digest, held = null, held_until_window = null
      where name = any(array(
        select name from clusters
        where held_until_window = any(array(select jsonb_array_elements(${jsonParameter(windows, 'jsonb')})))
        limit ${limit} for no key update skip locked))
      returning name`,
  );
  return rows.map(([name]) => name);
}
