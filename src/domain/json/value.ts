// Reading, comparing and copying JSON values that may be unchecked. No function here changes a value that it is given,
// except `setOwn`.
import { isShared, memoised } from './shared.ts';

export const MAX_BODY_BYTES = 3 * 1024 * 1024;
export const MAX_CONFIG_MAP_BYTES = 1024 * 1024;
export const MAX_NESTING = 64;
export const MAX_LIST_ENTRIES = 1000;
/** The most ranges in `addressing.unclaimed`. */
export const MAX_UNCLAIMED = 32;

export type JsonObject = Record<string, unknown>;
export type Path = readonly (string | number)[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads an own key only, so that a user's `constructor` or `__proto__` is a key like any other. */
export function ownValue<T>(object: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return object && Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Sets an own key, even `__proto__`. It is quicker than `Object.fromEntries`, which does the same. */
export function setOwn(object: JsonObject, key: string, value: unknown): void {
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

export function mapValues(
  object: JsonObject,
  keys: string[],
  map: (value: unknown, key: string) => unknown,
): JsonObject {
  const copy: JsonObject = {};
  for (const key of keys) setOwn(copy, key, map(object[key], key));
  return copy;
}

/** Returns a copy without the keys, or the object itself if it has none of them. */
export function omit(object: JsonObject, keys: readonly string[]): JsonObject {
  if (!keys.some((key) => Object.hasOwn(object, key))) return object;
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

export function valueAt(root: unknown, path: Path): unknown {
  let value = root;
  for (const step of path) {
    if (typeof value !== 'object' || value === null) return undefined;
    value = Object.hasOwn(value, step) ? (value as JsonObject)[step] : undefined;
  }
  return value;
}

/** An object that has nothing but `value`, at `path`. */
export function nested(path: Path, value: unknown): unknown {
  return path.reduceRight((inner, key) => ({ [key]: inner }), value);
}

/** Key order does not matter, list order does, and an undefined key is an absent one. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && (isShared(b) ? sameShared : sameItems)(a, b);
  if (!isObject(a) || !isObject(b)) return false;
  for (const key in a) if (!sameJson(a[key], ownValue(b, key))) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}

const sameItems = (a: unknown[], b: unknown[]): boolean => a.every((item, i) => sameJson(item, b[i]));
const sameShared = memoised(sameItems);

/** RFC 7386. Neither argument is changed. */
export function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch;
  const [below, merged]: [JsonObject, JsonObject] = [fieldsOf(target), {}];
  for (const key in below) {
    const value = ownValue(patch, key);
    if (value !== null) setOwn(merged, key, value === undefined ? below[key] : mergePatch(below[key], value));
  }
  for (const key in patch)
    if (!Object.hasOwn(below, key) && (patch[key] ?? null) !== null)
      setOwn(merged, key, mergePatch(undefined, patch[key]));
  return merged;
}

/** The same value with every object's keys sorted, so that equal values serialise alike. */
export function sortedKeys<T>(value: T): T {
  if (Array.isArray(value)) return value.map(sortedKeys) as T;
  return isObject(value) ? (mapValues(value, Object.keys(value).sort(), sortedKeys) as T) : value;
}

/** A copy in which `visit` has replaced each string. Keys stay as they are. */
export function mapTexts<T>(value: T, visit: (text: string, path: Path) => unknown, path: Path = []): T {
  if (typeof value === 'string') return visit(value, path) as T;
  if (Array.isArray(value)) return value.map((item, i) => mapTexts(item, visit, [...path, i])) as T;
  if (!isObject(value)) return value;
  return mapValues(value, Object.keys(value), (item, key) => mapTexts(item, visit, [...path, key])) as T;
}

/** Whether any string in the value passes `test`. Keys do not count. */
export function someText(value: unknown, test: (text: string) => boolean): boolean {
  if (typeof value === 'string') return test(value);
  if (Array.isArray(value)) return value.some((item) => someText(item, test));
  if (isObject(value)) for (const key in value) if (someText(value[key], test)) return true;
  return false;
}

/** `network.spec.clusterNetwork[0].hostPrefix`. A key in brackets names an entry of a list. */
export function formatPath(path: Path): string {
  return path
    .map((step, i) => (typeof step === 'number' ? `[${step}]` : i === 0 || /^\[.*\]$/.test(step) ? step : `.${step}`))
    .join('');
}

/** Whether a formatted path is `start`, or lies within it. */
export const isWithinPath = (path: string, start: string): boolean =>
  path.startsWith(start) && ['', '.', '['].includes(path.charAt(start.length));

/** Returns the object without its null and undefined values, or undefined if no value is left. */
export function present(object: JsonObject): JsonObject | undefined {
  const entries = Object.entries(object).filter(([, value]) => value !== undefined && value !== null);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

// Old revisions and agents' reports can hold anything, so a value of the wrong type reads as absent.

export function objectAt(root: unknown, ...path: string[]): JsonObject | undefined {
  const value = valueAt(root, path);
  return isObject(value) ? value : undefined;
}

export function listAt(root: unknown, ...path: string[]): unknown[] | undefined {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : undefined;
}

/** Empty text is absent too, as it is to OpenShift's operators. */
export function textAt(root: unknown, ...path: string[]): string | undefined {
  const value = valueAt(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function textsAt(root: unknown, ...path: string[]): string[] {
  return (listAt(root, ...path) ?? []).filter((item) => typeof item === 'string');
}

export function integerAt(root: unknown, ...path: string[]): number | undefined {
  const value = valueAt(root, path);
  return Number.isSafeInteger(value) ? (value as number) : undefined;
}

export function fieldsOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

export function objectsAt(root: unknown, ...path: string[]): JsonObject[] {
  return (listAt(root, ...path) ?? []).filter(isObject);
}
