// An agent names the fields that differ, and never their values. Those come from the revision and from what it observed.

import { isOfKind, KINDS } from '../cluster/kinds.ts';
import { SOURCE_NAMESPACE } from '../cluster/refs.ts';
import { isObject, textAt } from '../json/value.ts';
import type { KubeObject, Observed } from '../model/objects.ts';

interface ReportedObject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  paths?: string[];
}

export interface DriftedField {
  object: string;
  path: string;
  wanted?: unknown;
  live?: unknown;
  observed: boolean;
}

export function liveOf(object: KubeObject, observed: Observed): unknown {
  const part = (['network', 'operatorNetwork', 'infrastructure', 'proxy'] as const).find((each) =>
    isOfKind(object, KINDS[each]),
  );
  if (part) return observed[part];
  if (!isOfKind(object, KINDS.configMap)) return undefined;
  const { name, namespace } = object.metadata;
  if (namespace !== SOURCE_NAMESPACE) return undefined;
  if (name === textAt(observed.proxy, 'spec', 'trustedCA', 'name')) return observed.trustBundle;
  return name === textAt(observed.infrastructure, 'spec', 'cloudConfig', 'name') ? observed.cloudConfig : undefined;
}

/** `rest` is such as `.spec.endpoints[ec2].url`. A key may hold dots, so the path is matched and not split. */
function valueNamed(value: unknown, rest: string): unknown {
  if (rest === '') return value;
  const children: [string, unknown][] = Array.isArray(value)
    ? value.map((entry) => [`[${isObject(entry) ? entry.name : entry}]`, entry])
    : Object.entries(isObject(value) ? value : {}).map(([key, child]) => [`.${key}`, child]);
  return children
    .filter(([step]) => rest.startsWith(step))
    .map(([step, child]) => valueNamed(child, rest.slice(step.length)))
    .find((found) => found !== undefined);
}

export function driftedFields(differing: ReportedObject[], served: KubeObject[], observed: Observed): DriftedField[] {
  return differing.flatMap(({ apiVersion, kind, namespace, name, paths = [] }) => {
    const wanted = served.find(
      (each) =>
        each.apiVersion === apiVersion &&
        each.kind === kind &&
        each.metadata.name === name &&
        each.metadata.namespace === namespace,
    );
    if (!wanted) return [];
    const live = liveOf(wanted, observed);
    const group = apiVersion.includes('/') ? `.${apiVersion.split('/')[0]}` : '';
    return paths.map((path) => ({
      object: `${kind}${group} ${namespace ? `${namespace}/` : ''}${name}`,
      path,
      wanted: valueNamed(wanted, `.${path}`),
      live: valueNamed(live, `.${path}`),
      observed: live !== undefined && !path.startsWith('metadata.'),
    }));
  });
}
