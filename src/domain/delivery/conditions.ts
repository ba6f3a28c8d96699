// Reads the conditions that an agent reports: the cluster's health, and whether it is *busy*. A cluster is busy while
// an upgrade or another tool disrupts its nodes, and fleetconf then starts no disruption of its own.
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

/** The reasons of the condition. With `AwaitingProxy`, OpenShift has yet to start the reboot for a new Proxy. */
export type BusyReason = 'Upgrading' | 'UpgradeStuck' | 'OtherRollout' | 'OtherRolloutStuck' | 'AwaitingProxy';

const areNodesStuck = ({ reason }: Busy): boolean => reason.endsWith('Stuck');

/** Undefined while the nodes only wait for the Proxy, since nothing disrupts them yet. */
export function busyCause(busy: Busy | null): 'upgrade' | 'other-tool' | undefined {
  if (!busy || busy.reason === 'AwaitingProxy') return undefined;
  return busy.reason.startsWith('Upgrad') ? 'upgrade' : 'other-tool';
}

/** Reads the busy condition of a report. `before` is what was stored for the previous report. */
export function busyIn(conditions: readonly Condition[], before: Busy | null): Busy | null {
  const found = conditions.find(({ type, status }) => type === CLUSTER_BUSY && status === 'True');
  if (!found) return null;
  const busy = { reason: found.reason ?? '', message: found.message ?? '' };
  // An accepted failure lapses when other work starts, since the nodes are then disrupted again.
  const staysAccepted = before?.accepted && (before.reason === busy.reason || areNodesStuck(busy));
  return staysAccepted ? { ...busy, accepted: true } : busy;
}

/** The wait of a disruption on a busy cluster. A possible fix (`mayFix`) does not wait for nodes that are stuck. */
export function busyWait(busy: Busy | null | undefined, mayFix = false): Wait | undefined {
  if (!busy || (mayFix && (areNodesStuck(busy) || busy.reason === 'AwaitingProxy'))) return undefined;
  const message = `It waits for other work on its nodes. ${busy.message.replace(/\.$/, '')}`;
  return { held: 'cluster-busy', message, endsBy: areNodesStuck(busy) ? 'person' : 'itself' };
}
