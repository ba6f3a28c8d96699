import { findingFactory, type Rule } from '../finding.ts';

export const MACHINE_SET_RULES = {
  'machine-set-platform': {
    layer: 'operator',
    reason: '`machineSets` holds Nutanix fields, and the cluster is on another platform.',
    wayOut: 'Remove `machineSets`.',
  },
  'machine-set-field': {
    layer: 'operator',
    reason: "The machine API's webhook refuses a providerSpec field, or warns that it does not know it.",
    wayOut: 'Write the field in the form that the message gives.',
  },
  'machine-set-subnets': {
    layer: 'operator',
    reason: 'A machine needs 1 to 32 distinct subnets, and exactly 1 before release 4.18.',
    wayOut: 'List each subnet once, within the limit.',
  },
  'machine-set-failure-domain': {
    layer: 'operator',
    reason: 'The machine controller fails on a failure domain that Infrastructure does not list.',
    wayOut: 'Add the failure domain, or correct the name.',
  },
  'failure-domain-in-use': {
    layer: 'operator',
    reason: 'A failure domain is removed while a MachineSet still refers to it.',
    wayOut: 'Move the MachineSet to another failure domain first.',
  },
  'machine-set-overridden': {
    layer: 'operator',
    reason: "A failure domain's cluster and subnets are used in place of the MachineSet's own.",
    wayOut: 'Set them in the failure domain.',
  },
  'machine-set-small': {
    layer: 'operator',
    reason: 'Nodes may not boot with no CPU, under 2 GiB of memory or under 20 GiB of disk.',
    wayOut: 'Give them more.',
  },
} satisfies Record<string, Rule>;

export type MachineSetRule = keyof typeof MACHINE_SET_RULES;
export const machineSetFinding = findingFactory(MACHINE_SET_RULES);
