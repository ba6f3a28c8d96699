import type { Labels } from '../cluster/document.ts';
import { matches, parseSelector } from '../cluster/selector.ts';
import type { Health } from '../model/constants.ts';
import type { Condition } from '../model/objects.ts';
import type { Approval } from '../model/policies.ts';
import type { RolloutPolicy } from '../model/profiles.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import type { Wait } from './state.ts';

/** Gives a cluster's wave: the first that matches, or one past the last. */
export function waveFinder(policy: RolloutPolicy | null): (labels: Labels | undefined) => number {
  const selectors = (policy?.waves ?? []).map((wave) => parseSelector(wave.selector));
  return (labels) => {
    const wave = selectors.findIndex((selector) => matches(selector, labels));
    return wave === -1 ? selectors.length : wave;
  };
}

type Approvable = Pick<StoredRollout, 'approvals' | 'urgent' | 'policy'>;

export function approvalsOfWave(
  { policy, approvals }: Approvable,
  wave: number,
): { required: number; given: Approval[] } {
  const given = approvals.given.filter((approval) => approval.wave === wave);
  return { required: Math.max(policy?.waves[wave]?.approvals ?? 0, approvals.asked?.[wave] ?? 0), given };
}

/** A policy that asks for no more than this many approvals adds nothing to the wave. */
export function coveredApprovals(rollout: Approvable, wave: number): number {
  return Math.max(rollout.approvals.ofPlan ?? 0, approvalsOfWave(rollout, wave).required);
}

/** The most that any wave asks for before a cluster with these labels is reached. */
export function approvalsBefore(policy: RolloutPolicy | null, labels: Labels): number {
  const waves = policy?.waves.slice(0, waveFinder(policy)(labels) + 1) ?? [];
  return Math.max(0, ...waves.map(({ approvals = 0 }) => approvals));
}

export function missingApprovals(rollout: Approvable, wave: number): number {
  const { required, given } = approvalsOfWave(rollout, wave);
  return rollout.urgent ? 0 : Math.max(0, required - given.length);
}

/** What a cluster of this wave waits for, if that or an earlier wave lacks an approval. */
export function approvalWait(rollout: Approvable, wave: number): Wait | undefined {
  const first = rollout.policy?.waves.findIndex((_, each) => missingApprovals(rollout, each) > 0) ?? -1;
  if (first < 0 || wave < first) return undefined;
  return { held: 'wave', message: `It waits for the approval of wave ${first + 1}`, endsBy: 'person' };
}

/** The wave that can be approved now. */
export function awaitedWave(
  rollout: Approvable & Pick<StoredRollout, 'state' | 'resumesBackward' | 'awaitsApproval'>,
): number | null {
  const { state, resumesBackward, awaitsApproval } = rollout;
  const goesForward = state === 'running' || (state === 'paused' && !resumesBackward);
  return goesForward && awaitsApproval !== null && missingApprovals(rollout, awaitsApproval) > 0
    ? awaitsApproval
    : null;
}

export function conditionStatus(conditions: readonly Condition[], type: string): Condition['status'] | undefined {
  return conditions.find((condition) => condition.type === type)?.status;
}

export function healthOf(conditions: readonly Condition[]): Health {
  const [available, degraded, progressing] = ['Available', 'Degraded', 'Progressing'].map((type) =>
    conditionStatus(conditions, type),
  );
  if (available === 'False') return 'unavailable';
  if (degraded === 'True') return 'degraded';
  if (progressing === 'True') return 'progressing';
  return available === 'True' && degraded !== 'Unknown' && progressing !== 'Unknown' ? 'healthy' : 'unknown';
}
