// Old revisions and agents' reports can hold anything, so a value of the wrong type reads as absent.
import { isObject, type JsonObject, valueAt } from './json.ts';

export function objectAt(root: unknown, ...path: string[]): JsonObject | undefined {
  const value = valueAt(root, path);
  return isObject(value) ? value : undefined;
}

export function listAt(root: unknown, ...path: string[]): unknown[] | undefined {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : undefined;
}

/** Empty text is absent too, as it is to the operator. */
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
