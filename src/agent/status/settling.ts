// Whether an object's own controller is done with it. The bundle's `handling` says what to look for.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { allOf, describeRef } from '../../domain/cluster/refs.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { enactingNodes } from '../../domain/hosts/undo.ts';
import { integerAt, listAt, objectsAt, textAt } from '../../domain/json/value.ts';
import type { Read } from '../../domain/kinds/agent-kind.ts';
import type { Handling } from '../../domain/model/objects.ts';
import { type ApplyStep, isDone } from '../apply/step.ts';
import { shorten } from '../diagnostics.ts';
import type { Enactment, HostStates } from '../kube/hosts.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import type { OperatorHealth } from './operators.ts';
import { conditionOf } from './pools.ts';

/** Why an object is not done. */
interface Unsettled {
  cause: string;
  hasFailed?: boolean;
  since?: string;
}

/** Whether NMState is still working on the policy. Its webhook refuses an edit of the spec until that ends. */
export function isInProgress(policy: KubeObject): boolean {
  const statusOf = (type: string): unknown => conditionOf(policy, type)?.status;
  const hasNoStatus = objectsAt(policy, 'status', 'conditions').length === 0;
  return hasNoStatus || statusOf('Progressing') === 'True' || statusOf('Available') === 'Unknown';
}

/**
 * Why the nodes do not have an NMState policy yet. The policy's own `Available` cannot tell: it names no generation,
 * leaves out nodes that are not ready, and is True where no node matches.
 */
export function byEnactments(policy: KubeObject, { nodes, enactments }: HostStates): Unsettled | undefined {
  const generation = integerAt(policy, 'metadata', 'generation');
  const selected = enactingNodes(policy, nodes).map(({ name }): Enactment & { name: string } => {
    const enactment = enactments.get(`${name}.${policy.metadata.name}`);
    return { name, ...(enactment?.generation === generation && enactment) };
  });
  if (selected.length === 0) return { cause: 'its nodeSelector matches no node' };
  // The others abort once one has failed, and only that one has the error.
  const failed = selected.find(({ state }) => state === 'Failing') ?? selected.find(({ state }) => state === 'Aborted');
  if (failed) return { cause: `on ${failed.name}: ${failed.message}`, hasFailed: true, since: failed.since };
  const awaited = selected.filter(({ state }) => state !== 'Available').map(({ name }) => name);
  if (awaited.length > 0) return { cause: `it waits for ${someOf(awaited)}` };
  return isInProgress(policy) ? { cause: 'it is still in progress' } : undefined;
}

type Settles = NonNullable<Handling['settles']>;

function byStatus(
  live: KubeObject,
  { condition = [], absent = [], equal = [], failure }: Settles,
): Unsettled | undefined {
  const newest = objectsAt(live, 'status', 'conditions').at(-1);
  const since = textAt(newest, 'lastTransitionTime');
  if (failure && newest?.type === failure && newest.status === 'True')
    return { cause: textAt(newest, 'message') ?? failure, hasFailed: true, since };
  const observed = integerAt(live, 'status', 'observedGeneration') ?? Infinity;
  if (observed < (integerAt(live, 'metadata', 'generation') ?? 0))
    return { cause: 'its controller has not seen the last write' };
  const isTrue = (type: string): boolean => conditionOf(live, type)?.status === 'True';
  const wrong = [condition].flat().find((type) => !isTrue(type)) ?? absent.find(isTrue);
  if (wrong) {
    const message = textAt(conditionOf(live, wrong), 'message');
    return {
      cause: `its condition ${wrong} is ${isTrue(wrong) ? 'True' : 'not True'}${message ? ` (${message})` : ''}`,
    };
  }
  const counts = equal.map(
    (field) => listAt(live, ...field.split('.'))?.length ?? integerAt(live, ...field.split('.')) ?? 0,
  );
  if (new Set(counts).size > 1) return { cause: equal.map((field, i) => `${field} is ${counts[i]}`).join(' and ') };
  return undefined;
}

/** The per-node states name no generation, so just after a write they may still be from before it. */
function byNodeStates(live: KubeObject, { each }: Settles, read: Read, isRecent: boolean): Unsettled | undefined {
  if (!each) return undefined;
  const at = (object: unknown, field = ''): string | undefined => textAt(object, ...field.split('.'));
  const { field, done, failed, anyOf } = each;
  const states = objectsAt(read(allOf(each)), 'items').filter(
    (state) => !anyOf || at(state, anyOf.field) === at(live, anyOf.equals),
  );
  const failure = failed && states.find((state) => at(state, field) === failed);
  if (failure) return { cause: `on ${at(failure, 'metadata.name')}: ${at(failure, each.message)}`, hasFailed: true };
  const busy = states.filter((state) => at(state, field) !== done);
  if (busy.length > 0 && (!anyOf || busy.length === states.length))
    return { cause: `it waits for ${someOf(busy.map((state) => `${at(state, 'metadata.name')}`))} to be ${done}` };
  if (states.length === 0 && !anyOf) return { cause: `no node has a ${each.kind}` };
  return isRecent ? { cause: 'the nodes may not have seen the last write' } : undefined;
}

export function objectHealth(
  steps: readonly ApplyStep[],
  { object: read, hosts }: Snapshot,
  isRecent: boolean,
): Pick<OperatorHealth, 'degraded' | 'progressing'> {
  const health: Pick<OperatorHealth, 'degraded' | 'progressing'> = { degraded: [], progressing: [] };
  for (const { ref, rule, state, leaves } of steps) {
    const [{ settles, enactedOnHosts } = {}, live, key] = [rule.handling, read(ref), describeRef(ref)];
    if (!live) continue;
    const isWritten = !leaves && isDone({ state });
    // A policy that waits may be waiting for its own undo, which can fail.
    const unsettled = enactedOnHosts
      ? (isWritten || state === 'Waiting') &&
        (hosts.problem ? { cause: hosts.problem.message } : byEnactments(live, hosts))
      : isWritten && settles && (byStatus(live, settles) ?? byNodeStates(live, settles, read, isRecent));
    const { cause, hasFailed, since }: Partial<Unsettled> = unsettled || {};
    if (hasFailed)
      health.degraded.push({ reason: 'ObjectFailed', message: shorten(`${key} has failed: ${cause}`), key, since });
    else if (cause)
      health.progressing.push({ reason: 'ObjectNotSettled', message: shorten(`${key} is not done: ${cause}.`) });
  }
  return health;
}
