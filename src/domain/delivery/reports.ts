// What a report or a poll changes in a cluster's state.
import { sameJson } from '../json/value.ts';
import { SEES_POOLS } from '../kinds/agent-support.ts';
import type { Hold } from '../model/constants.ts';
import type { Condition } from '../model/objects.ts';
import type { Permit } from '../model/permit.ts';
import { secondsAfter } from './clock.ts';
import { busyIn, conditionStatus, healthOf } from './conditions.ts';
import { needsPlace } from './limits.ts';
import { isDue, remaining } from './procedure.ts';
import type { Candidate, FleetCluster, Reported } from './state.ts';

interface Report {
  appliedRevision: number;
  appliedDigest?: string;
  revisionUnknown?: boolean;
  /** The hub's own finding, by `knownRevisionOf`. */
  isReused?: boolean;
  attemptedRevision?: number;
  conditions: readonly Condition[];
  nodes?: { done: boolean };
  agent?: { features: readonly string[] };
  permit?: Permit;
}

/** The fields of a cluster that a report sets. */
export type AfterReport = Reported & Pick<FleetCluster, 'wait' | 'disruption' | 'procedure'>;

/** No report is on its way for this long. */
const REPORT_SECONDS = 600;

/** It has applied a revision that the hub lacks, as after a restore. */
export function isAhead({ appliedRevision, revision }: Pick<FleetCluster, 'appliedRevision' | 'revision'>): boolean {
  return (appliedRevision ?? 0) > revision;
}

/** What the cluster has applied, if a restore made the hub forget serving that. It is 0 for a reused number. */
export function strayRevisionOf({ appliedRevision, servedRevision, diverged }: FleetCluster): number | undefined {
  const applied = appliedRevision ?? 0;
  return applied > servedRevision || (diverged && applied === 0) ? applied : undefined;
}

/** The candidate was checked, and its impact worked out, as a step from something that the cluster does not run. */
export function isMisjudged(cluster: FleetCluster, candidate: Candidate): boolean {
  const stray = strayRevisionOf(cluster);
  return stray !== undefined && stray !== cluster.revision && stray !== candidate.strayRevision;
}

/**
 * A restored hub may give out a number that the cluster has applied with other content. The cluster then runs none of
 * the hub's revisions. `named` is the stored revision with the reported number.
 */
export function knownRevisionOf(
  cluster: FleetCluster,
  { appliedRevision, appliedDigest, revisionUnknown }: Report,
  named: { digest: string } | undefined,
): Pick<Report, 'appliedRevision' | 'isReused'> {
  // An agent that cannot read its state has not said that the cluster lost its revision.
  if (revisionUnknown) return { appliedRevision: cluster.appliedRevision ?? 0 };
  const digest = appliedRevision === cluster.servedRevision ? cluster.servedDigest : named?.digest;
  const isReused = appliedDigest && digest !== undefined && digest !== appliedDigest;
  return isReused ? { appliedRevision: 0, isReused: true } : { appliedRevision };
}

/** `heardSince` is the time from which an agent must have been heard. */
export function isSilent({ lastSeen }: Reported, heardSince: string): boolean {
  return lastSeen === null || lastSeen < heardSince;
}

function disruptionAfter(
  cluster: FleetCluster,
  reported: Reported,
  now: string,
  permit?: Permit,
): FleetCluster['disruption'] {
  const { disruption, procedure, servedRevision } = cluster;
  const applied = reported.appliedRevision ?? 0;
  if (reported.healthySince === null) {
    // The backup does not know what it was served since, so that may be a reboot.
    const isLost = applied > cluster.revision && !isAhead(cluster);
    return isLost ? { revision: applied, since: now, reboots: true, labels: disruption?.labels ?? [] } : disruption;
  }
  if (!disruption) return null;
  // A report that was on its way when the permit was granted says nothing of the nodes since.
  const { permittedAt } = disruption;
  const isOlder = permittedAt && (permit?.grantedAt ?? '') < permittedAt;
  if (isOlder && now < secondsAfter(permittedAt, REPORT_SECONDS)) return disruption;
  if (reported.attemptedRevision === servedRevision && servedRevision === disruption.calledOffBy) return null;
  // A procedure keeps its place between its steps.
  const hasStepsLeft = procedure !== null && procedure.firstRevision <= servedRevision;
  return applied >= disruption.revision && !hasStepsLeft ? null : disruption;
}

/** The wait of a revision that is not served yet comes before that of the agent. */
function waitAfter({ wait }: FleetCluster, permit: Permit | undefined): FleetCluster['wait'] {
  if (wait && !wait.ofAgent) return wait;
  return permit?.wait ? { ...permit.wait, ofAgent: true } : null;
}

export function afterReport(
  cluster: FleetCluster,
  { appliedRevision, isReused, attemptedRevision, conditions, nodes, agent, permit }: Report,
  now: Date,
  silentAfterSeconds: number,
): AfterReport {
  const time = now.toISOString();
  const health = healthOf(conditions);
  const isDone = health === 'healthy' && nodes?.done !== false;
  // A new revision restarts the soak, and so does a silence.
  const wasSilent = isSilent(cluster, secondsAfter(time, -silentAfterSeconds));
  const soaksOn = appliedRevision === cluster.appliedRevision && !wasSilent;
  const reported = {
    appliedRevision,
    diverged:
      isReused ||
      appliedRevision > cluster.revision ||
      (cluster.diverged && appliedRevision === cluster.appliedRevision),
    attemptedRevision: attemptedRevision ?? null,
    health,
    healthySince: isDone ? (soaksOn && cluster.healthySince) || time : null,
    drifted: conditionStatus(conditions, 'Drifted') === 'True',
    suspended: conditionStatus(conditions, 'Suspended') === 'True',
    busy: busyIn(conditions, cluster.busy),
    reportedAt: time,
    awaitsReport: false,
    lastSeen: time,
    features: [...(agent?.features ?? []), ...(nodes ? [SEES_POOLS] : [])],
  };
  const procedure = remaining(cluster, reported);
  const disruption = disruptionAfter({ ...cluster, procedure }, reported, time, permit);
  return { ...reported, procedure, disruption, wait: waitAfter(cluster, permit) };
}

const JUDGED_BY = ['appliedRevision', 'attemptedRevision', 'health', 'healthySince', 'drifted', 'suspended'] as const;

/** Whether a rollout might judge the cluster otherwise. A silence that ends shows in `healthySince`. */
export function isNews(before: FleetCluster, after: AfterReport): boolean {
  return (
    after.healthySince === null ||
    before.awaitsReport ||
    before.disruption !== after.disruption ||
    !sameJson([before.features, before.busy, before.wait], [after.features, after.busy, after.wait]) ||
    JUDGED_BY.some((key) => before[key] !== after[key])
  );
}

export function freesPlace(before: FleetCluster, after: AfterReport): boolean {
  return needsPlace(before) && !needsPlace(after);
}

/** A silent cluster waits as `disruption-limit`. */
const AWAITS_REPORT: (Hold | undefined)[] = ['agent-outdated', 'restore', 'disruption-limit'];

/** Whether the report may end the wait of the cluster's newest revision, or of its procedure. */
export function mayGoOn(before: FleetCluster, after: AfterReport): boolean {
  const { wait, candidate } = before;
  if (candidate && wait?.held === 'cluster-busy') return !sameJson(before.busy, after.busy);
  return (wait?.endsBy === 'person' && AWAITS_REPORT.includes(wait.held)) || isDue({ ...before, ...after });
}
