import { KINDS, type Ref } from './kinds.ts';

export const AGENT_NAMESPACE = 'fleetconf';
/** Names the ServiceAccount, the Deployment, the Secret, and every role and binding. */
export const AGENT_NAME = 'fleetconf-agent';

/** The manifest writes the enrolment token under this key. The agent's credentials have another, so neither undoes the other. */
export const ENROLMENT_KEY = 'token';
export const CREDENTIAL_SECRET: Ref = { kind: KINDS.secret, name: AGENT_NAME, namespace: AGENT_NAMESPACE };
export const STATE_SECRET: Ref = { kind: KINDS.secret, name: `${AGENT_NAME}-state`, namespace: AGENT_NAMESPACE };
export const OWN_OPERATOR: Ref = { kind: KINDS.clusterOperator, name: 'fleetconf' };

/** What every agent reads, whatever its document holds. */
export const OBSERVED = {
  network: { kind: KINDS.network, name: 'cluster' },
  operatorNetwork: { kind: KINDS.operatorNetwork, name: 'cluster' },
  infrastructure: { kind: KINDS.infrastructure, name: 'cluster' },
  clusterVersion: { kind: KINDS.clusterVersion, name: 'version' },
  featureGate: { kind: KINDS.featureGate, name: 'cluster' },
  appliedRecord: { kind: KINDS.configMap, name: 'applied-cluster', namespace: 'openshift-network-operator' },
  kubeCloudConfig: { kind: KINDS.configMap, name: 'kube-cloud-config', namespace: 'openshift-config-managed' },
} as const satisfies Record<string, Ref>;

export const NETWORK_OPERATORS = ['network'];
export const CLOUD_OPERATORS = ['config-operator', 'cloud-controller-manager', 'machine-config'];
export const OPERATORS: readonly Ref[] = [...NETWORK_OPERATORS, ...CLOUD_OPERATORS].map((name) => ({
  kind: KINDS.clusterOperator,
  name,
}));

export const SOURCE_NAMESPACE = 'openshift-config';
export const INSTALLER_SOURCE_NAME = 'cloud-provider-config';

export function sourceConfigMap(name: string): Ref {
  return { kind: KINDS.configMap, name, namespace: SOURCE_NAMESPACE };
}
