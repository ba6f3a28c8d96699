// Sends the steps to the API server, first as dry runs and then for real. Both record their results in the steps.
import { describeRef } from '../../domain/cluster/refs.ts';
import { sameJson } from '../../domain/json/value.ts';
import { log, problemOf, shorten } from '../diagnostics.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import { differingFields, surrenderedFields } from './compare.ts';
import { contentOf, formatField } from './fields.ts';
import { type ApplyStep, awaitingDeletion, differing } from './step.ts';

function fail(step: ApplyStep, error: unknown): void {
  step.state = 'Failed';
  step.problem = problemOf(error, step.deletes ? 'delete' : 'patch', step.ref);
  // The server's refusal may quote the value that it refuses.
  if (step.rule.handling?.confidential && step.problem.reason !== 'MissingPermission')
    step.problem.message = step.problem.message.replace(/(value: |got |: line \d).*/is, '$1…');
}

/** Dry-runs each step that differs, and fails those that the server would refuse or would not store as they are. */
export async function dryRun(kube: KubeClient, snapshot: Snapshot, steps: readonly ApplyStep[]): Promise<void> {
  const isInNewNamespace = ({ ref }: ApplyStep): boolean =>
    differing(steps).some(
      (each) => each.ref.kind.kind === 'Namespace' && each.ref.name === ref.namespace && !snapshot.object(each.ref),
    );
  for (const step of differing(steps)) {
    try {
      const live = snapshot.object(step.ref);
      const needsNamespace = step.ref.grantedByKind;
      if (step.deletes) await kube.delete(step.ref, live?.metadata.uid, { dryRun: true });
      if (step.patches && live && step.next) await kube.replace(step.ref, live, step.next, { dryRun: true });
      if (step.deletes || step.patches || isInNewNamespace(step)) continue;
      const result = await kube.apply(step.ref, step.sent, { dryRun: true, needsNamespace });
      if (!live || !sameJson(contentOf(result), contentOf(live)) || surrenderedFields(step.sent, live).length) continue;
      // Writing would change nothing, now or at any later pass.
      step.paths = differingFields(step.wanted, result, Boolean(step.ref.grantedByKind)).map(formatField);
      step.state = step.paths.length > 0 ? 'Failed' : 'Unchanged';
      const message = `The API server does not store ${step.paths.join(', ')} of ${describeRef(step.ref)} as sent. IntendedWrite it as the server prints it, or look for an admission policy that changes it.`;
      if (step.state === 'Failed') step.problem = { reason: 'Rejected', message: shorten(message), lasting: true };
    } catch (error) {
      fail(step, error);
    }
  }
}

async function writeOne(kube: KubeClient, snapshot: Snapshot, step: ApplyStep): Promise<void> {
  const { ref, next } = step;
  const live = snapshot.object(ref);
  if (step.deletes) {
    await kube.delete(ref, live?.metadata.uid);
    snapshot.update(ref, await kube.get(ref));
    Object.assign(step, snapshot.object(ref) ? awaitingDeletion(ref) : { state: 'Applied' });
    return;
  }
  // The patch makes the whole change at once. The apply after it only settles what the agent owns.
  if (step.patches && live && next) await kube.replace(ref, live, next);
  snapshot.update(ref, await kube.apply(ref, step.sent, { needsNamespace: ref.grantedByKind }));
  Object.assign(step, step.thenAwaits ? { state: 'Waiting', awaits: step.thenAwaits } : { state: 'Applied' });
}

/**
 * Applies the steps that differ, in order. A new revision stops at the first failed write, and a later pass resumes
 * it. Drift is undone in every object that does not depend on a failed one.
 */
export async function write(kube: KubeClient, snapshot: Snapshot, steps: ApplyStep[], isNew: boolean): Promise<void> {
  const failed: ApplyStep[] = [];
  let stopped = false;
  for (const step of steps) {
    if (step.state === 'Failed') failed.push(step);
    if (step.state !== 'Differs') continue;
    if (stopped || failed.some(({ rule }) => rule.blocks?.includes(step.ref.kind))) {
      step.state = 'Skipped';
      continue;
    }
    try {
      await writeOne(kube, snapshot, step);
      const what = step.deletes ? 'deleted' : step.paths.length > 0 ? shorten(step.paths.join(', ')) : 'created';
      log('info', `${isNew ? 'Applied' : 'Undid drift in'} ${describeRef(step.ref)}: ${what}`);
    } catch (error) {
      fail(step, error);
      failed.push(step);
      stopped = isNew;
    }
  }
}
