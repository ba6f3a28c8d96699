import { MAX_PAUSE_MS } from '../../domain/model/constants.ts';
import { countAutomaticRollbacks } from '../../store/audit.ts';
import { countPoolsPausedSince } from '../../store/reports.ts';
import { countRolloutsByState } from '../../store/rollouts.ts';
import { authoriseForFleet, type Caller } from '../access/caller.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';

/** Throws unless the hub can serve. A lookup that finds nothing takes the same way as every request. */
export async function checkReady(hub: Hub): Promise<void> {
  if (hub.heldPolls?.draining) throw new HubError('unavailable', 'This hub is shutting down');
  await hub.findToken('none');
}

/** For the metrics, which cover the whole fleet. */
export async function countOpenRollouts(hub: Hub, caller: Caller): ReturnType<typeof countRolloutsByState> {
  authoriseForFleet(caller, 'getMetrics');
  return countRolloutsByState(hub.store.db);
}

/** Over an hour, since a rollback may begin and end between two scrapes. */
export async function countRecentRollbacks(hub: Hub, caller: Caller): Promise<number> {
  authoriseForFleet(caller, 'getMetrics');
  return countAutomaticRollbacks(hub.store.db, 3600);
}

export async function countPoolsLeftPaused(hub: Hub, caller: Caller): Promise<number> {
  authoriseForFleet(caller, 'getMetrics');
  return countPoolsPausedSince(hub.store.db, new Date(hub.now().getTime() - MAX_PAUSE_MS));
}
