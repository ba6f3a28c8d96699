import type { Plan } from '../../contract/index.ts';
import type { Approval } from '../../domain/model/policies.ts';
import { insertAudit } from '../../store/audit.ts';
import { lockPlan, type PlanHeaderRow, updatePlan } from '../../store/plans.ts';
import type { Db } from '../../store/store.ts';
import { authorise, may } from '../access/actions.ts';
import { newApproval } from '../access/approvers.ts';
import type { Caller } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError } from '../core/error.ts';
import type { DryRun, Hub } from '../core/hub.ts';
import { findPlan, getPlan } from './read.ts';
import { previewPlan, runAsPlanned } from './replan.ts';
import { StalePlan } from './stale.ts';

export async function askForApproval(
  tx: Db,
  caller: Caller,
  { id, author, approvals, settings, counts }: Omit<PlanHeaderRow, 'sequence' | 'state'>,
): Promise<void> {
  if (approvals.given.length >= approvals.required || caller.breakGlass) return;
  const detail = { author, required: approvals.required, reason: settings.reason, ...counts };
  await insertAudit(tx, [auditEvent(caller, 'plan.awaits-approval', id, { detail })]);
}

/** For a plan that a policy has come to ask more of since it was made. */
export async function raiseRequired(hub: Hub, caller: Caller, id: string, required: number): Promise<void> {
  await hub.store.transaction(async (tx) => {
    await lockPlan(tx, id);
    const row = await findPlan(tx, caller, id);
    if (row.approvals.required >= required) return;
    const approvals = { ...row.approvals, required };
    await updatePlan(tx, id, { approvals, recheck: {} });
    await askForApproval(tx, caller, { ...row, approvals });
  });
}

/** Undefined where the caller has approved already. */
function planApproval(hub: Hub, caller: Caller, { id, state, approvals }: PlanHeaderRow): Approval | undefined {
  if (state !== 'pending') throw new HubError('conflict', `Plan ${id} is ${state}, so it takes no approval`);
  return newApproval(caller, approvals.authors, approvals.given, hub.now());
}

async function previewApproval(hub: Hub, caller: Caller, id: string, dryRun: DryRun): Promise<Plan> {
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
 * A plan never changes, and is applied only if it still does what it showed, so an approval is for exactly that. Its
 * dry run also refuses an approval that would be of no use: a second one, or one of a stale plan.
 */
export async function approvePlan(
  hub: Hub,
  caller: Caller,
  id: string,
  { dryRun }: { dryRun?: DryRun } = {},
): Promise<Plan> {
  authorise(caller, 'approvePlan');
  if (dryRun) return previewApproval(hub, caller, id, dryRun);
  await hub.store.transaction(async (tx) => {
    await lockPlan(tx, id);
    const row = await findPlan(tx, caller, id);
    const approval = planApproval(hub, caller, row);
    if (!approval) return;
    const { approvals } = row;
    const given = [...approvals.given, approval];
    await updatePlan(tx, id, { approvals: { ...approvals, given } });
    const detail = { given: given.length, required: approvals.required };
    await insertAudit(tx, [auditEvent(caller, 'plan.approve', id, { detail })]);
  });
  return getPlan(hub, caller, id);
}
