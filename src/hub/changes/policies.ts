import type { Change } from '../../contract/index.ts';
import type { PolicyChange } from '../../domain/changes/change.ts';
import { diffJson } from '../../domain/evaluation/diff.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { weakens } from '../../domain/policies/approvals.ts';
import { insertAudit } from '../../store/audit.ts';
import { disown } from '../../store/owners.ts';
import { deletePolicy, listPolicies, savePolicy } from '../../store/policies.ts';
import type { Db } from '../../store/store.ts';
import { type Caller, coversSelectors } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError, notFound } from '../core/error.ts';
import { checkPrecondition } from './precondition.ts';

export interface PlannedPolicy {
  name: string;
  before: NamedPolicy | undefined;
  after: NamedPolicy | undefined;
  /** Empty where nothing changes. */
  diff: Change[];
  /** How many the change needs. */
  approvals: number;
}

function planPolicy(caller: Caller, change: PolicyChange, before: NamedPolicy | undefined, now: Date): PlannedPolicy {
  const { name } = change;
  const spec = change.action === 'put' ? change.spec : undefined;
  if (!spec && !before) throw notFound('policy', name);
  const selectors = [before, spec].flatMap((each) => each?.selector ?? []);
  if (!coversSelectors(caller, selectors)) {
    throw new HubError(
      'forbidden',
      "A policy's selector must include this token's selector, before and after the write",
    );
  }
  checkPrecondition(change, before?.revision);
  const { name: _, revision = 0, ...former } = { ...before };
  const diff = diffJson(former, spec ?? {});
  const approvals = before?.approvals && weakens(before, spec, now) ? before.approvals : 0;
  return {
    name,
    approvals,
    before,
    after: spec && { name, revision: revision + Number(diff.length > 0), ...spec },
    diff,
  };
}

/** Policies are written ahead of the set's clusters, which they bind. */
export async function writePolicies(
  tx: Db,
  caller: Caller,
  changes: readonly PolicyChange[],
  now: Date,
): Promise<PlannedPolicy[]> {
  if (changes.length === 0) return [];
  const stored = new Map((await listPolicies(tx)).map((policy) => [policy.name, policy]));
  const planned = changes.map((change) => planPolicy(caller, change, stored.get(change.name), now));
  for (const { name, after, diff } of planned.filter(({ diff }) => diff.length > 0)) {
    if (after) await savePolicy(tx, after);
    else await Promise.all([deletePolicy(tx, name), disown(tx, 'Policy', [name])]);
    const more = { revision: after?.revision ?? null, detail: { paths: diff.map(({ path }) => path) } };
    await insertAudit(tx, [auditEvent(caller, after ? 'policy.put' : 'policy.delete', name, more)]);
  }
  return planned;
}
