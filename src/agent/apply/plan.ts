import type { KubeObject } from '../../domain/document.ts';
import { describeRef, KINDS, type Ref, refOf } from '../../domain/install/kinds.ts';
import { mergePatch } from '../../domain/json.ts';
import type { Bundle } from '../../domain/protocol.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import type { Problem } from '../problem.ts';
import { differingFields, surrenderedFields } from './compare.ts';
import { formatField } from './fields.ts';
import { retainedFields, withRetained } from './retain.ts';

/** One object of a bundle, and how far it has got. */
export interface Step {
  ref: Ref;
  wanted: KubeObject;
  /** What an apply would send. */
  sent: KubeObject;
  /** The fields that stay although the document no longer sets them. */
  retained: string[];
  state: 'Unchanged' | 'Differs' | 'Applied' | 'Failed' | 'Skipped';
  paths: string[];
  problem?: Problem;
}

export function objectsOf(bundle: Bundle | undefined): Map<string, { ref: Ref; object: KubeObject }> {
  const entries = (bundle?.objects ?? []).flatMap((object) => {
    const ref = refOf(object);
    return ref ? [[describeRef(ref), { ref, object }] as const] : [];
  });
  return new Map(entries);
}

/** The writable part of Infrastructure is not valid by itself on every platform. */
function toCreate({ kind }: Ref, wanted: KubeObject, { platformSpec }: Bundle): KubeObject {
  if (kind !== KINDS.infrastructure || !platformSpec) return wanted;
  return mergePatch(wanted, { spec: { platformSpec } }) as KubeObject;
}

function planObject(ref: Ref, wanted: KubeObject, bundle: Bundle, snapshot: Snapshot, previous?: KubeObject): Step {
  const step: Step = { ref, wanted, sent: wanted, retained: [], state: 'Differs', paths: [] };
  const [problem] = snapshot.problems([ref]);
  if (problem) return { ...step, state: 'Failed', problem };
  const live = snapshot.object(ref);
  const mayCreate = ref.kind.write.includes('create');
  if (!live) {
    if (mayCreate) return { ...step, sent: toCreate(ref, wanted, bundle) };
    const message = `${describeRef(ref)} does not exist, and the agent never creates one. Create it, or take it out of the document.`;
    return { ...step, state: 'Failed', problem: { reason: 'ObjectMissing', message, lasting: true } };
  }
  const retained = retainedFields(ref, wanted, live, bundle);
  const sent = withRetained(wanted, live, retained);
  const paths = [...differingFields(wanted, live, previous), ...surrenderedFields(sent, live)].map(formatField);
  return {
    ...step,
    // With a uid, an apply fails rather than create the object anew, should it be deleted in the meantime.
    sent: mayCreate ? sent : { ...sent, metadata: { ...sent.metadata, uid: live.metadata.uid } },
    retained: retained.map((keys) => keys.join('.')),
    state: paths.length > 0 ? 'Differs' : 'Unchanged',
    paths,
  };
}

/** Compares a bundle with the cluster. It makes no request, so a pass that finds nothing to do sends no dry run. */
export function plan(bundle: Bundle, snapshot: Snapshot, applied?: Bundle): Step[] {
  const previous = objectsOf(applied);
  return [...objectsOf(bundle)].map(([key, { ref, object }]) =>
    planObject(ref, object, bundle, snapshot, previous.get(key)?.object),
  );
}

export const differing = (steps: readonly Step[]): Step[] => steps.filter(({ state }) => state === 'Differs');
