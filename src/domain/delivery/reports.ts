// What an agent's report changes in its cluster's state, and which waits it may end.
//
// After a *restore* of the hub from a backup, a cluster may run a *lost* revision, which was served after the backup
// was taken. The hub finds that out, and recovers, in this order:
// - `awaitsPoll` and `awaitsReport` are set on every cluster, as the backup may be wrong about it. Candidates wait.
// - `lostEtag` is set if the first poll names a bundle that the backup lacks. Writing the cluster, or `unhold`, clears
//   it.
// - `diverged` is set if a report names a revision above the hub's newest (`isAhead`), or one whose number the hub has
//   given to other content (`isReused`, stored as revision 0). It stays until the agent applies another revision,
//   whereas `isAhead` ends as soon as a write makes a higher number.
// - `lostRevisionOf` gives the lost revision's number, and a new candidate records that as its `strayRevision`.
// - A candidate without that record (`wasPlannedFromBackup`) was checked against the wrong starting point, so it waits
//   until someone writes the cluster again.
//
// The field `restore` of a bundle is unrelated. It lists what the agent must put back as it first found it.
import { sameJson } from '../json/value.ts';
import { SEES_NODE_POOLS } from '../kinds/grants.ts';
import type { Hold } from '../model/constants.ts';
import type { Permit } from '../model/disruption.ts';
import type { Condition } from '../model/objects.ts';
import { secondsAfter } from './clock.ts';
import { busyIn, conditionStatus, healthOf } from './conditions.ts';
import { needsSlot } from './limits.ts';
import { isNextStepDue, procedureAfterReport } from './procedure.ts';
import type { ActiveDisruption, Candidate, FleetCluster, Reported, Wait } from './state.ts';

interface Report {
  appliedRevision: number;
  appliedDigest?: string;
  revisionUnknown?: boolean;
  /** Set by `knownRevisionOf`, where the hub's revision with this number has other content. */
  isReused?: boolean;
  attemptedRevision?: number;
  conditions: readonly Condition[];
  nodes?: { done: boolean };
  agent?: { features: readonly string[] };
  permit?: Permit;
}

/** The fields of a cluster that a report sets. */
export type AfterReport = Reported & Pick<FleetCluster, 'wait' | 'disruption' | 'procedure'>;

/** The longest that a report can take to arrive. */
const REPORT_SECONDS = 600;

/** Whether the cluster has applied a revision beyond the hub's newest, as after a restore. */
export function isAhead({ appliedRevision, revision }: Pick<FleetCluster, 'appliedRevision' | 'revision'>): boolean {
  return (appliedRevision ?? 0) > revision;
}

/** The applied revision, if a restore made the hub forget serving it. It is 0 where the hub has reused its number. */
export function lostRevisionOf({ appliedRevision, servedRevision, diverged }: FleetCluster): number | undefined {
  const applied = appliedRevision ?? 0;
  return applied > servedRevision || (diverged && applied === 0) ? applied : undefined;
}

/** Whether the candidate was checked against the backup's revision, although the cluster runs a lost one. */
export function wasPlannedFromBackup(cluster: FleetCluster, candidate: Candidate): boolean {
  const lost = lostRevisionOf(cluster);
  return lost !== undefined && lost !== cluster.revision && lost !== candidate.strayRevision;
}

/**
 * Says which of the hub's revisions a report is about. A restored hub may give a number to new content although the
 * cluster has applied it, and the report then counts as revision 0. `named` is the stored revision with that number.
 */
export function knownRevisionOf(
  cluster: FleetCluster,
  { appliedRevision, appliedDigest, revisionUnknown }: Report,
  named: { digest: string } | undefined,
): Pick<Report, 'appliedRevision' | 'isReused'> {
  // An agent that cannot read its state does not know the revision, so the stored one stays.
  if (revisionUnknown) return { appliedRevision: cluster.appliedRevision ?? 0 };
  const digest = appliedRevision === cluster.servedRevision ? cluster.servedDigest : named?.digest;
  const isReused = appliedDigest && digest !== undefined && digest !== appliedDigest;
  return isReused ? { appliedRevision: 0, isReused: true } : { appliedRevision };
}

/** Whether the agent has been out of contact since `heardSince`. `isSilentSince` in the store asks this in queries. */
export function isSilent({ lastSeen }: Reported, heardSince: string): boolean {
  return lastSeen === null || lastSeen < heardSince;
}

/** Ends the cluster's disruption if the report shows its nodes done. */
function disruptionAfter(
  cluster: FleetCluster,
  reported: Reported,
  now: string,
  permit?: Permit,
): ActiveDisruption | null {
  const { disruption, procedure, servedRevision } = cluster;
  const applied = reported.appliedRevision ?? 0;
  if (reported.healthySince === null) {
    // The cluster is unhealthy with a revision that the backup lacks, so it may be rebooting.
    const isLost = applied > cluster.revision && !isAhead(cluster);
    return isLost ? { revision: applied, since: now, reboots: true, labels: disruption?.labels ?? [] } : disruption;
  }
  if (!disruption) return null;
  // A report that was on its way when the permit was granted says nothing of the nodes since.
  const { permittedAt } = disruption;
  const isOlder = permittedAt && (permit?.grantedAt ?? '') < permittedAt;
  if (isOlder && now < secondsAfter(permittedAt, REPORT_SECONDS)) return disruption;
  // The agent has gone over to observe mode, and so will never apply the disruptive revision.
  if (reported.attemptedRevision === servedRevision && servedRevision === disruption.calledOffBy) return null;
  // A procedure keeps its slot between its steps.
  const hasStepsLeft = procedure !== null && procedure.firstRevision <= servedRevision;
  return applied >= disruption.revision && !hasStepsLeft ? null : disruption;
}

/** Stores why the agent was refused a permit, unless a revision is waiting in the hub. */
function waitAfter({ wait }: FleetCluster, permit: Permit | undefined): Wait | null {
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
    features: [...(agent?.features ?? []), ...(nodes ? [SEES_NODE_POOLS] : [])],
  };
  const procedure = procedureAfterReport(cluster, reported);
  const disruption = disruptionAfter({ ...cluster, procedure }, reported, time, permit);
  return { ...reported, procedure, disruption, wait: waitAfter(cluster, permit) };
}

const JUDGED_BY = ['appliedRevision', 'attemptedRevision', 'health', 'healthySince', 'drifted', 'suspended'] as const;

/** Whether a rollout might judge the cluster differently now. The end of a silence shows in `healthySince`. */
export function affectsRollouts(before: FleetCluster, after: AfterReport): boolean {
  return (
    after.healthySince === null ||
    before.awaitsReport ||
    before.disruption !== after.disruption ||
    !sameJson([before.features, before.busy, before.wait], [after.features, after.busy, after.wait]) ||
    JUDGED_BY.some((key) => before[key] !== after[key])
  );
}

export function freesSlot(before: FleetCluster, after: AfterReport): boolean {
  return needsSlot(before) && !needsSlot(after);
}

/** The waits that a report may end. A silent cluster's reboot waits as `disruption-limit`. */
const AWAITS_REPORT: (Hold | undefined)[] = ['agent-outdated', 'restore', 'disruption-limit'];

/** Whether the report may end the wait of the cluster's newest revision, or of its procedure. */
export function mayEndWait(before: FleetCluster, after: AfterReport): boolean {
  const { wait, candidate } = before;
  if (candidate && wait?.held === 'cluster-busy') return !sameJson(before.busy, after.busy);
  return (wait?.endsBy === 'person' && AWAITS_REPORT.includes(wait.held)) || isNextStepDue({ ...before, ...after });
}
