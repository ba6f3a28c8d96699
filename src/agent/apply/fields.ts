// Paths into an object as `managedFields` spells them, who owns the field at a path, and reading and changing an object
// by path. No function changes its arguments.
import type { KubeObject } from '../../domain/cluster/document.ts';
import {
  fieldsOf,
  isObject,
  type JsonObject,
  mergePatch,
  nested,
  objectsAt,
  omit,
  ownValue,
  present,
  sameJson,
  valueAt,
} from '../../domain/json/value.ts';
import { FIELD_MANAGER } from '../kube/client.ts';

/** Steps as `managedFields` spells them: `f:spec` for a field, `k:{"name":"a"}` or `v:"a"` for an entry of a list. */
export type FieldPath = readonly string[];

interface Ownership {
  manager?: string;
  operation?: string;
  fieldsV1?: JsonObject;
}

export const fieldPath = (...keys: string[]): FieldPath => keys.map((key) => `f:${key}`);

const keyIn = (step: string): JsonObject => JSON.parse(step.slice(2));

/** An entry may leave out a key that the server fills in, as a port does its protocol. */
function hasKey(entry: unknown, step: string, isExact: boolean): boolean {
  if (step.startsWith('v:')) return sameJson(entry, keyIn(step));
  const keys = Object.entries(keyIn(step));
  const stated = keys.filter(([key]) => valueAt(entry, [key]) !== undefined);
  return (
    stated.length >= (isExact ? keys.length : 1) && stated.every(([key, value]) => valueAt(entry, [key]) === value)
  );
}

/** The index of the list entry that a step names, or -1. */
function indexOfEntry(list: readonly unknown[], step: string): number {
  const exact = list.findIndex((entry) => hasKey(entry, step, true));
  return exact >= 0 ? exact : list.findIndex((entry) => hasKey(entry, step, false));
}

export function childAt(value: unknown, step: string): unknown {
  if (step.startsWith('f:')) return isObject(value) ? ownValue(value, step.slice(2)) : undefined;
  return Array.isArray(value) ? value[indexOfEntry(value, step)] : undefined;
}

/**
 * The children of a map or list, by their steps. A list's entries get the keys by which the server tracks them in
 * `live`.
 */
export function childrenOf(value: unknown, live?: KubeObject, path: FieldPath = []): Map<string, unknown> {
  if (!Array.isArray(value)) return new Map(Object.entries(fieldsOf(value)).map(([key, child]) => [`f:${key}`, child]));
  const tracked = stepsBelow(live, path);
  const keys = tracked[0]?.startsWith('k:') ? Object.keys(keyIn(tracked[0])) : undefined;
  const stepOf = (entry: unknown, i: number): string =>
    tracked.find((step) => indexOfEntry(value, step) === i) ??
    (keys && isObject(entry)
      ? `k:${JSON.stringify(Object.fromEntries(keys.map((key) => [key, entry[key]])))}`
      : `v:${JSON.stringify(entry)}`);
  return new Map(value.map((entry, i) => [stepOf(entry, i), entry]));
}

/** Whether the path ends in one of the fields that identify an entry. */
function isKeyOfEntry(path: FieldPath): boolean {
  const [entry, field] = path.slice(-2);
  return Boolean(entry?.startsWith('k:') && field && Object.hasOwn(keyIn(entry), field.slice(2)));
}

export function formatField(path: FieldPath): string {
  const text = (step: string): string => {
    if (step.startsWith('f:')) return `.${step.slice(2)}`;
    const entry: unknown = keyIn(step);
    return `[${isObject(entry) ? Object.values(entry).join() : entry}]`;
  };
  return path.map(text).join('').slice(1);
}

const ownerships = (live: KubeObject | undefined): Ownership[] => objectsAt(live, 'metadata', 'managedFields');

const isOurs = ({ manager, operation }: Ownership): boolean => manager === FIELD_MANAGER && operation === 'Apply';

/** The steps below a node of `managedFields`. */
export const stepsOf = (owned: unknown): string[] => Object.keys(owned ?? {}).filter((step) => step !== '.');

export function ourFields(live: KubeObject | undefined): JsonObject | undefined {
  return ownerships(live).find(isOurs)?.fieldsV1;
}

export const owns = (live: KubeObject | undefined, path: FieldPath): boolean => Boolean(valueAt(ourFields(live), path));

export function otherManagers(live: KubeObject, path: FieldPath): string[] {
  return ownerships(live)
    .filter((ownership) => !isOurs(ownership) && valueAt(ownership.fieldsV1, path))
    .map(({ manager }) => String(manager));
}

function stepsBelow(live: KubeObject | undefined, path: FieldPath): string[] {
  return ownerships(live).flatMap(({ fieldsV1 }) => stepsOf(valueAt(fieldsV1, path)));
}

/** Whether the server merges this list entry by entry, which shows in how it tracks the owners. */
export const isMergedList = (live: KubeObject | undefined, path: FieldPath): boolean =>
  stepsBelow(live, path).length > 0;

/** Whether an apply replaces this map whole, as it does a label selector, and someone else has set it. */
export function isOthersAtomicMap(live: KubeObject, path: FieldPath): boolean {
  return !owns(live, path) && otherManagers(live, path).length > 0 && stepsBelow(live, path).length === 0;
}

/** The part of `value` that a node of `managedFields` covers. */
function ownedPart(owned: unknown, value: unknown): unknown {
  if (stepsOf(owned).length === 0) return value;
  const parts = stepsOf(owned)
    .filter((step) => childAt(value, step) !== undefined)
    .sort((a, b) => (Array.isArray(value) ? indexOfEntry(value, a) - indexOfEntry(value, b) : 0))
    .map((step) => [step.slice(2), ownedPart(valueAt(owned, [step]), childAt(value, step))]);
  return Array.isArray(value) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}

/**
 * Adds to `wanted` those of the retained fields that the agent still owns, at their live values, so that the apply
 * keeps them.
 */
export function withRetained(wanted: KubeObject, live: KubeObject, retained: string[][]): KubeObject {
  let sent = wanted;
  for (const keys of retained) {
    const owned = valueAt(ourFields(live), fieldPath(...keys));
    if (!owned) continue;
    const patch = nested(keys, ownedPart(owned, valueAt(live, keys)));
    sent = mergePatch(sent, patch) as KubeObject;
  }
  return sent;
}

export const isEntry = (step: string): boolean => !step.startsWith('f:');

/** What a document can set of an object: its sections, its labels and its annotations. */
export function contentOf(object: KubeObject | undefined): Record<string, unknown> {
  const metadata = present({ labels: object?.metadata.labels, annotations: object?.metadata.annotations });
  return { ...omit(object ?? {}, ['apiVersion', 'kind', 'metadata', 'status']), ...(metadata && { metadata }) };
}

export const prefixesOf = (path: FieldPath): FieldPath[] => path.map((_, i) => path.slice(0, i + 1));

/** A null is absent, as it is to the API server. */
export function fieldAt(root: unknown, path: FieldPath): unknown {
  return path.reduce(childAt, root) ?? undefined;
}

export const has = (root: unknown, path: FieldPath): boolean => fieldAt(root, path) !== undefined;

/**
 * Replaces the value at a path by the result of `change`, or removes it for undefined. A missing list entry is created
 * from its key.
 */
export function withChange(root: unknown, [step, ...rest]: FieldPath, change: (value: unknown) => unknown): unknown {
  if (step === undefined) return change(root);
  const key = step.slice(2);
  const child = withChange(fieldAt(root, [step]) ?? (isEntry(step) ? JSON.parse(key) : undefined), rest, change);
  if (!isEntry(step)) return child === undefined ? omit(fieldsOf(root), [key]) : { ...fieldsOf(root), [key]: child };
  const list: unknown[] = Array.isArray(root) ? root : [];
  const index = indexOfEntry(list, step);
  return (index < 0 ? [...list, child] : list.with(index, child)).filter((entry) => entry !== undefined);
}

/** Sets one field. For a map it only makes sure that one exists, since the map's fields have paths of their own. */
export function withField<T>(root: T, path: FieldPath, value: unknown): T {
  return withChange(root, path, (present) => (isObject(value) ? (present ?? {}) : value)) as T;
}

/**
 * Removes a field, and the parents that this leaves empty unless `keeps` says otherwise. Removing a list entry's key
 * removes the entry.
 */
export function withoutField<T>(root: T, path: FieldPath, keeps: (parent: FieldPath) => boolean = () => false): T {
  const parent = path.slice(0, -1);
  if (isKeyOfEntry(path)) return withoutField(root, parent, keeps);
  const rest = has(root, path) ? (withChange(root, path, () => undefined) as T) : root;
  const emptied = parent.length > 0 && childrenOf(fieldAt(rest, parent)).size === 0 && !keeps(parent);
  return emptied ? withoutField(rest, parent, keeps) : rest;
}

/** The paths of the values that the server sets whole: scalars, empty maps, and the lists that it does not merge. */
export function leavesOf(content: unknown, live: KubeObject | undefined, path: FieldPath = []): FieldPath[] {
  const isMerged = Array.isArray(content) && isMergedList(live, path);
  const children = Array.isArray(content) && !isMerged ? [] : [...childrenOf(content, live, path)];
  // An empty list that is merged sets nothing, and leaves others' entries where they are.
  if (children.length === 0 && !isMerged) return path.length > 0 && content !== undefined ? [path] : [];
  return children.flatMap(([step, child]) => leavesOf(child, live, [...path, step]));
}

export function copyFields<T>(into: T, from: unknown, paths: readonly FieldPath[]): T {
  return paths.reduce((tree, path) => withField(tree, path, fieldAt(from, path)), into);
}
