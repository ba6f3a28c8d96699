// The entries of `objects` as a user writes them. They are cleaned of what `oc get` adds, and then each must have a
// valid and unique identity, on which every other check relies.

import type { KubeObject } from '../../cluster/document.ts';
import { identityOf, indexObjects, isManifest, withObjects } from '../../cluster/object-list.ts';
import type { Finding } from '../../findings/finding.ts';
import { memoised, unlessSame } from '../../json/shared.ts';
import { isObject, type JsonObject, listAt, omit, type Path, textAt, valueAt } from '../../json/value.ts';
import { schemaFinding } from '../../schema/rules.ts';
import { PAUSE_ANNOTATION } from '../handling.ts';
import { withoutPath } from './declaration.ts';
import { declarationOf, stepOf } from './known/index.ts';
import { objectFinding } from './rules.ts';

export const MAX_OBJECTS = 200;
/** The limit on all objects, as JSON. The agent keeps two revisions of them in one Secret, which holds 1 MiB. */
const MAX_OBJECT_BYTES = 512 * 1024;

const API_VERSION = /^(?:[a-z0-9][a-z0-9.-]{0,252}\/)?[a-z][a-z0-9]{0,62}$/;
const KIND = /^[A-Za-z][A-Za-z0-9-]{0,62}$/;
const NAME = /^(?!\.\.?$)[\w:@.+-]{1,253}$/;
const NAMESPACE = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;
const HEADER: [path: string[], form: RegExp, message: string][] = [
  [['apiVersion'], API_VERSION, 'An object needs an apiVersion such as machineconfiguration.openshift.io/v1.'],
  [['kind'], KIND, 'An object needs a kind such as MachineConfig.'],
  [['metadata', 'name'], NAME, 'An object needs a name: text of up to 253 letters, digits, "-", "." and ":".'],
  [['metadata', 'namespace'], NAMESPACE, 'Write up to 63 lower-case letters, digits and "-".'],
];

/**
 * These belong to the cluster that an object was pasted from. An owner's uid, for example, would make another cluster's
 * garbage collector delete the object.
 */
const SERVERS_METADATA = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
  'managedFields',
  'selfLink',
  'ownerReferences',
  'finalizers',
];
const LAST_APPLIED = ['metadata', 'annotations', 'kubectl.kubernetes.io/last-applied-configuration'];

const cleaned = memoised((object: KubeObject): KubeObject => {
  const kind = declarationOf(object);
  // `oc apply` ignores the namespace of a kind that has none, and Kustomize often adds one.
  const metadata = omit(object.metadata, [...SERVERS_METADATA, ...(kind && !kind.namespaced ? ['namespace'] : [])]);
  const own = omit(metadata === object.metadata ? object : { ...object, metadata }, ['status']);
  return [LAST_APPLIED, ['metadata', 'annotations', PAUSE_ANNOTATION]].reduce(withoutPath, own) as KubeObject;
});

/** `oc get` prints several objects as one List. Returns its items, or undefined for anything else. */
export const itemsOfList = (value: unknown): unknown[] | undefined =>
  textAt(value, 'kind')?.endsWith('List') ? listAt(value, 'items') : undefined;

const plainEntries = memoised((list: unknown[]): unknown[] =>
  unlessSame(
    list,
    list.flatMap((entry) => itemsOfList(entry) ?? [entry]).map((entry) => (isManifest(entry) ? cleaned(entry) : entry)),
  ),
);

/** Unpacks the Lists among a document's objects, and removes the fields that their cluster added. */
export function withPlainObjects(document: JsonObject): JsonObject {
  if (!Array.isArray(document.objects)) return document;
  const objects = plainEntries(document.objects);
  return indexObjects(objects) ? withObjects(document, objects as KubeObject[]) : { ...document, objects };
}

/** Returns the field that is wrong, and why. With `hasReferences`, a name may still hold a profile's reference. */
function faultOf(entry: unknown, hasReferences: boolean): [string, string] | undefined {
  if (typeof entry === 'string')
    return ['', 'Only the CLI reads a path here. Give the manifest itself, or send the file with `fleetconf apply`.'];
  if (!isObject(entry)) return ['', 'Each entry is a manifest, with apiVersion, kind and metadata.'];
  if (entry.variant && !entry.apiVersion)
    return ['', 'This is a Butane file. Give the MachineConfig that butane makes of it.'];
  for (const [path, form, message] of HEADER) {
    const text = textAt(entry, ...path);
    const isOptional = path[1] === 'namespace' && (valueAt(entry, path) ?? '') === '';
    const isLater = hasReferences && path[0] === 'metadata' && text?.includes('${');
    if (!isOptional && !isLater && !form.test(text ?? '')) return [`.${path.join('.')}`, message];
  }
  if (entry.$patch !== undefined && entry.$patch !== 'delete') return ['.$patch', 'The only one is `$patch: delete`.'];
  const map = ['labels', 'annotations'].find((key) => !isObject(valueAt(entry, ['metadata', key]) ?? {}));
  return map ? [`.metadata.${map}`, 'This must be a map of texts.'] : undefined;
}

export function tooManyObjects(document: unknown): { path: Path; message: string } | undefined {
  const count = listAt(document, 'objects')?.length ?? 0;
  const message = `There are ${count} objects, and the limit is ${MAX_OBJECTS}.`;
  return count > MAX_OBJECTS ? { path: ['objects'], message } : undefined;
}

export function checkEntries(document: unknown, hasReferences = false): Finding[] {
  const entries = listAt(document, 'objects') ?? [];
  return entries.length === 0 ? [] : faultsOf(entries, hasReferences);
}

const faultsOf = memoised((entries: unknown[], hasReferences: boolean): Finding[] => {
  const bytes = Buffer.byteLength(JSON.stringify(entries));
  if (bytes > MAX_OBJECT_BYTES) {
    const message = `The objects take ${Math.ceil(bytes / 1024)} KiB as JSON, and the limit is ${MAX_OBJECT_BYTES / 1024} KiB.`;
    return [schemaFinding('schema-limit', 'objects', message)];
  }
  const seen = new Set<string>();
  return entries.flatMap((entry, i) => {
    const [field, message] = faultOf(entry, hasReferences) ?? [];
    if (message) return objectFinding('object-entry', `objects[${i}]${field}`, message);
    if (!isManifest(entry)) return [];
    const isRepeated = seen.has(identityOf(entry));
    seen.add(identityOf(entry));
    const twice = `${stepOf(entry).slice(1, -1)} is listed twice. Keep one.`;
    return isRepeated ? objectFinding('object-duplicate', `objects[${i}]`, twice) : [];
  });
});
