// What a rollout does next, forward or back, once its members are judged. A step carries the decision out, and a reader
// is told the same decision, so the two cannot differ.
import type { StoredRollout } from '../profiles/catalog.ts';
import { secondsAfter } from './clock.ts';
import { busyWait, isFailing } from './conditions.ts';
import type { Gate } from './gate.ts';
import { manualWait } from './judge.ts';
import { needsConfirmation } from './procedure.ts';
import { isSilent } from './reports.ts';
import { AT_ONCE, type FleetCluster, type Member, type PacedRollout, type RolloutChange } from './state.ts';
import {
  describeFailures,
  goesBack,
  type MemberGroup,
  nameMembers,
  nameSome,
  presentWave,
  type Stage,
  sizeOf,
  stageOf,
  stageOfMember,
  type Tally,
} from './summary.ts';
import { missingApprovals, WavePlaces, waveLimitOf } from './waves.ts';

/** The most clusters that one step moves. */
export const MOVES_PER_STEP = 100;

/** The queued members whose moves a step drafts. */
export interface Batch {
  /** Undefined for every wave. */
  wave: number | undefined;
  places: WavePlaces;
  /** These have a place already, and come first. */
  first: string[];
  /** How many more, of those that wait for nothing. */
  count: number;
  /** By disruption limit that has room again: how many of those that wait for it. */
  underLimits: [limit: string, count: number][];
}

export interface Decision {
  change?: RolloutChange;
  batch?: Batch;
  waitingFor?: string;
  /** The members that it waits for although they have no wait of their own, and why. */
  awaits?: { clusters: string[]; message: string };
  /** Nothing but a person or a deadline will move it on. */
  isStuck?: boolean;
}

interface Situation {
  rollout: PacedRollout;
  tally: Tally;
  gate: Gate;
}

/** Whether a disrupted cluster has stopped working towards giving its place back. */
function isHung(cluster: FleetCluster, { rollout, gate }: Situation): boolean {
  const { health, disruption, wait } = cluster;
  if (isSilent(cluster, gate.heardSince) || isFailing(health)) return true;
  if (manualWait(cluster) || needsConfirmation(cluster) || wait?.endsBy === 'person') return true;
  if (cluster.busy) return busyWait(cluster.busy)?.endsBy === 'person';
  return disruption !== null && secondsAfter(disruption.since, rollout.policy.deadlineSeconds) <= gate.now;
}

function roomFor({ wait, wave }: MemberGroup, { rollout, gate }: Situation): number {
  if (!wait) return Infinity;
  return wait.limit === undefined ? 0 : gate.limits.roomIn(wait.limit, waveLimitOf(rollout, wave));
}

function goesOnByItself({ wait }: MemberGroup, situation: Situation): boolean {
  if (wait?.limit === undefined) return (wait?.endsBy ?? 'itself') === 'itself';
  return situation.gate.limits.holdersOf(wait.limit).some((holder) => !isHung(holder, situation));
}

function describeWaits(groups: readonly MemberGroup[]): string {
  const [first] = groups.toSorted((a, b) => (a.first < b.first ? -1 : 1));
  const alike = groups.filter(({ wait }) => wait?.message === first?.wait?.message);
  const others = sizeOf(groups) - sizeOf(alike);
  return `${nameSome(alike)}: ${first?.wait?.message}${others > 0 ? ` (and ${others} more, for other reasons)` : ''}`;
}

function awaiting(members: readonly Member[], message: string): Decision['awaits'] {
  return { clusters: members.map(({ cluster }) => cluster), message };
}

/** Drafts the next moves of `wave`, or says what the `queued` and the `unproven` wait for. */
function moveOn(situation: Situation, wave: number, queued: MemberGroup[], unproven: MemberGroup[]): Decision {
  const { rollout, tally } = situation;
  const places = new WavePlaces(rollout, tally, wave);
  const ofWave = queued.filter((group) => rollout.allAtOnce || group.wave === wave);
  const ready = ofWave.filter((group) => roomFor(group, situation) > 0);
  const isBack = rollout.state === 'rolling-back';
  const first = places.blockers
    .filter(({ member }) => member.wave === wave && !member.wait && stageOfMember(member, isBack) === 'queued')
    .filter(({ cluster }) => places.admits(cluster))
    .map(({ cluster }) => cluster.name);
  if (ready.length > 0 && (places.room > 0 || first.length > 0)) {
    // Whether a move has to wait shows only in its draft. Drafting one more for each that did finds the rest quickly.
    const count = places.room && Math.min(MOVES_PER_STEP, places.room + sizeOf(ofWave) - sizeOf(ready));
    const underLimits = ready.flatMap((group): Batch['underLimits'] =>
      group.wait?.limit === undefined ? [] : [[group.wait.limit, Math.min(count, roomFor(group, situation))]],
    );
    return { batch: { wave: rollout.allAtOnce ? undefined : wave, places, first, count, underLimits } };
  }

  const blockers = ready.length > 0 ? places.blockers : [];
  const waiting = queued.filter((group) => roomFor(group, situation) === 0);
  const isStuck =
    ![...unproven, ...waiting].some((group) => goesOnByItself(group, situation)) &&
    blockers.every(({ cluster }) => isHung(cluster, situation));
  if (blockers.length > 0) {
    const members = blockers.map(({ member }) => member);
    const waitingFor = `${nameMembers(members)} to finish an earlier change, or a person to accept its failure`;
    return { isStuck, waitingFor, awaits: awaiting(members, 'It has yet to finish an earlier change') };
  }
  const stopped = unproven.filter(({ wait }) => wait?.endsBy === 'person' || wait?.until);
  if (stopped.length > 0) return { isStuck, waitingFor: describeWaits(stopped) };
  if (unproven.length > 0) return { isStuck, waitingFor: `${nameSome(unproven)} to be healthy for the soak time` };
  return { isStuck, waitingFor: describeWaits(waiting) };
}

/** Undefined where the wave may start. */
function awaitApproval({ rollout, tally }: Situation, wave: number): Decision | undefined {
  const { approvals } = rollout;
  const asked = { ...approvals.asked, [wave]: tally.approvalsAsked };
  const change: RolloutChange = tally.approvalsAsked > 0 ? { approvals: { ...approvals, asked } } : {};
  // A wave without clusters still guards those after it.
  for (let next = 0; next <= wave; next++) {
    const missing = missingApprovals({ ...rollout, ...change }, next);
    if (missing === 0) continue;
    if (next !== rollout.awaitsApproval) change.awaitsApproval = next;
    return { change, isStuck: true, waitingFor: `approval of its next wave, by ${missing} more` };
  }
  return undefined;
}

function decideForward(situation: Situation): Decision {
  const { rollout, tally } = situation;
  const { groups, failed, silent } = tally;
  const { maxFailures, onFailure } = rollout.policy;
  const pause = (reason: string): Decision => ({ change: { state: 'paused', reason } });
  if (failed.length > maxFailures) {
    const reason = `${describeFailures(failed)}, and maxFailures is ${maxFailures}`;
    // Taking an undo back would deploy the change that someone has just rejected.
    return onFailure === 'rollback' && !rollout.isUndo ? { change: { state: 'rolling-back', reason } } : pause(reason);
  }

  const wave = presentWave(groups);
  const provenWaves = new Set(groups.filter(({ state }) => state === 'passed').map((group) => group.wave));
  const lost = failed.filter((member) => member.wave < wave && !provenWaves.has(member.wave));
  if (lost.length > 0) return pause(`${describeFailures(lost)}, and none of its wave passed`);
  if (wave === Infinity) {
    // A cluster that refused the change would see it once the rollout completes, and its next edit would then fail.
    const refusing = failed.find(({ revision }) => revision === null);
    if (refusing) return pause(`${refusing.cluster}: ${refusing.message}`);
    return { change: { state: 'completed', reason: null } };
  }

  const inStage = (stage: Stage): MemberGroup[] =>
    groups.filter((group) => group.wave === wave && stageOf(group, false) === stage);
  const queued = inStage('queued');
  // A cluster that is created in the current wave starts with the change, so these two keep `currentWave` as it is.
  if (queued.length > 0 && failed.length + silent.length > maxFailures) {
    const waitingFor = `${nameMembers(silent)}, which passed an earlier wave, to be heard again`;
    return { isStuck: true, waitingFor, awaits: awaiting(silent, 'Its agent fell silent after it passed') };
  }
  const unapproved = queued.length > 0 && awaitApproval(situation, wave);
  if (unapproved) return unapproved;
  const change = wave === rollout.currentWave ? undefined : { currentWave: wave };
  return { change, ...moveOn(situation, wave, queued, inStage('verifying')) };
}

/** A held cluster does not hold up the other waves here: they should not keep a bad change for its sake. */
function decideBack(situation: Situation): Decision {
  const { rollout, tally } = situation;
  const { policy, allAtOnce, reason } = rollout;
  const queued = tally.groups.filter((group) => stageOf(group, true) === 'queued');
  const unproven = tally.groups.filter((group) => stageOf(group, true) === 'verifying');
  const failed = tally.failed.filter(({ backRevision }) => backRevision !== null);
  const isLast = queued.length + unproven.length === 0;
  if (failed.length > (isLast ? 0 : policy.maxFailures) && (isLast || !allAtOnce)) {
    const waitingFor = `${nameMembers(failed)} to recover, or a person to accept the failure: ${failed[0]?.message}`;
    return { isStuck: true, waitingFor };
  }
  if (isLast) {
    const unreported = tally.groups.filter((group) => group.wentBack && group.state === 'skipped' && group.hasFailure);
    if (unreported.length === 0) return { change: { state: 'rolled-back', reason } };
    return { change: { state: 'aborted', reason: `${reason}. ${nameSome(unreported)} never reported going back` } };
  }

  const rank = ({ hasFailure, state }: MemberGroup): number => (hasFailure ? 0 : state === 'released' ? 1 : 2);
  const [next] = queued
    .filter((group) => roomFor(group, situation) > 0)
    .sort((a, b) => rank(a) - rank(b) || a.wave - b.wave);
  const wave = unproven.find(({ wait }) => wait?.endsBy !== 'person')?.wave ?? next?.wave ?? 0;
  // A failed cluster of another wave is next, so this wave starts no further one.
  const yields = !allAtOnce && next?.hasFailure && next.wave !== wave;
  return moveOn(situation, wave, yields ? queued.filter((group) => group.wave !== wave) : queued, unproven);
}

/** For a rollout that is running or rolling back. */
export function decide(rollout: PacedRollout, tally: Tally, gate: Gate): Decision {
  return (rollout.state === 'rolling-back' ? decideBack : decideForward)({ rollout, tally, gate });
}

/** From the pace of the clusters that have proven themselves. Null while there is none, or the rollout is stuck. */
export function secondsLeftOf(rollout: PacedRollout, tally: Tally, gate: Gate, { isStuck }: Decision): number | null {
  const isBack = rollout.state === 'rolling-back';
  const proven = tally.groups.filter(({ state }) => state === (isBack ? 'reverted' : 'passed'));
  const open = tally.groups.filter((group) => stageOf(group, isBack) !== 'done');
  if (isStuck || proven.length === 0 || open.some(({ wait }) => wait?.endsBy === 'person')) return null;
  const total = proven.reduce((sum, { secondsToHealth, clusters }) => sum + (secondsToHealth ?? 0) * clusters, 0);
  const roundSeconds = total / sizeOf(proven) + rollout.policy.soakSeconds;

  let seconds = 0;
  for (const wave of new Set(open.map((group) => group.wave).sort((a, b) => a - b))) {
    const groups = open.filter((group) => group.wave === wave);
    // Those of a later wave have no wait yet, but are not due before their window opens or their freeze ends.
    const starts = groups.map((group) => group.wait?.until ?? (group.state === 'pending' ? group.lookAt : null));
    const delays = starts.map((start) => (Date.parse(start ?? gate.now) - Date.parse(gate.now)) / 1000);
    const atOnce = Math.min(
      (!rollout.allAtOnce && rollout.policy.waves[wave]?.maxConcurrent) || sizeOf(groups),
      ...groups.flatMap(({ wait }) => (wait?.limit === undefined ? [] : gate.limits.sizeOf(wait.limit))),
    );
    seconds = Math.max(seconds, ...delays) + Math.ceil(sizeOf(groups) / atOnce) * roundSeconds;
  }
  return Math.round(seconds);
}

export type Brake = { verb: 'pause' } | { verb: 'abort'; rollback?: boolean; allAtOnce?: boolean };

function reasonOf(action: string, actor: string, failures: readonly Member[]): string {
  return `${action} by ${actor}${failures.length > 0 ? `. ${describeFailures(failures)}` : ''}`;
}

/** It changes the rollout's row alone, and so waits for no cluster. Asking for the present state keeps its reason. */
export function afterBrake(
  rollout: StoredRollout,
  brake: Brake,
  actor: string,
  failures: readonly Member[],
): RolloutChange {
  const { rollback, allAtOnce } = brake.verb === 'abort' ? brake : { rollback: false, allAtOnce: false };
  const state = brake.verb === 'pause' ? 'paused' : rollback ? 'rolling-back' : 'aborted';
  const change: RolloutChange = rollback && allAtOnce && !rollout.allAtOnce ? { allAtOnce } : {};
  if (state !== rollout.state) {
    const action = { paused: 'Paused', 'rolling-back': 'Rollback started', aborted: 'Aborted' }[state];
    Object.assign(change, { state, reason: reasonOf(action, actor, failures) });
  }
  if ((rollback || rollout.state === 'rolling-back') && !rollout.resumesBackward) change.resumesBackward = true;
  return change;
}

export function accepted(member: Member): Member {
  return { ...member, state: 'skipped', failure: member.failure ?? member.message, overridden: false, wait: null };
}

/** Gives a cluster that has not passed a new chance. Its deadline is set when it is next judged. */
function reopened(member: Member): Member | [] {
  const { state, revision, backRevision, overridden } = member;
  const fresh = { ...member, dueAt: null, lookAt: AT_ONCE, message: null, wait: null };
  if (backRevision !== null || state === 'reverted' || (state === 'failed' && revision === null)) {
    return { ...fresh, state: 'pending', revision: null, backRevision: null, failure: null };
  }
  return state === 'released' || (state === 'failed' && !overridden) ? { ...fresh, state: 'released' } : [];
}

export interface Resumption {
  change: RolloutChange;
  /** Those that changed. */
  members: Member[];
  /** The clusters whose failure is accepted, which ends their disruption. */
  accepted: string[];
}

/** `silent` are as in the rollout's tally, and are accepted along with the failed. */
export function afterResume(
  rollout: PacedRollout,
  { members, silent }: { members: readonly Member[]; silent: readonly Member[] },
  skipFailed: boolean,
  actor: string,
): Resumption {
  const isBack = goesBack(rollout);
  const failing = [
    ...members.filter(({ state, backRevision }) => state === 'failed' && (backRevision !== null) === isBack),
    ...(isBack ? [] : silent).map((member) => ({ ...member, message: 'Its agent fell silent after it passed' })),
  ];
  const skipped = skipFailed ? failing.map(accepted) : [];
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
