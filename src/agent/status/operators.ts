import type { KubeObject } from '../../domain/cluster/document.ts';
import type { Ref } from '../../domain/cluster/kinds.ts';
import { ownValue, textAt } from '../../domain/json/value.ts';
import type { Cause, Read } from '../../domain/kinds/agent-kind.ts';
import { MACHINE_CONFIG, OPERATORS, operatorRef } from '../../domain/kinds/agent-registry.ts';
import type { Managed } from '../../domain/kinds/bundle.ts';
import { shorten } from '../problem.ts';
import type { Mark } from '../state.ts';
import { conditionOf, type Pool, poolsIn } from './pools.ts';

/** It counts only once it has lasted, since a healthy cluster has passing ones. */
export interface Fault extends Cause {
  /** The same while the fault lasts, however its message changes. */
  key: string;
  /** When it began, as its reporter has it. */
  since?: string;
}

export interface OperatorHealth {
  unavailable: Fault[];
  degraded: Fault[];
  progressing: Cause[];
  /** The pools whose nodes are not all updated. */
  updating: Cause[];
  /** Degraded since before a new revision that they have yet to react to. */
  undecided: Cause[];
}

type Marks = Record<string, Mark>;

const FOLDED = ['Available', 'Progressing', 'Degraded'];

/** Changes when the operator reacts. Comparing it needs no agreement between the operator's clock and ours. */
function fingerprint(operator: KubeObject | undefined): string {
  const conditions = FOLDED.map((type) => conditionOf(operator, type));
  return conditions.map((one) => `${one?.status} ${one?.lastTransitionTime}`).join();
}

/** An operator counts towards the cluster's health only while the cluster manages a kind that it follows. */
export function operatorsOf(...managed: (Pick<Managed, 'handling'> | undefined)[]): Ref[] {
  const names = managed.flatMap((each) => each?.handling ?? []).flatMap(({ operators = [] }) => operators);
  return [...new Set([...OPERATORS.map(({ name }) => name), ...names])].map(operatorRef);
}

/** To be taken just before a write that the `concerned` operators react to. */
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
function awaitsRender(pools: readonly Pool[], mark: Mark | undefined, settledBefore: number): boolean {
  if (!mark || mark.at <= settledBefore) return false;
  return pools.some(({ name, target }) => ownValue(mark.targets, name) === (target ?? ''));
}

/** True too where nothing tells of any node. */
export function nodesAreDone(read: Read, marks: Marks, settledBefore: number): boolean {
  const pools = poolsIn(read);
  return pools.every(({ state }) => state === 'done') && !awaitsRender(pools, marks[MACHINE_CONFIG], settledBefore);
}

function poolCause(reason: string, { name, nodes }: Pool, text: string): Cause {
  const progress = `with ${nodes.updated} of ${nodes.total} nodes updated`;
  return { reason, message: shorten(`MachineConfigPool ${name} ${text}, ${progress}.`) };
}

/**
 * An operator that shows no reaction to a write counts as settled only for marks made before `settledBefore`, or
 * where it is among the `confirmed`, whose work shows in their outputs.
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
  const inState = (wanted: Pool['state']): Pool[] => pools.filter(({ state }) => state === wanted);
  for (const ref of operators) {
    const { name } = ref;
    const operator = read(ref);
    const cause = (reason: string, text: string): Cause => ({
      reason,
      message: shorten(`ClusterOperator ${name} ${text}`),
    });
    const faults = (type: string, status: string, reason: string): Fault[] => {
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
      // It also gives up on a control plane that is merely slow.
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
