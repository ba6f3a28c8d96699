import type { ClusterDocument, KubeObject } from '../../cluster/document.ts';
import { groupKindOf, namespacedName } from '../../cluster/object-list.ts';
import { isObject, type JsonObject, objectAt } from '../../json/value.ts';
import type { Handling } from '../../model/objects.ts';

/** The document's providerSpec fields by MachineSet, in the order of the names. Empty entries set nothing. */
export function providerSpecsOf(document: ClusterDocument | undefined): Map<string, JsonObject> {
  const machineSets = objectAt(document, 'machineSets') ?? {};
  const entries = Object.keys(machineSets)
    .sort()
    .map((name) => [name, objectAt(machineSets, name, 'providerSpec')] as const);
  return new Map(
    entries.filter((entry): entry is [string, JsonObject] => isObject(entry[1]) && Object.keys(entry[1]).length > 0),
  );
}

/** Partial objects: the agent sets these fields on a MachineSet that exists, and never creates one. */
export function machineSetObjects(document: ClusterDocument): KubeObject[] {
  return [...providerSpecsOf(document)].map(([name, value]) => ({
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'MachineSet',
    metadata: { name, namespace: 'openshift-machine-api' },
    spec: { template: { spec: { providerSpec: { value } } } },
  }));
}

/** A machine cannot be made without any of the other fields. */
const OPTIONAL_FIELDS = ['bootType', 'categories', 'dataDisks', 'failureDomain', 'gpus', 'project'];

export function machineSetHandling(objects: readonly KubeObject[]): Handling[] {
  const existing = { below: ['spec', 'template', 'spec', 'providerSpec', 'value'], removable: OPTIONAL_FIELDS };
  return objects[0] ? [{ kind: groupKindOf(objects[0]), names: objects.map(namespacedName), existing }] : [];
}
