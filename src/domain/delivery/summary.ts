// A rollout's members, counted in groups. The store does the counting, so that a decision loads few members however
// large the rollout is.
import type { MemberState } from '../model/constants.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import type { FleetCluster, Member, Wait } from './state.ts';

/** Members that agree in all of the first six fields, and that a decision therefore treats alike. */
export interface MemberGroup {
  wave: number;
  state: MemberState;
  wasMoved: boolean;
  /** They have a `backRevision`. */
  wentBack: boolean;
  hasFailure: boolean;
  wait: Wait | null;
  clusters: number;
  /** The first cluster by name. */
  first: string;
  /** The average of those that have passed or gone back. */
  secondsToHealth: number | null;
  /** The latest time at which one of them is to be judged. */
  lookAt: string | null;
}

export interface MemberSummary {
  groups: MemberGroup[];
  failed: Member[];
  /** The members that passed an earlier wave and have since fallen silent, and so may be down. */
  silent: Member[];
  silenceCheck: SilenceCheck | null;
  /**
   * The members whose clusters are disrupted for any reason. It leaves out those that are being judged and are in no
   * procedure. It is only loaded while a member is queued and a wave has `maxConcurrent`.
   */
  disrupted: { member: Member; cluster: FleetCluster }[];
  /** By wave, how many of the members that `disrupted` leaves out are rebooting. */
  verifyingReboots: Record<number, number>;
  /** The most approvals that a policy asks for a pending member of the present wave, if the wave lacks that many. */
  approvalsAsked: number;
}

/**
 * The result of checking every member that passed a wave before `wave` for silence. A step reuses it until
 * `othersHeardAt` is too long ago, since a cluster's last contact only ever gets later.
 */
export interface SilenceCheck {
  wave: number;
  silent: string[];
  /** The earliest last contact among the members that were not silent. Null where there are none. */
  othersHeardAt: string | null;
}

export function isStillValid({ wave, othersHeardAt }: SilenceCheck, present: number, heardSince: string): boolean {
  return present <= wave && (othersHeardAt === null || othersHeardAt >= heardSince);
}

/** The number of members in these groups. */
export const sizeOf = (groups: readonly MemberGroup[]): number => groups.reduce((sum, each) => sum + each.clusters, 0);

/**
 * Where a member stands in the rollout's present direction. It is `queued` until it is moved, `verifying` while it is
 * being judged, and then `done`, whatever the result.
 */
export type Stage = 'queued' | 'verifying' | 'done';

export function stageOfGroup(
  { state, wasMoved, wentBack }: Pick<MemberGroup, 'state' | 'wasMoved' | 'wentBack'>,
  goesBack: boolean,
): Stage {
  if (goesBack ? wasMoved && !wentBack && state !== 'reverted' : state === 'pending') return 'queued';
  return state === 'released' && wentBack === goesBack ? 'verifying' : 'done';
}

export function stageOfMember({ state, movedAt, backRevision }: Member, goesBack: boolean): Stage {
  return stageOfGroup({ state, wasMoved: movedAt !== null, wentBack: backRevision !== null }, goesBack);
}

/** Whether the rollout has yet to move the member in its present direction. */
export const isQueuedIn = (rollout: StoredRollout, member: Member): boolean =>
  stageOfMember(member, goesBack(rollout)) === 'queued';

/** The first wave with a member that is yet to be moved or judged. Infinity once there is none. */
export function firstUnfinishedWave(groups: readonly MemberGroup[]): number {
  return Math.min(...groups.filter((group) => stageOfGroup(group, false) !== 'done').map(({ wave }) => wave));
}

/** Whether the rollout may still give its change to more clusters. */
export function goesForward({ state, resumesBackward }: StoredRollout): boolean {
  return state === 'running' || (state === 'paused' && !resumesBackward);
}

/** Whether the rollout's next move, now or after a resume, takes the change back. */
export function goesBack({ state, resumesBackward }: StoredRollout): boolean {
  return state === 'rolling-back' || state === 'rolled-back' || resumesBackward;
}

/** Whether these members have a change to take back. An *undo* is a new rollout that reverses a completed one. */
export function haveChangeToUndo({ state, wasMoved, wentBack, hasFailure }: MemberGroup, isUndo: boolean): boolean {
  if (isUndo) return state !== 'skipped' || wasMoved || hasFailure;
  const hadNothingToUndo = wentBack && state === 'skipped' && !hasFailure;
  return wasMoved && !hadNothingToUndo;
}

/** Names the first of some clusters, and says how many more there are. */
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
