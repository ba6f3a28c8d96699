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
import type { Member, PacedRollout } from '../../domain/delivery/state.ts';
import { goesBack, haveChangeToUndo, type MemberGroup, sizeOf, stageOfMember } from '../../domain/delivery/summary.ts';
import { approvalsOfWave, awaitedWave } from '../../domain/delivery/waves.ts';
import { findClusters } from '../../store/clusters.ts';
import { groupMembers } from '../../store/member-summary.ts';
import { countApplied, listMembers, listMembersBeyond } from '../../store/members.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findDeletions, findRollouts, listRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise } from '../access/actions.ts';
import { shownApprovals } from '../access/approvers.ts';
import { type Caller, coversSelectors } from '../access/caller.ts';
import { gateWithoutLimits, loadRules } from '../changes/serve.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';
import { isMoving, loadDecision } from '../delivery/rollout-step.ts';
import { findVisibleRevisions } from '../profiles/history.ts';

const isOpen = ({ state }: RolloutRow): boolean => OPEN_ROLLOUT_STATES.includes(state);

/** The stored states that read as this one. Once a rollout has ended, no cluster waits for its turn. */
function storedAs(row: RolloutRow, state: MemberState): MemberState[] {
  if (isOpen(row)) return [state];
  return state === 'pending' ? [] : state === 'skipped' ? [state, 'pending'] : [state];
}

/** A rollback that a failure began is not marked as one, so once it has ended short only its members tell. */
function directionOf(row: RolloutRow, groups: readonly MemberGroup[]): Rollout['direction'] {
  return goesBack(row) || (!isOpen(row) && groups.some(({ wentBack }) => wentBack)) ? 'back' : 'forward';
}

type Outlook = Pick<Rollout, 'waitingFor' | 'stuck' | 'secondsLeft'> & { groups: MemberGroup[] };

async function loadGate(hub: Hub): Promise<Gate> {
  return gateWithoutLimits(hub, await loadRules(hub, hub.store.db, await loadCatalog(hub.store.db)));
}

/** From the decision that the rollout's next step would make. */
async function outlookOf(hub: Hub, row: RolloutRow & PacedRollout, given: Gate): Promise<Outlook> {
  const { tally, gate, decision } = await loadDecision(hub.store.db, row, given);
  const { waitingFor = null, isStuck = false } = decision;
  return { groups: tally.groups, waitingFor, stuck: isStuck, secondsLeft: secondsLeftOf(row, tally, gate, decision) };
}

/** `applied` is for an undo without waves, which judges no cluster: how many have reported its revision. */
function toRollout(row: RolloutRow, { groups, ...outlook }: Outlook, deletes: boolean, applied?: number): Rollout {
  const { id, profile, profiles, state, reason, currentWave, policy, impact, supersededBy, createdAt, updatedAt } = row;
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
  const waves = [...(policy?.waves ?? []), {}].map(({ selector, maxConcurrent }, wave) => ({
    selector: selector ?? null,
    maxConcurrent: maxConcurrent ?? null,
    approvals: approvalsOf(wave),
    counts: Object.fromEntries(MEMBER_STATES.map((each) => [each, countIn(wave, each)])) as Record<MemberState, number>,
    rollback: rollbackOf(wave),
  }));
  return {
    ...{
      id,
      profile,
      profileRevision: profiles[profile] ?? 0,
      profiles: Object.keys(profiles).sort(),
      undo: row.isUndo,
      direction,
    },
    ...{ state, reason, ...outlook, currentWave, awaitsApproval: awaitedWave(row), policy, waves },
    ...{ deletes, impact, supersededBy, createdAt, updatedAt },
  };
}

async function toRollouts(hub: Hub, rows: readonly RolloutRow[]): Promise<Rollout[]> {
  const [groups, deletions, applied, gate] = await Promise.all([
    groupMembers(
      hub.store.db,
      rows.flatMap((row) => (isMoving(row) ? [] : (row as RolloutRow).id)),
    ),
    findDeletions(
      hub.store.db,
      rows.map(({ id }) => id),
    ),
    countApplied(
      hub.store.db,
      rows.flatMap(({ id, isUndo, policy }) => (isUndo && !policy ? id : [])),
    ),
    rows.some(isMoving) ? loadGate(hub) : undefined,
  ]);
  const rollouts: Rollout[] = [];
  for (const row of rows) {
    const own = groups.filter(({ rolloutId }) => rolloutId === row.id);
    // A rollback that someone has paused is not stuck over the failure that it is there to mend.
    const hasFailed = own.some(({ state, wentBack }) => state === 'failed' && (wentBack || !goesBack(row)));
    const stuck = row.state === 'paused' && hasFailed;
    const outlook =
      gate && isMoving(row)
        ? await outlookOf(hub, row, gate)
        : { groups: own, stuck, waitingFor: null, secondsLeft: null };
    rollouts.push(toRollout(row, outlook, deletions.has(row.id), applied.get(row.id)));
  }
  return rollouts;
}

export async function findRollout(db: Db, caller: Caller, id: string): Promise<RolloutRow> {
  const [row] = await findRollouts(db, [id]);
  if (!row || !coversSelectors(caller, row.selectors)) throw notFound('rollout', id);
  return row;
}

export async function getRollout(hub: Hub, caller: Caller, id: string): Promise<Rollout> {
  authorise(caller, 'getRollout');
  const [rollout] = await toRollouts(hub, [await findRollout(hub.store.db, caller, id)]);
  if (!rollout) throw notFound('rollout', id);
  return rollout;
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

export type RolloutStanding = Pick<
  Rollout,
  'id' | 'state' | 'direction' | 'undo' | 'policy' | 'stuck' | 'awaitsApproval'
>;

/** By id, of those that the caller may read. The members of a completed one are not counted, since it stands still. */
export async function getRolloutStandings(
  hub: Hub,
  caller: Caller,
  ids: readonly string[],
): Promise<Map<string, RolloutStanding>> {
  authorise(caller, 'listRollouts');
  const rows = (await findRollouts(hub.store.db, ids)).filter(({ selectors }) => coversSelectors(caller, selectors));
  const completed = rows
    .filter(({ state }) => state === 'completed')
    .map(({ id, state, policy, isUndo: undo }): RolloutStanding => {
      return { id, state, policy, undo, direction: 'forward', stuck: false, awaitsApproval: null };
    });
  const others = await toRollouts(
    hub,
    rows.filter(({ state }) => state !== 'completed'),
  );
  return new Map([...completed, ...others].map((standing) => [standing.id, standing]));
}

/** Adds what an open rollout waits for in each cluster, and why an ended one left a cluster out. */
async function explained(
  hub: Hub,
  rollout: RolloutRow,
  members: Member[],
  awaits: Decision['awaits'],
): Promise<Member[]> {
  const { policy } = rollout;
  const isBack = goesBack(rollout);
  const stageOf = (member: Member): string => stageOfMember(member, isBack);
  const stillHas = (member: Member): string | undefined =>
    isBack && stageOf(member) === 'queued' && member.state !== 'failed' ? 'It has not gone back' : undefined;
  if (!isOpen(rollout)) {
    return members.map((member) =>
      member.state === 'pending'
        ? { ...member, state: 'skipped', message: stillHas(member) ?? 'The rollout ended before its turn' }
        : { ...member, message: member.message ?? stillHas(member) ?? null },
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
    const ofDecision = awaits?.clusters.includes(member.cluster) ? awaits.message : undefined;
    return { ...member, message: ofWait ?? member.message ?? ofDecision ?? stillHas(member) ?? null };
  });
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
  const { awaits } =
    query.awaited && isMoving(rollout) ? (await loadDecision(db, rollout, await loadGate(hub))).decision : {};
  const filter = {
    wave: query.wave,
    states: query.state && storedAs(rollout, query.state),
    awaitedWith: query.awaited ? (awaits?.clusters ?? []) : undefined,
    after: query.cursor,
  };
  const { items, next } = await readPage(
    query.limit,
    (limit) => listMembers(db, id, { ...filter, limit }),
    ({ cluster }) => cluster,
  );
  return {
    items: (await explained(hub, rollout, items, awaits)).map(
      ({ cluster, wave, state, revision, backRevision, message, failure }) => ({
        cluster,
        wave,
        state,
        revision,
        backRevision,
        message,
        failure,
      }),
    ),
    next,
  };
}

export interface Related {
  /** The one that took over, or else the newest of a completed rollout's profile. */
  newer: RolloutStanding | undefined;
  profiles: string[];
  /** Its `profileRevision` is still stored, and within the selector. */
  hasRevision: boolean;
  /** The members that the reader may not open. */
  hidden: Set<string>;
}

/** `rollout` is as the same caller has read it. */
export async function getRelated(hub: Hub, caller: Caller, rollout: Rollout): Promise<Related> {
  authorise(caller, 'getRollout');
  const { db } = hub.store;
  const { id, profile, profileRevision, supersededBy, state } = rollout;
  const isLimited = caller.scope.length > 0;
  async function findNewer(): Promise<RolloutStanding | undefined> {
    if (supersededBy) return (await getRolloutStandings(hub, caller, [supersededBy])).get(supersededBy);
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
