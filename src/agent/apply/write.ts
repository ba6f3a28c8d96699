import type { KubeObject } from '../../domain/document.ts';
import { describeRef, KINDS } from '../../domain/install/kinds.ts';
import { sameJson } from '../../domain/json.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { log } from '../log.ts';
import { problemOf, shorten } from '../problem.ts';
import { differingFields, surrenderedFields } from './compare.ts';
import { formatField } from './fields.ts';
import { differing, type Step } from './plan.ts';

const contentOf = (object: KubeObject): unknown => ({ ...object, metadata: undefined });

function fail(step: Step, error: unknown): void {
  step.state = 'Failed';
  step.problem = problemOf(error, 'patch', step.ref);
}

/** Dry-runs each step that differs, and fails those that the server would refuse or would not store as they are. */
export async function rehearse(kube: KubeClient, snapshot: Snapshot, steps: readonly Step[]): Promise<void> {
  for (const step of differing(steps)) {
    try {
      const result = await kube.apply(step.ref, step.sent, { dryRun: true });
      const live = snapshot.object(step.ref);
      if (!live || !sameJson(contentOf(result), contentOf(live)) || surrenderedFields(step.sent, live).length) continue;
      // Writing would change nothing, now or at any later pass.
      step.paths = differingFields(step.wanted, result).map(formatField);
      step.state = step.paths.length > 0 ? 'Failed' : 'Unchanged';
      const message = `The API server does not store ${step.paths.join(', ')} of ${describeRef(step.ref)} as sent. Look for an admission policy that changes it.`;
      if (step.state === 'Failed') step.problem = { reason: 'Rejected', message: shorten(message), lasting: true };
    } catch (error) {
      fail(step, error);
    }
  }
}

/** The operator Network follows the cluster Network, and Infrastructure points at the source ConfigMap. */
function dependsOn(later: Step, earlier: Step): boolean {
  const [a, b] = [later.ref.kind, earlier.ref.kind];
  return (a === KINDS.operatorNetwork && b === KINDS.network) || (a === KINDS.infrastructure && b === KINDS.configMap);
}

/**
 * Applies the steps that differ, in order. A new revision stops at the first failed write, and a later pass resumes
 * it. Drift is undone in every object that does not depend on a failed one.
 */
export async function write(kube: KubeClient, snapshot: Snapshot, steps: Step[], isNew: boolean): Promise<void> {
  const failed: Step[] = [];
  let stopped = false;
  for (const step of steps) {
    if (step.state === 'Failed' && step.ref.kind !== KINDS.machineSet) failed.push(step);
    if (step.state !== 'Differs') continue;
    if (stopped || failed.some((earlier) => dependsOn(step, earlier))) {
      step.state = 'Skipped';
      continue;
    }
    try {
      snapshot.update(step.ref, await kube.apply(step.ref, step.sent));
      step.state = 'Applied';
      const what = step.paths.length > 0 ? shorten(step.paths.join(', ')) : 'created';
      log('info', `${isNew ? 'Applied' : 'Undid drift in'} ${describeRef(step.ref)}: ${what}`);
    } catch (error) {
      fail(step, error);
      failed.push(step);
      stopped = isNew;
    }
  }
}
