// Whether the hosts have what a pod network attaches to. Its pods can be placed, so one fitting node is enough.
import { suggestion } from '../findings/wording.ts';
import type { Path } from '../json/value.ts';
import type { Attachment } from './attachment.ts';
import { isLikeOwnVlan, VF_NAME } from './check-links.ts';
import { type Fault, mtuEvidence, named, policyOf } from './fault.ts';
import type { Hosts } from './layout.ts';
import {
  type HostInterface,
  type HostNetwork,
  type InterfaceIndex,
  indexOf,
  PRIMARY_BRIDGE,
  uplinksOf,
} from './model.ts';
import { isDedicatedMaster } from './selectors.ts';
import { vlanMisfit } from './vlans.ts';

/** OVN-Kubernetes maps this one to br-ex itself. */
const DEFAULT_LOCALNET = 'physnet';

/** An attachment on one set of nodes. */
interface Placement {
  network: HostNetwork;
  index: InterfaceIndex;
  /** The bridge of its mapping, or its own interface. Absent where the model has only its name. */
  carrier?: HostInterface;
  carrierName: string;
}

export function placementsOf({ networks }: Hosts): (attachment: Attachment) => Placement[] {
  const indexed = networks.map((network) => ({ network, index: indexOf(network.interfaces) }));
  return ({ localnet, interface: name }) =>
    indexed.flatMap(({ network, index }) => {
      const carrierName = localnet ? network.mappings.find((each) => each.localnet === localnet)?.bridge : name;
      const carrier = localnet ? index.bridge(carrierName) : index.get(carrierName);
      if (carrierName === undefined || network.isHypothetical) return [];
      return localnet || (carrier && carrier.state !== 'absent') ? [{ network, index, carrier, carrierName }] : [];
    });
}

type Found = Omit<Fault, 'at' | 'subject'>;
const isBridged = ({ plugin }: Attachment): boolean => ['bridge', 'cnv-bridge', 'ovs'].includes(plugin ?? '');

function unplaced(attachment: Attachment, { known, networks }: Hosts): Found[] {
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
    const advice = mapped.size > 0 ? ` ${suggestion(localnet, [...mapped], named)}.` : '';
    const message = `${nobody} a bridge mapping for the localnet ${named(localnet)}, so its pods cannot start. Add it to a policy's ovn.bridge-mappings.${advice}`;
    return localnet === DEFAULT_LOCALNET ? [] : fault(isComplete, message);
  }
  const removal = interfaces.find((each) => each.name === name)?.setBy.entry;
  if (removal)
    return fault(
      true,
      `It attaches to ${named(name)}, which ${policyOf(removal)} makes absent. Keep that, or remove this.`,
    );
  if (name === PRIMARY_BRIDGE || isLocalToNode || VF_NAME.test(name)) return [];
  const peers = interfaces.filter(({ type }) => Boolean(type?.endsWith('-bridge')) === isBridged(attachment));
  const isSuspect = isBridged(attachment)
    ? peers.some(({ type, setBy }) => type === 'linux-bridge' && setBy.creation)
    : isLikeOwnVlan(name, { interfaces });
  if (!isComplete && !isSuspect) return [];
  const makesOwn = plugin === 'bridge' || plugin === 'cnv-bridge';
  const result = makesOwn ? 'its pods get a bridge that ends at their node' : 'its pods cannot start';
  const advice = peers.length > 0 ? ` ${suggestion(name, [...new Set(peers.map((each) => each.name))], named)}.` : '';
  return fault(
    // A device that a pod has taken is not among its node's.
    isComplete && !makesOwn && plugin !== 'host-device',
    `${nobody} ${named(name)}, so ${result}. Add it to a policy, or correct the name.${advice}`,
  );
}

function misfit(attachment: Attachment, placement: Placement, hostMtu: number | undefined): Found | undefined {
  const { mtu, vlan, plugin, isLocalToNode, isPerNodeIpam } = attachment;
  const { network, index, carrier, carrierName } = placement;
  const name = named(carrierName);
  const stack = (basis: Found['basis'], message: string): Found => ({ rule: 'hazard-host-stack', basis, message });
  const basis = carrier?.setBy.entry ? 'certain' : 'report';
  if (carrier?.type && isBridged(attachment) && plugin !== 'ovs' && carrier.type !== 'linux-bridge')
    return stack(
      basis,
      `The ${plugin} plugin needs a Linux bridge, and the type of ${name} is ${named(carrier.type)}. Name a linux-bridge, or use a localnet for an OVS bridge.`,
    );
  const controller = carrier?.type === 'ovs-interface' ? undefined : index.bridge(carrier?.controller);
  if (controller && controller.type !== 'vrf' && ['macvlan', 'ipvlan', 'host-device'].includes(plugin ?? ''))
    return stack(
      carrier?.setBy.controller ? 'certain' : 'report',
      `${name} is a port of ${named(controller.name)}, so the ${plugin} plugin cannot use it too. Attach to ${named(controller.name)}, or to another interface.`,
    );
  // A bridge without an uplink takes the MTU of the pods that join it, and shares no segment.
  if (carrier?.type === 'linux-bridge' && uplinksOf(carrier, index).length === 0) return undefined;
  const stated = carrierName === PRIMARY_BRIDGE && !carrier?.mtu ? hostMtu : undefined;
  const limit = stated ?? carrier?.mtu;
  if (mtu && limit && mtu > limit && plugin !== 'host-device') {
    const evidence = carrier?.mtu
      ? mtuEvidence(carrier, index, network)
      : { basis: 'certain' as const, words: `br-ex has ${limit} by hosts.mtu` };
    const message = `Its MTU is ${mtu}, but beneath it ${evidence.words}. Raise that to ${mtu}, or lower this to ${limit}.`;
    return { rule: 'hazard-host-mtu', basis: network.hasTemplates ? 'assumption' : evidence.basis, message };
  }
  const ofVlan = vlan && carrier && !isLocalToNode && !network.hasTemplates && vlanMisfit(vlan, carrier, index);
  if (ofVlan) return stack(ofVlan.basis, ofVlan.message);
  if (!isPerNodeIpam || !isBridged(attachment)) return undefined;
  return { rule: 'hazard-host-address', basis: 'assumption', message: perNodeIpam(name) };
}

export const perNodeIpam = (segment: string): string =>
  `host-local hands out addresses on each node by itself, so pods on two nodes get the same one on ${segment}. Use whereabouts.`;

/** The kernel gives an interface to one of the two drivers. `users` has the first to want each. */
function rivalDriver(attachment: Attachment, users: Map<unknown, Attachment>): Found[] {
  const { plugin, interface: name } = attachment;
  if (plugin !== 'macvlan' && plugin !== 'ipvlan') return [];
  const first = users.get(name) ?? attachment;
  users.set(name, first);
  const message = `${first.owner ?? 'An earlier network'} uses ${first.plugin} on ${named(name)}, which then cannot serve ${plugin} too. On a node with pods of both, the later ones cannot start. Use one plugin, or give each a VLAN.`;
  return first.plugin === plugin ? [] : [{ rule: 'hazard-host-conflict', basis: 'assumption', message }];
}

/** `hostMtu` is the document's `hosts.mtu`. The checker compares each attachment with those that it got before. */
export function attachmentChecker(
  hosts: Hosts,
  hostMtu: number | undefined,
  isSingleNode: boolean,
): (each: Attachment) => Fault<Path>[] {
  const place = placementsOf(hosts);
  const users = new Map<unknown, Attachment>();
  const masters = new Set(hosts.known.nodes.filter(isDedicatedMaster).map(({ name }) => name));
  // A NIC that the control plane merely has too is of no use to pods, so it excuses nothing that a policy does elsewhere.
  const isIncidental = ({ network, carrier }: Placement): boolean =>
    network.isReported && !carrier?.setBy.entry && network.nodes.every((name) => masters.has(name));
  return (stated) => {
    const attachment = isSingleNode ? { ...stated, isPerNodeIpam: false } : stated;
    const placements = place(attachment);
    const misfits = placements.map((placement) => misfit(attachment, placement, hostMtu));
    const first = misfits.find((each) => each?.basis === 'certain') ?? misfits.find(Boolean);
    const fitsSomewhere = placements.some(
      (placement, i) => !misfits[i] && !(first?.basis === 'certain' && isIncidental(placement)),
    );
    const networks = placements.flatMap(({ network }, i) => (misfits[i]?.rule === first?.rule ? network : []));
    const found = first ? [{ ...first, basis: fitsSomewhere ? 'assumption' : first.basis, networks }] : [];
    const subject = attachment.localnet ?? attachment.interface ?? '';
    return [...(placements.length > 0 ? found : unplaced(attachment, hosts)), ...rivalDriver(attachment, users)].map(
      (each) => ({
        ...each,
        at: attachment.path,
        subject,
      }),
    );
  };
}
