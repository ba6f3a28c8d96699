// Reads one entry as a fragment of a cluster's document. The object of a managed kind, such as Network, gives a part,
// and any other manifest may become an entry of `objects`.

import { envelopeFields } from '../cluster/envelope.ts';
import { isManifest } from '../cluster/object-list.ts';
import {
  fieldsOf,
  type JsonObject,
  objectAt,
  omit,
  ownValue,
  present,
  textAt,
  textsAt,
  valueAt,
} from '../json/value.ts';
import { MANAGED_PARTS } from '../kinds/handling.ts';
import type { ManifestReaders } from '../kinds/kind.ts';
import { declarationOf } from '../kinds/objects/known/index.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import { TextError, type YamlBudget } from '../text/error.ts';
import {
  ASSUMED,
  type Fragment,
  type ImportEntry,
  INFORMS,
  inFile,
  leftOut,
  RANK,
  type ReadResult,
  sourceName,
  typeOf,
} from './entry.ts';
import { isInstallConfig, readInstallConfig } from './install-config.ts';
import { onlyChecks, readObject, withMarkers } from './objects.ts';
import { lettersOf } from './recognise.ts';
import { SITE_READERS } from './sites.ts';
import { withoutTemplates } from './templates.ts';

function featureGate({ spec }: JsonObject): ReadResult {
  const { featureSet, customNoUpgrade } = fieldsOf(spec);
  const gates = (key: string, state: boolean): [string, boolean][] =>
    textsAt(customNoUpgrade, key).map((gate) => [gate, state]);
  const featureGates = present(Object.fromEntries([...gates('enabled', true), ...gates('disabled', false)]));
  return { parts: { featureSet: featureSet || undefined, featureGates } };
}

const RELEASE_READERS: ManifestReaders = {
  'FeatureGate.config.openshift.io': featureGate,
  'ClusterVersion.config.openshift.io': ({ status }) => ({
    parts: { release: valueAt(status, ['desired', 'version']) },
  }),
};

export function readersFor(objects: unknown[]): ManifestReaders[] {
  return [RELEASE_READERS, ...MANAGED_KINDS.map((kind) => kind.manifestReaders(objects))];
}

const DOCUMENT_KEYS = ['name', 'revision', 'status', ...Object.keys(envelopeFields), ...MANAGED_PARTS, 'objects'];

/** Whether the entry is one of fleetconf's own cluster documents. An Ansible playbook has `hosts` and `vars` too. */
function isDocument({ object, listed }: ImportEntry): boolean {
  if (object.apiVersion || object.kind) return !object.apiVersion && object.kind === 'Cluster';
  const hasPart = MANAGED_PARTS.some((part) => ['spec', 'status', 'data'].some((key) => objectAt(object, part, key)));
  const hasNoOtherKey = Object.keys(object).every((key) => DOCUMENT_KEYS.includes(key));
  return listed ? hasPart && hasNoOtherKey : hasPart || (hasNoOtherKey && typeof object.hosts !== 'string');
}

function read(entry: ImportEntry, readers: ManifestReaders[], budget: YamlBudget): ReadResult {
  const { object, installConfig } = entry;
  if (installConfig || isInstallConfig(entry)) return readInstallConfig(installConfig ?? object);
  if (isDocument(entry)) {
    const { kind: _, name, revision, status, ...parts } = object;
    const shown = Array.isArray(parts.objects) ? withMarkers(parts.objects) : undefined;
    return { parts: { ...parts, ...shown?.parts }, name, omitted: shown?.omitted ?? [] };
  }
  const type = object.kind === 'ConfigMap' ? object.kind : typeOf(object);
  const site = ownValue(SITE_READERS, type);
  if (site) return site(object, budget);
  // Several kinds read ConfigMaps, and each gives parts only for its own.
  const readings = readers.flatMap((each) => ownValue(each, type)?.(object) ?? []);
  const reading = readings.find(({ parts }) => parts);
  const asObject = isManifest(object) && (declarationOf(object) || readings.length === 0) ? object : undefined;
  if (reading) {
    const live = Boolean(present(fieldsOf(object.status)) ?? textAt(object, 'metadata', 'uid'));
    // The document's `featureSet` only describes the cluster, so a FeatureGate from a policy is kept as an object too.
    const delivers = asObject && reading.parts?.featureSet && entry.within;
    return { ...reading, parts: { ...(delivers ? readObject(asObject).parts : {}), ...reading.parts }, live };
  }
  const meant = readings.length === 0 && typeLike(type, readers);
  // Skipping a misspelt object would make it seem that the cluster has none.
  if (meant) throw new TextError(`a kind or apiVersion is misspelt; write it as in ${meant}`);
  if (asObject) return readObject(asObject);
  if (readings[0]) return readings[0];
  if (!textAt(object, 'kind')) return leftOut('it is no Kubernetes object, install-config or cluster document');
  return leftOut('it lacks an apiVersion or a name');
}

function typeLike(type: string, readers: ManifestReaders[]): string | undefined {
  return [...readers, SITE_READERS].flatMap(Object.keys).find((known) => lettersOf(known) === lettersOf(type));
}

/** Whether the entry can only become an entry of `objects`, or is a ConfigMap, which may become one. */
export function isForObjects(entry: ImportEntry): boolean {
  if (entry.skipped || entry.conf || entry.installConfig || isInstallConfig(entry)) return false;
  return entry.object.kind === 'ConfigMap' || !typeLike(typeOf(entry.object), readersFor([]));
}

/** Leaves out an object with a template for ACM, Helm or Ansible, which must not reach a cluster as plain text. */
function readUnlessTemplate(entry: ImportEntry, readers: ManifestReaders[], budget: YamlBudget): ReadResult {
  const { listed, within, placement } = entry;
  if (onlyChecks(entry)) return leftOut('the policy only checks this object, so it stays with ACM');
  const reading = read(entry, readers, budget);
  const { name, omitted = [] } = reading;
  if (!reading.parts || !(listed || within)) return reading;
  const filled = withoutTemplates({ ...reading.parts, name }, Boolean(placement));
  if ('field' in filled)
    return leftOut(
      `it holds a template in ${filled.field}; render it first, or write it as a profile with \${vars.NAME}`,
    );
  const parts = omit(filled.parts, ['name']);
  if (!placement) return { ...reading, parts };
  // A policy's ClusterVersion asks for an upgrade, and does not say what runs.
  const config = present(omit(parts, ['release', 'labels']));
  if (!config) return leftOut('it sets nothing that a profile can hold');
  return { parts: config, omitted: placement.informsOnly ? [...omitted, INFORMS] : omitted };
}

function readEntry(entry: ImportEntry, readers: ManifestReaders[], budget: YamlBudget): ReadResult {
  const { skipped: reason, isAssumption, isPart, conf, file } = entry;
  if (reason) return { omitted: [{ path: isAssumption ? ASSUMED : '', reason, ...(isPart && { isPart }) }] };
  // A cloud.conf is added later, once the platform is known.
  return conf ? {} : inFile(file, () => readUnlessTemplate(entry, readers, budget));
}

export function fragmentOf(entry: ImportEntry, budget: YamlBudget, readers = readersFor([entry.object])): Fragment {
  const reading = readEntry(entry, readers, budget);
  const name = reading.parts && (entry.cluster ?? reading.name);
  return { parts: {}, omitted: [], rank: RANK.manifest, ...reading, name, source: sourceName(entry) };
}

export function givesAnything(entry: ImportEntry, budget: YamlBudget): boolean {
  return Boolean(entry.conf ?? present(fragmentOf(entry, budget).parts));
}
