import { z } from 'zod';
import { optional } from '../../schema/engine/define.ts';
import { anyObject, dnsSubdomain } from '../../schema/values.ts';
import type { ManagedKind } from '../kind.ts';
import { checkMachineSets } from './check.ts';
import { importMachineSet } from './import.ts';
import { machineSetHandling, machineSetObjects } from './objects.ts';
import { MACHINE_SET_RULES } from './rules.ts';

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
  // MachineSets are not observed, so they become unmanaged.
  adopt: () => ({ machineSets: undefined }),
  manifestReaders: () => ({ 'MachineSet.machine.openshift.io': importMachineSet }),
  fromInstallConfig: () => ({}),
  trimImport: () => ({}),
  referenced: () => [],
};
