// What the unwrappers of policies.ts, generators.ts, sites.ts and argocd.ts have in common.

import { fieldsOf, type JsonObject, mergePatch } from '../json/value.ts';
import type { Budget } from '../text/budget.ts';
import { type Entry, joinPath, kindAndName, namespaceIn } from './entry.ts';
import { knownKindOf, withKind } from './recognise.ts';
import type { Tree } from './tree.ts';

/**
 * Finds the objects of a kind that pass `test`. If `beside` has a namespace, those in other namespaces are left out.
 */
export type Find = (kind: string, beside: JsonObject, test: (object: JsonObject) => boolean) => JsonObject[];

export interface UnwrapContext {
  find: Find;
  tree: Tree;
  /** Marks entries of the tree as used by the wrapper, so that they no longer count by themselves. Returns them. */
  consume(entries: Entry[]): Entry[];
  /** The wrappers that carried the current entry, from the outermost. */
  parents: Entry[];
  budget: Budget;
}

/** Returns the objects that an entry carries, or undefined if the entry is not a wrapper after all. */
export type Unwrapper = (entry: Entry, context: UnwrapContext) => Entry[] | undefined;

/** Makes the entry for an object that `entry` carries. */
export function childEntry(entry: Entry, object: unknown, more: Partial<Entry> = {}): Entry {
  return { ...entry, within: entry.within ?? kindAndName(entry.object), object: withKind(fieldsOf(object)), ...more };
}

/**
 * Resolves a generator's path. A plugin runs in its kustomization's folder; failing that, the file's folder is used.
 */
export function pathFrom({ builtIn, file = '' }: Entry, path: string, tree: Tree): string {
  const [usual, beside] = [joinPath(builtIn ?? joinPath(file, '..'), path), joinPath(file, '..', path)];
  return tree.has(usual) ? usual : beside;
}

export function lacksNamespace(object: JsonObject): boolean {
  return Boolean(knownKindOf(object)?.namespaced) && !namespaceIn(object);
}

export const inNamespace = (object: JsonObject, namespace: string): JsonObject =>
  fieldsOf(mergePatch(object, { metadata: { namespace } }));
