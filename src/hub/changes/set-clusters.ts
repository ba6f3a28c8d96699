// Takes the clusters of a set through the write path: those that it names, and those that its rollouts select.

import type { Allocation } from '../../contract/index.ts';
import { asAllocation, type HeldBlock } from '../../domain/addresses/blocks.ts';
import type { ClusterChange, ResourceChange } from '../../domain/changes/change.ts';
import { isJudgedAgain, waitsOf, withHeldChange } from '../../domain/changes/review.ts';
import { PlanBuilder } from '../../domain/changes/summary.ts';
import type { Membership } from '../../domain/delivery/state.ts';
import type { Approvals } from '../../domain/model/policies.ts';
import type { Preview } from '../../domain/model/profiles.ts';
import { type Catalog, liveSpecs, profilesOf, type StoredRollout, selectorOf } from '../../domain/profiles/catalog.ts';
import { inBatches, withSavepoint } from '../../store/bulk.ts';
import { namesMatchingAny } from '../../store/clusters.ts';
import { listMemberNames, saveMemberships } from '../../store/members.ts';
import type { Db } from '../../store/store.ts';
import type { Caller } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { forEachYielding } from '../core/yield.ts';
import { type BatchOptions, writeClusters } from './clusters.ts';
import { holdForLaterWaves } from './declared.ts';
import { refuseLoweredApprovals } from './enforce.ts';
import { requestsThatFit } from './fit.ts';
import type { ClusterRequest, PlannedCluster, Refusal } from './plan-cluster.ts';
import type { Released } from './preview.ts';
import type { PlannedProfile } from './profiles.ts';
import { type ClusterResult, resultOf, setRefused } from './results.ts';
import { addChange, type PlannedRollout, type RolloutRequest } from './rollouts.ts';
import { Admissions } from './serve.ts';
import { groupByCluster } from './snapshots.ts';

const MEMBERS_PER_INSERT = 2000;

export interface ChangeSet extends RolloutRequest {
  caller: Caller;
  changes: readonly ResourceChange[];
  /** The id of a rollout whose unreviewed moves the set shows, and so accepts. */
  replan?: string;
  dryRun?: boolean;
  /** A dry run passes for a reviewed change, unless this has it refused for want of an approval as the write would be. */
  needsApproval?: boolean;
  /** The `blocks` of an earlier dry run. Exactly these are taken, and it is a conflict if one is no longer free. */
  blocks?: readonly Allocation[];
  /** Takes each cluster as it is planned, in place of the list `clusters`, which may not fit in memory. */
  reviewer?: Reviewer;
  /** Others than the caller will read the result. */
  isShared?: boolean;
  /** Of the plan that the caller applies, which must then count `requiredApprovals`. */
  approvals?: Approvals;
}

export interface Reviewer {
  /** The profiles as the set leaves them. This comes first. */
  profiles(planned: readonly PlannedProfile[], catalog: Catalog): void;
  /** The cluster as it is once every wave has passed. */
  final(planned: PlannedCluster): void;
  /** The cluster as this transaction leaves it. */
  written(planned: PlannedCluster): void;
  /** A change that a policy of the set no longer holds back. This comes last. */
  released(change: Released): void;
}

export interface WrittenClusters {
  /** Those that the set names. */
  clusters: ClusterResult[];
  /** What the clusters' declarations take from pools, now or for a later wave. */
  blocks: Allocation[];
  /** Of every cluster that changes, now or in a later wave. */
  summary: Preview;
  requiredApprovals: number;
  /** Of the moves that it plans again. */
  replannedChange: Preview;
}

/** A set, with all that is planned ahead of its clusters. */
export interface SetInProgress extends ChangeSet {
  hub: Hub;
  tx: Db;
  catalog: Catalog;
  rollouts: readonly PlannedRollout[];
  replanned?: StoredRollout;
}

export const isReviewed = ({ dryRun, needsApproval, approvals }: ChangeSet): boolean =>
  Boolean((dryRun && !needsApproval) || approvals);

const supersededBy = (rollouts: readonly PlannedRollout[]): string[] =>
  rollouts.flatMap(({ group }) => group.supersedes.map(({ id }) => id));

/** One for each cluster that the set names or that one of the rollouts reaches, in the order in which rows are locked. */
async function requestsFor(
  set: SetInProgress,
  rollouts: readonly PlannedRollout[],
  replanned?: StoredRollout,
): Promise<ClusterRequest[]> {
  const { tx, caller, isShared, catalog } = set;
  const named = new Map<string, ClusterChange>();
  for (const change of set.changes) if (change.kind === 'Cluster') named.set(change.name, change);
  const selectors = rollouts.flatMap(({ rollout }) => profilesOf(rollout, catalog).flatMap(liveSpecs)).map(selectorOf);
  const selected = selectors.length > 0 ? await namesMatchingAny(tx, selectors) : [];
  const members = await listMemberNames(tx, [...supersededBy(rollouts), ...(replanned ? [replanned.id] : [])]);
  const planned = [...set.rollouts.map(({ rollout }) => rollout.id), ...(replanned ? [replanned.id] : [])];
  return [...new Set([...named.keys(), ...selected, ...members])]
    .sort()
    .map((name) => ({ name, caller, change: named.get(name), planned, isShared, isReviewed: isReviewed(set) }));
}

/** The clusters whose effective documents the set may change in this transaction. */
export function requestsAtOnce(set: SetInProgress): Promise<ClusterRequest[]> {
  return requestsFor(
    set,
    set.rollouts.filter(({ rollout }) => !rollout.policy),
  );
}

/** Writes any number of clusters, a batch at a time. It throws if one is refused, which rolls the set back. */
async function writeAll(
  set: SetInProgress,
  requests: readonly ClusterRequest[],
  options: BatchOptions,
  onPlanned: (planned: PlannedCluster) => void,
): Promise<void> {
  const refusals = new Map<string, Refusal>();
  const isBlocked = ({ name }: ClusterRequest): boolean => refusals.get(name)?.errors[0]?.rule === 'fleet-overlap';
  for (let waiting = requests; waiting.length > 0; ) {
    let [batches, candidates] = [0, Infinity];
    for (let rest = waiting; rest.length > 0; batches++) {
      const batch = await requestsThatFit(set.tx, rest.slice(0, candidates), options.catalog);
      // Those that did not fit are weighed again, so where few do, few more are tried.
      candidates = Math.ceil(batch.length * 1.25);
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
  if (refusals.size > 0) throw setRefused(set.reviewer ? [] : set.changes, refusals);
}

/**
 * With waves there are two passes. The first is a dry run of the clusters as they are after the last wave, which is what
 * the plan shows and the members remember. The second stores what holds from now on. `untrusted` are the policies that
 * the set changes, if its caller may not see secrets.
 */
export async function writeClustersOfSet(
  set: SetInProgress,
  admissions: Admissions,
  untrusted: readonly string[],
): Promise<WrittenClusters> {
  const { hub, tx, caller, catalog, rollouts, replanned, reviewer, dryRun = false } = set;
  const hasWaves = replanned !== undefined || rollouts.some(({ rollout }) => rollout.policy);
  const options = { catalog, untrusted, superseded: supersededBy(rollouts) };
  const summary = new PlanBuilder(rollouts.length === 1 ? rollouts[0]?.rollout.policy : null);
  const [blocks, members, clusters]: [HeldBlock[], Membership[], ClusterResult[]] = [[], [], []];
  const replannedChange = new PlanBuilder();
  let requiredApprovals = 0;

  const onFinal = (planned: PlannedCluster): void => {
    const { snapshot, next, deletes } = planned;
    const lowered = Math.max(0, ...rollouts.map((rollout) => rollout.add(planned)));
    if (!isReviewed(set)) refuseLoweredApprovals(caller, lowered, snapshot.name);
    requiredApprovals = Math.max(requiredApprovals, lowered, planned.approvals ?? 0);
    blocks.push(...(planned.blocks ?? []));
    reviewer?.final(planned);
    if (!next && snapshot.stored && isJudgedAgain(planned)) summary.addToWave(snapshot.stored.row.labels);
    if (reviewer || !(next || deletes)) return;
    const { diff, released } = withHeldChange(planned);
    summary.add(snapshot.name, next?.cluster.labels ?? {}, {
      ...planned,
      diff,
      warnings: [...released, ...planned.warnings],
    });
    for (const wait of waitsOf(planned)) summary.addWait(snapshot.name, wait);
  };

  if (hasWaves) {
    const requests = (await requestsFor(set, rollouts, replanned)).map((request) => ({ ...request, isPreview: true }));
    const preview = {
      ...options,
      dryRun: true,
      admissions: new Admissions(hub, tx, true),
      shown: groupByCluster(set.blocks ?? []),
    };
    const onPreview = (planned: PlannedCluster): void => {
      onFinal(planned);
      if (replanned && planned.planned.includes(replanned)) addChange(replannedChange, planned);
      // The estimate of the time left counts a window or a freeze that a later wave will meet.
      const opening = planned.next?.cluster.wait?.until ?? null;
      const saved = planned.snapshot.stored ? planned.members.saved : [];
      members.push(...saved.map((member) => ({ ...member, lookAt: member.lookAt ?? opening })));
    };
    await withSavepoint(tx, () => writeAll(set, requests, preview, onPreview), false);
  }

  const named = new Set(set.changes.filter(({ kind }) => kind === 'Cluster').map(({ name }) => name));
  const shown = groupByCluster(hasWaves ? blocks : (set.blocks ?? []));
  await writeAll(set, await requestsAtOnce(set), { ...options, dryRun, admissions, shown }, (planned) => {
    if (!hasWaves) onFinal(planned);
    requiredApprovals = Math.max(requiredApprovals, planned.approvals ?? 0);
    if (reviewer) return reviewer.written(planned);
    summary.addOutstanding(planned.snapshot.name, planned.outstanding);
    if (named.has(planned.snapshot.name)) clusters.push(resultOf(planned, dryRun));
  });
  if (hasWaves && !dryRun) {
    if (blocks.length > 0) await holdForLaterWaves(tx, caller, blocks);
    for (const batch of inBatches(members, MEMBERS_PER_INSERT)) await saveMemberships(tx, batch);
  }
  return {
    clusters,
    summary: summary.summary(),
    blocks: blocks.map(asAllocation),
    requiredApprovals,
    replannedChange: replannedChange.summary(),
  };
}
