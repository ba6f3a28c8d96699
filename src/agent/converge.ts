import { sameJson } from '../domain/json.ts';
import type { Bundle } from '../domain/protocol.ts';
import { mustWaitForWindow, refusals } from './apply/guard.ts';
import { differing, objectsOf, plan, type Step } from './apply/plan.ts';
import { rehearse, write } from './apply/write.ts';
import type { KubeClient } from './kube/client.ts';
import type { Snapshot } from './kube/snapshot.ts';
import { log } from './log.ts';
import { CHECKED, observedIn } from './observe.ts';
import type { Problem } from './problem.ts';
import type { State, StateStore } from './state.ts';
import { markOperators } from './status/operators.ts';

export interface Context {
  kube: KubeClient;
  snapshot: Snapshot;
  /** Changed in place, one top-level field at a time. */
  state: State;
  store: StateStore;
}

export interface Outcome {
  /** Of the newest bundle. */
  steps: Step[];
  problems: Problem[];
  waitsForWindow?: boolean;
  undidDrift?: boolean;
}

const problemsOf = (steps: Step[]): Problem[] => steps.flatMap(({ problem }) => problem ?? []);

function noteWrites({ snapshot, state }: Context, steps: Step[], replaced: boolean): void {
  const written = differing(steps).map(({ ref }) => ref);
  state.lastWriteAt = Date.now();
  state.marks = { ...state.marks, ...markOperators(snapshot, written, replaced, state.lastWriteAt) };
}

function promote(state: State, bundle: Bundle): void {
  const before = objectsOf(state.applied);
  const former = [...objectsOf(bundle)].flatMap(([key, { object }]) => {
    const previous = before.get(key)?.object;
    const kept = sameJson(previous, object) ? state.former?.[key] : previous;
    return kept ? [[key, kept]] : [];
  });
  Object.assign(state, { applied: bundle, pending: undefined, begun: undefined, former: Object.fromEntries(former) });
  log('info', `The cluster matches revision ${bundle.revision}`);
}

/** The revision was checked when it was new, and the cluster's straying from it is no reason to check it again. */
async function undoDrift(context: Context, bundle: Bundle): Promise<Outcome> {
  const { kube, snapshot } = context;
  const steps = plan(bundle, snapshot);
  if (bundle.mode === 'enforce') {
    await rehearse(kube, snapshot, steps);
    if (differing(steps).length > 0) noteWrites(context, steps, false);
    await write(kube, snapshot, steps, false);
  }
  return { steps, problems: problemsOf(steps), undidDrift: steps.some(({ state }) => state === 'Applied') };
}

/** Gives the problems that are not any one step's. */
async function applyNew(context: Context, steps: Step[]): Promise<Problem[]> {
  const { kube, snapshot, state, store } = context;
  await rehearse(kube, snapshot, steps);
  // Nothing is written unless everything can be. A MachineSet that is gone holds up nothing but itself.
  const blocked = problemsOf(steps).some(({ reason }) => reason !== 'ObjectMissing');
  if (blocked || differing(steps).length === 0) return [];
  const begun = { ...state, begun: true };
  noteWrites({ ...context, state: begun }, steps, state.applied !== undefined);
  const unsaved = await store.save(begun);
  if (unsaved.length > 0) return unsaved;
  Object.assign(state, begun);
  await write(kube, snapshot, steps, true);
  return [];
}

async function advance(context: Context, bundle: Bundle): Promise<Outcome> {
  const { snapshot, state } = context;
  const steps = plan(bundle, snapshot, state.applied);
  const problems = snapshot.problems(CHECKED);
  if (bundle.mode === 'enforce') {
    if (problems.length === 0) problems.push(...refusals(bundle, observedIn(snapshot), state.applied));
    if (problems.length === 0 && differing(steps).length > 0 && mustWaitForWindow(bundle, state.applied, new Date())) {
      return { steps, problems, waitsForWindow: true };
    }
    if (problems.length === 0) problems.push(...(await applyNew(context, steps)));
    for (const step of differing(steps)) step.state = 'Skipped';
  }
  problems.push(...problemsOf(steps));
  if (problems.length === 0 && differing(steps).length === 0) promote(state, bundle);
  return { steps, problems };
}

/** Moves the cluster to the newest bundle where that is safe, and otherwise holds it at the applied one. */
export async function converge(context: Context): Promise<Outcome> {
  const { state } = context;
  const { applied, pending } = state;
  if (!pending) return applied ? undoDrift(context, applied) : { steps: [], problems: [] };
  const outcome = await advance(context, pending);
  const refused = state.pending && pending.mode === 'enforce' && !outcome.waitsForWindow;
  if (!refused || !applied || state.begun) return outcome;
  const held = await undoDrift(context, applied);
  return { ...outcome, problems: [...outcome.problems, ...held.problems], undidDrift: held.undidDrift };
}
