// Decides what a rollout does next, forward or back, from the summary of its judged members. A step carries the
// decision out, and the API shows readers the same decision, so the two cannot differ. The end of the file has what a
// person's pause, abort or resume changes.
import type { StoredRollout } from '../profiles/catalog.ts';
import { secondsAfter } from './clock.ts';
import { busyWait, isFailing } from './conditions.ts';
import type { Gate } from './gate.ts';
import { manualWait } from './judge.ts';
import { needsConfirmation } from './procedure.ts';
import { isSilent } from './reports.ts';
import { DUE_NOW, type FleetCluster, type GradualRollout, type Member, type RolloutChange } from './state.ts';
import {
  describeFailures,
  firstUnfinishedWave,
  goesBack,
  type MemberGroup,
  type MemberSummary,
  nameMembers,
  nameSome,
  type Stage,
  sizeOf,
  stageOfGroup,
  stageOfMember,
} from './summary.ts';
import { minDefaultSlotsOf, missingApprovals, WaveSlots } from './waves.ts';

/** The most clusters that one step moves. */
export const MOVES_PER_STEP = 100;

/** Which queued members a step tries to move. */
export interface MoveBatch {
  /** Undefined for every wave. */
  wave: number | undefined;
  slots: WaveSlots;
  /** The clusters that already occupy one of the wave's `slots`. They are moved first. */
  first: string[];
  /** How many to take of the members that wait for nothing. */
  count: number;
  /** For each disruption limit that has free slots again, how many to take of the members that wait for it. */
  underLimits: [limit: string, count: number][];
}

export interface Decision {
  /** What to change in the rollout's row. */
  change?: RolloutChange;
  batch?: MoveBatch;
  /** What the rollout waits for, in words. */
  waitingFor?: string;
  /** The members that the rollout waits for although they have no wait of their own, and why. */
  awaitedMembers?: { clusters: string[]; message: string };
  /** Only a person or a deadline can get the rollout going again. Waiting for an approval counts too. */
  isStuck?: boolean;
}

interface Situation {
  rollout: GradualRollout;
  summary: MemberSummary;
  gate: Gate;
}

/** Whether a disrupted cluster is unlikely to free its slot by itself. */
function isUnlikelyToFinish(cluster: FleetCluster, { rollout, gate }: Situation): boolean {
  const { health, disruption, wait } = cluster;
  if (isSilent(cluster, gate.heardSince) || isFailing(health)) return true;
  if (manualWait(cluster) || needsConfirmation(cluster) || wait?.endsBy === 'person') return true;
  if (cluster.busy) return busyWait(cluster.busy)?.endsBy === 'person';
  return disruption !== null && secondsAfter(disruption.since, rollout.policy.deadlineSeconds) <= gate.now;
}

/** How many of the group's members their wait lets through now. */
function roomFor({ wait, wave }: MemberGroup, { rollout, gate }: Situation): number {
  if (!wait) return Infinity;
  return wait.limit === undefined ? 0 : gate.limits.roomIn(wait.limit, minDefaultSlotsOf(rollout, wave));
}

function goesOnByItself({ wait }: MemberGroup, situation: Situation): boolean {
  if (wait?.limit === undefined) return (wait?.endsBy ?? 'itself') === 'itself';
  return situation.gate.limits.occupantsOf(wait.limit).some((occupant) => !isUnlikelyToFinish(occupant, situation));
}

function describeWaits(groups: readonly MemberGroup[]): string {
  const [first] = groups.toSorted((a, b) => (a.first < b.first ? -1 : 1));
  const alike = groups.filter(({ wait }) => wait?.message === first?.wait?.message);
  const others = sizeOf(groups) - sizeOf(alike);
  return `${nameSome(alike)}: ${first?.wait?.message}${others > 0 ? ` (and ${others} more, for other reasons)` : ''}`;
}

function withReason(members: readonly Member[], message: string): Decision['awaitedMembers'] {
  return { clusters: members.map(({ cluster }) => cluster), message };
}

/** Chooses the next members of `wave` to move, or says what the `queued` and `verifying` members wait for. */
function decideWave(situation: Situation, wave: number, queued: MemberGroup[], verifying: MemberGroup[]): Decision {
  const { rollout, summary } = situation;
  const slots = new WaveSlots(rollout, summary, wave);
  const ofWave = queued.filter((group) => rollout.allAtOnce || group.wave === wave);
  const ready = ofWave.filter((group) => roomFor(group, situation) > 0);
  const isBack = rollout.state === 'rolling-back';
  const first = slots.otherOccupants
    .filter(({ member }) => member.wave === wave && !member.wait && stageOfMember(member, isBack) === 'queued')
    .filter(({ cluster }) => slots.hasRoomFor(cluster))
    .map(({ cluster }) => cluster.name);
  if (ready.length > 0 && (slots.room > 0 || first.length > 0)) {
    // Only drafting a move shows whether it must wait, and one that waits leaves its slot free. The batch therefore
    // grows by the number that are known to wait, so that a few steps get past many waiting members.
    const count = slots.room && Math.min(MOVES_PER_STEP, slots.room + sizeOf(ofWave) - sizeOf(ready));
    const underLimits = ready.flatMap((group): MoveBatch['underLimits'] =>
      group.wait?.limit === undefined ? [] : [[group.wait.limit, Math.min(count, roomFor(group, situation))]],
    );
    return { batch: { wave: rollout.allAtOnce ? undefined : wave, slots, first, count, underLimits } };
  }

  // Nothing can be moved now, so the rest only says why.
  const otherOccupants = ready.length > 0 ? slots.otherOccupants : [];
  const waiting = queued.filter((group) => roomFor(group, situation) === 0);
  const isStuck =
    ![...verifying, ...waiting].some((group) => goesOnByItself(group, situation)) &&
    otherOccupants.every(({ cluster }) => isUnlikelyToFinish(cluster, situation));
  if (otherOccupants.length > 0) {
    const members = otherOccupants.map(({ member }) => member);
    const waitingFor = `${nameMembers(members)} to finish an earlier change, or a person to accept its failure`;
    return { isStuck, waitingFor, awaitedMembers: withReason(members, 'It has yet to finish an earlier change') };
  }
  const stopped = verifying.filter(({ wait }) => wait?.endsBy === 'person' || wait?.until);
  if (stopped.length > 0) return { isStuck, waitingFor: describeWaits(stopped) };
  if (verifying.length > 0) return { isStuck, waitingFor: `${nameSome(verifying)} to be healthy for the soak time` };
  return { isStuck, waitingFor: describeWaits(waiting) };
}

/** Returns the decision to wait for an approval, or undefined where the wave may start. */
function awaitApproval({ rollout, summary }: Situation, wave: number): Decision | undefined {
  const { approvals } = rollout;
  const asked = { ...approvals.asked, [wave]: summary.approvalsAsked };
  const change: RolloutChange = summary.approvalsAsked > 0 ? { approvals: { ...approvals, asked } } : {};
  // An earlier wave needs its approvals even if it has no clusters.
  for (let next = 0; next <= wave; next++) {
    const missing = missingApprovals({ ...rollout, ...change }, next);
    if (missing === 0) continue;
    if (next !== rollout.awaitsApproval) change.awaitsApproval = next;
    return { change, isStuck: true, waitingFor: `approval of its next wave, by ${missing} more` };
  }
  return undefined;
}

function decideForward(situation: Situation): Decision {
  const { rollout, summary } = situation;
  const { groups, failed, silent } = summary;
  const { maxFailures, onFailure } = rollout.policy;
  const pause = (reason: string): Decision => ({ change: { state: 'paused', reason } });
  if (failed.length > maxFailures) {
    const reason = `${describeFailures(failed)}, and maxFailures is ${maxFailures}`;
    // Rolling an undo back would deploy the change that someone has just rejected.
    return onFailure === 'rollback' && !rollout.isUndo ? { change: { state: 'rolling-back', reason } } : pause(reason);
  }

  const wave = firstUnfinishedWave(groups);
  const wavesWithPass = new Set(groups.filter(({ state }) => state === 'passed').map((group) => group.wave));
  const failedWithoutPass = failed.filter((member) => member.wave < wave && !wavesWithPass.has(member.wave));
  if (failedWithoutPass.length > 0) return pause(`${describeFailures(failedWithoutPass)}, and none of its wave passed`);
  if (wave === Infinity) {
    // A cluster that refused the change would see it once the rollout completes, and its next edit would then fail.
    const refusing = failed.find(({ revision }) => revision === null);
    if (refusing) return pause(`${refusing.cluster}: ${refusing.message}`);
    return { change: { state: 'completed', reason: null } };
  }

  const inStage = (stage: Stage): MemberGroup[] =>
    groups.filter((group) => group.wave === wave && stageOfGroup(group, false) === stage);
  const queued = inStage('queued');
  // The next two cases return before `currentWave` advances to `wave`. A cluster that is created in the current wave
  // gets the change at once, which must not happen in a wave that may not start yet.
  if (queued.length > 0 && failed.length + silent.length > maxFailures) {
    const waitingFor = `${nameMembers(silent)}, which passed an earlier wave, to be heard again`;
    return { isStuck: true, waitingFor, awaitedMembers: withReason(silent, 'Its agent fell silent after it passed') };
  }
  const unapproved = queued.length > 0 && awaitApproval(situation, wave);
  if (unapproved) return unapproved;
  const change = wave === rollout.currentWave ? undefined : { currentWave: wave };
  return { change, ...decideWave(situation, wave, queued, inStage('verifying')) };
}

/** Decides a rollback. A cluster that waits for a person does not block other waves, which would keep a bad change. */
function decideBack(situation: Situation): Decision {
  const { rollout, summary } = situation;
  const { policy, allAtOnce, reason } = rollout;
  const { groups } = summary;
  const queued = groups.filter((group) => stageOfGroup(group, true) === 'queued');
  const verifying = groups.filter((group) => stageOfGroup(group, true) === 'verifying');
  const failed = summary.failed.filter(({ backRevision }) => backRevision !== null);
  const allAreDone = queued.length + verifying.length === 0;
  // Too many failures stop a rollback in waves. Any failure keeps it from ending.
  if (failed.length > (allAreDone ? 0 : policy.maxFailures) && (allAreDone || !allAtOnce)) {
    const waitingFor = `${nameMembers(failed)} to recover, or a person to accept the failure: ${failed[0]?.message}`;
    return { isStuck: true, waitingFor };
  }
  if (allAreDone) {
    // A rollback is only complete if every cluster reported going back. One whose failure was accepted did not.
    const unreported = groups.filter((group) => group.wentBack && group.state === 'skipped' && group.hasFailure);
    if (unreported.length === 0) return { change: { state: 'rolled-back', reason } };
    return { change: { state: 'aborted', reason: `${reason}. ${nameSome(unreported)} never reported going back` } };
  }

  // Failed clusters go back first, then those that were still being judged. One wave goes back at a time.
  const rank = ({ hasFailure, state }: MemberGroup): number => (hasFailure ? 0 : state === 'released' ? 1 : 2);
  const [next] = queued
    .filter((group) => roomFor(group, situation) > 0)
    .sort((a, b) => rank(a) - rank(b) || a.wave - b.wave);
  const wave = verifying.find(({ wait }) => wait?.endsBy !== 'person')?.wave ?? next?.wave ?? 0;
  // If a failed cluster of another wave is next, this wave only finishes the members that it has moved.
  const givesWay = !allAtOnce && next?.hasFailure && next.wave !== wave;
  return decideWave(situation, wave, givesWay ? queued.filter((group) => group.wave !== wave) : queued, verifying);
}

/** The rollout must be running or rolling back. */
export function decide(rollout: GradualRollout, summary: MemberSummary, gate: Gate): Decision {
  return (rollout.state === 'rolling-back' ? decideBack : decideForward)({ rollout, summary, gate });
}

/** Estimates the time left from the members that are done. Null while there is none, or the rollout is stuck. */
export function secondsLeftOf(
  rollout: GradualRollout,
  summary: MemberSummary,
  gate: Gate,
  { isStuck }: Decision,
): number | null {
  const isBack = rollout.state === 'rolling-back';
  const verified = summary.groups.filter(({ state }) => state === (isBack ? 'reverted' : 'passed'));
  const open = summary.groups.filter((group) => stageOfGroup(group, isBack) !== 'done');
  if (isStuck || verified.length === 0 || open.some(({ wait }) => wait?.endsBy === 'person')) return null;
  const total = verified.reduce((sum, { secondsToHealth, clusters }) => sum + (secondsToHealth ?? 0) * clusters, 0);
  const roundSeconds = total / sizeOf(verified) + rollout.policy.soakSeconds;

  let seconds = 0;
  for (const wave of new Set(open.map((group) => group.wave).sort((a, b) => a - b))) {
    const groups = open.filter((group) => group.wave === wave);
    // Members of a later wave have no wait yet. Their `lookAt` is when their window opens or their freeze ends.
    const starts = groups.map((group) => group.wait?.until ?? (group.state === 'pending' ? group.lookAt : null));
    const delays = starts.map((start) => (Date.parse(start ?? gate.now) - Date.parse(gate.now)) / 1000);
    const concurrency = Math.min(
      (!rollout.allAtOnce && rollout.policy.waves[wave]?.maxConcurrent) || sizeOf(groups),
      ...groups.flatMap(({ wait }) => (wait?.limit === undefined ? [] : gate.limits.sizeOf(wait.limit))),
    );
    seconds = Math.max(seconds, ...delays) + Math.ceil(sizeOf(groups) / concurrency) * roundSeconds;
  }
  return Math.round(seconds);
}

/** A pause or an abort. */
export type StopCommand = { verb: 'pause' } | { verb: 'abort'; rollback?: boolean; allAtOnce?: boolean };

function reasonOf(action: string, actor: string, failures: readonly Member[]): string {
  return `${action} by ${actor}${failures.length > 0 ? `. ${describeFailures(failures)}` : ''}`;
}

/** What a pause or an abort changes in the rollout's row. Repeating a command keeps the first reason. */
export function afterStop(
  rollout: StoredRollout,
  stop: StopCommand,
  actor: string,
  failures: readonly Member[],
): RolloutChange {
  const { rollback, allAtOnce } = stop.verb === 'abort' ? stop : { rollback: false, allAtOnce: false };
  const state = stop.verb === 'pause' ? 'paused' : rollback ? 'rolling-back' : 'aborted';
  const change: RolloutChange = rollback && allAtOnce && !rollout.allAtOnce ? { allAtOnce } : {};
  if (state !== rollout.state) {
    const action = { paused: 'Paused', 'rolling-back': 'Rollback started', aborted: 'Aborted' }[state];
    Object.assign(change, { state, reason: reasonOf(action, actor, failures) });
  }
  if ((rollback || rollout.state === 'rolling-back') && !rollout.resumesBackward) change.resumesBackward = true;
  return change;
}

export function withFailureAccepted(member: Member): Member {
  return { ...member, state: 'skipped', failure: member.failure ?? member.message, overridden: false, wait: null };
}

/** Gives a member that has not passed another try. Its deadline is set when it is next judged. */
function reopened(member: Member): Member | [] {
  const { state, revision, backRevision, overridden } = member;
  const fresh = { ...member, dueAt: null, lookAt: DUE_NOW, message: null, wait: null };
  if (backRevision !== null || state === 'reverted' || (state === 'failed' && revision === null)) {
    return { ...fresh, state: 'pending', revision: null, backRevision: null, failure: null };
  }
  return state === 'released' || (state === 'failed' && !overridden) ? { ...fresh, state: 'released' } : [];
}

export interface Resumption {
  change: RolloutChange;
  /** The members that the resume changes. */
  members: Member[];
  /** The clusters whose failure is accepted, which ends their disruption. */
  accepted: string[];
}

/** What a resume changes. `skipFailed` accepts the failed members, and the `silent` ones of earlier waves. */
export function afterResume(
  rollout: GradualRollout,
  { members, silent }: { members: readonly Member[]; silent: readonly Member[] },
  skipFailed: boolean,
  actor: string,
): Resumption {
  const isBack = goesBack(rollout);
  const failing = [
    ...members.filter(({ state, backRevision }) => state === 'failed' && (backRevision !== null) === isBack),
    ...(isBack ? [] : silent).map((member) => ({ ...member, message: 'Its agent fell silent after it passed' })),
  ];
  const skipped = skipFailed ? failing.map(withFailureAccepted) : [];
  const names = new Set(skipped.map(({ cluster }) => cluster));
  const outcome = { change: {}, members: skipped, accepted: [...names] };
  if (rollout.state !== 'paused') return outcome;

  const others = members.filter(({ cluster }) => !names.has(cluster));
  if (!isBack) {
    return {
      ...outcome,
      change: { state: 'running', reason: null },
      members: [...skipped, ...others.flatMap(reopened)],
    };
  }
  const failures = members.filter(({ failure }) => failure !== null);
  return { ...outcome, change: { state: 'rolling-back', reason: reasonOf('Rollback resumed', actor, failures) } };
}
