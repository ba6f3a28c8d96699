// Reading and changing an object by field paths. No argument is changed.
import type { KubeObject } from '../../domain/cluster/document.ts';
import { fieldsOf, isObject, omit, present } from '../../domain/json/value.ts';
import { childAt, childrenOf, type FieldPath, indexOfEntry, isKeyOfEntry, isMergedList } from './fields.ts';

export const isEntry = (step: string): boolean => !step.startsWith('f:');

/** What a document can set of an object: its sections, its labels and its annotations. */
export function contentOf(object: KubeObject | undefined): Record<string, unknown> {
  const metadata = present({ labels: object?.metadata.labels, annotations: object?.metadata.annotations });
  return { ...omit(object ?? {}, ['apiVersion', 'kind', 'metadata', 'status']), ...(metadata && { metadata }) };
}

export const prefixesOf = (path: FieldPath): FieldPath[] => path.map((_, i) => path.slice(0, i + 1));

/** A null is absent, as it is to the API server. */
export function fieldAt(root: unknown, path: FieldPath): unknown {
  return path.reduce(childAt, root) ?? undefined;
}

export const has = (root: unknown, path: FieldPath): boolean => fieldAt(root, path) !== undefined;

/** An entry that is made on the way starts as its key. */
export function changed(root: unknown, [step, ...rest]: FieldPath, change: (value: unknown) => unknown): unknown {
  if (step === undefined) return change(root);
  const key = step.slice(2);
  const child = changed(fieldAt(root, [step]) ?? (isEntry(step) ? JSON.parse(key) : undefined), rest, change);
  if (!isEntry(step)) return child === undefined ? omit(fieldsOf(root), [key]) : { ...fieldsOf(root), [key]: child };
  const list: unknown[] = Array.isArray(root) ? root : [];
  const index = indexOfEntry(list, step);
  return (index < 0 ? [...list, child] : list.with(index, child)).filter((entry) => entry !== undefined);
}

/** An object only makes sure that there is one: its fields have paths of their own. */
export function withField<T>(root: T, path: FieldPath, value: unknown): T {
  return changed(root, path, (present) => (isObject(value) ? (present ?? {}) : value)) as T;
}

/** Also removes the parents that this leaves empty, unless `keeps` them. An entry goes whole with its key. */
export function withoutField<T>(root: T, path: FieldPath, keeps: (parent: FieldPath) => boolean = () => false): T {
  const parent = path.slice(0, -1);
  if (isKeyOfEntry(path)) return withoutField(root, parent, keeps);
  const rest = has(root, path) ? (changed(root, path, () => undefined) as T) : root;
  const emptied = parent.length > 0 && childrenOf(fieldAt(rest, parent)).size === 0 && !keeps(parent);
  return emptied ? withoutField(rest, parent, keeps) : rest;
}

/** What the server sets as one: plain values, empty objects, and the lists that `live` does not show to be merged. */
export function leavesOf(content: unknown, live: KubeObject | undefined, path: FieldPath = []): FieldPath[] {
  const isMerged = Array.isArray(content) && isMergedList(live, path);
  const children = Array.isArray(content) && !isMerged ? [] : [...childrenOf(content, live, path)];
  // An empty list that is merged sets nothing, and leaves others' entries where they are.
  if (children.length === 0 && !isMerged) return path.length > 0 && content !== undefined ? [path] : [];
  return children.flatMap(([step, child]) => leavesOf(child, live, [...path, step]));
}

export function copyFields<T>(into: T, from: unknown, paths: readonly FieldPath[]): T {
  return paths.reduce((tree, path) => withField(tree, path, fieldAt(from, path)), into);
}
