// The members that one step of a rollout has to read. Postgres scans them all far more quickly than the hub could.
import { and, eq, type SQL, sql } from 'drizzle-orm';
import type { Selector } from '../domain/cluster/selector.ts';
import type { FleetCluster, Member } from '../domain/delivery/state.ts';
import { MOVES_PER_STEP } from '../domain/delivery/turns.ts';
import { CLUSTER_STATE } from './delivery.ts';
import { selectRows } from './select.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { clusters } from './tables/clusters.ts';
import { members } from './tables/rollouts.ts';

export interface StepBounds {
  /** An agent that was last heard before this is silent. */
  heardSince: string;
  /** An earlier report is in doubt. */
  reportedSince: string | null;
  /** The selectors of the policies that ask for approvals. */
  guards: readonly Selector[];
}

/** Whatever makes `deliver` treat a member unlike the others of its wave and state belongs here. */
function standsOut({ heardSince, reportedSince }: StepBounds): SQL {
  return sql`m.state in ('released', 'failed') or m.failure is not null or m.postponed is not null
    or c.candidate is not null or c.disruption is not null or c.procedure is not null
    or c.suspended or c.applied_revision > c.revision or c.health in ('degraded', 'unavailable')
    or m.state = 'passed' and (c.last_seen is null or c.last_seen < ${heardSince}::text::timestamptz)
    or coalesce(c.reported_at, c.created_at) < ${reportedSince}::text::timestamptz`;
}

/** Those that stand out, and from each group that `deliver` treats alike the first by name, as many as a step moves. */
function bearsOnStep(rolloutId: string, bounds: StepBounds): SQL {
  const guarded = bounds.guards.map((selector) => sql`, ${selectedBy(sql`c.labels`, selector)}`);
  return sql`${members.cluster} = any(array(
    select cluster from (
      select m.cluster, own.stands_out, row_number() over (
        partition by m.wave, m.state collate "C", own.stands_out, m.revision is null, m.back_revision is null${sql.join(guarded)}
        order by m.cluster) as place
      from rollout_members m join clusters c on c.name = m.cluster,
        lateral (select (${standsOut(bounds)}) is true as stands_out) own
      where m.rollout_id = ${rolloutId}) sorted
    where stands_out or place <= ${sql.raw(String(MOVES_PER_STEP))}))`;
}

/** By name. With `bounds`, it leaves out only members without which `deliver` decides the same. */
export function findMembersWithClusters(
  db: Db,
  rolloutId: string,
  bounds?: StepBounds,
): Promise<{ member: Member; cluster: FleetCluster }[]> {
  return selectRows(db, (builder) =>
    builder
      .select({ member: members, cluster: CLUSTER_STATE })
      .from(members)
      .innerJoin(clusters, eq(clusters.name, members.cluster))
      .where(and(eq(members.rolloutId, rolloutId), bounds && bearsOnStep(rolloutId, bounds)))
      .orderBy(members.cluster),
  );
}
