import { isObject, type JsonObject, ownValue, type Path, sameJson } from './value.ts';

const isFilledObject = (value: unknown): value is JsonObject => isObject(value) && Object.keys(value).length > 0;

/** Goes down to single fields, so that one change reads alike in documents that differ elsewhere. */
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
