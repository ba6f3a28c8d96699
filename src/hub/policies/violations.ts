import type { ClusterStatus } from '../../contract/index.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import type { Selector } from '../../domain/cluster/selector.ts';
import { type Breach, breachesOf, type Rulebook } from '../../domain/policies/require.ts';
import { applies, selectionOf } from '../../domain/policies/selection.ts';
import { namesMatchingAny } from '../../store/clusters.ts';
import { listEffectiveDocuments, listPolicies } from '../../store/policies.ts';
import type { Db } from '../../store/store.ts';
import { inBatchesThatFit } from '../../store/weights.ts';

/** The stored clusters within `scope` that break the policy's rules, by name. */
export async function findViolations(
  db: Db,
  policy: Rulebook,
  scope: Selector,
): Promise<{ cluster: string; breaches: Breach[] }[]> {
  const found: { cluster: string; breaches: Breach[] }[] = [];
  const selector = [...selectionOf(policy), ...scope];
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
