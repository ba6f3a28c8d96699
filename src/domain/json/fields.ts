// The difference between two documents, field by field. Unlike a merge patch it tells a null from an absent field,
// which a cluster's own document needs, and it can be inverted. A list is one field. An object is a field whose value
// is `{}`, and each of its keys is another.
import { isObject, type JsonObject, objectAt, ownValue, sameJson, setOwn, valueAt } from './value.ts';

export interface FieldChange {
  path: string[];
  before?: unknown;
  after?: unknown;
}

const asField = (value: unknown): unknown => (isObject(value) ? {} : value);

export const fieldAt = (document: unknown, path: readonly string[]): unknown => asField(valueAt(document, path));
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

/** Gives a copy with each field's `after`. An object is removed only once it is empty, so other edits of it stay. */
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
