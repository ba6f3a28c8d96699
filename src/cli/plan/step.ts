import type { Change, Impact, ProfilePlan } from '../../client/index.ts';
import type { PlacedFinding } from '../output/findings.ts';

/** What a write would do, and how to make exactly that write. */
export interface Step {
  /** `cluster/prod-1` */
  id: string;
  action: 'created' | 'configured' | 'deleted' | 'unchanged';
  /** The revision that it builds on; 0 where there is none. */
  base: number;
  diff: Change[];
  impact?: Impact;
  warnings: PlacedFinding[];
  /** For a profile: what happens to its clusters. */
  clusters?: ProfilePlan;
  /** Said of it where nothing is written. */
  remark?: string;
  /** Fails with 412 if the object has changed since the plan. Gives a remark on the result. */
  write(): Promise<string | undefined>;
}

export function actionOf(changed: boolean, base: number): Step['action'] {
  if (!changed) return 'unchanged';
  return base === 0 ? 'created' : 'configured';
}

export function isChange({ action }: Step): boolean {
  return action !== 'unchanged';
}
