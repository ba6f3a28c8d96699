import type { Bundle } from '../contract/protocol.ts';
import { describeRef } from '../domain/cluster/kinds.ts';
import { POOLS } from '../domain/cluster/refs.ts';
import { omit, sameJson } from '../domain/json/value.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { INPUTS, MACHINE_CONFIG } from '../domain/kinds/agent-registry.ts';
import { MAX_UNDONE } from '../domain/model/constants.ts';
import { awaited, rebootsNodes, refusals, withRestored } from './apply/guard.ts';
import { liftPause, notePausedWrites, pausedByUs, pausePools, stillRendering, unpausedPools } from './apply/pause.ts';
import { type ApplyStep, differing, objectsOf, plan } from './apply/plan.ts';
import { dryRun, write } from './apply/write.ts';
import { isReverting } from './cut-off/watch.ts';
import { countReboots, driftHold, undoneIn } from './drift.ts';
import type { KubeClient } from './kube/client.ts';
import { recordUndone } from './kube/events.ts';
import type { Snapshot } from './kube/snapshot.ts';
import { log } from './log.ts';
import { observedIn } from './observe.ts';
import type { SyncProblem } from './problem.ts';
import type { State, StateStore } from './state.ts';
import { markOperators, nodesAreDone } from './status/operators.ts';

export interface Context {
  kube: KubeClient;
  snapshot: Snapshot;
  /** Changed in place, one top-level field at a time. */
  state: State;
  store: StateStore;
  settleMs: number;
  mayPausePools: boolean;
}

export interface Outcome {
  /** Of the newest bundle. */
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

const problemsOf = (steps: ApplyStep[]): SyncProblem[] => steps.flatMap(({ problem }) => problem ?? []);

const forNodes = (steps: ApplyStep[]): ApplyStep[] => differing(steps).filter(({ changesNodes }) => changesNodes);

function noteWrites({ snapshot, state }: Context, steps: ApplyStep[], replaced: boolean, reboots: boolean): void {
  const operators = differing(steps).flatMap(({ rule }) => rule.operators);
  // The pools show no reaction to a write that gives them no new config, so none is awaited.
  const rolls = reboots || forNodes(steps).some(({ rule }) => rule.handling);
  const concerned = [...operators.filter((name) => name !== MACHINE_CONFIG), ...(rolls ? [MACHINE_CONFIG] : [])];
  state.lastWriteAt = Date.now();
  state.marks = { ...state.marks, ...markOperators(snapshot.object, concerned, replaced, state.lastWriteAt) };
  if (forNodes(steps).length > 0 && pausedByUs(snapshot).length > 0)
    state.pausedWrites = notePausedWrites(snapshot, forNodes(steps), state.pausedWrites, state.lastWriteAt);
}

function keepOriginals({ snapshot, state }: Context, steps: ApplyStep[], which: 'remembered' | 'settled'): void {
  const entries = steps.flatMap(({ ref, originals }) => {
    const kept = originals?.[which];
    const uid = kept?.created && which === 'settled' ? snapshot.object(ref)?.metadata.uid : kept?.uid;
    return kept ? [[describeRef(ref), { ...kept, uid }]] : [];
  });
  state.originals = { ...state.originals, ...Object.fromEntries(entries) };
}

/** Undefined where the writes may go ahead. A first pause ends the pass, so that the hub hears of it before they do. */
async function pauseFor(context: Context, steps: ApplyStep[]): Promise<Omit<Outcome, 'steps'> | undefined> {
  const { kube, snapshot, mayPausePools } = context;
  if (!mayPausePools || forNodes(steps).length < 2) return undefined;
  const unread = snapshot.problems([POOLS]);
  if (unread.length > 0) return { problems: unread };
  if (unpausedPools(snapshot).length === 0) return undefined;
  const isFirst = pausedByUs(snapshot).length === 0;
  const problems = await pausePools(kube, snapshot);
  return isFirst || problems.length > 0 ? { problems, hasPaused: !problems.some(({ lasting }) => lasting) } : undefined;
}

const nodesDoneIn = ({ snapshot, state, settleMs }: Context): boolean =>
  snapshot.problems([POOLS]).length === 0 && nodesAreDone(snapshot.object, state.marks ?? {}, Date.now() - settleMs);

function promote(state: State, bundle: Bundle): void {
  const before = objectsOf(state.applied);
  const former = [...objectsOf(bundle)].flatMap(([key, { object }]) => {
    const previous = before.get(key)?.object;
    const kept = sameJson(previous, object) ? state.former?.[key] : previous;
    return kept ? [[key, kept]] : [];
  });
  Object.assign(state, { applied: bundle, pending: undefined, begun: undefined, former: Object.fromEntries(former) });
  const gone = [...objectsOf(bundle.restore)].flatMap(([key, { ref }]) => (ref.grantedByKind ? key : []));
  if (state.originals) state.originals = omit(state.originals, gone) as State['originals'];
  log('info', `The cluster matches revision ${bundle.revision}`);
}

async function undoDrift(context: Context, bundle: Bundle): Promise<Outcome> {
  const { kube, snapshot, state } = context;
  const steps = plan(bundle, snapshot, state.originals);
  if (bundle.mode !== 'enforce') return { steps, problems: problemsOf(steps) };
  const [now, reboots] = [Date.now(), state.reboots ?? {}];
  const window = (state.pending ?? bundle).maintenanceWindow;
  const around = { bundle, window, live: observedIn(snapshot), reboots, nodesDone: nodesDoneIn(context), now };
  const holds = steps.map((step) => (step.state === 'Differs' ? driftHold(step, around) : undefined));
  const allowed = steps.filter((_, i) => !holds[i]);
  await dryRun(kube, snapshot, allowed);
  const paused = await pauseFor(context, allowed);
  if (paused) return { steps, ...paused };
  const rebooting = differing(allowed).some((step) => step.reboots);
  if (differing(allowed).length > 0) noteWrites(context, allowed, false, rebooting);
  await write(kube, snapshot, allowed, false);
  // An object that had to be created again has a new uid.
  const recreated = allowed.filter(({ state: done, next }) => done === 'Applied' && !next);
  if (recreated.length > 0) keepOriginals(context, recreated, 'settled');

  const undone = undoneIn(steps, now);
  for (const drift of undone) await recordUndone(kube, drift);
  if (undone.length > 0) state.undone = [...(state.undone ?? []), ...undone].slice(-MAX_UNDONE);
  if (state.reboots || rebooting) state.reboots = countReboots(reboots, steps, now);
  const driftHeld = holds.filter((hold) => hold !== undefined);
  const contested = driftHeld.filter(({ reason }) => reason === 'FieldsContested');
  const problems = [...problemsOf(steps), ...contested.map((cause) => ({ ...cause, lasting: true }))];
  return { steps, problems, driftHeld, undidDrift: undone.length > 0 };
}

/** Gives the problems that are not any one step's. */
async function applyNew(context: Context, steps: ApplyStep[], reboots: boolean): Promise<Omit<Outcome, 'steps'>> {
  const { kube, snapshot, state, store } = context;
  await dryRun(kube, snapshot, steps);
  // Nothing is written unless everything can be. A MachineSet that is gone holds up nothing but itself.
  if (problemsOf(steps).some(({ reason }) => reason !== 'ObjectMissing')) return { problems: [] };
  const paused = await pauseFor(context, steps);
  if (paused) return paused;
  if (differing(steps).length > 0) {
    const begun = { ...state, begun: true };
    noteWrites({ ...context, state: begun }, steps, state.applied !== undefined, reboots);
    keepOriginals({ ...context, state: begun }, steps, 'remembered');
    const unsaved = await store.save(begun);
    if (unsaved.length > 0) return { problems: unsaved };
    Object.assign(state, begun);
    await write(kube, snapshot, steps, true);
  }
  const done = steps.filter((step) => step.state === 'Applied' || step.state === 'Unchanged');
  keepOriginals(context, done, 'settled');
  return { problems: [] };
}

async function advance(context: Context, bundle: Bundle): Promise<Outcome> {
  const { snapshot, state } = context;
  const { applied, originals } = state;
  const steps = plan(bundle, snapshot, originals, state);
  const problems = snapshot.problems(INPUTS);
  if (bundle.mode === 'enforce') {
    if (problems.length === 0) problems.push(...refusals(withRestored(bundle, steps), observedIn(snapshot), applied));
    const reboots = rebootsNodes(
      bundle,
      applied,
      steps,
      applied ? plan(applied, snapshot, originals) : [],
      snapshot.object,
    );
    if (problems.length === 0 && differing(steps).length > 0) {
      // A cluster that is cut off cannot wait for its next window.
      const timed = isReverting(state) ? { ...bundle, maintenanceWindow: undefined } : bundle;
      const waiting = awaited(timed, steps, { reboots, nodesDone: nodesDoneIn(context), now: new Date() });
      if (waiting) return { steps, problems, waiting };
    }
    const written = problems.length === 0 ? await applyNew(context, steps, reboots) : undefined;
    if (written?.hasPaused) return { steps, ...written };
    problems.push(...(written?.problems ?? []));
    for (const step of differing(steps)) step.state = 'Skipped';
  }
  problems.push(...problemsOf(steps));
  if (problems.length === 0 && steps.every((step) => step.state === 'Applied' || step.state === 'Unchanged'))
    promote(state, bundle);
  return { steps, problems };
}

/** Compares the cluster with the newest bundle, and leaves it as it is for the reason given. */
export function standStill({ snapshot, state }: Context, hold: Cause): Outcome {
  const { applied, pending, originals } = state;
  const bundle = pending ?? applied;
  const steps = bundle ? plan(bundle, snapshot, originals, pending && { applied }) : [];
  return { steps, problems: [], waiting: pending && hold };
}

/** Moves the cluster to the newest bundle where that is safe, and otherwise holds it at the applied one. */
export async function converge(context: Context): Promise<Outcome> {
  const { state } = context;
  const { applied, pending } = state;
  if (!pending) return applied ? undoDrift(context, applied) : { steps: [], problems: [] };
  const outcome = await advance(context, pending);
  const refused =
    state.pending &&
    pending.mode === 'enforce' &&
    !outcome.waiting &&
    !outcome.hasPaused &&
    outcome.problems.length > 0;
  if (!refused || !applied || state.begun) return outcome;
  const held = await undoDrift(context, applied);
  return {
    ...outcome,
    problems: [...outcome.problems, ...held.problems],
    undidDrift: held.undidDrift,
    hasPaused: held.hasPaused,
  };
}

/**
 * Lifts the agent's pause of the pools, whatever its mode, and also one from before a restart. A change that is only
 * half written keeps it while the agent means to write the rest, since the nodes must not get that half. An agent that
 * is told to observe will not, and its pause would keep a fix by hand from the nodes.
 * Says whether time alone will end it.
 */
export async function endPause(
  { kube, snapshot, state, settleMs }: Context,
  outcome: Outcome,
): Promise<{ problems: SyncProblem[]; endsSoon: boolean }> {
  if (snapshot.problems([POOLS]).length > 0) return { problems: [], endsSoon: false };
  if (outcome.hasPaused) return { problems: [], endsSoon: true };
  const isUnwritten = ({ changesNodes, state: reached, rule }: ApplyStep): boolean =>
    Boolean(changesNodes ?? rule.handling?.reachesNodes) && ['Differs', 'Failed', 'Skipped'].includes(reached);
  const writes = pausedByUs(snapshot).length > 0 ? state.pausedWrites : undefined;
  const meansToFinish = state.begun && state.pending?.mode === 'enforce';
  if (writes && meansToFinish && outcome.steps.some(isUnwritten)) return { problems: [], endsSoon: false };
  state.pausedWrites = writes && stillRendering(writes, snapshot, settleMs, Date.now());
  return state.pausedWrites
    ? { problems: [], endsSoon: true }
    : { problems: await liftPause(kube, snapshot), endsSoon: false };
}
