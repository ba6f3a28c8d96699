import { countRolloutsByState } from '../store/rollouts.ts';
import { HubError } from './error.ts';
import type { Hub } from './hub.ts';

/** Throws unless the hub can serve. A lookup that finds nothing takes the same way as every request. */
export async function checkReady(hub: Hub): Promise<void> {
  if (hub.heldPolls?.draining) throw new HubError('unavailable', 'This hub is shutting down');
  await hub.findCredential('none');
}

export function countOpenRollouts(hub: Hub): ReturnType<typeof countRolloutsByState> {
  return countRolloutsByState(hub.store.db);
}
