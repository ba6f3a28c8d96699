// Applying a new revision. The agent plans it, checks it against the live cluster, waits for the maintenance window and
// the hub's permit, dry-runs every write, and only then writes. Once the cluster matches, the pending bundle becomes
// the applied one.
import type { Bundle } from '../contract/protocol.ts';
import type { Observed } from '../domain/cluster/document.ts';
import { describeRef } from '../domain/cluster/refs.ts';
import { isWindowOpen } from '../domain/cluster/window.ts';
import { omit, sameJson } from '../domain/json/value.ts';
import type { Cause, Read } from '../domain/kinds/agent-kind.ts';
import { AGENT_KINDS, INPUTS } from '../domain/kinds/agent-registry.ts';
import { NODE_FILES } from '../domain/nodes/policy.ts';
import { pausedByUs } from './apply/pause.ts';
import { objectsOf, plan } from './apply/plan.ts';
import { type ApplyStep, differing, disruptsFor, isDone, problemsOf } from './apply/step.ts';
import { dryRun, write } from './apply/write.ts';
import { isReverting } from './cut-off.ts';
import { log, type SyncProblem, shorten } from './diagnostics.ts';
import { recordRepairs, undoDrift } from './drift.ts';
import { observedIn } from './observe.ts';
import { keepOriginals, nodesDoneIn, noteWrites, type Outcome, type PassContext, pauseFor } from './pass.ts';
import { askForPermit, type IntendedWrite } from './permit.ts';
import type { State } from './state.ts';

/** The bundle with the original values that its steps put back, so that the last check judges those too. */
function withRestored(bundle: Bundle, steps: readonly ApplyStep[]): Bundle {
  const objects = steps.map(({ restores, next, wanted }) => (restores && next) || wanted);
  const stated = objects.filter((_, i) => i < bundle.objects.length || steps[i]?.restores);
  return { ...bundle, objects: stated, parts: [...bundle.parts, ...(bundle.restore?.parts ?? [])] as Bundle['parts'] };
}

/** The last check before a new revision. The hub judged it by a report that may be old, or from another cluster. */
function lastCheckProblems(bundle: Bundle, live: Observed, applied: Bundle | undefined): SyncProblem[] {
  const found = AGENT_KINDS.flatMap((kind) => Object.entries(kind.lastCheck?.(bundle, live, applied) ?? {}));
  // A bundle that is meant for another cluster explains every other refusal, so that reason comes first.
  found.sort(([a], [b]) => Number(b === 'InstallFactsMismatch') - Number(a === 'InstallFactsMismatch'));
  return found.flatMap(([reason, findings]) =>
    findings.map(({ rule, path, message }) => ({
      reason,
      message: shorten(`Revision ${bundle.revision} is not applied: ${rule} at ${path}: ${message}`),
      lasting: true,
    })),
  );
}

/** The steps of a new revision that undo someone else's change. `drift` is the plan of the applied revision. */
function repairsAmong(steps: readonly ApplyStep[], drift: readonly ApplyStep[]): ApplyStep[] {
  const drifted = new Map(differing(drift).map(({ ref, paths }) => [describeRef(ref), paths]));
  return differing(steps).filter(({ ref, paths, leaves }) => {
    const changed = drifted.get(describeRef(ref));
    return changed && !leaves && (changed.length === 0 || changed.some((path) => paths.includes(path)));
  });
}

/**
 * Whether the step only undoes drift, in an object that the new revision does not change. Such a step does not hold the
 * revision up.
 */
function isOnlyDrift(step: ApplyStep, drift: readonly ApplyStep[]): boolean {
  const same = drift.find(({ ref }) => describeRef(ref) === describeRef(step.ref));
  return same !== undefined && sameJson([same.wanted, same.paths], [step.wanted, step.paths]);
}

/** The fields of a Network whose change may reboot nodes by way of other objects, which `changesNodes` cannot see. */
const REACHES_FURTHER = /clusterNetwork|serviceNetwork|networkType|defaultNetwork\.type|managementState/;

/**
 * Whether a step surely leaves the nodes alone. If someone has made a revision's disruptive change by hand, only such
 * steps remain.
 */
function isHarmless({ rule, next, paths, changesNodes, reboots }: ApplyStep): boolean {
  if (changesNodes || reboots) return false;
  if (rule.handling || rule.operators.length === 0) return true;
  return rule.kind.kind === 'Network' && next !== undefined && !paths.some((path) => REACHES_FURTHER.test(path));
}

/**
 * Whether writing the steps may reboot nodes. The hub says so in `rebootRevision`, but it cannot foresee the `repairs`
 * of drift, all of the restored values, or what a first revision finds in the cluster.
 */
export function rebootsNodes(
  bundle: Bundle,
  applied: Bundle | undefined,
  steps: readonly ApplyStep[],
  repairs: readonly ApplyStep[],
  read: Read,
): boolean {
  if (differing(steps).every(isHarmless)) return false;
  // When a hold ends, the hub serves the applied revision again, and that revision's reboot is already over.
  const isSame = bundle.revision === applied?.revision && bundle.digest === applied.digest;
  // A hub that was restored from a backup may have compared with an older revision than the cluster runs.
  const confChanges = Boolean(applied?.cloudConf && bundle.cloudConf) && applied?.cloudConf !== bundle.cloudConf;
  return (
    (confChanges && disruptsFor(NODE_FILES.cloudConf, read)) ||
    (bundle.rebootRevision > Math.min(applied?.revision ?? 0, bundle.revision - 1) && !isSame) ||
    steps.some((step) => step.reboots && (!applied || step.unforeseen || repairs.includes(step)))
  );
}

/** Why a revision that is safe in itself is not applied yet. */
export function reasonToWait(
  { revision, maintenanceWindow }: Bundle,
  steps: readonly ApplyStep[],
  { reboots, nodesDone, now }: { reboots: boolean; nodesDone: boolean; now: Date },
): Cause | undefined {
  if (!nodesDone && steps.some(({ needsNodesDone }) => needsNodesDone)) {
    const message = `Revision ${revision} ends or changes an MTU migration, and waits until every node is updated.`;
    return { reason: 'AwaitingNodes', message };
  }
  if (!reboots || !maintenanceWindow || isWindowOpen(maintenanceWindow, now)) return undefined;
  const message = `Revision ${revision} may reboot nodes, and waits for the maintenance window.`;
  return { reason: 'AwaitingMaintenanceWindow', message };
}

/** Makes `bundle` the applied one, and forgets the original values of the listed objects that it has taken back. */
function promote(state: State, bundle: Bundle): void {
  const before = objectsOf(state.applied);
  const former = [...objectsOf(bundle)].flatMap(([key, { object }]) => {
    const previous = before.get(key)?.object;
    const kept = sameJson(previous, object) ? state.former?.[key] : previous;
    return kept ? [[key, kept]] : [];
  });
  if (state.applied?.revision !== bundle.revision || (state.applied.mode === 'observe' && !state.appliedAt))
    state.appliedAt = bundle.mode === 'enforce' ? new Date().toISOString() : undefined;
  Object.assign(state, { applied: bundle, pending: undefined, begun: undefined, former: Object.fromEntries(former) });
  const gone = [...objectsOf(bundle.restore)].flatMap(([key, { ref }]) => (ref.grantedByKind ? key : []));
  if (state.originals) state.originals = omit(state.originals, gone) as State['originals'];
  log('info', `The cluster matches revision ${bundle.revision}`);
}

/**
 * Asks the hub for a permit, and returns why the revision must wait, if it must. Going back after a cut-off needs no
 * permit.
 */
async function permitRefusal(
  context: PassContext,
  steps: ApplyStep[],
  asked: IntendedWrite,
): Promise<Cause | undefined> {
  const { state, snapshot } = context;
  if (isReverting(state)) return undefined;
  // A half-written revision has had its permit. It must not ask again: its paused pools would block an upgrade that it
  // then waits for. But if the agent was suspended or held since, any difference may be a fix by hand, so it asks about
  // those.
  const isHalfWritten =
    state.begun && (state.own?.revision === asked.bundle.revision || pausedByUs(snapshot).length > 0);
  const mayBeFixed = (state.keepsDrift ? differing(steps) : []).map((step) => ({ ...step, reboots: false }));
  const change = isHalfWritten ? { ...asked, disrupts: false, repairs: mayBeFixed } : asked;
  const refusals = await askForPermit(context, change);
  const refusal = refusals() ?? change.repairs.map(refusals).find(Boolean);
  const what = change.disrupts ? 'may disrupt the nodes' : 'would undo a change by hand';
  return refusal && { ...refusal, message: `Revision ${change.bundle.revision} ${what}. ${refusal.message}` };
}

/** Dry-runs and writes a new revision. Each step records its own failure, so this returns only the other problems. */
async function applyNew(
  context: PassContext,
  steps: ApplyStep[],
  change: IntendedWrite,
): Promise<Omit<Outcome, 'steps'>> {
  const { kube, snapshot, state, store } = context;
  await dryRun(kube, snapshot, steps);
  // Nothing is written unless everything can be. A MachineSet that is gone holds up nothing but itself.
  if (problemsOf(steps).some(({ reason }) => reason !== 'ObjectMissing')) return { problems: [] };
  const repairs = differing(change.repairs);
  const waiting = differing(steps).length > 0 && (await permitRefusal(context, steps, { ...change, repairs }));
  if (waiting) return { problems: [], waiting };
  const paused = await pauseFor(context, steps);
  if (paused) return paused;
  if (differing(steps).length > 0) {
    const begun = { ...state, begun: true };
    const noted = { revision: change.bundle.revision, replaced: state.applied !== undefined, reboots: change.disrupts };
    // The state is saved before the first write, so that a crash cannot lose the original values.
    noteWrites({ ...context, state: begun }, steps, noted);
    keepOriginals({ ...context, state: begun }, steps, 'remembered');
    const unsaved = await store.save(begun);
    if (unsaved.length > 0) return { problems: unsaved };
    Object.assign(state, begun);
    await write(kube, snapshot, steps, true);
    await recordRepairs(context, repairs);
  }
  keepOriginals(context, steps.filter(isDone), 'settled');
  return { problems: [] };
}

/** Takes the pending bundle as far as it can go in this pass. */
async function advance(context: PassContext, bundle: Bundle): Promise<Outcome> {
  const { snapshot, state } = context;
  const { applied, originals } = state;
  const all = plan(bundle, snapshot, originals, state);
  // An NMState policy is written over several passes, so its difference from the applied revision is no drift.
  const isOwnWrite = ({ rule, next, managers }: ApplyStep): boolean =>
    Boolean(state.begun && rule.handling?.enactedOnHosts && next) && managers.length === 0;
  const drift = (applied && bundle.mode === 'enforce' ? plan(applied, snapshot, originals) : []).filter(
    (step) => !isOwnWrite(step),
  );
  const wasEnforced = applied?.mode === 'enforce' || state.appliedAt !== undefined;
  const onlyDrift = wasEnforced ? repairsAmong(all, drift).filter((step) => isOnlyDrift(step, drift)) : [];
  const steps = all.filter((step) => !onlyDrift.includes(step));
  const problems = snapshot.problems(INPUTS);
  if (bundle.mode === 'enforce') {
    if (problems.length === 0)
      problems.push(...lastCheckProblems(withRestored(bundle, all), observedIn(snapshot), applied));
    const repairs = repairsAmong(steps, drift);
    const reboots = rebootsNodes(bundle, applied, steps, repairs, snapshot.object);
    if (problems.length === 0 && differing(steps).length > 0) {
      // Neither a cluster that is cut off nor an admin's `--now` waits for the next window.
      const isAtOnce = isReverting(state) || (bundle.atOnce && bundle.revision !== applied?.revision);
      const timed = isAtOnce ? { ...bundle, maintenanceWindow: undefined } : bundle;
      const waiting = reasonToWait(timed, steps, { reboots, nodesDone: nodesDoneIn(context), now: new Date() });
      if (waiting) return { steps: all, problems, waiting };
    }
    const written =
      problems.length === 0 ? await applyNew(context, steps, { bundle, disrupts: reboots, repairs }) : undefined;
    if (written?.hasPaused || written?.waiting) return { steps: all, ...written };
    problems.push(...(written?.problems ?? []));
    for (const step of differing(steps)) step.state = 'Skipped';
  }
  problems.push(...problemsOf(steps));
  if (problems.length > 0 || !steps.every(isDone)) return { steps: all, problems };
  promote(state, bundle);
  return onlyDrift.length > 0 ? undoDrift(context, bundle) : { steps, problems };
}

/** Compares the cluster with the newest bundle and writes nothing. `hold` says why. */
export function compareOnly({ snapshot, state }: PassContext, hold: Cause): Outcome {
  const { applied, pending, originals } = state;
  const bundle = pending ?? applied;
  const steps = bundle ? plan(bundle, snapshot, originals, pending && { applied }) : [];
  return { steps, problems: [], waiting: pending && hold };
}

/** Moves the cluster to the newest bundle where that is safe, and otherwise holds it at the applied one. */
export async function converge(context: PassContext): Promise<Outcome> {
  const { state } = context;
  const { applied, pending } = state;
  if (!pending) return applied ? undoDrift(context, applied) : { steps: [], problems: [] };
  const outcome = await advance(context, pending);
  const hasFailed = outcome.problems.length > 0 && !outcome.waiting && !outcome.hasPaused;
  const isRefused = state.pending && pending.mode === 'enforce' && hasFailed;
  if (!isRefused || !applied || state.begun) return outcome;
  // Nothing of the refused revision was written, so the applied one is still enforced.
  const { problems, undidDrift, hasPaused } = await undoDrift(context, applied);
  return { ...outcome, problems: [...outcome.problems, ...problems], undidDrift, hasPaused };
}
