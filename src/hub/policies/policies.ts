import type { Page, Policy, PolicySpec, Preview, WrittenPolicy } from '../../contract/index.ts';
import type { PolicyChange, Precondition } from '../../domain/changes/change.ts';
import { takesPlace } from '../../domain/delivery/limits.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { findRebootingClusters } from '../../store/delivery.ts';
import { listPolicies } from '../../store/policies.ts';
import { authorise } from '../access/actions.ts';
import type { Caller } from '../access/caller.ts';
import type { PlannedPolicy } from '../changes/policies.ts';
import { submitChanges } from '../changes/submit.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';
import { findViolations } from './violations.ts';

/** A limited token reads every policy, since any may bind it, and learns only of its own clusters. */
async function withStatus(hub: Hub, caller: Caller, policies: readonly NamedPolicy[]): Promise<Policy[]> {
  const clusters = await findRebootingClusters(hub.store.db, caller.scope);
  return policies.map((policy) => ({
    ...policy,
    status: { disrupted: clusters.filter((cluster) => takesPlace(policy, cluster)).map(({ name }) => name) },
  }));
}

async function inFull(hub: Hub, caller: Caller, stored: NamedPolicy): Promise<Policy> {
  const [policy] = (await withStatus(hub, caller, [stored])) as [Policy];
  if (!stored.require) return policy;
  const violations = (await findViolations(hub.store.db, stored, caller.scope)).map(({ cluster, breaches }) => ({
    cluster,
    rules: breaches.map(({ requirement }) => requirement.name),
  }));
  return { ...policy, status: { ...policy.status, violations } };
}

export async function getPolicy(hub: Hub, caller: Caller, name: string): Promise<Policy> {
  authorise(caller, 'getPolicy');
  const policy = (await listPolicies(hub.store.db)).find((each) => each.name === name);
  if (!policy) throw notFound('policy', name);
  return inFull(hub, caller, policy);
}

export async function getPolicies(
  hub: Hub,
  caller: Caller,
  { limit, cursor = '' }: PageRequest,
): Promise<Page<Policy>> {
  authorise(caller, 'listPolicies');
  const rest = (await listPolicies(hub.store.db)).filter(({ name }) => name > cursor);
  return readPage(
    limit,
    (size) => withStatus(hub, caller, rest.slice(0, size)),
    ({ name }) => name,
  );
}

interface PolicyWrite extends Precondition {
  name: string;
  caller: Caller;
  dryRun?: boolean;
}

async function submit(
  hub: Hub,
  caller: Caller,
  change: PolicyChange,
  dryRun?: boolean,
): Promise<PlannedPolicy & { preview: Preview }> {
  const { policies, released } = await submitChanges(hub, { caller, changes: [change], dryRun });
  if (!dryRun) hub.nudgeRollouts();
  return { ...(policies[0] as PlannedPolicy), preview: released };
}

export async function putPolicy(
  hub: Hub,
  { caller, dryRun = false, ...request }: PolicyWrite,
  spec: PolicySpec,
): Promise<{ created: boolean; policy: WrittenPolicy }> {
  const { before, after, diff, preview } = await submit(
    hub,
    caller,
    { kind: 'Policy', ...request, action: 'put', spec },
    dryRun,
  );
  const policy = await inFull(hub, caller, after as NamedPolicy);
  return { created: !before, policy: { ...policy, dryRun, changed: diff.length > 0, diff, preview } };
}

/** Gives the changes that it held back. */
export async function removePolicy(hub: Hub, { caller, dryRun, ...request }: PolicyWrite): Promise<Preview> {
  return (await submit(hub, caller, { kind: 'Policy', ...request, action: 'delete' }, dryRun)).preview;
}
