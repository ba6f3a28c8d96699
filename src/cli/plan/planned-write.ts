import type { Change, Impact, Preview, WriteOptions } from '../../client/index.ts';
import type { PlacedFinding } from '../output/findings.ts';
import type { Reach, Waits } from '../output/preview.ts';

export type Why = Pick<WriteOptions, 'reason' | 'commit'>;

export interface Sent {
  /** Printed after the action. */
  remark?: string;
  waiting?: Waits;
}

/** What a write would do, and how to make exactly that write. */
export interface PlannedWrite {
  /** `cluster/prod-1` */
  id: string;
  action: 'created' | 'configured' | 'deleted' | 'unchanged';
  /** The revision that it builds on; 0 where there is none. */
  base: number;
  diff: Change[];
  impact?: Impact;
  warnings: PlacedFinding[];
  /** For a profile: what happens to its clusters. */
  clusters?: Reach;
  /** For a policy: the changes that it no longer holds back. */
  released?: Reach;
  outstanding?: Preview['outstanding'];
  waiting?: Waits;
  /** Printed after the action when there is nothing to write. */
  remark?: string;
  /** Fails with 412 if the object has changed since the plan. */
  send(why: Why): Promise<Sent | undefined>;
}

export function actionOf(changed: boolean, base: number): PlannedWrite['action'] {
  if (!changed) return 'unchanged';
  return base === 0 ? 'created' : 'configured';
}

export function isChange({ action }: PlannedWrite): boolean {
  return action !== 'unchanged';
}
