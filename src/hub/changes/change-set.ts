// Plans and commits a set of changes in one transaction, all or nothing, judged by the state that they make together.

import type { Allocation } from '../../contract/index.ts';
import { asAllocation, type HeldBlock } from '../../domain/addresses/blocks.ts';
import type { ClusterChange, ResourceChange } from '../../domain/changes/change.ts';
import { PlanBuilder, type PlanSummary } from '../../domain/changes/summary.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import { type Catalog, liveSpecs, selectorOf } from '../../domain/profiles/catalog.ts';
import { withSavepoint } from '../../store/bulk.ts';
import { namesMatchingAny } from '../../store/clusters.ts';
import { disown } from '../../store/owners.ts';
import { listProfiles } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { type Caller, maySeeSecrets } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { forEachYielding } from '../core/yield.ts';
import * as addresses from './addresses.ts';
import { type BatchOptions, writeClusters } from './clusters.ts';
import { holdForLaterWaves } from './declared.ts';
import { refuseUnapproved, THROUGH_A_PLAN } from './enforce.ts';
import { requestsThatFit } from './fit.ts';
import type { ClusterRequest, PlannedCluster, Refusal } from './plan-cluster.ts';
import { type PlannedPolicy, writePolicies } from './policies.ts';
import { putPools } from './pools.ts';
import { type PlannedProfile, planProfiles } from './profiles.ts';
import { type ClusterResult, resultOf, setRefused } from './results.ts';
import { PlannedRollout } from './rollouts.ts';
import { groupByCluster } from './snapshots.ts';

export interface ChangeSet {
  caller: Caller;
  changes: readonly ResourceChange[];
  dryRun?: boolean;
  /** The `blocks` of an earlier dry run. Exactly these are taken, and it is a conflict if one is no longer free. */
  blocks?: readonly Allocation[];
  /** Takes each cluster as it is planned, in place of the list `clusters`, which may not fit in memory. */
  watcher?: Watcher;
  /** Others than the caller will read the result. */
  isShared?: boolean;
  /** Of the plan that the caller applies, which must then count `requiredApprovals`. */
  approvals?: Approvals;
}

export interface Watcher {
  /** The profiles as the set leaves them. This comes first. */
  profiles(planned: readonly PlannedProfile[], catalog: Catalog): void;
  /** The cluster as it is once every wave has passed. */
  final(planned: PlannedCluster): void;
  /** The cluster as this transaction leaves it. */
  written(planned: PlannedCluster): void;
}

/** What a set did, or would do. Each list has the resources that the set names. */
export interface Plan {
  clusters: ClusterResult[];
  profiles: PlannedProfile[];
  policies: PlannedPolicy[];
  pools: addresses.PoolResult[];
  allocations: addresses.AllocationResult[];
  /** What the clusters' declarations take from pools, now or for a later wave. */
  blocks: Allocation[];
  /** Of every cluster that changes, now or in a later wave. */
  summary: PlanSummary;
  requiredApprovals: number;
}

interface Transaction extends ChangeSet {
  hub: Hub;
  tx: Db;
}

const isReviewed = ({ dryRun, approvals }: ChangeSet): boolean => Boolean(dryRun || approvals);

const profilesOf = (rollouts: readonly PlannedRollout[]): Catalog => rollouts.map(({ profile }) => profile.after);

/** One for each cluster that the set names or that one of the profiles selects, in the order in which rows are locked. */
async function requestsFor(set: Transaction, changedProfiles: Catalog, more: string[] = []): Promise<ClusterRequest[]> {
  const named = new Map<string, ClusterChange>();
  for (const change of set.changes) if (change.kind === 'Cluster') named.set(change.name, change);
  const selectors = changedProfiles.flatMap(liveSpecs).map(selectorOf);
  const selected = selectors.length > 0 ? await namesMatchingAny(set.tx, selectors) : [];
  const names = [...new Set([...named.keys(), ...selected, ...more])].sort();
  return names.map((name) => ({
    name,
    caller: set.caller,
    change: named.get(name),
    changedProfiles,
    isShared: set.isShared,
    isReviewed: isReviewed(set),
  }));
}

/** Writes any number of clusters, a batch at a time. It throws if one is refused, which rolls the set back. */
async function writeAll(
  set: Transaction,
  requests: readonly ClusterRequest[],
  options: BatchOptions,
  onPlanned: (planned: PlannedCluster) => void,
): Promise<void> {
  const refusals = new Map<string, Refusal>();
  const isBlocked = ({ name }: ClusterRequest): boolean => refusals.get(name)?.errors[0]?.rule === 'fleet-overlap';
  for (let waiting = requests; waiting.length > 0; ) {
    let batches = 0;
    for (let rest = waiting; rest.length > 0; batches++) {
      const batch = await requestsThatFit(set.tx, rest, options.catalog);
      rest = rest.slice(batch.length);
      const { planned, refused, failed } = await writeClusters(set.hub, set.tx, batch, options);
      for (const error of failed.values()) throw error;
      for (const [name, refusal] of refused) refusals.set(name, refusal);
      for (const name of planned.keys()) refusals.delete(name);
      await forEachYielding([...planned.values()], onPlanned);
    }
    // A later batch may have given up the range that an earlier one asked for.
    const blocked = waiting.filter(isBlocked);
    waiting = batches > 1 && blocked.length < waiting.length ? blocked : [];
  }
  if (refusals.size > 0) throw setRefused(set.watcher ? [] : set.changes, refusals);
}

/** Whether a cluster is spared its waves: it is new, or several changes of the set cancel out for it. */
function movesAtOnce({ snapshot, moves, diff }: PlannedCluster, isNamed: boolean): boolean {
  return !snapshot.stored || (diff.length === 0 && Object.keys(moves).length + Number(isNamed) > 1);
}

async function writeClustersOfSet(
  set: Transaction,
  catalog: Catalog,
  rollouts: readonly PlannedRollout[],
  policies: readonly PlannedPolicy[],
): Promise<Pick<Plan, 'clusters' | 'summary' | 'blocks' | 'requiredApprovals'>> {
  const { tx, dryRun = false } = set;
  const named = new Set(set.changes.filter(({ kind }) => kind === 'Cluster').map(({ name }) => name));
  const all = profilesOf(rollouts);
  const immediate = profilesOf(rollouts.filter(({ row }) => !row.policy));
  const hasWaves = immediate.length < all.length;
  const summary = new PlanBuilder(rollouts.length === 1 ? rollouts[0]?.row.policy : null);
  const blocks: HeldBlock[] = [];
  const untrusted = maySeeSecrets(set.caller)
    ? []
    : policies.filter(({ diff }) => diff.length > 0).map(({ name }) => name);
  let requiredApprovals = policies.reduce((most, { approvals }) => Math.max(most, approvals), 0);
  const countApprovals = ({ approvals = 0 }: PlannedCluster): void => {
    requiredApprovals = Math.max(requiredApprovals, approvals);
  };
  const sumUp = (planned: PlannedCluster): void => {
    blocks.push(...(planned.blocks ?? []));
    const { snapshot, next, deletes } = planned;
    if (set.watcher) set.watcher.final(planned);
    else if (next || deletes) summary.add(snapshot.name, next?.cluster.labels ?? {}, planned);
  };

  // Waves come later, so the state after the last of them is checked by a dry run.
  const early = new Set<string>();
  if (hasWaves) {
    const requests = await requestsFor(set, all);
    const onPlanned = (planned: PlannedCluster): void => {
      sumUp(planned);
      countApprovals(planned);
      for (const rollout of rollouts) rollout.add(planned, 'later');
      if (movesAtOnce(planned, named.has(planned.snapshot.name))) early.add(planned.snapshot.name);
    };
    await withSavepoint(
      tx,
      () =>
        writeAll(
          set,
          requests,
          { catalog, dryRun: true, untrusted, shown: groupByCluster(set.blocks ?? []) },
          onPlanned,
        ),
      false,
    );
  }

  const requests = await requestsFor(set, immediate, [...early]);
  const laterProfiles = all.filter((profile) => !immediate.includes(profile));
  for (const request of requests)
    Object.assign(request, early.has(request.name) ? { changedProfiles: all } : { laterProfiles });
  const clusters: ClusterResult[] = [];
  const shown = groupByCluster(hasWaves ? blocks : (set.blocks ?? []));
  await writeAll(set, requests, { catalog, dryRun, untrusted, shown }, (planned) => {
    if (!hasWaves) sumUp(planned);
    countApprovals(planned);
    for (const rollout of rollouts) rollout.add(planned, 'now');
    if (set.watcher) set.watcher.written(planned);
    else if (named.has(planned.snapshot.name)) clusters.push(resultOf(planned, dryRun));
  });
  if (hasWaves && !dryRun && blocks.length > 0) await holdForLaterWaves(tx, set.caller, blocks);
  return { clusters, summary: summary.summary(), blocks: blocks.map(asAllocation), requiredApprovals };
}

/** The order lets each change use what an earlier one frees or makes. A new kind of resource takes its turn here. */
export async function writeSet(hub: Hub, tx: Db, set: ChangeSet): Promise<Plan> {
  const { caller, changes, dryRun } = set;
  const transaction = { ...set, hub, tx };
  const readsProfiles = changes.some(({ kind, action }) => kind !== 'Pool' && action !== 'allocate');
  const profileChanges = changes.filter((change) => change.kind === 'Profile');
  const { profiles, changed, catalog } = planProfiles(
    caller,
    profileChanges,
    readsProfiles ? await listProfiles(tx) : [],
  );
  set.watcher?.profiles(profiles, catalog);
  const rollouts = changed.map((profile) => new PlannedRollout(profile, caller, set.approvals));

  const policyChanges = changes.filter((change) => change.kind === 'Policy');
  const policies = await writePolicies(tx, caller, policyChanges, hub.now());
  for (const { before, approvals } of isReviewed(set) ? [] : policies) {
    if (approvals > 0) refuseUnapproved(caller, before, 'weaken or delete it', THROUGH_A_PLAN);
  }

  const releases = changes.filter((change) => change.action === 'release');
  const replanned = async (): Promise<string[]> =>
    (await requestsFor(transaction, profilesOf(rollouts.filter(({ row }) => !row.policy)))).map(({ name }) => name);
  // A cluster that is planned below is refused there if it still needs its block.
  const checkedBelow = new Set(releases.length > 0 ? await replanned() : []);
  for (const change of releases) {
    await addresses.release(tx, caller, change, checkedBelow.has(change.name) ? undefined : catalog);
  }
  const poolChanges = changes.filter((change) => change.kind === 'Pool');
  const pools = await putPools(tx, caller, poolChanges, replanned);
  const allocations: Plan['allocations'] = [];
  for (const change of changes.filter((each) => each.action === 'allocate')) {
    // A cluster that the set puts is checked against the caller's selector below.
    const isPut = changes.some(
      ({ kind, name, action }) => kind === 'Cluster' && action === 'put' && name === change.name,
    );
    allocations.push(await addresses.allocate(tx, isPut ? { ...caller, scope: [] } : caller, change));
  }

  if (!dryRun) for (const rollout of rollouts) await rollout.start(tx, caller);
  const written = await writeClustersOfSet(transaction, catalog, rollouts, policies);
  if (!dryRun) for (const rollout of rollouts) await rollout.saveMembers(tx, caller);

  for (const { name, action } of poolChanges) if (action === 'delete') await addresses.removePool(tx, caller, name);
  const removed = poolChanges.filter(({ action }) => action === 'delete').map(({ name }) => name);
  await disown(tx, 'Pool', removed);
  return { ...written, profiles, policies, pools, allocations };
}
