// The data that passes between the steps of an import (entries, fragments and omissions), and helpers for it.

import { type JsonObject, textAt } from '../json/value.ts';
import { parseApplied } from '../text/applied.ts';
import { orTextError, TextError, type YamlBudget } from '../text/error.ts';
import { parseDocuments } from '../text/parse.ts';

export const NO_CREDENTIALS = 'credentials and keys are never kept';

/** The policy that an object came in. A cluster gets the object if any of the selectors matches its labels. */
export interface Placement {
  name: string;
  /** Undefined if the files do not say which clusters the policy is for. */
  selectors?: string[];
  informsOnly?: boolean;
}

/** One object or a bare cloud.conf, with what its place among the files says about it. */
export interface ImportEntry {
  object: JsonObject;
  file?: string;
  /** The file was found by listing a folder, and was not named on the command line. */
  listed?: boolean;
  /** The folder of the file, or of the overlay that included it. */
  folder: string;
  conf?: { text: string; platformStatus?: JsonObject };
  /** The install-config that this ConfigMap records. */
  installConfig?: JsonObject;
  /** Why the entry is left out. */
  skipped?: string;
  /** The entry is not an object, and `skipped` says what the import has assumed. */
  isAssumption?: boolean;
  /** `skipped` is about only a part of the object, so the object does not count as left out. */
  isPart?: boolean;
  /** The kind and name of the outermost wrapper that carried the object. */
  within?: string;
  /** The cluster that a wrapper sends the object to. */
  cluster?: string;
  placement?: Placement;
  /** The folder of the kustomization that built the object, or that names it as a generator. */
  builtIn?: string;
  /** An Argo CD Application sends the object. Without `cluster` or `placement`, `folder` says where to. */
  delivered?: boolean;
  /** Set if the entry is skipped because it is broken. The import fails if a cluster would have got it. */
  failure?: { error: TextError; relevance: number };
}

/** Returns `Kind.group`, or `Kind` alone in the core group. */
export function typeOf(object: unknown): string {
  const [group, version] = (textAt(object, 'apiVersion') ?? '').split('/');
  return `${textAt(object, 'kind') ?? ''}${version ? `.${group}` : ''}`;
}

export function nameIn(object: unknown): string | undefined {
  return textAt(object, 'metadata', 'name');
}

export function namespaceIn(object: unknown): string | undefined {
  return textAt(object, 'metadata', 'namespace');
}

export function kindAndName(object: unknown): string | undefined {
  const kind = textAt(object, 'kind');
  return kind && [kind, nameIn(object)].filter(Boolean).join('/').slice(0, 300);
}

/** Names an entry in a message: its file, its wrapper and the object itself. */
export function sourceName({ file, within, object }: ImportEntry): string {
  return [file, within, kindAndName(object)].filter(Boolean).join(': ') || 'input';
}

export function skip(entry: ImportEntry, skipped: string): ImportEntry {
  return { ...entry, skipped, failure: undefined };
}

export const skipPart = (entry: ImportEntry, text: string): ImportEntry => ({ ...skip(entry, text), isPart: true });

export const assumption = (entry: ImportEntry, text: string): ImportEntry => ({
  ...skip(entry, text),
  isAssumption: true,
});

export function withFailure(entry: ImportEntry, error: TextError, relevance: number): ImportEntry {
  const named = new TextError(error.reason, error.position, error.file ?? entry.file);
  return { ...entry, skipped: `it cannot be read: ${error.message}`, failure: { error: named, relevance } };
}

/** Returns a TextError instead of throwing it, unless the budget is spent, after which nothing more can be read. */
export function tryReading<Result>(read: () => Result, budget: YamlBudget): Result | TextError {
  const result = orTextError(read);
  if (result instanceof TextError && Math.max(budget.tokens, budget.values) > budget.limit) throw result;
  return result;
}

/** Runs `read`, and adds the file's name to any TextError that it throws. */
export function inFile<Result>(file: string | undefined, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof TextError ? new TextError(error.reason, error.position, error.file ?? file) : error;
  }
}

/** Parses the documents in a field that holds YAML or JSON as text. */
export function parseEmbedded(text: string, field: string, budget: YamlBudget, { manifests = false } = {}): unknown[] {
  try {
    return manifests ? parseApplied(text, budget).values : parseDocuments(text, budget).map(({ value }) => value);
  } catch (error) {
    throw error instanceof TextError ? new TextError(`within ${field}, ${error.message}`) : error;
  }
}

/** Counts objects against the budget, since a few objects that refer to each other can expand to millions. */
export function spend(budget: YamlBudget, objects: number): void {
  budget.values += objects;
  if (budget.values > budget.limit)
    throw new TextError('these files stand for too many objects; import fewer at a time');
}

/** Joins paths with "/", and resolves "." and "..". */
export function joinPath(...paths: string[]): string {
  const steps: string[] = [];
  for (const step of paths.flatMap((path) => path.split(/[\\/]/))) {
    if (step === '..' && (steps.at(-1) ?? '..') !== '..') steps.pop();
    else if (step && step !== '.') steps.push(step);
  }
  return steps.join('/');
}

/** Returns a folder and all that contain it, from the innermost to the root, which is "". */
export function ancestorsOf(folder: string): string[] {
  const steps = folder.split('/').filter(Boolean);
  return [...steps.map((_, index) => steps.slice(0, steps.length - index).join('/')), ''];
}

export function isWithin(path: string, folder: string): boolean {
  return folder === '' ? !path.startsWith('..') : `${path}/`.startsWith(`${folder}/`);
}

/** Groups items by key. An item may have several keys, and an undefined key is ignored. */
export function groupBy<Item>(items: Item[], keysOf: (item: Item) => (string | undefined)[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    for (const key of new Set(keysOf(item))) {
      if (key !== undefined) (groups.get(key) ?? groups.set(key, []).get(key))?.push(item);
    }
  }
  return groups;
}

/** Something that the import left out or assumed, and why. */
export interface Omission {
  source: string;
  /** The field that is left out. It is empty if the omission is not about one field. */
  path: string;
  reason: string;
  /** Only what `reason` names is left out, and not the object or file itself. */
  isPart?: boolean;
}

/** An omission that does not yet name its source. */
export type FragmentNote = Omit<Omission, 'source'>;

/** Where sources disagree on a field, the higher rank wins: an install-config says only how the cluster began. */
export const RANK = { requested: 0, installed: 1, registered: 2, manifest: 3 } as const;

/** What one entry contributes to a cluster's document. */
export interface Fragment {
  source: string;
  parts: JsonObject;
  name?: unknown;
  rank: number;
  /** The object was read from a running cluster, so lower ranks do not fill in the fields that it lacks. */
  live?: boolean;
  omitted: FragmentNote[];
}

export type ReadResult = Partial<Omit<Fragment, 'source'>>;

export function leftOut(reason: string): ReadResult {
  return { omitted: [{ path: '', reason }] };
}

/** How many objects and files an import took and left out, and how many fields it left out of those that it took. */
export interface ImportCounts {
  taken: number;
  leftOut: number;
  fieldsLeftOut: number;
}

/** The note about a policy that only informs. It is listed among the omissions, but leaves nothing out. */
export const INFORMS = {
  path: 'remediationAction',
  reason: 'the policy only informs; a cluster in mode enforce gets these fields',
};

/** The `path` of a note that leaves nothing out, and says what the import has assumed. */
export const ASSUMED = '(assumed)';

export function countsOf(taken: number, omitted: Omission[]): ImportCounts {
  const whole = omitted.filter(({ path, isPart }) => !path && !isPart).length;
  const fields = omitted.filter(({ path, reason }) => path && path !== ASSUMED && reason !== INFORMS.reason).length;
  return { taken, leftOut: whole, fieldsLeftOut: fields };
}
