// The calendar's queries, each of which covers the whole fleet. Past disruptions have no table: `listDisruptions` pairs
// each audit event that began one with the event that ended it.
import { and, desc, eq, or, type SQL, sql } from 'drizzle-orm';
import type { ClusterActivity, RecentRevision } from '../domain/calendar/disruptions.ts';
import type { WindowedCluster } from '../domain/calendar/periods.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import type { Effect } from '../domain/model/constants.ts';
import type { ChangeOrigin } from '../domain/model/disruption.ts';
import type { AuditRow } from './audit.ts';
import { CLUSTER_ROW } from './cluster-rows.ts';
import { isOneOf, labelsMatch, rowsOf, selectRows } from './statements.ts';
import type { Db } from './store.ts';
import { audit, DISRUPTION_START, STARTS_DISRUPTION } from './tables/audit.ts';
import { clusters, revisions } from './tables/clusters.ts';

export function listWindows(db: Db, selector: Selector): Promise<WindowedCluster[]> {
  const { name, labels, revision } = clusters;
  const window = sql<WindowedCluster['window']>`${revisions.delivery}::json->'maintenanceWindow'`;
  return selectRows(db, (builder) =>
    builder
      .select({ name, labels, window })
      .from(clusters)
      .innerJoin(revisions, and(eq(revisions.cluster, name), eq(revisions.revision, revision)))
      .where(labelsMatch(labels, selector))
      .orderBy(name),
  );
}

/** The delivery fields of the cluster's served bundle. */
const SERVED = sql`(select delivery::json from revisions where cluster = clusters.name and revision = clusters.served_revision)`;

/** The cluster has applied a revision, and is not yet healthy with its nodes done. */
const IS_UNSETTLED = sql`(clusters.applied_revision is not null and clusters.healthy_since is null)`;

const IS_ACTIVE = sql`(clusters.candidate is not null or clusters.disruption is not null or clusters.busy is not null
  or clusters.procedure is not null or clusters.drifted or clusters.applied_revision < clusters.served_revision
  or ${IS_UNSETTLED} or case when clusters.applied_revision is null then ${SERVED}->>'rebootRevision' <> '0' end)`;

/** The reason of a cluster's condition Progressing, in a query of its report. */
const PROGRESS = sql`(select condition->>'reason' from json_array_elements(reports.conditions::json) condition
  where condition->>'type' = 'Progressing' and condition->>'status' = 'True' limit 1)`;

const whileUnsettled = <Value>(value: SQL): SQL<Value | null> =>
  sql`case when ${IS_UNSETTLED} then (select ${value} from reports where cluster = clusters.name) end`;

const RECENT_REVISIONS = sql<RecentRevision[]>`coalesce(case when ${IS_ACTIVE} then (
  select json_agg(json_build_object(
    'revision', r.revision, 'cause', r.cause, 'actor', r.actor, 'provenance', r.provenance::json,
    'effect', r.impact::json->'effect', 'rebootRevision', r.delivery::json->'rebootRevision',
    'previous', (select max(revision) from revisions where cluster = r.cluster and revision < r.revision),
    'pools', r.impact::json->'pools', 'hasSettled', r.settled_at is not null) order by r.revision)
  from revisions r
  where r.cluster = clusters.name and r.revision >= least(
    (clusters.procedure::json->>'firstRevision')::integer,
    (select coalesce(max(revision), 0) + 1 from revisions where cluster = clusters.name and settled_at is not null)))
  end, '[]')`;

const AWAITS_WINDOW = sql<boolean>`(clusters.drifted or clusters.applied_revision < clusters.served_revision) is true
  and (select strpos(conditions::text, '"AwaitingMaintenanceWindow"') > 0 from reports where cluster = clusters.name) is true`;

/** Lists the clusters on which something waits or is in progress, and those that are `named`. */
export function listActivities(db: Db, selector: Selector, named: readonly string[]): Promise<ClusterActivity[]> {
  return selectRows(db, (builder) =>
    builder
      .select({
        row: CLUSTER_ROW,
        revisions: RECENT_REVISIONS,
        awaitsWindow: AWAITS_WINDOW,
        served: sql<ClusterActivity['served']>`(select json_strip_nulls(json_build_object('mode', served->'mode',
          'maintenanceWindow', served->'maintenanceWindow', 'atOnce', served->'atOnce')) from (select ${SERVED} as served offset 0) bundle)`,
        progress: whileUnsettled<string>(PROGRESS),
        pausedPools: whileUnsettled<string[]>(sql`observed::json->'pausedPools'`),
      })
      .from(clusters)
      .where(and(labelsMatch(clusters.labels, selector), or(IS_ACTIVE, isOneOf(clusters.name, named))))
      .orderBy(clusters.name),
  );
}

/**
 * Each cluster's effect, as the rollout's plan showed it. A plan with very many different changes omits some clusters.
 */
export async function findPlannedEffects(db: Db, rolloutId: string): Promise<Map<string, Effect>> {
  const groups = await rowsOf<[Effect, string[]]>(
    db,
    sql`select alike->'impact'->>'effect', alike->'clusters'
      from rollouts, json_array_elements(change::json->'groups') alike where id = ${rolloutId}`,
  );
  return new Map(groups.flatMap(([effect, names]) => names.map((name) => [name, effect] as const)));
}

export interface DisruptionQuery {
  /** The caller's selector, which a cluster must still match to be readable. */
  scope: Selector;
  selector: Selector;
  cluster?: string;
  since?: string;
  until?: string;
  before?: { startedAt: string; id: number };
  limit: number;
}

export interface RecordedDisruption
  extends Pick<AuditRow, 'id' | 'action' | 'name' | 'revision' | 'provenance' | 'detail'> {
  startedAt: string;
  end: Pick<AuditRow, 'revision' | 'detail'> | null;
  /** Null for a disruption without a revision, and once the events of its writes have expired. */
  changes: ChangeOrigin[] | null;
  readable: boolean;
  /** Null once the revision is no longer stored. */
  diffFrom: number | null;
}

/**
 * The event that ended the disruption. The search stops at a deletion, since a later cluster may have the same name.
 * Without `+ 0`, Postgres might walk the whole feed by id and not use the index of names.
 */
const END = sql<RecordedDisruption['end']>`(
  select json_build_object('revision', later.revision, 'detail', later.detail) from audit later
  where later.name = audit.name and later.id + 0 >= audit.id and later.action in ('cluster.delete', case audit.action
    when 'cluster.busy' then 'cluster.busy-ended'
    when 'cluster.drift-undone' then 'cluster.repair-settled'
    else 'cluster.settled' end)
  order by later.id + 0 limit 1)`;

/** The revisions that the agent skipped, and so applied along with the event's. */
const CARRIES = sql`array(select json_array_elements_text(audit.detail->'carries')::integer)`;

/** The event is about the present cluster, and not a deleted one of the same name. */
const IS_OF_PRESENT = sql`exists (select from clusters c where c.name = audit.name and c.created_at <= audit.at)`;

/** Agents count the disrupted nodes for this change. They count none for a change of the hosts' network. */
const IS_COUNTED = sql`(audit.detail->>'effect' <> 'nodes-network'
  and audit.detail->>'carriedEffect' is distinct from 'nodes-network')`;

/**
 * The cluster settled on the revision without disrupting a node, as when it already had all of it. Without a count,
 * that is assumed only for a cluster's first revision, if one report showed it both applied and settled.
 */
const WAS_SPARED = sql`exists (
  select from audit settled
  where settled.name = audit.name and settled.revision = audit.revision and settled.action = 'cluster.settled'
    and settled.detail->>'appliedAt' = audit.detail->>'appliedAt'
    and (settled.detail->>'disruptedNodes' = '0' and ${IS_COUNTED}
      or 1 = any(audit.revision || ${CARRIES}) and settled.request_id = audit.request_id
        and coalesce(settled.detail->>'disruptedNodes', '0') = '0'))`;

/**
 * No node has been updated since it was applied, because a pool is paused or the cluster settled on a later revision.
 */
const HAS_NOT_BEGUN = sql`(${IS_COUNTED} and ${IS_OF_PRESENT} and (
  select min(r.revision) = audit.revision and bool_and(r.disrupted_nodes is not distinct from 0)
    and (bool_or(r.settled_at is not null) or (select ${PROGRESS} from reports where cluster = audit.name) = 'PoolPaused')
  from revisions r
  where r.cluster = audit.name and r.applied_at is not null and r.revision >= audit.revision and r.revision <= coalesce(
    (select min(revision) from revisions where cluster = audit.name and revision >= audit.revision and settled_at is not null),
    2147483647)))`;

const DIFF_FROM = sql<number | null>`(
  select coalesce(max(revision) filter (where revision < all(audit.revision || ${CARRIES})), audit.revision)
  from revisions where cluster = audit.name and revision <= audit.revision having max(revision) = audit.revision)`;

const CHANGES = sql<RecordedDisruption['changes']>`(
  select json_agg(origin order by revision) from (
    select distinct on (made.revision) made.revision,
      json_build_object('cause', coalesce(made.detail->>'cause', 'write'), 'actor', made.actor, 'provenance', made.provenance) as origin
    from audit made
    where made.name = audit.name and made.id < audit.id and made.action in ('cluster.create', 'cluster.update')
      and made.revision = any(audit.revision || ${CARRIES})
    order by made.revision, made.id desc) writes)`;

/** Newest first. */
export function listDisruptions(db: Db, query: DisruptionQuery): Promise<RecordedDisruption[]> {
  const { scope, selector, cluster, since, until, before, limit } = query;
  const { id, action, name, revision, provenance, detail } = audit;
  const readable = sql<boolean>`exists (select from clusters c
    where c.name = audit.name and c.created_at <= audit.at and ${labelsMatch(sql`c.labels`, scope)})`;
  const startedAt = DISRUPTION_START;
  const derived = { startedAt, end: END, changes: CHANGES, readable, diffFrom: DIFF_FROM };
  return selectRows(db, (builder) =>
    builder
      .select({ id, action, name, revision, provenance, detail, ...derived })
      .from(audit)
      .where(
        and(
          STARTS_DISRUPTION,
          sql`(audit.action = 'cluster.applied' and (${WAS_SPARED} or ${HAS_NOT_BEGUN})) is not true`,
          labelsMatch(audit.labels, [...scope, ...selector]),
          cluster ? eq(name, cluster) : undefined,
          since ? sql`${startedAt} >= ${since}::text` : undefined,
          until ? sql`${startedAt} < ${until}::text` : undefined,
          before && sql`(${startedAt}, ${id}) < (${before.startedAt}::text, ${before.id}::bigint)`,
        ),
      )
      .orderBy(desc(startedAt), desc(id))
      .limit(limit),
  );
}
