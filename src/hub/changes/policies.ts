// Checks changes against the policies' rules and approvals, and writes the policies themselves. A policy's freezes and
// limits refuse nothing: they make a revision wait, in serve.ts.

import type { Change } from '../../contract/index.ts';
import type { PolicyChange } from '../../domain/changes/change.ts';
import type { Refusal } from '../../domain/changes/revision.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import { implies, type Selector } from '../../domain/cluster/selector.ts';
import { defaultLimitOf } from '../../domain/delivery/limits.ts';
import { effectiveOf } from '../../domain/delivery/snapshot.ts';
import { diffJson } from '../../domain/evaluation/diff.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import {
  approvalPolicies,
  onlyPausesOrObserves,
  raisesDefaultLimit,
  sameExceptPausedAndMode,
  strictestApprovalPolicy,
  weakens,
} from '../../domain/policies/policy.ts';
import { checkRequirements } from '../../domain/policies/require.ts';
import { selectorOf } from '../../domain/profiles/catalog.ts';
import { insertAudit } from '../../store/audit.ts';
import { countAllClusters, hasClusterMatching } from '../../store/cluster-rows.ts';
import { deletePolicy, listPolicies, savePolicy } from '../../store/delivery.ts';
import { disown } from '../../store/plans.ts';
import type { Db } from '../../store/store.ts';
import { type Caller, coversSelectors } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError, notFound } from '../core/error.ts';
import { type ClusterRequest, checkPrecondition, type PlannedCluster } from './request.ts';

export const THROUGH_A_PLAN = 'Make a plan (`fleetconf apply` does), and have it approved';

const countOf = (approvals = 0): string => (approvals === 1 ? 'an approval' : `${approvals} approvals`);

/** Throws if there is a `policy` that asks for approvals, unless the caller breaks the glass. */
export function refuseUnapproved(
  caller: Caller,
  policy: NamedPolicy | undefined,
  action: string,
  advice: string,
): void {
  if (!policy || caller.breakGlass) return;
  const cause = `Policy ${policy.name} asks for ${countOf(policy.approvals)} to ${action}`;
  throw new HubError('approval-required', `${cause}. ${advice}`);
}

/** Throws for a direct write that lowers a wave's approvals. `approvals` is the former number, or else 0. */
export function refuseLoweredApprovals(caller: Caller, approvals: number, cluster: string): void {
  if (approvals === 0 || caller.breakGlass) return;
  const cause = `The wave of cluster ${cluster} asks for ${countOf(approvals)}, and so does a change that lowers that`;
  throw new HubError('approval-required', `${cause}. ${THROUGH_A_PLAN}`);
}

/** For an action that a plan cannot contain: throws if a policy asks for approvals under these labels. */
export async function refuseIfApprovalNeeded(
  tx: Db,
  caller: Caller,
  labels: readonly Labels[],
  action: string,
  advice: string,
): Promise<void> {
  refuseUnapproved(caller, strictestApprovalPolicy(await listPolicies(tx), labels), action, advice);
}

/** Records that an admin overrode the policies. It runs in the write's transaction, so neither is stored alone. */
export async function auditBreakGlass(tx: Db, caller: Caller, resource: string): Promise<void> {
  const { breakGlass: reason } = caller;
  if (reason) await insertAudit(tx, [auditEvent(caller, 'policy.break-glass', resource, { detail: { reason } })]);
}

/** Pausing a cluster, or putting it in observe mode, is an emergency stop that no policy may refuse. */
function onlyStopsAgent({ snapshot: { stored }, next, impact }: PlannedCluster): boolean {
  if (!stored || !next || impact.procedure) return false;
  return (
    onlyPausesOrObserves(effectiveOf(stored.newest), effectiveOf(next.revision)) &&
    sameExceptPausedAndMode(stored.newest.document, next.revision.document)
  );
}

/** Refuses a planned cluster that breaks a policy's rule. It throws for a direct write that needs an approval. */
export function enforcePolicies(
  planned: PlannedCluster | Refusal,
  { name, caller, skipsApprovalCheck, advances }: ClusterRequest,
  policies: readonly NamedPolicy[],
): PlannedCluster | Refusal {
  if (policies.length === 0 || 'errors' in planned) return planned;
  if (!planned.next && !planned.deletes && planned.outstanding.length === 0) return planned;
  // A procedure's end state was checked when someone wrote it, so its later steps are not checked again.
  if (advances) return planned;
  if (onlyStopsAgent(planned)) return planned;

  const { next, snapshot, endState } = planned;
  const { newest, served } = snapshot.stored ?? {};
  const [before, after] = [newest && effectiveOf(newest), next && effectiveOf(next.revision)];
  const formerLabels = before && served ? [before.labels ?? {}, effectiveOf(served).labels ?? {}] : [];
  const found = after && checkRequirements(policies, { name, before, after: endState ?? after, formerLabels });
  const warnings = [...planned.warnings, ...(found?.warnings ?? [])];
  if (found?.errors.length) return { errors: found.errors, warnings };

  const approvalPolicy = strictestApprovalPolicy(
    policies,
    next ? [next.cluster.labels, ...formerLabels] : formerLabels,
  );
  if (caller && !skipsApprovalCheck) {
    const advice = planned.deletes
      ? 'Prune it with a plan (`fleetconf apply --prune`), and have that approved'
      : THROUGH_A_PLAN;
    refuseUnapproved(caller, approvalPolicy, `${planned.deletes ? 'delete' : 'change'} cluster ${name}`, advice);
  }
  return { ...planned, warnings, approvals: approvalPolicy?.approvals };
}

export interface PlannedPolicy {
  name: string;
  before: NamedPolicy | undefined;
  after: NamedPolicy | undefined;
  /** Empty where nothing changes. */
  diff: Change[];
  /** The stored policy whose approvals this change needs, because the change loosens something on its clusters. */
  approvalPolicy?: NamedPolicy;
}

function planPolicy(caller: Caller, change: PolicyChange, before: NamedPolicy | undefined): PlannedPolicy {
  const { name } = change;
  const spec = change.action === 'put' ? change.spec : undefined;
  if (!spec && !before) throw notFound('policy', name);
  const selectors = [before, spec].flatMap((each) => each?.selector ?? []);
  if (!coversSelectors(caller, selectors)) {
    const detail = "A policy's selector must include this token's selector, before and after the write";
    throw new HubError('forbidden', detail);
  }
  checkPrecondition(change, before?.revision);
  const { name: _, revision = 0, ...former } = { ...before };
  const diff = diffJson(former, spec ?? {});
  return { name, before, after: spec && { name, revision: revision + Number(diff.length > 0), ...spec }, diff };
}

/** Whether two selectors match one cluster. Where one implies the other, future clusters count too. */
async function shareClusters(tx: Db, a: Selector, b: Selector): Promise<boolean> {
  return implies(a, b) || implies(b, a) || (await hasClusterMatching(tx, [...a, ...b]));
}

/** Finds the first of the `candidates` that covers a cluster for which the change loosens anything. */
async function approvalPolicyOf(
  tx: Db,
  { before, after }: PlannedPolicy,
  candidates: readonly NamedPolicy[],
  { now, defaultLimit }: { now: Date; defaultLimit: number },
): Promise<NamedPolicy | undefined> {
  const loosened = [
    ...(before && weakens(before, after, now) ? [before] : []),
    ...(after && raisesDefaultLimit(before, after, defaultLimit) ? [after] : []),
  ];
  for (const approvalPolicy of candidates) {
    for (const policy of loosened)
      if (await shareClusters(tx, selectorOf(policy), selectorOf(approvalPolicy))) return approvalPolicy;
  }
  return undefined;
}

/** Checks and stores the changes to policies. The approvals that each needs go by the policies from before the set. */
export async function writePolicies(
  tx: Db,
  caller: Caller,
  changes: readonly PolicyChange[],
  now: Date,
): Promise<PlannedPolicy[]> {
  if (changes.length === 0) return [];
  const stored = await listPolicies(tx);
  const candidates = approvalPolicies(stored);
  const fleet = { now, defaultLimit: defaultLimitOf(await countAllClusters(tx)) };
  const planned: PlannedPolicy[] = [];
  for (const change of changes) {
    const before = stored.find(({ name }) => name === change.name);
    const policy = planPolicy(caller, change, before);
    planned.push({ ...policy, approvalPolicy: await approvalPolicyOf(tx, policy, candidates, fleet) });
  }
  for (const { name, after, diff } of planned.filter(({ diff }) => diff.length > 0)) {
    if (after) await savePolicy(tx, after);
    else await Promise.all([deletePolicy(tx, name), disown(tx, 'Policy', [name])]);
    const more = { revision: after?.revision ?? null, detail: { paths: diff.map(({ path }) => path) } };
    await insertAudit(tx, [auditEvent(caller, after ? 'policy.put' : 'policy.delete', name, more)]);
  }
  return planned;
}
