// Undoing drift, which is any difference between the cluster and the applied revision. Such a repair is a change like
// any other: it can reboot every node, and an operator can refuse it. So it too waits for the window and for a permit.
import type { Bundle, UndoneDrift } from '../contract/protocol.ts';
import type { Observed } from '../domain/cluster/document.ts';
import { AGENT_NAME, AGENT_NAMESPACE, describeRef, EVENTS } from '../domain/cluster/refs.ts';
import { isWindowOpen } from '../domain/cluster/window.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { AGENT_KINDS } from '../domain/kinds/agent-registry.ts';
import { MAX_UNDONE } from '../domain/model/constants.ts';
import { plan } from './apply/plan.ts';
import { type ApplyStep, differing, problemsOf } from './apply/step.ts';
import { dryRun, write } from './apply/write.ts';
import { log, problemOf, shorten, shortenAll } from './diagnostics.ts';
import type { KubeClient } from './kube/client.ts';
import { observedIn } from './observe.ts';
import { keepOriginals, nodesDoneIn, noteWrites, type Outcome, type PassContext, pauseFor } from './pass.ts';
import { askForPermit } from './permit.ts';
import type { Reboots } from './state.ts';

const MAX_REBOOTS = 2;
const REMEMBERED_MS = 24 * 3_600_000;
const MAX_PATHS = 20;

interface DriftFacts {
  bundle: Bundle;
  window: Bundle['maintenanceWindow'];
  live: Observed;
  reboots: Reboots;
  nodesDone: boolean;
  now: number;
}

const managersText = (managers: readonly string[]): string => managers.join(', ') || 'an unknown manager';

function notUndone({ managers }: ApplyStep, { reason, message }: Cause): Cause {
  return { reason, message: shorten(`The change by ${managersText(managers)} is not undone: ${message}`) };
}

/** Why the drift of this step must stay for now, if it must. */
export function reasonToKeepDrift(step: ApplyStep, around: DriftFacts): Cause | undefined {
  const { bundle, window, live, reboots, nodesDone, now } = around;
  const kind = AGENT_KINDS.find(({ writes }) => writes.includes(step.rule));
  const hold = (reason: string, message: string): Cause => notUndone(step, { reason, message });
  const [refusal] = kind?.undoCheck?.(bundle, live) ?? [];
  if (refusal) return hold('UnsafeToUndo', `${refusal.rule} at ${refusal.path}: ${refusal.message}`);
  if (!step.reboots) return undefined;
  if ((reboots[describeRef(step.ref)]?.length ?? 0) >= MAX_REBOOTS) {
    const why = `it was undone ${MAX_REBOOTS} times and came back, and each round reboots the nodes. Stop what makes it and put the value back by hand, or take it into the document.`;
    return hold('FieldsContested', why);
  }
  if (window && !isWindowOpen(window, new Date(now))) {
    return hold('AwaitingMaintenanceWindow', 'that may reboot nodes, so it waits for the maintenance window.');
  }
  if (step.needsNodesDone && !nodesDone) return hold('AwaitingNodes', 'that waits until every node is updated.');
  return undefined;
}

/**
 * Adds this pass's rebooting repairs to the count. Old ones expire only while the object matches, so that the agent
 * does not resume a fight with another controller that it has given up.
 */
export function countReboots(reboots: Reboots, steps: readonly ApplyStep[], now: number): Reboots {
  const counted = steps.map(({ ref, state, reboots: rebooted }): [string, number[]] => {
    const times = reboots[describeRef(ref)] ?? [];
    const recent = state === 'Unchanged' ? times.filter((at) => now - at < REMEMBERED_MS) : times;
    return [describeRef(ref), state === 'Applied' && rebooted ? [...recent, now] : recent];
  });
  return Object.fromEntries(counted.filter(([, times]) => times.length > 0));
}

function undoneIn(steps: readonly ApplyStep[], now: number): UndoneDrift[] {
  return steps
    .filter(({ state }) => state === 'Applied')
    .map(({ ref, paths, managers, reboots }) => ({
      at: new Date(now).toISOString(),
      object: describeRef(ref),
      paths: shortenAll(paths, MAX_PATHS),
      managers: shortenAll(managers, MAX_PATHS),
      disrupts: reboots || undefined,
    }));
}

/**
 * Creates a Kubernetes Event about the agent's Deployment, in whose namespace the agent may write. A failure is only
 * logged.
 */
async function recordUndone(kube: KubeClient, { at, object, paths, managers }: UndoneDrift): Promise<void> {
  const what = paths.length > 0 ? `a change by ${managersText(managers)} to ${paths.join(', ')}` : 'the deletion';
  const event = {
    metadata: { generateName: `${AGENT_NAME}.` },
    involvedObject: { apiVersion: 'apps/v1', kind: 'Deployment', namespace: AGENT_NAMESPACE, name: AGENT_NAME },
    source: { component: AGENT_NAME },
    type: 'Warning',
    reason: 'DriftUndone',
    message: shorten(`Undid ${what} of ${object}.`),
    firstTimestamp: at,
    lastTimestamp: at,
    count: 1,
  };
  await kube.create(EVENTS, event).catch((error) => log('warn', problemOf(error, 'create', EVENTS).message));
}

/**
 * Creates an Event for each of these repairs that was written, and keeps it for the hub's audit log. Returns whether
 * any was.
 */
export async function recordRepairs({ kube, state }: PassContext, repairs: readonly ApplyStep[]): Promise<boolean> {
  const undone = undoneIn(repairs, Date.now());
  for (const drift of undone) await recordUndone(kube, drift);
  if (undone.length > 0) state.undone = [...(state.undone ?? []), ...undone].slice(-MAX_UNDONE);
  return undone.length > 0;
}

/**
 * Brings the cluster back to a revision that it has matched, as far as `reasonToKeepDrift` and the hub allow just now.
 */
export async function undoDrift(context: PassContext, bundle: Bundle): Promise<Outcome> {
  const { kube, snapshot, state } = context;
  const steps = plan(bundle, snapshot, state.originals);
  if (bundle.mode !== 'enforce') return { steps, problems: problemsOf(steps) };
  const [now, reboots] = [Date.now(), state.reboots ?? {}];
  const window = (state.pending ?? bundle).maintenanceWindow;
  const around = { bundle, window, live: observedIn(snapshot), reboots, nodesDone: nodesDoneIn(context), now };
  const holds = new Map(differing(steps).map((step) => [step, reasonToKeepDrift(step, around)]));
  const unheld = (): ApplyStep[] => steps.filter((step) => !holds.get(step));
  await dryRun(kube, snapshot, unheld());
  const repairs = differing(unheld());
  const refusalOf = await askForPermit(context, { bundle, disrupts: false, repairs });
  for (const step of repairs) {
    const refusal = refusalOf(step);
    holds.set(step, refusal && notUndone(step, refusal));
  }
  const allowed = unheld();
  const paused = await pauseFor(context, allowed);
  if (paused) return { steps, ...paused };
  const rebooting = differing(allowed).some((step) => step.reboots);
  if (differing(allowed).length > 0)
    noteWrites(context, allowed, { revision: bundle.revision, replaced: false, reboots: rebooting });
  await write(kube, snapshot, allowed, false);
  // An object that had to be created again has a new uid.
  const recreated = allowed.filter(({ state: done, next }) => done === 'Applied' && !next);
  if (recreated.length > 0) keepOriginals(context, recreated, 'settled');

  const undidDrift = await recordRepairs(context, steps);
  if (state.reboots || rebooting) state.reboots = countReboots(reboots, steps, now);
  const driftHeld = [...holds.values()].filter((hold) => hold !== undefined);
  const contested = driftHeld.filter(({ reason }) => reason === 'FieldsContested');
  const problems = [...problemsOf(steps), ...contested.map((cause) => ({ ...cause, lasting: true }))];
  return { steps, problems, driftHeld, undidDrift };
}
