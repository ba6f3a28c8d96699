// What comes along when an object is pasted from `oc get`. It belongs to the cluster that it came from: an owner's uid,
// for one, would make another cluster's garbage collector delete the object.

import type { KubeObject } from '../../cluster/document.ts';
import { indexObjects, isManifest, withObjects } from '../../cluster/object-list.ts';
import { memoised, unlessSame } from '../../json/shared.ts';
import { type JsonObject, listAt, omit, textAt } from '../../json/value.ts';
import { PAUSE_ANNOTATION } from '../handling.ts';
import { declarationOf } from './known/index.ts';
import { withoutPath } from './paths.ts';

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

/** `oc get` prints several objects as one List. Undefined for anything else. */
export const itemsOfList = (value: unknown): unknown[] | undefined =>
  textAt(value, 'kind')?.endsWith('List') ? listAt(value, 'items') : undefined;

const plainEntries = memoised((list: unknown[]): unknown[] =>
  unlessSame(
    list,
    list.flatMap((entry) => itemsOfList(entry) ?? [entry]).map((entry) => (isManifest(entry) ? cleaned(entry) : entry)),
  ),
);

export function withPlainObjects(document: JsonObject): JsonObject {
  if (!Array.isArray(document.objects)) return document;
  const objects = plainEntries(document.objects);
  return indexObjects(objects) ? withObjects(document, objects as KubeObject[]) : { ...document, objects };
}
