import type { NamedPolicy } from '../model/policies.ts';

export interface ActiveFreeze {
  policy: NamedPolicy;
  reason: string;
  until: string;
}

/**
 * The freezes that hold a cluster under all of these policies from `time` on, without a gap. The first is in force at
 * `time`, each of the others overlaps or touches the one before it, and the last gives the end. Empty if none is in force.
 */
export function freezesFrom(policies: readonly NamedPolicy[], time: string): ActiveFreeze[] {
  const longestFirst = policies
    .flatMap((policy) =>
      (policy.freezes ?? []).map(({ from, to, reason }) => ({
        policy,
        reason,
        from: Date.parse(from),
        to: Date.parse(to),
      })),
    )
    .sort((a, b) => b.to - a.to);
  const inForceAt = (at: number): (typeof longestFirst)[number] | undefined =>
    longestFirst.find(({ from, to }) => from <= at && at < to);
  const chain: ActiveFreeze[] = [];
  for (let freeze = inForceAt(Date.parse(time)); freeze; freeze = inForceAt(freeze.to)) {
    chain.push({ policy: freeze.policy, reason: freeze.reason, until: new Date(freeze.to).toISOString() });
  }
  return chain;
}
