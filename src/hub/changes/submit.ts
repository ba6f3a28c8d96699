// The way into the write path: who may ask for a change, and which transaction it runs in.

import { type ClusterChange, type ResourceChange, resourceOf } from '../../domain/changes/change.ts';
import { footprintOf } from '../../domain/changes/footprint.ts';
import { checkProfileConfig } from '../../domain/profiles/profile.ts';
import { withSavepoint } from '../../store/bulk.ts';
import type { Db } from '../../store/store.ts';
import { type Action, authorise } from '../access/actions.ts';
import type { Caller } from '../access/caller.ts';
import { HubError, refused } from '../core/error.ts';
import { withFleetLock } from '../core/fleet-lock.ts';
import type { DryRun, Hub } from '../core/hub.ts';
import { type Plan, writeSet } from './change-set.ts';
import { noteBrokenGlass } from './enforce.ts';
import type { ClusterResult } from './results.ts';
import type { ChangeSet } from './set-clusters.ts';
import { type SubmittedCluster, writeInBatch } from './single.ts';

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

/** Refuses all that can be refused without reading the database. `as` stands in for each change's own action. */
export function checkSet({ caller, changes }: ChangeSet, as?: Action): void {
  const seen = new Set<string>();
  for (const change of changes) {
    authorise(caller, as ?? (ACTIONS[change.kind][change.action] as Action));
    if (change.kind === 'Cluster' && change.force) authorise(caller, 'force');
    if (change.kind === 'Pool' && caller.scope.length > 0) {
      throw new HubError('forbidden', 'Pools serve the whole fleet, so changing one takes a token without a selector');
    }
    const resource = resourceOf(change);
    if (seen.has(resource)) throw new HubError('bad-request', `${resource} is changed twice. Keep one change`);
    seen.add(resource);
    const errors = change.kind === 'Profile' && change.action === 'put' ? checkProfileConfig(change.spec.config) : [];
    if (errors.length > 0)
      throw refused(
        resource,
        errors.map((error) => ({ ...error, resource })),
      );
  }
}

/** A set that changes a profile leaves its waves to the next tick, or to the caller's `startWaves`. */
export async function submitChanges(hub: Hub, set: ChangeSet): Promise<Plan> {
  checkSet(set);
  const { changes, dryRun } = set;
  if (dryRun) return hub.store.transaction((tx) => withSavepoint(tx, () => writeSet(hub, tx, set), false));
  const write = async (tx: Db): Promise<Plan> => {
    for (const change of changes) await noteBrokenGlass(tx, set.caller, resourceOf(change));
    return writeSet(hub, tx, set);
  };
  // A pool or an allocation on its own is guarded by the locks on its pool and its domain.
  const isAboutClusters = changes.some(({ kind }) => kind !== 'Pool' && kind !== 'Allocation');
  return isAboutClusters || changes.length > 1
    ? withFleetLock(hub, write, footprintOf(changes))
    : hub.store.transaction(write);
}

/** A set of one cluster. Those that arrive together share a transaction, and each succeeds or fails alone. */
export async function submitClusterChange(
  hub: Hub,
  caller: Caller,
  change: ClusterChange,
  { dryRun, isShared }: { dryRun?: DryRun; isShared?: boolean } = {},
): Promise<SubmittedCluster> {
  const set = { caller, changes: [change] };
  if (dryRun) {
    const plan = await submitChanges(hub, { ...set, dryRun: true, isShared, needsApproval: dryRun === 'check' });
    return { ...(plan.clusters[0] as ClusterResult), preview: plan.summary };
  }
  checkSet(set);
  return writeInBatch(hub, { name: change.name, caller, change });
}
