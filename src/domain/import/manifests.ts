import { envelopeFields } from '../evaluation/envelope.ts';
import { fieldsOf, type JsonObject, objectAt, ownValue, present, textAt, textsAt, valueAt } from '../json/value.ts';
import { MANAGED_PARTS } from '../kinds/agent-registry.ts';
import type { ManifestReaders } from '../kinds/kind.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import type { Budget } from '../text/budget.ts';
import { TextError } from '../text/error.ts';
import { type Entry, inFile, sourceOf, typeOf } from './entry.ts';
import { TEMPLATE } from './files.ts';
import { fromInstallConfig, isInstallConfig } from './install-config.ts';
import { type Piece, RANK, type Reading } from './piece.ts';
import { SITE_READERS } from './sites.ts';

function featureGate({ spec }: JsonObject): Reading {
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

function readersFor(objects: unknown[]): ManifestReaders[] {
  return [RELEASE_READERS, ...MANAGED_KINDS.map((kind) => kind.manifestReaders(objects))];
}

function leftOut(reason: string): Reading {
  return { omitted: [{ path: '', reason }] };
}

const DOCUMENT_KEYS = ['name', 'revision', 'status', ...Object.keys(envelopeFields), ...MANAGED_PARTS, 'objects'];

/** A playbook has `hosts` and `vars` too. */
function isDocument({ object, listed }: Entry): boolean {
  if (object.apiVersion || object.kind) return !object.apiVersion && object.kind === 'Cluster';
  const hasPart = MANAGED_PARTS.some((part) => ['spec', 'status', 'data'].some((key) => objectAt(object, part, key)));
  const hasNoOtherKey = Object.keys(object).every((key) => DOCUMENT_KEYS.includes(key));
  return listed ? hasPart && hasNoOtherKey : hasPart || (hasNoOtherKey && typeof object.hosts !== 'string');
}

function read(entry: Entry, readers: ManifestReaders[], budget: Budget): Reading {
  const { object, installConfig } = entry;
  if (installConfig || isInstallConfig(entry)) return fromInstallConfig(installConfig ?? object);
  if (isDocument(entry)) {
    const { kind: _, name, revision, status, ...parts } = object;
    return { parts, name };
  }
  const type = object.kind === 'ConfigMap' ? object.kind : typeOf(object);
  const site = ownValue(SITE_READERS, type);
  if (site) return site(object, budget);
  // Several kinds may have a ConfigMap, and each leaves out the others'.
  const readings = readers.flatMap((each) => ownValue(each, type)?.(object) ?? []);
  const reading = readings.find(({ parts }) => parts) ?? readings[0];
  if (reading)
    return { ...reading, live: Boolean(present(fieldsOf(object.status)) ?? textAt(object, 'metadata', 'uid')) };
  // Leaving this out would pass for a cluster that has no such object.
  const meant = [...readers, SITE_READERS].flatMap(Object.keys).find((known) => lettersOf(known) === lettersOf(type));
  if (meant) throw new TextError(`a kind or apiVersion is misspelt; write it as in ${meant}`);
  if (!textAt(object, 'kind')) return leftOut('it is no Kubernetes object, install-config or cluster document');
  return leftOut(`fleetconf does not import the kind ${type.slice(0, 200)}`);
}

/** What stands for a value that ACM, Helm or Ansible fills in must not reach a cluster as that value. */
function readUnlessTemplate(entry: Entry, readers: ManifestReaders[], budget: Budget): Reading {
  const reading = read(entry, readers, budget);
  const { listed, within, placement } = entry;
  const { parts, name, omitted = [] } = reading;
  if (!parts) return reading;
  if ((listed || within) && TEMPLATE.test(JSON.stringify([parts, name]))) {
    return leftOut('it holds a template; render it first, or write it as a profile with ${vars.NAME}');
  }
  if (!placement) return reading;
  const informs = {
    path: 'remediationAction',
    reason: 'the policy only informs; a cluster in mode enforce gets these fields',
  };
  // A policy's ClusterVersion asks for an upgrade, and does not say what runs.
  return { parts: { ...parts, release: undefined }, omitted: placement.informsOnly ? [...omitted, informs] : omitted };
}

function lettersOf(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z]/g, '');
}

export function pieceOf(entry: Entry, budget: Budget, readers = readersFor([entry.object])): Piece {
  const { skipped, conf, file, cluster } = entry;
  const reading = skipped
    ? leftOut(skipped)
    : conf
      ? {}
      : inFile(file, () => readUnlessTemplate(entry, readers, budget));
  const name = reading.parts && (cluster ?? reading.name);
  return { parts: {}, omitted: [], rank: RANK.manifest, ...reading, name, source: sourceOf(entry) };
}

/** Read together, since one object may name another. */
export function piecesOf(entries: Entry[], budget: Budget): Piece[] {
  const readers = readersFor(entries.filter(({ skipped }) => !skipped).map(({ object }) => object));
  return entries.map((entry) => pieceOf(entry, budget, readers));
}

export function givesAnything(entry: Entry, budget: Budget): boolean {
  return Boolean(entry.conf ?? present(pieceOf(entry, budget).parts));
}
