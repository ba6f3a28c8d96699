// RBAC names a kind by its resource, the plural in the API's paths.
import type { KubeObject } from '../../cluster/document.ts';
import { groupOf } from '../../cluster/object-list.ts';
import { textAt } from '../../json/value.ts';
import { type Apis, servedKind } from '../api-schemas.ts';
import { declarationOf } from './known/index.ts';

/** The CRD among `objects` that defines this object's kind. */
export function definitionOf(object: KubeObject, objects: readonly KubeObject[]): KubeObject | undefined {
  return objects.find(
    (each) =>
      each.kind === 'CustomResourceDefinition' &&
      textAt(each, 'spec', 'group') === groupOf(object) &&
      textAt(each, 'spec', 'names', 'kind') === object.kind,
  );
}

const regularPlural = ({ kind }: KubeObject): string =>
  `${kind
    .toLowerCase()
    .replace(/(?<![aeiou])y$/, 'ie')
    .replace(/(s|x|ch|sh)$/, '$1e')}s`;

/** Until the cluster has the kind, this is the plural that Kubernetes' own tools assume. */
export function resourceOf(object: KubeObject, objects: readonly KubeObject[], apis: Apis | undefined): string {
  return (
    declarationOf(object)?.resource ??
    servedKind(apis, object)?.resource ??
    textAt(definitionOf(object, objects), 'spec', 'names', 'plural') ??
    regularPlural(object)
  );
}
