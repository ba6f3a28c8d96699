// Lists and counts clusters with their status. A cluster's `state` and its shown `health` are defined here and nowhere
// else, in SQL, because lists filter and count by them.
import { and, count, eq, gt, not, type Placeholder, type SQL, sql } from 'drizzle-orm';
import type { QueryBuilder } from 'drizzle-orm/pg-core';
import type { ClusterState, Health } from '../contract/index.ts';
import type { AgentInfo, Condition } from '../contract/protocol.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import type { Wait } from '../domain/delivery/state.ts';
import { SEES_NODE_POOLS } from '../domain/kinds/grants.ts';
import { mayNest } from './claims.ts';
import { CLUSTER_ROW } from './cluster-rows.ts';
import { unpack } from './contents.ts';
import { isOneOf, labelsMatch, NAMES, prebuilt, selectRows } from './statements.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters, type RevisionRow, revisions } from './tables/clusters.ts';

/**
 * Whether the agent was last heard before `heardSince`. Every query that asks about silence uses this. A cluster that
 * has never been heard counts from its creation, so that a new one is listed as pending.
 */
export function isSilentSince(heardSince: SQL): SQL {
  return sql`coalesce(${clusters.lastSeen}, ${clusters.createdAt}) < ${heardSince}`;
}

const isSilent = (silentAfterSeconds: number | Placeholder): SQL =>
  isSilentSince(sql`now() - make_interval(secs => ${silentAfterSeconds})`);

function healthOf(silentAfterSeconds: number | Placeholder): SQL<Health> {
  return sql`case when ${isSilent(silentAfterSeconds)} then 'unknown' else ${clusters.health} end`;
}

function stateOf(silentAfterSeconds: number | Placeholder): SQL<ClusterState> {
  const { appliedRevision, revision, servedRevision, digest, servedDigest } = clusters;
  return sql`case
    when ${isSilent(silentAfterSeconds)} then 'silent'
    when ${appliedRevision} > ${revision} then 'ahead'
    when ${clusters.health} in ('degraded', 'unavailable') then 'degraded'
    when ${clusters.drifted} then 'drifted'
    when ${appliedRevision} = ${servedRevision} and ${digest} = ${servedDigest} then 'in-sync'
    else 'pending' end`;
}

/**
 * Why a rollout cannot move the cluster although it is next. A paused rollout's reason may be out of date, so it is
 * left out.
 */
const MOVE_WAIT = sql<Wait | null>`(
  select m.wait from rollout_members m join rollouts r on r.id = m.rollout_id
  where m.cluster = clusters.name and m.wait ? 'held' and r.state in ('running', 'rolling-back')
  order by r.sequence limit 1)`;

/** The filter `held`: the cluster waits for any reason. */
const IS_HELD = sql`(${clusters.wait} is not null or ${clusters.lostEtag} is not null or ${CLUSTER_ROW.hold} is not null
  or ${MOVE_WAIT} is not null)`;

/** The filter for the clusters whose `agentNeeds` is set: the report names no agent, or lacks a needed grant. */
const IS_OUTDATED = sql`exists (
  select from reports r where r.cluster = ${clusters.name} and (r.agent::jsonb->'features' is null or exists (
    select from jsonb_array_elements_text(coalesce(${MOVE_WAIT}->'needs', ${clusters.candidate}::jsonb->'needs')) need
    where need <> ${SEES_NODE_POOLS} and not r.agent::jsonb->'features' ?| array[need, split_part(need, ':', 1) || ':*'])))`;

export interface ClusterCriteria {
  selector: Selector;
  names?: readonly string[];
  prefix?: string;
  state?: ClusterState;
  health?: Health;
  suspended?: boolean;
  held?: boolean;
  outdated?: boolean;
  release?: string;
  platform?: string;
  after?: string;
}

function matching(filter: ClusterCriteria, silentAfterSeconds: number): SQL | undefined {
  const flagged = (condition: SQL, wanted?: boolean): SQL | undefined =>
    wanted === undefined ? undefined : wanted ? condition : not(condition);
  return and(
    labelsMatch(clusters.labels, filter.selector),
    filter.names && isOneOf(clusters.name, filter.names),
    filter.prefix ? sql`starts_with(${clusters.name}, ${filter.prefix})` : undefined,
    filter.state ? eq(stateOf(silentAfterSeconds), filter.state) : undefined,
    filter.health ? eq(healthOf(silentAfterSeconds), filter.health) : undefined,
    flagged(sql`${clusters.suspended}`, filter.suspended),
    flagged(IS_HELD, filter.held),
    flagged(IS_OUTDATED, filter.outdated),
    filter.release ? eq(clusters.release, filter.release) : undefined,
    filter.platform ? eq(sql`coalesce(${clusters.platform}, 'unknown')`, filter.platform) : undefined,
    filter.after ? gt(clusters.name, filter.after) : undefined,
  );
}

export interface StoredStatus extends Pick<RevisionRow, 'warnings' | 'capacity'> {
  row: ClusterRow;
  moveWait: Wait | null;
  state: ClusterState;
  health: Health;
  conditions: Condition[] | null;
  agent: AgentInfo | null;
  /** Its ranges that overlap another cluster's. A write refuses those, so they come only from reports. */
  overlapping: string[] | null;
}

export type ListedCluster = StoredStatus & Pick<RevisionRow, 'document'>;

const OVERLAPPING = sql<string[] | null>`(
  select json_agg(distinct own.cidr::text) from claims own
  where own.cluster = ${clusters.name} and (
    select true from claims other
    where other.domain = own.domain and other.cidr && own.cidr and other.cluster <> own.cluster
      and (other.shared_with is null or own.shared_with is null) and not ${mayNest('own', 'other')} limit 1))`;

/** For a lateral join, so that only the rows of a page are looked up, whatever the planner guesses of the filter. */
function newestRevision(builder: QueryBuilder) {
  const { document, warnings, capacity, uses } = revisions;
  return builder
    .select({ document, warnings, capacity, uses })
    .from(revisions)
    .where(and(eq(revisions.cluster, clusters.name), eq(revisions.revision, clusters.revision)))
    .limit(1)
    .as('newest');
}

function statusFields(newest: ReturnType<typeof newestRevision>, silentAfterSeconds: number | Placeholder) {
  return {
    row: CLUSTER_ROW,
    moveWait: MOVE_WAIT,
    state: stateOf(silentAfterSeconds),
    health: healthOf(silentAfterSeconds),
    warnings: newest.warnings,
    capacity: newest.capacity,
    agent: sql<AgentInfo | null>`(select agent from reports where cluster = ${clusters.name})`,
    overlapping: OVERLAPPING,
    conditions: sql<Condition[] | null>`(select conditions from reports where cluster = ${clusters.name})`,
  };
}

const STATUSES = prebuilt((builder) => {
  const newest = newestRevision(builder);
  return builder
    .select(statusFields(newest, sql.placeholder('silentAfterSeconds')))
    .from(clusters)
    .innerJoinLateral(newest, sql`true`)
    .where(isOneOf(clusters.name, NAMES));
});

export function findStatuses(db: Db, names: readonly string[], silentAfterSeconds: number): Promise<StoredStatus[]> {
  return STATUSES(db, { names, silentAfterSeconds });
}

export async function listClusters(
  db: Db,
  filter: ClusterCriteria & { limit: number },
  silentAfterSeconds: number,
): Promise<ListedCluster[]> {
  const rows = await selectRows(db, (builder) => {
    const newest = newestRevision(builder);
    return builder
      .select({ ...statusFields(newest, silentAfterSeconds), document: newest.document, uses: newest.uses })
      .from(clusters)
      .innerJoinLateral(newest, sql`true`)
      .where(matching(filter, silentAfterSeconds))
      .orderBy(clusters.name)
      .limit(filter.limit);
  });
  return unpack(db, rows, ['document']);
}

export async function listNames(
  db: Db,
  filter: ClusterCriteria & { limit: number },
  silentAfterSeconds: number,
): Promise<string[]> {
  const { name } = clusters;
  const rows = await db
    .select({ name })
    .from(clusters)
    .where(matching(filter, silentAfterSeconds))
    .orderBy(name)
    .limit(filter.limit);
  return rows.map((row) => row.name);
}

export interface ClusterCount extends Pick<ClusterRow, 'release' | 'platform' | 'health'> {
  state: ClusterState;
  clusters: number;
}

export function countClusters(db: Db, filter: ClusterCriteria, silentAfterSeconds: number): Promise<ClusterCount[]> {
  const { release, platform } = clusters;
  const health = healthOf(silentAfterSeconds);
  return db
    .select({ state: stateOf(silentAfterSeconds), release, platform, health, clusters: count() })
    .from(clusters)
    .where(matching(filter, silentAfterSeconds))
    .groupBy(sql`1, 2, 3, 4`);
}
