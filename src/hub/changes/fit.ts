// Sizes a batch of the write path by what its clusters hold now, and by what they are about to get.

import type { ClusterChange } from '../../domain/changes/change.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import { MAX_CONFIG_MAP_BYTES } from '../../domain/json/limits.ts';
import { anyRevisionSelects, type Catalog } from '../../domain/profiles/catalog.ts';
import { textsAt } from '../../domain/profiles/compose.ts';
import { bytesOf } from '../../store/packing.ts';
import type { Db } from '../../store/store.ts';
import { CLUSTERS_PER_BATCH, countThatFit, weigh } from '../../store/weights.ts';
import type { ClusterRequest } from './plan-cluster.ts';

/** A new value is stored in the document, in the rendered objects and in the audit event's diff. */
const COPIES = 3;

function writtenBy(change: ClusterChange | undefined): unknown {
  return change?.action === 'put' ? change.document : change?.action === 'patch' ? change.patch : undefined;
}

/** As many of the first of `requests` as `writeClusters` may take together, and at least one. */
export async function requestsThatFit<Request extends ClusterRequest>(
  tx: Db,
  requests: readonly Request[],
  catalog: Catalog,
): Promise<Request[]> {
  const first = requests.slice(0, CLUSTERS_PER_BATCH);
  if (first.length <= 1) return first;
  const names = first.map(({ name }) => name);
  const profiles = catalog.map((profile) => ({
    profile,
    bytes: Math.max(...Object.values(profile.specs).map(bytesOf)),
  }));
  const bytes = (await weigh(tx, names, 'snapshot')).map(({ bytes: stored, labels }, i) => {
    const change = first[i]?.change;
    const written = writtenBy(change);
    const after: Labels = { ...labels, ...textsAt(written, 'labels') };
    // The revision that a rollback names has not been read yet.
    let incoming = change?.action === 'rollback' ? MAX_CONFIG_MAP_BYTES : bytesOf(written);
    for (const { profile, bytes } of profiles) if (anyRevisionSelects(profile, after)) incoming += bytes;
    return stored + COPIES * incoming;
  });
  return first.slice(0, countThatFit(bytes));
}
