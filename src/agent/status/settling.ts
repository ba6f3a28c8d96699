// Whether an object's own controller is done with it, by what the bundle says to look for.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { describeRef } from '../../domain/cluster/kinds.ts';
import { integerAt, objectAt, objectsAt, present, textAt } from '../../domain/json/value.ts';
import type { Read } from '../../domain/kinds/agent-kind.ts';
import type { Handling } from '../../domain/model/objects.ts';
import { type ApplyStep, isDone } from '../apply/plan.ts';
import { shorten } from '../problem.ts';
import type { OperatorHealth } from './operators.ts';
import { conditionOf } from './pools.ts';

/** What the object still waits for. */
function awaited(live: KubeObject, { condition, equal = [] }: NonNullable<Handling['settles']>): string | undefined {
  const observed = integerAt(live, 'status', 'observedGeneration') ?? Infinity;
  if (observed < (integerAt(live, 'metadata', 'generation') ?? 0)) return 'its controller has not seen the last write';
  if (condition && conditionOf(live, condition)?.status !== 'True') return `its condition ${condition} is not True`;
  const counts = equal.map((field) => integerAt(live, ...field.split('.')) ?? 0);
  return new Set(counts).size > 1 ? equal.map((field, i) => `${field} is ${counts[i]}`).join(' and ') : undefined;
}

/** Like an operator that shows no reaction, an object that gets no status is awaited only while the write `isRecent`. */
export function objectHealth(
  steps: readonly ApplyStep[],
  read: Read,
  isRecent: boolean,
): Pick<OperatorHealth, 'degraded' | 'progressing'> {
  const health: Pick<OperatorHealth, 'degraded' | 'progressing'> = { degraded: [], progressing: [] };
  for (const { ref, rule, state, leaves } of steps) {
    const [settles, live, key] = [rule.handling?.settles, read(ref), describeRef(ref)];
    if (!settles || !live || leaves || !isDone({ state })) continue;
    if (!isRecent && !present(objectAt(live, 'status') ?? {})) continue;
    const newest = objectsAt(live, 'status', 'conditions').at(-1);
    const cause = awaited(live, settles);
    if (settles.failure && newest?.type === settles.failure && newest.status === 'True') {
      const message = shorten(`${key} has failed: ${textAt(newest, 'message') ?? settles.failure}`);
      health.degraded.push({ reason: 'ObjectFailed', message, key, since: textAt(newest, 'lastTransitionTime') });
    } else if (cause) health.progressing.push({ reason: 'ObjectNotSettled', message: `${key} is not done: ${cause}.` });
  }
  return health;
}
