// Makes the audit events of a cluster that degrades, reverts itself or falls silent.
// They are recorded only while there is a webhook to announce them.

import type { Condition, StatusReport } from '../../contract/protocol.ts';
import { heartbeat, reconnectedAt } from '../../domain/delivery/clock.ts';
import { healthOf } from '../../domain/delivery/conditions.ts';
import { POOLS_PAUSED } from '../../domain/model/constants.ts';
import { insertAudit, type NewAuditRow } from '../../store/audit.ts';
import { findUptime } from '../../store/delivery.ts';
import type { ClusterRow } from '../../store/tables/clusters.ts';
import { lastSeenBetween, lockSilenceMark, saveSilenceMark } from '../../store/webhooks.ts';
import { auditEvent, HUB_AUTHOR } from '../audit/audit.ts';
import type { Hub } from '../core/hub.ts';

const MAX_SILENCE_STEP_SECONDS = 10;

const hasReverted = (conditions: readonly Condition[]): boolean =>
  conditions.some(
    ({ type, status, reason }) => type === 'Degraded' && status === 'True' && reason === 'RevertedCutOff',
  );

/** Returns an event if a report is worse than the one before. Messages are left out, as they may quote a secret. */
export function troubleEvents(
  before: ClusterRow,
  earlier: readonly Condition[],
  { conditions, appliedRevision, attemptedRevision }: StatusReport,
): NewAuditRow[] {
  const { name, labels } = before;
  const [health, reverted] = [healthOf(conditions), hasReverted(conditions)];
  const isWorse =
    health !== before.health &&
    (health === 'unavailable' || (health === 'degraded' && before.health !== 'unavailable'));
  const reverts = reverted && !hasReverted(earlier);
  if (!reverts && !isWorse) return [];
  const failing = conditions.find(({ type }) => type === (health === 'unavailable' ? 'Available' : 'Degraded'));
  const detail = { health, cause: failing?.reason, appliedRevision, attemptedRevision };
  return [auditEvent(HUB_AUTHOR, reverts ? 'cluster.reverted' : 'cluster.degraded', name, { labels, detail })];
}

/** A cluster that was last seen before this is silent. */
export function silenceCutoff(hub: Hub): Date {
  return new Date(hub.now().getTime() - hub.settings.silentAfterSeconds * 1000);
}

/** Records an event for each cluster that has fallen silent since the last call on any hub. */
export async function recordSilences(hub: Hub): Promise<void> {
  const { store, settings } = hub;
  const cutoff = silenceCutoff(hub);
  // After an outage of the hub, each agent has the whole silence limit to be heard again.
  const uptime = heartbeat(await findUptime(store.db), hub.now(), 0);
  if (cutoff.toISOString() < reconnectedAt(uptime)) return;
  const stepMs = Math.min(MAX_SILENCE_STEP_SECONDS, settings.silentAfterSeconds / 10) * 1000;
  await store.transaction(async (tx) => {
    const mark = await lockSilenceMark(tx);
    if (!mark || cutoff.getTime() < mark.getTime() + stepMs) return;
    const events = (await lastSeenBetween(tx, mark, cutoff)).map(({ name, labels, lastSeen, conditions }) => {
      const poolsPaused = conditions?.some(({ type }) => type === POOLS_PAUSED) || undefined;
      return auditEvent(HUB_AUTHOR, 'cluster.silent', name, { labels, detail: { lastSeen, poolsPaused } });
    });
    await insertAudit(tx, events);
    await saveSilenceMark(tx, cutoff);
  });
}
