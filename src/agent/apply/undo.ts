// Giving a field up does not undo it: it falls to its default, or stays where an operator co-owns it. So the agent
// remembers what each field held before it first set it, and writes that back.
import type { KubeObject } from '../../domain/cluster/document.ts';
import type { HostOriginals } from '../../domain/hosts/undo.ts';
import { isObject, type JsonObject, sameJson, valueAt } from '../../domain/json/value.ts';
import { surrenderedFields } from './compare.ts';
import {
  contentOf,
  copyFields,
  type FieldPath,
  fieldAt,
  has,
  isEntry,
  isOthersAtomicMap,
  leavesOf,
  otherManagers,
  ourFields,
  owns,
  prefixesOf,
  stepsOf,
  withChange,
  withField,
  withoutField,
} from './fields.ts';

/** What the agent remembers of one object. `set`, `before` and `released` each have the object's own shape. */
export interface Originals {
  /** The fields that the agent has set. */
  set: JsonObject;
  /** What those fields held before. A field that is missing here did not exist. */
  before: JsonObject;
  /**
   * The fields that the agent has put back. While it still owns one, it sends the live value, or an apply would delete
   * the field.
   */
  released: JsonObject;
  /** The object did not exist. */
  created?: boolean;
  /** The uid of the object that the agent created. Another object of the same name is someone else's. */
  uid?: unknown;
  /** The maps that an apply replaced whole, each with what it held. */
  replaced?: [FieldPath, unknown][];
  /** Only for an NMState policy: what the hosts had before it. */
  hosts?: HostOriginals;
  /** The keys of those settings that the policy in the cluster is now undoing. */
  undoing?: string[];
}

/** What an apply is to leave behind. */
export interface Undo {
  sent: KubeObject;
  /** The live object as it will be. */
  next: KubeObject;
  /** The fields that go back to an earlier value, and those that go because they had none. */
  restored: FieldPath[];
  removed: FieldPath[];
  /** What to remember once it is written. */
  settled: Originals;
}

const NOTHING: Originals = { set: {}, before: {}, released: {} };

/**
 * Adds these fields to a tree that only names fields. Text is emptied, as it may be long, except in a list, where it
 * may be a key.
 */
function withNames(tree: JsonObject, from: unknown, paths: FieldPath[]): JsonObject {
  return paths.reduce((named, path) => {
    const value = fieldAt(from, path);
    return withField(named, path, typeof value === 'string' && !path.some(isEntry) ? '' : value);
  }, tree);
}

/** Copies a field, or else its nearest parent, which is then known to have existed. Parents in `known` are skipped. */
function withOriginal(before: JsonObject, from: unknown, path: FieldPath, known?: JsonObject): JsonObject {
  const nearest = prefixesOf(path).findLast((prefix) => has(from, prefix));
  if (!nearest || has(known, nearest)) return before;
  const value = fieldAt(from, nearest);
  if (nearest.length === path.length) return withField(before, nearest, value);
  // A list that is noted already holds the originals of other entries.
  return has(before, nearest) ? before : withField(before, nearest, Array.isArray(value) ? [] : value);
}

/**
 * Records the live values of the fields that `wanted` is the first to set. If the agent owns a field already, its
 * original is not known. A field `isManagedAgain` if its part left the document and has come back; its live value is
 * then its new original.
 */
export function remember(
  known: Originals | undefined,
  wanted: KubeObject,
  live: KubeObject | undefined,
  isManagedAgain?: (path: FieldPath) => boolean,
): Originals {
  const { set, before, released, ...rest } = known ?? { ...NOTHING, created: live ? undefined : true };
  const fresh = leavesOf(contentOf(wanted), live).filter((path) =>
    has(set, path) ? isManagedAgain?.(path) : has(released, path) || !owns(live, path),
  );
  const earlier = known?.replaced ?? [];
  const isNew = ([path]: [FieldPath, unknown]): boolean => !earlier.some(([other]) => sameJson(path, other));
  const replaced = [...earlier, ...(live && !known?.created ? atomicMapsAbove(fresh, live) : []).filter(isNew)];
  return {
    set: withNames(set, wanted, fresh),
    before: fresh.reduce((tree, path) => withOriginal(tree, live, path, has(set, path) ? undefined : set), before),
    released: fresh.reduce((tree, path) => withoutField(tree, path), released),
    ...rest,
    ...(replaced.length > 0 && { replaced }),
  };
}

/**
 * The first record for an object that has none. The agent's field manager outlives a lost state and an uninstall, so it
 * may own fields that no known revision has. These are recorded as released, since an apply that left them out would
 * delete them. `enforced` is the object in the applied revision of a state that has no originals: a field of it that
 * the agent does not own never had to be written, so its live value is the original.
 */
export function withoutRecord(wanted: KubeObject, live: KubeObject, enforced?: KubeObject): Originals {
  const inherited = leavesOf(contentOf(live), live).filter(
    (path) => owns(live, path) && !has(wanted, path) && !has(enforced, path),
  );
  const start = { ...NOTHING, released: withNames({}, live, inherited) };
  return enforced ? remember(start, enforced, live) : start;
}

/** The atomic maps of other managers that setting these fields would replace whole, each with what it holds. */
function atomicMapsAbove(paths: readonly FieldPath[], live: KubeObject): [FieldPath, unknown][] {
  const maps = new Map<string, FieldPath>();
  for (const path of paths) {
    const map = prefixesOf(path.slice(0, -1)).find((parent) => isOthersAtomicMap(live, parent));
    if (map) maps.set(JSON.stringify(map), map);
  }
  return [...maps.values()].map((map) => [map, fieldAt(live, map)]);
}

/** Those parts of a surrendered field that the server deletes, since nobody else owns them. */
function unshared(live: KubeObject, path: FieldPath): FieldPath[] {
  if (otherManagers(live, path).length === 0) return [path];
  return stepsOf(valueAt(ourFields(live), path)).flatMap((step) => unshared(live, [...path, step]));
}

interface UndoRequest {
  /** What would be sent if nothing were undone. */
  base: KubeObject;
  live: KubeObject;
  /** Whether the document has stopped setting a field that should then go back. */
  leaves(path: FieldPath): boolean;
  /** Whether a field may be removed, where it did not exist before. */
  removable(path: FieldPath): boolean;
  /** The object in the revision that was applied before. */
  previous?: KubeObject;
}

/**
 * Works out the write that applies `base`, and puts back the original of each field that the document has stopped
 * setting.
 */
export function undo(originals: Originals, { base, live, leaves, removable, previous }: UndoRequest): Undo {
  const { set, before, released } = originals;
  const tracked = leavesOf(set, live);
  const leaving = tracked.filter(leaves);
  // A field that someone changed while its part was not managed is theirs.
  const undone = leaving.filter((path) => owns(live, path) || has(previous, path));
  // A field that someone removed by hand stays removed.
  const restored = undone.filter((path) => has(before, path) && (has(live, path) || owns(live, path)));
  const removed = undone.filter((path) => !has(before, path) && removable(path));

  const kept = leavesOf(released, live).filter((path) => owns(live, path) && has(live, path) && !has(base, path));
  const existed = (path: FieldPath): boolean => has(before, path);
  const stripped = removed.reduce((object, path) => withoutField(object, path, existed), base);
  // What the document still asks for may be an empty parent of a removed field.
  const asked = leavesOf(contentOf(base), live).filter((path) => !has(stripped, path) && !leaves(path));
  const returning = originals.replaced?.filter(([path]) => leaves(path)) ?? [];
  const withMaps = <Tree>(tree: Tree): Tree =>
    returning.reduce((result, [path, map]) => withChange(result, path, () => map) as Tree, tree);
  const sent = withMaps(copyFields(copyFields(copyFields(stripped, base, asked), live, kept), before, restored));

  const stays = (path: FieldPath): boolean => existed(path) || has(sent, path);
  const next = withMaps(
    [...removed, ...surrenderedFields(sent, live).flatMap((path) => unshared(live, path))].reduce(
      (object, path) => withoutField(object, path, stays),
      copyFields(live, sent, leavesOf(contentOf(sent), live)),
    ),
  );

  const remaining = [
    ...tracked.filter((path) => !leaving.includes(path)),
    ...leavesOf(contentOf(base), live).filter((path) => isObject(fieldAt(set, path)) && !leaves(path)),
  ];
  const differs = (path: FieldPath): boolean => !sameJson(fieldAt(live, path), fieldAt(next, path));
  return {
    sent,
    next,
    restored: [...restored, ...returning.map(([path]) => path)].filter(differs),
    removed: removed.filter(differs),
    settled: {
      ...originals,
      set: copyFields({}, set, remaining),
      before: remaining.reduce((tree, path) => withOriginal(tree, before, path), {}),
      released: copyFields(withMaps(released), set, leaving),
      replaced: originals.replaced?.filter((each) => !returning.includes(each)),
    },
  };
}

/**
 * Whether an apply is not enough: it removes a field, or a parent that it leaves empty, only if nobody else owns that.
 */
export function needsPatch(live: KubeObject, { next, removed }: Pick<Undo, 'next' | 'removed'>): boolean {
  return removed
    .map((path) => prefixesOf(path).find((prefix) => !has(next, prefix)) ?? path)
    .some((path) => otherManagers(live, path).length > 0);
}
