import type { KubeObject } from '../../../cluster/document.ts';
import { groupKindOf, namespacedName } from '../../../cluster/object-list.ts';
import { memoised } from '../../../json/shared.ts';
import type { ObjectKind } from '../declaration.ts';
import { apiServer } from './api-server.ts';
import { attachmentDefinition } from './attachment-definition.ts';
import { configMap, customResourceDefinition, namespace, secret } from './core.ts';
import { dnsOperator } from './dns.ts';
import { egressIp } from './egress-ip.ts';
import { featureGate } from './feature-gate.ts';
import { image, mirrorSets } from './images.ts';
import { ingressConfig, ingressController } from './ingress.ts';
import { machineConfig } from './machine-config.ts';
import { machineSet } from './machine-set.ts';
import { metalLbKinds } from './metallb.ts';
import { nodeNetworkPolicy } from './nmstate.ts';
import { containerRuntimeConfig, kubeletConfig, machineConfigPool, machineConfiguration } from './pools.ts';
import { sriovPolicy } from './sriov.ts';
import { clusterUserDefinedNetwork, userDefinedNetwork } from './user-defined-network.ts';

export const OBJECT_KINDS: readonly ObjectKind[] = [
  namespace,
  customResourceDefinition,
  configMap,
  secret,
  machineConfig,
  machineConfigPool,
  machineConfiguration,
  kubeletConfig,
  containerRuntimeConfig,
  image,
  ...mirrorSets,
  apiServer,
  dnsOperator,
  featureGate,
  machineSet,
  nodeNetworkPolicy,
  sriovPolicy,
  attachmentDefinition,
  userDefinedNetwork,
  clusterUserDefinedNetwork,
  egressIp,
  ...metalLbKinds,
  ingressController,
  ingressConfig,
];

const BY_GROUP_KIND = new Map(OBJECT_KINDS.map((each) => [[each.kind, each.group].filter(Boolean).join('.'), each]));

/** Undefined for a kind that fleetconf does not know. */
export const declarationOf = (object: Pick<KubeObject, 'apiVersion' | 'kind'>): ObjectKind | undefined =>
  BY_GROUP_KIND.get(groupKindOf(object));

/** The step of a path that names an entry of `objects`, such as `[MachineConfig/99-chrony]`. An unknown kind has its group. */
export function stepOf(object: KubeObject): string {
  return `[${declarationOf(object) ? object.kind : groupKindOf(object)}/${namespacedName(object)}]`;
}

export const pathOf = memoised((object: KubeObject): string => `objects${stepOf(object)}`);
