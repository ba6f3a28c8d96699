// Decides which manifests become entries of a cluster's `objects`, and cleans them of status and credentials.

import { REDACTED } from '../cloud-conf/secrets.ts';
import type { KubeObject } from '../cluster/document.ts';
import { groupKindOf, groupOf, isManifest, objectsIn } from '../cluster/object-list.ts';
import { AGENT_NAMESPACE, INSTALLER_SOURCE_NAME, SOURCE_NAMESPACE } from '../cluster/refs.ts';
import { fieldsOf, type JsonObject, objectsAt, omit, present, sameJson, textAt } from '../json/value.ts';
import { whyReserved } from '../kinds/objects/check.ts';
import { withoutPath } from '../kinds/objects/declaration.ts';
import { withPlainObjects } from '../kinds/objects/entries.ts';
import { declarationOf } from '../kinds/objects/known/index.ts';
import { withoutKnownSecrets } from '../kinds/objects/redact.ts';
import {
  ASSUMED,
  type FragmentNote,
  type ImportEntry,
  leftOut,
  NO_CREDENTIALS,
  namespaceIn,
  type ReadResult,
} from './entry.ts';

/** The API groups of ACM, Hive, ZTP and Argo CD, and of the installer that they run. */
const HUB_GROUP =
  /(?:^|\.)(?:open-cluster-management\.io|hive\.openshift\.io|argoproj\.io|agent-install\.openshift\.io|ran\.openshift\.io|multicluster\.openshift\.io|hypershift\.openshift\.io|kustomize\.config\.k8s\.io|app\.k8s\.io)$/;
const HUB_NAMESPACE = /^(?:open-cluster-management|multicluster-engine|ztp-|openshift-gitops|(?:argocd|hive)$)/;
const PLATFORM_NAMESPACE = /^(?:openshift$|openshift-|kube-|default$)/;

const GENERATED_NAMES = new Map([
  ['MachineConfig', /^rendered-|-generated-|^00-(?:master|worker)$|^01-\w+-(?:kubelet|container-runtime)$/],
  ['ConfigMap', /^(?:kube-root-ca\.crt|openshift-service-ca\.crt|openshift-install(?:-manifests)?)$/],
  ['SriovNetworkNodePolicy', /^default$/],
]);
const GENERATED_MARKS = [
  'machineconfiguration.openshift.io/generated-by-controller-version',
  'sriovnetwork.openshift.io/owner-ref',
  'olm.managed',
];
/** The labels and annotations that ask an operator to write a ConfigMap's data. */
const INJECTIONS = ['config.openshift.io/inject-trusted-cabundle', 'service.beta.openshift.io/inject-cabundle'];
/** The ConfigMaps that an admin writes in an operator's namespace. */
const ADMINS_SETTINGS = ['cluster-monitoring-config', 'user-workload-monitoring-config'];

const isHubKind = (object: JsonObject): boolean =>
  HUB_GROUP.test(groupOf({ apiVersion: textAt(object, 'apiVersion') ?? '' })) ||
  (object.kind === 'BareMetalHost' && namespaceIn(object) !== 'openshift-machine-api');

const marksOf = ({ metadata }: KubeObject): JsonObject => ({
  ...fieldsOf(metadata.labels),
  ...fieldsOf(metadata.annotations),
});

/** Returns an object's namespace, or its name if it is a Namespace. */
const homeOf = ({ kind, metadata }: KubeObject): string =>
  textAt(metadata, kind === 'Namespace' ? 'name' : 'namespace') ?? '';

function isGenerated(object: KubeObject): boolean {
  const [{ kind, metadata }, marks, home] = [object, marksOf(object), homeOf(object)];
  if (GENERATED_NAMES.get(kind)?.test(metadata.name) || GENERATED_MARKS.some((mark) => mark in marks)) return true;
  // A cluster's own settings, such as its APIServer, are owned by the ClusterVersion that created them.
  if (objectsAt(metadata, 'ownerReferences').some((owner) => owner.kind !== 'ClusterVersion')) return true;
  if (home === 'openshift-config-managed') return true;
  // In OpenShift's own namespaces, a live ConfigMap or Namespace is an operator's unless someone applied it.
  const isAdmins =
    'kubectl.kubernetes.io/last-applied-configuration' in marks ||
    (kind === 'ConfigMap' && (home === SOURCE_NAMESPACE || ADMINS_SETTINGS.includes(metadata.name)));
  return (
    Boolean(metadata.uid) && ['ConfigMap', 'Namespace'].includes(kind) && PLATFORM_NAMESPACE.test(home) && !isAdmins
  );
}

function holdsSecretData(value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  const { kind, data, stringData } = fieldsOf(value);
  return (kind === 'Secret' && Boolean(data ?? stringData)) || Object.values(value).some(holdsSecretData);
}

function whyNoObject(object: KubeObject): string | undefined {
  const { kind, metadata } = object;
  if (groupKindOf(object) === 'Secret' || holdsSecretData(object)) return NO_CREDENTIALS;
  if (typeof (metadata.namespace ?? '') !== 'string') return 'its namespace is not text';
  if (isGenerated(object)) return 'an operator makes it';
  if (homeOf(object) === AGENT_NAMESPACE || whyReserved(object)) return 'no document may hold it';
  if (declarationOf(object)?.namespaced && !metadata.namespace) return 'it names no namespace';
  const isSource =
    kind === 'ConfigMap' && homeOf(object) === SOURCE_NAMESPACE && metadata.name === INSTALLER_SOURCE_NAME;
  return isSource ? 'Infrastructure names another cloud config' : undefined;
}

/** Replaces each credential in entries of `objects` by a marker. */
export function withMarkers(entries: unknown[]): Required<Pick<ReadResult, 'parts' | 'omitted'>> {
  const shown = entries.map((entry) => (isManifest(entry) ? withoutKnownSecrets(entry) : undefined));
  const objects = shown.map((each, index) => each?.object ?? entries[index]);
  const marked = { path: 'a credential', reason: `${NO_CREDENTIALS}; see ${REDACTED}` };
  const kept = shown
    .flatMap((each) => each?.privateFiles ?? [])
    .map((file) => ({
      path: ASSUMED,
      reason: `${file.slice(0, 200)} is not world-readable; check that it holds no secret before you commit it`,
    }));
  return { parts: { objects }, omitted: [...(sameJson(objects, entries) ? [] : [marked]), ...kept] };
}

/** Reads a manifest as an entry of `objects`, or says why it is left out. */
export function readObject(manifest: KubeObject): ReadResult {
  const reason = whyNoObject(manifest);
  if (reason) return leftOut(reason);
  const omitted: FragmentNote[] = [];
  let [object = manifest] = objectsIn(withPlainObjects({ objects: [manifest] }));
  if (present(fieldsOf(manifest.status))) omitted.push({ path: 'status', reason: 'operators write it' });
  const injected = object.kind === 'ConfigMap' && INJECTIONS.some((mark) => mark in marksOf(object));
  for (const path of [...(declarationOf(object)?.unmanaged ?? []), ...(injected ? [['data']] : [])]) {
    const rest = withoutPath(object, path);
    if (rest !== object) omitted.push({ path: path.join('.'), reason: 'fleetconf leaves it to others' });
    object = rest;
  }
  const shown = withMarkers([object]);
  return { parts: shown.parts, omitted: [...omitted, ...shown.omitted] };
}

/** Whether a policy has the object only to report on it. If imported, its few fields would be enforced or created. */
export function onlyChecks({ object, placement }: ImportEntry): boolean {
  if (!placement || !isManifest(object)) return false;
  const isDump = Boolean(object.metadata.uid);
  const hasStatus = !isDump && Boolean(present(fieldsOf(object.status)));
  if (hasStatus && placement.informsOnly) return true;
  const setsNothing = !present(omit(object, ['apiVersion', 'kind', 'metadata', 'status']));
  const isWhole = object.kind === 'Namespace' || present(marksOf(object));
  return setsNothing && (hasStatus || !isWhole);
}

/** Returns the namespaces of ACM's hub in which the files keep policies, sites and applications. */
export function hubNamespacesIn(entries: ImportEntry[]): Set<string> {
  const named = entries
    .filter(({ object }) => isHubKind(object))
    .flatMap(({ object }) => [
      textAt(object, 'metadata', object.kind === 'ManagedCluster' ? 'name' : 'namespace'),
      textAt(object, 'policyDefaults', 'namespace'),
      ...objectsAt(object, 'spec', 'clusters').map((each) => textAt(each, 'clusterName')),
    ]);
  return new Set(named.filter((name): name is string => name !== undefined && !PLATFORM_NAMESPACE.test(name)));
}

/** Says why a manifest that no part reads is left out: it is for ACM's hub, or its kind is unknown. */
export function whyForeign(entry: ImportEntry, hubNamespaces: Set<string>, allKinds?: boolean): string | undefined {
  const { object, placement, cluster } = entry;
  if (!isManifest(object)) return undefined;
  if (isHubKind(object)) return 'it belongs to ACM, Hive or Argo CD';
  const kind = declarationOf(object);
  // The namespaces of ACM's hub hold what its templates read. An object that is sent to a cluster is that cluster's.
  const mayBeHubs = !placement && !cluster && (!kind || ['Namespace', 'ConfigMap'].includes(kind.kind));
  const home = homeOf(object);
  if (mayBeHubs && (hubNamespaces.has(home) || HUB_NAMESPACE.test(home)))
    return `the namespace ${home.slice(0, 63)} is the hub's`;
  if (kind || allKinds) return undefined;
  return `fleetconf does not know the kind ${groupKindOf(object).slice(0, 200)}; --all-kinds takes it`;
}
