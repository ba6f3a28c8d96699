// The write path. A caller's direct write to a cluster, profile, policy, pool or allocation starts in this file.
// domain/profiles/catalog.ts explains profiles and rollouts, and domain/delivery/state.ts what happens after a write.
//
// A *change* is one write as plain JSON, and a *set* is one or more changes that commit together or not at all. To
// *plan* a change is to work out in memory what it would store, which gives a `PlannedCluster`, say. A *dry run* runs a
// set under a savepoint, and rolls that back. A *stored plan* (hub/plans) is a dry run that is kept for review. A
// cluster has three revisions that matter: the *newest* that was written, the one that is *served* to its agent, and
// the one that the agent has reported as *applied*.
//
// Two things are called a policy. The resource Policy holds a company's rules, approvals, freezes and limits, which an
// admin can override by *breaking the glass*. A rollout's `policy` has its waves, soak time and failure limits.
//
// Three functions hold the order of the steps, and each calls the next:
//
// 1. `submitChanges`, below, authorises the changes and opens the transaction.
// 2. `writeSet` (change-set.ts) writes the set's profiles, policies and pools, and finds the clusters that they affect.
// 3. `writeClusters` (clusters.ts) loads a batch of those clusters, plans them, asks the delivery gate, claims their
//    addresses and saves them.
//
// A write to one cluster (`submitClusterChange`) skips `writeSet`, unless it is a dry run. The steps of rollouts and
// procedures (hub/delivery) call `writeClusters` directly. A stored plan calls `writeSet` in a transaction of its own.
//
// Sets run one at a time, under the *fleet lock* (store/fleet-lock.ts). A dry run, or a lone change to a pool or an
// allocation, does without it. Writes to single clusters share that lock. A set publishes its *footprint*, the clusters
// that it may touch, so that writes to the others go on. A set that changes a policy keeps all writes out.

import type { Preview } from '../../contract/index.ts';
import {
  type ClusterChange,
  type Footprint,
  footprintOf,
  type ResourceChange,
  resourceOf,
  touchedBy,
} from '../../domain/changes/change.ts';
import { mustPassWaveAgain, waitsOf, withWaitingChange } from '../../domain/changes/review.ts';
import { PreviewBuilder } from '../../domain/changes/summary.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { checkProfileConfig } from '../../domain/profiles/compose.ts';
import { findClusters } from '../../store/cluster-rows.ts';
import { findStatuses, type StoredStatus } from '../../store/cluster-status.ts';
import { isLockTaken, shareFleet } from '../../store/fleet-lock.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { runAndDiscard } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import { type Action, authorise, type Caller } from '../access/caller.ts';
import { HubError, refused } from '../core/error.ts';
import type { DryRunMode, Hub } from '../core/hub.ts';
import { type Answer, batchedPerHub } from '../core/scheduling.ts';
import { withFleetLock } from '../core/with-fleet-lock.ts';
import { type ChangeSet, type SetResult, writeSet } from './change-set.ts';
import { writeClusters } from './clusters.ts';
import { auditBreakGlass } from './policies.ts';
import { addToPreview } from './preview.ts';
import {
  type ClusterRequest,
  type ClusterResult,
  clusterRefused,
  type PlannedCluster,
  resultOf,
  setRefused,
} from './request.ts';
import { rolloutsToWake } from './save.ts';
import { GateSession } from './serve.ts';
import { requestsThatFit } from './snapshots.ts';

const ACTIONS: Record<ResourceChange['kind'], Record<string, Action>> = {
  Cluster: {
    put: 'putCluster',
    patch: 'patchCluster',
    rollback: 'rollBackCluster',
    revert: 'rollBackCluster',
    adopt: 'adoptCluster',
    delete: 'deleteCluster',
  },
  Profile: { put: 'putProfile', delete: 'deleteProfile' },
  Policy: { put: 'putPolicy', delete: 'deletePolicy' },
  Pool: { put: 'putPool', delete: 'deletePool' },
  Allocation: { allocate: 'allocate', release: 'releaseAllocation' },
};

/** Makes every check that needs no database. `actionForAll` replaces the permission that each change would need. */
export function checkSet({ caller, changes }: ChangeSet, actionForAll?: Action): void {
  const seen = new Set<string>();
  for (const change of changes) {
    authorise(caller, actionForAll ?? (ACTIONS[change.kind][change.action] as Action));
    if (change.kind === 'Cluster' && change.force) authorise(caller, 'force');
    if (change.kind === 'Pool' && caller.scope.length > 0) {
      throw new HubError('forbidden', 'Pools serve the whole fleet, so changing one takes a token without a selector');
    }
    const resource = resourceOf(change);
    if (seen.has(resource)) throw new HubError('bad-request', `${resource} is changed twice. Keep one change`);
    seen.add(resource);
    if (change.kind !== 'Profile' || change.action !== 'put') continue;
    const errors = checkProfileConfig(change.spec.config).map((error) => ({ ...error, resource }));
    if (errors.length > 0) throw refused(resource, errors);
  }
}

interface SubmittedSet extends SetResult {
  /** The clusters that the set names. */
  clusters: ClusterResult[];
  /** Sums up every cluster that changes, now or in a later wave. */
  summary: Preview;
  /** Sums up the waiting changes that the set's policies no longer hold back. */
  noLongerWaiting: Preview;
}

/** Runs a set, and gathers the reply to the caller while its clusters are planned. */
async function writeAndSummarise(hub: Hub, tx: Db, set: ChangeSet): Promise<SubmittedSet> {
  const named = new Set(set.changes.filter(({ kind }) => kind === 'Cluster').map(({ name }) => name));
  const clusters: ClusterResult[] = [];
  const noLongerWaiting = new PreviewBuilder();
  let summary = new PreviewBuilder();
  const result = await writeSet(hub, tx, set, {
    onProfiles({ rollouts }) {
      if (rollouts.length === 1) summary = new PreviewBuilder(rollouts[0]?.rollout.policy);
    },
    onAfterWaves(planned) {
      const { snapshot, next, deletes, impact } = planned;
      if (!next && snapshot.stored && mustPassWaveAgain(planned)) summary.addToWave(snapshot.stored.row.labels);
      if (!next && !deletes) return;
      const { diff, notices } = withWaitingChange(planned);
      summary.add(snapshot.name, next?.cluster.labels ?? {}, {
        diff,
        impact,
        warnings: [...notices, ...planned.warnings],
      });
      for (const wait of waitsOf(planned)) summary.addWait(snapshot.name, wait);
    },
    onWritten(planned) {
      summary.addOutstanding(planned.snapshot.name, planned.outstanding);
      if (named.has(planned.snapshot.name)) clusters.push(resultOf(planned, set.dryRun ?? false));
    },
    onWaitEnded: (change) => addToPreview(noLongerWaiting, change),
    errorFor: (refusals) => setRefused(set.changes, refusals),
  });
  return { ...result, clusters, summary: summary.summary(), noLongerWaiting: noLongerWaiting.summary() };
}

/** Writes a set. The rollouts that it makes are stored but have moved no cluster yet; see `startRollouts`. */
export async function submitChanges(hub: Hub, set: ChangeSet): Promise<SubmittedSet> {
  checkSet(set);
  const { caller, changes, dryRun } = set;
  if (dryRun) return hub.store.transaction((tx) => runAndDiscard(tx, () => writeAndSummarise(hub, tx, set)));
  const write = async (tx: Db): Promise<SubmittedSet> => {
    for (const change of changes) await auditBreakGlass(tx, caller, resourceOf(change));
    return writeAndSummarise(hub, tx, set);
  };
  // A single pool or allocation needs only the locks on its pool and its addressing domain.
  const needsFleetLock = changes.length > 1 || changes.some(({ kind }) => kind !== 'Pool' && kind !== 'Allocation');
  return needsFleetLock ? withFleetLock(hub, write, footprintOf(changes)) : hub.store.transaction(write);
}

export interface SubmittedCluster extends ClusterResult {
  /** The cluster as it was committed. */
  status?: StoredStatus;
  /** Set by a dry run. */
  preview?: Preview;
}

/** Writes one cluster. Writes that arrive together share a transaction, and each succeeds or fails alone. */
export async function submitClusterChange(
  hub: Hub,
  caller: Caller,
  change: ClusterChange,
  { dryRun, hidesVars }: { dryRun?: DryRunMode; hidesVars?: boolean } = {},
): Promise<SubmittedCluster> {
  const set = { caller, changes: [change] };
  if (dryRun) {
    const result = await submitChanges(hub, { ...set, dryRun: true, hidesVars, checksApproval: dryRun === 'check' });
    return { ...(result.clusters[0] as ClusterResult), preview: result.summary };
  }
  checkSet(set);
  return writeUnderSharedLock(hub, { name: change.name, caller, change });
}

/** A request that is neither answered nor postponed did not fit in memory, and goes into the next batch. */
interface SingleWrites {
  answers: Map<string, SubmittedCluster | Error>;
  /** The clusters that lie in the footprint of a running set, before or after their write. They were not written. */
  postponed: Set<string>;
  wakesRollouts: boolean;
}

async function writeSingles(
  hub: Hub,
  tx: Db,
  arrived: readonly ClusterRequest[],
  catalog: Catalog,
  footprints: readonly Footprint[],
): Promise<SingleWrites> {
  const isInFootprint = touchedBy(footprints, catalog);
  const names = arrived.map(({ name }) => name);
  // This reads without a lock, since the running set may hold these rows until it ends.
  const rows = footprints.length > 0 ? await findClusters(tx, names) : [];
  const postponed = new Set(
    names.filter((name) => isInFootprint({ name, labels: rows.find((row) => row.name === name)?.labels })),
  );
  const others = arrived.filter(({ name }) => !postponed.has(name));
  const requests = await requestsThatFit(tx, others, catalog);
  // A cluster's new labels and its rollouts are known only once it is planned.
  const postpone = ({ snapshot: { name, memberships }, next }: PlannedCluster): boolean =>
    isInFootprint({ name, labels: next?.cluster.labels, rollouts: memberships.map(({ rolloutId }) => rolloutId) });
  const gateSession = new GateSession(hub, tx);
  const outcome = await writeClusters(hub, tx, requests, { catalog, gateSession, postpone });
  const { planned, errored } = outcome;
  for (const [name, cluster] of planned) if (postpone(cluster)) postponed.add(name);
  for (const name of postponed) planned.delete(name);

  for (const { name, caller } of requests) {
    if (caller?.breakGlass && planned.has(name)) await auditBreakGlass(tx, caller, `Cluster ${name}`);
  }
  await gateSession.recheckHoldsAndPauses();

  const remaining = [...planned.values()].filter(({ deletes }) => !deletes).map(({ snapshot }) => snapshot.name);
  const statuses = remaining.length > 0 ? await findStatuses(tx, remaining, hub.settings.silentAfterSeconds) : [];
  const answers: SingleWrites['answers'] = new Map(errored);
  for (const [name, refusal] of outcome.refused) answers.set(name, clusterRefused(name, refusal));
  for (const [name, cluster] of planned) {
    answers.set(name, { status: statuses.find(({ row }) => row.name === name), ...resultOf(cluster, false) });
  }
  return { answers, postponed, wakesRollouts: [...planned.values()].some((each) => rolloutsToWake(each).length > 0) };
}

/** Runs after the commit. It gives each request its answer, or queues it again. */
function answerOrRequeue(
  hub: Hub,
  arrived: readonly ClusterRequest[],
  written: SingleWrites,
): Answer<SubmittedCluster>[] {
  if (written.wakesRollouts) hub.nudgeRollouts();
  return arrived.map((request) => {
    const queue = written.postponed.has(request.name) ? writeUnderExclusiveLock : writeUnderSharedLock;
    return written.answers.get(request.name) ?? queue(hub, request);
  });
}

const BATCHING = { maxSize: 50, keyOf: ({ name }: ClusterRequest) => name };

/** The usual queue. It shares the fleet lock, and so runs while a set does, outside that set's footprint. */
const writeUnderSharedLock = batchedPerHub(
  async (hub: Hub, arrived: ClusterRequest[]): Promise<Answer<SubmittedCluster>[]> => {
    let footprints: Footprint[] = [];
    try {
      const written = await hub.store.transaction(async (tx) => {
        const [found, catalog] = await Promise.all([shareFleet(tx), loadCatalog(tx)]);
        footprints = found;
        return writeSingles(hub, tx, arrived, catalog, footprints);
      });
      return answerOrRequeue(hub, arrived, written);
    } catch (error) {
      // The running set may hold another lock that the batch needs, such as an addressing domain's.
      if (footprints.length === 0 || !isLockTaken(error)) throw error;
      return arrived.map((request) => writeUnderExclusiveLock(hub, request));
    }
  },
  { ...BATCHING, maxInFlight: 2 },
);

/**
 * The queue of the writes that must wait for a running set. It is separate so that their waiting holds up no other
 * write. A batch of it does keep all others out while it runs.
 */
const writeUnderExclusiveLock = batchedPerHub(
  async (hub: Hub, arrived: ClusterRequest[]) => {
    const written = await withFleetLock(hub, async (tx) => writeSingles(hub, tx, arrived, await loadCatalog(tx), []));
    return answerOrRequeue(hub, arrived, written);
  },
  { ...BATCHING, maxInFlight: 1 },
);
