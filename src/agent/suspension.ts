import type { Condition } from '../contract/protocol.ts';
import { SUSPENSION } from '../domain/cluster/refs.ts';
import { textAt } from '../domain/json/value.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import type { Snapshot } from './kube/snapshot.ts';
import { type SyncProblem, shorten } from './problem.ts';

export interface Suspension {
  /** Why no config may be written, if none may. */
  hold?: Cause;
  /** Present while the cluster is known to be suspended. */
  condition?: Condition;
  problems: SyncProblem[];
}

/** Read after the managed objects, so that a fix that was made after suspending is never seen without the suspension. */
export async function readSuspension(snapshot: Snapshot, before: Suspension): Promise<Suspension> {
  await snapshot.read([SUSPENSION]);
  const [problem] = snapshot.problems([SUSPENSION]);
  if (problem) {
    const hold = before.hold ?? { reason: 'Retrying', message: problem.message };
    return { hold, condition: before.condition, problems: [problem] };
  }
  const configMap = snapshot.object(SUSPENSION);
  if (!configMap) return { problems: [] };
  const condition: Condition = {
    type: 'Suspended',
    status: 'True',
    reason: 'SuspendedInCluster',
    message: shorten(textAt(configMap, 'data', 'reason')?.trim() || 'No reason was given.'),
    lastTransitionTime: textAt(configMap, 'metadata', 'creationTimestamp'),
  };
  const hold = { reason: 'Suspended', message: `Nothing is written until ConfigMap ${SUSPENSION.name} is deleted.` };
  return { hold, condition, problems: [] };
}
