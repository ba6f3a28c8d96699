import { objectsAt, textAt } from '../../domain/json/value.ts';
import type { Apis } from '../../domain/kinds/api-schemas.ts';

/** One request lists every kind. Kubernetes 1.29, in OpenShift 4.16, has only the beta, which has the same form. */
export const DISCOVERY_MEDIA_TYPES = ['v2', 'v2beta1']
  .map((version) => `application/json;g=apidiscovery.k8s.io;v=${version};as=APIGroupDiscoveryList`)
  .join();

/** The kinds in the answer to `/api` or `/apis`. */
export function apisIn(discovery: unknown): Apis {
  const entries = objectsAt(discovery, 'items').flatMap((group) =>
    objectsAt(group, 'versions').map((version) => {
      const kinds = objectsAt(version, 'resources').flatMap((each) => {
        const kind = textAt(each, 'responseKind', 'kind');
        return kind
          ? [[kind, { resource: each.resource, ...(each.scope === 'Namespaced' && { namespaced: true }) }]]
          : [];
      });
      // Where two resources answer with one kind, the first is the one that stores it.
      return [
        [textAt(group, 'metadata', 'name'), version.version].filter(Boolean).join('/'),
        Object.fromEntries(kinds.reverse()),
      ];
    }),
  );
  return Object.fromEntries(entries);
}
