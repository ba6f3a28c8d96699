// A rollout's members as a whole: their tally, and those whose moves come next.
import { and, count, desc, eq, isNull, lt, or, type SQL, sql } from 'drizzle-orm';
import type { Batch } from '../domain/delivery/rollout.ts';
import type { Member, PacedRollout } from '../domain/delivery/state.ts';
import { goesBack, type MemberGroup, presentWave, type Tally } from '../domain/delivery/tally.ts';
import type { NamedPolicy } from '../domain/model/policies.ts';
import { selectionOf } from '../domain/policies/selection.ts';
import { isOneOf } from './bulk.ts';
import { CLUSTER_ROW } from './clusters.ts';
import { listMembers, MEMBER, membersWhere } from './members.ts';
import { selectRows } from './select.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { clusters } from './tables/clusters.ts';
import { members } from './tables/rollouts.ts';

export function groupMembers(db: Db, rolloutIds: readonly string[]): Promise<(MemberGroup & { rolloutId: string })[]> {
  const { rolloutId, wave, state, wait, movedAt, backRevision, failure, cluster } = members;
  const keys = {
    ...{ rolloutId, wave, state, wait },
    wasMoved: sql<boolean>`${movedAt} is not null`,
    wentBack: sql<boolean>`${backRevision} is not null`,
    hasFailure: sql<boolean>`${failure} is not null`,
  };
  return db
    .select({
      ...keys,
      clusters: count(),
      first: sql<string>`min(${cluster})`,
      secondsToHealth: sql<number | null>`avg(${members.secondsToHealth})::float8`,
      lookAt: sql<string | null>`max(${members.lookAt})`.mapWith(members.lookAt),
    })
    .from(members)
    .where(isOneOf(rolloutId, rolloutIds))
    .groupBy(...Object.values(keys));
}

const whoseCluster = (condition: SQL | undefined): SQL =>
  sql`exists (select from ${clusters} where ${clusters.name} = rollout_members.cluster and ${condition})`;

/** The most approvals that a policy asks for one of these members. */
export async function approvalsAskedFor(
  db: Db,
  rolloutId: string,
  which: SQL | undefined,
  policies: readonly NamedPolicy[],
): Promise<NamedPolicy | undefined> {
  const guards = policies.filter(({ approvals }) => approvals).sort((a, b) => (b.approvals ?? 0) - (a.approvals ?? 0));
  for (const guard of guards) {
    const isSelected = whoseCluster(selectedBy(clusters.labels, selectionOf(guard)));
    if ((await membersWhere(db, rolloutId, and(which, isSelected), 1)).length > 0) return guard;
  }
  return undefined;
}

export const IS_PENDING = eq(members.state, 'pending');
export const WAS_MOVED = sql`${members.revision} is not null`;

function findDisruptedMembers(db: Db, rolloutId: string): Promise<Tally['disrupted']> {
  return selectRows(db, (builder) =>
    builder
      .select({ member: MEMBER, cluster: CLUSTER_ROW })
      .from(members)
      .innerJoin(clusters, eq(clusters.name, members.cluster))
      .where(and(eq(members.rolloutId, rolloutId), sql`${clusters.disruption} is not null`))
      .orderBy(members.cluster),
  );
}

/** An agent that was last heard before `heardSince` is silent. */
export async function loadTally(
  db: Db,
  rollout: PacedRollout,
  policies: readonly NamedPolicy[],
  heardSince: string,
): Promise<Tally> {
  const { id, policy } = rollout;
  const groups = await groupMembers(db, [id]);
  const wave = presentWave(groups);
  const hasQueue = !goesBack(rollout) && groups.some((group) => group.state === 'pending' && group.wave === wave);
  const isSilent = whoseCluster(or(isNull(clusters.lastSeen), lt(clusters.lastSeen, heardSince)));
  const [failed, silent, disrupted, guard] = await Promise.all([
    groups.some(({ state }) => state === 'failed') ? listMembers(db, id, { states: ['failed'] }) : [],
    hasQueue && wave > 0
      ? membersWhere(db, id, and(eq(members.state, 'passed'), lt(members.wave, wave), isSilent))
      : [],
    policy.waves.some(({ maxConcurrent }) => maxConcurrent) ? findDisruptedMembers(db, id) : [],
    hasQueue ? approvalsAskedFor(db, id, and(IS_PENDING, eq(members.wave, wave)), policies) : undefined,
  ]);
  return { groups, failed, silent, disrupted, approvalsAsked: guard?.approvals ?? 0 };
}

/** In the order in which they move: on the way back the failed first, and then those that were still being judged. */
export async function findBatch(
  db: Db,
  rollout: PacedRollout,
  { wave, first, count, underLimits }: Batch,
): Promise<Member[]> {
  const { state, movedAt, backRevision, failure, cluster, wait } = members;
  const isBack = goesBack(rollout);
  const isQueued = and(
    eq(members.rolloutId, rollout.id),
    isBack ? sql`${movedAt} is not null and ${backRevision} is null and ${state} <> 'reverted'` : IS_PENDING,
    wave === undefined ? undefined : eq(members.wave, wave),
  );
  const urgency = isBack ? [desc(sql`${failure} is not null`), desc(sql`${state} = 'released'`), members.wave] : [];
  const queued = async (condition: SQL, limit: number): Promise<Member[]> =>
    limit === 0
      ? []
      : selectRows(db, (builder) =>
          builder
            .select(MEMBER)
            .from(members)
            .where(and(isQueued, condition))
            .orderBy(...urgency, cluster)
            .limit(limit),
        );
  const found = await Promise.all([
    queued(isOneOf(cluster, first), first.length),
    ...underLimits.map(([name, limit]) => queued(sql`${wait}->>'limit' = ${name}`, limit)),
    queued(isNull(wait), count),
  ]);
  const distinct = [...new Map(found.flat().map((member) => [member.cluster, member])).values()];
  return distinct.sort((a, b) => Number(b.failure !== null) - Number(a.failure !== null));
}
