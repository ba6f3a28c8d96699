// What the calendar reads. No query here is made for each cluster.
import { and, eq, or, type SQL, sql } from 'drizzle-orm';
import type { ClusterOutlook, RecentRevision } from '../domain/calendar/outlook.ts';
import type { WindowedCluster } from '../domain/calendar/periods.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import type { Effect } from '../domain/model/constants.ts';
import { isOneOf, rowsOf } from './bulk.ts';
import { CLUSTER_ROW } from './clusters.ts';
import { selectRows } from './select.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { clusters, revisions } from './tables/clusters.ts';

export function listWindows(db: Db, selector: Selector): Promise<WindowedCluster[]> {
  const { name, labels, revision } = clusters;
  const window = sql<WindowedCluster['window']>`${revisions.delivery}::json->'maintenanceWindow'`;
  return selectRows(db, (builder) =>
    builder
      .select({ name, labels, window })
      .from(clusters)
      .innerJoin(revisions, and(eq(revisions.cluster, name), eq(revisions.revision, revision)))
      .where(selectedBy(labels, selector))
      .orderBy(name),
  );
}

const SERVED = sql`(select delivery::json from revisions where cluster = clusters.name and revision = clusters.served_revision)`;

const IS_UNSETTLED = sql`(clusters.applied_revision is not null and clusters.healthy_since is null)`;

const IS_ACTIVE = sql`(clusters.candidate is not null or clusters.disruption is not null or clusters.busy is not null
  or clusters.procedure is not null or clusters.drifted or clusters.applied_revision < clusters.served_revision
  or ${IS_UNSETTLED} or case when clusters.applied_revision is null then ${SERVED}->>'rebootRevision' <> '0' end)`;

/** The reason of a cluster's condition Progressing, in a query of its report. */
export const PROGRESS = sql`(select condition->>'reason' from json_array_elements(reports.conditions::json) condition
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

/** Of the clusters on which something waits or is under way, and of those that are `named`. */
export function listOutlooks(db: Db, selector: Selector, named: readonly string[]): Promise<ClusterOutlook[]> {
  return selectRows(db, (builder) =>
    builder
      .select({
        row: CLUSTER_ROW,
        revisions: RECENT_REVISIONS,
        awaitsWindow: AWAITS_WINDOW,
        served: sql<ClusterOutlook['served']>`(select json_strip_nulls(json_build_object('mode', served->'mode',
          'maintenanceWindow', served->'maintenanceWindow', 'atOnce', served->'atOnce')) from (select ${SERVED} as served offset 0) bundle)`,
        progress: whileUnsettled<string>(PROGRESS),
        pausedPools: whileUnsettled<string[]>(sql`observed::json->'pausedPools'`),
      })
      .from(clusters)
      .where(and(selectedBy(clusters.labels, selector), or(IS_ACTIVE, isOneOf(clusters.name, named))))
      .orderBy(clusters.name),
  );
}

/** By cluster, as the rollout's plan showed it. A plan has room for only so many different changes. */
export async function findPlannedEffects(db: Db, rolloutId: string): Promise<Map<string, Effect>> {
  const groups = await rowsOf<[Effect, string[]]>(
    db,
    sql`select alike->'impact'->>'effect', alike->'clusters'
      from rollouts, json_array_elements(change::json->'groups') alike where id = ${rolloutId}`,
  );
  return new Map(groups.flatMap(([effect, names]) => names.map((name) => [name, effect] as const)));
}
