import { MAX_NESTING } from '../../json/limits.ts';
import { memoised } from '../../json/shared.ts';
import type { JsonObject, Path } from '../../json/value.ts';
import { tooManyEntries } from './faults.ts';

type Oversize = { path: Path; message: string } | undefined;

/** The first place where a value is nested too deeply or has a list or a map with too many entries. */
export function findOversize(value: unknown, maxEntries: number, depth = 1): Oversize {
  return typeof value === 'object' && value !== null ? oversizeIn(value, maxEntries, depth) : undefined;
}

const oversizeIn = memoised((value: object, maxEntries: number, depth: number): Oversize => {
  if (depth > MAX_NESTING) {
    return { path: [], message: `The document is nested deeper than the limit of ${MAX_NESTING} levels. Flatten it.` };
  }
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const message = tooManyEntries((keys ?? (value as unknown[])).length, maxEntries, keys ? 'map' : 'list');
  if (message) return { path: [], message };
  for (const step of keys ?? (value as unknown[]).keys()) {
    const found = findOversize((value as JsonObject)[step], maxEntries, depth + 1);
    if (found) return { ...found, path: [step, ...found.path] };
  }
  return undefined;
});
