// Merges the fragments of one cluster's entries into its document.

import { REDACTED } from '../cloud-conf/secrets.ts';
import type { ClusterDocument } from '../cluster/document.ts';
import { dnsLabel } from '../cluster/formats.ts';
import { identityOf, isManifest, objectsIn } from '../cluster/object-list.ts';
import { INSTALLER_SOURCE } from '../cluster/refs.ts';
import { pruneUnknown } from '../evaluation/adopt.ts';
import { redactWith } from '../evaluation/redact.ts';
import { tidyDocument } from '../evaluation/tidy.ts';
import { someOf } from '../findings/wording.ts';
import {
  fieldsOf,
  formatPath,
  isObject,
  type JsonObject,
  listAt,
  MAX_LIST_ENTRIES,
  mergePatch,
  nested,
  omit,
  ownValue,
  type Path,
  present,
  sameJson,
  textAt,
  valueAt,
} from '../json/value.ts';
import { MANAGED_PARTS } from '../kinds/handling.ts';
import { pathOf } from '../kinds/objects/known/index.ts';
import { bundleNameIn } from '../kinds/proxy/objects.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import { platformOf } from '../platforms/traits.ts';
import { fillTemplates, type TemplateValues } from '../profiles/template.ts';
import { LAST_SDN_RELEASE } from '../releases/releases.ts';
import { describeFeature } from '../schema/faults.ts';
import type { Shape } from '../schema/shape.ts';
import { TextError, type YamlBudget } from '../text/error.ts';
import {
  type Fragment,
  groupBy,
  type ImportEntry,
  leftOut,
  NO_CREDENTIALS,
  type Omission,
  RANK,
  sourceName,
} from './entry.ts';
import { dialectsOf } from './files.ts';
import { fragmentOf, isForObjects, readersFor } from './manifests.ts';
import type { Kustomize } from './tree.ts';

export interface Imported {
  cluster: ClusterDocument;
  name?: string;
  omitted: Omission[];
}

export interface ImportOptions {
  /** The release to assume where the files name none. It decides which fields the cluster has. */
  release?: string;
  /** Takes the objects of kinds that fleetconf does not know, too. */
  allKinds?: boolean;
  /** The cluster's name, in place of the one in its files. */
  name?: string;
  kustomize?: Kustomize;
  budget?: YamlBudget;
  schemas?: Shape;
}

export type ImportSettings = ImportOptions & { budget: YamlBudget };

type Values = Partial<Pick<TemplateValues, 'name' | 'labels'>>;

interface Options extends ImportSettings {
  /** What the cluster's profiles set. */
  inherited?: Fragment[];
  /** Keeps the credentials in a cloud.conf, which is imported byte for byte unless a wrapper carried it. */
  keepsConfWhole?: boolean;
  /** The values for the references of policies that go into a cluster's own document. */
  values?: Values;
}

interface BuiltDocument extends Imported {
  /** The entries gave the document nothing. */
  empty: boolean;
  /** How many entries gave something. */
  taken: number;
  /** The parts that manifests gave, without what the cluster was only installed with. */
  given: JsonObject;
}

const ORDER = ['labels', 'release', 'featureSet', 'featureGates', ...MANAGED_PARTS, 'objects'];

function withValues(fragment: Fragment, { name, labels }: Values): Fragment {
  const fill = (cluster: string): ReturnType<typeof fillTemplates> =>
    fillTemplates('policy', fragment.parts, { name: cluster, labels });
  const { config, errors } = fill(name ?? 'one');
  // An unknown name matters only where another one would give another result.
  if (errors.length === 0 && (name || sameJson(config, fill('another').config))) return { ...fragment, parts: config };
  const reason = 'its template reads a name or label that the files do not give the cluster';
  return { ...fragment, parts: {}, ...leftOut(reason) };
}

function fragmentsFor(entries: ImportEntry[], { budget, values }: Options): Fragment[] {
  // The entries are read together, since one object may name another.
  const readers = readersFor(entries.filter(({ skipped }) => !skipped).map(({ object }) => object));
  const read = entries.map((entry) => fragmentOf(entry, budget, readers));
  const isNamed = read.some(({ parts }) => bundleNameIn(parts.proxy));
  const fragments = entries.map((entry, index) => {
    let fragment = read[index] as Fragment;
    // The nodes get the installer's bundle even where no Proxy names it. It is then a ConfigMap like any other.
    if (fragment.parts.trustBundle && !isNamed && isForObjects(entry) && entry.object.kind)
      fragment = fragmentOf(entry, budget, []);
    if (values && entry.placement) fragment = withValues(fragment, values);
    const isSilent =
      !entry.skipped &&
      !entry.conf &&
      !fragment.name &&
      !present(fragment.parts) &&
      fragment.omitted.every(({ path }) => path);
    return isSilent ? { ...fragment, ...leftOut('it sets nothing that fleetconf manages') } : fragment;
  });
  return withoutDisputedObjects(fragments);
}

/** Makes one document of these entries. It is not validated here. */
export function documentOf(entries: ImportEntry[], options: Options): BuiltDocument {
  const { release, schemas, inherited, keepsConfWhole } = options;
  const fragments = fragmentsFor(entries, options);
  const { infrastructure } = mergeFragments(fragments).parts as ClusterDocument;
  const all = [...fragments, ...entries.flatMap((entry) => confFragment(entry, infrastructure))];
  const { parts, sources, omitted } = mergeFragments(all, inherited);
  const leave = (path: string, reason: string): void => {
    omitted.push({ source: sources.get(path.split('.', 1)[0] ?? '') ?? 'input', path, reason });
  };
  for (const kind of MANAGED_KINDS) {
    const trimmed = kind.trimImport(parts);
    Object.assign(parts, trimmed.parts);
    for (const { path, reason } of trimmed.omitted ?? []) leave(path, reason);
  }
  // `objects` is left alone, since each object lost its credentials when it was read.
  for (const [part, shown] of keepsConfWhole ? [] : Object.entries(redactWith(omit(parts, ['objects']), []))) {
    if (!sameJson(shown, parts[part])) leave(part, `${NO_CREDENTIALS}; see ${REDACTED}`);
    parts[part] = shown;
  }
  const platformStatus = entries.find(({ conf }) => conf)?.conf?.platformStatus;
  const found = tidyDocument(parts) as JsonObject;
  const { document, unknown, needs } = pruneUnknown(
    tidyDocument(inOrder(completed({ ...(release && { release }), ...found }, platformStatus))),
    schemas,
  );
  for (const path of unknown) {
    const feature = needs.get(path);
    leave(path, feature ? `it needs ${describeFeature(feature)}` : 'fleetconf does not know this field');
  }
  const name = fragments
    .map((fragment) => fragment.name)
    .find((each): each is string => dnsLabel.safeParse(each).success);
  const empty = Object.keys(found).every((part) => !Object.hasOwn(document, part));
  const taken = all.filter((fragment) => fragment.name ?? present(fragment.parts)).length;
  const given = mergeFragments(all.filter(({ rank }) => rank === RANK.manifest)).parts;
  return { cluster: document, ...(name && { name }), omitted, empty, taken, given };
}

function confFragment(entry: ImportEntry, infrastructure: ClusterDocument['infrastructure']): Fragment[] {
  const { conf, listed, skipped } = entry;
  if (!conf || skipped) return [];
  const fragment = { source: sourceName(entry), rank: RANK.manifest, parts: {}, omitted: [] };
  const [platform, dialects] = [platformOf(infrastructure), dialectsOf(conf.text)];
  if (listed && platform && dialects.length > 0 && !dialects.includes(platform)) {
    return [
      { ...fragment, omitted: [{ path: '', reason: `it is for ${dialects[0]}, and the platform is ${platform}` }] },
    ];
  }
  const key = textAt(infrastructure, 'spec', 'cloudConfig', 'key') || INSTALLER_SOURCE.key;
  return [{ ...fragment, parts: { cloudConfig: { data: { [key]: conf.text } } } }];
}

/** Adds what the parts imply but no file says. */
function completed(parts: JsonObject, platformStatus: JsonObject | undefined): JsonObject {
  const implied: JsonObject = {};
  if (valueAt(parts, ['network', 'spec', 'networkType']) === 'OpenShiftSDN') implied.release = LAST_SDN_RELEASE;
  if (parts.cloudConfig && !valueAt(parts, ['infrastructure', 'spec', 'cloudConfig', 'name'])) {
    const keys = Object.keys(fieldsOf(valueAt(parts, ['cloudConfig', 'data'])));
    const key = keys.length === 1 ? keys[0] : INSTALLER_SOURCE.key;
    const status = parts.infrastructure ? undefined : platformStatus && { platformStatus };
    const infrastructure = mergePatch(parts.infrastructure, {
      spec: { cloudConfig: { ...INSTALLER_SOURCE, key } },
      status,
    });
    return { ...implied, ...parts, infrastructure };
  }
  return { ...implied, ...parts };
}

function inOrder(parts: JsonObject): JsonObject {
  return { ...Object.fromEntries(ORDER.map((part) => [part, undefined])), ...parts };
}

/** Returns the fields that both values set, and set differently. A list counts as one field. */
export function conflictingPaths(a: unknown, b: unknown, path: Path): Path[] {
  if ((a ?? null) === null || (b ?? null) === null) return [];
  if (!isObject(a) || !isObject(b)) return sameJson(a, b) ? [] : [path];
  return Object.keys(a).flatMap((key) => conflictingPaths(a[key], ownValue(b, key), [...path, key]));
}

/** Returns `upper`, with the fields that it lacks taken from `lower`. */
function withDefaults(upper: unknown, lower: unknown): unknown {
  if (!isObject(upper) || !isObject(lower)) return upper ?? lower;
  const keys = new Set([...Object.keys(upper), ...Object.keys(lower)]);
  return Object.fromEntries([...keys].map((key) => [key, withDefaults(ownValue(upper, key), ownValue(lower, key))]));
}

/** Drops the install-time fields that conflict with a profile, since in the cluster's file they would override it. */
function withoutInherited(fragment: Fragment, inherited: Fragment[]): Fragment {
  if (fragment.rank === RANK.manifest) return fragment;
  let { parts, omitted } = fragment;
  for (const { source, parts: config } of inherited) {
    for (const path of conflictingPaths(parts, config, [])) {
      parts = mergePatch(parts, nested(path, null)) as JsonObject;
      omitted = [...omitted, { path: formatPath(path), reason: `taken from ${source} instead` }];
    }
  }
  return { ...fragment, parts, omitted };
}

/** Leaves out each object on which several files disagree, since nothing says which version the cluster has. */
function withoutDisputedObjects(fragments: Fragment[]): Fragment[] {
  const stated = fragments.flatMap((fragment) => objectsIn(fragment.parts).map((object) => ({ fragment, object })));
  const disputed = new Map<Fragment, Fragment>();
  for (const copies of groupBy(stated, ({ object }) => [identityOf(object)]).values()) {
    let merged: unknown;
    for (const { object } of copies) {
      const [path] = conflictingPaths(merged, object, []);
      merged = withDefaults(merged, object);
      if (!path) continue;
      const sources = someOf([...new Set(copies.map(({ fragment }) => fragment.source))], 2);
      const reason = `${sources} set ${formatPath(path).slice(0, 200)} in two ways; keep one`;
      for (const { fragment, object: copy } of copies) {
        const { parts, omitted } = disputed.get(fragment) ?? fragment;
        const objects = listAt(parts, 'objects')?.filter((each) => each !== copy) ?? [];
        const rest = objects.length > 0 ? { ...parts, objects } : omit(parts, ['objects']);
        const note = { path: present(rest) ? pathOf(copy) : '', reason };
        disputed.set(fragment, { ...fragment, parts: rest, omitted: [...(note.path ? omitted : []), note] });
      }
      break;
    }
  }
  return fragments.map((fragment) => disputed.get(fragment) ?? fragment);
}

/** Merges the copies of each object. A document's entry that is not a manifest stays, for validation to report. */
function mergedObjects(fragments: Fragment[]): unknown[] {
  const all = fragments.flatMap(({ parts }) => parts.objects ?? []);
  const copies = groupBy<unknown>(all, (each) => [isManifest(each) ? identityOf(each) : undefined]);
  return [...[...copies.values()].map((same) => same.reduce(withDefaults)), ...all.filter((each) => !isManifest(each))];
}

/** Merges field by field, and the higher rank wins. Throws if two fragments of one rank disagree on a field. */
function mergeFragments(
  all: Fragment[],
  inherited: Fragment[] = [],
): { parts: JsonObject; sources: Map<string, string>; omitted: Omission[] } {
  const fragments = all.map((fragment) => withoutInherited(fragment, inherited));
  if (fragments.filter(({ parts }) => present(parts)).length > MAX_LIST_ENTRIES) {
    throw new TextError(`more than ${MAX_LIST_ENTRIES} objects are for one cluster`);
  }
  const chosen = new Map<string, { value: unknown; from: Fragment[] }>();
  const omitted = fragments.flatMap(({ source, omitted }) => omitted.map((each) => ({ source, ...each })));
  for (const fragment of fragments.toSorted((a, b) => b.rank - a.rank)) {
    const overridden = (path: string, { source }: Fragment): void =>
      void omitted.push({ source: fragment.source, path, reason: `taken from ${source} instead` });
    for (const [part, value] of Object.entries(present(omit(fragment.parts, ['objects'])) ?? {})) {
      const earlier = chosen.get(part) ?? { value: undefined, from: [] };
      const live = earlier.from.find((each) => each.live && each.rank > fragment.rank);
      if (live) {
        if (!sameJson(earlier.value, value)) overridden(part, live);
        continue;
      }
      for (const path of conflictingPaths(earlier.value, value, [part])) {
        const other = earlier.from.find(({ parts }) => (valueAt(parts, path) ?? null) !== null) ?? fragment;
        if (other.rank > fragment.rank) overridden(formatPath(path), other);
        else {
          const field = formatPath(path).slice(0, 200);
          throw new TextError(
            `${other.source} and ${fragment.source} disagree on ${field}; import one cluster at a time, and set each field once`,
          );
        }
      }
      earlier.from.push(fragment);
      chosen.set(part, { value: withDefaults(earlier.value, value), from: earlier.from });
    }
  }
  const entries = [...chosen];
  const objects = mergedObjects(fragments);
  return {
    parts: {
      ...Object.fromEntries(entries.map(([part, { value }]) => [part, value])),
      ...(objects.length > 0 && { objects }),
    },
    sources: new Map(entries.map(([part, { from }]) => [part, from[0]?.source ?? 'input'])),
    omitted,
  };
}
