// Answers an agent that asks for a permit to disrupt its nodes or to repair drift. `decidePermit` makes the decision.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { supersededRepairs } from '../../domain/delivery/drift.ts';
import { decidePermit, wouldDisrupt } from '../../domain/delivery/gate.ts';
import type { ClusterSnapshot, StoredCluster } from '../../domain/delivery/snapshot.ts';
import { isQueuedIn } from '../../domain/delivery/summary.ts';
import { OPEN_ROLLOUT_STATES } from '../../domain/model/constants.ts';
import type { Permit, PermitRequest } from '../../domain/model/disruption.ts';
import { type Catalog, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { updateClusters } from '../../store/cluster-rows.ts';
import { waitBriefly } from '../../store/fleet-lock.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findRevision } from '../../store/revisions.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { planCluster } from '../changes/plan-cluster.ts';
import { GateSession, gateWithoutLimits, loadRules } from '../changes/serve.ts';
import { loadSnapshots } from '../changes/snapshots.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';

/** The objects of the newest revision, and those that each open rollout will give the cluster when it moves it. */
function objectsToCome(
  snapshot: ClusterSnapshot,
  { newest }: StoredCluster,
  catalog: Catalog,
  now: Date,
): KubeObject[][] {
  const ofMoves = unsettledRollouts(catalog).flatMap((rollout) => {
    const member = snapshot.memberships.find(({ rolloutId }) => rolloutId === rollout.id);
    if (!member || !isQueuedIn(rollout, member) || !OPEN_ROLLOUT_STATES.includes(rollout.state)) return [];
    const move = planCluster({ name: snapshot.name, move: rollout.id }, snapshot, catalog, { now });
    return 'errors' in move || !move.next ? [] : [move.next.revision.rendered.objects];
  });
  return [newest.rendered.objects, ...ofMoves];
}

export async function requestPermit(hub: Hub, caller: Caller, name: string, request: PermitRequest): Promise<Permit> {
  authorise(caller, 'requestPermit', name);
  return hub.store.transaction(async (tx) => {
    // Giving up on a lock is cheap, since the agent asks again. Waiting would tie up a connection.
    await waitBriefly(tx);
    const catalog = await loadCatalog(tx);
    const rolloutIds = unsettledRollouts(catalog).map(({ id }) => id);
    const [[snapshot], named, rules] = await Promise.all([
      loadSnapshots(tx, [name], rolloutIds, 'lock'),
      findRevision(tx, name, request.revision),
      loadRules(hub, tx, catalog),
    ]);
    if (!snapshot?.stored) throw notFound('cluster', name);
    const { stored } = snapshot;
    // The digests differ if the agent runs a revision that a restore has lost. No revision of the hub supersedes that.
    const enforced = named?.digest === request.digest ? named : undefined;
    const newer = request.repairs.length > 0 ? objectsToCome(snapshot, stored, catalog, hub.now()) : [];
    const kept = enforced ? supersededRepairs(request.repairs, enforced.rendered.objects, newer) : [];
    const gate = wouldDisrupt(request, kept)
      ? await new GateSession(hub, tx).gateWithLimits(rules)
      : gateWithoutLimits(hub, rules);
    const { permit, disruption } = decidePermit(stored.row, request, { kept, delivery: enforced?.delivery }, gate);
    if (disruption) await updateClusters(tx, [{ name, disruption }]);
    return permit;
  });
}
