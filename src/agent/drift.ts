// Undoing drift is a change like any other: it can reboot every node, and the operator can refuse it.
import type { Bundle, UndoneDrift } from '../contract/protocol.ts';
import type { Observed } from '../domain/cluster/document.ts';
import { describeRef } from '../domain/cluster/kinds.ts';
import { isWindowOpen } from '../domain/cluster/window.ts';
import type { Cause } from '../domain/kinds/agent-kind.ts';
import { AGENT_KINDS } from '../domain/kinds/agent-registry.ts';
import type { ApplyStep } from './apply/step.ts';
import { shorten } from './problem.ts';

/** By object, when the agent undid drift in it at the price of a reboot. */
export type Reboots = Record<string, number[]>;

const MAX_REBOOTS = 2;
const REMEMBERED_MS = 24 * 3_600_000;
const MAX_PATHS = 20;

export interface Surroundings {
  bundle: Bundle;
  window: Bundle['maintenanceWindow'];
  live: Observed;
  reboots: Reboots;
  nodesDone: boolean;
  now: number;
}

export const managersText = (managers: readonly string[]): string => managers.join(', ') || 'an unknown manager';

export function notUndone({ managers }: ApplyStep, { reason, message }: Cause): Cause {
  return { reason, message: shorten(`The change by ${managersText(managers)} is not undone: ${message}`) };
}

/** Why the drift of this step must stay for now, if it must. */
export function driftHold(step: ApplyStep, around: Surroundings): Cause | undefined {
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

/** Nothing is forgotten of an object while its drift stands, so a fight that was given up does not start again. */
export function countReboots(reboots: Reboots, steps: readonly ApplyStep[], now: number): Reboots {
  const counted = steps.map(({ ref, state, reboots: rebooted }): [string, number[]] => {
    const times = reboots[describeRef(ref)] ?? [];
    const recent = state === 'Unchanged' ? times.filter((at) => now - at < REMEMBERED_MS) : times;
    return [describeRef(ref), state === 'Applied' && rebooted ? [...recent, now] : recent];
  });
  return Object.fromEntries(counted.filter(([, times]) => times.length > 0));
}

export function undoneIn(steps: readonly ApplyStep[], now: number): UndoneDrift[] {
  const listed = (texts: string[]): string[] => texts.slice(0, MAX_PATHS).map((text) => shorten(text, 200));
  return steps
    .filter(({ state }) => state === 'Applied')
    .map(({ ref, paths, managers, reboots }) => ({
      at: new Date(now).toISOString(),
      object: describeRef(ref),
      paths: listed(paths),
      managers: listed(managers),
      disrupts: reboots || undefined,
    }));
}
