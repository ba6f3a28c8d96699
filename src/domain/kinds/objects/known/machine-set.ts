// MachineSet. The checks find what its webhook refuses, and controllers that would fight the agent over a field.

import type { AddressUse } from '../../../addresses/uses.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { matchesLabels } from '../../../cluster/selector.ts';
import { quote, someOf } from '../../../findings/wording.ts';
import { integerAt, listAt, objectAt, objectsAt, textAt, textsAt, valueAt } from '../../../json/value.ts';
import { type CheckContext, type Note, type ObjectKind, referenceAt, type SetCheck } from '../declaration.ts';
import { installFact, objectsOfKind, platformIn, replacedValue } from './context.ts';
import { customPoolsIn } from './pools.ts';

const PROVIDER = ['spec', 'template', 'spec', 'providerSpec', 'value'];
const SELECTOR = ['spec', 'selector'];
const MACHINE_LABELS = ['spec', 'template', 'metadata', 'labels'];
const NODE_LABELS = ['spec', 'template', 'spec', 'metadata', 'labels'];
const REPLICAS = ['spec', 'replicas'];
const CLUSTER_LABEL = 'machine.openshift.io/cluster-api-cluster';
const AUTOSCALED = 'machine.openshift.io/cluster-api-autoscaler-node-group-max-size';
/** The platforms name their Secrets in different fields. */
const SECRET_FIELDS = ['userDataSecret', 'userData', 'credentialsSecret', 'cloudsSecret'];

/** The providers by their providerSpec's kind. The webhook demands the `required` fields, which have no default. */
const PROVIDERS = new Map<string, { platform: string; required: string[]; bootImage?: string }>([
  ['AWSMachineProviderConfig', { platform: 'AWS', required: ['ami.id'], bootImage: 'ami.id' }],
  ['AzureMachineProviderSpec', { platform: 'Azure', required: ['osDisk.diskSizeGB'] }],
  ['GCPMachineProviderSpec', { platform: 'GCP', required: ['region', 'zone'], bootImage: 'disks.0.image' }],
  [
    'VSphereMachineProviderSpec',
    { platform: 'VSphere', required: ['template', 'workspace.server', 'network.devices.0'] },
  ],
  ['NutanixMachineProviderConfig', { platform: 'Nutanix', required: [] }],
  ['OpenstackProviderSpec', { platform: 'OpenStack', required: [] }],
]);

const inProvider = (field: string): string[] => [...PROVIDER, ...field.split('.')];

function checkSelector(set: KubeObject, note: Note, context: CheckContext): void {
  const [selector, labels] = [objectAt(set, ...SELECTOR), objectAt(set, ...MACHINE_LABELS)];
  const cluster = installFact(context, 'infrastructureName');
  const stated = textAt(labels, CLUSTER_LABEL);
  if (selector && labels && Object.keys(selector).length > 0 && !matchesLabels(selector, labels)) {
    const message =
      "The webhook refuses a selector that the template's labels do not match. Give both the same labels.";
    note('errors', 'machine-set-config', SELECTOR, message);
  }
  if (replacedValue(set, SELECTOR, context)) {
    const message = 'The webhook refuses any change of it. Add a MachineSet under another name.';
    note('errors', 'machine-set-selector', SELECTOR, message);
  }
  if (cluster && stated && stated !== cluster) {
    const message = `It labels its machines for the cluster ${quote(stated)}, but this one's infrastructureName is ${quote(cluster)}. Write that.`;
    note('warnings', 'machine-set-config', [...MACHINE_LABELS, CLUSTER_LABEL], message);
  }
}

function checkProvider(set: KubeObject, note: Note, context: CheckContext): void {
  const provider = PROVIDERS.get(textAt(set, ...PROVIDER, 'kind') ?? '');
  const platform = platformIn(context);
  if (provider && platform && provider.platform !== platform) {
    const message = `These are machines for ${provider.platform}, but the platform is ${quote(platform)}. Give this cluster a MachineSet for its own.`;
    note('warnings', 'machine-set-config', [...PROVIDER, 'kind'], message);
  }
  // Without a selector, the object can only be a patch of an existing MachineSet, which has the other fields.
  for (const field of (objectAt(set, ...SELECTOR) && provider?.required) || []) {
    const message = `The webhook refuses a machine for ${provider?.platform} without ${field.replace('.0', '')}. Add it.`;
    if (!valueAt(set, inProvider(field))) note('errors', 'machine-set-config', PROVIDER, message, field);
  }
  const replicas = integerAt(set, ...REPLICAS) ?? 1;
  const [address] = objectsAt(set, ...PROVIDER, 'network', 'devices').flatMap((device) => textsAt(device, 'ipAddrs'));
  const message = `All ${replicas} machines would get the address ${quote(address)}. Use addressesFromPools, or one MachineSet for each machine.`;
  if (address && replicas > 1) note('warnings', 'machine-set-config', inProvider('network.devices'), message);
}

function checkMachineSet(set: KubeObject, note: Note, context: CheckContext): void {
  const { namespace } = set.metadata;
  const message =
    'The machine API reads only those in openshift-machine-api, so this one gets no machines. Move it there.';
  if (namespace && namespace !== 'openshift-machine-api')
    note('warnings', 'object-ignored', ['metadata', 'namespace'], message);
  checkSelector(set, note, context);
  checkProvider(set, note, context);
}

/** Tells why an autoscaler seems to write a MachineSet's `replicas`, if one does. */
function autoscalerOf(set: KubeObject, autoscalers: KubeObject[]): string | undefined {
  const own = autoscalers.find((each) => textAt(each, 'spec', 'scaleTargetRef', 'name') === set.metadata.name);
  if (own) return `MachineAutoscaler ${quote(own.metadata.name)} scales it`;
  return textAt(set, 'metadata', 'annotations', AUTOSCALED) && 'Its annotations have the autoscaler scale it';
}

/** Whether the MachineConfiguration has the operator keep a MachineSet's boot image up to date. */
function hasManagedImage(set: KubeObject, config: KubeObject | undefined): boolean {
  const managers = objectsAt(config, 'spec', 'managedBootImages', 'machineManagers');
  const manager = managers.find(({ resource }) => resource === 'machinesets');
  const selector = objectAt(manager, 'selection', 'partial', 'machineResourceSelector');
  return textAt(manager, 'selection', 'mode') === 'All' || matchesLabels(selector, set.metadata.labels);
}

const checkMachineSets: SetCheck = (sets, noteOn, context) => {
  const poolsOfNode = customPoolsIn(context);
  const autoscalers = objectsOfKind('MachineAutoscaler.autoscaling.openshift.io', context);
  const [config] = objectsOfKind('MachineConfiguration.operator.openshift.io', context);
  // An agent that only observes writes nothing, so it fights nobody.
  const severity = context.document.mode === 'observe' ? 'warnings' : 'errors';
  for (const set of sets) {
    const note = noteOn(set);
    const pools = poolsOfNode(objectAt(set, ...NODE_LABELS) ?? {});
    if (pools.length > 1) {
      const message = `Its nodes would be in the custom pools ${someOf(pools)}, and the operator does not manage a node in more than one. Label them for one.`;
      note(severity, 'hazard-two-pools', NODE_LABELS, message);
    }
    const autoscaler = integerAt(set, ...REPLICAS) !== undefined && autoscalerOf(set, autoscalers);
    if (autoscaler) {
      const message = `${autoscaler}, and the agent would put this count back each time, which destroys machines. Leave replicas out.`;
      note(severity, 'hazard-autoscaled-replicas', REPLICAS, message);
    }
    const image = PROVIDERS.get(textAt(set, ...PROVIDER, 'kind') ?? '')?.bootImage;
    if (image && valueAt(set, inProvider(image)) && hasManagedImage(set, config)) {
      const message =
        "The MachineConfiguration's managedBootImages has the operator update this image, and the agent would put it back. Take this MachineSet out of that selection.";
      note('warnings', 'machine-set-config', inProvider(image).slice(0, PROVIDER.length + 1), message);
    }
    const other = sets.find(
      (each) => each !== set && matchesLabels(objectAt(set, ...SELECTOR), objectAt(each, ...MACHINE_LABELS)),
    );
    if (other) {
      const message = `It also selects the machines of MachineSet ${quote(other.metadata.name)}. Give each set its own value of the label machine.openshift.io/cluster-api-machineset.`;
      note('warnings', 'machine-set-config', SELECTOR, message, other.metadata.name);
    }
  }
};

/** Only vSphere's machines can have static addresses. */
function addresses(set: KubeObject): AddressUse[] {
  const devices = [...PROVIDER, 'network', 'devices'];
  return (listAt(set, ...devices) ?? []).flatMap((device, i): AddressUse[] => {
    const gateway = textAt(device, 'gateway');
    return [
      ...textsAt(device, 'ipAddrs').map(
        (text, j): AddressUse => ({ use: 'host', text, path: [...devices, i, 'ipAddrs', j] }),
      ),
      ...(gateway ? [{ use: 'router' as const, text: gateway, path: [...devices, i, 'gateway'] }] : []),
    ];
  });
}

export const machineSet: ObjectKind = {
  group: 'machine.openshift.io',
  kind: 'MachineSet',
  resource: 'machinesets',
  summary: 'Reaches only later machines. Fewer `replicas` drain and destroy some',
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
  settles: { equal: ['status.readyReplicas', 'status.availableReplicas', 'spec.replicas'] },
  numbers: ['spec.replicas'],
  addresses,
  references: (set) =>
    SECRET_FIELDS.flatMap((field) => {
      const namespace = textAt(set, ...PROVIDER, field, 'namespace') ?? set.metadata.namespace;
      return namespace ? referenceAt(set, [...PROVIDER, field], 'Secret', namespace) : [];
    }),
  check: checkMachineSet,
  checkAll: checkMachineSets,
};
