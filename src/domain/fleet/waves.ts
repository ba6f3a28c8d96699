import type { Labels } from '../document.ts';
import type { Condition } from '../protocol.ts';
import type { Health, RolloutPolicy } from '../resources.ts';
import { matches, parseSelector } from './selector.ts';

/** Gives a cluster's wave: the first that matches, or one past the last. */
export function waveFinder(policy: RolloutPolicy | null): (labels: Labels | undefined) => number {
  const selectors = (policy?.waves ?? []).map((wave) => parseSelector(wave.selector));
  return (labels) => {
    const wave = selectors.findIndex((selector) => matches(selector, labels));
    return wave === -1 ? selectors.length : wave;
  };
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
