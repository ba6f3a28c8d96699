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

/** `list` itself where `derived` has the very same entries, so that a shared list stays shared. */
export function unlessSame<List extends readonly unknown[]>(list: readonly unknown[], derived: List): List {
  return list.length === derived.length && derived.every((item, i) => item === list[i]) ? (list as List) : derived;
}

const ids = new WeakMap<object, string>();
let lastId = 0;

/** Equal keys mean equal values. A shared value is known by its identity, so its size costs nothing. */
function keyOf(value: unknown): string {
  if (typeof value === 'string') return `${value.length}"${value}`;
  if (Object(value) !== value) return String(value);
  if (!Object.isFrozen(value)) {
    if (Array.isArray(value) || value instanceof Set || value instanceof Map) return `[${[...value].map(keyOf)}]`;
    if (Object.getPrototypeOf(value) === Object.prototype) return `{${Object.entries(value as object).map(keyOf)}}`;
  }
  const id = ids.get(value as object) ?? `#${++lastId}`;
  ids.set(value as object, id);
  return id;
}

/** For one subject. Where every cluster has a context of its own, remembering more would only fill the heap. */
const MOST_CONTEXTS = 16;

/**
 * Remembers the results of `compute` for a shared subject, for as long as that lives, and shares them in turn. Any other
 * subject is computed each time. `compute` must read nothing but its arguments. A result must not hold a whole earlier list of objects, or each revision would keep the one before it alive.
 */
export function memoised<Subject, Context extends unknown[], Result>(
  compute: (subject: Subject, ...context: Context) => Result,
): (subject: Subject, ...context: Context) => Result {
  const bySubject = new WeakMap<object, Map<string, Result>>();
  const arity = compute.length - 1;
  return (subject, ...context) => {
    let results = bySubject.get(subject as object);
    if (!results) {
      if (!isShared(subject)) return compute(subject, ...context);
      results = new Map();
      bySubject.set(subject as object, results);
    }
    // Arguments that `compute` does not declare, such as the index that `map` adds, are no part of the key.
    let key = '';
    for (let i = 0; i < arity; i++) key = i === 0 ? keyOf(context[i]) : `${key},${keyOf(context[i])}`;
    const known = results.get(key);
    if (known !== undefined || results.has(key)) return known as Result;
    if (results.size === MOST_CONTEXTS) results.clear();
    const result = share(compute(subject, ...context));
    results.set(key, result);
    return result;
  };
}
