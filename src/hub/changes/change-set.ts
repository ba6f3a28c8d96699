// Writes a set of changes in one transaction, and judges it by the state that the changes make together.

import type { Allocation, Preview } from '../../contract/index.ts';
import { asAllocation, type OwnedBlock } from '../../domain/addresses/blocks.ts';
import { changesOf } from '../../domain/changes/change.ts';
import type { Refusal } from '../../domain/changes/revision.ts';
import { PreviewBuilder } from '../../domain/changes/summary.ts';
import type { Membership } from '../../domain/delivery/state.ts';
import {
  type Catalog,
  isGradual,
  profilesOf,
  type StoredRollout,
  selectorOf,
  specsInUse,
  unsettledRollouts,
} from '../../domain/profiles/catalog.ts';
import { namesMatchingAny } from '../../store/cluster-rows.ts';
import { forgetAwaitedLimits, wakeAll } from '../../store/delivery.ts';
import { keepStopsOut } from '../../store/fleet-lock.ts';
import { forgetPolicyWaits, listMemberNames, saveMemberships } from '../../store/members.ts';
import { disown } from '../../store/plans.ts';
import { listProfiles } from '../../store/profiles.ts';
import { inBatches, runAndDiscard } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import { type Caller, maySeeSecrets } from '../access/caller.ts';
import { type HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { forEachYielding } from '../core/scheduling.ts';
import { allocateForLaterWaves } from './blocks.ts';
import { type BatchOptions, writeClusters } from './clusters.ts';
import {
  type PlannedPolicy,
  refuseLoweredApprovals,
  refuseUnapproved,
  THROUGH_A_PLAN,
  writePolicies,
} from './policies.ts';
import { type AllocationResult, allocateBlock, dropPool, type PoolResult, releaseBlock, writePools } from './pools.ts';
import { type ClusterPreview, waitsEndedByPolicies } from './preview.ts';
import { coversProfile, type PlannedProfile, planProfiles } from './profiles.ts';
import type { ClusterRequest, PlannedCluster } from './request.ts';
import { addChange, amendChange, type PlannedRollout, planRollouts, type RolloutRequest } from './rollouts.ts';
import { GateSession } from './serve.ts';
import { batchesOf, groupByCluster } from './snapshots.ts';

const MEMBERS_PER_INSERT = 2000;

export interface ChangeSet extends RolloutRequest {
  /** The id of a rollout whose moves wait as `unreviewed`. The set previews and accepts them, which ends that wait. */
  replan?: string;
  dryRun?: boolean;
  /** Makes a dry run fail for lack of an approval, as the real write would. */
  checksApproval?: boolean;
  /** The blocks that an earlier dry run showed. Exactly these are taken, and it is a conflict if one is not free. */
  blocks?: readonly Allocation[];
  /** Others than the caller will read the result, so it must show no variable's value. */
  hidesVars?: boolean;
}

export interface SetResult {
  profiles: PlannedProfile[];
  policies: PlannedPolicy[];
  pools: PoolResult[];
  allocations: AllocationResult[];
  /** The blocks that the clusters' documents take from pools, now or for a later wave. */
  blocks: Allocation[];
  requiredApprovals: number;
  /** The ids of the new gradual rollouts, for `startRollouts` after the commit. */
  rolloutsToStart: string[];
}

/** Is told of each cluster as it is planned, since the plans of a whole fleet do not fit in memory. */
export interface SetListener {
  /** Called first, with the profiles as the set leaves them. */
  onProfiles(planned: { profiles: PlannedProfile[]; catalog: Catalog; rollouts: readonly PlannedRollout[] }): void;
  /** Gets a cluster as it will be once every wave has passed. */
  onAfterWaves(planned: PlannedCluster): void;
  /** Gets a cluster as this transaction leaves it. */
  onWritten(planned: PlannedCluster): void;
  /** Called last, for each waiting change that the set's policies no longer hold back. */
  onWaitEnded(change: ClusterPreview): void;
  /** Words the error that is thrown when clusters are refused. */
  errorFor(refusals: Map<string, Refusal>): HubError;
}

/** A set whose profiles have been planned. */
interface SetInProgress extends ChangeSet {
  hub: Hub;
  tx: Db;
  listener: SetListener;
  /** The profiles as the set leaves them. */
  catalog: Catalog;
  /** The rollouts that the set makes. */
  rollouts: readonly PlannedRollout[];
  /** The rollout that `replan` names. */
  replanned?: StoredRollout;
}

/** The order lets each change use what an earlier one frees or makes. A new kind of resource is added here. */
export async function writeSet(hub: Hub, tx: Db, request: ChangeSet, listener: SetListener): Promise<SetResult> {
  const { caller, changes, dryRun } = request;

  // 1. Plan the profiles, and group those that change into rollouts.
  const readsProfiles = request.replan || changes.some(({ kind, action }) => kind !== 'Pool' && action !== 'allocate');
  const stored = readsProfiles ? await listProfiles(tx) : [];
  const { profiles, changed, ...after } = planProfiles(caller, changesOf('Profile', changes), stored);
  const { rollouts, catalog } = await planRollouts(tx, request, changed, { stored, catalog: after.catalog });
  const set = { ...request, hub, tx, listener, catalog, rollouts, replanned: rolloutToReplan(request, catalog) };
  listener.onProfiles({ profiles, catalog, rollouts });

  // 2. Write the policies, which already bind the set's own clusters.
  const policies = await writePolicies(tx, caller, changesOf('Policy', changes), hub.now());
  for (const { name, approvalPolicy } of skipsApprovalCheck(set) ? [] : policies) {
    refuseUnapproved(
      caller,
      approvalPolicy,
      `loosen what policy ${name} sets for its clusters`,
      `${THROUGH_A_PLAN}. To delete a policy, prune it, or first lower its approvals in such a plan`,
    );
  }
  const changedPolicies = policies.filter(({ diff }) => diff.length > 0);
  const noLongerWaiting = await waitsEndedByPolicies(hub, tx, caller, stored, changedPolicies);

  // 3. Release blocks, write the pools and allocate blocks.
  const { pools, allocations } = await writeAddresses(set);

  // 4. Store the profiles' revisions and their rollouts.
  if (!dryRun) for (const rollout of rollouts) await rollout.insert(tx, caller);

  // 5. Write every cluster that the set names, or that one of its rollouts selects.
  const gateSession = new GateSession(hub, tx, dryRun);
  const untrustedPolicies = maySeeSecrets(caller) ? [] : changedPolicies.map(({ name }) => name);
  const { blocks, approvals, replannedMoves } = await writeClustersOfSet(set, gateSession, untrustedPolicies);
  for (const change of noLongerWaiting) listener.onWaitEnded(change);

  // 6. Delete pools, now that the clusters have given their blocks back.
  const removed = changesOf('Pool', changes).flatMap(({ name, action }) => (action === 'delete' ? name : []));
  for (const name of removed) await dropPool(tx, caller, name);
  await disown(tx, 'Pool', removed);

  // 7. Do all that needs the lock on the table `holds`. It comes last, so that no hold or pause waits for a long set.
  if (!dryRun) {
    await gateSession.recheckHoldsAndPauses();
    if (rollouts.length > 0 || set.replanned) await keepStopsOut(tx);
    for (const rollout of rollouts) await rollout.activate(tx, caller);
    if (set.replanned) await amendChange(tx, set.replanned, replannedMoves);
    if (changedPolicies.length > 0) await retryPolicyWaits(tx, catalog);
  }

  const requiredApprovals = Math.max(approvals, ...policies.map((each) => each.approvalPolicy?.approvals ?? 0));
  const rolloutsToStart = rollouts.flatMap(({ rollout }) => (isGradual(rollout) ? rollout.id : []));
  return { profiles, policies, pools, allocations, blocks, requiredApprovals, rolloutsToStart };
}

/** A dry run stores nothing, and a stored plan compares `requiredApprovals` with its approvals afterwards. */
const skipsApprovalCheck = ({ dryRun, checksApproval, approvals }: ChangeSet): boolean =>
  Boolean((dryRun && !checksApproval) || approvals);

const supersededBy = (rollouts: readonly PlannedRollout[]): string[] =>
  rollouts.flatMap(({ group }) => group.supersedes.map(({ id }) => id));

function rolloutToReplan({ caller, replan }: ChangeSet, catalog: Catalog): StoredRollout | undefined {
  if (replan === undefined) return undefined;
  const rollout = unsettledRollouts(catalog).find(({ id }) => id === replan);
  if (rollout && profilesOf(rollout, catalog).every((profile) => coversProfile(caller, profile))) return rollout;
  throw notFound('unsettled rollout', replan);
}

/** Has delivery look again at every revision and move that waits for a policy. */
async function retryPolicyWaits(tx: Db, catalog: Catalog): Promise<void> {
  const rolloutIds = unsettledRollouts(catalog).map(({ id }) => id);
  await forgetAwaitedLimits(tx);
  await forgetPolicyWaits(tx, rolloutIds);
  await wakeAll(tx);
}

const withoutSelector = (caller: Caller): Caller => ({ ...caller, scope: [] });

async function writeAddresses(set: SetInProgress): Promise<Pick<SetResult, 'pools' | 'allocations'>> {
  const { tx, caller, changes, catalog } = set;
  const clustersWrittenNow = async (): Promise<string[]> => (await requestsForNow(set)).map(({ name }) => name);
  const releases = changes.filter((change) => change.action === 'release');
  // If such a cluster still needs its block, it is refused when it is planned.
  const checkedLater = new Set(releases.length > 0 ? await clustersWrittenNow() : []);
  for (const change of releases)
    await releaseBlock(tx, caller, change, checkedLater.has(change.name) ? undefined : catalog);

  const pools = await writePools(tx, caller, changesOf('Pool', changes), clustersWrittenNow);

  const allocations: AllocationResult[] = [];
  for (const change of changes.filter((each) => each.action === 'allocate')) {
    // A cluster that the set puts is checked against the caller's selector when it is planned.
    const isPut = changesOf('Cluster', changes).some(({ name, action }) => action === 'put' && name === change.name);
    allocations.push(await allocateBlock(tx, isPut ? withoutSelector(caller) : caller, change));
  }
  return { pools, allocations };
}

/**
 * A set with a gradual rollout makes two passes over its clusters. The first is a dry run of their state after the last
 * wave. The caller is shown that, and the rollouts' members remember it. The second pass stores what takes effect now.
 * For any other set the two states are the same, and one pass does.
 */
async function writeClustersOfSet(
  set: SetInProgress,
  gateSession: GateSession,
  untrustedPolicies: readonly string[],
): Promise<{ blocks: Allocation[]; approvals: number; replannedMoves: Preview }> {
  const { hub, tx, caller, catalog, rollouts, replanned, listener, dryRun } = set;
  const hasLaterMoves = replanned !== undefined || rollouts.some(({ rollout }) => isGradual(rollout));
  const options = {
    catalog,
    untrustedPolicies,
    superseded: supersededBy(rollouts),
    reviewed: groupByCluster(set.blocks ?? []),
  };
  const blocks: OwnedBlock[] = [];
  const members: Membership[] = [];
  const replannedMoves = new PreviewBuilder();
  let approvals = 0;

  function onAfterWaves(planned: PlannedCluster): void {
    for (const rollout of rollouts) rollout.add(planned);
    const lowered = Math.max(0, ...rollouts.map((rollout) => rollout.loweredApprovals(planned)));
    if (!skipsApprovalCheck(set)) refuseLoweredApprovals(caller, lowered, planned.snapshot.name);
    approvals = Math.max(approvals, lowered, planned.approvals ?? 0);
    blocks.push(...(planned.blocks ?? []));
    listener.onAfterWaves(planned);
  }

  function onFirstPass(planned: PlannedCluster): void {
    onAfterWaves(planned);
    if (replanned && planned.plannedRollouts.includes(replanned)) addChange(replannedMoves, planned);
    // The estimate of a rollout's remaining time counts a window or a freeze that a later wave will wait for.
    const waitsUntil = planned.next?.cluster.wait?.until ?? null;
    const saved = planned.snapshot.stored ? planned.members.saved : [];
    members.push(...saved.map((member) => ({ ...member, lookAt: member.lookAt ?? waitsUntil })));
  }

  if (hasLaterMoves) {
    const requests = (await requestsFor(set, rollouts, replanned)).map((request) => ({ ...request, afterWaves: true }));
    const firstPass = { ...options, dryRun: true, gateSession: new GateSession(hub, tx, true) };
    await runAndDiscard(tx, () => writeInBatches(set, requests, firstPass, onFirstPass));
    options.reviewed = groupByCluster(blocks);
  }
  await writeInBatches(set, await requestsForNow(set), { ...options, dryRun, gateSession }, (planned) => {
    if (!hasLaterMoves) onAfterWaves(planned);
    approvals = Math.max(approvals, planned.approvals ?? 0);
    listener.onWritten(planned);
  });
  if (hasLaterMoves && !dryRun) {
    if (blocks.length > 0) await allocateForLaterWaves(tx, caller, blocks);
    for (const batch of inBatches(members, MEMBERS_PER_INSERT)) await saveMemberships(tx, batch);
  }
  return { blocks: blocks.map(asAllocation), approvals, replannedMoves: replannedMoves.summary() };
}

/** A request for each cluster that the set names or these rollouts select, in name order, as rows are always locked. */
async function requestsFor(
  set: SetInProgress,
  rollouts: readonly PlannedRollout[],
  replanned?: StoredRollout,
): Promise<ClusterRequest[]> {
  const { tx, caller, hidesVars, catalog } = set;
  const replannedIds = replanned ? [replanned.id] : [];
  const named = new Map(changesOf('Cluster', set.changes).map((change) => [change.name, change]));
  const selectors = rollouts.flatMap(({ rollout }) => profilesOf(rollout, catalog).flatMap(specsInUse)).map(selectorOf);
  const selected = selectors.length > 0 ? await namesMatchingAny(tx, selectors) : [];
  const members = await listMemberNames(tx, [...supersededBy(rollouts), ...replannedIds]);
  const plannedRolloutIds = [...set.rollouts.map(({ rollout }) => rollout.id), ...replannedIds];
  const common = { caller, plannedRolloutIds, hidesVars, skipsApprovalCheck: skipsApprovalCheck(set) };
  const names = new Set([...named.keys(), ...selected, ...members]);
  return [...names].sort().map((name) => ({ name, change: named.get(name), ...common }));
}

/** The requests for the clusters whose effective documents may change in this transaction, and not in a later wave. */
function requestsForNow(set: SetInProgress): Promise<ClusterRequest[]> {
  const immediate = set.rollouts.filter(({ rollout }) => !isGradual(rollout));
  return requestsFor(set, immediate);
}

/** Writes any number of clusters. It throws if one is refused, which rolls the whole set back. */
async function writeInBatches(
  { hub, tx, listener }: SetInProgress,
  requests: readonly ClusterRequest[],
  options: BatchOptions,
  onPlanned: (planned: PlannedCluster) => void,
): Promise<void> {
  const refusals = new Map<string, Refusal>();
  for (let waiting = requests; waiting.length > 0; ) {
    let batches = 0;
    for await (const batch of batchesOf(tx, waiting, options.catalog)) {
      batches++;
      const { planned, refused, errored } = await writeClusters(hub, tx, batch, options);
      for (const error of errored.values()) throw error;
      for (const [name, refusal] of refused) refusals.set(name, refusal);
      for (const name of planned.keys()) refusals.delete(name);
      await forEachYielding([...planned.values()], onPlanned);
    }
    // A later batch may have given up a range that an earlier one asked for, so retry overlaps while they get fewer.
    const overlapping = waiting.filter(({ name }) => refusals.get(name)?.errors[0]?.rule === 'fleet-overlap');
    waiting = batches > 1 && overlapping.length < waiting.length ? overlapping : [];
  }
  if (refusals.size > 0) throw listener.errorFor(refusals);
}
