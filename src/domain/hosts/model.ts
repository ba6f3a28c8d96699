// The model of the hosts' network, as it will be once a document's NMState policies have run.
//
// Nodes that report the same state and get the same policies share one `HostNetwork`. `layout.ts` builds it by laying
// the policies over the reported state. The `check-*.ts` files find faults in it, and `graph.ts` turns it into the
// graph that the UI draws. A policy that selects no reported node gets a network of its own, built from policies alone.

import type { JsonObject, Path } from '../json/value.ts';

/** A field of an NMState policy, by the policy's name. */
export interface PolicyField {
  policy: string;
  path: Path;
}

/** Names an interface, an OVS bridge or a bridge mapping. An OVS bridge may share its name with an interface. */
export type HostTarget = { interface: string } | { bridge: string } | { localnet: string };

export interface HostInterface {
  name: string;
  /** nmstate's name for it, such as `ethernet`, `bond`, `vlan`, `linux-bridge` or `ovs-bridge`. */
  type?: string;
  state: string;
  /** The nodes already have the interface. */
  isReported: boolean;
  /** The MTU that it will have, which may be inherited. Absent where that is unknown. */
  mtu?: number;
  /** The interface whose stated or reported MTU this is. */
  mtuFrom?: string;
  /** A policy raises the base's MTU, and no report tells whether this MTU follows. `mtu` assumes that it does not. */
  mayRise?: boolean;
  /** Its MTU, ports and number of VFs before the policies run. */
  reportedMtu?: number;
  reportedPorts?: string[];
  reportedVfs?: number;
  minMtu?: number;
  maxMtu?: number;
  ports: string[];
  controller?: string;
  /** The interface that a VLAN or the like sits on. */
  base?: string;
  vlan?: number;
  /** It is an 802.1ad VLAN, which is meant to carry other VLANs. */
  isServiceVlan?: boolean;
  bondMode?: string;
  totalVfs?: number;
  /** Whether each family is enabled. Absent where that is unknown. */
  ipv4?: boolean;
  ipv6?: boolean;
  /** The static addresses that policies give it. */
  addresses: string[];
  /** The last policy to state each field. `entry` last names the interface, and `creation` first defines it. */
  setBy: Partial<
    Record<'entry' | 'creation' | 'mtu' | 'ports' | 'controller' | 'base' | 'totalVfs' | 'ipv4' | 'ipv6', PolicyField>
  >;
  /** Its latest `bridge` section. */
  bridge?: JsonObject;
  /** A policy turns DHCP or autoconf on. */
  isDynamic?: boolean;
}

export interface Mapping {
  localnet: string;
  bridge: string;
  source?: PolicyField;
}

export interface HostRoute {
  destination?: string;
  nextHop?: string;
  interface: string;
  metric?: number;
  /** 0 where the route names none, and absent where a template does. */
  table?: number;
  source: PolicyField;
}

export interface HostNetwork {
  /** The reported nodes that have this network. Where there are none, `selector` says which nodes would have it. */
  nodes: string[];
  selector?: JsonObject;
  /** `selector` joins those of two policies, and perhaps no node matches both. */
  isHypothetical: boolean;
  /** The network is built on the nodes' reported state, so an interface that it lacks does not exist. */
  isReported: boolean;
  /** A template names an interface or a mapping, so the model may be wrong about any of them. */
  hasTemplates: boolean;
  /** The names of the policies that apply, in the order in which they run. */
  policies: string[];
  interfaces: HostInterface[];
  index: InterfaceIndex;
  mappings: Mapping[];
  /** The routes that policies add. */
  routes: HostRoute[];
}

/** A pod network that sits on the hosts' network. */
export interface Attachment {
  /** The field that defines the network, within its object. */
  path: Path;
  /** Names the network in a finding on another network. */
  owner?: string;
  /** The bridge mapping that the network needs. */
  localnet?: string;
  /** The host's interface that it uses, where it needs no mapping. */
  interface?: string;
  /** The CNI plugin that uses that interface. */
  plugin?: string;
  /** Its pods are meant to reach only their own node through this network. */
  isLocalToNode?: boolean;
  /** Each node hands out the network's addresses without knowing of the other nodes. */
  isPerNodeIpam?: boolean;
  mtu?: number;
  vlan?: number;
}

export const PRIMARY_BRIDGE = 'br-ex';
export const HIGHEST_VLAN = 4094;

export interface InterfaceIndex {
  /** Finds the kernel's device of that name, or else the OVS bridge. */
  get(name: string | undefined): HostInterface | undefined;
  /** Finds the OVS bridge first, since it may share its name with its internal port. */
  bridge(name: string | undefined): HostInterface | undefined;
}

export function interfaceIndex(interfaces: readonly HostInterface[]): InterfaceIndex {
  const [devices, bridges] = [new Map<unknown, HostInterface>(), new Map<unknown, HostInterface>()];
  for (const each of interfaces) (each.type === 'ovs-bridge' ? bridges : devices).set(each.name, each);
  return {
    get: (name) => devices.get(name) ?? bridges.get(name),
    bridge: (name) => bridges.get(name) ?? devices.get(name),
  };
}

/** Returns the bridge's ports that lead off the node. */
export function uplinksOf(bridge: HostInterface, index: InterfaceIndex): string[] {
  return bridge.ports.filter((port) => port !== bridge.name && index.get(port)?.type !== 'ovs-interface');
}

/** Returns the names of the interfaces that br-ex rests on, down to the NICs. */
export function beneathPrimary(index: InterfaceIndex): Set<string> {
  const bridge = index.bridge(PRIMARY_BRIDGE);
  const names = new Set(bridge?.isReported ? uplinksOf(bridge, index) : []);
  for (const name of names) {
    const { ports = [], base } = index.get(name) ?? {};
    for (const lower of base ? [base] : ports) names.add(lower);
  }
  return names;
}
