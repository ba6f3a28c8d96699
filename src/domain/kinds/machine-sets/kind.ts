// `machineSets`: fields of the Nutanix `providerSpec` that the agent sets on MachineSets which already exist.

import { z } from 'zod';
import type { ClusterDocument, KubeObject } from '../../cluster/document.ts';
import { dnsSubdomain } from '../../cluster/formats.ts';
import { groupKindOf, namespacedName } from '../../cluster/object-list.ts';
import { type JsonObject, objectAt, omit, textAt } from '../../json/value.ts';
import { anyObject, type Handling } from '../../model/objects.ts';
import { optional } from '../../schema/define.ts';
import type { ImportedObject, ManagedKind } from '../kind.ts';
import { checkProviderSpecs, MACHINE_SET_RULES, providerSpecsOf } from './check.ts';

const PROVIDER_SPEC = ['spec', 'template', 'spec', 'providerSpec', 'value'];
const HEADER = ['apiVersion', 'kind', 'metadata'];
const SECRETS = ['credentialsSecret', 'userDataSecret'];

/** The fields that the agent may remove. A machine needs all the others. */
const OPTIONAL_FIELDS = ['bootType', 'categories', 'dataDisks', 'failureDomain', 'gpus', 'project'];

const machineSet = z.strictObject({ providerSpec: optional(anyObject, 'The Nutanix providerSpec fields to set.') });

export const machineSetsKind: ManagedKind<'machineSets'> = {
  schemas: {
    machineSets: optional(z.record(dnsSubdomain, machineSet), 'Fields to set on existing MachineSets, by name.'),
  },
  ratchets: false,
  pasted: {},
  rules: MACHINE_SET_RULES,
  ruleOfSchemaError: () => undefined,
  check({ document, target, previous }) {
    const { errors, warnings } = checkProviderSpecs(document, target, previous);
    const objects = machineSetObjects(document);
    return { errors, warnings, prerequisites: [], objects, handling: machineSetHandling(objects), rendered: {} };
  },
  managedParts: (document) => (document.machineSets ? ['machineSets'] : []),
  // Only machines that are made later get the new fields.
  impact: () => ({ reasons: [] }),
  redact: () => ({}),
  redactRendered: (rendered) => rendered,
  // The agent does not report MachineSets, so adoption leaves them unmanaged.
  adopt: () => ({ machineSets: undefined }),
  manifestReaders: () => ({ 'MachineSet.machine.openshift.io': importMachineSet }),
  fromInstallConfig: () => ({}),
  trimImport: () => ({}),
  referenced: () => [],
};

function importMachineSet(object: JsonObject): ImportedObject {
  const [name, value] = [textAt(object, 'metadata', 'name'), objectAt(object, ...PROVIDER_SPEC)];
  if (!name || value?.kind !== 'NutanixMachineProviderConfig') {
    return { omitted: [{ path: '', reason: "fleetconf manages only Nutanix's MachineSets, by their names" }] };
  }
  return {
    parts: { machineSets: { [name]: { providerSpec: omit(value, [...HEADER, ...SECRETS]) } } },
    omitted: SECRETS.filter((key) => value[key]).map((key) => ({
      path: [...PROVIDER_SPEC, key].join('.'),
      reason: 'the MachineSet keeps its own Secrets',
    })),
  };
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

function machineSetHandling(objects: readonly KubeObject[]): Handling[] {
  const existing = { below: PROVIDER_SPEC, removable: OPTIONAL_FIELDS };
  return objects[0] ? [{ kind: groupKindOf(objects[0]), names: objects.map(namespacedName), existing }] : [];
}
