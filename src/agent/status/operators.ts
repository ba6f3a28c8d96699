import type { KubeObject } from '../../domain/cluster/document.ts';
import type { Ref } from '../../domain/cluster/refs.ts';
import { ownValue, textAt } from '../../domain/json/value.ts';
import type { Cause, Read } from '../../domain/kinds/agent-kind.ts';
import { MACHINE_CONFIG, OPERATORS, operatorRef } from '../../domain/kinds/agent-registry.ts';
import type { Managed } from '../../domain/kinds/bundle.ts';
import { shorten } from '../diagnostics.ts';
import type { OperatorMark } from '../state.ts';
import { conditionOf, type PoolStatus, poolsIn } from './pools.ts';

/**
 * A fault of an operator, a pool or an object. It counts only once it has lasted, since a healthy cluster has brief
 * ones.
 */
export interface HealthFault extends Cause {
  /** The same while the fault lasts, however its message changes. */
  key: string;
  /** When the fault began, by the condition that reports it. */
  since?: string;
}

export interface OperatorHealth {
  unavailable: HealthFault[];
  degraded: HealthFault[];
  progressing: Cause[];
  /** The pools whose nodes are not all updated. */
  updating: Cause[];
  /** The faults of operators that were degraded before a new revision, and have yet to react to it. */
  undecided: Cause[];
}

type Marks = Record<string, OperatorMark>;

const FOLDED = ['Available', 'Progressing', 'Degraded'];

/**
 * A text that changes when the operator reacts. Comparing it needs no agreement between the operator's clock and the
 * agent's.
 */
function fingerprint(operator: KubeObject | undefined): string {
  const conditions = FOLDED.map((type) => conditionOf(operator, type));
  return conditions.map((one) => `${one?.status} ${one?.lastTransitionTime}`).join();
}

/** An operator counts towards the cluster's health only while the cluster manages a kind that it follows. */
export function operatorsOf(...managed: (Pick<Managed, 'handling'> | undefined)[]): Ref[] {
  const names = managed.flatMap((each) => each?.handling ?? []).flatMap(({ operators = [] }) => operators);
  return [...new Set([...OPERATORS.map(({ name }) => name), ...names])].map(operatorRef);
}

/** Records how the `concerned` operators stand. Call it just before a write that they react to. */
export function markOperators(read: Read, concerned: readonly string[], replaced: boolean, at: number): Marks {
  const marks = [...new Set(concerned)].map(operatorRef).flatMap((ref) => {
    const pools = ref.name === MACHINE_CONFIG ? poolsIn(read) : [];
    const targets =
      pools.length > 0 ? Object.fromEntries(pools.map(({ name, target }) => [name, target ?? ''])) : undefined;
    return read(ref) || targets ? [[ref.name, { conditions: fingerprint(read(ref)), targets, at, replaced }]] : [];
  });
  return Object.fromEntries(marks);
}

/** A pool looks done until the change is rendered for it, which gives it a new target. */
function awaitsRender(pools: readonly PoolStatus[], mark: OperatorMark | undefined, settledBefore: number): boolean {
  if (!mark || mark.at <= settledBefore) return false;
  return pools.some(({ name, target }) => ownValue(mark.targets, name) === (target ?? ''));
}

/** Whether every pool has its newest config. That is true too in a cluster without pools. */
export function nodesAreDone(read: Read, marks: Marks, settledBefore: number): boolean {
  const pools = poolsIn(read);
  return pools.every(({ state }) => state === 'done') && !awaitsRender(pools, marks[MACHINE_CONFIG], settledBefore);
}

function poolCause(reason: string, { name, nodes }: PoolStatus, text: string): Cause {
  const progress = `with ${nodes.updated} of ${nodes.total} nodes updated`;
  return { reason, message: shorten(`MachineConfigPool ${name} ${text}, ${progress}.`) };
}

/**
 * Sorts the operators' and pools' conditions. An operator that has not reacted to a write is awaited, unless the write
 * was before `settledBefore`, or the operator is among the `confirmed`, whose work shows in their outputs.
 */
export function operatorHealth(
  read: Read,
  marks: Marks,
  settledBefore: number,
  confirmed: string[],
  operators: readonly Ref[] = OPERATORS,
): OperatorHealth {
  const health: OperatorHealth = { unavailable: [], degraded: [], progressing: [], updating: [], undecided: [] };
  const pools = poolsIn(read);
  const inState = (wanted: PoolStatus['state']): PoolStatus[] => pools.filter(({ state }) => state === wanted);
  for (const ref of operators) {
    const { name } = ref;
    const operator = read(ref);
    const cause = (reason: string, text: string): Cause => ({
      reason,
      message: shorten(`ClusterOperator ${name} ${text}`),
    });
    const faults = (type: string, status: string, reason: string): HealthFault[] => {
      const condition = conditionOf(operator, type);
      if (condition?.status !== status) return [];
      const why = [condition.reason, condition.message].filter(Boolean).join(': ');
      const since = textAt(condition, 'lastTransitionTime');
      return [{ ...cause(reason, `has ${type}=${status}${why && ` (${why})`}.`), key: `${name} ${type}`, since }];
    };
    const mark = marks[name];
    const stale = mark?.targets
      ? awaitsRender(pools, mark, settledBefore)
      : mark && mark.at > settledBefore && mark.conditions === fingerprint(operator);
    const degraded = faults('Degraded', 'True', 'OperatorDegraded');
    if (name === MACHINE_CONFIG) {
      // The operator also reports this for a control plane that is merely slow, which is still progress.
      const timedOut = conditionOf(operator, 'Degraded')?.reason === 'RequiredPoolsFailed';
      if (timedOut && inState('updating').length > 0) health.progressing.push(...degraded.splice(0));
      for (const pool of inState('degraded')) {
        const text = `is degraded (${pool.fault?.message})`;
        degraded.push({ ...poolCause('PoolDegraded', pool, text), key: pool.name, since: pool.fault?.since });
      }
    }
    health.unavailable.push(...faults('Available', 'False', 'OperatorUnavailable'));
    health[stale && mark?.replaced ? 'undecided' : 'degraded'].push(...degraded);
    const awaited = stale && (degraded.length > 0 || !confirmed.includes(name));
    health.progressing.push(
      ...faults('Progressing', 'True', 'OperatorProgressing'),
      ...(awaited ? [cause('AwaitingOperator', 'has not reacted to the last write yet.')] : []),
    );
  }
  health.updating = [
    ...inState('updating').map((pool) => poolCause('NodesUpdating', pool, 'is updating')),
    ...inState('paused').map((pool) => poolCause('PoolPaused', pool, 'is paused and holds a change back')),
  ];
  return health;
}
