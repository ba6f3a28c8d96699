// Import makes fleetconf's documents from the files that a cluster already has: install-configs, dumps of live objects,
// or a repository for ACM, ZTP, Hive or Argo CD. It does no I/O, and works in these steps:
//
// 1. files.ts parses each file into entries. An entry is one object, with what is known of where it belongs.
// 2. tree.ts replaces the files of each kustomization by what it builds.
// 3. wrappers.ts replaces each wrapper, such as a Policy or an Application, by the objects that it carries.
// 4. owners.ts decides by the folders which cluster an entry is for, where the entry does not say.
// 5. manifests.ts reads each entry as a fragment of a document, and document.ts merges a cluster's fragments.
//
// An entry that is left out stays in the list with its reason, so the result reports everything that was omitted. This
// file imports one cluster, and fleet.ts imports many, with profiles.

import type { Labels } from '../cluster/document.ts';
import { matches, parseSelector } from '../cluster/selector.ts';
import { MAX_LIST_ENTRIES } from '../json/value.ts';
import { TextError, YamlBudget } from '../text/error.ts';
import { documentOf, type Imported, type ImportOptions, type ImportSettings } from './document.ts';
import { countsOf, groupBy, type ImportCounts, type ImportEntry, inFile, type Omission, skip } from './entry.ts';
import { entriesIn, type ImportFile } from './files.ts';
import { fragmentOf, givesAnything, isForObjects } from './manifests.ts';
import { hubNamespacesIn, whyForeign } from './objects.ts';
import { ownersOf, withoutUnused, withReadFailure } from './owners.ts';
import { FileTree } from './tree.ts';
import { unwrapAll } from './wrappers.ts';

export type { ImportFile };

/** Takes the files through steps 1 to 4. */
export function readEntries(files: ImportFile[], options: ImportSettings): ImportEntry[] {
  const { budget, allKinds } = options;
  const written = files.flatMap((file) => inFile(file.name, () => entriesIn(file, budget)));
  const tree = new FileTree(written, options);
  const hubNamespaces = hubNamespacesIn([...written, ...tree.outermost]);
  const entries = unwrapAll(tree, budget)
    .map((entry) => withReadFailure(entry, budget))
    .map((entry) => {
      const reason = isForObjects(entry) && whyForeign(entry, hubNamespaces, allKinds);
      return reason ? skip(entry, reason) : entry;
    });
  return withoutUnused(entries, budget);
}

/** Adds the labels that ACM gives every OpenShift cluster, and which its files therefore lack. */
export function withAcmLabels(name: string | undefined, labels: Record<string, string> = {}): Record<string, string> {
  return { ...(name && { name }), vendor: 'OpenShift', ...labels };
}

export function nothingToImport(what: string, omitted: Omission[]): TextError {
  const causes = omitted
    .slice(0, 3)
    .map(({ source, path, reason }) => [source, path, reason].filter(Boolean).join(': '));
  const more = omitted.length > 3 ? `; and ${omitted.length - 3} more` : '';
  return new TextError(
    `nothing to import: ${what}${causes.length > 0 ? `. Left out: ${causes.join('; ')}${more}` : ''}`,
  );
}

/** Imports one cluster's files as one document, which is not validated here. Throws TextError. */
export function importCluster(
  files: ImportFile[],
  { budget = new YamlBudget(), ...options }: ImportOptions = {},
): Imported & { counts: ImportCounts } {
  const entries = readEntries(files, { ...options, budget });
  refuseSeveral(entries, budget);
  const keepsConfWhole = entries.every(({ within, placement }) => !within && !placement);
  const settings = { ...options, budget, keepsConfWhole };
  const inNoPolicy = entries.filter(({ placement }) => !placement);
  const own = inNoPolicy.length < entries.length ? documentOf(inNoPolicy, settings) : undefined;
  const known = options.name ?? own?.name;
  const values = { name: known, labels: withAcmLabels(known, own?.cluster.labels) };
  const placed = withPoliciesPlaced(entries, own?.cluster.labels && values.labels, budget);
  const { cluster, name, omitted, empty, taken } = documentOf(placed, { ...settings, values });
  if (empty) throw nothingToImport('found no install-config, cloud.conf or object of a known kind', omitted);
  return { cluster, ...(name && { name }), omitted: bounded(omitted), counts: countsOf(taken, omitted) };
}

export const UNPLACED = 'no Placement among the files says, by labels alone, which clusters its policy is for';
const ONE_AT_A_TIME = 'import one cluster at a time, or all with `fleetconf import --out-dir`';

function refuseSeveral(entries: ImportEntry[], budget: YamlBudget): void {
  const giving = entries.filter((entry) => givesAnything(entry, budget));
  const namesIn = (some: ImportEntry[]): unknown[] => some.map((entry) => fragmentOf(entry, budget).name);
  // Names are compared within each source, since Infrastructure's URL or a folder may use another than the files.
  const sorts = [...groupBy(giving, ({ object }) => [String(object.kind === 'Infrastructure')]).values()].map(namesIn);
  const { folderOf } = ownersOf(entries, budget);
  for (const found of [...sorts, giving.map((entry) => folderOf.get(entry))]) {
    const names = [...new Set(found.filter((name) => typeof name === 'string'))];
    if (names.length > 1)
      throw new TextError(
        `these files hold the clusters ${names.slice(0, 5).join(', ').slice(0, 300)}${names.length > 5 ? ' and more' : ''}; ${ONE_AT_A_TIME}`,
      );
  }
}

/** Skips the policies that do not select the cluster, and a repository's objects whose placement is unknown. */
function withPoliciesPlaced(entries: ImportEntry[], labels: Labels | undefined, budget: YamlBudget): ImportEntry[] {
  if (!labels) {
    const placed = entries.filter((entry) => entry.placement?.selectors && givesAnything(entry, budget));
    if (groupBy(placed, ({ placement }) => [String(placement?.selectors)]).size < 2) return entries;
    throw new TextError(`these policies are for different clusters; add a ManagedCluster to ${ONE_AT_A_TIME}`);
  }
  const selects = (selector: string): boolean => matches(parseSelector(selector), labels);
  return entries.map((entry) => {
    const { placement, listed, skipped } = entry;
    if (!placement || skipped) return entry;
    if (!placement.selectors) return listed && fragmentOf(entry, budget).parts.objects ? skip(entry, UNPLACED) : entry;
    return placement.selectors.some(selects) ? entry : skip(entry, 'its policy is for other clusters');
  });
}

function bounded(omitted: Omission[]): Omission[] {
  const shown = omitted
    .slice(0, MAX_LIST_ENTRIES)
    .map(({ source, path, reason }) => ({ source, path: path.slice(0, 300), reason }));
  const more = omitted.length - shown.length;
  return more > 0 ? [...shown, { source: 'input', path: '', reason: `and ${more} more` }] : shown;
}
