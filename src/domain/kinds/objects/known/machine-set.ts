import { integerAt } from '../../../json/value.ts';
import type { ObjectKind } from '../declaration.ts';

export const machineSet: ObjectKind = {
  group: 'machine.openshift.io',
  kind: 'MachineSet',
  resource: 'machinesets',
  namespaced: true,
  stage: 'consumers',
  effects: { 'spec.template': { effect: 'none', message: 'Only machines that are made later get this.' } },
  consequenceOf(before, after) {
    const [from = 1, to = 1] = [before, after].map((side) => integerAt(side, 'spec', 'replicas'));
    const message = `It goes from ${from} machines to ${to}. The others are drained and destroyed.`;
    return to < from ? { effect: 'nodes-drain', destroys: true, message } : undefined;
  },
  onDelete: { effect: 'nodes-drain', destroys: true, message: 'All its machines are drained and destroyed.' },
  onNodes: {
    fields: ['spec.replicas'],
    atWorst: 'nodes-drain',
    destroys: 'Any machines beyond its new count are destroyed.',
    entries: () => undefined,
  },
  settles: { equal: ['status.readyReplicas', 'spec.replicas'] },
  numbers: ['spec.replicas'],
};
