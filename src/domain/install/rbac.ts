import type { KubeObject } from '../cluster/document.ts';
import { AGENT_NAME, AGENT_NAMESPACE } from '../cluster/refs.ts';
import type { JsonObject } from '../json/value.ts';
import type { Permission } from './permissions.ts';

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
