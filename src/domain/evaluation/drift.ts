// An agent names the fields that differ, and never their values. This file finds the wanted values in the revision,
// and the live values in the agent's report.

import { groupKindOf, identityOf } from '../cluster/object-list.ts';
import { isOfKind, KINDS, SOURCE_NAMESPACE } from '../cluster/refs.ts';
import { isObject, textAt } from '../json/value.ts';
import type { KubeObject, Observed } from '../model/objects.ts';

export interface ReportedObject {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name: string;
  paths?: string[];
}

interface DriftedField {
  object: string;
  path: string;
  wanted?: unknown;
  live?: unknown;
  observed: boolean;
}

const OWN_KINDS = ['network', 'operatorNetwork', 'infrastructure', 'proxy'] as const;

/** The part of a report that holds this object of a bundle, which is also the part of the document that states it. */
export function partObserving(
  object: KubeObject,
  observed: Observed,
): (typeof OWN_KINDS)[number] | 'trustBundle' | 'cloudConfig' | undefined {
  const { name, namespace } = object.metadata;
  if (!isOfKind(object, KINDS.configMap)) return OWN_KINDS.find((part) => isOfKind(object, KINDS[part]));
  if (namespace !== SOURCE_NAMESPACE) return undefined;
  if (name === textAt(observed.proxy, 'spec', 'trustedCA', 'name')) return 'trustBundle';
  return name === textAt(observed.infrastructure, 'spec', 'cloudConfig', 'name') ? 'cloudConfig' : undefined;
}

export const identityOfReported = (object: ReportedObject): string =>
  identityOf({ ...object, metadata: { ...object } });

export const nameOfReported = (object: ReportedObject): string =>
  `${groupKindOf(object)} ${object.namespace ? `${object.namespace}/` : ''}${object.name}`;

/** Finds the value at a path such as `.spec.endpoints[ec2].url`. A key may hold dots, so the path is not split. */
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
  return differing.flatMap((reported) => {
    const { apiVersion, kind, namespace, name, paths = [] } = reported;
    const wanted = served.find(
      (each) =>
        each.apiVersion === apiVersion &&
        each.kind === kind &&
        each.metadata.name === name &&
        each.metadata.namespace === namespace,
    );
    if (!wanted) return [];
    const part = partObserving(wanted, observed);
    const live = part && observed[part];
    return paths.map((path) => ({
      object: nameOfReported(reported),
      path,
      wanted: valueNamed(wanted, `.${path}`),
      live: valueNamed(live, `.${path}`),
      observed: live !== undefined && !path.startsWith('metadata.'),
    }));
  });
}
