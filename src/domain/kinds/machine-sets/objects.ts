import type { ClusterDocument, KubeObject } from '../../cluster/document.ts';
import { groupKindOf, namespacedName } from '../../cluster/object-list.ts';
import { type JsonObject, objectAt } from '../../json/value.ts';
import type { Handling } from '../../model/objects.ts';

export const PROVIDER_SPEC = ['spec', 'template', 'spec', 'providerSpec', 'value'];

/** Returns the document's providerSpec fields by MachineSet, sorted by name. Empty entries are left out. */
export function providerSpecsOf(document: ClusterDocument | undefined): Map<string, JsonObject> {
  const machineSets = objectAt(document, 'machineSets') ?? {};
  const specs = new Map<string, JsonObject>();
  for (const name of Object.keys(machineSets).sort()) {
    const spec = objectAt(machineSets, name, 'providerSpec');
    if (spec && Object.keys(spec).length > 0) specs.set(name, spec);
  }
  return specs;
}

/** Returns partial objects: the agent sets these fields on an existing MachineSet, and never creates one. */
export function machineSetObjects(document: ClusterDocument): KubeObject[] {
  return [...providerSpecsOf(document)].map(([name, value]) => ({
    apiVersion: 'machine.openshift.io/v1beta1',
    kind: 'MachineSet',
    metadata: { name, namespace: 'openshift-machine-api' },
    spec: { template: { spec: { providerSpec: { value } } } },
  }));
}

/** The fields that the agent may remove. A machine needs all the others. */
const OPTIONAL_FIELDS = ['bootType', 'categories', 'dataDisks', 'failureDomain', 'gpus', 'project'];

export function machineSetHandling(objects: readonly KubeObject[]): Handling[] {
  const existing = { below: PROVIDER_SPEC, removable: OPTIONAL_FIELDS };
  return objects[0] ? [{ kind: groupKindOf(objects[0]), names: objects.map(namespacedName), existing }] : [];
}
