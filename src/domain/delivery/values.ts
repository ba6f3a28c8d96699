// Single values of effective documents, as a rollout's member remembers them. A list is one value, and so is
// each entry of `objects`.
import { hash } from 'node:crypto';
import { withObjectMap } from '../cluster/object-list.ts';
import { changedPaths } from '../json/changes.ts';
import { keyOfPath } from '../json/fields.ts';
import { isObject, type Path, sortedKeys, valueAt } from '../json/value.ts';
import type { Values } from './state.ts';

export function upToList(path: Path): Path {
  if (path[0] === 'objects') return path.slice(0, 2);
  const index = path.findIndex((step) => typeof step === 'number');
  return index === -1 ? path : path.slice(0, index);
}

const addressable = new WeakMap<object, unknown>();

/** One document is asked for many values in a row. */
function byIdentity(document: unknown): unknown {
  if (!isObject(document) || !document.objects) return document;
  if (!addressable.has(document)) addressable.set(document, withObjectMap(document));
  return addressable.get(document);
}

function hashAt(document: unknown, key: string): string {
  return hash('sha256', JSON.stringify(sortedKeys(valueAt(byIdentity(document), JSON.parse(key))) ?? null)).slice(
    0,
    16,
  );
}

/** The values of `document` in the fields where it differs from one of the `others`. */
export function valuesAgainst(document: unknown, ...others: unknown[]): Values {
  const keys = new Set(
    others.flatMap((other) =>
      changedPaths(byIdentity(other), byIdentity(document)).map((path) => keyOfPath(upToList(path))),
    ),
  );
  return Object.fromEntries([...keys].map((key) => [key, hashAt(document, key)]));
}

export function holdsAll(document: unknown, values: Values): boolean {
  return Object.entries(values).every(([key, value]) => hashAt(document, key) === value);
}

export function areAmong(values: Values, known: Values): boolean {
  return Object.entries(values).every(([key, value]) => known[key] === value);
}

/** Those of the values that `document` holds, or that are among the `known`. */
export function familiar(values: Values, document: unknown, known: readonly Values[]): Values {
  const isFamiliar = ([key, value]: [string, string]): boolean =>
    hashAt(document, key) === value || known.some((each) => each[key] === value);
  return Object.fromEntries(Object.entries(values).filter(isFamiliar));
}

export function differIn(a: unknown, b: unknown, values: Values): boolean {
  return Object.keys(values).some((key) => hashAt(a, key) !== hashAt(b, key));
}
