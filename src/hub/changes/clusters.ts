// Writes one batch of clusters. Every cluster revision is made here, whether a person, a profile or a rollout asks.

import type { FleetCluster, Membership } from '../../domain/delivery/state.ts';
import type { WaveSlots } from '../../domain/delivery/waves.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { type Catalog, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { canReach } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { forEachYielding } from '../core/scheduling.ts';
import { type ReviewedBlocks, refuseReserved, settleBlocks, takeDeclaredBlocks } from './blocks.ts';
import { claimRanges } from './claim.ts';
import { conceal, concealFromRules } from './conceal.ts';
import { planCluster } from './plan-cluster.ts';
import { enforcePolicies } from './policies.ts';
import {
  type BatchOutcome,
  type ClusterRequest,
  type ClusterWrite,
  type PlannedCluster,
  refuse,
  supersedesOutOfReach,
} from './request.ts';
import { saveClusters } from './save.ts';
import { type GateSession, loadRules } from './serve.ts';
import { loadSnapshots } from './snapshots.ts';

export interface BatchOptions {
  catalog: Catalog;
  gateSession: GateSession;
  /** Locks and saves no cluster. Addresses are still claimed, so it must run under a savepoint. */
  dryRun?: boolean;
  /** The ids of the rollouts that the set supersedes. Their members join the set's own rollouts. */
  superseded?: readonly string[];
  /** Set only where the requests are a rollout's moves. A move is saved only if it is served and gets a slot. */
  waveSlots?: Pick<WaveSlots, 'hasRoomFor' | 'take'>;
  /** For the preview of a command, such as lifting a hold: gives a cluster's row as the command would leave it. */
  assume?<Row extends FleetCluster>(row: Row): Row;
  /** The blocks to take, where a plan has shown them. */
  reviewed?: ReviewedBlocks;
  /** The names of the policies that the set changes, if its caller may not see secrets. */
  untrustedPolicies?: readonly string[];
  /** Says that a planned cluster must not be saved in this transaction. */
  postpone?(planned: PlannedCluster): boolean;
}

/**
 * Saves the requests that pass in `tx`, and leaves the others out. A caller that wants all or nothing then rolls back.
 * `toSave` lists the clusters that were saved, or in a dry run would be.
 */
export async function writeClusters(
  hub: Hub,
  tx: Db,
  requests: readonly ClusterRequest[],
  options: BatchOptions,
): Promise<BatchOutcome & { toSave: PlannedCluster[] }> {
  const { catalog, gateSession, waveSlots, dryRun, reviewed, postpone } = options;
  const outcome: BatchOutcome = { planned: new Map(), refused: new Map(), errored: new Map() };
  const { planned, refused } = outcome;

  // 1. Lock the clusters' rows, and load all that planning reads.
  const [writes, rules] = await Promise.all([loadWrites(tx, requests, options), loadRules(hub, tx, catalog)]);

  // 2. Plan each cluster in memory: compose, check and render its next revision, and check it against the policies.
  const context = { ...options, policies: rules.policies, now: hub.now() };
  const plan = (write: ClusterWrite): void => planInto(outcome, write, context);
  await forEachYielding(writes, plan);

  // 3. Allocate the blocks that documents declare and still lack, and plan those clusters again.
  await forEachYielding(await takeDeclaredBlocks(tx, writes, outcome, reviewed), plan);
  await refuseReserved(tx, outcome);

  // 4. Ask the delivery gate whether each new revision is served now, or waits.
  const drafts = [...planned.values()];
  const waitingMoves = await gateSession.decide(drafts, rules, waveSlots);
  const toClaim = drafts.filter((draft) => !waitingMoves.has(draft) && !postpone?.(draft));

  // 5. Claim the address ranges. Deleted clusters go first, so that what they held is free for the others.
  const isDeleted = ({ snapshot }: ClusterWrite): boolean => Boolean(planned.get(snapshot.name)?.deletes);
  await settleBlocks(tx, writes.filter(isDeleted), drafts);
  const callers = new Map(requests.map(({ name, caller }) => [name, caller]));
  for (const [name, errors] of await claimRanges(tx, toClaim, callers)) refuse(outcome, name, errors);
  const toSave = toClaim.filter(({ snapshot }) => planned.has(snapshot.name));
  const remaining = writes.filter((write) => !isDeleted(write));
  await settleBlocks(tx, remaining, toSave);

  // 6. Store the revisions, the clusters' rows and the audit events.
  gateSession.noteSaved(drafts, toSave);
  if (!dryRun) await saveClusters(hub, tx, toSave);

  // 7. Take out of the results whatever the caller may not learn of the clusters' variables.
  for (const write of writes) {
    const { name } = write.snapshot;
    const [draft, refusal] = [planned.get(name), refused.get(name)];
    if (draft) planned.set(name, conceal(draft, write, catalog));
    if (refusal) refused.set(name, conceal(refusal, write, catalog));
  }
  return { ...outcome, toSave };
}

async function loadWrites(
  tx: Db,
  requests: readonly ClusterRequest[],
  { catalog, superseded = [], dryRun, assume }: BatchOptions,
): Promise<ClusterWrite[]> {
  const names = requests.map(({ name }) => name);
  const rolloutIds = [...unsettledRollouts(catalog).map(({ id }) => id), ...superseded];
  const snapshots = await loadSnapshots(tx, names, rolloutIds, dryRun ? 'read' : 'lock');
  if (assume) for (const { stored } of snapshots) if (stored) stored.row = assume(stored.row);
  const rollbacks = requests.flatMap(({ name, change }) =>
    change?.action === 'rollback' ? { cluster: name, revision: change.revision } : [],
  );
  const targets = await findRevisions(tx, rollbacks);
  return snapshots.map((snapshot, i) => ({
    request: requests[i] as ClusterRequest,
    snapshot,
    earlier: targets.find(({ cluster }) => cluster === snapshot.name),
    blocksBefore: snapshot.allocations,
  }));
}

/** Plans one cluster, and files the result in `outcome`. */
function planInto(
  { planned, refused, errored }: BatchOutcome,
  write: ClusterWrite,
  context: BatchOptions & { policies: readonly NamedPolicy[]; now: Date },
): void {
  const { catalog, superseded, untrustedPolicies, policies, now } = context;
  const { request, snapshot, earlier } = write;
  const { name, caller, change } = request;
  refused.delete(name);
  // A cluster that the set only selects is left out if it has gone, or lies outside the caller's selector.
  if (!change && (!snapshot.stored || (caller && !canReach(caller, snapshot.stored.row.labels)))) {
    const isActive = ({ rolloutId, state }: Membership): boolean =>
      Boolean(superseded?.includes(rolloutId)) && state !== 'skipped';
    if (snapshot.memberships.some(isActive)) errored.set(name, supersedesOutOfReach());
    return;
  }
  try {
    const drafted = planCluster(request, snapshot, catalog, { earlier, now });
    const result = enforcePolicies(drafted, request, concealFromRules(policies, untrustedPolicies, write, catalog));
    if ('errors' in result) refused.set(name, result);
    else planned.set(name, result);
  } catch (error) {
    errored.set(name, error as Error);
  }
}
