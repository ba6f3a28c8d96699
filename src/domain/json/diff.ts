// Two ways to compare JSON values. `changedPaths` lists the differences for a person to read. `diffFields` records them
// so that they can be applied or reverted later.
import { isObject, type JsonObject, objectAt, ownValue, type Path, sameJson, setOwn, valueAt } from './value.ts';

const isFilledObject = (value: unknown): value is JsonObject => isObject(value) && Object.keys(value).length > 0;

/** Lists single fields, so that the same change has the same paths in documents that differ elsewhere. */
export function changedPaths(before: unknown, after: unknown): Path[] {
  return collectChanges(before, after, [], []);
}

function collectChanges(before: unknown, after: unknown, path: Path, found: Path[]): Path[] {
  if (sameJson(before, after)) return found;
  const [a, b] = [before === undefined ? {} : before, after === undefined ? {} : after];
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    for (const [i, item] of a.entries()) collectChanges(item, b[i], [...path, i], found);
  } else if (isObject(a) && isObject(b) && (isFilledObject(a) || isFilledObject(b))) {
    const keys = Object.keys(a).concat(Object.keys(b).filter((key) => !Object.hasOwn(a, key)));
    for (const key of keys.sort()) collectChanges(ownValue(a, key), ownValue(b, key), [...path, key], found);
  } else found.push(path);
  return found;
}

/**
 * One changed field. Unlike a merge patch, a list of these tells a null from an absent field, and can be inverted.
 * A list is one field. An object is a field whose value is `{}`, and each of its keys is another field.
 */
export interface FieldChange {
  path: string[];
  before?: unknown;
  after?: unknown;
}

const asField = (value: unknown): unknown => (isObject(value) ? {} : value);

const fieldAt = (document: unknown, path: readonly string[]): unknown => asField(valueAt(document, path));
export const keyOfPath = (path: readonly unknown[]): string => JSON.stringify(path);

export function diffFields(before: unknown, after: unknown, path: string[] = []): FieldChange[] {
  if (sameJson(before, after)) return [];
  const [from, to] = [objectAt(before), objectAt(after)];
  const inner = Object.keys({ ...from, ...to }).flatMap((key) =>
    diffFields(ownValue(from, key), ownValue(to, key), [...path, key]),
  );
  return from && to ? inner : [{ path, before: asField(before), after: asField(after) }, ...inner];
}

function objectUnder(parent: JsonObject, key: string): JsonObject {
  if (!objectAt(parent, key)) setOwn(parent, key, {});
  return parent[key] as JsonObject;
}

/** Returns a copy with each field's `after`. An object is removed only once it is empty, so other edits within it stay. */
export function applyFields(document: JsonObject, changes: readonly FieldChange[]): JsonObject {
  const result = structuredClone(document);
  for (const { path, after } of changes.toSorted((a, b) => b.path.length - a.path.length)) {
    const [parents, key] = [path.slice(0, -1), path.at(-1) as string];
    if (isObject(after)) path.reduce(objectUnder, result);
    else if (after !== undefined) setOwn(parents.reduce(objectUnder, result), key, after);
    else if (Object.keys(objectAt(result, ...path) ?? {}).length === 0) delete objectAt(result, ...parents)?.[key];
  }
  return result;
}

/** Takes the changes back, except in the fields that were edited again since. */
export function revertFields(document: JsonObject, changes: readonly FieldChange[]): JsonObject {
  const intact = changes.filter(({ path, after }) => sameJson(fieldAt(document, path), after));
  return applyFields(
    document,
    intact.map(({ path, before }) => ({ path, after: before })),
  );
}
