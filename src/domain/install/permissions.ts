// The permissions that an agent needs for one document, and the RBAC objects that give them.
import type { ClusterDocument, KubeObject } from '../cluster/document.ts';
import { groupOf } from '../cluster/object-list.ts';
import {
  AGENT_NAME,
  AGENT_NAMESPACE,
  allOf,
  CLUSTER_EGRESS,
  CONTROL_PLANE_SETS,
  CREDENTIAL_SECRET,
  EVENTS,
  HOST_LISTS,
  KINDS,
  OWN_OPERATOR,
  POOLS,
  REVIEWED_NAMESPACES,
  type Ref,
  STATE_SECRET,
  SUSPENSION,
  type Verb,
} from '../cluster/refs.ts';
import type { JsonObject } from '../json/value.ts';
import { ALWAYS_READ, operatorRef, refOf } from '../kinds/agent-registry.ts';
import type { Apis } from '../kinds/api-schemas.ts';
import type { Managed } from '../kinds/bundle.ts';
import { READ_VERBS, WRITE_VERBS } from '../kinds/grants.ts';
import { handlingFor, isListed } from '../kinds/handling.ts';
import { OBJECT_KINDS } from '../kinds/objects/known/index.ts';
import { pluralOf } from '../kinds/objects/render.ts';
import { MANAGED_KINDS } from '../kinds/registry.ts';
import type { Handling } from '../model/objects.ts';
import { NODE_INPUTS } from '../nodes/policy.ts';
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
    resource: kind.resource ?? '',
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

/** An object's handling says whether it is granted by its name, as a part's is, or with its whole kind. */
export type Granted = Pick<Managed, 'objects' | 'handling'> & { apis?: Apis };

interface KindGrant {
  group: string;
  resource: string;
  operators?: readonly string[];
  reachesNodes: boolean;
  settles?: Handling['settles'];
  enactedOnHosts?: boolean;
  namespaced?: boolean;
}

/** `name` is a known kind, or any resource as `RESOURCE.GROUP`. Undefined where it is neither. */
export function grantNamed(name: string): KindGrant | undefined {
  const [resource = '', ...rest] = name.toLowerCase().split('.');
  const group = rest.join('.');
  const known = OBJECT_KINDS.find(
    (kind) => [kind.kind.toLowerCase(), kind.resource].includes(resource) && [kind.group, ''].includes(group),
  );
  // A ConfigMap or a Secret reaches the nodes only under a few names.
  if (known) return { ...known, reachesNodes: Boolean(known.onNodes) && !known.namespaced };
  const isResource = name === name.toLowerCase() && /^[a-z0-9-]+s(?:\.[a-z0-9.-]+)?$/.test(name);
  return isResource ? { group, resource, reachesNodes: true } : undefined;
}

function kindsToGrant({ objects, handling, apis }: Granted, { grant = [] }: ManifestOptions): KindGrant[] {
  const inUse = objects
    .filter((object) => isListed(handling, object))
    .map((object) => {
      const [resource, namespaced] = [pluralOf(object, objects, apis), Boolean(object.metadata.namespace)];
      return { reachesNodes: false, ...handlingFor(handling, object), group: groupOf(object), resource, namespaced };
    });
  return [...inUse, ...grant.flatMap((name) => grantNamed(name) ?? [])];
}

/**
 * Lets the agent see whether the ConfigMaps and namespaces that the objects name exist. Secrets are left out, since
 * RBAC cannot allow that without allowing their data to be read.
 */
function lookups({ handling = [] }: Granted, kinds: readonly KindGrant[]): Permission[] {
  const configMaps = handling.flatMap(({ references = [] }) => references).filter(({ kind }) => kind === 'ConfigMap');
  return [
    ...configMaps.map(({ name }) => allow({ kind: KINDS.configMap, name }, ['get'])),
    ...(kinds.some(({ namespaced }) => namespaced) ? [allow(allOf(KINDS.namespace), ['get'])] : []),
  ];
}

/** All that an agent needs for this document and no more: in observe mode it can write only its own objects. */
export function agentPermissions(document: ClusterDocument, granted: Granted, options: ManifestOptions): Permission[] {
  const enforces = document.mode !== 'observe';
  const managed = granted.objects.filter((object) => !isListed(granted.handling, object)).map(refOf);
  const referenced = MANAGED_KINDS.flatMap((kind) => kind.referenced(document, options));
  const kinds = kindsToGrant(granted, options);
  const operators = kinds.flatMap((kind) => kind.operators ?? []).map(operatorRef);
  const verbs = enforces ? [...READ_VERBS, ...WRITE_VERBS] : READ_VERBS;
  // The agent learns from these names where it has a Role, and so what to ask about its grants.
  const namespaces = managed.flatMap(({ namespace }) =>
    namespace && !REVIEWED_NAMESPACES.includes(namespace) ? namespace : [],
  );
  return [
    ...[...ALWAYS_READ, ...operators, ...referenced, ...managed, SUSPENSION].map(follow),
    ...[POOLS, CONTROL_PLANE_SETS, ...NODE_INPUTS].map((ref) => allow(ref, [ref.name ? 'get' : 'list', 'watch'])),
    ...[HOST_LISTS.nodes, HOST_LISTS.states].map((ref) => allow(ref, ['list'])),
    ...kinds.flatMap(({ enactedOnHosts }) => (enactedOnHosts ? allow(HOST_LISTS.enactments, ['list']) : [])),
    ...kinds.flatMap(({ settles }) => (settles?.each ? allow(allOf(settles.each), ['list', 'watch']) : [])),
    ...lookups(granted, kinds),
    ...kinds.map(({ group, resource }) => ({ group, resource, name: '', verbs })),
    ...(enforces && kinds.some(({ reachesNodes }) => reachesNodes) ? [allow(POOLS, ['patch'])] : []),
    ...(enforces
      ? namespaces.map((name): Permission => ({ group: '', resource: 'namespaces', name, verbs: ['get'] }))
      : []),
    ...(enforces ? [allow(EVENTS, EVENTS.kind.write)] : []),
    ...Object.values(CLUSTER_EGRESS).map((ref) => allow(ref, ['get'])),
    ...(options.hostNetwork ? [HOST_NETWORK] : []),
    ...[CREDENTIAL_SECRET, STATE_SECRET, ...(enforces ? managed : [])].map(write),
    ...(options.clusterOperator
      ? [
          allow(OWN_OPERATOR, ['get']),
          { ...allow(OWN_OPERATOR, OWN_OPERATOR.kind.write), resource: `${OWN_OPERATOR.kind.resource}/status` },
        ]
      : []),
  ];
}

const RBAC_GROUP = 'rbac.authorization.k8s.io';

/** Groups in the order of their keys, so that the output does not depend on the order of the input. */
function sortedGroups<T>(items: readonly T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
}

/** One rule for each resource and set of verbs, and each name in one rule only. */
function rulesFor(permissions: readonly Permission[]): JsonObject[] {
  const merged = sortedGroups(permissions, ({ group, resource, name }) => `${group} ${resource} ${name}`).map(
    (same) => ({ ...same[0], verbs: [...new Set(same.flatMap(({ verbs }) => verbs))].sort() }),
  );
  return sortedGroups(merged, ({ group, resource, verbs, name }) => `${group} ${resource} ${verbs} ${name === ''}`).map(
    (alike) => ({
      apiGroups: [alike[0].group],
      resources: [alike[0].resource],
      ...(alike[0].name && { resourceNames: alike.map(({ name }) => name) }),
      verbs: alike[0].verbs,
    }),
  );
}

/** A ClusterRole, then a Role for each namespace, each followed by its binding to the agent's ServiceAccount. */
export function rbacObjects(permissions: readonly Permission[]): KubeObject[] {
  const apiVersion = `${RBAC_GROUP}/v1`;
  return sortedGroups(permissions, ({ namespace }) => namespace ?? '').flatMap((scoped) => {
    const { namespace } = scoped[0];
    const kind = namespace ? 'Role' : 'ClusterRole';
    const metadata = { name: AGENT_NAME, ...(namespace && { namespace }) };
    return [
      { apiVersion, kind, metadata, rules: rulesFor(scoped) },
      {
        apiVersion,
        kind: `${kind}Binding`,
        metadata: { ...metadata },
        roleRef: { apiGroup: RBAC_GROUP, kind, name: AGENT_NAME },
        subjects: [{ kind: 'ServiceAccount', name: AGENT_NAME, namespace: AGENT_NAMESPACE }],
      },
    ];
  });
}
