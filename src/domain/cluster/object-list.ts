// A document lists its `objects`, but each entry is addressed by its identity: its group, kind, namespace and name.
// Layers, patches and diffs therefore work on a copy of the document in which that list is a map.
import { memoised, unlessSame } from '../json/shared.ts';
import { isObject, type JsonObject, mergePatch, omit, sameJson, textAt } from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';

type Typed = Pick<KubeObject, 'apiVersion' | 'kind'>;

/** Empty for the core group. */
export function groupOf({ apiVersion }: Pick<KubeObject, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `IPAddressPool.metallb.io`, or `ConfigMap` alone in the core group. */
export const groupKindOf = memoised((object: Typed): string => {
  const group = groupOf(object);
  return group ? `${object.kind}.${group}` : object.kind;
});

/** `NAMESPACE/NAME`, or the name alone. */
export function namespacedName({ metadata: { namespace, name } }: KubeObject): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** The identity has no version, since an API server has one object under all the versions of its kind. */
export const identityOf = memoised((object: KubeObject): string => `${groupKindOf(object)}/${namespacedName(object)}`);

export function isManifest(value: unknown): value is KubeObject {
  return Boolean(textAt(value, 'apiVersion') && textAt(value, 'kind') && textAt(value, 'metadata', 'name'));
}

/** Whether the entry takes a lower layer's object away. */
export const isRemoval = (entry: unknown): boolean => isObject(entry) && entry.$patch === 'delete';

const manifestsAmong = memoised((list: unknown[]): KubeObject[] => unlessSame(list, list.filter(isManifest)));

/** The well-formed entries of a document that may be unchecked. */
export function objectsIn(document: unknown): KubeObject[] {
  return isObject(document) && Array.isArray(document.objects) ? manifestsAmong(document.objects) : [];
}

/** Maps a list by identity. Returns undefined if an identity is missing or repeated, and the check then refuses the list. */
export const indexObjects = memoised((list: unknown): ReadonlyMap<string, KubeObject> | undefined => {
  if (!Array.isArray(list) || !list.every(isManifest)) return undefined;
  const index = new Map(list.map((object) => [identityOf(object), object]));
  return index.size === list.length ? index : undefined;
});

const inOrder = memoised((objects: readonly KubeObject[]) =>
  unlessSame(
    objects,
    objects.toSorted((a, b) => (identityOf(a) < identityOf(b) ? -1 : 1)),
  ),
);

/** The order of the list means nothing, so it is always that of the identities. An empty list is left out. */
export function withObjects(document: JsonObject, objects: readonly KubeObject[]): JsonObject {
  if (objects.length === 0) return omit(document, ['objects']);
  return { ...document, objects: inOrder(objects) };
}

export function withObjectMap<Document>(document: Document, keyOf = identityOf): Document {
  const index = isObject(document) ? indexObjects(document.objects) : undefined;
  if (!index) return document;
  return { ...document, objects: Object.fromEntries([...index.values()].map((object) => [keyOf(object), object])) };
}

/** Reverses `withObjectMap`. It drops partial entries: edits of an object that a patch not applied here would create. */
export function withObjectList(document: JsonObject): JsonObject {
  if (!isObject(document.objects)) return document;
  return withObjects(document, Object.values(document.objects).filter(isManifest));
}

const patchObjects = memoised((patch: KubeObject[], lowerList: unknown): readonly KubeObject[] => {
  const merged = new Map(indexObjects(lowerList));
  for (const entry of patch) {
    const lower = merged.get(identityOf(entry));
    merged.set(identityOf(entry), patchObject(entry, isRemoval(entry) || isRemoval(lower) ? undefined : lower));
  }
  return unlessSame(patch, [...merged.values()]);
});

const patchObject = memoised((patch: KubeObject, lower: KubeObject | undefined): KubeObject => {
  const merged = mergePatch(lower, patch) as KubeObject;
  return !lower && sameJson(merged, patch) ? patch : merged;
});

/** A merge patch in which `objects` merge entry by entry. A removal stays in the result, in place of what it removes. */
export function patchDocument(document: unknown, patch: unknown): unknown {
  if (!isObject(patch) || !indexObjects(patch.objects)) return mergePatch(document, patch);
  const merged = mergePatch(document, omit(patch, ['objects'])) as JsonObject;
  if (!indexObjects(merged.objects ?? [])) return merged;
  return withObjects(merged, patchObjects(patch.objects as KubeObject[], merged.objects));
}

const remaining = memoised((list: unknown): KubeObject[] | undefined => {
  const entries = [...(indexObjects(list)?.values() ?? [])];
  return entries.some(isRemoval) ? entries.filter((entry) => !isRemoval(entry)) : undefined;
});

export function withoutRemovals(document: JsonObject): JsonObject {
  const objects = remaining(document.objects);
  return objects ? withObjects(document, objects) : document;
}

/** Lays one layer of a cluster's config over those below it. */
export function mergeLayer(lower: JsonObject, upper: JsonObject): JsonObject {
  return withoutRemovals(patchDocument(lower, upper) as JsonObject);
}
