import type { Bundle } from '../../contract/protocol.ts';
import type { KubeObject } from '../../domain/cluster/document.ts';
import { describeRef, type Ref } from '../../domain/cluster/kinds.ts';
import { ownValue, valueAt } from '../../domain/json/value.ts';
import type { Read, WriteRule } from '../../domain/kinds/agent-kind.ts';
import { MACHINE_CONFIG, refOf, writeRuleOf } from '../../domain/kinds/agent-registry.ts';
import { FIELD_MANAGER } from '../kube/client.ts';
import type { Snapshot } from '../kube/snapshot.ts';
import type { SyncProblem } from '../problem.ts';
import { differingFields, surrenderedFields } from './compare.ts';
import { type FieldPath, fieldPath, formatField, otherManagers, withRetained } from './fields.ts';
import { contentOf, has } from './tree.ts';
import { needsPatch, type Originals, remember, type Undo, undo } from './undo.ts';

/** One object of a bundle, and how far it has got. */
export interface ApplyStep {
  ref: Ref;
  rule: WriteRule | undefined;
  wanted: KubeObject;
  /** What an apply would send. */
  sent: KubeObject;
  /** The fields that stay although the document no longer sets them. */
  retained: string[];
  state: 'Unchanged' | 'Differs' | 'Applied' | 'Failed' | 'Skipped';
  paths: string[];
  problem?: SyncProblem;
  /** Who else has written the fields that differ. */
  managers: string[];
  /** The live object as the write would leave it. */
  next?: KubeObject;
  /** It takes a patch to `next`, since an apply cannot remove what another manager co-owns. */
  patches?: boolean;
  /** It brings back values that the document does not state, so the hub may not have foreseen their effect. */
  restores?: boolean;
  reboots?: boolean;
  needsNodesDone?: boolean;
  /** What to remember before the write, and after it. */
  originals?: { remembered: Originals; settled: Originals };
}

export function objectsOf(
  bundle: { objects: KubeObject[] } | undefined,
): Map<string, { ref: Ref; object: KubeObject }> {
  const entries = (bundle?.objects ?? []).flatMap((object) => {
    const ref = refOf(object);
    return ref ? [[describeRef(ref), { ref, object }] as const] : [];
  });
  return new Map(entries);
}

/** One object to plan. With `leaves`, the bundle no longer has it, and `wanted` is only its header. */
interface Subject {
  ref: Ref;
  rule: WriteRule | undefined;
  wanted: KubeObject;
  leaves?: boolean;
  previous?: KubeObject;
  known?: Originals;
  /** The cluster holds `previous`, and no part of a later revision. */
  atPrevious?: boolean;
}

const startsWith = (path: FieldPath, keys: string[]): boolean =>
  fieldPath(...keys).every((step, i) => path[i] === step);

/** What applying `wanted` makes of `live`, with the fields that it no longer sets put back. */
export function outcomeOf(
  { rule, wanted, leaves, previous }: Omit<Subject, 'ref'>,
  originals: Originals,
  live: KubeObject,
  bundle: Bundle,
): Undo & { retained: string[][] } {
  const unset = (keys: string[]): boolean => valueAt(wanted, keys) === undefined;
  const retained = (rule?.retained(live, bundle) ?? []).filter(unset);
  const required = (rule?.required?.(live) ?? []).filter(unset);
  const sections = leaves ? Object.keys(contentOf(live)).map((key) => [key]) : [];
  const outcome = undo(originals, {
    base: withRetained(wanted, live, [...sections, ...retained, ...required]),
    live,
    previous,
    leaves: (path) => !has(wanted, path) && !retained.some((keys) => startsWith(path, keys)),
    removable: (path) => !required.some((keys) => startsWith(path, keys)),
  });
  return { ...outcome, retained };
}

function mayReboot(rule: WriteRule | undefined, live: KubeObject, next: KubeObject, read: Read): boolean {
  return rule?.reboots?.(live, next, read) ?? rule?.operators.includes(MACHINE_CONFIG) ?? false;
}

function planObject(subject: Subject, bundle: Bundle, snapshot: Snapshot): ApplyStep {
  const { ref, rule, wanted, leaves, previous, known, atPrevious } = subject;
  const step: ApplyStep = { ref, rule, wanted, sent: wanted, retained: [], state: 'Differs', paths: [], managers: [] };
  const [problem] = snapshot.problems([ref]);
  if (problem) return { ...step, state: 'Failed', problem };
  const live = snapshot.object(ref);
  const mayCreate = ref.kind.write.includes('create');
  if (!live) {
    const created = remember(known, wanted, live);
    const originals = { remembered: created, settled: created };
    if (mayCreate) return { ...step, sent: rule?.toCreate?.(wanted, bundle) ?? wanted, originals };
    const message = `${describeRef(ref)} does not exist, and the agent never creates one. Create it, or take it out of the document.`;
    return { ...step, state: 'Failed', problem: { reason: 'ObjectMissing', message, lasting: true } };
  }
  const returns = (path: FieldPath): boolean => Boolean(atPrevious) && !has(previous, path);
  // A stored state may have a revision and no originals. A field that never had to be written is still the original.
  const remembered = remember(known ?? (previous && remember(undefined, previous, live)), wanted, live, returns);
  const { sent, next, restored, removed, settled, retained } = outcomeOf(subject, remembered, live, bundle);
  const changed = differingFields(wanted, live, previous);
  const paths = [...new Set([...changed, ...restored, ...removed, ...surrenderedFields(sent, live)].map(formatField))];
  const differs = paths.length > 0;
  return {
    ...step,
    // With a uid, an apply fails rather than create the object anew, should it be deleted in the meantime.
    sent: mayCreate ? sent : { ...sent, metadata: { ...sent.metadata, uid: live.metadata.uid } },
    retained: retained.map((keys) => keys.join('.')),
    state: differs ? 'Differs' : 'Unchanged',
    paths,
    managers: [...new Set(changed.flatMap((path) => otherManagers(live, path)))].filter((one) => one !== FIELD_MANAGER),
    next,
    patches: needsPatch(live, { next, removed }),
    restores: differs && (leaves || restored.length > 0),
    reboots: differs && mayReboot(rule, live, next, snapshot.object),
    needsNodesDone: differs && rule?.needsNodesDone?.(live, next),
    originals: { remembered, settled },
  };
}

/**
 * Compares a bundle with the cluster. It makes no request, so a pass that finds nothing to do sends no dry run.
 * `applied` is given where the bundle is a new revision.
 */
export function plan(
  bundle: Bundle,
  snapshot: Snapshot,
  originals: Record<string, Originals> | undefined,
  applied?: Bundle,
  begun?: boolean,
): ApplyStep[] {
  const before = objectsOf(applied);
  const subjects = (from: Bundle['restore'], ruledBy: Bundle): Subject[] =>
    [...objectsOf(from)].map(([key, { ref, object }]) => ({
      ref,
      rule: writeRuleOf(ref, ruledBy),
      wanted: object,
      previous: before.get(key)?.object,
      known: ownValue(originals, key),
      atPrevious: applied && !begun,
    }));
  // An object that the agent created has no earlier state to go back to, and none is ever deleted.
  const leaving = subjects(applied && bundle.restore, applied ?? bundle)
    .filter(({ known }) => known && !known.created)
    .filter(({ ref }) => snapshot.object(ref) || snapshot.problems([ref]).length > 0)
    .map((subject) => ({ ...subject, leaves: true }));
  return [...subjects(bundle, bundle), ...leaving].map((subject) => planObject(subject, bundle, snapshot));
}

export const differing = (steps: readonly ApplyStep[]): ApplyStep[] => steps.filter(({ state }) => state === 'Differs');
