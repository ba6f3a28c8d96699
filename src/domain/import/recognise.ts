// Recognises an object's kind, even where that is missing or misspelt, and rates how much the object matters.

import { type JsonObject, textAt, valueAt } from '../json/value.ts';
import { declarationOf, OBJECT_KINDS } from '../kinds/objects/known/index.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import { nameIn, namespaceIn, typeOf } from './entry.ts';

/**
 * How much an import would lose without an object. That decides what is built, and which failures stop the import.
 * Namespaces and ConfigMaps are `minor`, since every application has them. A `fleet` object says itself which clusters
 * it is for.
 */
export const RELEVANCE = { none: 0, minor: 1, cluster: 2, fleet: 3 } as const;

const FLEET_TYPES = Object.entries({
  'policy.open-cluster-management.io': 'Policy PolicyGenerator PolicySet PlacementBinding',
  'cluster.open-cluster-management.io': 'ManagedCluster Placement',
  'apps.open-cluster-management.io': 'PlacementRule',
  'work.open-cluster-management.io': 'ManifestWork',
  'siteconfig.open-cluster-management.io': 'ClusterInstance',
  'ran.openshift.io': 'SiteConfig PolicyGenTemplate',
  'hive.openshift.io': 'ClusterDeployment SyncSet SelectorSyncSet',
  'extensions.hive.openshift.io': 'AgentClusterInstall',
}).flatMap(([group, kinds]) => kinds.split(' ').map((kind) => `${kind}.${group}`));
const CLUSTER_TYPES = new Set([
  ...MANAGED_KINDS.flatMap((kind) => Object.keys(kind.manifestReaders([]))),
  'ClusterVersion.config.openshift.io',
  'ConfigurationPolicy.policy.open-cluster-management.io',
]);
const MINOR_KINDS = ['Namespace', 'ConfigMap', 'Secret', 'CustomResourceDefinition'];
const MAY_MATTER =
  /openshift\.io\/v\d|open-cluster-management\.io\/v\d|openshift-config|baseDomain|install-config|^networking:/im;

export const isApplication = (object: JsonObject): boolean =>
  /^Application(?:Set)?\.argoproj\.io$/.test(typeOf(object));

/** The declaration of an object's kind, if fleetconf knows the kind. The object may be malformed. */
export function knownKindOf(object: unknown): ReturnType<typeof declarationOf> {
  return declarationOf({ apiVersion: textAt(object, 'apiVersion') ?? '', kind: textAt(object, 'kind') ?? '' });
}

export function relevanceOf(object: JsonObject): number {
  if (FLEET_TYPES.includes(typeOf(object))) return RELEVANCE.fleet;
  const isDeclared = Boolean(knownKindOf(object));
  if (isDeclared && MINOR_KINDS.includes(String(object.kind)))
    return namespaceIn(object) === 'openshift-config' ? RELEVANCE.cluster : RELEVANCE.minor;
  return isDeclared || CLUSTER_TYPES.has(typeOf(object)) || isApplication(object) ? RELEVANCE.cluster : RELEVANCE.none;
}

/** Reduces a name to its lower-case letters, to compare spellings. */
export const lettersOf = (text: string): string =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^a-z]/g, '');

const BY_LETTERS = new Map(
  [...FLEET_TYPES, ...OBJECT_KINDS.map(({ kind, group }) => (group ? `${kind}.${group}` : kind))].map((type) => [
    lettersOf(type),
    type,
  ]),
);

/** Returns the known type of which the object's kind or group is a misspelling, if there is one. */
export function correctType(object: JsonObject): string | undefined {
  const meant = object.apiVersion ? BY_LETTERS.get(lettersOf(typeOf(object))) : undefined;
  return meant === typeOf(object) ? undefined : meant;
}

/** Finds the top-level `apiVersion` and `kind` in a text that may not parse. */
export function headOf(text: string): JsonObject | undefined {
  const [apiVersion, kind] = ['apiVersion', 'kind'].map(
    (key) => new RegExp(`^["']?${key}["']?[ \\t]*:[ \\t]*["']?([\\w./-]+)`, 'm').exec(text)?.[1],
  );
  return apiVersion && kind && !kind.endsWith('List') ? { apiVersion, kind } : undefined;
}

export function relevanceOfText(text: string): number {
  const head = headOf(text);
  const known = head && relevanceOf(head);
  if (known !== undefined && known !== RELEVANCE.minor) return known;
  return MAY_MATTER.test(text) ? RELEVANCE.cluster : RELEVANCE.minor;
}

const CONFIG = 'config.openshift.io/v1';

/** Each kind with the fields that identify it. The first match counts, since both Network kinds have the ranges. */
const SIGNS: [apiVersion: string, kind: string, fields: string][] = [
  [
    'operator.openshift.io/v1',
    'Network',
    `spec.defaultNetwork spec.additionalNetworks spec.disableNetworkDiagnostics spec.disableMultiNetwork
    spec.useMultiNetworkPolicy spec.deployKubeProxy spec.kubeProxyConfig spec.exportNetworkFlows
    spec.additionalRoutingCapabilities`,
  ],
  [
    CONFIG,
    'Network',
    'spec.networkType spec.clusterNetwork spec.serviceNetwork spec.externalIP spec.serviceNodePortRange',
  ],
  [CONFIG, 'Infrastructure', 'spec.platformSpec spec.cloudConfig status.platformStatus'],
  [CONFIG, 'Proxy', 'spec.httpProxy spec.httpsProxy spec.trustedCA'],
  [CONFIG, 'FeatureGate', 'spec.featureSet status.featureGates'],
  [CONFIG, 'ClusterVersion', 'status.desired.version'],
  ['machine.openshift.io/v1beta1', 'MachineSet', 'spec.template.spec.providerSpec'],
  ['v1', 'ConfigMap', 'data.config data.install-config data.ca-bundle.crt'],
];
const FREELY_NAMED = ['MachineSet', 'ConfigMap'];

function has(object: JsonObject, field: string): boolean {
  const path = field.startsWith('data.') ? ['data', field.slice('data.'.length)] : field.split('.');
  return valueAt(object, path) !== undefined;
}

/** Restores the `kind` and `apiVersion` that client libraries, and tools that collect dumps, often drop. */
export function withKind(object: JsonObject): JsonObject {
  const [writtenVersion, writtenKind, name] = [textAt(object, 'apiVersion'), textAt(object, 'kind'), nameIn(object)];
  // A Secret has `data` like a ConfigMap, and is told apart by its `type`.
  if ((writtenVersion && writtenKind) || object.type) return object;
  const [apiVersion, kind] =
    SIGNS.find(
      ([apiVersion, kind, fields]) =>
        (writtenVersion ?? apiVersion) === apiVersion &&
        (writtenKind ?? kind) === kind &&
        (FREELY_NAMED.includes(kind) ? name : ['cluster', 'version', undefined].includes(name)) &&
        fields.split(/\s+/).some((field) => has(object, field)),
    ) ?? [];
  return kind ? { ...object, apiVersion, kind } : object;
}
