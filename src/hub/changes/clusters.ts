// The write path for one batch of clusters: load, plan, deliver, claim addresses, commit.

import type { ClusterSnapshot } from '../../domain/delivery/snapshot.ts';
import type { FleetCluster } from '../../domain/delivery/state.ts';
import type { WavePlaces } from '../../domain/delivery/wave-places.ts';
import { type Catalog, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { canReach } from '../access/caller.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { forEachYielding } from '../core/yield.ts';
import { claimRanges } from './claim.ts';
import { commitClusters } from './commit.ts';
import { conceal, movesVars } from './conceal.ts';
import { refuseReserved, type Settlement, type ShownBlocks, settleBlocks, takeDeclaredBlocks } from './declared.ts';
import { enforcePolicies } from './enforce.ts';
import { type ClusterRequest, type PlannedCluster, planCluster, type Refusal } from './plan-cluster.ts';
import { type Admissions, loadRules } from './serve.ts';
import { groupByCluster, loadSnapshots } from './snapshots.ts';

export interface BatchOptions {
  catalog: Catalog;
  admissions: Admissions;
  /** The rollouts that the set supersedes, whose members hand over to its own. */
  superseded?: readonly string[];
  /** Set where the requests are a step's moves. */
  places?: Pick<WavePlaces, 'admits' | 'take'>;
  /** For a dry run: a cluster's row as a command would leave it. */
  assume?<Row extends FleetCluster>(row: Row): Row;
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
  /** Those of `planned` that are stored, or would be. */
  committed: PlannedCluster[];
}

/** Commits the requests that pass and leaves the others out. A caller that wants all or nothing then rolls back. */
export async function writeClusters(
  hub: Hub,
  tx: Db,
  requests: readonly ClusterRequest[],
  options: BatchOptions,
): Promise<BatchOutcome> {
  const { catalog, admissions, superseded = [], places, assume, dryRun, shown, untrusted, postpone } = options;
  const callers = new Map(requests.map(({ name, caller }) => [name, caller]));
  const rolloutIds = [...unsettledRollouts(catalog).map(({ id }) => id), ...superseded];
  const [snapshots, rules] = await Promise.all([
    loadSnapshots(tx, [...callers.keys()], rolloutIds, dryRun ? 'read' : 'lock'),
    loadRules(hub, tx, catalog),
  ]);
  if (assume) for (const { stored } of snapshots) if (stored) stored.row = assume(stored.row);
  const policies = rules.policies.map((policy) => ({ ...policy, seesNoSecrets: untrusted?.includes(policy.name) }));
  const rollbacks = requests.flatMap(({ name, change }) =>
    change?.action === 'rollback' ? { cluster: name, revision: change.revision } : [],
  );
  const earlier = groupByCluster(await findRevisions(tx, rollbacks));

  const [planned, refused, failed] = [
    new Map<string, PlannedCluster>(),
    new Map<string, Refusal>(),
    new Map<string, Error>(),
  ];
  const now = hub.now();
  const planOne = (snapshot: ClusterSnapshot): void => {
    const request = requests[snapshots.indexOf(snapshot)] as ClusterRequest;
    const { name, caller, change } = request;
    refused.delete(name);
    // A dry run takes no lock, so a cluster that a profile selected may have gone or been relabelled since.
    if (!change && (!snapshot.stored || (caller && !canReach(caller, snapshot.stored.row.labels)))) {
      const isOwed = snapshot.memberships.some(
        ({ rolloutId, state }) => superseded.includes(rolloutId) && state !== 'skipped',
      );
      if (isOwed)
        failed.set(
          name,
          new HubError('forbidden', "This takes over a rollout that reaches beyond this token's selector"),
        );
      return;
    }
    try {
      const drafted = planCluster(request, snapshot, catalog, { earlier: earlier.get(name)?.[0], now });
      // A planner's own rule could read a variable from a field that is not hidden, such as a number.
      const trusted = movesVars(request, snapshot, catalog)
        ? policies.map((policy) => (policy.seesNoSecrets ? { ...policy, require: [] } : policy))
        : policies;
      const plan = enforcePolicies(drafted, request, trusted);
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
  const drafts = [...planned.values()];
  const unmoved = await admissions.serve(drafts, rules, places);
  // What a deleted cluster held is free for the ranges of the others.
  await settleBlocks(
    tx,
    settlementsOf([...planned.values()]).filter(({ draft }) => draft?.deletes),
  );

  const due = (): PlannedCluster[] => [...planned.values()].filter((plan) => !unmoved.has(plan) && !postpone?.(plan));
  for (const [name, errors] of await claimRanges(tx, due(), callers)) {
    refused.set(name, { errors, warnings: planned.get(name)?.warnings ?? [] });
    planned.delete(name);
  }
  await settleBlocks(
    tx,
    settlementsOf(due()).filter(({ draft }) => !draft?.deletes),
  );
  const committed = due();
  admissions.noteCommitted(drafts, committed);
  if (!dryRun) await commitClusters(hub, tx, committed);
  snapshots.forEach((snapshot, i) => {
    const { name } = snapshot;
    const [plan, refusal, request] = [planned.get(name), refused.get(name), requests[i] as ClusterRequest];
    if (plan) planned.set(name, conceal(plan, request, snapshot, catalog));
    if (refusal) refused.set(name, conceal(refusal, request, snapshot, catalog));
  });
  return { planned, refused, failed, committed };
}
