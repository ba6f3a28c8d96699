// Reads rollouts and their members for the API and the web page.
import {
  MEMBER_STATES,
  type MemberState,
  OPEN_ROLLOUT_STATES,
  type Page,
  type PlanApprovals,
  type Rollout,
  type RolloutMember,
  type RolloutState,
} from '../../contract/index.ts';
import type { Gate } from '../../domain/delivery/gate.ts';
import { awaitedOf } from '../../domain/delivery/judge.ts';
import { type Decision, secondsLeftOf } from '../../domain/delivery/rollout.ts';
import type { GradualRollout, Member } from '../../domain/delivery/state.ts';
import {
  goesBack,
  haveChangeToUndo,
  type MemberGroup,
  type Stage,
  sizeOf,
  stageOfMember,
} from '../../domain/delivery/summary.ts';
import { approvalsOfWave, awaitedWave } from '../../domain/delivery/waves.ts';
import { findClusters } from '../../store/cluster-rows.ts';
import { groupMembers } from '../../store/member-summary.ts';
import { countApplied, listMembers, listMembersBeyond } from '../../store/members.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findDeletions, findRollouts, listRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise, type Caller, coversSelectors } from '../access/caller.ts';
import { shownApprovals } from '../access/identity.ts';
import { gateWithoutLimits, loadRules } from '../changes/serve.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';
import { loadDecision, takesSteps } from '../delivery/rollout-step.ts';
import { findVisibleRevisions } from '../profiles/read.ts';

const isOpen = ({ state }: RolloutRow): boolean => OPEN_ROLLOUT_STATES.includes(state);

/** The stored states that the API shows as `state`. Once a rollout has ended, its pending members show as skipped. */
function storedAs(row: RolloutRow, state: MemberState): MemberState[] {
  if (isOpen(row)) return [state];
  return state === 'pending' ? [] : state === 'skipped' ? [state, 'pending'] : [state];
}

/** The row does not mark an automatic rollback, so once that is aborted only its members show the direction. */
function directionOf(row: RolloutRow, groups: readonly MemberGroup[]): Rollout['direction'] {
  return goesBack(row) || (!isOpen(row) && groups.some(({ wentBack }) => wentBack)) ? 'back' : 'forward';
}

type Forecast = Pick<Rollout, 'waitingFor' | 'stuck' | 'secondsLeft'> & { groups: MemberGroup[] };

async function loadGate(hub: Hub): Promise<Gate> {
  return gateWithoutLimits(hub, await loadRules(hub, hub.store.db, await loadCatalog(hub.store.db)));
}

/** What the rollout waits for and how long it will take, from the decision that its next step would make. */
async function forecastOf(hub: Hub, row: RolloutRow & GradualRollout, given: Gate): Promise<Forecast> {
  const { summary, gate, decision } = await loadDecision(hub.store.db, row, given);
  const { waitingFor = null, isStuck = false } = decision;
  return {
    groups: summary.groups,
    waitingFor,
    stuck: isStuck,
    secondsLeft: secondsLeftOf(row, summary, gate, decision),
  };
}

/**
 * `applied` is for an undo without waves, which judges no member. It is how many clusters have reported its revision.
 */
function toRollout(row: RolloutRow, { groups, ...forecast }: Forecast, deletes: boolean, applied?: number): Rollout {
  const countIn = (wave: number, memberState: MemberState): number =>
    sizeOf(groups.filter((group) => group.wave === wave && storedAs(row, memberState).includes(group.state)));
  const approvalsOf = (wave: number): PlanApprovals => {
    const { required, given } = approvalsOfWave(row, wave);
    return shownApprovals(required, given);
  };
  const direction = directionOf(row, groups);
  const rollbackOf = (wave: number): Rollout['waves'][number]['rollback'] => {
    if (direction === 'forward' && !row.isUndo) return null;
    const clusters = sizeOf(groups.filter((group) => group.wave === wave && haveChangeToUndo(group, row.isUndo)));
    return { clusters, reported: applied ?? countIn(wave, row.isUndo ? 'passed' : 'reverted') };
  };
  const waves = [...(row.policy?.waves ?? []), {}].map(({ selector, maxConcurrent }, wave) => ({
    selector: selector ?? null,
    maxConcurrent: maxConcurrent ?? null,
    approvals: approvalsOf(wave),
    counts: Object.fromEntries(MEMBER_STATES.map((each) => [each, countIn(wave, each)])) as Record<MemberState, number>,
    rollback: rollbackOf(wave),
  }));
  return {
    id: row.id,
    profile: row.profile,
    profileRevision: row.profiles[row.profile] ?? 0,
    profiles: Object.keys(row.profiles).sort(),
    undo: row.isUndo,
    direction,
    state: row.state,
    reason: row.reason,
    ...forecast,
    currentWave: row.currentWave,
    awaitsApproval: awaitedWave(row),
    policy: row.policy,
    waves,
    deletes,
    impact: row.impact,
    supersededBy: row.supersededBy,
    createdAt: row.createdAt,
    updatedAt: row.updatedAt,
  };
}

async function toRollouts(hub: Hub, rows: readonly RolloutRow[]): Promise<Rollout[]> {
  const { db } = hub.store;
  const ids = rows.map(({ id }) => id);
  const stopped = ids.filter((_, i) => !takesSteps(rows[i]));
  const undosWithoutWaves = rows.filter(({ isUndo, policy }) => isUndo && !policy).map(({ id }) => id);
  const [groups, deletions, applied, gate] = await Promise.all([
    groupMembers(db, stopped),
    findDeletions(db, ids),
    countApplied(db, undosWithoutWaves),
    rows.some(takesSteps) ? loadGate(hub) : undefined,
  ]);
  const rollouts: Rollout[] = [];
  for (const row of rows) {
    const own = groups.filter(({ rolloutId }) => rolloutId === row.id);
    // In a paused rollback, the failures that caused the rollback do not make it stuck.
    const hasFailed = own.some(({ state, wentBack }) => state === 'failed' && (wentBack || !goesBack(row)));
    const stuck = row.state === 'paused' && hasFailed;
    const forecast =
      gate && takesSteps(row)
        ? await forecastOf(hub, row, gate)
        : { groups: own, stuck, waitingFor: null, secondsLeft: null };
    rollouts.push(toRollout(row, forecast, deletions.has(row.id), applied.get(row.id)));
  }
  return rollouts;
}

/** `ifState` is a command's precondition: the state in which its caller last saw the rollout. */
export async function findRollout(db: Db, caller: Caller, id: string, ifState?: RolloutState): Promise<RolloutRow> {
  const [row] = await findRollouts(db, [id]);
  if (!row || !coversSelectors(caller, row.selectors)) throw notFound('rollout', id);
  if (row.state === (ifState ?? row.state)) return row;
  throw new HubError('precondition-failed', `Rollout ${id} is ${row.state} by now, so nothing was done`);
}

export async function getRollout(hub: Hub, caller: Caller, id: string): Promise<Rollout> {
  authorise(caller, 'getRollout');
  const [rollout] = await toRollouts(hub, [await findRollout(hub.store.db, caller, id)]);
  return rollout as Rollout;
}

/** Newest first. For a limited token a page may be short, or empty, and still have a next one. */
export async function getRollouts(
  hub: Hub,
  caller: Caller,
  query: { profile?: string; state?: RolloutState; limit: number; cursor?: number },
): Promise<Page<Rollout>> {
  authorise(caller, 'listRollouts');
  const filter = { profile: query.profile, states: query.state && [query.state], before: query.cursor };
  const { items, next } = await readPage(
    query.limit,
    (limit) => listRollouts(hub.store.db, { ...filter, limit }),
    ({ sequence }) => sequence,
  );
  const visible = items.filter(({ selectors }) => coversSelectors(caller, selectors));
  return { items: await toRollouts(hub, visible), next };
}

export type RolloutOverview = Pick<
  Rollout,
  'id' | 'state' | 'direction' | 'undo' | 'policy' | 'stuck' | 'awaitsApproval'
>;

/** The state of each rollout that the caller may read, by id. This saves counting the members of completed ones. */
export async function getRolloutOverviews(
  hub: Hub,
  caller: Caller,
  ids: readonly string[],
): Promise<Map<string, RolloutOverview>> {
  authorise(caller, 'listRollouts');
  const rows = (await findRollouts(hub.store.db, ids)).filter(({ selectors }) => coversSelectors(caller, selectors));
  const completed = rows
    .filter(({ state }) => state === 'completed')
    .map(({ id, state, policy, isUndo: undo }): RolloutOverview => {
      return { id, state, policy, undo, direction: 'forward', stuck: false, awaitsApproval: null };
    });
  const others = await toRollouts(
    hub,
    rows.filter(({ state }) => state !== 'completed'),
  );
  return new Map([...completed, ...others].map((overview) => [overview.id, overview]));
}

/** Fills in each member's message: what an open rollout waits for, or why an ended one left the cluster out. */
async function withMessages(
  hub: Hub,
  rollout: RolloutRow,
  members: Member[],
  awaitedMembers: Decision['awaitedMembers'],
): Promise<Member[]> {
  const { policy } = rollout;
  const isBack = goesBack(rollout);
  const stageOf = (member: Member): Stage => stageOfMember(member, isBack);
  const notYetBack = (member: Member): string | undefined =>
    isBack && stageOf(member) === 'queued' && member.state !== 'failed' ? 'It has not gone back' : undefined;
  if (!isOpen(rollout)) {
    return members.map((member) =>
      member.state === 'pending'
        ? { ...member, state: 'skipped', message: notYetBack(member) ?? 'The rollout ended before its turn' }
        : { ...member, message: member.message ?? notYetBack(member) ?? null },
    );
  }
  if (!policy) return members;
  const names = members.filter((member) => stageOf(member) === 'verifying').map(({ cluster }) => cluster);
  const [rows, gate] = await Promise.all([findClusters(hub.store.db, names), loadGate(hub)]);
  const clusters = new Map(rows.map((cluster) => [cluster.name, cluster]));
  return members.map((member) => {
    const cluster = clusters.get(member.cluster);
    if (cluster) return { ...member, message: awaitedOf(member, cluster, { ...rollout, policy }, gate) };
    const ofWait = stageOf(member) === 'queued' ? member.wait?.message : undefined;
    const ofDecision = awaitedMembers?.clusters.includes(member.cluster) ? awaitedMembers.message : undefined;
    return { ...member, message: ofWait ?? member.message ?? ofDecision ?? notYetBack(member) ?? null };
  });
}

function toRolloutMember({ cluster, wave, state, revision, backRevision, message, failure }: Member): RolloutMember {
  return { cluster, wave, state, revision, backRevision, message, failure };
}

export async function getRolloutMembers(
  hub: Hub,
  caller: Caller,
  id: string,
  query: PageRequest & { wave?: number; state?: MemberState; awaited?: boolean },
): Promise<Page<RolloutMember>> {
  authorise(caller, 'listRolloutMembers');
  const { db } = hub.store;
  const rollout = await findRollout(db, caller, id);
  const { awaitedMembers } =
    query.awaited && takesSteps(rollout) ? (await loadDecision(db, rollout, await loadGate(hub))).decision : {};
  const filter = {
    wave: query.wave,
    states: query.state && storedAs(rollout, query.state),
    awaitedWith: query.awaited ? (awaitedMembers?.clusters ?? []) : undefined,
    after: query.cursor,
  };
  const { items, next } = await readPage(
    query.limit,
    (limit) => listMembers(db, id, { ...filter, limit }),
    ({ cluster }) => cluster,
  );
  return { items: (await withMessages(hub, rollout, items, awaitedMembers)).map(toRolloutMember), next };
}

/**
 * Which of the things that a rollout names its reader may open. Since the rollout began, a profile or a cluster may
 * have left the reader's selector, and an old revision may have been pruned.
 */
interface Related {
  /** The rollout that superseded it or, if it has completed, the newest rollout of its profile. */
  newer: RolloutOverview | undefined;
  profiles: string[];
  /** Its `profileRevision` is still stored, and within the selector. */
  hasRevision: boolean;
  /** The members that the reader may not open. */
  hidden: Set<string>;
}

/** `rollout` is what `getRollout` gave the same caller. */
export async function getRelated(hub: Hub, caller: Caller, rollout: Rollout): Promise<Related> {
  authorise(caller, 'getRollout');
  const { db } = hub.store;
  const { id, profile, profileRevision, supersededBy, state } = rollout;
  const isLimited = caller.scope.length > 0;
  async function findNewer(): Promise<RolloutOverview | undefined> {
    if (supersededBy) return (await getRolloutOverviews(hub, caller, [supersededBy])).get(supersededBy);
    const [newest] = state === 'completed' ? (await getRollouts(hub, caller, { profile, limit: 1 })).items : [];
    return newest?.id === id ? undefined : newest;
  }
  const own = await findVisibleRevisions(db, caller, profile);
  const profiles = own.length > 0 ? [profile] : [];
  for (const other of rollout.profiles.filter((name) => name !== profile)) {
    if (!isLimited || (await findVisibleRevisions(db, caller, other)).length > 0) profiles.push(other);
  }
  return {
    newer: await findNewer(),
    profiles,
    hasRevision: own.some(({ revision }) => revision === profileRevision),
    hidden: new Set(isLimited ? await listMembersBeyond(db, id, caller.scope) : []),
  };
}
