// Reads and writes policies, and finds the stored clusters that break their rules.

import type { ClusterStatus, Page, Policy, PolicySpec, Preview, WrittenPolicy } from '../../contract/index.ts';
import type { Precondition } from '../../domain/changes/change.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import { takesSlot } from '../../domain/delivery/limits.ts';
import type { NamedPolicy } from '../../domain/model/policies.ts';
import { applies } from '../../domain/policies/policy.ts';
import { type Breach, breachesOf, type PolicyRules } from '../../domain/policies/require.ts';
import { selectorOf } from '../../domain/profiles/catalog.ts';
import { inBatchesThatFit, namesMatchingAny } from '../../store/cluster-rows.ts';
import { findSlotOccupants, listPolicies } from '../../store/delivery.ts';
import { listEffectiveDocuments } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { authorise, type Caller } from '../access/caller.ts';
import type { PlannedPolicy } from '../changes/policies.ts';
import { submitChanges } from '../changes/submit.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';

/** The stored clusters within `scope` that break the policy's rules, by name. */
export async function findViolations(
  db: Db,
  policy: PolicyRules,
  scope: Selector,
): Promise<{ cluster: string; breaches: Breach[] }[]> {
  const found: { cluster: string; breaches: Breach[] }[] = [];
  const selector = [...selectorOf(policy), ...scope];
  const names = policy.require?.length ? await namesMatchingAny(db, [selector]) : [];
  for await (const batch of inBatchesThatFit(db, names)) {
    for (const { cluster, document } of await listEffectiveDocuments(db, selector, batch)) {
      const breaches = breachesOf(policy, cluster, document);
      if (breaches.length > 0) found.push({ cluster, breaches });
    }
  }
  return found;
}

/** The rules that a cluster's newest revision breaks, by the policies as they are now. */
export async function findBrokenRules(
  db: Db,
  { name, labels }: { name: string; labels: Labels },
): Promise<ClusterStatus['brokenRules']> {
  const policies = (await listPolicies(db)).filter((policy) => policy.require?.length && applies(policy, [labels]));
  const [stored] = policies.length > 0 ? await listEffectiveDocuments(db, [], [name]) : [];
  if (!stored) return [];
  return policies.flatMap((policy) =>
    breachesOf(policy, name, stored.document).map(({ requirement, fault }) => ({
      policy: policy.name,
      ...requirement,
      fault,
    })),
  );
}

/** A token with a selector reads every policy, since any may bind it, but the status lists only its own clusters. */
async function withStatus(hub: Hub, caller: Caller, policies: readonly NamedPolicy[]): Promise<Policy[]> {
  const clusters = await findSlotOccupants(hub.store.db, caller.scope);
  return policies.map((policy) => ({
    ...policy,
    status: { disrupted: clusters.filter((cluster) => takesSlot(policy, cluster)).map(({ name }) => name) },
  }));
}

async function withViolations(hub: Hub, caller: Caller, stored: NamedPolicy): Promise<Policy> {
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
  return withViolations(hub, caller, policy);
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

export async function putPolicy(
  hub: Hub,
  { caller, dryRun = false, ...request }: PolicyWrite,
  spec: PolicySpec,
): Promise<{ created: boolean; policy: WrittenPolicy }> {
  const change = { kind: 'Policy', ...request, action: 'put', spec } as const;
  const { policies, noLongerWaiting } = await submitChanges(hub, { caller, changes: [change], dryRun });
  if (!dryRun) hub.nudgeRollouts();
  const { before, after, diff } = policies[0] as PlannedPolicy;
  const policy = await withViolations(hub, caller, after as NamedPolicy);
  return { created: !before, policy: { ...policy, dryRun, changed: diff.length > 0, diff, preview: noLongerWaiting } };
}

/** Returns the waiting changes that the policy no longer holds back. */
export async function removePolicy(hub: Hub, { caller, dryRun, ...request }: PolicyWrite): Promise<Preview> {
  const change = { kind: 'Policy', ...request, action: 'delete' } as const;
  const { noLongerWaiting } = await submitChanges(hub, { caller, changes: [change], dryRun });
  if (!dryRun) hub.nudgeRollouts();
  return noLongerWaiting;
}
