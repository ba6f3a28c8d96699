import type { Bundle } from '../contract/protocol.ts';
import { MAX_UNDONE } from '../domain/model/constants.ts';
import { differing, plan } from './apply/plan.ts';
import { dryRun, write } from './apply/write.ts';
import { countReboots, driftHold, undoneIn } from './drift.ts';
import { recordUndone } from './kube/events.ts';
import { observedIn } from './observe.ts';
import { type Context, keepOriginals, nodesDoneIn, noteWrites, type Outcome, problemsOf } from './pass.ts';
import { pauseFor } from './pausing.ts';

/** Brings the cluster back to a revision that it has matched, as far as `drift.ts` allows just now. */
export async function undoDrift(context: Context, bundle: Bundle): Promise<Outcome> {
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
