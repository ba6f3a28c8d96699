import type { Footprint } from '../../domain/changes/change.ts';
import { lockFleet, publishFootprint, withdrawFootprint } from '../../store/fleet-lock.ts';
import type { Db } from '../../store/store.ts';
import type { Hub } from './hub.ts';
import { oneAtATimePerHub } from './scheduling.ts';
import { newId } from './secret.ts';

const enqueue = oneAtATimePerHub();

/**
 * Runs a transaction under the fleet lock, which keeps out writes to the clusters in `footprint`, or to all clusters if
 * there is none. Each hub runs one such transaction at a time, so the others hold no connection while they wait.
 */
export async function withFleetLock<Result>(
  hub: Hub,
  work: (tx: Db) => Promise<Result>,
  footprint?: Footprint | null,
): Promise<Result> {
  const { store } = hub;
  const locked = (footprintId?: string): Promise<Result> =>
    store.transaction(async (tx) => {
      await lockFleet(tx, footprintId);
      return work(tx);
    });
  return enqueue(hub, async () => {
    if (!footprint) return locked();
    const id = newId();
    await publishFootprint(store.db, id, footprint);
    return locked(id).catch(async (error) => {
      // A footprint that is left behind only makes some writes take the fleet lock.
      await withdrawFootprint(store.db, id).catch(() => {});
      throw error;
    });
  });
}
