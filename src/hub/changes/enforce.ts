// Holds a change to the policies' rules and approvals. Freezes and limits come later, with delivery.
import type { Labels } from '../../domain/cluster/document.ts';
import { effectiveOf } from '../../domain/delivery/snapshot.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { guardOf, onlyStops, sameButForStops } from '../../domain/policies/approvals.ts';
import { checkRequirements } from '../../domain/policies/require.ts';
import { insertAudit } from '../../store/audit.ts';
import { listPolicies } from '../../store/policies.ts';
import type { Db } from '../../store/store.ts';
import type { Caller } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError } from '../core/error.ts';
import type { ClusterRequest, PlannedCluster, Refusal } from './plan-cluster.ts';

export const THROUGH_A_PLAN = 'Make a plan (`fleetconf apply` does), and have it approved';

const countOf = (approvals = 0): string => (approvals === 1 ? 'an approval' : `${approvals} approvals`);

export function refuseUnapproved(caller: Caller, guard: NamedPolicy | undefined, action: string, wayOut: string): void {
  if (!guard || caller.breakGlass) return;
  throw new HubError(
    'approval-required',
    `Policy ${guard.name} asks for ${countOf(guard.approvals)} to ${action}. ${wayOut}`,
  );
}

export function refuseLoweredApprovals(caller: Caller, approvals: number, cluster: string): void {
  if (approvals === 0 || caller.breakGlass) return;
  const cause = `The wave of cluster ${cluster} asks for ${countOf(approvals)}, and so does a change that lowers that`;
  throw new HubError('approval-required', `${cause}. ${THROUGH_A_PLAN}`);
}

/** For an action that no plan can hold, and that bears on clusters with these labels. */
export async function refuseGuarded(
  tx: Db,
  caller: Caller,
  labels: readonly Labels[],
  action: string,
  wayOut: string,
): Promise<void> {
  refuseUnapproved(caller, guardOf(await listPolicies(tx), labels), action, wayOut);
}

/** In the transaction of the write, so that neither is stored without the other. */
export async function noteBrokenGlass(tx: Db, caller: Caller, resource: string): Promise<void> {
  const { breakGlass: reason } = caller;
  if (reason) await insertAudit(tx, [auditEvent(caller, 'policy.break-glass', resource, { detail: { reason } })]);
}

/** Throws where the change needs an approval and comes with no plan. */
export function enforcePolicies(
  plan: PlannedCluster | Refusal,
  { name, caller, isReviewed, advances }: ClusterRequest,
  policies: readonly NamedPolicy[],
): PlannedCluster | Refusal {
  if (policies.length === 0 || 'errors' in plan || !(plan.next || plan.deletes || plan.outstanding.length > 0))
    return plan;
  // A procedure is judged by its aim, when someone writes that.
  if (advances) return plan;
  const { next, snapshot, aim, impact } = plan;
  const { newest, served } = snapshot.stored ?? {};
  const [before, after] = [newest && effectiveOf(newest), next && effectiveOf(next.revision)];
  if (
    newest &&
    before &&
    next &&
    after &&
    !impact.procedure &&
    onlyStops(before, after) &&
    sameButForStops(newest.document, next.revision.document)
  )
    return plan;

  const formerLabels = before && served ? [before.labels ?? {}, effectiveOf(served).labels ?? {}] : [];
  const found = after && checkRequirements(policies, { name, before, after: aim ?? after, formerLabels });
  const warnings = [...plan.warnings, ...(found?.warnings ?? [])];
  if (found?.errors.length) return { errors: found.errors, warnings };

  const guard = guardOf(policies, next ? [next.cluster.labels, ...formerLabels] : formerLabels);
  if (caller && !isReviewed) {
    const wayOut = plan.deletes
      ? 'Prune it with a plan (`fleetconf apply --prune`), and have that approved'
      : THROUGH_A_PLAN;
    refuseUnapproved(caller, guard, `${plan.deletes ? 'delete' : 'change'} cluster ${name}`, wayOut);
  }
  return { ...plan, warnings, approvals: guard?.approvals };
}
