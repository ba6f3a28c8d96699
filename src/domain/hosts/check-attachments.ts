// Checks that the hosts have what a pod network attaches to, and that its MTU and VLAN fit. Pods can be steered to
// particular nodes, so a fault is only a warning if one node fits.

import { suggestion } from '../findings/wording.ts';
import { type JsonObject, objectsAt, textAt } from '../json/value.ts';
import { isLikeOwnVlan, VF_NAME } from './check-links.ts';
import { perNodeIpamMessage } from './cni.ts';
import { clipName, evidenceOf, type FaultBasis, type HostFault, mtuEvidence, namePolicy } from './fault.ts';
import type { HostLayout } from './layout.ts';
import {
  type Attachment,
  type HostInterface,
  type HostNetwork,
  type InterfaceIndex,
  PRIMARY_BRIDGE,
  uplinksOf,
} from './model.ts';
import { numberAt, untaggedVlan } from './nmstate.ts';

/** OVN-Kubernetes itself maps this localnet to br-ex. */
const DEFAULT_LOCALNET = 'physnet';

/** An attachment on one set of nodes. */
interface Placement {
  network: HostNetwork;
  /** The bridge of the attachment's localnet, or its interface. Absent where the model has only the name. */
  carrier?: HostInterface;
  carrierName: string;
}

export function placementsOf({ localnet, interface: name }: Attachment, { networks }: HostLayout): Placement[] {
  return networks.flatMap((network) => {
    const carrierName = localnet ? network.mappings.find((each) => each.localnet === localnet)?.bridge : name;
    const carrier = localnet ? network.index.bridge(carrierName) : network.index.get(carrierName);
    if (carrierName === undefined || network.isHypothetical) return [];
    return localnet || (carrier && carrier.state !== 'absent') ? [{ network, carrier, carrierName }] : [];
  });
}

type Found = Omit<HostFault, 'at' | 'subject'>;
const isBridged = ({ plugin }: Attachment): boolean => ['bridge', 'cnv-bridge', 'ovs'].includes(plugin ?? '');

/** Explains an attachment whose mapping or interface no node has. */
function unplaced(attachment: Attachment, { known, networks }: HostLayout): Found[] {
  const { localnet, interface: name = '', plugin, isLocalToNode } = attachment;
  if (networks.some((each) => each.hasTemplates)) return [];
  const isComplete = !known.isPartial && networks.every((each) => each.isReported || each.nodes.length === 0);
  const interfaces = networks.flatMap((each) => each.interfaces);
  const fault = (isSure: boolean, message: string): Found[] => [
    { rule: 'hazard-host-missing', basis: isSure ? 'report' : 'assumption', message },
  ];
  const nobody = isComplete ? 'No node has, and no policy makes,' : 'No policy makes';
  if (localnet) {
    const mapped = new Set(networks.flatMap(({ mappings }) => mappings.map((each) => each.localnet)));
    const advice = mapped.size > 0 ? ` ${suggestion(localnet, [...mapped], clipName)}.` : '';
    const message = `${nobody} a bridge mapping for the localnet ${clipName(localnet)}, so its pods cannot start. Add it to a policy's ovn.bridge-mappings.${advice}`;
    return localnet === DEFAULT_LOCALNET ? [] : fault(isComplete, message);
  }
  const removal = interfaces.find((each) => each.name === name)?.setBy.entry;
  const removed = `It attaches to ${clipName(name)}, which ${namePolicy(removal)} makes absent. Keep that, or remove this.`;
  if (removal) return fault(true, removed);
  if (name === PRIMARY_BRIDGE || isLocalToNode || VF_NAME.test(name)) return [];
  const peers = interfaces.filter(({ type }) => Boolean(type?.endsWith('-bridge')) === isBridged(attachment));
  const isSuspect = isBridged(attachment)
    ? peers.some(({ type, setBy }) => type === 'linux-bridge' && setBy.creation)
    : isLikeOwnVlan(name, { interfaces });
  if (!isComplete && !isSuspect) return [];
  const makesOwn = plugin === 'bridge' || plugin === 'cnv-bridge';
  const result = makesOwn ? 'its pods get a bridge that ends at their node' : 'its pods cannot start';
  const advice =
    peers.length > 0 ? ` ${suggestion(name, [...new Set(peers.map((each) => each.name))], clipName)}.` : '';
  const message = `${nobody} ${clipName(name)}, so ${result}. Add it to a policy, or correct the name.${advice}`;
  // A host-device that a pod has taken is missing from its node's report.
  return fault(isComplete && !makesOwn && plugin !== 'host-device', message);
}

const stackFault = (basis: FaultBasis, message: string): Found => ({ rule: 'hazard-host-stack', basis, message });

/** Whether a bridge's port carries this VLAN. A port that lists none carries all, and a template may be any VLAN. */
function passes(port: JsonObject | undefined, vlan: number): boolean {
  const tags = objectsAt(port, 'vlan', 'trunk-tags');
  if (tags.length === 0) return textAt(port, 'vlan', 'mode') !== 'access' || !numberAt(port, 'vlan', 'tag');
  return tags.some((tag) => {
    const [min = 0, max = Infinity] = ['min', 'max'].map(
      (end) => numberAt(tag, 'id') ?? numberAt(tag, 'id-range', end),
    );
    return min <= vlan && vlan <= max;
  });
}

/** Maps each interface to its entry among a bridge's ports. An OVS bond is one entry for several NICs. */
function portEntries({ bridge }: HostInterface): Map<unknown, JsonObject> {
  return new Map(
    objectsAt(bridge, 'port').flatMap((port) =>
      [port, ...objectsAt(port, 'link-aggregation', 'port')].map(({ name }) => [name, port] as const),
    ),
  );
}

/** Tells why a pod network's VLAN does not reach the wire as that VLAN. One uplink that carries it is enough. */
function vlanMisfit(vlan: number, carrier: HostInterface, index: InterfaceIndex): Found | undefined {
  const uplinks = carrier.type?.endsWith('-bridge') ? uplinksOf(carrier, index) : [carrier.name];
  const ports = portEntries(carrier);
  if (uplinks.length === 0 || uplinks.some((name) => untaggedVlan(ports.get(name)) === vlan)) return undefined;
  const passing = uplinks.filter((name) => passes(ports.get(name), vlan)).map((name) => index.get(name));
  if (passing.length === 0) {
    const { basis, by } = evidenceOf(carrier.setBy.ports);
    const message = `VLAN ${vlan} is not among those of ${clipName(uplinks.join(', '))}, the uplink of ${clipName(carrier.name)} ${by}, so its frames never leave the node. Add it to the port's trunk-tags, or correct the id.`;
    return stackFault(basis, message);
  }
  const [outer] = passing;
  if (!outer || !passing.every((each) => each?.vlan && !each.isServiceVlan)) return undefined;
  const message = `This tags its frames with VLAN ${vlan}, and ${clipName(outer.name)} beneath it tags them again with ${outer.vlan}. Unless the switch expects two tags, remove the VLAN here, or use ${clipName(outer.base)} in place of ${clipName(outer.name)}.`;
  return stackFault('assumption', message);
}

/** Tells why an attachment does not work on the interface that one set of nodes has for it. */
function misfit(attachment: Attachment, placement: Placement, hostMtu: number | undefined): Found | undefined {
  const { mtu, vlan, plugin, isLocalToNode, isPerNodeIpam } = attachment;
  const { network, carrier, carrierName } = placement;
  const { index } = network;
  const name = clipName(carrierName);
  if (carrier?.type && isBridged(attachment) && plugin !== 'ovs' && carrier.type !== 'linux-bridge') {
    const message = `The ${plugin} plugin needs a Linux bridge, and the type of ${name} is ${clipName(carrier.type)}. Name a linux-bridge, or use a localnet for an OVS bridge.`;
    return stackFault(carrier.setBy.entry ? 'certain' : 'report', message);
  }
  const controller = carrier?.type === 'ovs-interface' ? undefined : index.bridge(carrier?.controller);
  if (controller && controller.type !== 'vrf' && ['macvlan', 'ipvlan', 'host-device'].includes(plugin ?? '')) {
    const message = `${name} is a port of ${clipName(controller.name)}, so the ${plugin} plugin cannot use it too. Attach to ${clipName(controller.name)}, or to another interface.`;
    return stackFault(carrier?.setBy.controller ? 'certain' : 'report', message);
  }
  // A bridge without an uplink takes the MTU of the pods that join it, and shares no segment.
  if (carrier?.type === 'linux-bridge' && uplinksOf(carrier, index).length === 0) return undefined;
  const stated = carrierName === PRIMARY_BRIDGE && !carrier?.mtu ? hostMtu : undefined;
  const limit = stated ?? carrier?.mtu;
  if (mtu && limit && mtu > limit && plugin !== 'host-device') {
    const evidence = carrier?.mtu
      ? mtuEvidence(carrier, network)
      : { basis: 'certain' as const, words: `br-ex has ${limit} by hosts.mtu` };
    const message = `Its MTU is ${mtu}, but beneath it ${evidence.words}. Raise that to ${mtu}, or lower this to ${limit}.`;
    return { rule: 'hazard-host-mtu', basis: network.hasTemplates ? 'assumption' : evidence.basis, message };
  }
  const ofVlan = vlan && carrier && !isLocalToNode && !network.hasTemplates && vlanMisfit(vlan, carrier, index);
  if (ofVlan) return ofVlan;
  if (!isPerNodeIpam || !isBridged(attachment)) return undefined;
  return { rule: 'hazard-host-address', basis: 'assumption', message: perNodeIpamMessage(name) };
}

/** The kernel gives an interface to macvlan or ipvlan, not both. `users` collects each one's first attachment. */
function rivalDriver(attachment: Attachment, users: Map<unknown, Attachment>): Found[] {
  const { plugin, interface: name } = attachment;
  if (plugin !== 'macvlan' && plugin !== 'ipvlan') return [];
  const first = users.get(name) ?? attachment;
  users.set(name, first);
  const message = `${first.owner ?? 'An earlier network'} uses ${first.plugin} on ${clipName(name)}, which then cannot serve ${plugin} too. On a node with pods of both, the later ones cannot start. Use one plugin, or give each a VLAN.`;
  return first.plugin === plugin ? [] : [{ rule: 'hazard-host-conflict', basis: 'assumption', message }];
}

/** Returns a check of one attachment, which also compares it with those checked before. `hostMtu` is `hosts.mtu`. */
export function attachmentChecker(
  hosts: HostLayout,
  hostMtu: number | undefined,
  isSingleNode: boolean,
): (each: Attachment) => HostFault[] {
  const users = new Map<unknown, Attachment>();
  // Pods cannot use a NIC that only the control plane happens to have, so it excuses no fault on the other nodes.
  const isIncidental = ({ network, carrier }: Placement): boolean =>
    network.isReported && !carrier?.setBy.entry && hosts.known.areDedicatedMasters(network.nodes);
  return (stated) => {
    const attachment = isSingleNode ? { ...stated, isPerNodeIpam: false } : stated;
    const placements = placementsOf(attachment, hosts);
    const misfits = placements.map((placement) => misfit(attachment, placement, hostMtu));
    const first = misfits.find((each) => each?.basis === 'certain') ?? misfits.find(Boolean);
    const fitsSomewhere = placements.some(
      (placement, i) => !misfits[i] && !(first?.basis === 'certain' && isIncidental(placement)),
    );
    const networks = placements.flatMap(({ network }, i) => (misfits[i]?.rule === first?.rule ? network : []));
    const found = first ? [{ ...first, basis: fitsSomewhere ? 'assumption' : first.basis, networks }] : [];
    const subject = attachment.localnet ?? attachment.interface ?? '';
    const faults = [
      ...(placements.length > 0 ? found : unplaced(attachment, hosts)),
      ...rivalDriver(attachment, users),
    ];
    return faults.map((each) => ({ ...each, at: attachment.path, subject }));
  };
}
