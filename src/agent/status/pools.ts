import { POOLS } from '../../domain/cluster/refs.ts';
import { integerAt, type JsonObject, objectsAt, textAt, valueAt } from '../../domain/json/value.ts';
import type { Cause, Read } from '../../domain/kinds/agent-kind.ts';
import { activeControlPlaneSets } from '../../domain/kinds/infrastructure/writable.ts';

/** How far the nodes of one MachineConfigPool have got. */
export interface PoolStatus {
  name: string;
  state: 'done' | 'updating' | 'paused' | 'degraded';
  /** The rendered config that its nodes are to have. */
  target?: string;
  /** The last rendered config that all of its nodes had. */
  current?: string;
  isPaused: boolean;
  /** Its controller has seen its present spec. */
  isObserved: boolean;
  /** The MachineConfigs that are in only one of `target` and `current`. */
  changedSources: string[];
  /** Why it is degraded, and since when. */
  fault?: { message: string; since?: string };
  nodes: { total: number; updated: number; degraded: number };
}

const FAILURES = ['NodeDegraded', 'RenderDegraded', 'Degraded'];

export function conditionOf(object: unknown, type: string): JsonObject | undefined {
  return objectsAt(object, 'status', 'conditions').find((condition) => condition.type === type);
}

function poolOf(pool: JsonObject): PoolStatus {
  const count = (key: string): number => integerAt(pool, 'status', key) ?? 0;
  const target = textAt(pool, 'spec', 'configuration', 'name');
  const failure = FAILURES.map((type) => conditionOf(pool, type)).find((condition) => condition?.status === 'True');
  const current = textAt(pool, 'status', 'configuration', 'name');
  const [wanted = [], had = []] = ['spec', 'status'].map((section) =>
    objectsAt(pool, section, 'configuration', 'source').map(({ name }) => String(name)),
  );
  const isPaused = valueAt(pool, ['spec', 'paused']) === true;
  const isObserved = count('observedGeneration') >= (integerAt(pool, 'metadata', 'generation') ?? 0);
  // One cordoned node ends Updated=True, although every node has the config.
  const haveConfig =
    conditionOf(pool, 'Updated')?.status === 'True' ||
    (count('machineCount') > 0 && count('updatedMachineCount') === count('machineCount'));
  const done = isObserved && current === target && haveConfig;
  const pending = isPaused ? 'paused' : 'updating';
  return {
    name: textAt(pool, 'metadata', 'name') ?? '',
    state: failure ? 'degraded' : done ? 'done' : pending,
    target,
    current,
    isPaused,
    isObserved,
    changedSources: [...wanted.filter((name) => !had.includes(name)), ...had.filter((name) => !wanted.includes(name))],
    fault: failure && {
      message: [failure.type, failure.reason, failure.message].filter(Boolean).join(': '),
      since: textAt(failure, 'lastTransitionTime'),
    },
    nodes: {
      total: count('machineCount'),
      updated: count('updatedMachineCount'),
      degraded: count('degradedMachineCount'),
    },
  };
}

export const poolsIn = (read: Read): PoolStatus[] => objectsAt(read(POOLS), 'items').map(poolOf);

/** Undefined where the cluster has no pools. */
export function countNodes(pools: readonly PoolStatus[]): PoolStatus['nodes'] | undefined {
  if (pools.length === 0) return undefined;
  const sum = (key: keyof PoolStatus['nodes']): number => pools.reduce((n, { nodes }) => n + nodes[key], 0);
  return { total: sum('total'), updated: sum('updated'), degraded: sum('degraded') };
}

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
