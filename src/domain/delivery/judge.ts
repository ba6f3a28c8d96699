// Whether a cluster has proven the revision that a rollout gave it, forward or back.

import type { RolloutPolicy } from '../model/profiles.ts';
import { emergencyWait, type Gate } from './gate.ts';
import { carries, needsConfirmation, procedureStatus } from './procedure.ts';
import { isAhead, isSilent } from './reports.ts';
import type { FleetCluster, Member } from './state.ts';
import { latest, secondsAfter } from './time.ts';
import { reconnectedAt } from './uptime.ts';

const targetOf = ({ backRevision, revision }: Member): number => backRevision ?? revision ?? 0;

/** Only a report about the member's revision, or a later one that was served, counts either way. */
function isAbout(member: Member, { servedRevision }: FleetCluster, reported: number | null): boolean {
  return reported !== null && reported >= targetOf(member) && reported <= servedRevision;
}

function hasApplied(member: Member, cluster: FleetCluster): boolean {
  return !cluster.diverged && isAbout(member, cluster, cluster.appliedRevision);
}

function faultOf(member: Member, cluster: FleetCluster): string | undefined {
  const { health, attemptedRevision } = cluster;
  if (health !== 'degraded' && health !== 'unavailable') return undefined;
  const counts = hasApplied(member, cluster) || isAbout(member, cluster, attemptedRevision);
  return counts ? `It reports itself ${health}` : undefined;
}

/** Why a rollout neither moves the cluster nor counts the time against it. */
export function standstillOf(cluster: FleetCluster): string | undefined {
  if (isAhead(cluster)) {
    return `It runs revision ${cluster.appliedRevision}, which the hub lacks. Write its document to move it on`;
  }
  return cluster.suspended ? 'Its agent is suspended' : undefined;
}

/** Why it makes no progress until a person acts. */
export function stoppageOf(cluster: FleetCluster): string | undefined {
  return cluster.hold ? emergencyWait(cluster.hold).message : standstillOf(cluster);
}

/** Set while the member's revision is a step of a procedure, which it passes only as a whole. */
export function procedureOf(member: Member, cluster: FleetCluster): string | undefined {
  const status = cluster.procedure && carries(member, cluster.procedure) && procedureStatus(cluster);
  return status
    ? `Its MTU migration is at step ${status.step} of ${status.of}, and waits for ${status.waitingFor}`
    : undefined;
}

function obstacleOf(member: Member, cluster: FleetCluster): string | undefined {
  const unserved = targetOf(member) > cluster.servedRevision ? cluster.heldMessage : null;
  const betweenSteps = cluster.held || needsConfirmation(cluster) ? procedureOf(member, cluster) : undefined;
  return stoppageOf(cluster) ?? unserved ?? betweenSteps;
}

interface Shortfall {
  awaited: string;
  /** What the member fails with at its deadline. A soak has none. */
  overdue?: string;
}

function shortfallOf(member: Member, cluster: FleetCluster, soakSeconds: number, gate: Gate): Shortfall | undefined {
  const { lastSeen, healthySince, health } = cluster;
  if (lastSeen === null || isSilent(cluster, gate.heardSince)) {
    const awaited = lastSeen ? 'Its agent is silent' : 'No agent has been in contact';
    return { awaited, overdue: 'Its agent was silent at the deadline' };
  }
  const procedure = procedureOf(member, cluster);
  if (procedure) return { awaited: procedure, overdue: 'A step of its MTU migration was not done by the deadline' };
  if (!hasApplied(member, cluster)) {
    const awaited = `Its agent has not applied revision ${targetOf(member)} yet`;
    return { awaited, overdue: 'It had not applied the change by the deadline' };
  }
  if (healthySince === null) {
    const awaited = health === 'healthy' ? 'Its nodes are not done' : `Its health is ${health}`;
    return { awaited, overdue: 'It was not healthy by the deadline' };
  }
  const soaked = secondsAfter(healthySince, soakSeconds);
  if (lastSeen >= soaked) return undefined;
  const left = Math.ceil((Date.parse(soaked) - Date.parse(gate.now)) / 1000);
  return { awaited: left > 0 ? `It soaks for ${left} s more` : 'It has soaked, and passes at its next contact' };
}

/** What an open rollout waits for in a released cluster. */
export function awaitedOf(member: Member, cluster: FleetCluster, policy: RolloutPolicy, gate: Gate): string {
  const shortfall = shortfallOf(member, cluster, policy.soakSeconds, gate);
  const awaited = obstacleOf(member, cluster) ?? shortfall?.awaited ?? 'It has soaked';
  return member.backRevision === null ? awaited : `It is going back. ${awaited}`;
}

export function failed(member: Member, message: string): Member {
  if (member.state === 'failed') return member;
  return { ...member, state: 'failed', message, failure: member.backRevision === null ? message : member.failure };
}

function proven(member: Member): Member {
  if (member.backRevision === null) return { ...member, state: 'passed', message: null, failure: null };
  return { ...member, state: 'reverted', message: member.failure };
}

/** Gives the same object where nothing changes. On the way back a failed cluster may recover by itself. */
export function judge(member: Member, cluster: FleetCluster, policy: RolloutPolicy, gate: Gate): Member {
  const { state, dueAt, backRevision } = member;
  if (state === 'pending' || state === 'skipped' || (state === 'failed' && backRevision === null)) return member;
  const fault = faultOf(member, cluster);
  if (fault) return failed(member, fault);
  if (state === 'passed' || state === 'reverted') return member;
  if (obstacleOf(member, cluster)) return dueAt === null ? member : { ...member, dueAt: null };

  const shortfall = shortfallOf(member, cluster, policy.soakSeconds, gate);
  if (!shortfall) return proven(member);
  if (state === 'failed') return member;
  // Each step of a procedure has the whole time.
  const stepBegan = procedureOf(member, cluster) && cluster.procedure?.since;
  const given = latest(
    dueAt ?? secondsAfter(gate.now, policy.deadlineSeconds),
    stepBegan ? secondsAfter(stepBegan, policy.deadlineSeconds) : null,
  );
  const deadline = latest(given, gate.uptime && secondsAfter(reconnectedAt(gate.uptime), policy.deadlineSeconds));
  if (shortfall.overdue && deadline <= gate.now) return failed(member, shortfall.overdue);
  const silentFrom = shortfall.overdue ? null : secondsAfter(cluster.lastSeen as string, gate.silentAfterSeconds + 1);
  gate.wakeBy(latest(deadline, silentFrom));
  return dueAt === given ? member : { ...member, dueAt: given };
}
