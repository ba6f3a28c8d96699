// One step of a rollout, forward or back: judge its clusters, and say which move next.
// The hub passes only some of the members. A new reason to single one out belongs in store/step-members.ts too.

import { guardOf } from '../policies/approvals.ts';
import type { Gate } from './gate.ts';
import { judge, stoppageOf } from './judge.ts';
import { isSilent } from './reports.ts';
import type { FleetCluster, Member, PacedRollout, RolloutChange, RolloutDecision } from './state.ts';
import { someMembers, Turns } from './turns.ts';
import { approvalsOfWave, missingApprovals } from './waves.ts';

type Clusters = ReadonlyMap<string, FleetCluster>;

interface Outcome {
  change?: RolloutChange;
  waitingFor?: string;
}

const isFailed = ({ state }: Member): boolean => state === 'failed';

export function describeFailures(failed: readonly Member[]): string {
  const [first] = failed;
  const count = failed.length === 1 ? '1 cluster' : `${failed.length} clusters`;
  return `${count} failed (${first?.cluster}: ${first?.failure ?? first?.message})`;
}

/** Those that passed an earlier wave and have fallen silent, so that they may be down. */
export function silentBefore(wave: number, members: readonly Member[], clusters: Clusters, gate: Gate): Member[] {
  const passed = members.filter((member) => member.state === 'passed' && member.wave < wave);
  return passed.filter(({ cluster }) => isSilent(clusters.get(cluster) as FleetCluster, gate.heardSince));
}

/** Undefined where the wave may go on with its `queue`. */
function awaitApproval(
  rollout: PacedRollout,
  wave: number,
  queue: readonly Member[],
  clusters: Clusters,
  gate: Gate,
): Outcome | undefined {
  const { approvals = { authors: [], given: [] } } = rollout;
  const covered = Math.max(approvals.ofPlan ?? 0, approvalsOfWave(rollout, wave).required);
  const labels = queue.map(({ cluster }) => (clusters.get(cluster) as FleetCluster).labels);
  const asked = guardOf(gate.policies, labels)?.approvals ?? 0;
  const change: RolloutChange =
    asked > covered ? { approvals: { ...approvals, asked: { ...approvals.asked, [wave]: asked } } } : {};
  // A wave without clusters still guards those after it.
  for (let next = 0; next <= wave; next++) {
    const missing = missingApprovals({ ...rollout, ...change }, next);
    if (missing === 0) continue;
    if (next !== rollout.awaitsApproval) change.awaitsApproval = next;
    return { change, waitingFor: `approval of its next wave, by ${missing} more` };
  }
  return undefined;
}

function stepForward(rollout: PacedRollout, members: Member[], clusters: Clusters, gate: Gate, turns: Turns): Outcome {
  const { maxFailures, onFailure } = rollout.policy;
  const pause = (reason: string): Outcome => ({ change: { state: 'paused', reason } });
  const failed = members.filter(isFailed);
  if (failed.length > maxFailures) {
    const reason = `${describeFailures(failed)}, and maxFailures is ${maxFailures}`;
    return onFailure === 'rollback' ? { change: { state: 'rolling-back', reason } } : pause(reason);
  }

  const unfinished = members.filter(({ state }) => state === 'pending' || state === 'released');
  const wave = unfinished.reduce((first, member) => Math.min(first, member.wave), Infinity);
  const provenWaves = new Set(members.filter(({ state }) => state === 'passed').map((member) => member.wave));
  const lost = failed.filter((member) => member.wave < wave && !provenWaves.has(member.wave));
  if (lost.length > 0) return pause(`${describeFailures(lost)}, and none of its wave passed`);
  if (unfinished.length === 0) {
    // Completing makes the revision stable for a cluster that refused it too, whose next edit would then fail.
    const refusing = failed.find(({ revision }) => revision === null);
    return refusing
      ? pause(`${refusing.cluster}: ${refusing.message}`)
      : { change: { state: 'completed', reason: null } };
  }

  const change = wave === rollout.currentWave ? {} : { currentWave: wave };
  const queue = unfinished.filter((member) => member.state === 'pending' && member.wave === wave);
  const silent = queue.length > 0 ? silentBefore(wave, members, clusters, gate) : [];
  // A cluster that is created in the current wave starts with the change, so the wave is not entered either.
  if (failed.length + silent.length > maxFailures) {
    return { waitingFor: `${someMembers(silent)}, which passed an earlier wave, to be heard again` };
  }
  const unapproved = queue.length > 0 && awaitApproval(rollout, wave, queue, clusters, gate);
  if (unapproved) return unapproved;
  queue.sort((a, b) => Number(turns.isDisrupted(b)) - Number(turns.isDisrupted(a)));
  for (const member of queue) if (!turns.isFull && !turns.isHeld(member)) turns.offer(member);
  return { change };
}

/** A held cluster does not hold up the later waves here: they should not keep a bad change for its sake. */
function stepBack(rollout: PacedRollout, members: Member[], clusters: Clusters, turns: Turns): Outcome {
  const { policy, allAtOnce, reason } = rollout;
  const queue = members.filter(
    (each) => each.revision !== null && each.backRevision === null && each.state !== 'reverted',
  );
  const returning = members.filter(({ backRevision }) => backRevision !== null);
  const failed = returning.filter(isFailed);
  const unproven = returning.filter(({ state }) => state === 'released');
  const isLast = queue.length + unproven.length === 0;
  if (failed.length > (isLast ? 0 : policy.maxFailures) && (isLast || !allAtOnce)) {
    return {
      waitingFor: `${someMembers(failed)} to recover, or a person to accept the failure: ${failed[0]?.message}`,
    };
  }
  if (isLast) {
    const unreported = returning.filter(({ state, failure }) => state === 'skipped' && failure !== null);
    if (unreported.length === 0) return { change: { state: 'rolled-back', reason } };
    return { change: { state: 'aborted', reason: `${reason}. ${someMembers(unreported)} never reported going back` } };
  }

  const rank = (member: Member): number => (member.failure !== null ? 0 : turns.isDisrupted(member) ? 1 : 2);
  queue.sort((a, b) => rank(a) - rank(b) || a.wave - b.wave);
  let wave = unproven.find(({ cluster }) => !stoppageOf(clusters.get(cluster) as FleetCluster))?.wave;
  for (const member of queue) {
    if (turns.isFull || turns.isHeld(member)) continue;
    wave ??= member.wave;
    if (allAtOnce || member.wave === wave) turns.offer(member);
    else if (member.failure !== null) break;
  }
  return {};
}

export function stepRollout(
  rollout: PacedRollout,
  stored: readonly Member[],
  clusters: Clusters,
  gate: Gate,
): RolloutDecision {
  const goesBack = rollout.state === 'rolling-back';
  const members = stored.map((member) => {
    // One that has yet to go back keeps the verdict that it had, unless it fails meanwhile.
    const judged = judge(member, clusters.get(member.cluster) as FleetCluster, rollout.policy, gate);
    return goesBack && member.backRevision === null && !isFailed(judged) ? member : judged;
  });
  const turns = new Turns(rollout, members, clusters, gate);
  const outcome = goesBack
    ? stepBack(rollout, members, clusters, turns)
    : stepForward(rollout, members, clusters, gate, turns);
  const changed = [...members.filter((member, i) => member !== stored[i]), ...turns.changed];
  return {
    rollout,
    change: outcome.change ?? {},
    members: [...new Map(changed.map((member) => [member.cluster, member])).values()],
    moves: turns.moves,
    waitingFor: outcome.change?.state ? null : (outcome.waitingFor ?? turns.waitingFor),
  };
}
