// The registry of known kinds, and the paths by which findings name an object.

import type { KubeObject } from '../../../cluster/document.ts';
import { groupKindOf, namespacedName } from '../../../cluster/object-list.ts';
import type { Finding, Findings } from '../../../findings/finding.ts';
import { memoised } from '../../../json/shared.ts';
import { formatPath, type Path } from '../../../json/value.ts';
import type { Note, ObjectKind } from '../declaration.ts';
import { type ObjectRule, objectFinding } from '../rules.ts';
import { apiServer } from './api-server.ts';
import { attachmentDefinition } from './attachment-definition.ts';
import { configMap, customResourceDefinition, namespace, secret } from './core.ts';
import { dnsOperator } from './dns.ts';
import { featureGate } from './feature-gate.ts';
import { image, mirrorSets } from './images.ts';
import { ingressConfig, ingressController } from './ingress.ts';
import { machineConfig } from './machine-config.ts';
import { machineSet } from './machine-set.ts';
import { bgpPeer } from './metallb-peers.ts';
import { addressPool, bgpAdvertisement, l2Advertisement } from './metallb-pools.ts';
import { nodeNetworkPolicy } from './nmstate.ts';
import { clusterUserDefinedNetwork, egressIp, userDefinedNetwork } from './ovn.ts';
import { containerRuntimeConfig, kubeletConfig, machineConfigPool, machineConfiguration } from './pools.ts';
import { sriovPolicy } from './sriov.ts';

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
  addressPool,
  l2Advertisement,
  bgpAdvertisement,
  bgpPeer,
  ingressController,
  ingressConfig,
];

const BY_GROUP_KIND = new Map(OBJECT_KINDS.map((each) => [[each.kind, each.group].filter(Boolean).join('.'), each]));

/** Returns undefined for a kind that fleetconf does not know. */
export const declarationOf = (object: Pick<KubeObject, 'apiVersion' | 'kind'>): ObjectKind | undefined =>
  BY_GROUP_KIND.get(groupKindOf(object));

/** Names an entry of `objects` within a path, as in `[MachineConfig/99-chrony]`. An unknown kind also has its group. */
export function stepOf(object: KubeObject): string {
  return `[${declarationOf(object) ? object.kind : groupKindOf(object)}/${namespacedName(object)}]`;
}

export const pathOf = memoised((object: KubeObject): string => `objects${stepOf(object)}`);

/** `within` is the path within the object. */
export function findingOn(
  object: KubeObject,
  rule: ObjectRule,
  within: Path,
  message: string,
  subject?: string,
): Finding {
  const path = pathOf(object);
  return objectFinding(rule, formatPath([path, ...within]), message, subject && `${path} ${subject}`);
}

/** Returns a `Note` that adds its findings on the object to `findings`. */
export function noteInto(findings: Findings, object: KubeObject): Note {
  return (severity, ...fault) => findings[severity].push(findingOn(object, ...fault));
}
