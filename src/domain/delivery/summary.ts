// How a rollout's members stand, in as little as a decision needs. The store counts them, so the hub loads few.
import type { MemberState } from '../model/constants.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import type { FleetCluster, Member, Wait } from './state.ts';

/** Members that a decision treats alike. */
export interface MemberGroup {
  wave: number;
  state: MemberState;
  wasMoved: boolean;
  /** They have a `backRevision`. */
  wentBack: boolean;
  hasFailure: boolean;
  wait: Wait | null;
  clusters: number;
  /** By name. */
  first: string;
  /** On average, of those that have proven themselves. */
  secondsToHealth: number | null;
  /** The latest time at which one of them is to be judged. */
  lookAt: string | null;
}

export interface Tally {
  groups: MemberGroup[];
  failed: Member[];
  /** Those that passed an earlier wave than the present one and have fallen silent, so that they may be down. */
  silent: Member[];
  silenceCheck: SilenceCheck | null;
  /**
   * The members whose clusters are disrupted, for any reason, less the unproven ones that are in no procedure. Empty
   * unless a wave has `maxConcurrent` and a member is queued.
   */
  disrupted: { member: Member; cluster: FleetCluster }[];
  /** By wave, how many of those that `disrupted` leaves out are rebooting. */
  unprovenReboots: Record<number, number>;
  /** The most approvals that a policy asks for a pending member of the present wave, if the wave lacks that many. */
  approvalsAsked: number;
}

/**
 * What a look at all the members that had passed a wave before `wave` found. A cluster's last contact only gets later,
 * so none of the others can be silent until `othersHeardAt` is too long ago, and no step need look again before then.
 */
export interface SilenceCheck {
  wave: number;
  silent: string[];
  /** The earliest last contact of the others. Null where there are none. */
  othersHeardAt: string | null;
}

export function stillHolds({ wave, othersHeardAt }: SilenceCheck, present: number, heardSince: string): boolean {
  return present <= wave && (othersHeardAt === null || othersHeardAt >= heardSince);
}

export const sizeOf = (groups: readonly MemberGroup[]): number => groups.reduce((sum, each) => sum + each.clusters, 0);

/**
 * Where a member stands in the rollout's present direction: it has yet to be moved, it was moved and is being
 * judged, or the rollout needs nothing more of it.
 */
export type Stage = 'queued' | 'verifying' | 'done';

export function stageOf(
  { state, wasMoved, wentBack }: Pick<MemberGroup, 'state' | 'wasMoved' | 'wentBack'>,
  goesBack: boolean,
): Stage {
  if (goesBack ? wasMoved && !wentBack && state !== 'reverted' : state === 'pending') return 'queued';
  return state === 'released' && wentBack === goesBack ? 'verifying' : 'done';
}

export function stageOfMember({ state, movedAt, backRevision }: Member, goesBack: boolean): Stage {
  return stageOf({ state, wasMoved: movedAt !== null, wentBack: backRevision !== null }, goesBack);
}

/** Whether the rollout has yet to move the member in its present direction. */
export const isQueuedIn = (rollout: StoredRollout, member: Member): boolean =>
  stageOfMember(member, goesBack(rollout)) === 'queued';

/** The first wave with a member that is yet to be moved or judged. Infinity once there is none. */
export function presentWave(groups: readonly MemberGroup[]): number {
  return Math.min(...groups.filter((group) => stageOf(group, false) !== 'done').map(({ wave }) => wave));
}

/** Whether a rollout may still give its change to a further cluster. */
export function goesForward({ state, resumesBackward }: StoredRollout): boolean {
  return state === 'running' || (state === 'paused' && !resumesBackward);
}

/** Whether its next move, now or after a resume, takes the change back. */
export function goesBack({ state, resumesBackward }: StoredRollout): boolean {
  return state === 'rolling-back' || state === 'rolled-back' || resumesBackward;
}

/** Whether a rollback, or an undo, has a change to take back from these members. */
export function haveChangeToUndo({ state, wasMoved, wentBack, hasFailure }: MemberGroup, isUndo: boolean): boolean {
  if (isUndo) return state !== 'skipped' || wasMoved || hasFailure;
  const hadNothingToUndo = wentBack && state === 'skipped' && !hasFailure;
  return wasMoved && !hadNothingToUndo;
}

/** The first of some clusters, and how many more there are. */
export function nameSome(groups: readonly Pick<MemberGroup, 'first' | 'clusters'>[]): string {
  const [first] = groups.map((group) => group.first).sort();
  const more = groups.reduce((sum, { clusters }) => sum + clusters, -1);
  return more > 0 ? `${first} and ${more} more` : `${first}`;
}

export const nameMembers = (members: readonly Member[]): string =>
  nameSome(members.map(({ cluster }) => ({ first: cluster, clusters: 1 })));

export function describeFailures(failed: readonly Member[]): string {
  const [first] = failed;
  const count = failed.length === 1 ? '1 cluster' : `${failed.length} clusters`;
  return `${count} failed (${first?.cluster}: ${first?.failure ?? first?.message})`;
}
