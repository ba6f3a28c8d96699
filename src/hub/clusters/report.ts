import { conditionStatus, healthOf } from '../../domain/fleet/waves.ts';
import type { Condition, StatusReport } from '../../domain/protocol.ts';
import { lockClusters } from '../../store/clusters.ts';
import { isAnyWatched } from '../../store/members.ts';
import { findConditions, saveReports } from '../../store/reports.ts';
import { type Caller, canReach } from '../caller.ts';
import { notFound } from '../error.ts';
import type { Hub } from '../hub.ts';

export interface Report extends StatusReport {
  name: string;
  caller: Caller;
}

/** The hub's own record decides, so that the time survives an agent's restart. */
function withTransitionTimes(reported: readonly Condition[], stored: readonly Condition[] = []): Condition[] {
  return reported.map((condition) => {
    const unchanged = stored.find(({ type, status }) => type === condition.type && status === condition.status);
    const lastTransitionTime =
      unchanged?.lastTransitionTime ?? condition.lastTransitionTime ?? new Date().toISOString();
    return { ...condition, lastTransitionTime };
  });
}

export async function recordReports(hub: Hub, reports: readonly Report[]): Promise<(undefined | Error)[]> {
  const names = reports.map(({ name }) => name);
  const { accepted, watched } = await hub.store.transaction(async (tx) => {
    const labels = new Map((await lockClusters(tx, names)).map((row) => [row.name, row.labels]));
    const accepted = reports.filter(({ name, caller }) => labels.has(name) && canReach(caller, labels.get(name)));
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
    return { accepted, watched };
  });
  if (watched) hub.nudgeRollouts();
  return reports.map((report) => (accepted.includes(report) ? undefined : notFound('cluster', report.name)));
}
