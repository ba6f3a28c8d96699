// Plans a bundle against the snapshot: one step for each object that it has, and for each that it takes back.
import type { Bundle } from '../../contract/protocol.ts';
import type { KubeObject } from '../../domain/cluster/document.ts';
import { describeRef, emptyObject, type Ref } from '../../domain/cluster/refs.ts';
import { ownValue, valueAt } from '../../domain/json/value.ts';
import { refOf, writeRuleOf } from '../../domain/kinds/agent-registry.ts';
import type { Managed } from '../../domain/kinds/bundle.ts';
import { EFFECT_ANNOTATION, isListed, isOwned, OWNED_ANNOTATION } from '../../domain/kinds/handling.ts';
import { FIELD_MANAGER } from '../kube/client.ts';
import { referenceId, type Snapshot } from '../kube/snapshot.ts';
import { differingFields, surrenderedFields } from './compare.ts';
import {
  contentOf,
  type FieldPath,
  fieldPath,
  formatField,
  has,
  otherManagers,
  ourFields,
  withRetained,
} from './fields.ts';
import { planPolicies } from './host-policies.ts';
import { type ApplyStep, awaitingDeletion, onNodesByHandling, onNodesOfPart } from './step.ts';
import { needsPatch, type Originals, remember, type Undo, undo, withoutRecord } from './undo.ts';

type Objects = Pick<Managed, 'objects' | 'handling'>;

export function objectsOf(bundle: Objects | undefined): Map<string, { ref: Ref; object: KubeObject }> {
  const entries = (bundle?.objects ?? []).map((object) => {
    const ref: Ref = { ...refOf(object), ...(isListed(bundle?.handling, object) && { grantedByKind: true }) };
    return [describeRef(ref), { ref, object }] as const;
  });
  return new Map(entries);
}

/** One object to plan. */
interface Subject extends Pick<ApplyStep, 'ref' | 'rule' | 'wanted' | 'leaves'> {
  previous?: KubeObject;
  /** The same as `previous`, the object in the applied revision, unless that revision was only observed. */
  enforced?: KubeObject;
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
  const retained = (rule.retained?.(live, bundle) ?? []).filter(unset);
  const required = (rule.required?.(live) ?? []).filter(unset);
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

/**
 * The agent's record, if it is of this very object. If the agent created an object and someone has recreated it, the
 * new one is theirs.
 */
export function recordOf(known: Originals | undefined, live: KubeObject | undefined): Originals | undefined {
  if (!known?.created) return known;
  if (!live) return { ...known, uid: undefined };
  return (known.uid ? known.uid === live.metadata.uid : ourFields(live)) ? known : undefined;
}

function planCreation(step: ApplyStep, known: Originals | undefined, bundle: Bundle): ApplyStep {
  const { ref, rule, wanted } = step;
  if (!rule.kind.write.includes('create')) {
    const message = `${describeRef(ref)} does not exist, and the agent never creates one. Create it, or take it out of the document.`;
    return { ...step, state: 'Failed', problem: { reason: 'ObjectMissing', message, lasting: true } };
  }
  const created = remember(known, wanted, undefined);
  const sent = rule.toCreate?.(wanted, bundle) ?? wanted;
  return { ...step, sent, originals: { remembered: created, settled: created }, ...onNodesByHandling(rule, [wanted]) };
}

function planObject(subject: Subject, bundle: Bundle, snapshot: Snapshot): ApplyStep {
  const { ref, rule, leaves, previous, atPrevious } = subject;
  const wanted = leaves ? emptyObject(ref) : subject.wanted;
  const step: ApplyStep = {
    ref,
    rule,
    wanted,
    leaves,
    sent: wanted,
    retained: [],
    state: 'Differs',
    paths: [],
    managers: [],
  };
  const [problem] = snapshot.problems([ref]);
  if (problem) return { ...step, state: 'Failed', problem };
  if (snapshot.lacksKind(ref)) {
    const message = `The cluster has no ${ref.kind.kind} of ${ref.kind.apiVersion}, so ${ref.name} waits for its operator to be installed.`;
    return { ...step, state: 'Waiting', awaits: { reason: 'AwaitingKind', message } };
  }
  const live = snapshot.object(ref);
  const known = recordOf(subject.known, live);
  if (!live) return planCreation(step, known, bundle);
  const listed = Boolean(ref.grantedByKind);
  const deletes = leaves && listed && (known?.created || (isOwned(subject.wanted) && isOwned(live)));
  if (live.metadata.deletionTimestamp && (deletes || !leaves)) return { ...step, ...awaitingDeletion(ref) };
  if (deletes) return { ...step, deletes, ...onNodesByHandling(rule, [live]) };

  const isManagedAgain = (path: FieldPath): boolean => Boolean(atPrevious) && !has(previous, path);
  const found = remember(known ?? withoutRecord(wanted, live, subject.enforced), wanted, live, isManagedAgain);
  // The document states all of an owned object, so its earlier values are never put back.
  const remembered = listed && isOwned(wanted) ? { ...found, before: {}, replaced: undefined } : found;
  const outcome = outcomeOf({ ...subject, wanted }, remembered, live, bundle);
  const { sent, next, restored, removed, settled, retained } = outcome;
  // Only the agent puts fleetconf's annotations on an object, so one that it merely observes cannot have them.
  const isOwnMark = (path: FieldPath): boolean =>
    [EFFECT_ANNOTATION, OWNED_ANNOTATION].some((key) => startsWith(path, ['metadata', 'annotations', key]));
  const changed = differingFields(wanted, live, listed, previous).filter(
    (path) => bundle.mode === 'enforce' || !isOwnMark(path),
  );
  const fields = [...changed, ...restored, ...removed, ...surrenderedFields(sent, live)];
  const paths = [...new Set(fields.map(formatField))];
  const differs = paths.length > 0;
  const restores = differs && (leaves || restored.length > 0);
  const mayCreate = rule.kind.write.includes('create') && !leaves;
  const overwritesFound = (path: FieldPath): boolean => !known || (has(live, path) && !has(previous, path));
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
    restores,
    unforeseen: restores || (listed && !known?.created && changed.some(overwritesFound)),
    ...(differs &&
      (rule.handling
        ? onNodesByHandling(rule, [live, next], paths)
        : onNodesOfPart(rule, live, next, snapshot.object))),
    needsNodesDone: differs && rule.needsNodesDone?.(live, next),
    originals: { remembered, settled },
  };
}

/**
 * Makes a step wait for a Secret or ConfigMap that its object names. The operator would otherwise fail, and might not
 * report that.
 */
function unlessReferenceMissing(step: ApplyStep, { missing }: Snapshot): ApplyStep {
  const lacking = step.rule.handling?.references?.map(referenceId).find((id) => missing.includes(id));
  if (!lacking || step.state !== 'Differs' || step.leaves) return step;
  const message = `${describeRef(step.ref)} waits for ${lacking}, which it names and the cluster lacks.`;
  return { ...step, state: 'Waiting', awaits: { reason: 'AwaitingReference', message }, originals: undefined };
}

/** The objects that a bundle takes back and that the agent has a record of. It never touches any other. */
export function leavingObjects(
  bundle: Bundle | undefined,
  originals: Record<string, Originals> | undefined,
): ReturnType<typeof objectsOf> {
  return new Map([...objectsOf(bundle?.restore)].filter(([key]) => ownValue(originals, key)));
}

/** What the cluster holds when a new revision is planned. The fields are those of the agent's state. */
interface Advance {
  applied?: Bundle;
  begun?: boolean;
}

/**
 * Compares a bundle with the cluster. It makes no request, so a pass that finds nothing to do sends no dry run.
 * `advance` is given where the bundle is a new revision.
 */
export function plan(
  bundle: Bundle,
  snapshot: Snapshot,
  originals: Record<string, Originals> | undefined,
  advance?: Advance,
): ApplyStep[] {
  const { applied, begun } = advance ?? {};
  const before = objectsOf(applied);
  const subjects = (objects: ReturnType<typeof objectsOf>, ruledBy: Objects): Subject[] =>
    [...objects].map(([key, { ref, object }]) => ({
      ref,
      rule: writeRuleOf(object, ruledBy),
      wanted: object,
      previous: before.get(key)?.object,
      enforced: applied?.mode === 'observe' ? undefined : before.get(key)?.object,
      known: ownValue(originals, key),
      atPrevious: applied && !begun,
    }));
  const ruledBy = { objects: (applied ?? bundle).objects, handling: bundle.restore?.handling };
  const leaving = subjects(leavingObjects(advance && bundle, originals), ruledBy)
    .filter(({ ref }) => snapshot.object(ref) || snapshot.problems([ref]).length > 0)
    .filter(({ ref, known }) => recordOf(known, snapshot.object(ref)))
    // A part's object that the agent created has no earlier state to go back to, and is never deleted.
    .filter(({ ref, known }) => ref.grantedByKind || !known?.created)
    .map((subject) => ({ ...subject, leaves: true }));
  // Objects that others depend on, such as namespaces, are written first, so they are removed last.
  const listed = leaving.filter(({ ref }) => ref.grantedByKind);
  const ofParts = leaving.filter(({ ref }) => !ref.grantedByKind);
  const all = [...subjects(objectsOf(bundle), bundle), ...ofParts, ...listed.reverse()];
  const awaitsEnforcement = ({ ref, rule, known }: Subject): boolean =>
    bundle.mode === 'observe' && Boolean(rule.agentsOwn) && !known && !snapshot.object(ref);
  const planned = all
    .filter((subject) => !awaitsEnforcement(subject))
    .map((subject) => {
      const live = snapshot.object(subject.ref);
      const step = planObject(subject, bundle, snapshot);
      return {
        step: bundle.mode === 'enforce' ? unlessReferenceMissing(step, snapshot) : step,
        live,
        previous: subject.previous,
        known: recordOf(subject.known, live),
      };
    });
  const policies = planned.filter(({ step }) => step.rule.handling?.enactedOnHosts && bundle.mode === 'enforce');
  const ofPolicies = planPolicies(policies, snapshot.hosts, advance !== undefined);
  return planned.map((each) => ofPolicies[policies.indexOf(each)] ?? each.step);
}
