// The checks of `objects` that no schema makes. This file has those for any kind, and those of a change from the
// previous revision. It also runs each kind's own checks, and those of the hosts and the addresses.

import { sourceNameIn } from '../../cloud-conf/source.ts';
import type { KubeObject } from '../../cluster/document.ts';
import { groupKindOf, groupOf, identityOf, objectsIn } from '../../cluster/object-list.ts';
import {
  AGENT_NAME,
  AGENT_NAMESPACE,
  emptyObject,
  INSTALLER_SOURCE_NAME,
  KINDS,
  OBSERVED,
  type Ref,
  sourceConfigMap,
} from '../../cluster/refs.ts';
import { demote, type Finding, type Findings, memberOf } from '../../findings/finding.ts';
import { quote, someOf, suggestion } from '../../findings/wording.ts';
import { memoised } from '../../json/shared.ts';
import { fieldsOf, objectAt, type Path, sameJson, textAt } from '../../json/value.ts';
import { EFFECTS } from '../../model/constants.ts';
import { reachesPool } from '../../nodes/config.ts';
import { reportedTarget } from '../../releases/reported.ts';
import { OPERATORS_OUTPUTS } from '../agent-registry.ts';
import { SCHEMA_KINDS } from '../api-schemas.ts';
import { renderTarget, sourceObjects } from '../cloud-config/objects.ts';
import { EFFECT_ANNOTATION, isOwnAnnotation, isOwned, OWNED_ANNOTATION } from '../handling.ts';
import type { CheckInput } from '../kind.ts';
import { machineSetObjects } from '../machine-sets/kind.ts';
import { bundleObjects } from '../proxy/objects.ts';
import { checkObjectAddresses } from './addresses.ts';
import { checkHosts } from './check-hosts.ts';
import { fateOf, indexed, isInCluster, nodeEntriesIn, nodePoolsIn } from './cluster-objects.ts';
import { type AloneContext, type Note, type NoteOn, reporter } from './declaration.ts';
import { declarationOf, noteInto, OBJECT_KINDS, pathOf } from './known/index.ts';
import { checkUndone } from './on-hosts.ts';
import { nodeContextOf, renderObject, statedEffect } from './render.ts';
import { KIND_RULES, objectFinding } from './rules.ts';

const LIKE_REFERENCE = /\$\{\s*(?:vars?|labels?|allocations?)\./;
const ANNOTATIONS = [EFFECT_ANNOTATION, OWNED_ANNOTATION];

const idOf = (ref: Ref): string => identityOf(emptyObject(ref));
const PART_OF_KIND = new Map(SCHEMA_KINDS.map(([part, kind]) => [groupKindOf(kind), part]));

/** Returns a function that names the part of this document that manages an object, if any does. */
export function partFinder(input: Pick<CheckInput, 'document' | 'live'>): (object: KubeObject) => string | undefined {
  const { document, live } = input;
  const sources = [INSTALLER_SOURCE_NAME, sourceNameIn(document.infrastructure), sourceNameIn(live?.infrastructure)];
  const copy = document.cloudConfig && renderTarget(document);
  const parts = new Map<string, string>([
    ...sources.flatMap((name) => (name ? [[idOf(sourceConfigMap(name)), 'cloudConfig'] as const] : [])),
    ...(copy ? [[idOf({ kind: KINDS.configMap, ...copy }), 'cloudConfig'] as const] : []),
    ...bundleObjects(document).map((object) => [identityOf(object), 'trustBundle'] as const),
    ...machineSetObjects(document).map((object) => [identityOf(object), 'machineSets'] as const),
  ]);
  return (object) => PART_OF_KIND.get(groupKindOf(object)) ?? parts.get(identityOf(object));
}

/** Tells why no document may manage this object, if that is so. */
export function whyReserved(object: KubeObject): string | undefined {
  const { name, namespace } = object.metadata;
  const kind = groupKindOf(object);
  if (kind === groupKindOf(OBSERVED.clusterVersion.kind))
    return 'Undoing an upgrade would ask for a downgrade. Leave upgrades to the tools that run them.';
  if (OPERATORS_OUTPUTS.some((ref) => idOf(ref) === identityOf(object))) return "It is an operator's to write.";
  const isAgents =
    (namespace === AGENT_NAMESPACE && name.startsWith('fleetconf-')) ||
    (kind === 'Namespace' && name === AGENT_NAMESPACE) ||
    (groupOf(object) === 'rbac.authorization.k8s.io' && name === AGENT_NAME);
  return isAgents ? "It is the agent's own, and comes only from its manifest. Remove it." : undefined;
}

function checkMetadata(object: KubeObject, note: Note): void {
  const kind = declarationOf(object);
  const refuse = reporter(note, 'errors', 'object-field', ['metadata']);
  const meant = OBJECT_KINDS.find(
    (each) => each.group === groupOf(object) && each.kind.toLowerCase() === object.kind.toLowerCase(),
  );
  if (meant && !kind) note('errors', 'object-field', ['kind'], `Write ${meant.kind}.`);
  if (kind?.namespaced && !object.metadata.namespace) refuse(['namespace'], `A ${kind.kind} needs a namespace.`);
  if (kind?.singleton && object.metadata.name !== kind.singleton)
    refuse(['name'], `OpenShift reads only the ${kind.kind} named ${kind.singleton}.`);
  if (kind?.singleton && isOwned(object))
    refuse(['annotations', OWNED_ANNOTATION], `Every cluster needs its ${kind.kind}, so it cannot be owned.`);
  for (const map of ['labels', 'annotations']) {
    for (const [key, value] of Object.entries(fieldsOf(object.metadata[map])))
      if (typeof value !== 'string') refuse([map, key], 'This must be text. Put it in quotes.');
  }
  const annotations = objectAt(object, 'metadata', 'annotations') ?? {};
  for (const key of Object.keys(annotations).filter((each) => isOwnAnnotation(each) && !ANNOTATIONS.includes(each)))
    refuse(['annotations', key], `fleetconf has no such annotation. ${suggestion(key, ANNOTATIONS)}.`);
  if (EFFECT_ANNOTATION in annotations && !statedEffect(object))
    refuse(['annotations', EFFECT_ANNOTATION], `Write one of ${EFFECTS.join(', ')}.`);
  if (!['true', 'false'].includes(String(annotations[OWNED_ANNOTATION] ?? false)))
    refuse(['annotations', OWNED_ANNOTATION], 'Write "true" or "false".');
}

/** Finds the typing mistakes that would reach the cluster unnoticed, since an object may hold nearly any text. */
function checkValues(value: unknown, path: Path, note: Note): void {
  if (typeof value === 'string' && LIKE_REFERENCE.test(value)) {
    const message =
      'This looks like a reference, and stays as it is. Only a profile fills in ${vars.KEY} and ${labels.KEY}, with no filter but int and bool.';
    note('warnings', 'object-reference', path, message);
  } else if (typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER) {
    note('errors', 'object-field', path, `A number over ${Number.MAX_SAFE_INTEGER} would lose digits on its way.`);
  } else if (typeof value === 'object' && value !== null) {
    const message =
      'It removes only a whole entry of objects. A list within one is replaced whole, so write that list again.';
    if (Object.hasOwn(value, '$patch')) note('errors', 'object-field', [...path, '$patch'], message);
    for (const [key, child] of Object.entries(value))
      checkValues(child, [...path, Array.isArray(value) ? Number(key) : key], note);
  }
}

/** The kinds from which an operator makes a Secret, with the fields that may name it, in order of precedence. */
const SECRET_MAKERS = new Map([
  ['ExternalSecret.external-secrets.io', ['spec.target.name', 'metadata.name']],
  ['SealedSecret.bitnami.com', ['metadata.name']],
  ['Certificate.cert-manager.io', ['spec.secretName']],
]);

/** Returns the identities of the object itself and of the Secret that an operator makes from it. */
function providedBy(object: KubeObject): string[] {
  const names = SECRET_MAKERS.get(groupKindOf(object))?.map((field) => textAt(object, ...field.split('.')));
  const secret = names?.find(Boolean);
  return [identityOf(object), ...(secret ? [`Secret/${object.metadata.namespace}/${secret}`] : [])];
}

/**
 * Returns what the agent reports as missing and the document does not deliver. Others often create the Secrets,
 * ConfigMaps and Namespaces that objects need, so only the agent can tell that one is missing.
 */
function missingObjects({ document, live }: CheckInput): Set<string> {
  if (!live?.missing?.length) return new Set();
  const delivered = [...objectsIn(document), ...bundleObjects(document), ...sourceObjects(document)];
  const provided = new Set(delivered.flatMap(providedBy));
  return new Set(live.missing.filter((identity) => !provided.has(identity)));
}

function checkReferences(object: KubeObject, lacking: ReadonlySet<string>, note: Note): void {
  const waits = `so this ${object.kind} waits for it`;
  const home = object.metadata.namespace;
  if (home && lacking.has(`Namespace/${home}`)) {
    const message = `The cluster has no Namespace ${quote(home)}, ${waits}. Add it to objects, or correct the name.`;
    note('warnings', 'object-missing', ['metadata', 'namespace'], message);
  }
  for (const { kind, namespace, name, path } of declarationOf(object)?.references?.(object) ?? []) {
    if (!lacking.has(`${kind}/${namespace}/${name}`)) continue;
    const add = kind === 'Secret' ? 'deliver an ExternalSecret, SealedSecret or Certificate' : 'add it to objects';
    const message = `The cluster has no ${kind} ${quote(name)} in ${namespace}, ${waits}. Create it there, ${add}, or correct the name.`;
    note('warnings', 'object-missing', path, message);
  }
}

/** Finds what is wrong with an object in any cluster that has this context. */
const findingsAlone = memoised((object: KubeObject, context: AloneContext): Findings & { reserved?: string } => {
  const findings = { errors: [], warnings: [], reserved: whyReserved(object) };
  const note = noteInto(findings, object);
  checkMetadata(object, note);
  checkValues(object, [], note);
  declarationOf(object)?.checkAlone?.(object, note, context);
  return findings;
});

const findingsOfEach = memoised((objects: KubeObject[], context: AloneContext) =>
  objects.map((object) => ({ object, ...findingsAlone(object, context) })),
);

const byKind = memoised((objects: KubeObject[]): KubeObject[][] =>
  [...new Set(objects.map(declarationOf))].map((kind) => objects.filter((object) => declarationOf(object) === kind)),
);

function checkEach(input: CheckInput, findings: Findings): void {
  const { document, live } = input;
  const target = live ? reportedTarget({ ...document }, input.target, live) : input.target;
  const partOf = partFinder(input);
  const { trustedCA } = nodeContextOf(document, live);
  const context = { trustedCA, ...input, target };
  const noteOn: NoteOn = (object) => noteInto(findings, object);
  const objects = objectsIn(document);
  const lacking = missingObjects(input);
  for (const { object, reserved, errors, warnings } of findingsOfEach(objects, { target, trustedCA })) {
    const note = noteOn(object);
    const part = partOf(object);
    if (part) note('errors', 'object-has-part', [], `The part ${part} manages this object. Move its fields there.`);
    else if (reserved) note('errors', 'object-reserved', [], reserved);
    findings.errors.push(...errors);
    findings.warnings.push(...warnings);
    declarationOf(object)?.check?.(object, note, context);
    if (lacking.size > 0) checkReferences(object, lacking, note);
  }
  for (const ofKind of byKind(objects)) declarationOf(ofKind[0] as KubeObject)?.checkAll?.(ofKind, noteOn, context);
  for (const check of [checkHosts, checkObjectAddresses]) check(objects, noteOn, context);
}

const unselectedWarnings = memoised((own: KubeObject[], nodeInputs: KubeObject[]): Finding[] => {
  const pools = nodePoolsIn(indexed([...nodeInputs, ...own]), [], true);
  const unselected = nodeEntriesIn(indexed(own), {}).filter(
    (entry) => !pools.some((pool) => reachesPool(entry, pool, pools)),
  );
  const message = `It is for none of the cluster's pools (${someOf(pools.map(({ name }) => name))}), so no node gets it. Check its role label or its selector.`;
  const sources = new Set(unselected.map((entry) => entry.source));
  return [...sources].map((source) => objectFinding('machine-config-no-pool', source, message));
});

/** Only the agent's report can tell that no pool would take an object. */
function checkSelected({ document, live }: CheckInput, findings: Findings): void {
  if (live?.pools && live.nodeInputs)
    findings.warnings.push(...unselectedWarnings(objectsIn(document), live.nodeInputs));
}

/** Finds the objects that change a setting which only the installer can set. */
const fixedChanges = memoised((after: KubeObject[], before: KubeObject[]) => {
  const [had, wanted] = [indexed(before), indexed(after)];
  return [...new Map([...had, ...wanted])].flatMap(([identity, object]) => {
    const [was, is] = [had, wanted].map((side) => {
      const found = side.get(identity);
      return found && declarationOf(found)?.fixedAtInstall?.(found);
    });
    return sameJson(was, is) ? [] : { object, isWanted: wanted.has(identity), fields: Object.keys({ ...was, ...is }) };
  });
});

/** In a first revision this is only a warning, since the cluster may well have been installed with these settings. */
function checkFixedAtInstall({ document, previous, live }: CheckInput, findings: Findings): void {
  if (document.mode === 'observe') return;
  for (const { object, isWanted, fields } of fixedChanges(objectsIn(document), objectsIn(previous))) {
    if (isWanted ? isInCluster(renderObject(object), live) : fateOf(object, live) === 'stays') continue;
    const message = `Only the installer can set ${someOf(fields)}. Unless the nodes already have this, their pool is degraded and takes no other change.`;
    findings[previous ? 'errors' : 'warnings'].push(objectFinding('hazard-irreconcilable', pathOf(object), message));
  }
}

/**
 * The agent tries each object against the cluster before it writes any, and deletes objects last. So a webhook sees
 * each new object beside the old versions of all the others.
 */
function checkRefusedChanges({ document, previous, applied, live }: CheckInput, findings: Findings): void {
  const before = applied ?? previous;
  if (!before || document.mode === 'observe') return;
  for (const object of objectsIn(document)) {
    const refusesChange = declarationOf(object)?.refusesChange;
    if (!refusesChange || isInCluster(renderObject(object), live)) continue;
    const existing = objectsIn(before).filter(
      (each) => groupKindOf(each) === groupKindOf(object) && live?.managedObjects?.[identityOf(each)]?.exists !== false,
    );
    const was = existing.find((each) => identityOf(each) === identityOf(object));
    if (sameJson(was?.spec, object.spec)) continue;
    const others = existing.filter((each) => each !== was);
    const refusal = refusesChange(object, was, others);
    if (refusal) noteInto(findings, object)('errors', 'hazard-refused-change', refusal.path, refusal.message);
  }
}

/** Deleting a Namespace or a CRD would delete objects that the document still has. */
function checkInUse({ document, previous, live }: CheckInput, findings: Findings): void {
  const wanted = indexed(objectsIn(document));
  for (const object of objectsIn(previous)) {
    if (wanted.has(identityOf(object)) || fateOf(object, live) !== 'deleted') continue;
    const defined = `${textAt(object, 'spec', 'names', 'kind')}.${textAt(object, 'spec', 'group')}`;
    const user = [...wanted.values()].find((each) =>
      groupKindOf(object) === 'Namespace'
        ? each.metadata.namespace === object.metadata.name
        : object.kind === 'CustomResourceDefinition' && groupKindOf(each) === defined,
    );
    const message = `Deleting it would delete ${user?.kind} ${quote(user?.metadata.name)} too. Keep it, or remove both.`;
    if (user) findings.errors.push(objectFinding('object-in-use', pathOf(object), message));
  }
}

function findingsOf(input: CheckInput): Findings {
  const findings: Findings = { errors: [], warnings: [] };
  for (const check of [checkEach, checkSelected, checkFixedAtInstall, checkRefusedChanges, checkInUse, checkUndone])
    check(input, findings);
  return findings;
}

/** A fault that a stored object already had is only a warning, so that no new check makes a document unwritable. */
export function checkObjects(input: CheckInput): Findings {
  const wasThere = earlierFaults(input);
  const isExcused = (error: Finding): boolean =>
    error.layer === 'operator' && Object.hasOwn(KIND_RULES, error.rule) && wasThere(error);
  return demote(findingsOf(input), isExcused, 'This was already there.');
}

/** Returns a test of whether the previous document had a fault too, in an object that has not changed since. */
export function earlierFaults(input: CheckInput): (fault: Finding) => boolean {
  const { document, previous } = input;
  let wasFound: ((fault: Finding) => boolean) | undefined;
  return (fault) => {
    const [is, was] = [document, previous].map((side) =>
      objectsIn(side).find((each) => fault.path.startsWith(pathOf(each))),
    );
    if (!previous || !was || !sameJson(was, is)) return false;
    // A change to another object or to a part can put an unchanged object at fault, so check the previous document.
    wasFound ??= memberOf(findingsOf({ ...input, document: previous }).errors);
    return wasFound(fault);
  };
}
