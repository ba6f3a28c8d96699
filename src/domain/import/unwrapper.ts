// What the unwrappers of policies.ts, generators.ts, sites.ts and argocd.ts have in common.

import { fieldsOf, type JsonObject, mergePatch } from '../json/value.ts';
import type { YamlBudget } from '../text/error.ts';
import { type ImportEntry, joinPath, kindAndName, namespaceIn } from './entry.ts';
import { knownKindOf, withKind } from './recognise.ts';
import type { FileTree } from './tree.ts';

/** Finds the objects of a kind that pass `test`, in the namespace of `beside` where both name one. */
export type Find = (kind: string, beside: JsonObject, test: (object: JsonObject) => boolean) => JsonObject[];

export interface UnwrapContext {
  find: Find;
  tree: FileTree;
  /** Marks entries of the tree as used by the wrapper, so that they no longer count by themselves. Returns them. */
  consume(entries: ImportEntry[]): ImportEntry[];
  /** The wrappers that carried the current entry, from the outermost. */
  parents: ImportEntry[];
  budget: YamlBudget;
}

/** Returns the objects that an entry carries, or undefined if the entry is not a wrapper after all. */
export type Unwrapper = (entry: ImportEntry, context: UnwrapContext) => ImportEntry[] | undefined;

/** Makes the entry for an object that `entry` carries. */
export function childEntry(entry: ImportEntry, object: unknown, more: Partial<ImportEntry> = {}): ImportEntry {
  return { ...entry, within: entry.within ?? kindAndName(entry.object), object: withKind(fieldsOf(object)), ...more };
}

/** Resolves a generator's path from its kustomization's folder, where a plugin runs, or else from its own file. */
export function pathFrom({ builtIn, file = '' }: ImportEntry, path: string, tree: FileTree): string {
  const [usual, beside] = [joinPath(builtIn ?? joinPath(file, '..'), path), joinPath(file, '..', path)];
  return tree.has(usual) ? usual : beside;
}

export function lacksNamespace(object: JsonObject): boolean {
  return Boolean(knownKindOf(object)?.namespaced) && !namespaceIn(object);
}

export const inNamespace = (object: JsonObject, namespace: string): JsonObject =>
  fieldsOf(mergePatch(object, { metadata: { namespace } }));
