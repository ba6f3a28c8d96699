// Creates, approves and applies stored plans.
//
// A *plan* is a dry run of a set of documents, stored so that people can review it. It keeps the documents
// (documents.ts), the *review* that shows what they would do (review.ts), and a *basis*: a digest for each resource of
// what the dry run found and made. Applying the plan runs the set for real (run.ts), and commits only if the basis
// comes out the same. Otherwise the plan is *stale* (stale.ts). So what is applied is exactly what was approved.

import type { ApplyRequest, Plan, PlanChange, PlanReview, PlanSettings } from '../../contract/index.ts';
import type { Approval } from '../../domain/model/policies.ts';
import { selectorOf } from '../../domain/profiles/catalog.ts';
import { insertAudit } from '../../store/audit.ts';
import { listPolicies } from '../../store/delivery.ts';
import {
  attachParts,
  deleteParts,
  dropOldPlans,
  findFootprint,
  findNames,
  insertPlan,
  lockPlan,
  type PlanHeaderRow,
  saveRecheck,
  updatePlan,
} from '../../store/plans.ts';
import { listProfiles } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { authorise, type Caller, may } from '../access/caller.ts';
import { newApproval, storedIdentity } from '../access/identity.ts';
import { auditEvent } from '../audit/audit.ts';
import { auditBreakGlass } from '../changes/policies.ts';
import { HubError } from '../core/error.ts';
import type { DryRunMode, Hub } from '../core/hub.ts';
import { newId } from '../core/secret.ts';
import { withFleetLock } from '../core/with-fleet-lock.ts';
import { startRollouts } from '../profiles/write.ts';
import { packDocuments, queuedIfLarge, readParts, savePart, takeParts } from './documents.ts';
import { recordOwnership } from './owners.ts';
import { findPlan, getPlan, toPlan, withReview } from './read.ts';
import { type PlanOutcome, previewPlan, runAsPlanned, runPlan } from './run.ts';
import { findStale, recordingStaleness, StalePlan } from './stale.ts';

/** A pipeline plans at each push. Past this limit its oldest plans are dropped, since a refusal would stop it. */
const OPEN_PLANS_PER_AUTHOR = 200;

export interface NewPlan extends PlanSettings {
  documents: readonly unknown[];
}

/** Stores a plan, and changes nothing in the fleet. A dry run does not even store the plan. */
export async function createPlan(hub: Hub, caller: Caller, request: NewPlan, dryRun = false): Promise<Plan> {
  authorise(caller, 'createPlan');
  if (request.force) authorise(caller, 'force');
  const { documents: given, ...settings } = request;
  const own = packDocuments(given);
  const { scope } = caller;

  async function create(tx: Db): Promise<Plan> {
    await takeParts(tx, caller, settings.parts);
    const documents = await readParts(tx, settings.parts, own);
    const outcome = await runPlan(hub, tx, { caller, scope, settings, documents, dryRun: true, hidesVars: !dryRun });
    const { review, counts, basis, versions, footprint, requiredApprovals } = outcome;
    const ownPart = dryRun || own.length === 0 ? [] : [(await savePart(tx, caller, own)).id];
    const parts = [...settings.parts, ...ownPart];
    const now = Date.now();
    const row = {
      id: dryRun ? '' : newId(),
      author: caller.name,
      tokenId: caller.id,
      scope,
      settings: { ...settings, parts },
      counts,
      versions,
      recheck: {},
      approvals: { required: requiredApprovals, authors: [storedIdentity(caller)], given: [] },
      createdAt: new Date(now).toISOString(),
      expiresAt: new Date(now + settings.expiresInSeconds * 1000).toISOString(),
      appliedAt: null,
      appliedBy: null,
    };
    if (dryRun) await deleteParts(tx, parts);
    else {
      await insertPlan(tx, { ...row, review, basis, footprint });
      await attachParts(tx, parts, row.id, row.expiresAt);
      await dropOldPlans(tx, row, OPEN_PLANS_PER_AUTHOR);
      await askForApproval(tx, caller, row);
    }
    return toPlan({ ...row, state: 'pending' }, review);
  }
  return queuedIfLarge(hub, settings.parts, () => hub.store.transaction(create));
}

/** Adds the audit event that tells approvers of a plan that still lacks approvals. */
async function askForApproval(
  tx: Db,
  caller: Caller,
  { id, author, approvals, settings, counts }: Omit<PlanHeaderRow, 'sequence' | 'state'>,
): Promise<void> {
  if (approvals.given.length >= approvals.required || caller.breakGlass) return;
  const detail = { author, required: approvals.required, reason: settings.reason, ...counts };
  await insertAudit(tx, [auditEvent(caller, 'plan.awaits-approval', id, { detail })]);
}

/** Records that a policy has come to ask for more approvals since the plan was made. */
async function raiseRequired(hub: Hub, caller: Caller, id: string, required: number): Promise<void> {
  await hub.store.transaction(async (tx) => {
    await lockPlan(tx, id);
    const row = await findPlan(tx, caller, id);
    if (row.approvals.required >= required) return;
    const approvals = { ...row.approvals, required };
    await updatePlan(tx, id, { approvals, recheck: {} });
    await askForApproval(tx, caller, { ...row, approvals });
  });
}

/** Checks that the caller may approve, and gives the approval. Undefined where the caller has approved already. */
function planApproval(hub: Hub, caller: Caller, { id, state, approvals }: PlanHeaderRow): Approval | undefined {
  if (state !== 'pending') throw new HubError('conflict', `Plan ${id} is ${state}, so it takes no approval`);
  return newApproval(caller, approvals.authors, approvals.given, hub.now());
}

async function previewApproval(hub: Hub, caller: Caller, id: string, dryRun: DryRunMode): Promise<Plan> {
  const row = await findPlan(hub.store.db, caller, id);
  if (!planApproval(hub, caller, row)) throw new HubError('conflict', `You have approved plan ${id} already`);
  // Only an admin can plan with `force`, so other approvers read such a plan as it was made.
  if (dryRun === true && (!row.settings.force || may(caller, 'force')))
    return previewPlan(hub, row, (tx) => runAsPlanned(hub, tx, caller, row, true));
  const plan = await getPlan(hub, caller, id);
  if (plan.stale) throw new StalePlan(id, plan.stale);
  return plan;
}

/**
 * Adds the caller's approval, unless the plan is known to be stale. Only a dry run plans it again to be sure of that. A
 * second approval by one person changes nothing, and a dry run refuses it.
 */
export async function approvePlan(
  hub: Hub,
  caller: Caller,
  id: string,
  { dryRun }: { dryRun?: DryRunMode } = {},
): Promise<Plan> {
  authorise(caller, 'approvePlan');
  if (dryRun) return previewApproval(hub, caller, id, dryRun);
  await hub.store.transaction(async (tx) => {
    await lockPlan(tx, id);
    const row = await findPlan(tx, caller, id);
    const approval = planApproval(hub, caller, row);
    if (!approval) return;
    const stale = (await findStale(tx, [row])).get(id);
    if (stale) throw new StalePlan(id, stale);
    const { approvals } = row;
    const given = [...approvals.given, approval];
    await updatePlan(tx, id, { approvals: { ...approvals, given } });
    const detail = { given: given.length, required: approvals.required };
    await insertAudit(tx, [auditEvent(caller, 'plan.approve', id, { detail })]);
  });
  return getPlan(hub, caller, id);
}

class Unapproved extends HubError {
  readonly required: number;

  constructor({ id, approvals }: PlanHeaderRow, required: number) {
    const tally = `${approvals.given.length} of the ${required} that it needs`;
    const advice = `Have someone else run: fleetconf approve ${id}`;
    super('approval-required', `Plan ${id} waits for approval, and has ${tally}. Nothing was applied. ${advice}`);
    this.required = required;
  }
}

/** Only an admin may change a policy or use `force`. An editor may apply a plan that lists policies unchanged. */
function authoriseChanges(caller: Caller, { id, settings }: PlanHeaderRow, { changes }: PlanReview): void {
  const policy = changes.find(({ kind, action }) => kind === 'Policy' && action !== 'none');
  if (policy && !may(caller, policy.action === 'delete' ? 'deletePolicy' : 'putPolicy')) {
    const cause = `Plan ${id} ${policy.action}s policy ${policy.name}`;
    throw new HubError('forbidden', `${cause}, so only an admin can apply it`);
  }
  if (settings.force && changes.some(({ kind, action }) => kind === 'Cluster' && action !== 'delete'))
    authorise(caller, 'force');
}

/** Adds to each changed profile its rollout, as that is stored now. */
async function addRolloutStates(db: Db, changes: readonly PlanChange[]): Promise<void> {
  const started = changes.filter(({ kind, action }) => kind === 'Profile' && action !== 'none');
  const profiles = started.length > 0 ? await listProfiles(db) : [];
  for (const change of started) {
    const { rollout } =
      profiles.find(({ name, revision }) => name === change.name && revision === change.revision) ?? {};
    if (rollout) change.rollout = { id: rollout.id, state: rollout.state };
  }
}

/** Runs the plan. It throws if the plan is stale, lacks approvals, or does what the caller may not. */
async function runIfAllowed(
  hub: Hub,
  tx: Db,
  caller: Caller,
  row: PlanHeaderRow,
  dryRun: boolean,
): Promise<PlanOutcome> {
  const outcome = await runAsPlanned(hub, tx, caller, row, dryRun);
  authoriseChanges(caller, row, outcome.review);
  // The approvals are counted anew, since a policy may have come or gone since the plan was made.
  if (row.approvals.given.length < outcome.requiredApprovals && !caller.breakGlass)
    throw new Unapproved(row, outcome.requiredApprovals);
  return outcome;
}

function refuseExpired({ id, state, expiresAt }: PlanHeaderRow): void {
  if (state === 'expired') throw new HubError('conflict', `Plan ${id} expired at ${expiresAt}. Make a new one`);
}

async function applyLocked(hub: Hub, tx: Db, applier: Caller, id: string, request: ApplyRequest): Promise<Plan> {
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
  await auditBreakGlass(tx, caller, `Plan ${id}`);
  const { review, counts, ownership } = await runIfAllowed(hub, tx, caller, row, false);

  const changed = review.changes.length > counts.none;
  await recordOwnership(tx, settings, ownership, { commit, changed });
  if (changed || ownership.gained.length > 0 || settings.replan) {
    const detail = { owner: settings.owner, replan: settings.replan, allow: settings.allow, ...counts };
    await insertAudit(tx, [auditEvent(caller, 'plan.apply', id, { detail })]);
  }
  await addRolloutStates(tx, review.changes);
  const applied = { appliedAt: new Date().toISOString(), appliedBy: caller.name, recheck: {} };
  await updatePlan(tx, id, { ...applied, review, basis: {}, versions: {}, footprint: null });
  await deleteParts(tx, settings.parts);
  return toPlan({ ...row, ...applied, state: 'applied' }, review);
}

/** Whether a policy that is newer than the plan may ask for more approvals. Only running the plan can tell for sure. */
async function mayNeedMoreApprovals(
  db: Db,
  { recheck }: PlanHeaderRow,
  { clusters, approvals }: Plan,
): Promise<boolean> {
  for (const policy of recheck.required === undefined ? await listPolicies(db) : []) {
    const asksMore = (policy.approvals ?? 0) > approvals.required;
    if (asksMore && (await findNames(db, clusters, selectorOf(policy))).length > 0) return true;
  }
  return false;
}

/** A full dry run plans again. A `check` goes by what is known, unless the required approvals may have changed. */
async function previewApply(hub: Hub, caller: Caller, row: PlanHeaderRow, dryRun: DryRunMode): Promise<Plan> {
  refuseExpired(row);
  if (dryRun === true && row.state === 'pending')
    return previewPlan(hub, row, (tx) => runIfAllowed(hub, tx, caller, row, true));
  const plan = await getPlan(hub, caller, row.id);
  if (plan.stale) throw new StalePlan(row.id, plan.stale);
  if (plan.state !== 'pending') return plan;
  authoriseChanges(caller, row, plan);
  return (await mayNeedMoreApprovals(hub.store.db, row, plan)) ? previewApply(hub, caller, row, true) : plan;
}

/** Applies a plan, all or nothing. One that is applied already is returned as it is, so a caller may safely retry. */
export async function applyPlan(
  hub: Hub,
  caller: Caller,
  id: string,
  { dryRun, ...request }: ApplyRequest & { dryRun?: DryRunMode } = {},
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
    withFleetLock(hub, (tx) => applyLocked(hub, tx, caller, id, request), await findFootprint(hub.store.db, id));
  const plan = await recordingStaleness(hub, id, () => queuedIfLarge(hub, settings.parts, locked)).catch(
    async (error) => {
      if (error instanceof Unapproved) await raiseRequired(hub, caller, id, error.required);
      throw error;
    },
  );
  const started = new Set(plan.changes.flatMap(({ rollout }) => (rollout?.state === 'running' ? rollout.id : [])));
  await startRollouts(hub, started);
  if (started.size > 0) await addRolloutStates(hub.store.db, plan.changes);
  if (plan.changes.length > plan.counts.none || settings.replan) hub.nudgeRollouts();
  return plan;
}
