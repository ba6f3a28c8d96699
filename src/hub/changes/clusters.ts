// The write path for one batch of clusters: load, plan, deliver, claim addresses, commit.

import type { ClusterSnapshot } from '../../domain/delivery/snapshot.ts';
import type { Catalog } from '../../domain/profiles/catalog.ts';
import { findUptime } from '../../store/delivery.ts';
import { listPolicies } from '../../store/policies.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { canReach } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { forEachYielding } from '../core/yield.ts';
import { claimRanges } from './claim.ts';
import { commitClusters } from './commit.ts';
import { conceal, movesVars } from './conceal.ts';
import { refuseReserved, type Settlement, type ShownBlocks, settleBlocks, takeDeclaredBlocks } from './declared.ts';
import { enforcePolicies } from './enforce.ts';
import { type ClusterRequest, type PlannedCluster, planCluster, type Refusal } from './plan-cluster.ts';
import { serveDrafts } from './serve.ts';
import { groupByCluster, loadSnapshots } from './snapshots.ts';

export interface BatchOptions {
  catalog: Catalog;
  /** Locks no cluster and commits nothing. Addresses are still claimed, so it must run under a savepoint. */
  dryRun?: boolean;
  shown?: ShownBlocks;
  /** The policies that the set changes, if its caller may not see secrets. */
  untrusted?: readonly string[];
  /** Such a cluster is planned, and then left as it is. */
  postpone?(planned: PlannedCluster): boolean;
}

/** By cluster. Each request is in one of these, unless its cluster has gone. */
export interface BatchOutcome {
  planned: Map<string, PlannedCluster>;
  refused: Map<string, Refusal>;
  failed: Map<string, Error>;
}

/** Commits the requests that pass and leaves the others out. A caller that wants all or nothing then rolls back. */
export async function writeClusters(
  hub: Hub,
  tx: Db,
  requests: readonly ClusterRequest[],
  { catalog, dryRun, shown, untrusted, postpone }: BatchOptions,
): Promise<BatchOutcome> {
  const callers = new Map(requests.map(({ name, caller }) => [name, caller]));
  const [snapshots, stored, uptime] = await Promise.all([
    loadSnapshots(tx, [...callers.keys()], catalog, dryRun ? 'read' : 'lock'),
    listPolicies(tx),
    // A rollout has waited out a restore before it moves a cluster, unless a person told it not to.
    requests.some(({ caller, moves }) => moves && !caller) ? undefined : findUptime(tx),
  ]);
  const policies = stored.map((policy) => ({ ...policy, seesNoSecrets: untrusted?.includes(policy.name) }));
  const rollbacks = requests.flatMap(({ name, change }) =>
    change?.action === 'rollback' ? { cluster: name, revision: change.revision } : [],
  );
  const earlier = groupByCluster(await findRevisions(tx, rollbacks));

  const { planned, refused, failed }: BatchOutcome = { planned: new Map(), refused: new Map(), failed: new Map() };
  const planOne = (snapshot: ClusterSnapshot): void => {
    const request = requests[snapshots.indexOf(snapshot)] as ClusterRequest;
    const { name, caller, change } = request;
    refused.delete(name);
    // A dry run takes no lock, so a cluster that a profile selected may have gone or been relabelled since.
    if (!change && (!snapshot.stored || (caller && !canReach(caller, snapshot.stored.row.labels)))) return;
    try {
      const drafted = planCluster(request, snapshot, catalog, earlier.get(name)?.[0]);
      // A planner's own rule could read a variable from a field that is not hidden, such as a number.
      const rules = movesVars(request, snapshot, catalog)
        ? policies.map((policy) => (policy.seesNoSecrets ? { ...policy, require: [] } : policy))
        : policies;
      const plan = enforcePolicies(drafted, request, rules);
      if ('errors' in plan) refused.set(name, plan);
      else planned.set(name, plan);
    } catch (error) {
      failed.set(name, error as Error);
    }
  };
  await forEachYielding(snapshots, planOne);

  const holdings = snapshots.map((snapshot) => ({
    snapshot,
    before: snapshot.allocations,
    caller: callers.get(snapshot.name),
  }));
  const settlementsOf = (drafts: PlannedCluster[]): Settlement[] =>
    holdings.map((each) => ({ draft: drafts.find(({ snapshot }) => snapshot === each.snapshot), ...each }));
  await forEachYielding(await takeDeclaredBlocks(tx, snapshots, { planned, refused }, shown), planOne);
  await refuseReserved(tx, { planned, refused });
  await serveDrafts(hub, tx, [...planned.values()], { policies, uptime }, dryRun);
  // What a deleted cluster held is free for the ranges of the others.
  await settleBlocks(
    tx,
    settlementsOf([...planned.values()]).filter(({ draft }) => draft?.deletes),
  );

  const due = (): PlannedCluster[] => [...planned.values()].filter((plan) => !postpone?.(plan));
  for (const [name, errors] of await claimRanges(tx, due(), callers)) {
    refused.set(name, { errors, warnings: planned.get(name)?.warnings ?? [] });
    planned.delete(name);
  }
  await settleBlocks(
    tx,
    settlementsOf(due()).filter(({ draft }) => !draft?.deletes),
  );
  if (!dryRun) await commitClusters(hub, tx, due());
  snapshots.forEach((snapshot, i) => {
    const { name } = snapshot;
    const [plan, refusal, request] = [planned.get(name), refused.get(name), requests[i] as ClusterRequest];
    if (plan) planned.set(name, conceal(plan, request, snapshot, catalog));
    if (refusal) refused.set(name, conceal(refusal, request, snapshot, catalog));
  });
  return { planned, refused, failed };
}
