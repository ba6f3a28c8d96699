// The Kubernetes kinds and objects that fleetconf knows by name. A `Ref` names one, and says how RBAC grants it.
import type { KubeObject } from '../model/objects.ts';
import { groupOf } from './object-list.ts';

export type Verb = 'create' | 'delete' | 'get' | 'list' | 'patch' | 'use' | 'watch';

export interface Kind {
  apiVersion: string;
  kind: string;
  /** The plural name in the API's paths. It is absent where only discovery can tell it. */
  resource?: string;
  /** The verbs needed to write an object of the kind. Server-side apply is `patch`, and `create` too where the object may be new. */
  write: readonly Verb[];
}

/** One object of a cluster or, with an empty name, all of its kind. */
export interface Ref {
  kind: Kind;
  name: string;
  namespace?: string;
  /** Its namespace may not exist when the agent is installed, so no Role can grant it: the ClusterRole does, by name. */
  grantedByName?: true;
  /** The agent may list its kind, so one watch serves all such objects. */
  grantedByKind?: true;
}

const CONFIG = 'config.openshift.io/v1';
const APPLY = ['create', 'patch'] as const;

export const KINDS = {
  network: { apiVersion: CONFIG, kind: 'Network', resource: 'networks', write: APPLY },
  operatorNetwork: { apiVersion: 'operator.openshift.io/v1', kind: 'Network', resource: 'networks', write: APPLY },
  infrastructure: { apiVersion: CONFIG, kind: 'Infrastructure', resource: 'infrastructures', write: APPLY },
  proxy: { apiVersion: CONFIG, kind: 'Proxy', resource: 'proxies', write: APPLY },
  configMap: { apiVersion: 'v1', kind: 'ConfigMap', resource: 'configmaps', write: APPLY },
  machineSet: {
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'MachineSet',
    resource: 'machinesets',
    write: ['patch'],
  },
  controlPlaneSet: {
    apiVersion: 'machine.openshift.io/v1',
    kind: 'ControlPlaneMachineSet',
    resource: 'controlplanemachinesets',
    write: [],
  },
  pool: {
    apiVersion: 'machineconfiguration.openshift.io/v1',
    kind: 'MachineConfigPool',
    resource: 'machineconfigpools',
    write: [],
  },
  namespace: { apiVersion: 'v1', kind: 'Namespace', resource: 'namespaces', write: [] },
  event: { apiVersion: 'v1', kind: 'Event', resource: 'events', write: ['create'] },
  secret: { apiVersion: 'v1', kind: 'Secret', resource: 'secrets', write: APPLY },
  clusterOperator: { apiVersion: CONFIG, kind: 'ClusterOperator', resource: 'clusteroperators', write: ['patch'] },
  clusterVersion: { apiVersion: CONFIG, kind: 'ClusterVersion', resource: 'clusterversions', write: [] },
  featureGate: { apiVersion: CONFIG, kind: 'FeatureGate', resource: 'featuregates', write: [] },
} as const satisfies Record<string, Kind>;

export function allOf({ apiVersion, kind, resource }: Omit<Kind, 'write'>): Ref {
  return { kind: { apiVersion, kind, resource, write: [] }, name: '' };
}

export function isOfKind(object: KubeObject, { apiVersion, kind }: Kind): boolean {
  return object.apiVersion === apiVersion && object.kind === kind;
}

/** As `oc` would name it: `configmaps/cloud-conf in fleetconf`. No two objects share a description. */
export function describeRef({ kind, name, namespace }: Ref): string {
  const group = groupOf(kind);
  return `${kind.resource ?? kind.kind}${group && `.${group}`}${name && `/${name}`}${namespace ? ` in ${namespace}` : ''}`;
}

export function objectOf({ kind: { apiVersion, kind }, name, namespace }: Ref, content: object): KubeObject {
  return { apiVersion, kind, metadata: namespace ? { name, namespace } : { name }, ...content };
}

/** The smallest manifest that server-side apply accepts. */
export const emptyObject = (ref: Ref): KubeObject => objectOf(ref, {});

export const AGENT_NAMESPACE = 'fleetconf';
/** Names the ServiceAccount, the Deployment, the Secret, and every role and binding. */
export const AGENT_NAME = 'fleetconf-agent';

/** The manifest writes the enrolment token under this key. The agent keeps its credentials under another key. */
export const ENROLMENT_KEY = 'token';
export const KEYRING_KEY = 'credentials';
export const CREDENTIAL_SECRET: Ref = { kind: KINDS.secret, name: AGENT_NAME, namespace: AGENT_NAMESPACE };
export const STATE_SECRET: Ref = { kind: KINDS.secret, name: `${AGENT_NAME}-state`, namespace: AGENT_NAMESPACE };
/** While this ConfigMap exists, the agent writes no config. */
export const SUSPENSION: Ref = { kind: KINDS.configMap, name: 'fleetconf-suspend', namespace: AGENT_NAMESPACE };
export const POOLS: Ref = { kind: KINDS.pool, name: '' };
/** The one set that a cluster may have is listed, since a `get` cannot tell a missing set from a missing kind. */
export const CONTROL_PLANE_SETS: Ref = { kind: KINDS.controlPlaneSet, name: '' };
export const HOST_LISTS = {
  nodes: allOf({ apiVersion: 'v1', kind: 'Node', resource: 'nodes' }),
  states: allOf({ apiVersion: 'nmstate.io/v1beta1', kind: 'NodeNetworkState', resource: 'nodenetworkstates' }),
  enactments: allOf({
    apiVersion: 'nmstate.io/v1beta1',
    kind: 'NodeNetworkConfigurationEnactment',
    resource: 'nodenetworkconfigurationenactments',
  }),
};
export const EVENTS: Ref = { kind: KINDS.event, name: '', namespace: AGENT_NAMESPACE };
export const OWN_OPERATOR: Ref = { kind: KINDS.clusterOperator, name: 'fleetconf' };

/** The values of a FeatureGate's `spec.featureSet` that a document may name. */
export const FEATURE_SETS = ['Default', 'TechPreviewNoUpgrade', 'CustomNoUpgrade', 'OKD'] as const;

export const OBSERVED = {
  network: { kind: KINDS.network, name: 'cluster' },
  operatorNetwork: { kind: KINDS.operatorNetwork, name: 'cluster' },
  infrastructure: { kind: KINDS.infrastructure, name: 'cluster' },
  clusterVersion: { kind: KINDS.clusterVersion, name: 'version' },
  featureGate: { kind: KINDS.featureGate, name: 'cluster' },
  appliedRecord: {
    kind: KINDS.configMap,
    name: 'applied-cluster',
    namespace: 'openshift-network-operator',
    grantedByName: true,
  },
  kubeCloudConfig: { kind: KINDS.configMap, name: 'kube-cloud-config', namespace: 'openshift-config-managed' },
} as const satisfies Record<string, Ref>;

/** The proxy and CAs by which the agent reaches the hub. The network operator merges the admin's CAs into this bundle. */
export const CLUSTER_EGRESS = {
  proxy: { kind: KINDS.proxy, name: 'cluster' },
  trustBundle: { kind: KINDS.configMap, name: 'trusted-ca-bundle', namespace: 'openshift-config-managed' },
} as const satisfies Record<string, Ref>;

export const SOURCE_NAMESPACE = 'openshift-config';
/** The agent always asks what it may write in these namespaces. Its manifest names any others in which it has a Role. */
export const REVIEWED_NAMESPACES = [AGENT_NAMESPACE, SOURCE_NAMESPACE];
export const INSTALLER_SOURCE_NAME = 'cloud-provider-config';
/** Where the installer puts cloud.conf. */
export const INSTALLER_SOURCE = { name: INSTALLER_SOURCE_NAME, key: 'config' };

export function sourceConfigMap(name: string): Ref {
  return { kind: KINDS.configMap, name, namespace: SOURCE_NAMESPACE };
}
