// What applying a revision and undoing drift share: the context of a pass, what it records of its writes, and when it
// pauses the pools. apply/pause.ts says why the pools are paused, and how.
import type { Permit, PermitRequest } from '../contract/protocol.ts';
import { describeRef, POOLS } from '../domain/cluster/refs.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { MACHINE_CONFIG } from '../domain/kinds/agent-registry.ts';
import { liftPause, notePausedWrites, pausedByUs, pausePools, stillRendering, unpausedPools } from './apply/pause.ts';
import { type ApplyStep, differing, forNodes } from './apply/step.ts';
import type { SyncProblem } from './diagnostics.ts';
import type { KubeClient } from './kube/client.ts';
import type { Snapshot } from './kube/snapshot.ts';
import type { State, StateStore } from './state.ts';
import { markOperators, nodesAreDone } from './status/operators.ts';
import { poolsIn } from './status/pools.ts';
import { beginRollout } from './status/rollouts.ts';

export type AskHub = (request: PermitRequest) => Promise<Permit>;

export interface PassContext {
  kube: KubeClient;
  snapshot: Snapshot;
  /** Changed in place, one top-level field at a time. */
  state: State;
  store: StateStore;
  settleMs: number;
  mayPausePools: boolean;
  /** Absent where the bundle comes from a file. */
  askHub?: AskHub;
  /** Set by a pass that was refused a permit, or could not ask for one. */
  awaitsPermit?: Permit['wait'];
}

export interface Outcome {
  /** The steps of the newest bundle. */
  steps: ApplyStep[];
  problems: SyncProblem[];
  /** Why the newest bundle is held back on purpose. */
  waiting?: Cause;
  /** Why drift is left as it is. */
  driftHeld?: Cause[];
  undidDrift?: boolean;
  /** The pools were paused just now, and the next pass writes. */
  hasPaused?: boolean;
}

/**
 * Records in the state, just before the writes, how the operators and pools stand, so that their reaction can be told
 * later.
 */
export function noteWrites(
  { snapshot, state }: PassContext,
  steps: ApplyStep[],
  { revision, replaced, reboots }: { revision: number; replaced: boolean; reboots: boolean },
): void {
  const [at, onNodes] = [Date.now(), forNodes(steps)];
  const operators = differing(steps).flatMap(({ rule }) => rule.operators);
  // The pools show no reaction to a write that gives them no new config, so none is awaited.
  const rolls = reboots || onNodes.some(({ rule }) => rule.handling);
  const concerned = [...operators.filter((name) => name !== MACHINE_CONFIG), ...(rolls ? [MACHINE_CONFIG] : [])];
  state.lastWriteAt = at;
  state.marks = { ...state.marks, ...markOperators(snapshot.object, concerned, replaced, at) };
  if (reboots || onNodes.length > 0)
    state.own = beginRollout(state.own, poolsIn(snapshot.object), { revision, disrupts: reboots, at });
  if (onNodes.length > 0 && pausedByUs(snapshot).length > 0)
    state.pausedWrites = notePausedWrites(snapshot, onNodes, state.pausedWrites, at);
}

/** Saves the steps' original values in the state: as `remembered` before the writes, and as `settled` after them. */
export function keepOriginals(
  { snapshot, state }: PassContext,
  steps: ApplyStep[],
  which: 'remembered' | 'settled',
): void {
  const entries = steps.flatMap(({ ref, originals }) => {
    const kept = originals?.[which];
    const uid = kept?.created && which === 'settled' ? snapshot.object(ref)?.metadata.uid : kept?.uid;
    return kept ? [[describeRef(ref), { ...kept, uid }]] : [];
  });
  state.originals = { ...state.originals, ...Object.fromEntries(entries) };
}

export const nodesDoneIn = ({ snapshot, state, settleMs }: PassContext): boolean =>
  snapshot.problems([POOLS]).length === 0 && nodesAreDone(snapshot.object, state.marks ?? {}, Date.now() - settleMs);

/**
 * Pauses the pools if several writes change the nodes. Returns undefined where the writes may go ahead. The first pause
 * ends the pass, so that the hub hears of it before anything is written.
 */
export async function pauseFor(context: PassContext, steps: ApplyStep[]): Promise<Omit<Outcome, 'steps'> | undefined> {
  const { kube, snapshot, mayPausePools } = context;
  if (!mayPausePools || forNodes(steps).length < 2) return undefined;
  const unread = snapshot.problems([POOLS]);
  if (unread.length > 0) return { problems: unread };
  if (unpausedPools(snapshot).length === 0) return undefined;
  const isFirst = pausedByUs(snapshot).length === 0;
  const problems = await pausePools(kube, snapshot);
  return isFirst || problems.length > 0 ? { problems, hasPaused: !problems.some(({ lasting }) => lasting) } : undefined;
}

/**
 * Lifts the agent's pause of the pools, in any mode and also after a restart. The pause stays while a change is half
 * written, even under a hold, since no plan has shown what that half does to the nodes. `endsSoon` says that the pause
 * only awaits time.
 */
export async function endPause(
  { kube, snapshot, state, settleMs }: PassContext,
  outcome: Outcome,
): Promise<{ problems: SyncProblem[]; endsSoon: boolean }> {
  if (snapshot.problems([POOLS]).length > 0) return { problems: [], endsSoon: false };
  if (outcome.hasPaused) return { problems: [], endsSoon: true };
  const isUnwritten = ({ changesNodes, state: reached, rule }: ApplyStep): boolean =>
    Boolean(changesNodes ?? rule.handling?.reachesNodes) && ['Differs', 'Failed', 'Skipped'].includes(reached);
  const writes = pausedByUs(snapshot).length > 0 ? state.pausedWrites : undefined;
  if (writes && state.begun && outcome.steps.some(isUnwritten)) return { problems: [], endsSoon: false };
  state.pausedWrites = writes && stillRendering(writes, snapshot, settleMs, Date.now());
  return state.pausedWrites
    ? { problems: [], endsSoon: true }
    : { problems: await liftPause(kube, snapshot), endsSoon: false };
}
