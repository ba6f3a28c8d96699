// What was changed by hand in one object. Only the agent can tell a difference from a server's default or another
// controller's list entry, so its report says which fields count, and the live object only gives their values.

import { isObject, type JsonObject, ownValue, present, sameJson } from '../json/value.ts';
import { MAX_REPORTED_PATHS } from '../model/constants.ts';

/** One field in three places. */
interface Sides {
  /** In the revision that the cluster ran. */
  ran: unknown;
  /** In the revision that the agent compares with. Where that is a later one, it differs without any change by hand. */
  served: unknown;
  live: unknown;
}

const isZero = (value: unknown): boolean =>
  typeof value === 'object' ? Object.keys(value ?? {}).length === 0 : !value;

/** Whether `live` is `wanted`, apart from the fields that a server fills in or omits and the order of lists. */
function holds(live: unknown, wanted: unknown): boolean {
  if (live === undefined) return isZero(wanted);
  if (isObject(wanted))
    return isObject(live) && Object.entries(wanted).every(([key, value]) => holds(ownValue(live, key), value));
  if (!Array.isArray(wanted) || !Array.isArray(live)) return live === wanted;
  return live.length === wanted.length && wanted.every((entry) => live.some((each) => holds(each, entry)));
}

/** The agent names an entry of a merged list by the values of its keys, as in `ports[53,UDP]`. */
function entriesNamed(list: unknown, name: string): unknown[] {
  const valuesOf = (entry: unknown): string[] => (isObject(entry) ? Object.values(entry) : [entry]).map(String);
  const isNamed = (values: string[]): boolean =>
    values.includes(name) || name.split(',').every((key) => values.includes(key));
  return Array.isArray(list) ? list.filter((entry) => isNamed(valuesOf(entry))) : [];
}

/** Others' entries stay out of a list that the server merges. Undefined where an entry cannot be told by its name. */
function withChangedEntries({ ran, served, live }: Sides, paths: readonly string[]): unknown[] | undefined {
  const names = new Set(paths.map((path) => /^\[(.*?)\](?:$|\.)/.exec(path)?.[1]));
  const changed = new Map<unknown, unknown>();
  for (const name of names) {
    if (name === undefined) return undefined;
    const found = [ran, served, live].map((list) => entriesNamed(list, name));
    const [before, next, now] = found.map(([entry]) => entry);
    if (found.some(({ length }) => length > 1) || (before ?? next) === undefined) return undefined;
    changed.set(before, withChanges({ ran: before, served: next, live: now }, below(paths, `[${name}]`)));
  }
  return (ran as unknown[])
    .map((entry) => (changed.has(entry) ? changed.get(entry) : entry))
    .filter((entry) => entry !== undefined);
}

/** Ends a path that the agent has cut short, and stands for any field from there on. */
const ANY = '…';

/** What is left of the paths that lead through a step. */
function below(paths: readonly string[], step: string): string[] {
  return paths.flatMap((path) => {
    if (path.endsWith(ANY) && step.startsWith(path.slice(0, -1))) return ANY;
    return path.startsWith(step) && /^(?:$|[.[])/.test(path.slice(step.length)) ? path.slice(step.length) : [];
  });
}

function withChanges(sides: Sides, paths: readonly string[]): unknown {
  const { ran, served, live } = sides;
  if (paths.length === 0 || ran === undefined) return ran;
  const isNamed = paths.includes('');
  const isSure = !paths.includes(ANY) && sameJson(ran, served);
  if (!isSure && (holds(live, ran) || (served !== undefined && holds(live, served)))) return ran;
  // A map that is named itself, such as a label selector, is set as one.
  if (isObject(ran) && !(isNamed && (served !== undefined || live === undefined))) {
    const fields = Object.keys(ran).map((key) => {
      const at = (side: unknown): unknown => (isObject(side) ? ownValue(side, key) : undefined);
      const inner = { ran: ran[key], served: at(served), live: at(live) };
      return [key, withChanges(inner, isNamed ? [ANY] : below(paths, `.${key}`))];
    });
    return present(Object.fromEntries(fields)) ?? {};
  }
  return (Array.isArray(ran) && withChangedEntries(sides, paths)) || live;
}

/** The object that the cluster ran, with the live values of the fields that were changed, and without those removed. */
export function withHandChanges(sides: Sides & { ran: JsonObject }, paths: readonly string[]): JsonObject {
  const named = paths.map((path) => `.${path}`);
  // A list of paths that is full may lack some.
  return withChanges(sides, paths.length < MAX_REPORTED_PATHS ? named : [...named, ANY]) as JsonObject;
}
