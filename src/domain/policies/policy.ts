// A *policy* is a company's own terms for the clusters that its selector matches: rules that their documents must keep
// (require.ts), approvals that changes need, freezes, and a limit on how many reboot at once. This file says which
// policies apply, which changes of a policy loosen it, and which freezes are in force.

import type { ClusterDocument, Labels } from '../cluster/document.ts';
import { implies, matches } from '../cluster/selector.ts';
import { omit, sameJson } from '../json/value.ts';
import type { NamedPolicy, PolicySpec } from '../model/policies.ts';
import { selectorOf } from '../profiles/catalog.ts';

/** Whether the policy selects the cluster. `labels` are that cluster's labels at different times. */
export function applies(policy: PolicySpec, labels: readonly Labels[]): boolean {
  return labels.some((each) => matches(selectorOf(policy), each));
}

/** The policies that ask for approvals, with the one that asks the most first. */
export function approvalPolicies(policies: readonly NamedPolicy[]): NamedPolicy[] {
  return policies.filter(({ approvals }) => approvals).sort((a, b) => (b.approvals ?? 0) - (a.approvals ?? 0));
}

/** The policy that asks the most approvals for a cluster with any of these labels. */
export function strictestApprovalPolicy(
  policies: readonly NamedPolicy[],
  labels: readonly Labels[],
): NamedPolicy | undefined {
  return approvalPolicies(policies).find((policy) => applies(policy, labels));
}

export function sameExceptPausedAndMode(before: ClusterDocument, after: ClusterDocument): boolean {
  return sameJson(omit({ ...before }, ['paused', 'mode']), omit({ ...after }, ['paused', 'mode']));
}

/** Whether the change pauses the cluster or starts observe mode, and does nothing else. */
export function onlyPausesOrObserves(before: ClusterDocument, after: ClusterDocument): boolean {
  const paused = Number(Boolean(after.paused)) - Number(Boolean(before.paused));
  const observed = Number(after.mode === 'observe') - Number(before.mode === 'observe');
  return paused >= 0 && observed >= 0 && paused + observed > 0 && sameExceptPausedAndMode(before, after);
}

/** Whether `after` may let through something that `before` stops from now on. A reworded rule counts as dropped. */
export function weakens(before: PolicySpec, after: PolicySpec | undefined, now: Date): boolean {
  if (!after || !implies(selectorOf(before), selectorOf(after))) return true;
  if ((after.approvals ?? 0) < (before.approvals ?? 0)) return true;
  if ((after.maxDisrupted ?? Infinity) > (before.maxDisrupted ?? Infinity)) return true;
  if (before.require?.some(({ rule }) => !after.require?.some((kept) => kept.rule === rule))) return true;
  return (before.freezes ?? []).some(({ from, to }) => {
    const [start, end] = [Math.max(Date.parse(from), now.getTime()), Date.parse(to)];
    return start < end && !after.freezes?.some((kept) => Date.parse(kept.from) <= start && Date.parse(kept.to) >= end);
  });
}

/** Whether `after` lifts the default limit on reboots from clusters that `before` left under it. */
export function raisesDefaultLimit(before: PolicySpec | undefined, after: PolicySpec, defaultLimit: number): boolean {
  if ((after.maxDisrupted ?? 0) <= defaultLimit) return false;
  return before?.maxDisrupted === undefined || !implies(selectorOf(after), selectorOf(before));
}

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
