import type { KubeObject } from '../../domain/cluster/document.ts';
import {
  fieldsOf,
  isObject,
  type JsonObject,
  mergePatch,
  ownValue,
  sameJson,
  valueAt,
} from '../../domain/json/value.ts';
import { FIELD_MANAGER } from '../kube/client.ts';

/** Steps as `managedFields` spells them: `f:spec` for a field, `k:{"name":"a"}` or `v:"a"` for an entry of a list. */
export type FieldPath = readonly string[];

interface Ownership {
  manager?: string;
  operation?: string;
  fieldsV1?: JsonObject;
}

export const fieldPath = (...keys: string[]): FieldPath => keys.map((key) => `f:${key}`);

const keyIn = (step: string): JsonObject => JSON.parse(step.slice(2));

/** An entry may leave out a key that the server fills in, as a port does its protocol. */
function hasKey(entry: unknown, step: string, isExact: boolean): boolean {
  if (step.startsWith('v:')) return sameJson(entry, keyIn(step));
  const keys = Object.entries(keyIn(step));
  const stated = keys.filter(([key]) => valueAt(entry, [key]) !== undefined);
  return (
    stated.length >= (isExact ? keys.length : 1) && stated.every(([key, value]) => valueAt(entry, [key]) === value)
  );
}

/** The place of the entry that a step names, or -1. */
export function indexOfEntry(list: readonly unknown[], step: string): number {
  const exact = list.findIndex((entry) => hasKey(entry, step, true));
  return exact >= 0 ? exact : list.findIndex((entry) => hasKey(entry, step, false));
}

export function childAt(value: unknown, step: string): unknown {
  if (step.startsWith('f:')) return isObject(value) ? ownValue(value, step.slice(2)) : undefined;
  return Array.isArray(value) ? value[indexOfEntry(value, step)] : undefined;
}

/** The keys of a list are those by which the server tracks its entries in `live`. */
export function childrenOf(value: unknown, live?: KubeObject, path: FieldPath = []): Map<string, unknown> {
  if (!Array.isArray(value)) return new Map(Object.entries(fieldsOf(value)).map(([key, child]) => [`f:${key}`, child]));
  const tracked = stepsBelow(live, path);
  const keys = tracked[0]?.startsWith('k:') ? Object.keys(keyIn(tracked[0])) : undefined;
  const stepOf = (entry: unknown, i: number): string =>
    tracked.find((step) => indexOfEntry(value, step) === i) ??
    (keys && isObject(entry)
      ? `k:${JSON.stringify(Object.fromEntries(keys.map((key) => [key, entry[key]])))}`
      : `v:${JSON.stringify(entry)}`);
  return new Map(value.map((entry, i) => [stepOf(entry, i), entry]));
}

/** Whether the path ends in one of the fields that identify an entry. */
export function isKeyOfEntry(path: FieldPath): boolean {
  const [entry, field] = path.slice(-2);
  return Boolean(entry?.startsWith('k:') && field && Object.hasOwn(keyIn(entry), field.slice(2)));
}

export function formatField(path: FieldPath): string {
  const text = (step: string): string => {
    if (step.startsWith('f:')) return `.${step.slice(2)}`;
    const entry: unknown = keyIn(step);
    return `[${isObject(entry) ? Object.values(entry).join() : entry}]`;
  };
  return path.map(text).join('').slice(1);
}

function ownerships(live: KubeObject | undefined): Ownership[] {
  return (live?.metadata.managedFields as Ownership[] | undefined) ?? [];
}

const isOurs = ({ manager, operation }: Ownership): boolean => manager === FIELD_MANAGER && operation === 'Apply';

/** The steps below a node of `managedFields`. */
export const stepsOf = (owned: unknown): string[] => Object.keys(owned ?? {}).filter((step) => step !== '.');

export function ourFields(live: KubeObject | undefined): JsonObject | undefined {
  return ownerships(live).find(isOurs)?.fieldsV1;
}

export function otherManagers(live: KubeObject, path: FieldPath): string[] {
  return ownerships(live)
    .filter((ownership) => !isOurs(ownership) && valueAt(ownership.fieldsV1, path))
    .map(({ manager }) => String(manager));
}

function stepsBelow(live: KubeObject | undefined, path: FieldPath): string[] {
  return ownerships(live).flatMap(({ fieldsV1 }) => stepsOf(valueAt(fieldsV1, path)));
}

/** Whether the server merges this list entry by entry, which shows in how it tracks the owners. */
export const isMergedList = (live: KubeObject | undefined, path: FieldPath): boolean =>
  stepsBelow(live, path).length > 0;

/** Whether an apply replaces this map whole, as it does a label selector, and someone else has set it. */
export function isOthersAtomicMap(live: KubeObject, path: FieldPath): boolean {
  const isOurs = valueAt(ourFields(live), path) !== undefined;
  return !isOurs && otherManagers(live, path).length > 0 && stepsBelow(live, path).length === 0;
}

/** The part of `value` that a node of `managedFields` covers. */
function ownedPart(owned: unknown, value: unknown): unknown {
  if (stepsOf(owned).length === 0) return value;
  const parts = stepsOf(owned)
    .filter((step) => childAt(value, step) !== undefined)
    .sort((a, b) => (Array.isArray(value) ? indexOfEntry(value, a) - indexOfEntry(value, b) : 0))
    .map((step) => [step.slice(2), ownedPart(valueAt(owned, [step]), childAt(value, step))]);
  return Array.isArray(value) ? parts.map(([, part]) => part) : Object.fromEntries(parts);
}

/** `wanted`, and as much of the retained fields as the agent still owns, at their present values. */
export function withRetained(wanted: KubeObject, live: KubeObject, retained: string[][]): KubeObject {
  let sent = wanted;
  for (const keys of retained) {
    const owned = valueAt(ourFields(live), fieldPath(...keys));
    if (!owned) continue;
    const patch = keys.reduceRight((value, key) => ({ [key]: value }), ownedPart(owned, valueAt(live, keys)));
    sent = mergePatch(sent, patch) as KubeObject;
  }
  return sent;
}
