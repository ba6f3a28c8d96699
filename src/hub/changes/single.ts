// Writes to one cluster each. Those that arrive together share a transaction, and each succeeds or fails alone.

import { type Footprint, touchedBy } from '../../domain/changes/footprint.ts';
import type { Preview } from '../../domain/model/profiles.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { findClusters, findStatuses, type StoredStatus } from '../../store/clusters.ts';
import { isLockTaken, shareFleet } from '../../store/fleet-lock.ts';
import { loadCatalog } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { type Answer, batchedPerHub } from '../core/batch.ts';
import { withFleetLock } from '../core/fleet-lock.ts';
import type { Hub } from '../core/hub.ts';
import { writeClusters } from './clusters.ts';
import { rolloutsOf } from './commit.ts';
import { noteBrokenGlass } from './enforce.ts';
import { requestsThatFit } from './fit.ts';
import type { ClusterRequest, PlannedCluster } from './plan-cluster.ts';
import { type ClusterResult, clusterRefused, resultOf } from './results.ts';
import { Admissions } from './serve.ts';

export interface SubmittedCluster extends ClusterResult {
  /** The cluster as it was committed. */
  status?: StoredStatus;
  /** Of a dry run. */
  preview?: Preview;
}

interface Written {
  /** By cluster. */
  answers: Map<string, SubmittedCluster | Error>;
  /** Those that a change set under way may touch, before or after their write. */
  touched: Set<string>;
  concernsRollouts: boolean;
}

/** A request that is neither answered nor touched did not fit in memory with the others. */
async function write(
  hub: Hub,
  tx: Db,
  arrived: readonly ClusterRequest[],
  catalog: Catalog,
  footprints: readonly Footprint[],
): Promise<Written> {
  const isTouched = touchedBy(footprints, catalog);
  const names = arrived.map(({ name }) => name);
  // Read without a lock, since the set may hold these rows until it ends.
  const rows = footprints.length > 0 ? await findClusters(tx, names) : [];
  const touched = new Set(
    names.filter((name) => isTouched({ name, labels: rows.find((row) => row.name === name)?.labels })),
  );
  const requests = await requestsThatFit(
    tx,
    arrived.filter(({ name }) => !touched.has(name)),
    catalog,
  );
  const postpone = ({ snapshot: { name, memberships }, next }: PlannedCluster): boolean =>
    isTouched({ name, labels: next?.cluster.labels, rollouts: memberships.map(({ rolloutId }) => rolloutId) });
  const admissions = new Admissions(hub, tx);
  const { planned, refused, failed } = await writeClusters(hub, tx, requests, { catalog, admissions, postpone });
  for (const [name, cluster] of planned) if (postpone(cluster)) touched.add(name);
  for (const name of touched) planned.delete(name);

  for (const { name, caller } of requests) {
    if (caller?.breakGlass && planned.has(name)) await noteBrokenGlass(tx, caller, `Cluster ${name}`);
  }
  await admissions.honourBrakes();
  const kept = [...planned.values()].filter(({ deletes }) => !deletes).map(({ snapshot }) => snapshot.name);
  const statuses = kept.length > 0 ? await findStatuses(tx, kept, hub.settings.silentAfterSeconds) : [];
  const answers: Written['answers'] = new Map(failed);
  for (const [name, refusal] of refused) answers.set(name, clusterRefused(name, refusal));
  for (const [name, cluster] of planned) {
    answers.set(name, { status: statuses.find(({ row }) => row.name === name), ...resultOf(cluster, false) });
  }
  return { answers, touched, concernsRollouts: [...planned.values()].some((each) => rolloutsOf(each).length > 0) };
}

function answer(hub: Hub, arrived: readonly ClusterRequest[], written: Written): Answer<SubmittedCluster>[] {
  if (written.concernsRollouts) hub.nudgeRollouts();
  return arrived.map((request) => {
    const queue = written.touched.has(request.name) ? writeAfterSet : writeInBatch;
    return written.answers.get(request.name) ?? queue(hub, request);
  });
}

const LIMITS = { maxSize: 50, keyOf: ({ name }: ClusterRequest) => name };

/** Waits its turn behind the set under way, and holds up no other write meanwhile. */
const writeAfterSet = batchedPerHub(
  async (hub: Hub, arrived: ClusterRequest[]) =>
    answer(hub, arrived, await withFleetLock(hub, async (tx) => write(hub, tx, arrived, await loadCatalog(tx), []))),
  { ...LIMITS, maxInFlight: 1 },
);

export const writeInBatch = batchedPerHub(
  async (hub: Hub, arrived: ClusterRequest[]): Promise<Answer<SubmittedCluster>[]> => {
    let footprints: Footprint[] = [];
    try {
      const written = await hub.store.transaction(async (tx) => {
        const [found, catalog] = await Promise.all([shareFleet(tx), loadCatalog(tx)]);
        footprints = found;
        return write(hub, tx, arrived, catalog, footprints);
      });
      return answer(hub, arrived, written);
    } catch (error) {
      if (footprints.length === 0 || !isLockTaken(error)) throw error;
      return arrived.map((request) => writeAfterSet(hub, request));
    }
  },
  { ...LIMITS, maxInFlight: 2 },
);
