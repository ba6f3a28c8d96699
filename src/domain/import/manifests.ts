import { isObject, type JsonObject, valueAt } from '../json.ts';
import { textAt, textsAt } from '../read.ts';
import type { Budget } from '../text/budget.ts';
import { TextError } from '../text/error.ts';
import { parseBody } from '../text/parse.ts';
import { INSTALLER_SOURCE } from './cloud-conf.ts';
import { fromInstallConfig, isInstallConfig } from './install-config.ts';
import { fromNetworkConfig } from './legacy.ts';
import { fieldsOf, type Piece, present } from './piece.ts';

type Reading = Partial<Omit<Piece, 'source'>>;

interface Context {
  sourceName: string;
  budget: Budget;
}

const STATUS = { path: 'status', reason: 'the operator writes it' };

function network(part: string): (object: JsonObject) => Reading {
  return ({ spec, status }) => ({ parts: { [part]: { spec } }, omitted: present(fieldsOf(status)) ? [STATUS] : [] });
}

function infrastructure({ spec, status }: JsonObject): Reading {
  const url = fieldsOf(status).apiServerURL;
  const name = typeof url === 'string' ? /^https:\/\/api\.([^.]+)\./.exec(url)?.[1] : undefined;
  return { parts: { infrastructure: { spec, status } }, name };
}

function featureGate({ spec }: JsonObject): Reading {
  const { featureSet, customNoUpgrade } = fieldsOf(spec);
  const gates = (key: string, state: boolean): [string, boolean][] =>
    textsAt(customNoUpgrade, key).map((gate) => [gate, state]);
  const featureGates = present(Object.fromEntries([...gates('enabled', true), ...gates('disabled', false)]));
  return { parts: { featureSet: featureSet || undefined, featureGates } };
}

const READERS = new Map<string, (object: JsonObject) => Reading>([
  ['Network.config.openshift.io', network('network')],
  ['Network.operator.openshift.io', network('operatorNetwork')],
  ['Infrastructure.config.openshift.io', infrastructure],
  ['FeatureGate.config.openshift.io', featureGate],
  [
    'ClusterVersion.config.openshift.io',
    ({ status }) => ({ parts: { release: valueAt(status, ['desired', 'version']) } }),
  ],
  ['NetworkConfig.networkoperator.openshift.io', ({ spec }) => fromNetworkConfig(fieldsOf(spec))],
]);

function leftOut(reason: string): Reading {
  return { omitted: [{ path: '', reason }] };
}

function configMap(object: JsonObject, { sourceName, budget }: Context): Reading {
  const [name, namespace] = [textAt(object, 'metadata', 'name'), textAt(object, 'metadata', 'namespace')];
  const installConfig = name === 'cluster-config-v1' && textAt(object, 'data', 'install-config');
  if (installConfig) return fromInstallConfig(fieldsOf(parseBody(installConfig, budget)));
  if (name === sourceName && (namespace || 'openshift-config') === 'openshift-config') {
    return { parts: { cloudConfig: { data: object.data, binaryData: object.binaryData } } };
  }
  if (name === 'kube-cloud-config' || name === 'cloud-conf') {
    return leftOut(`an operator renders it; import its source, openshift-config/${sourceName}`);
  }
  return leftOut(`the cloud config is in openshift-config/${sourceName}`);
}

function read(object: JsonObject, context: Context): Reading {
  const kind = textAt(object, 'kind');
  const apiVersion = textAt(object, 'apiVersion');
  if (kind === 'ConfigMap') return configMap(object, context);
  if (kind === 'Secret') return leftOut('credentials and keys are never kept');
  if ((kind || 'InstallConfig') === 'InstallConfig' && isInstallConfig(object)) return fromInstallConfig(object);
  if (!apiVersion && (kind || 'Cluster') === 'Cluster') {
    const { kind: _, name, revision, status, ...parts } = object;
    return { parts, name };
  }
  const type = `${kind}.${apiVersion?.split('/')[0]}`;
  const reader = READERS.get(type);
  if (reader) return reader(object);
  // Leaving this out would pass for a cluster that has no such object.
  const meant = [...READERS.keys()].find((known) => lettersOf(known) === lettersOf(type));
  if (meant) throw new TextError(`a kind or apiVersion is misspelt; write it as in ${meant}`);
  return leftOut('fleetconf does not import this kind of object');
}

function lettersOf(text: string): string {
  return text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z]/g, '');
}

/** The objects of a document that may be a List. */
export function objectsIn(document: unknown): unknown[] {
  const items = isObject(document) ? document.items : document;
  return Array.isArray(items) ? items.flatMap(objectsIn) : [document];
}

/** The ConfigMap that Infrastructure names, else the installer's. */
export function sourceNameIn(objects: unknown[]): string {
  const infrastructure = objects.find((object) => textAt(object, 'kind') === 'Infrastructure');
  return textAt(infrastructure, 'spec', 'cloudConfig', 'name') || INSTALLER_SOURCE.name;
}

export function fromObject(object: unknown, file: string | undefined, context: Context): Piece {
  const label = [textAt(object, 'kind'), textAt(object, 'metadata', 'name')];
  const source = [file, label[0] && label.filter(Boolean).join('/').slice(0, 300)].filter(Boolean).join(': ');
  const reading = isObject(object) ? read(object, context) : leftOut('it is not an object');
  return { parts: {}, omitted: [], ...reading, source: source || 'input' };
}
