import type { ClusterDocument, KubeObject } from '../cluster/document.ts';
import { groupOf, type Ref, type Verb } from '../cluster/kinds.ts';
import {
  AGENT_NAMESPACE,
  CLUSTER_EGRESS,
  CREDENTIAL_SECRET,
  EVENTS,
  OWN_OPERATOR,
  POOLS,
  STATE_SECRET,
  SUSPENSION,
} from '../cluster/refs.ts';
import { ALWAYS_READ, refOf } from '../kinds/agent-registry.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import type { ManifestOptions } from './options.ts';

export interface Permission {
  /** Absent for the ClusterRole. */
  namespace?: string;
  group: string;
  resource: string;
  name: string;
  verbs: readonly Verb[];
}

function allow({ kind, name, namespace, grantedByName }: Ref, verbs: readonly Verb[]): Permission {
  return {
    namespace: grantedByName ? undefined : namespace,
    group: groupOf(kind),
    resource: kind.resource,
    name,
    verbs,
  };
}

/** OpenShift admits a pod to the host's network only under a security context constraint that allows it. */
const HOST_NETWORK: Permission = {
  namespace: AGENT_NAMESPACE,
  group: 'security.openshift.io',
  resource: 'securitycontextconstraints',
  name: 'hostnetwork-v2',
  verbs: ['use'],
};

const follow = (ref: Ref): Permission => allow(ref, ['get', 'watch']);
const write = (ref: Ref): Permission => allow(ref, ['get', ...ref.kind.write]);

/** All that an agent needs for this document and no more: in observe mode it can write only its own objects. */
export function agentPermissions(
  document: ClusterDocument,
  objects: readonly KubeObject[],
  options: ManifestOptions,
): Permission[] {
  const managed = objects.flatMap((object) => refOf(object) ?? []);
  const referenced = MANAGED_KINDS.flatMap((kind) => kind.referenced(document, options));
  return [
    ...[...ALWAYS_READ, ...referenced, ...managed, SUSPENSION].map(follow),
    allow(POOLS, ['list', 'watch']),
    ...(document.mode === 'observe' ? [] : [allow(EVENTS, EVENTS.kind.write)]),
    ...Object.values(CLUSTER_EGRESS).map((ref) => allow(ref, ['get'])),
    ...(options.hostNetwork ? [HOST_NETWORK] : []),
    ...[CREDENTIAL_SECRET, STATE_SECRET, ...(document.mode === 'observe' ? [] : managed)].map(write),
    ...(options.clusterOperator
      ? [
          allow(OWN_OPERATOR, ['get']),
          { ...allow(OWN_OPERATOR, OWN_OPERATOR.kind.write), resource: `${OWN_OPERATOR.kind.resource}/status` },
        ]
      : []),
  ];
}
