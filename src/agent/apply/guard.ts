import type { Bundle } from '../../contract/protocol.ts';
import type { Observed } from '../../domain/cluster/document.ts';
import { describeRef } from '../../domain/cluster/kinds.ts';
import { isWindowOpen } from '../../domain/cluster/window.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { Cause, Read } from '../../domain/kinds/agent-kind.ts';
import { AGENT_KINDS } from '../../domain/kinds/agent-registry.ts';
import { NODE_FILES } from '../../domain/nodes/policy.ts';
import { type SyncProblem, shorten } from '../problem.ts';
import { disruptsFor } from './on-nodes.ts';
import { type ApplyStep, differing } from './step.ts';

/** The bundle as if it stated the values that its steps put back. */
export function withRestored(bundle: Bundle, steps: readonly ApplyStep[]): Bundle {
  const objects = steps.map(({ restores, next, wanted }) => (restores && next) || wanted);
  const stated = objects.filter((_, i) => i < bundle.objects.length || steps[i]?.restores);
  return { ...bundle, objects: stated, parts: [...bundle.parts, ...(bundle.restore?.parts ?? [])] as Bundle['parts'] };
}

/** The last check before a new revision: the hub judged it by a report that may be old, or of another cluster. */
export function refusals(bundle: Bundle, live: Observed, applied: Bundle | undefined): SyncProblem[] {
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

/** The steps of a new revision that undo someone else's change. `drift` is how the cluster stands against the applied one. */
export function repairsAmong(steps: readonly ApplyStep[], drift: readonly ApplyStep[]): ApplyStep[] {
  const drifted = new Map(differing(drift).map(({ ref, paths }) => [describeRef(ref), paths]));
  return differing(steps).filter(({ ref, paths, leaves }) => {
    const changed = drifted.get(describeRef(ref));
    return changed && !leaves && (changed.length === 0 || changed.some((path) => paths.includes(path)));
  });
}

/** A repair in an object that the new revision does not change. It is no part of that revision, and waits by itself. */
export function isOnlyDrift(step: ApplyStep, drift: readonly ApplyStep[]): boolean {
  const same = drift.find(({ ref }) => describeRef(ref) === describeRef(step.ref));
  return same !== undefined && sameJson([same.wanted, same.paths], [step.wanted, step.paths]);
}

/** In a Network, what may reboot nodes by way of other objects, so that no `changesNodes` shows it. */
const REACHES_FURTHER = /clusterNetwork|serviceNetwork|networkType|defaultNetwork\.type|managementState/;

/** After a fix by hand, the cluster has the part of a revision that reboots nodes, and the rest may be harmless. */
function isHarmless({ rule, next, paths, changesNodes, reboots }: ApplyStep): boolean {
  if (changesNodes || reboots) return false;
  if (rule.handling || rule.operators.length === 0) return true;
  return rule.kind.kind === 'Network' && next !== undefined && !paths.some((path) => REACHES_FURTHER.test(path));
}

/** The hub foresees neither the `repairs`, nor all that is restored, nor what a first revision finds. */
export function rebootsNodes(
  bundle: Bundle,
  applied: Bundle | undefined,
  steps: readonly ApplyStep[],
  repairs: readonly ApplyStep[],
  read: Read,
): boolean {
  if (differing(steps).every(isHarmless)) return false;
  // The end of a hold brings the applied revision again, whose own reboot is over.
  const isSame = bundle.revision === applied?.revision && bundle.digest === applied.digest;
  // After a restore the hub has counted reboots from an older revision than the one that this cluster runs.
  const confChanges = Boolean(applied?.cloudConf && bundle.cloudConf) && applied?.cloudConf !== bundle.cloudConf;
  return (
    (confChanges && disruptsFor(NODE_FILES.cloudConf, read)) ||
    (bundle.rebootRevision > Math.min(applied?.revision ?? 0, bundle.revision - 1) && !isSame) ||
    steps.some((step) => step.reboots && (!applied || step.unforeseen || repairs.includes(step)))
  );
}

/** Why a revision that is safe in itself is not applied yet. */
export function awaited(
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
