// Whether a cluster has proven the revision that a rollout gave it, forward or back.
import type { StoredRollout } from '../profiles/catalog.ts';
import { earliest, latest, outageWait, reconnectedAt, secondsAfter } from './clock.ts';
import { busyWait, isFailing } from './conditions.ts';
import { emergencyWait, type Gate, LOST_BUNDLE_WAIT } from './gate.ts';
import { needsConfirmation, procedureStatus } from './procedure.ts';
import { isAhead, isSilent } from './reports.ts';
import type { FleetCluster, Member, PacedRollout, Wait } from './state.ts';
import { goesBack } from './summary.ts';

const targetOf = ({ backRevision, revision }: Member): number => backRevision ?? revision ?? 0;

/** Only a report about the member's revision, or a later one that was served, counts either way. */
function isAbout(member: Member, { servedRevision }: FleetCluster, reported: number | null): boolean {
  return reported !== null && reported >= targetOf(member) && reported <= servedRevision;
}

function hasApplied(member: Member, cluster: FleetCluster): boolean {
  return !cluster.diverged && isAbout(member, cluster, cluster.appliedRevision);
}

export function faultOf(member: Member, cluster: FleetCluster): string | undefined {
  const { health, attemptedRevision } = cluster;
  if (!isFailing(health)) return undefined;
  const counts = hasApplied(member, cluster) || isAbout(member, cluster, attemptedRevision);
  return counts ? `It reports itself ${health}` : undefined;
}

/** Why a rollout neither moves the cluster nor counts the time against it, until a person acts. */
export function manualWait(cluster: FleetCluster): Wait | undefined {
  if (cluster.hold) return emergencyWait(cluster.hold);
  if (isAhead(cluster)) {
    const message = `It runs revision ${cluster.appliedRevision}, which the hub lacks. Write its document to move it on`;
    return { held: 'restore', message, endsBy: 'person' };
  }
  if (cluster.lostEtag) return LOST_BUNDLE_WAIT;
  return cluster.suspended ? { message: 'Its agent is suspended', endsBy: 'person' } : undefined;
}

/** Set while the cluster is in a procedure that the rollout started, which it passes only as a whole. */
function procedureWait(rolloutId: string, cluster: FleetCluster, gate: Gate): Wait | undefined {
  const status = gate.rolloutOfProcedure(cluster)?.id === rolloutId && procedureStatus(cluster);
  if (!status) return undefined;
  const message = `Its MTU migration is at step ${status.step} of ${status.of}, and waits for ${status.waitingFor}`;
  if (status.needsConfirmation) return { message, endsBy: 'person' };
  const endsBy = isSilent(cluster, gate.heardSince) ? 'deadline' : (cluster.wait?.endsBy ?? 'itself');
  return { message, endsBy, until: cluster.wait?.until };
}

/** What holds a move back, whatever it would bring. */
export function waitBeforeMove(rollout: StoredRollout, cluster: FleetCluster, gate: Gate): Wait | undefined {
  // The way back from a migration is another, which can start only once this one is done.
  const migration = goesBack(rollout) ? procedureWait(rollout.id, cluster, gate) : undefined;
  return manualWait(cluster) ?? migration ?? outageWait(cluster, rollout.resumedAt, gate.rules.uptime, gate.now);
}

/** A wait that is not the cluster's doing, and so stops its deadline. */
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

/** `overdue` is what the member fails with at its deadline. A soak has none. */
type Shortfall = Wait & { overdue?: string };

function shortfallOf(member: Member, cluster: FleetCluster, soakSeconds: number, gate: Gate): Shortfall | undefined {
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

/** What an open rollout waits for in a released cluster, to the second. */
export function awaitedOf(member: Member, cluster: FleetCluster, { policy }: PacedRollout, gate: Gate): string {
  const shortfall = shortfallOf(member, cluster, policy.soakSeconds, gate);
  const left = Math.ceil((Date.parse(cluster.healthySince ?? '') - Date.parse(gate.now)) / 1000) + policy.soakSeconds;
  const soak = left > 0 ? `It soaks for ${left} s more` : 'It has soaked, and passes at its next contact';
  const awaited = excusedWait(member, cluster, gate)?.message ?? (shortfall?.overdue ? shortfall.message : soak);
  return member.backRevision === null ? awaited : `It is going back. ${awaited}`;
}

export function failed<Each extends Member>(member: Each, message: string): Each {
  if (member.state === 'failed') return member;
  const failure = member.backRevision === null ? message : member.failure;
  return { ...member, state: 'failed', message, failure, wait: null, lookAt: null };
}

function proven(member: Member, { healthySince }: FleetCluster): Member {
  const took = Date.parse(healthySince ?? '') - Date.parse(member.movedAt ?? '');
  const done = { ...member, secondsToHealth: Math.max(0, Math.round(took / 1000)) };
  if (member.backRevision === null) return { ...done, state: 'passed', message: null, failure: null };
  return { ...done, state: 'reverted', message: member.failure };
}

function deadlineOf(member: Member, cluster: FleetCluster, deadlineSeconds: number, gate: Gate): string {
  const { uptime } = gate.rules;
  // Each step of a procedure has the whole time, and so has a cluster after an outage of the hub.
  const stepBegan = procedureWait(member.rolloutId, cluster, gate) && cluster.procedure?.since;
  return [stepBegan, uptime && reconnectedAt(uptime)].reduce<string>(
    (deadline, start) => latest(deadline, start && secondsAfter(start, deadlineSeconds)),
    member.dueAt ?? secondsAfter(gate.now, deadlineSeconds),
  );
}

/**
 * Looks at a member that is due. One that has yet to move in the rollout's direction loses its wait, so that the next
 * step drafts its move again. On the way back a failed cluster may recover by itself.
 */
export function judge(stored: Member, cluster: FleetCluster, rollout: PacedRollout, gate: Gate): Member {
  const member = { ...stored, wait: null, lookAt: null };
  const { state, backRevision } = member;
  if (state === 'pending' || state === 'skipped' || (state === 'failed' && backRevision === null)) return member;
  const fault = faultOf(member, cluster);
  if (fault) return failed(member, fault);
  const hasYetToGoBack = rollout.state === 'rolling-back' && backRevision === null;
  if (state === 'passed' || state === 'reverted' || hasYetToGoBack) return member;
  const excused = excusedWait(member, cluster, gate);
  if (excused) return { ...member, dueAt: null, wait: excused, lookAt: excused.until ?? null };

  const shortfall = shortfallOf(member, cluster, rollout.policy.soakSeconds, gate);
  if (!shortfall) return proven(member, cluster);
  if (state === 'failed') return member;
  const { overdue, ...wait } = shortfall;
  const dueAt = deadlineOf(member, cluster, rollout.policy.deadlineSeconds, gate);
  if (overdue && dueAt <= gate.now) return failed(member, overdue);
  const silentFrom = secondsAfter(cluster.lastSeen ?? gate.now, gate.rules.silentAfterSeconds + 1);
  const lookAt = wait.endsBy === 'deadline' ? dueAt : earliest(silentFrom, overdue && dueAt);
  return { ...member, dueAt, wait, lookAt };
}
