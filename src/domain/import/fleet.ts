// Imports a whole repository: a document for each cluster, and a profile for each policy and for what clusters share.

import type { Labels } from '../cluster/document.ts';
import { dnsLabel } from '../cluster/formats.ts';
import { identityOf, mergeLayer, objectsIn, withObjectMap } from '../cluster/object-list.ts';
import { implies, matches, parseSelector } from '../cluster/selector.ts';
import { someOf } from '../findings/wording.ts';
import { formatPath, type JsonObject, omit, present, someText } from '../json/value.ts';
import { stepOf } from '../kinds/objects/known/index.ts';
import { bundleObjects } from '../kinds/proxy/objects.ts';
import { fillTemplates } from '../profiles/template.ts';
import { TextError } from '../text/error.ts';
import { conflictingPaths, documentOf, type ImportSettings } from './document.ts';
import {
  countsOf,
  groupBy,
  type ImportCounts,
  type ImportEntry,
  type Omission,
  RANK,
  skip,
  sourceName,
} from './entry.ts';
import type { ImportFile } from './files.ts';
import { nothingToImport, readEntries, UNPLACED, withAcmLabels } from './import.ts';
import { fragmentOf, givesAnything } from './manifests.ts';
import { ownersOf } from './owners.ts';
import {
  claimName,
  type ImportedCluster,
  type ImportedProfile,
  type NamedCluster,
  withoutCopies,
  withSharedProfiles,
} from './sharing.ts';

export interface ImportedFleet {
  clusters: NamedCluster[];
  profiles: ImportedProfile[];
  /** The names of the profiles whose policies only inform. */
  informing: string[];
  /** Where two sources set one field in two ways, and both were taken. */
  conflicts: string[];
  omitted: Omission[];
  counts: ImportCounts;
}

/** What an import collects as it goes, to report at its end. */
interface ImportNotes extends Pick<ImportedFleet, 'informing' | 'conflicts' | 'omitted'> {
  taken: number;
}

/** Throws TextError if there is nothing to import, or if a file that a cluster needs is broken. */
export function importFleet(files: ImportFile[], options: ImportSettings): ImportedFleet {
  const entries = readEntries(files, options);
  const notes: ImportNotes = { informing: [], conflicts: [], omitted: [], taken: 0 };
  const leave = (some: ImportEntry[], reason: string): void => {
    const skipped = some.map((entry) => (givesAnything(entry, options.budget) ? skip(entry, reason) : entry));
    notes.omitted.push(...documentOf(skipped, options).omitted);
  };
  const inPlacedPolicies = entries.filter(({ placement }) => placement?.selectors);
  const inUnplacedPolicies = entries.filter(({ placement }) => placement && !placement.selectors);
  const inNoPolicy = entries.filter(({ placement }) => !placement);
  const placed = profilesOf(inPlacedPolicies, options, notes);
  leave(inUnplacedPolicies, UNPLACED);

  const groups = byCluster(inNoPolicy, options);
  const unowned = groups.get('') ?? [];
  leave(unowned, 'neither its folder nor another file says which cluster it is for');
  groups.delete('');

  const policies = { profiles: placed, unread: unreadAcmLabels(placed) };
  const members = [...groups].flatMap(
    ([name, group]) => importedClusterOf(name, group, policies, options, notes) ?? [],
  );
  const { taken, ...reported } = notes;
  if (members.length + placed.length === 0) {
    const found = unowned.filter((entry) => givesAnything(entry, options.budget)).map(sourceName);
    if (found.length === 0) throw nothingToImport('found no cluster and no placed policy', reported.omitted);
    throw new TextError(
      `no file says which cluster these are for: ${someOf(found, 3)}. Name it with --name, or drop --out-dir to print its document`,
    );
  }
  const { clusters, shared } = withSharedProfiles(members, placed);
  reported.conflicts.unshift(...conflictsAmong(placed, clusters));
  return { clusters, profiles: [...placed, ...shared], ...reported, counts: countsOf(taken, reported.omitted) };
}

/** Groups entries by cluster. Those that belong to no cluster are under the empty name. */
function byCluster(entries: ImportEntry[], { name, budget }: ImportSettings): Map<string, ImportEntry[]> {
  const owners = ownersOf(entries, budget);
  const groups = groupBy(entries, (entry) => [owners.named.get(entry) ?? owners.around(entry)?.name ?? '']);
  if (name === undefined) return groups;
  const named = [...groups.keys()].filter(Boolean);
  if (named.length > 1)
    throw new TextError(`--name is for one cluster, and these files hold ${someOf(named).slice(0, 300)}`);
  return new Map([[name, entries]]);
}

/** Makes a profile of each policy. One with several placements gives several, since a selector has no "or". */
function profilesOf(entries: ImportEntry[], options: ImportSettings, notes: ImportNotes): ImportedProfile[] {
  const policies = groupBy(entries, ({ placement }) => [JSON.stringify([placement?.name, placement?.selectors])]);
  const names = new Set<string>();
  return [...policies.values()].flatMap((group) => {
    // A profile gets no release, since each cluster's own release decides which fields it has.
    const { cluster, omitted, taken } = documentOf(group, { ...options, release: undefined });
    notes.omitted.push(...omitted);
    notes.taken += taken;
    const config = present(omit({ ...cluster }, ['release', 'labels']));
    const { name: policy = '', selectors = [] } = group[0]?.placement ?? {};
    if (!config) return [];
    const profiles = selectors.map((selector) => ({ name: claimName(policy, names), selector, config }));
    if (group.some((entry) => entry.placement?.informsOnly && givesAnything(entry, options.budget)))
      notes.informing.push(...profiles.map(({ name }) => name));
    return profiles;
  });
}

/** Returns the labels that ACM adds by itself and no profile reads. They are left out of the clusters' files. */
function unreadAcmLabels(profiles: ImportedProfile[]): string[] {
  const reads = ({ selector, config }: ImportedProfile, key: string): boolean =>
    parseSelector(selector).some((each) => each.key === key) ||
    someText(config, (text) => text.includes(`\${labels.${key}}`));
  return ['name', 'vendor'].filter((key) => !profiles.some((profile) => reads(profile, key)));
}

const disagreements = (a: JsonObject, b: JsonObject): string[] =>
  conflictingPaths(withObjectMap(a, stepOf), withObjectMap(b, stepOf), []).map((path) =>
    formatPath(path).slice(0, 200),
  );

function importedClusterOf(
  name: string,
  group: ImportEntry[],
  { profiles, unread }: { profiles: ImportedProfile[]; unread: string[] },
  options: ImportSettings,
  notes: ImportNotes,
): ImportedCluster | undefined {
  const { labels: written } = documentOf(group, options).cluster;
  const labels = present({ ...omit(withAcmLabels(name), unread), ...written }) as Labels | undefined;
  const layers = profiles
    .filter(({ selector }) => matches(parseSelector(selector), labels))
    .map((profile) => ({
      source: `profile/${profile.name}`,
      parts: fillTemplates(profile.name, profile.config, { name, labels }).config,
      rank: RANK.manifest,
      omitted: [],
    }));
  const { cluster, empty, omitted, taken, given } = documentOf(group, { ...options, inherited: layers });
  notes.omitted.push(...omitted);
  if (empty && !group.some((entry) => fragmentOf(entry, options.budget).name)) return undefined;
  if (!dnsLabel.safeParse(name).success) {
    throw new TextError(
      `${JSON.stringify(name.slice(0, 80))} cannot be a cluster's name; use lower-case letters, digits and "-"`,
      undefined,
      group[0]?.file,
    );
  }
  notes.taken += taken;
  const inherited = layers.reduce((merged, { parts }) => mergeLayer(merged, parts), {});
  // If a policy has the trust bundle's ConfigMap as an object, the cluster cannot also have it as a part.
  const bundles = bundleObjects({ ...mergeLayer(inherited, { ...cluster }) }).map(identityOf);
  const keeper =
    cluster.trustBundle &&
    layers.find(({ parts }) => objectsIn(parts).some((each) => bundles.includes(identityOf(each))));
  if (keeper)
    notes.omitted.push({
      source: `cluster/${name}`,
      path: 'trustBundle',
      reason: `taken from ${keeper.source} instead`,
    });
  const own = omit({ ...cluster }, keeper ? ['labels', 'trustBundle'] : ['labels']);
  for (const { source, parts } of layers) {
    const fields = disagreements(own, parts);
    if (fields.length > 0) notes.conflicts.push(`cluster/${name} overrides ${source} in ${someOf(fields, 3)}`);
  }
  // The mode is observe, since ACM or Argo CD still writes these objects and the files may be out of date.
  const document = { name, ...(labels && { labels }), mode: 'observe' as const, ...own };
  return { cluster: withoutCopies(document, inherited), given, inherited };
}

/** Finds profiles that set a field of one cluster differently. fleetconf refuses them until their priorities differ. */
function conflictsAmong(profiles: ImportedProfile[], clusters: NamedCluster[]): string[] {
  const reaches = profiles.map((profile) => {
    const selector = parseSelector(profile.selector);
    return { ...profile, selector, selected: new Set(clusters.filter(({ labels }) => matches(selector, labels))) };
  });
  return reaches.flatMap((a, index) =>
    reaches.slice(index + 1).flatMap((b) => {
      const meet =
        implies(a.selector, b.selector) ||
        implies(b.selector, a.selector) ||
        [...a.selected].some((each) => b.selected.has(each));
      const fields = meet ? disagreements(a.config, b.config) : [];
      if (fields.length === 0) return [];
      return `profile/${a.name} and profile/${b.name} set ${someOf(fields, 3)} in two ways. Keep one, or give one a higher priority`;
    }),
  );
}
