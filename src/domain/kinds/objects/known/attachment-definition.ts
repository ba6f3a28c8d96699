import type { KubeObject } from '../../../cluster/document.ts';
import { namespacedName } from '../../../cluster/object-list.ts';
import { clip } from '../../../findings/wording.ts';
import {
  checkCniConfig,
  cniAddresses,
  cniAttachments,
  ovnNetworkOf,
  RESOURCE_ANNOTATION,
  readCniConfig,
} from '../../../hosts/cni.ts';
import { isSingleNode } from '../../../hosts/fault.ts';
import { type JsonObject, sameJson, textAt } from '../../../json/value.ts';
import type { CheckContext, Note, ObjectKind, SetCheck } from '../declaration.ts';

const CONFIG = ['spec', 'config'];
const configOf = (object: KubeObject): JsonObject | undefined => readCniConfig(textAt(object, ...CONFIG));

/** KubeVirt offers each bridge of a node as a resource with the bridge's name. */
function checkBridgeResource(object: KubeObject, config: JsonObject, note: Note): void {
  const resource = textAt(object, ...RESOURCE_ANNOTATION) ?? '';
  const [, prefix, offered] = /^((?:bridge|ovs-cni)\.network\.kubevirt\.io)\/(.*)/.exec(resource) ?? [];
  const used = cniAttachments(config, CONFIG).flatMap((each) => each.interface ?? []);
  if (offered === undefined || used[0] === undefined || used.includes(offered)) return;
  const message = `This sends its pods to nodes that have the bridge ${clip(offered)}, but the config attaches them to ${clip(used[0])}. Write ${prefix}/${clip(used[0])}, or correct the config.`;
  note('warnings', 'attachment-config', RESOURCE_ANNOTATION, message);
}

function check(object: KubeObject, note: Note, { document, live }: CheckContext): void {
  if (object.metadata.name.includes('.'))
    note('errors', 'attachment-config', ['metadata', 'name'], 'The webhook refuses a name with a dot. Use a dash.');
  // Without a config, Multus reads a file of that name on the node.
  if (!textAt(object, ...CONFIG)) return;
  const config = configOf(object);
  if (!config) {
    const message = 'This is not a JSON object. Check its quotes and commas: JSON has none after a last entry.';
    note('errors', 'attachment-config', CONFIG, message);
    return;
  }
  checkBridgeResource(object, config, note);
  const faults = checkCniConfig(config, CONFIG, namespacedName(object), isSingleNode(document, live));
  for (const { rule, basis, at, message, subject } of faults)
    note(basis === 'certain' ? 'errors' : 'warnings', rule, at, message, clip(subject));
}

/** All definitions of one OVN network must agree on its settings. */
const checkOvnNetworks: SetCheck = (objects, noteOn) => {
  const first = new Map<string, { object: KubeObject; settings: JsonObject }>();
  for (const object of objects) {
    const { name = '', settings } = ovnNetworkOf(configOf(object)) ?? {};
    const other = first.get(name);
    if (settings && !other) first.set(name, { object, settings });
    if (!settings || !other) continue;
    const differing = Object.keys(settings).filter((key) => !sameJson(settings[key], other.settings[key]));
    // An MTU that is left out defaults to the pod network's, which may be the MTU that the other definition states.
    const isSure = String(differing) !== 'mtu' || (settings.mtu && other.settings.mtu);
    const message = `${namespacedName(other.object)} defines the network ${clip(name)} too, with another ${differing.join(' and ')}. OVN-Kubernetes refuses the later of the two. Make them agree, or give this network its own name.`;
    if (differing.length > 0)
      noteOn(object)(isSure ? 'errors' : 'warnings', 'attachment-config', CONFIG, message, 'network');
  }
};

export const attachmentDefinition: ObjectKind = {
  group: 'k8s.cni.cncf.io',
  kind: 'NetworkAttachmentDefinition',
  resource: 'network-attachment-definitions',
  summary: 'Reaches only new pods, but tears down an OVN network that it alters',
  namespaced: true,
  stage: 'consumers',
  effects: { 'spec.config': { effect: 'none', message: 'Running pods keep the old config until they are restarted.' } },
  consequenceOf(before, after) {
    const [was, is] = [before, after].map((side) => ovnNetworkOf(configOf(side)));
    const message = `OVN-Kubernetes tears the network ${clip(was?.name ?? '')} down, or refuses the edit while another definition shares it. Its pods need a restart.`;
    return was && !sameJson(was, is) ? { effect: 'pods-restart', message } : undefined;
  },
  onDelete: {
    effect: 'pods-restart',
    message: 'New pods that name it cannot start. An OVN network is torn down with its last definition.',
  },
  unmanaged: ['network-id', 'network-name', 'tunnel-keys'].map((key) => [
    'metadata',
    'annotations',
    `k8s.ovn.org/${key}`,
  ]),
  addresses: (object) => cniAddresses(configOf(object), CONFIG),
  attachments: (object) => cniAttachments(configOf(object), CONFIG),
  check,
  checkAll: checkOvnNetworks,
};
