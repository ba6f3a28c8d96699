// Counts a rollout's members by group (`MemberGroup`), and finds those to move next. A step reads only the first few
// members of each group, so its work does not grow with the size of the rollout.
import { and, count, desc, eq, isNull, lt, type SQL, sql } from 'drizzle-orm';
import { MOVES_PER_STEP, type MoveBatch } from '../domain/delivery/rollout.ts';
import type { GradualRollout, Member } from '../domain/delivery/state.ts';
import {
  firstUnfinishedWave,
  goesBack,
  isStillValid,
  type MemberGroup,
  type MemberSummary,
  type SilenceCheck,
  stageOfGroup,
} from '../domain/delivery/summary.ts';
import { coveredApprovals } from '../domain/delivery/waves.ts';
import type { NamedPolicy } from '../domain/model/policies.ts';
import { selectorOf } from '../domain/profiles/catalog.ts';
import { findClusters } from './cluster-rows.ts';
import { isSilentSince } from './cluster-status.ts';
import { areAt, areNamed, findMembers, MEMBER, membersWhere, selectMembers } from './members.ts';
import { isOneOf, labelsMatch, rowsOf, selectRows } from './statements.ts';
import type { Db } from './store.ts';
import { clusters } from './tables/clusters.ts';
import { GROUP_KEY, members, type RolloutRow } from './tables/rollouts.ts';

export const IS_PENDING = eq(members.state, 'pending');
export const WAS_MOVED = sql`${members.revision} is not null`;

/**
 * Selects the first `most` members by name of each of the rollout's groups, or all of them if `most` is null. `most` is
 * evaluated on one member of each group, so it may use only the columns that they share. The query is a loose index
 * scan over `GROUP_KEY`. `between` keeps that key in the sort order, so that the planner can use no other index.
 */
function areFirstOfGroups(rolloutId: string, most: SQL): SQL {
  const groupAfter = (key: SQL): SQL => sql`(select ${GROUP_KEY} as key, ${most} as most from ${members}
    where ${GROUP_KEY} > ${key} and ${GROUP_KEY} < ${`${rolloutId}!`} order by ${GROUP_KEY} limit 1)`;
  return areAt(sql`with recursive groups as (
      ${groupAfter(sql`${`${rolloutId} `}`)}
      union all select next.* from groups, lateral ${groupAfter(sql`groups.key`)} next)
    select found.ctid from groups, lateral (select ctid from ${members}
      where ${GROUP_KEY} between groups.key and groups.key order by ${GROUP_KEY}, cluster limit groups.most) found`);
}

/** Selects the members of the groups that match `which`, a condition on the columns that a group shares. */
function areInGroups(rolloutId: string, which: SQL | undefined, most: number | null = null): SQL {
  return areFirstOfGroups(rolloutId, sql`case when ${which} then ${most}::bigint else 0 end`);
}

/** Selects as many of each group as can affect a step. All failures count, since a stored reason gives their number. */
function areCountedByStep({ id, policy }: GradualRollout): SQL {
  const slots = Math.max(MOVES_PER_STEP, ...policy.waves.map(({ maxConcurrent = 0 }) => maxConcurrent));
  return areFirstOfGroups(
    id,
    sql`case when ${members.failure} is not null then null
      when ${members.state} = 'released' then ${slots}::bigint else ${MOVES_PER_STEP}::bigint end`,
  );
}

function groupsWhere(db: Db, condition: SQL): Promise<(MemberGroup & { rolloutId: string })[]> {
  const { rolloutId, wave, state, wait, movedAt, backRevision, failure, cluster } = members;
  const keys = {
    rolloutId,
    wave,
    state,
    wait,
    wasMoved: sql<boolean>`${movedAt} is not null`,
    wentBack: sql<boolean>`${backRevision} is not null`,
    hasFailure: sql<boolean>`${failure} is not null`,
  };
  // A rollback takes the wave of the first group that it finds, so the order must not depend on the query plan.
  return db
    .select({
      ...keys,
      clusters: count(),
      first: sql<string>`min(${cluster})`,
      secondsToHealth: sql<number | null>`avg(${members.secondsToHealth})::float8`,
      lookAt: sql<string | null>`max(${members.lookAt})`.mapWith(members.lookAt),
    })
    .from(members)
    .where(condition)
    .groupBy(...Object.values(keys))
    .orderBy(...Object.values(keys));
}

export function groupMembers(db: Db, rolloutIds: readonly string[]): Promise<(MemberGroup & { rolloutId: string })[]> {
  return groupsWhere(db, isOneOf(members.rolloutId, rolloutIds));
}

/** Reads a value of the member's cluster. As a subquery it is one lookup, whereas a join may read the whole fleet. */
const ofCluster = (value: SQL): SQL =>
  sql`(select ${value} from ${clusters} where ${clusters.name} = rollout_members.cluster)`;

/** Finds the policy that asks the most approvals for any of the members that match `which`. */
export async function approvalsAskedFor(
  db: Db,
  rolloutId: string,
  which: SQL | undefined,
  policies: readonly NamedPolicy[],
): Promise<NamedPolicy | undefined> {
  const guards = policies.filter(({ approvals }) => approvals).sort((a, b) => (b.approvals ?? 0) - (a.approvals ?? 0));
  for (const guard of guards) {
    const isSelected = ofCluster(labelsMatch(clusters.labels, selectorOf(guard)));
    if ((await membersWhere(db, rolloutId, and(which, isSelected), 1)).length > 0) return guard;
  }
  return undefined;
}

/** Finds the silent members of earlier waves. It reads all that have passed only if the stored check is out of date. */
async function findSilent(
  db: Db,
  { id, silenceCheck: last }: RolloutRow,
  wave: number,
  heardSince: string,
): Promise<Pick<MemberSummary, 'silent' | 'silenceCheck'>> {
  const hasPassed = and(eq(members.state, 'passed'), lt(members.wave, wave));
  const isSilent = isSilentSince(sql`${heardSince}::text::timestamptz`);
  async function check(): Promise<SilenceCheck> {
    const [found] = await db
      .select({
        silent: sql<string[] | null>`json_agg(${members.cluster}) filter (where ${isSilent})`,
        othersHeardAt: sql<string | null>`min(last_seen) filter (where not ${isSilent})`.mapWith(clusters.lastSeen),
      })
      .from(
        sql`${members}, lateral (select last_seen, created_at from ${clusters} where name = cluster limit 1) clusters`,
      )
      .where(areInGroups(id, hasPassed));
    return { wave, silent: found?.silent ?? [], othersHeardAt: found?.othersHeardAt ?? null };
  }
  const silenceCheck = last && isStillValid(last, wave, heardSince) ? last : await check();
  if (silenceCheck.silent.length === 0) return { silent: [], silenceCheck };
  const silent = await selectMembers(db, and(areNamed([id], silenceCheck.silent), hasPassed, ofCluster(isSilent)));
  return { silent, silenceCheck };
}

/** Finds the disrupted members, starting from the index of disrupted clusters. Those being judged are only counted. */
async function findDisrupted(
  db: Db,
  rollout: GradualRollout,
): Promise<Pick<MemberSummary, 'disrupted' | 'verifyingReboots'>> {
  const rows = await rowsOf<[number, number, string[] | null]>(
    db,
    sql`select wave,
        (count(*) filter (where is_counted and disruption::json->>'reboots' = 'true'))::integer,
        json_agg(name) filter (where not is_counted)
      from ${clusters}, lateral (
        select wave, state = 'released' and (back_revision is not null) = ${goesBack(rollout)} and procedure is null as is_counted
        from ${members} where rollout_id = ${rollout.id} and cluster = name limit 1) member
      where disruption is not null group by wave`,
  );
  const names = rows.flatMap(([, , others]) => others ?? []);
  const [found, rowsOfClusters] =
    names.length > 0 ? await Promise.all([findMembers(db, rollout.id, names), findClusters(db, names)]) : [[], []];
  const byName = new Map(rowsOfClusters.map((cluster) => [cluster.name, cluster]));
  return {
    disrupted: found.flatMap((member) => {
      const cluster = byName.get(member.cluster);
      return cluster?.disruption ? { member, cluster } : [];
    }),
    verifyingReboots: Object.fromEntries(rows.map(([wave, reboots]) => [wave, reboots])),
  };
}

/**
 * Loads all that `decide` needs. For a `step`, each group is counted only as far as can affect the decision's `change`
 * or `batch`. A `reader` shows the counts, and so gets them whole.
 */
export async function loadMemberSummary(
  db: Db,
  rollout: RolloutRow & GradualRollout,
  policies: readonly NamedPolicy[],
  heardSince: string,
  purpose: 'step' | 'reader',
): Promise<MemberSummary> {
  const { id, policy } = rollout;
  const groups = await (purpose === 'step' ? groupsWhere(db, areCountedByStep(rollout)) : groupMembers(db, [id]));
  const isBack = goesBack(rollout);
  const wave = firstUnfinishedWave(groups);
  const hasQueue = groups.some((group) => stageOfGroup(group, isBack) === 'queued' && (isBack || group.wave === wave));
  const uncovered = policies.filter(({ approvals = 0 }) => approvals > coveredApprovals(rollout, wave));
  const [failed, silence, disruptions, guard] = await Promise.all([
    groups.some(({ state }) => state === 'failed')
      ? selectMembers(db, areInGroups(id, eq(members.state, 'failed')))
      : [],
    hasQueue && !isBack && wave > 0
      ? findSilent(db, rollout, wave, heardSince)
      : { silent: [], silenceCheck: rollout.silenceCheck },
    hasQueue && policy.waves.some(({ maxConcurrent }) => maxConcurrent)
      ? findDisrupted(db, rollout)
      : { disrupted: [], verifyingReboots: {} },
    hasQueue && !isBack ? approvalsAskedFor(db, id, and(IS_PENDING, eq(members.wave, wave)), uncovered) : undefined,
  ]);
  return { groups, failed, ...silence, ...disruptions, approvalsAsked: guard?.approvals ?? 0 };
}

/**
 * Finds the batch's members in the order of their moves. A rollback takes the failed first, and then those being
 * judged.
 */
export async function findBatch(
  db: Db,
  rollout: GradualRollout,
  { wave, first, count, underLimits }: MoveBatch,
): Promise<Member[]> {
  const { state, movedAt, backRevision, failure, cluster, wait } = members;
  const isBack = goesBack(rollout);
  const isQueued = and(
    isBack ? sql`${movedAt} is not null and ${backRevision} is null and ${state} <> 'reverted'` : IS_PENDING,
    wave === undefined ? undefined : eq(members.wave, wave),
  );
  const urgency = isBack ? [desc(sql`${failure} is not null`), desc(sql`${state} = 'released'`), members.wave] : [];
  const inOrder = async (condition: SQL | undefined, limit: number): Promise<Member[]> =>
    limit === 0
      ? []
      : selectRows(db, (builder) =>
          builder
            .select(MEMBER)
            .from(members)
            .where(condition)
            .orderBy(...urgency, cluster)
            .limit(limit),
        );
  const queued = (which: SQL, limit: number): Promise<Member[]> =>
    inOrder(areInGroups(rollout.id, and(isQueued, which), limit), limit);
  const found = await Promise.all([
    inOrder(and(areNamed([rollout.id], first), isQueued), first.length),
    ...underLimits.map(([name, limit]) => queued(sql`${wait}->>'limit' = ${name}`, limit)),
    queued(isNull(wait), count),
  ]);
  const distinct = [...new Map(found.flat().map((member) => [member.cluster, member])).values()];
  return distinct.sort((a, b) => Number(b.failure !== null) - Number(a.failure !== null));
}
