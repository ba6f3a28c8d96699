import { fleetFinding } from '../../domain/fleet/rules.ts';
import { conditionStatus, healthOf } from '../../domain/fleet/waves.ts';
import type { Condition, StatusReport } from '../../domain/protocol.ts';
import { lockClusters } from '../../store/clusters.ts';
import { isAnyWatched } from '../../store/members.ts';
import { findConditions, saveReports } from '../../store/reports.ts';
import type { ClusterRow } from '../../store/tables.ts';
import { type Caller, canReach } from '../caller.ts';
import { type HubError, notFound, refused } from '../error.ts';
import type { Hub } from '../hub.ts';

export interface Report extends StatusReport {
  name: string;
  caller: Caller;
}

/** The next write jumps past an applied revision, so a wild one would use up the cluster's numbers. */
const MAX_LEAD = 1_000_000;

/** The hub's own record decides, so that the time survives an agent's restart. */
function withTransitionTimes(reported: readonly Condition[], stored: readonly Condition[] = []): Condition[] {
  return reported.map((condition) => {
    const unchanged = stored.find(({ type, status }) => type === condition.type && status === condition.status);
    const lastTransitionTime =
      unchanged?.lastTransitionTime ?? condition.lastTransitionTime ?? new Date().toISOString();
    return { ...condition, lastTransitionTime };
  });
}

function faultOf(report: Report, row: ClusterRow | undefined): HubError | undefined {
  if (!row || !canReach(report.caller, row.labels)) return notFound('cluster', report.name);
  if (report.appliedRevision <= row.revision + MAX_LEAD) return undefined;
  const message = `It is over ${MAX_LEAD} past the newest revision, ${row.revision}, which no restore explains`;
  return refused('The report', [fleetFinding('request-field', 'appliedRevision', message)]);
}

export async function recordReports(hub: Hub, reports: readonly Report[]): Promise<(undefined | Error)[]> {
  const names = reports.map(({ name }) => name);
  const { faults, watched } = await hub.store.transaction(async (tx) => {
    const rows = new Map((await lockClusters(tx, names)).map((row) => [row.name, row]));
    const faults = reports.map((report) => faultOf(report, rows.get(report.name)));
    const accepted = reports.filter((_, i) => !faults[i]);
    const [stored, watched] = await Promise.all([findConditions(tx, names), isAnyWatched(tx, names)]);
    await saveReports(
      tx,
      accepted.map(({ name, appliedRevision, attemptedRevision, conditions }) => ({
        name,
        appliedRevision,
        attemptedRevision: attemptedRevision ?? null,
        health: healthOf(conditions),
        drifted: conditionStatus(conditions, 'Drifted') === 'True',
      })),
      accepted.map(({ name, conditions, objects, observed }) => ({
        cluster: name,
        conditions: withTransitionTimes(conditions, stored.get(name)),
        objects: objects ?? [],
        observed: observed ?? null,
      })),
      hub.settings.silentAfterSeconds,
    );
    return { faults, watched };
  });
  if (watched) hub.nudgeRollouts();
  return faults;
}
