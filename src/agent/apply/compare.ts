// Compares a wanted object with the live one, field by field, as server-side apply would see them.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { isObject, sameJson, valueAt } from '../../domain/json/value.ts';
import { amountOf } from '../../domain/kinds/api-schemas.ts';
import {
  childAt,
  childrenOf,
  contentOf,
  type FieldPath,
  isMergedList,
  isOthersAtomicMap,
  ourFields,
  owns,
  stepsOf,
} from './fields.ts';

/** Serialises a value so that the order of keys and of list entries makes no difference. */
function unordered(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(unordered).sort()}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const fields = Object.entries(value).map(([key, child]) => `${JSON.stringify(key)}:${unordered(child)}`);
  return `{${fields.sort()}}`;
}

export const sameUnordered = (a: unknown, b: unknown): boolean => unordered(a) === unordered(b);

interface Strictness {
  /** The order of a list counts, as it does for ciphers, mirrors and kernel arguments. */
  ordered?: boolean;
  /** Nobody has changed the field since the agent wrote it, so a missing `false`, `0` or `""` is one that the server omits. */
  isOurs?: boolean;
}

const isZero = (value: unknown): boolean => (isObject(value) ? Object.keys(value).length === 0 : !value);

/** Whether `live` is `wanted` with, at most, more fields filled in. */
function covers(live: unknown, wanted: unknown, how: Strictness = {}): boolean {
  if (how.isOurs && live === undefined && isZero(wanted)) return true;
  if (Array.isArray(wanted)) {
    const entries = live ?? [];
    if (!Array.isArray(entries) || entries.length !== wanted.length) return false;
    return (
      wanted.every((entry, i) => covers(entries[i], entry, how)) || (!how.ordered && sameUnordered(entries, wanted))
    );
  }
  if (!isObject(wanted)) return live === wanted;
  const children = childrenOf(live);
  return isObject(live) && [...childrenOf(wanted)].every(([step, child]) => covers(children.get(step), child, how));
}

function sameList(live: unknown, wanted: unknown[], before: unknown, path: FieldPath, how: Strictness): boolean {
  // The order counts in `serviceNetwork`, whose first entry decides the primary IP family, and in a list that the new
  // revision edits.
  const exact = path.at(-1) === 'f:serviceNetwork' || (before !== undefined && !sameJson(before, wanted));
  return exact ? sameJson(live ?? [], wanted) : covers(live, wanted, how);
}

/** Kubernetes' maps of resource names to quantities. Anywhere else, such texts may differ in meaning. */
const RESOURCE_LISTS = ['f:requests', 'f:limits', 'f:hard'];

/** The API server prints a quantity in a form of its own: 0.5 becomes "500m", and "1024Mi" becomes "1Gi". */
function isSameQuantity(path: FieldPath, a: unknown, b: unknown): boolean {
  if (!RESOURCE_LISTS.includes(path.at(-2) ?? '')) return false;
  const [first, second] = [a, b].map((quantity) => amountOf(quantity)?.toPrecision(14));
  return first !== undefined && first === second;
}

/**
 * The fields of `wanted` that the cluster lacks or holds otherwise. Others' fields and the server's defaults are no
 * difference, nor is the order of a list in a part's object. `previous` is the object in the revision that was applied before.
 */
export function differingFields(
  wanted: KubeObject,
  live: KubeObject,
  isListed: boolean,
  previous?: KubeObject,
): FieldPath[] {
  const visit = (want: unknown, have: unknown, before: unknown, path: FieldPath): FieldPath[] => {
    const how = { ordered: isListed, isOurs: isListed && owns(live, path) };
    if (Array.isArray(want) && !isMergedList(live, path)) return sameList(have, want, before, path, how) ? [] : [path];
    if (how.isOurs && have === undefined && isZero(want)) return [];
    if (typeof want !== 'object' || want === null)
      return (have ?? null) === want || (isListed && isSameQuantity(path, have, want)) ? [] : [path];
    // The server keeps no empty `data` in a ConfigMap.
    if (have === undefined && path.length > (path[0] === 'f:metadata' ? 2 : 1)) return [path];
    if (isListed && !isZero(want) && isOthersAtomicMap(live, path)) return sameJson(have, want) ? [] : [path];
    return [...childrenOf(want, live, path)].flatMap(([step, child]) =>
      visit(child, childAt(have, step), childAt(before, step), [...path, step]),
    );
  };
  return visit(contentOf(wanted), live, previous, []);
}

/** The fields that the agent owns and `sent` lacks: applying it gives them up, and deletes those that nobody else owns. */
export function surrenderedFields(sent: KubeObject, live: KubeObject): FieldPath[] {
  const visit = (owned: unknown, value: unknown, path: FieldPath): FieldPath[] =>
    stepsOf(owned).flatMap((step) =>
      childAt(value, step) !== undefined
        ? visit(valueAt(owned, [step]), childAt(value, step), [...path, step])
        : [[...path, step]],
    );
  return visit(ourFields(live), sent, []);
}

/** The fields of `previous` that `wanted` no longer has, and that still hold the same value in the cluster. */
export function lingeringFields(previous: KubeObject, wanted: KubeObject, live: KubeObject): FieldPath[] {
  const visit = (before: unknown, want: unknown, have: unknown, path: FieldPath): FieldPath[] => {
    if (have === undefined) return [];
    if (want === undefined && !path.at(-1)?.startsWith('f:')) return [path];
    const befores = childrenOf(before, live, path);
    if (befores.size === 0 || (Array.isArray(before) && !isMergedList(live, path))) {
      return want === undefined && !isObject(before) && covers(have, before) ? [path] : [];
    }
    return [...befores].flatMap(([step, child]) =>
      visit(child, childAt(want, step), childAt(have, step), [...path, step]),
    );
  };
  return visit(contentOf(previous), wanted, live, []);
}
