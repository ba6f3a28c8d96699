import type { KubeObject } from './document.ts';
import { groupOf } from './object-list.ts';

export type Verb = 'create' | 'delete' | 'get' | 'list' | 'patch' | 'use' | 'watch';

export interface Kind {
  apiVersion: string;
  kind: string;
  /** Absent where only the API server can tell. */
  resource?: string;
  /** What writing one takes. Server-side apply is `patch`, and `create` too where the object may be new. */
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

/** The least that server-side apply takes. */
export const emptyObject = (ref: Ref): KubeObject => objectOf(ref, {});
