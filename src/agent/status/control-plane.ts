import { integerAt, textAt } from '../../domain/json/value.ts';
import type { Cause, Read } from '../../domain/kinds/agent-kind.ts';
import { activeControlPlaneSets } from '../../domain/kinds/infrastructure/failure-domains.ts';
import { conditionOf } from './pools.ts';

/** The number of control-plane machines that are being replaced. A set with `OnDelete` only waits for a person. */
export function machinesBeingReplaced(read: Read): number {
  return activeControlPlaneSets(read)
    .filter((set) => textAt(set, 'spec', 'strategy', 'type') !== 'OnDelete')
    .filter((set) => conditionOf(set, 'Progressing')?.status === 'True')
    .map((set) => (integerAt(set, 'spec', 'replicas') ?? 0) - (integerAt(set, 'status', 'updatedReplicas') ?? 0))
    .reduce((sum, outdated) => sum + Math.max(1, outdated), 0);
}

/** No pool shows this work, so without it a change of a failure domain would count as settled at once. */
export function controlPlaneProgress(read: Read): Cause[] {
  const message = 'The ControlPlaneMachineSet is replacing control-plane machines.';
  return machinesBeingReplaced(read) > 0 ? [{ reason: 'ControlPlaneUpdating', message }] : [];
}
