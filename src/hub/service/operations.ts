// What operating a hub takes besides the API: its readiness, its metrics, pruning old rows, and the work after a
// restore.
import { uptimeAfterRestore } from '../../domain/delivery/clock.ts';
import { MAX_PAUSE_MS } from '../../domain/model/constants.ts';
import { deleteExpiredEnrolments, deleteExpiredSessions } from '../../store/access.ts';
import { countAutomaticRollbacks, pruneAudit } from '../../store/audit.ts';
import { pruneContents } from '../../store/contents.ts';
import { forgetContacts, saveUptime } from '../../store/delivery.ts';
import { prunePlans } from '../../store/plans.ts';
import { countPoolsPausedSince, pruneSchemas } from '../../store/reports.ts';
import { countRolloutsByState, listRollouts, pruneRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import { authoriseForFleet, type Caller } from '../access/caller.ts';
import { HUB_AUTHOR, publishEvents } from '../audit/audit.ts';
import { changeRollout } from '../changes/rollouts.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';

/** Throws unless the hub can serve. It looks up a token, as every request does. */
export async function checkReady(hub: Hub): Promise<void> {
  if (hub.heldPolls?.draining) throw new HubError('unavailable', 'This hub is shutting down');
  await hub.findToken('none');
}

/** This and the next two are for the metrics, which cover the whole fleet. */
export async function countOpenRollouts(hub: Hub, caller: Caller): ReturnType<typeof countRolloutsByState> {
  authoriseForFleet(caller, 'getMetrics');
  return countRolloutsByState(hub.store.db);
}

/** Counts over the last hour, since a rollback may begin and end between two scrapes. */
export async function countRecentRollbacks(hub: Hub, caller: Caller): Promise<number> {
  authoriseForFleet(caller, 'getMetrics');
  return countAutomaticRollbacks(hub.store.db, 3600);
}

export async function countPoolsLeftPaused(hub: Hub, caller: Caller): Promise<number> {
  authoriseForFleet(caller, 'getMetrics');
  return countPoolsPausedSince(hub.store.db, new Date(hub.now().getTime() - MAX_PAUSE_MS));
}

const ROWS_PER_TICK = 2000;

/** Publishes new audit events, and deletes a bounded number of expired rows. */
export async function tidyHistory(hub: Hub): Promise<void> {
  const { store, settings } = hub;
  await publishEvents(hub);
  await pruneAudit(store.db, settings.keepAuditSeconds, ROWS_PER_TICK);
  await pruneRollouts(store.db, settings.keepAuditSeconds);
  await prunePlans(store.db, settings.keepAuditSeconds);
  await deleteExpiredEnrolments(store.db);
  await deleteExpiredSessions(store.db);
  await store.transaction(pruneSchemas);
  await store.transaction(pruneContents);
}

const REASON = 'The hub was restored, and may have lost a pause or an abort. Check the rollout, and resume it';

/** A backup lacks whatever people and agents did after it, so this pauses every rollout and distrusts every report. */
export async function settleRestore(tx: Db, now: Date): Promise<void> {
  await saveUptime(tx, uptimeAfterRestore(now));
  await forgetContacts(tx);
  for (const rollout of await listRollouts(tx, { states: ['running', 'rolling-back'] })) {
    const resumesBackward = rollout.state === 'rolling-back';
    await changeRollout(tx, rollout, { state: 'paused', reason: REASON, resumesBackward }, HUB_AUTHOR);
  }
}
