// A cluster is busy while an upgrade, or another tool's change, disrupts its nodes. Nothing of ours joins that.
import { CLUSTER_BUSY, type Health } from '../model/constants.ts';
import type { Condition } from '../model/objects.ts';
import type { Busy, Wait } from './state.ts';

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

export const isFailing = (health: Health): boolean => health === 'degraded' || health === 'unavailable';

/** The reasons of the agent's condition. `AwaitingProxy` is a reboot that OpenShift will start at a time of its own. */
export type BusyReason = 'Upgrading' | 'UpgradeStuck' | 'OtherRollout' | 'OtherRolloutStuck' | 'AwaitingProxy';

const isStuck = ({ reason }: Busy): boolean => reason.endsWith('Stuck');

/** Undefined while the nodes only wait for the Proxy, since nothing disrupts them yet. */
export function busyCause(busy: Busy | null): 'upgrade' | 'other-tool' | undefined {
  if (!busy || busy.reason === 'AwaitingProxy') return undefined;
  return busy.reason.startsWith('Upgrad') ? 'upgrade' : 'other-tool';
}

export function busyIn(conditions: readonly Condition[], before: Busy | null): Busy | null {
  const found = conditions.find(({ type, status }) => type === CLUSTER_BUSY && status === 'True');
  if (!found) return null;
  const busy = { reason: found.reason ?? '', message: found.message ?? '' };
  // Once it is under way again, it disrupts nodes again.
  const staysAccepted = before?.accepted && (before.reason === busy.reason || isStuck(busy));
  return staysAccepted ? { ...busy, accepted: true } : busy;
}

/** Nodes that are stuck would never let a fix through if it had to wait for them. */
export function busyWait(busy: Busy | null | undefined, mayFix = false): Wait | undefined {
  if (!busy || (mayFix && (isStuck(busy) || busy.reason === 'AwaitingProxy'))) return undefined;
  const message = `It waits for other work on its nodes. ${busy.message.replace(/\.$/, '')}`;
  return { held: 'cluster-busy', message, endsBy: isStuck(busy) ? 'person' : 'itself' };
}
