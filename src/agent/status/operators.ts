import type { KubeObject } from '../../domain/document.ts';
import { KINDS, type Ref } from '../../domain/install/kinds.ts';
import { CLOUD_OPERATORS, NETWORK_OPERATORS, OPERATORS, SOURCE_NAMESPACE } from '../../domain/install/refs.ts';
import { type JsonObject, valueAt } from '../../domain/json.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { listAt } from '../observe.ts';
import { shorten } from '../problem.ts';
import type { Mark } from '../state.ts';

/** One cause of a condition. */
export interface Cause {
  reason: string;
  message: string;
}

export interface OperatorHealth {
  unavailable: Cause[];
  progressing: Cause[];
  degraded: Cause[];
  /** Degraded since before a new revision that they have yet to react to. */
  undecided: Cause[];
}

const FOLDED = ['Available', 'Progressing', 'Degraded'];

function conditionOf(operator: KubeObject, type: string): JsonObject | undefined {
  return listAt(operator, 'status', 'conditions').find((condition) => condition.type === type);
}

/** The machine-config operator shows a reboot of the nodes in its lines about each pool, not as Progressing. */
function poolLines(operator: KubeObject): string[] {
  return Object.entries(valueAt(operator, ['status', 'extension']) ?? {}).map(([pool, line]) => `${pool}: ${line}`);
}

/** Changes when the operator reacts. Comparing it needs no agreement between the operator's clock and ours. */
function fingerprint(operator: KubeObject): string {
  const conditions = FOLDED.map((type) => conditionOf(operator, type));
  return [...conditions.map((one) => `${one?.status} ${one?.lastTransitionTime}`), ...poolLines(operator)].join();
}

function readersOf({ kind, namespace }: Ref): string[] {
  if (kind === KINDS.network || kind === KINDS.operatorNetwork) return NETWORK_OPERATORS;
  return kind === KINDS.infrastructure || namespace === SOURCE_NAMESPACE ? CLOUD_OPERATORS : [];
}

/** To be taken just before `written` is written. */
export function markOperators(snapshot: Snapshot, written: Ref[], replaced: boolean, at: number): Record<string, Mark> {
  const concerned = new Set(written.flatMap(readersOf));
  const marks = OPERATORS.flatMap((ref) => {
    const operator = concerned.has(ref.name) && snapshot.object(ref);
    return operator ? [[ref.name, { conditions: fingerprint(operator), at, replaced }]] : [];
  });
  return Object.fromEntries(marks);
}

/** An operator that shows no reaction to a write counts as settled only for marks made before `settledBefore`. */
export function operatorHealth(snapshot: Snapshot, marks: Record<string, Mark>, settledBefore: number): OperatorHealth {
  const health: OperatorHealth = { unavailable: [], progressing: [], degraded: [], undecided: [] };
  for (const ref of OPERATORS) {
    const operator = snapshot.object(ref);
    if (!operator) continue;
    const cause = (reason: string, text: string): Cause => ({
      reason,
      message: shorten(`ClusterOperator ${ref.name} ${text}`),
    });
    const causes = (type: string, status: string, reason: string): Cause[] => {
      const condition = conditionOf(operator, type);
      const why = [condition?.reason, condition?.message].filter(Boolean).join(': ');
      return condition?.status === status ? [cause(reason, `has ${type}=${status}${why && ` (${why})`}.`)] : [];
    };
    const mark = marks[ref.name];
    const stale = mark && mark.at > settledBefore && mark.conditions === fingerprint(operator);
    const updating = poolLines(operator).filter((line) => line.includes('nodes are updating'));
    health.unavailable.push(...causes('Available', 'False', 'OperatorUnavailable'));
    health[stale && mark.replaced ? 'undecided' : 'degraded'].push(...causes('Degraded', 'True', 'OperatorDegraded'));
    health.progressing.push(
      ...causes('Progressing', 'True', 'OperatorProgressing'),
      ...updating.map((line) => cause('NodesUpdating', `reports ${line}.`)),
      ...(stale ? [cause('AwaitingOperator', 'has not reacted to the last write yet.')] : []),
    );
  }
  return health;
}
