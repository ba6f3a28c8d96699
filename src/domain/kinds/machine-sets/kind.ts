import { z } from 'zod';
import { type JsonObject, objectAt, omit, textAt } from '../../json/value.ts';
import { optional } from '../../schema/engine/define.ts';
import { anyObject, dnsSubdomain } from '../../schema/values.ts';
import type { ImportedObject, ManagedKind } from '../kind.ts';
import { checkMachineSets, MACHINE_SET_RULES } from './check.ts';
import { machineSetHandling, machineSetObjects, PROVIDER_SPEC } from './objects.ts';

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
    const { errors, warnings } = checkMachineSets(document, target, previous);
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

const HEADER = ['apiVersion', 'kind', 'metadata'];
const SECRETS = ['credentialsSecret', 'userDataSecret'];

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
