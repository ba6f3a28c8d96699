// The hosts' network as it will be once a document's policies have run. It is plain data: the checks read their findings
// from it, and a page can draw it. `layout.ts` builds it, with one `HostNetwork` for each set of nodes that are alike.
import type { JsonObject, Path } from '../json/value.ts';

/** Where a policy states something. */
export interface Source {
  policy: string;
  path: Path;
}

/** Names one thing of the hosts' network. An OVS bridge may share its name with an interface. */
export type Target = { interface: string } | { bridge: string } | { localnet: string };

export interface HostInterface {
  name: string;
  /** nmstate's name for it, such as `ethernet`, `bond`, `vlan`, `linux-bridge` or `ovs-bridge`. */
  type?: string;
  state: string;
  /** The nodes have it already. */
  isReported: boolean;
  /** What it will have, which it may inherit. Absent where that is unknown. */
  mtu?: number;
  /** The interface whose stated or reported MTU this is. */
  mtuFrom?: string;
  /** Its base is raised, and no report tells whether it will follow. `mtu` assumes that it will not. */
  mayRise?: boolean;
  /** What it has before the policies run. */
  reportedMtu?: number;
  reportedPorts?: string[];
  minMtu?: number;
  maxMtu?: number;
  ports: string[];
  controller?: string;
  /** The interface that a VLAN or the like sits on. */
  base?: string;
  vlan?: number;
  /** It is an 802.1ad VLAN, which is meant to carry others. */
  isServiceVlan?: boolean;
  bondMode?: string;
  totalVfs?: number;
  /** The VFs that it has before the policies run. */
  reportedVfs?: number;
  /** Whether each family is enabled. Absent where that is unknown. */
  ipv4?: boolean;
  ipv6?: boolean;
  /** The static ones that policies give it. */
  addresses: string[];
  /** The last policy to state each of these. `entry` is the last to name it, and `creation` the first to define it. */
  setBy: Partial<
    Record<'entry' | 'creation' | 'mtu' | 'ports' | 'controller' | 'base' | 'totalVfs' | 'ipv4' | 'ipv6', Source>
  >;
  /** Its latest `bridge` section, and whether a policy turns DHCP or autoconf on. */
  bridge?: JsonObject;
  isDynamic?: boolean;
}

export interface Mapping {
  localnet: string;
  bridge: string;
  source?: Source;
}

export interface Route {
  destination?: string;
  nextHop?: string;
  interface: string;
  metric?: number;
  /** 0 where the route names none, and absent where a template does. */
  table?: number;
  source: Source;
}

export interface HostNetwork {
  /** The reported nodes that have it. Without any, it is that of the nodes with the labels of `selector`. */
  nodes: string[];
  selector?: JsonObject;
  /** It joins two selectors that no node may match together. */
  isHypothetical: boolean;
  /** It starts from the nodes' own state, so an interface that it lacks does not exist. */
  isReported: boolean;
  /** A template names an interface or a mapping, so any of them may be other than it seems. */
  hasTemplates: boolean;
  /** In the order in which they run. */
  policies: string[];
  interfaces: HostInterface[];
  mappings: Mapping[];
  /** Those that policies add. */
  routes: Route[];
}

export const PRIMARY_BRIDGE = 'br-ex';
export const HIGHEST_VLAN = 4094;

/** Nothing real is stacked this high, and policies may state a cycle. */
export const MOST_LEVELS = 8;

export interface InterfaceIndex {
  /** The kernel's device of that name, or else the OVS bridge. */
  get(name: string | undefined): HostInterface | undefined;
  /** An OVS bridge may share its name with its internal port. */
  bridge(name: string | undefined): HostInterface | undefined;
}

export function indexOf(interfaces: readonly HostInterface[]): InterfaceIndex {
  const [devices, bridges] = [new Map<unknown, HostInterface>(), new Map<unknown, HostInterface>()];
  for (const each of interfaces) (each.type === 'ovs-bridge' ? bridges : devices).set(each.name, each);
  return {
    get: (name) => devices.get(name) ?? bridges.get(name),
    bridge: (name) => bridges.get(name) ?? devices.get(name),
  };
}

/** The ports that lead off the node. */
export function uplinksOf(bridge: HostInterface, index: InterfaceIndex): string[] {
  return bridge.ports.filter((port) => port !== bridge.name && index.get(port)?.type !== 'ovs-interface');
}

/** The names of the interfaces that br-ex rests on, down to the NICs. */
export function beneathPrimary(index: InterfaceIndex): Set<string> {
  const bridge = index.bridge(PRIMARY_BRIDGE);
  const names = new Set(bridge?.isReported ? uplinksOf(bridge, index) : []);
  for (const name of names) {
    const { ports = [], base } = index.get(name) ?? {};
    for (const lower of base ? [base] : ports) names.add(lower);
  }
  return names;
}
