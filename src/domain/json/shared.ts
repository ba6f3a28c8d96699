// A fleet's clusters have much in common: a profile's objects, a trust bundle, what their agents report. The hub holds
// each such value in memory once and frozen, and calls it shared. A function of a shared value is then worked out once.

/** Freezes the value and all that it holds. */
export function share<Value>(value: Value): Value {
  if (typeof value !== 'object' || value === null || Object.isFrozen(value)) return value;
  for (const item of value instanceof Map ? value.values() : Object.values(value)) share(item);
  return Object.freeze(value);
}

export const isShared = (value: unknown): boolean =>
  typeof value === 'object' && value !== null && Object.isFrozen(value);

/** Returns `derived`, or `list` itself if the two have identical entries, so that a shared list stays shared. */
export function unlessSame<List extends readonly unknown[]>(list: readonly unknown[], derived: List): List {
  return list.length === derived.length && derived.every((item, i) => item === list[i]) ? (list as List) : derived;
}

const ids = new WeakMap<object, string>();
let lastId = 0;

/** Equal keys mean equal values. A shared value is known by its identity, so its size costs nothing. */
function keyOf(value: unknown): string {
  if (typeof value === 'string') return `${value.length}"${value}`;
  if (Object(value) !== value) return String(value);
  const known = ids.get(value as object);
  if (known) return known;
  if (!Object.isFrozen(value)) {
    let key = '';
    if (Symbol.iterator in (value as object)) {
      for (const item of value as Iterable<unknown>) key += `${keyOf(item)},`;
      return `[${key}]`;
    }
    if (Object.getPrototypeOf(value) === Object.prototype) {
      for (const field in value as object) key += `${keyOf(field)}${keyOf(Reflect.get(value as object, field))},`;
      return `{${key}}`;
    }
  }
  const id = `#${++lastId}`;
  ids.set(value as object, id);
  return id;
}

type Compute<Subject, Result> = (subject: Subject, ...unread: unknown[]) => Result;

/** Most functions have no context, and need no key. */
function bySubject<Subject, Result>(compute: Compute<Subject, Result>): Compute<Subject, Result> {
  const results = new WeakMap<object, Result>();
  return (subject) => {
    const known = results.get(subject as object);
    if (known !== undefined || results.has(subject as object)) return known as Result;
    if (!isShared(subject)) return compute(subject);
    const result = share(compute(subject));
    results.set(subject as object, result);
    return result;
  };
}

/** The most results kept for one subject. If every cluster has a context of its own, more would only fill the heap. */
const MOST_CONTEXTS = 16;

/**
 * Remembers the results of `compute` for a shared subject, for as long as it is in memory, and shares them in turn. Any other
 * subject is computed each time. `compute` must read nothing but its arguments, and none of those may have a default.
 * A result must not hold a whole earlier list of objects, or each revision would keep its predecessor alive.
 */
export function memoised<Subject, Context extends unknown[], Result>(
  compute: (subject: Subject, ...context: Context) => Result,
): (subject: Subject, ...context: Context) => Result {
  // Arguments that `compute` does not declare, such as the index that `map` adds, are no part of the context.
  const arity = compute.length - 1;
  if (arity === 0) return bySubject(compute as Compute<Subject, Result>);
  const byContext = new WeakMap<object, Map<string, Result>>();
  return (subject, ...context) => {
    if (!isShared(subject)) return compute(subject, ...context);
    const results = byContext.get(subject as object) ?? new Map<string, Result>();
    const key = keyOf(context.slice(0, arity));
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as Result;
    if (results.size === MOST_CONTEXTS) results.clear();
    const result = share(compute(subject, ...context));
    byContext.set(subject as object, results.set(key, result));
    return result;
  };
}
