// Judges a member that a rollout has moved, forward or back. It passes once its cluster has applied the revision and
// stayed healthy for the soak time. It fails if the cluster reports a failure, or is not healthy by its deadline.
import type { StoredRollout } from '../profiles/catalog.ts';
import { earliest, latest, outageWait, reconnectedAt, secondsAfter } from './clock.ts';
import { busyWait, isFailing } from './conditions.ts';
import { emergencyWait, type Gate, LOST_BUNDLE_WAIT } from './gate.ts';
import { needsConfirmation, procedureStatus } from './procedure.ts';
import { isAhead, isSilent } from './reports.ts';
import type { FleetCluster, GradualRollout, Member, Wait } from './state.ts';
import { goesBack } from './summary.ts';

/** The revision that the member's cluster has to apply. */
const targetOf = ({ backRevision, revision }: Member): number => backRevision ?? revision ?? 0;

/** Whether a report is about the member's revision or a later served one. No other report passes or fails it. */
function isAbout(member: Member, { servedRevision }: FleetCluster, reported: number | null): boolean {
  return reported !== null && reported >= targetOf(member) && reported <= servedRevision;
}

function hasApplied(member: Member, cluster: FleetCluster): boolean {
  return !cluster.diverged && isAbout(member, cluster, cluster.appliedRevision);
}

/** Returns a message if the cluster reports itself degraded or unavailable with the member's revision. */
export function reportedFailure(member: Member, cluster: FleetCluster): string | undefined {
  const { health, attemptedRevision } = cluster;
  if (!isFailing(health)) return undefined;
  const counts = hasApplied(member, cluster) || isAbout(member, cluster, attemptedRevision);
  return counts ? `It reports itself ${health}` : undefined;
}

/** A wait that only a person can end. Meanwhile the rollout does not move the cluster, and stops its deadline. */
export function manualWait(cluster: FleetCluster): Wait | undefined {
  if (cluster.hold) return emergencyWait(cluster.hold);
  if (isAhead(cluster)) {
    const message = `It runs revision ${cluster.appliedRevision}, which the hub lacks. Write its document to move it on`;
    return { held: 'restore', message, endsBy: 'person' };
  }
  if (cluster.lostEtag) return LOST_BUNDLE_WAIT;
  return cluster.suspended ? { message: 'Its agent is suspended', endsBy: 'person' } : undefined;
}

/** The wait of a cluster in a procedure that this rollout started. The member passes only after the last step. */
function procedureWait(rolloutId: string, cluster: FleetCluster, gate: Gate): Wait | undefined {
  const status = gate.rolloutOfProcedure(cluster)?.id === rolloutId && procedureStatus(cluster);
  if (!status) return undefined;
  const message = `Its MTU migration is at step ${status.step} of ${status.of}, and waits for ${status.waitingFor}`;
  if (status.needsConfirmation) return { message, endsBy: 'person' };
  const endsBy = isSilent(cluster, gate.heardSince) ? 'deadline' : (cluster.wait?.endsBy ?? 'itself');
  return { message, endsBy, until: cluster.wait?.until };
}

/** The reasons not to move a cluster that are known without rendering its revision. */
export function waitBeforeMove(rollout: StoredRollout, cluster: FleetCluster, gate: Gate): Wait | undefined {
  // Only another migration undoes a migration, and it cannot start until this one is done.
  const migration = goesBack(rollout) ? procedureWait(rollout.id, cluster, gate) : undefined;
  return manualWait(cluster) ?? migration ?? outageWait(cluster, rollout.resumedAt, gate.rules.uptime, gate.now);
}

/** A wait that is not the cluster's fault, such as for its window. The member has no deadline meanwhile. */
function excusedWait(member: Member, cluster: FleetCluster, gate: Gate): Wait | undefined {
  const { candidate, servedRevision, disruption, appliedRevision } = cluster;
  const isBetweenSteps = candidate !== null || needsConfirmation(cluster);
  const isHeard = !isSilent(cluster, gate.heardSince);
  const missedWindow = disruption && (appliedRevision ?? 0) < disruption.revision && isHeard;
  const isApplied = hasApplied(member, cluster);
  const wait =
    manualWait(cluster) ??
    (targetOf(member) > servedRevision ? cluster.wait : undefined) ??
    (isBetweenSteps ? procedureWait(member.rolloutId, cluster, gate) : undefined) ??
    (isHeard && !isApplied && cluster.wait?.ofAgent ? cluster.wait : undefined) ??
    (isHeard && (!isApplied || cluster.healthySince === null) ? busyWait(cluster.busy) : undefined) ??
    (missedWindow ? gate.windowWait(disruption.window) : undefined);
  return wait && { message: wait.message, endsBy: wait.endsBy, until: wait.until };
}

/** What a member still lacks. `overdue` is the message with which it fails at its deadline. A soak has no deadline. */
type UnmetCondition = Wait & { overdue?: string };

function unmetConditionOf(
  member: Member,
  cluster: FleetCluster,
  soakSeconds: number,
  gate: Gate,
): UnmetCondition | undefined {
  const { lastSeen, healthySince, health } = cluster;
  if (lastSeen === null || isSilent(cluster, gate.heardSince)) {
    const message = lastSeen ? 'Its agent is silent' : 'No agent has been in contact';
    return { message, endsBy: 'deadline', overdue: 'Its agent was silent at the deadline' };
  }
  const procedure = procedureWait(member.rolloutId, cluster, gate);
  if (procedure) return { ...procedure, overdue: 'A step of its MTU migration was not done by the deadline' };
  if (!hasApplied(member, cluster)) {
    const message = `Its agent has not applied revision ${targetOf(member)} yet`;
    return { message, endsBy: 'itself', overdue: 'It had not applied the change by the deadline' };
  }
  if (healthySince === null) {
    const message = health === 'healthy' ? 'Its nodes are not done' : `Its health is ${health}`;
    return { message, endsBy: 'itself', overdue: 'It was not healthy by the deadline' };
  }
  return lastSeen >= secondsAfter(healthySince, soakSeconds) ? undefined : { message: 'It soaks', endsBy: 'itself' };
}

/** Tells a reader what the rollout waits for in a moved cluster, with the seconds that are left of its soak. */
export function awaitedOf(member: Member, cluster: FleetCluster, { policy }: GradualRollout, gate: Gate): string {
  const unmet = unmetConditionOf(member, cluster, policy.soakSeconds, gate);
  const left = Math.ceil((Date.parse(cluster.healthySince ?? '') - Date.parse(gate.now)) / 1000) + policy.soakSeconds;
  const soak = left > 0 ? `It soaks for ${left} s more` : 'It has soaked, and passes at its next contact';
  const awaited = excusedWait(member, cluster, gate)?.message ?? (unmet?.overdue ? unmet.message : soak);
  return member.backRevision === null ? awaited : `It is going back. ${awaited}`;
}

/** Marks a member as failed. A failure during a rollback does not replace the `failure` that the change caused. */
export function asFailed<Each extends Member>(member: Each, message: string): Each {
  if (member.state === 'failed') return member;
  const failure = member.backRevision === null ? message : member.failure;
  return { ...member, state: 'failed', message, failure, wait: null, lookAt: null };
}

/** Marks a member that has soaked as `passed`, or as `reverted` in a rollback. */
function asVerified(member: Member, { healthySince }: FleetCluster): Member {
  const took = Date.parse(healthySince ?? '') - Date.parse(member.movedAt ?? '');
  const done = { ...member, secondsToHealth: Math.max(0, Math.round(took / 1000)) };
  if (member.backRevision === null) return { ...done, state: 'passed', message: null, failure: null };
  return { ...done, state: 'reverted', message: member.failure };
}

function deadlineOf(member: Member, cluster: FleetCluster, deadlineSeconds: number, gate: Gate): string {
  const { uptime } = gate.rules;
  // The deadline restarts with each step of a procedure, and after an outage of the hub.
  const stepBegan = procedureWait(member.rolloutId, cluster, gate) && cluster.procedure?.since;
  return [stepBegan, uptime && reconnectedAt(uptime)].reduce<string>(
    (deadline, start) => latest(deadline, start && secondsAfter(start, deadlineSeconds)),
    member.dueAt ?? secondsAfter(gate.now, deadlineSeconds),
  );
}

/**
 * Returns the member's new state, and when to judge it next. A member that has yet to be moved only loses its wait, so
 * that the next step tries its move again. A member that failed during a rollback may recover by itself.
 */
export function judge(stored: Member, cluster: FleetCluster, rollout: GradualRollout, gate: Gate): Member {
  const member = { ...stored, wait: null, lookAt: null };
  const { state, backRevision } = member;
  if (state === 'pending' || state === 'skipped' || (state === 'failed' && backRevision === null)) return member;
  const fault = reportedFailure(member, cluster);
  if (fault) return asFailed(member, fault);
  const hasYetToGoBack = rollout.state === 'rolling-back' && backRevision === null;
  if (state === 'passed' || state === 'reverted' || hasYetToGoBack) return member;

  const excused = excusedWait(member, cluster, gate);
  if (excused) return { ...member, dueAt: null, wait: excused, lookAt: excused.until ?? null };

  const unmet = unmetConditionOf(member, cluster, rollout.policy.soakSeconds, gate);
  if (!unmet) return asVerified(member, cluster);
  if (state === 'failed') return member;
  const { overdue, ...wait } = unmet;
  const dueAt = deadlineOf(member, cluster, rollout.policy.deadlineSeconds, gate);
  if (overdue && dueAt <= gate.now) return asFailed(member, overdue);
  // Every poll or report makes the member due. `lookAt` covers what happens without one: the deadline, and silence.
  const silentFrom = secondsAfter(cluster.lastSeen ?? gate.now, gate.rules.silentAfterSeconds + 1);
  const lookAt = wait.endsBy === 'deadline' ? dueAt : earliest(silentFrom, overdue && dueAt);
  return { ...member, dueAt, wait, lookAt };
}
