import { isInPlace } from '../../domain/delivery/in-place.ts';
import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { updateRows } from '../../store/bulk.ts';
import type { Db } from '../../store/store.ts';
import { clusters } from '../../store/tables/clusters.ts';
import { HELD, wake } from '../../store/wakeups.ts';
import { inBatchesThatFit } from '../../store/weights.ts';
import { loadSnapshots } from '../changes/snapshots.ts';

/**
 * A fix may be written into the document before the cluster has reported it. This looks again at the waiting revisions
 * of these locked clusters, and says whether that changed any.
 */
export async function recheckInPlace(tx: Db, names: readonly string[]): Promise<boolean> {
  let hasChanged = false;
  for await (const batch of inBatchesThatFit(tx, names)) {
    const rows = (await loadSnapshots(tx, batch, [], 'read')).flatMap(({ name, stored }) => {
      const candidate = stored?.row.candidate;
      if (!stored || !candidate || stored.row.procedure) return [];
      const inPlace = isInPlace(stored, renderedDocumentOf(stored.newest)) || undefined;
      return inPlace === candidate.inPlace ? [] : { name, candidate: { ...candidate, inPlace } };
    });
    await updateRows(tx, clusters, [clusters.name], rows);
    hasChanged ||= rows.length > 0;
  }
  if (hasChanged) await wake(tx, [HELD]);
  return hasChanged;
}
