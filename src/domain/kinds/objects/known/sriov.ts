// SriovNetworkNodePolicy. `hosts/check-sriov.ts` checks the policies against each other and against the nodes' NICs.

import type { KubeObject } from '../../../cluster/document.ts';
import { groupOf, objectsIn } from '../../../cluster/object-list.ts';
import { quote, suggestion } from '../../../findings/wording.ts';
import { isExternallyManaged, pfNamesOf, sriovRefusal } from '../../../hosts/check-sriov.ts';
import { RESOURCE_ANNOTATION } from '../../../hosts/cni.ts';
import { fieldsOf, integerAt, listAt, type Path, sameJson, textAt, valueAt } from '../../../json/value.ts';
import { type Consequence, type Note, type ObjectKind, reporter, type SetCheck } from '../declaration.ts';

const GROUP = 'sriovnetwork.openshift.io';
const NAMESPACE = 'openshift-sriov-network-operator';
const RESOURCE = ['spec', 'resourceName'];
const MELLANOX = '15b3';
const RESTARTS_PLUGIN: Consequence = { effect: 'pods-restart', message: "The nodes' SR-IOV device plugin restarts." };

const isInfiniBand = (policy: KubeObject): boolean => textAt(policy, 'spec', 'linkType')?.toLowerCase() === 'ib';

function check(policy: KubeObject, note: Note): void {
  const spec = fieldsOf(policy.spec);
  const refuse = reporter(note, 'errors', 'sriov-policy', ['spec']);
  if (policy.metadata.namespace && policy.metadata.namespace !== NAMESPACE) {
    const message = `The operator reads only the policies in its own namespace, which is usually ${NAMESPACE}. Move it there.`;
    note('warnings', 'sriov-policy', ['metadata', 'namespace'], message);
  }
  // Some releases of the operator create an empty policy with this name, which the webhook skips.
  if (policy.metadata.name === 'default') return;
  const resourceName = textAt(spec, 'resourceName') ?? '';
  if (!/^\w+$/.test(resourceName))
    refuse(['resourceName'], `${quote(resourceName)} is no resource name. Use only letters, digits and underscores.`);
  const selectsNics = Object.values(fieldsOf(spec.nicSelector)).some((each) => textAt(each) || listAt(each)?.length);
  if (!selectsNics)
    refuse(['nicSelector'], 'It selects no NIC. State pfNames, rootDevices, vendor, deviceID or netFilter.');
  const numVfs = integerAt(spec, 'numVfs') ?? 0;
  for (const { range, isMalformed, path } of pfNamesOf(policy)) {
    if (isMalformed || (range && range[0] > range[1]))
      refuse(path.slice(1), 'Write a range of VFs as its first and last index, as in ens1f0#0-7.');
    else if (range && range[1] >= numVfs)
      refuse(
        path.slice(1),
        `The range ends at VF ${range[1]}, but numVfs is ${numVfs} and they count from 0. End it at ${numVfs - 1}, or raise numVfs to ${range[1] + 1}.`,
      );
  }
  const isVfio = spec.deviceType === 'vfio-pci';
  const isSwitchdev = spec.eSwitchMode === 'switchdev';
  if (isVfio && (spec.isRdma === true || isInfiniBand(policy)))
    refuse(
      ['deviceType'],
      'vfio-pci does not go with isRdma, which InfiniBand implies. Use netdevice, or turn isRdma off.',
    );
  if (isSwitchdev && isInfiniBand(policy))
    refuse(['eSwitchMode'], 'switchdev works only on Ethernet. Remove it, or linkType.');
  if (spec.vdpaType && (isVfio || !isSwitchdev))
    refuse(['vdpaType'], 'vDPA needs deviceType netdevice and eSwitchMode switchdev. Set both.');
  if (valueAt(spec, ['bridge', 'ovs']) && (!isSwitchdev || isExternallyManaged(policy)))
    refuse(['bridge'], 'The operator manages a bridge only with eSwitchMode switchdev, and without externallyManaged.');
}

/** Returns the SR-IOV resource that an object uses. A NetworkAttachmentDefinition prefixes it with `openshift.io/`. */
export function resourceNamedBy(object: KubeObject): { name?: string; path: Path } {
  if (groupOf(object) === GROUP) return { name: textAt(object, ...RESOURCE), path: RESOURCE };
  const name = /^openshift\.io\/(.+)/.exec(textAt(object, ...RESOURCE_ANNOTATION) ?? '')?.[1];
  return { name, path: RESOURCE_ANNOTATION };
}

const checkResources: SetCheck = (policies, noteOn, { document }) => {
  const offered = [...new Set(policies.flatMap((policy) => textAt(policy, ...RESOURCE) ?? []))];
  for (const object of offered.length > 0 ? objectsIn(document) : []) {
    const { name, path } = resourceNamedBy(object);
    if (!name || offered.includes(name)) continue;
    const message = `No SR-IOV policy of the document offers the resource ${quote(name)}, so its pods stay Pending unless the cluster has one from elsewhere. ${suggestion(name, offered)}.`;
    noteOn(object)('warnings', 'hazard-host-missing', path, message, 'resource');
  }
};

/** Without `before`, the policy is new. Changed selectors count as new too, since they bring it to other NICs. */
function rebootOf(before: KubeObject | undefined, after: KubeObject): Consequence | undefined {
  const changes = (...keys: string[]): boolean =>
    [...keys, 'nodeSelector', 'nicSelector'].some(
      (key) => !sameJson(valueAt(before, ['spec', key]), valueAt(after, ['spec', key])),
    );
  const reboot = (message: string): Consequence => ({ effect: 'nodes-reboot', message });
  if (textAt(after, 'spec', 'deviceType') === 'vfio-pci' && changes('deviceType'))
    return reboot('vfio-pci needs kernel arguments, and a node that lacks them reboots.');
  const mayBeMellanox = (textAt(after, 'spec', 'nicSelector', 'vendor') ?? MELLANOX) === MELLANOX;
  if (!mayBeMellanox || isExternallyManaged(after) || !changes('numVfs', 'linkType', 'externallyManaged'))
    return undefined;
  return reboot(
    'A Mellanox NIC may need this in its firmware, which reboots the node. nicSelector.vendor can rule that out.',
  );
}

export const sriovPolicy: ObjectKind = {
  group: GROUP,
  kind: 'SriovNetworkNodePolicy',
  resource: 'sriovnetworknodepolicies',
  summary: 'Drains. Reboots for `vfio-pci`, or for a NIC that may be a Mellanox',
  namespaced: true,
  stage: 'consumers',
  effects: {
    spec: {
      effect: 'nodes-drain',
      message: "Each selected node is drained in turn, unless these are its NICs' first VFs.",
    },
    'spec.resourceName': RESTARTS_PLUGIN,
    'spec.excludeTopology': RESTARTS_PLUGIN,
  },
  consequenceOf: rebootOf,
  onCreate: (policy) => rebootOf(undefined, policy),
  onDelete: {
    effect: 'nodes-drain',
    message: 'Each of its nodes is drained and loses its VFs, unless they are externally managed.',
  },
  // The policy's own status stays empty.
  settles: {
    each: {
      apiVersion: 'sriovnetwork.openshift.io/v1',
      kind: 'SriovNetworkNodeState',
      resource: 'sriovnetworknodestates',
      field: 'status.syncStatus',
      done: 'Succeeded',
      failed: 'Failed',
      message: 'status.lastSyncError',
    },
  },
  numbers: ['spec.numVfs', 'spec.mtu', 'spec.priority'],
  // The webhook's defaults only fill fields that are not sent. This is the one value that it overwrites.
  normalise: (policy) =>
    isInfiniBand(policy) && valueAt(policy, ['spec', 'isRdma']) === false
      ? { ...policy, spec: { ...fieldsOf(policy.spec), isRdma: true } }
      : policy,
  check,
  checkAll: checkResources,
  refusesChange: (policy, _, others) => sriovRefusal(policy, others),
};
