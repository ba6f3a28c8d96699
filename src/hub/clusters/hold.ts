// The commands that steer one cluster's delivery without changing its document: `hold`, `unhold`, `continue` and
// `accept-failure`.
import type { Cluster } from '../../contract/index.ts';
import type { Precondition } from '../../domain/changes/change.ts';
import { needsSlot } from '../../domain/delivery/limits.ts';
import { procedureStatus } from '../../domain/delivery/procedure.ts';
import { withFailureAccepted } from '../../domain/delivery/rollout.ts';
import type { FleetCluster } from '../../domain/delivery/state.ts';
import { OPEN_ROLLOUT_STATES } from '../../domain/model/constants.ts';
import { strictestApprovalPolicy } from '../../domain/policies/policy.ts';
import { type Catalog, type StoredRollout, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { insertAudit } from '../../store/audit.ts';
import {
  deleteHolds,
  findClusters,
  lockClusters,
  lockFreeClusters,
  saveHold,
  updateClusters,
} from '../../store/cluster-rows.ts';
import { listPolicies, UNSERVED, wakeAll, wakeRolloutsOf } from '../../store/delivery.ts';
import { lockToApplyStop } from '../../store/fleet-lock.ts';
import { approvalsAskedFor, IS_PENDING } from '../../store/member-summary.ts';
import { findMemberships, restartWaits, saveProgress } from '../../store/members.ts';
import { loadCatalog } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRow } from '../../store/tables/clusters.ts';
import { authorise, type Caller, canReach } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { auditBreakGlass, refuseIfApprovalNeeded, refuseUnapproved } from '../changes/policies.ts';
import { type ClusterPreview, Previewer, summarise } from '../changes/preview.ts';
import { checkPrecondition } from '../changes/request.ts';
import { HubError, notFound } from '../core/error.ts';
import type { DryRunMode, Hub } from '../core/hub.ts';
import { withFleetLock } from '../core/with-fleet-lock.ts';
import { runStep } from '../delivery/step.ts';
import { announce } from '../polls/poll.ts';
import { findCluster, getCluster } from './read.ts';

const openRollouts = (catalog: Catalog): StoredRollout[] =>
  unsettledRollouts(catalog).filter(({ state }) => OPEN_ROLLOUT_STATES.includes(state));

function inReach(caller: Caller, name: string, [row]: ClusterRow[]): ClusterRow {
  if (!row || !canReach(caller, row.labels)) throw notFound('cluster', name);
  return row;
}

interface ClusterCommandOptions extends Precondition {
  dryRun?: DryRunMode;
}

/**
 * Runs a command that may end the cluster's wait, and then serves whatever can be served, so that the reply shows it.
 */
async function runClusterCommand(
  hub: Hub,
  caller: Caller,
  name: string,
  work: (tx: Db, row: ClusterRow) => Promise<void>,
): Promise<Cluster> {
  await withFleetLock(hub, async (tx) => {
    const row = inReach(caller, name, await lockClusters(tx, [name]));
    await work(tx, row);
    await Promise.all([announce(hub, tx, [name]), wakeRolloutsOf(tx, [name])]);
    if (row.candidate || row.procedure) await runStep(hub, tx, UNSERVED);
  });
  hub.nudgeRollouts();
  return getCluster(hub, caller, name);
}

/** Answers a dry run with the cluster as it is, and a preview of all that it would be served after this `change`. */
async function previewClusterCommand(
  hub: Hub,
  caller: Caller,
  name: string,
  dryRun: DryRunMode,
  change: (row: ClusterRow) => Partial<FleetCluster>,
): Promise<Cluster> {
  const fields = change((await findCluster(hub, caller, name)).row);
  async function* changes(tx: Db): AsyncGenerator<ClusterPreview> {
    const catalog = await loadCatalog(tx);
    const previewer = new Previewer(hub, tx, catalog, (row) => ({ ...row, ...fields }));
    const rollouts = openRollouts(catalog).filter(({ state }) => state !== 'paused');
    const ids = rollouts.map(({ id }) => id);
    const members = await findMemberships(tx, ids, [name]);
    const moves = rollouts.filter(({ id }) => members.some(({ rolloutId, wait }) => rolloutId === id && wait?.held));
    yield* previewer.waitingRevisions([name], fields.hold === null);
    if (fields.procedure) yield* previewer.drafts([name], { advances: true });
    for (const rollout of moves) yield* previewer.moves(rollout, [name]);
  }
  const preview = dryRun === 'check' ? undefined : await hub.store.transaction((tx) => summarise(changes(tx)));
  return { ...(await getCluster(hub, caller, name)), preview };
}

/**
 * Sets an emergency hold. Until that is lifted, the cluster is served nothing new and its agent only observes. This
 * does not wait for the lock on the cluster's row, which a plan may have for seconds.
 */
export async function holdCluster(hub: Hub, caller: Caller, name: string, reason: string): Promise<Cluster> {
  authorise(caller, 'holdCluster');
  await hub.store.transaction(async (tx) => {
    await lockToApplyStop(tx);
    const { labels, hold: earlier } = inReach(caller, name, await findClusters(tx, [name]));
    if (earlier?.reason === reason) return;
    await saveHold(tx, name, { reason, by: caller.name, since: earlier?.since ?? hub.now().toISOString() });
    await insertAudit(tx, [auditEvent(caller, 'cluster.hold', name, { labels, detail: { reason } })]);
    await announce(hub, tx, [name]);
    // If the row is locked, its rollouts learn of the hold at the cluster's next report or at its deadline.
    if ((await lockFreeClusters(tx, [name])).length > 0) await wakeRolloutsOf(tx, [name]);
  });
  hub.nudgeRollouts();
  return getCluster(hub, caller, name);
}

/**
 * What `unhold` changes in the row. It also ends the waits after a restore, and with break-glass those for a freeze.
 */
function afterUnhold(
  { breakGlass }: Caller,
  { candidate, procedure, hold, awaitsReport, lostEtag }: ClusterRow,
): Partial<FleetCluster> {
  return {
    // One `unhold` ends one wait: lifting a hold does not confirm that the backup's report is still true.
    awaitsReport: awaitsReport && (hold !== null || lostEtag !== null),
    lostEtag: null,
    ...(breakGlass && candidate && { candidate: { ...candidate, urgent: true } }),
    ...(procedure && { procedure: breakGlass ? { ...procedure, urgent: true } : procedure }),
  };
}

export async function unholdCluster(
  hub: Hub,
  caller: Caller,
  name: string,
  { reason, dryRun, ...precondition }: ClusterCommandOptions & { reason?: string } = {},
): Promise<Cluster> {
  authorise(caller, 'unholdCluster');
  if (dryRun)
    return previewClusterCommand(hub, caller, name, dryRun, (row) => ({ ...afterUnhold(caller, row), hold: null }));
  return runClusterCommand(hub, caller, name, async (tx, row) => {
    checkPrecondition(precondition, row.revision);
    const { labels, hold, lostEtag, awaitsReport, candidate, procedure } = row;
    if (candidate || procedure) await auditBreakGlass(tx, caller, `Cluster ${name}`);
    await updateClusters(tx, [{ name, ...afterUnhold(caller, row) }]);
    if (!hold && !lostEtag && !awaitsReport) return;
    await deleteHolds(tx, [name]);
    await restartWaits(tx, { cluster: name });
    await insertAudit(tx, [auditEvent(caller, 'cluster.unhold', name, { labels, detail: { reason } })]);
  });
}

/** Throws unless the procedure waits for a confirmation now, since the hosts' MTU must not change early. */
function withStepConfirmed(row: ClusterRow): { procedure: NonNullable<ClusterRow['procedure']>; step: number } {
  const { name, procedure } = row;
  const status = procedureStatus(row);
  if (!procedure || !status) throw new HubError('conflict', `Cluster ${name} has no procedure under way`);
  const { step, of, waitingFor, needsConfirmation } = status;
  if (needsConfirmation) return { procedure: { ...procedure, confirmed: true }, step };
  throw new HubError(
    'conflict',
    `Cluster ${name} has nothing to confirm. It is at step ${step} of ${of}, and waits for ${waitingFor}`,
  );
}

/** Confirms the step of a procedure that waits for a person. */
export async function continueProcedure(
  hub: Hub,
  caller: Caller,
  name: string,
  { dryRun, ...precondition }: ClusterCommandOptions = {},
): Promise<Cluster> {
  authorise(caller, 'continueProcedure');
  if (dryRun)
    return previewClusterCommand(hub, caller, name, dryRun, (row) => ({ procedure: withStepConfirmed(row).procedure }));
  return runClusterCommand(hub, caller, name, async (tx, row) => {
    checkPrecondition(precondition, row.revision);
    const { procedure, step } = withStepConfirmed(row);
    await updateClusters(tx, [{ name, procedure }]);
    const detail = { type: procedure.type, step, hostsMtu: procedure.hosts.to };
    await insertAudit(tx, [auditEvent(caller, 'cluster.continue-procedure', name, { labels: row.labels, detail })]);
  });
}

/** Frees the slots of clusters whose failure a person has accepted. */
export async function endDisruptions(tx: Db, names: readonly string[]): Promise<void> {
  if (names.length === 0) return;
  const rows = (await lockClusters(tx, names)).map(({ name, busy }) => ({
    name,
    disruption: null,
    busy: busy && { ...busy, accepted: true },
  }));
  await updateClusters(tx, rows);
  await wakeAll(tx);
}

const HOW_TO_PROCEED = 'Mend the cluster with an approved plan, or have an admin break the glass';

/** Skipping a failure lets the change reach more clusters, so this refuses it where a policy asks for approvals. */
export async function guardSkipping(
  db: Db,
  caller: Caller,
  rolloutId: string,
  skipped: readonly string[],
): Promise<void> {
  const policies = await listPolicies(db);
  const labels = (await findClusters(db, skipped)).map((cluster) => cluster.labels);
  const guard =
    strictestApprovalPolicy(policies, labels) ?? (await approvalsAskedFor(db, rolloutId, IS_PENDING, policies));
  refuseUnapproved(caller, guard, 'go on past a failed cluster', HOW_TO_PROCEED);
}

/** Frees the slot of a cluster that will not report its nodes done. Each open rollout that it has failed skips it. */
export async function acceptFailure(hub: Hub, caller: Caller, name: string): Promise<Cluster> {
  authorise(caller, 'acceptFailure');
  return runClusterCommand(hub, caller, name, async (tx, row) => {
    const { labels, disruption } = row;
    const open = openRollouts(await loadCatalog(tx)).map(({ id }) => id);
    const failed = (await findMemberships(tx, open, [name])).filter(({ state }) => state === 'failed');
    if (!disruption && !needsSlot(row) && failed.length === 0) {
      throw new HubError('conflict', `Cluster ${name} is not disrupted and has failed no open rollout`);
    }
    await refuseIfApprovalNeeded(tx, caller, [labels], `accept the failure of cluster ${name}`, HOW_TO_PROCEED);
    for (const { rolloutId } of failed.filter(({ backRevision }) => backRevision === null)) {
      await guardSkipping(tx, caller, rolloutId, [name]);
    }
    await auditBreakGlass(tx, caller, `Cluster ${name}`);
    await saveProgress(tx, failed.map(withFailureAccepted));
    await endDisruptions(tx, [name]);
    const more = { labels, detail: { disruptedBy: disruption?.revision } };
    await insertAudit(tx, [auditEvent(caller, 'cluster.accept-failure', name, more)]);
  });
}
