// Applies a stored plan in one transaction, if planning it again gives what was reviewed.

import type { ApplyRequest, Plan, PlanChange, PlanReview } from '../../contract/index.ts';
import { selectionOf } from '../../domain/policies/selection.ts';
import { insertAudit } from '../../store/audit.ts';
import {
  deleteParts,
  findFootprint,
  findNames,
  lockPlan,
  type PlanHeaderRow,
  saveRecheck,
  updatePlan,
} from '../../store/plans.ts';
import { listPolicies } from '../../store/policies.ts';
import { listProfiles } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { authorise, may } from '../access/actions.ts';
import type { Caller } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { noteBrokenGlass } from '../changes/enforce.ts';
import { HubError } from '../core/error.ts';
import { withFleetLock } from '../core/fleet-lock.ts';
import type { DryRun, Hub } from '../core/hub.ts';
import { startWaves } from '../delivery/step.ts';
import { raiseRequired } from './approve.ts';
import { recordOwnership } from './owners.ts';
import { findPlan, getPlan, toPlan, withReview } from './read.ts';
import { previewPlan, runAsPlanned } from './replan.ts';
import type { PlanOutcome } from './run.ts';
import { notingStaleness, StalePlan } from './stale.ts';
import { inTurn } from './turns.ts';

class Unapproved extends HubError {
  readonly required: number;

  constructor({ id, approvals }: PlanHeaderRow, required: number) {
    const tally = `${approvals.given.length} of the ${required} that it needs`;
    super(
      'approval-required',
      `Plan ${id} waits for approval, and has ${tally}. Nothing was applied. Have someone else run: fleetconf approve ${id}`,
    );
    this.required = required;
  }
}

/** An editor may apply a repository that holds policies, as long as they stay as they are. */
function authoriseChanges(caller: Caller, { id, settings }: PlanHeaderRow, { changes }: PlanReview): void {
  const policy = changes.find(({ kind, action }) => kind === 'Policy' && action !== 'none');
  if (policy && !may(caller, policy.action === 'delete' ? 'deletePolicy' : 'putPolicy')) {
    throw new HubError(
      'forbidden',
      `Plan ${id} ${policy.action}s policy ${policy.name}, so only an admin can apply it`,
    );
  }
  if (settings.force && changes.some(({ kind, action }) => kind === 'Cluster' && action !== 'delete'))
    authorise(caller, 'force');
}

async function noteRollouts(db: Db, changes: readonly PlanChange[]): Promise<void> {
  const started = changes.filter(({ kind, action }) => kind === 'Profile' && action !== 'none');
  const profiles = started.length > 0 ? await listProfiles(db) : [];
  for (const change of started) {
    const { rollout } =
      profiles.find(({ name, revision }) => name === change.name && revision === change.revision) ?? {};
    if (rollout) change.rollout = { id: rollout.id, state: rollout.state };
  }
}

/** Gives the plan as it is today, or throws what stands in the way of applying it. */
async function runIfAllowed(
  hub: Hub,
  tx: Db,
  caller: Caller,
  row: PlanHeaderRow,
  dryRun: boolean,
): Promise<PlanOutcome> {
  const outcome = await runAsPlanned(hub, tx, caller, row, dryRun);
  authoriseChanges(caller, row, outcome.review);
  // Counted anew, since a policy may have come or gone since the plan was made.
  if (row.approvals.given.length < outcome.requiredApprovals && !caller.breakGlass)
    throw new Unapproved(row, outcome.requiredApprovals);
  return outcome;
}

function refuseExpired({ id, state, expiresAt }: PlanHeaderRow): void {
  if (state === 'expired') throw new HubError('conflict', `Plan ${id} expired at ${expiresAt}. Make a new one`);
}

async function applyOnce(hub: Hub, tx: Db, applier: Caller, id: string, request: ApplyRequest): Promise<Plan> {
  await lockPlan(tx, id);
  const row = await findPlan(tx, applier, id);
  if (row.state === 'applied') return withReview(tx, row);
  refuseExpired(row);

  const { author, settings } = row;
  const commit = request.commit ?? settings.source?.commit ?? null;
  const shown = !request.commit && settings.source?.dirty ? `${commit}-dirty` : commit;
  const approvers = row.approvals.given.map(({ by }) => by);
  const provenance = { plan: id, author, approvers, reason: settings.reason ?? null, commit: shown };
  const caller = { ...applier, provenance };
  await noteBrokenGlass(tx, caller, `Plan ${id}`);
  const { review, counts, ownership } = await runIfAllowed(hub, tx, caller, row, false);

  const changed = review.changes.length > counts.none;
  await recordOwnership(tx, settings, ownership, { commit, changed });
  if (changed || ownership.gained.length > 0 || settings.replan) {
    const detail = { owner: settings.owner, replan: settings.replan, allow: settings.allow, ...counts };
    await insertAudit(tx, [auditEvent(caller, 'plan.apply', id, { detail })]);
  }
  await noteRollouts(tx, review.changes);
  const applied = { appliedAt: new Date().toISOString(), appliedBy: caller.name, recheck: {} };
  await updatePlan(tx, id, { ...applied, review, basis: {}, versions: {}, footprint: null });
  await deleteParts(tx, settings.parts);
  return toPlan({ ...row, ...applied, state: 'applied' }, review);
}

/** Whether a policy that has come since may ask for more approvals. Only planning it again can tell for sure. */
async function mayNeedMore(db: Db, { recheck }: PlanHeaderRow, { clusters, approvals }: Plan): Promise<boolean> {
  for (const policy of recheck.required === undefined ? await listPolicies(db) : []) {
    const asksMore = (policy.approvals ?? 0) > approvals.required;
    if (asksMore && (await findNames(db, clusters, selectionOf(policy))).length > 0) return true;
  }
  return false;
}

async function previewApply(hub: Hub, caller: Caller, row: PlanHeaderRow, dryRun: DryRun): Promise<Plan> {
  refuseExpired(row);
  if (dryRun === true && row.state === 'pending')
    return previewPlan(hub, row, (tx) => runIfAllowed(hub, tx, caller, row, true));
  const plan = await getPlan(hub, caller, row.id);
  if (plan.stale) throw new StalePlan(row.id, plan.stale);
  if (plan.state !== 'pending') return plan;
  authoriseChanges(caller, row, plan);
  return (await mayNeedMore(hub.store.db, row, plan)) ? previewApply(hub, caller, row, true) : plan;
}

/** A plan that is applied already is returned as it is, so a lost reply can be asked for again. */
export async function applyPlan(
  hub: Hub,
  caller: Caller,
  id: string,
  { dryRun, ...request }: ApplyRequest & { dryRun?: DryRun } = {},
): Promise<Plan> {
  authorise(caller, 'applyPlan');
  const row = await findPlan(hub.store.db, caller, id);
  const { settings } = row;
  if (dryRun) {
    return previewApply(hub, caller, row, dryRun).catch(async (error) => {
      if (error instanceof Unapproved) await saveRecheck(hub.store.db, id, { required: error.required });
      // A dry run takes no lock, so the plan may look stale only because someone has just applied it.
      const current = error instanceof StalePlan && (await getPlan(hub, caller, id));
      if (current && current.state === 'applied') return current;
      throw error;
    });
  }
  const locked = async (): Promise<Plan> =>
    withFleetLock(hub, (tx) => applyOnce(hub, tx, caller, id, request), await findFootprint(hub.store.db, id));
  const plan = await notingStaleness(hub, id, () => inTurn(hub, settings.parts, locked)).catch(async (error) => {
    if (error instanceof Unapproved) await raiseRequired(hub, caller, id, error.required);
    throw error;
  });
  const started = plan.changes.filter(({ rollout }) => rollout?.state === 'running');
  for (const id of new Set(started.flatMap(({ rollout }) => rollout?.id ?? []))) await startWaves(hub, id);
  if (started.length > 0) await noteRollouts(hub.store.db, plan.changes);
  if (plan.changes.length > plan.counts.none || settings.replan) hub.nudgeRollouts();
  return plan;
}
