// Reads a CNI config, which a NetworkAttachmentDefinition or the operator's `additionalNetworks` holds as JSON text.

import { formatAddress, parseCidr } from '../addresses/cidr.ts';
import { type AddressUse, isRouterAddress } from '../addresses/uses.ts';
import {
  integerAt,
  isObject,
  type JsonObject,
  listAt,
  objectAt,
  objectsAt,
  type Path,
  textAt,
  textsAt,
} from '../json/value.ts';
import type { Attachment } from './model.ts';

export const OVN_PLUGIN = 'ovn-k8s-cni-overlay';

/** A definition's pods are scheduled only to nodes that offer the resource in this annotation. */
export const RESOURCE_ANNOTATION = ['metadata', 'annotations', 'k8s.v1.cni.cncf.io/resourceName'];

/** The key that names the host's interface, by plugin. */
const INTERFACE_KEYS = new Map([
  ['macvlan', 'master'],
  ['ipvlan', 'master'],
  ['vlan', 'master'],
  ['bridge', 'bridge'],
  ['cnv-bridge', 'bridge'],
  ['ovs', 'bridge'],
  ['host-device', 'device'],
]);

/** Returns undefined unless the text is a JSON object. */
export function readCniConfig(text: string | undefined): JsonObject | undefined {
  try {
    return objectAt(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}

/** A config is one plugin, or a chain of them. */
export function pluginsOf(config: JsonObject | undefined): JsonObject[] {
  if (!config) return [];
  return listAt(config, 'plugins')?.filter(isObject) ?? [config];
}

/** OVN-Kubernetes takes its lists of ranges as text with commas. */
export function ovnRanges(plugin: JsonObject, key: string): string[] {
  return (textAt(plugin, key) ?? '').split(',').flatMap((each) => each.trim() || []);
}

/** A layer 3 network may add the prefix length of each node's share, as in `10.1.0.0/16/24`. */
export const withoutHostPrefix = (subnet: string): string => subnet.split('/').slice(0, 2).join('/');

export function cniAttachments(config: JsonObject | undefined, path: Path): Attachment[] {
  return pluginsOf(config).flatMap((plugin): Attachment[] => {
    const mtu = integerAt(plugin, 'mtu') || undefined;
    const vlan = integerAt(plugin, 'vlanID') || integerAt(plugin, 'vlanId') || integerAt(plugin, 'vlan') || undefined;
    if (plugin.type === OVN_PLUGIN) {
      const localnet = textAt(plugin, 'physicalNetworkName') ?? textAt(config, 'name');
      return plugin.topology === 'localnet' && localnet ? [{ path, localnet, mtu, vlan }] : [];
    }
    const key = INTERFACE_KEYS.get(String(textAt(plugin, 'type')));
    const name = key && textAt(plugin, key);
    if (!name || plugin.linkInContainer === true) return [];
    const [isLocalToNode, isPerNodeIpam] = [!leavesNode(plugin), hasPerNodeIpam(plugin)];
    return [{ path, interface: name, plugin: textAt(plugin, 'type'), isLocalToNode, isPerNodeIpam, mtu, vlan }];
  });
}

/** Returns the part of a subnet between two addresses, either of which may be left out. */
function between(subnet: string, start: string | undefined, end: string | undefined): string {
  const cidr = parseCidr(subnet);
  if (!cidr || !(start || end)) return subnet;
  const [first, last] = [cidr.first + 1n, cidr.last - 1n].map((edge) =>
    cidr.last - cidr.first > 1n ? formatAddress(cidr.family, edge) : subnet.split('/')[0],
  );
  return `${start ?? first}-${end ?? last}`;
}

interface IpamRange {
  subnet: string;
  start?: string;
  end?: string;
  except: string[];
}

/** Returns the ranges from which `whereabouts` or `host-local` hands out addresses. */
export function ipamRanges(ipam: JsonObject): IpamRange[] {
  if (ipam.type === 'whereabouts') {
    return [ipam, ...objectsAt(ipam, 'ipRanges')].flatMap((entry) => {
      // A range may start with its first address, as in `192.0.2.10-192.0.2.20/24`.
      const [subnet, first] = (textAt(entry, 'range') ?? '').split('-').reverse();
      const start = first ?? textAt(entry, 'range_start');
      const end = first ? subnet?.split('/')[0] : textAt(entry, 'range_end');
      return subnet ? [{ subnet, start, end, except: textsAt(entry, 'exclude') }] : [];
    });
  }
  if (ipam.type !== 'host-local') return [];
  return [ipam, ...(listAt(ipam, 'ranges') ?? []).flat()].flatMap((entry) => {
    const [subnet, gateway] = [textAt(entry, 'subnet'), textAt(entry, 'gateway')];
    const [start, end] = [textAt(entry, 'rangeStart'), textAt(entry, 'rangeEnd')];
    return subnet && subnet !== 'usePodCidr' ? [{ subnet, start, end, except: gateway ? [gateway] : [] }] : [];
  });
}

/**
 * Whether the plugin's pods share a segment beyond their node. A bridge that is their gateway keeps them to the node.
 */
function leavesNode(plugin: JsonObject): boolean {
  const isRouted = [plugin.isGateway, plugin.isDefaultGateway, plugin.ipMasq].includes(true);
  return plugin.type !== 'ptp' && !isRouted;
}

/** Whether every node hands out addresses from the same range. With `usePodCidr`, each node has a range of its own. */
export function hasPerNodeIpam(plugin: JsonObject): boolean {
  const ipam = objectAt(plugin, 'ipam');
  return ipam?.type === 'host-local' && leavesNode(plugin) && ipamRanges(ipam).length > 0;
}

function ipamAddresses(ipam: JsonObject, path: Path): AddressUse[] {
  const fixed = objectsAt(ipam, 'addresses');
  const routers = [
    ...[ipam, ...fixed, ...(listAt(ipam, 'ranges') ?? []).flat()].map((entry) => textAt(entry, 'gateway')),
    ...objectsAt(ipam, 'routes').map((route) => textAt(route, 'gw')),
  ].flatMap((text) => (text && isRouterAddress(text) ? [text] : []));
  return [
    ...ipamRanges(ipam).map(({ subnet, start, end, except }) => ({ text: between(subnet, start, end), except })),
    ...fixed.flatMap((entry) => textAt(entry, 'address')?.split('/')[0] ?? []).map((text) => ({ text })),
  ]
    .map((range): AddressUse => ({ use: 'attachment', ...range, path }))
    .concat([...new Set(routers)].map((text) => ({ use: 'router', text, path })));
}

export function cniAddresses(config: JsonObject | undefined, path: Path): AddressUse[] {
  return pluginsOf(config).flatMap((plugin): AddressUse[] => {
    if (plugin.type !== OVN_PLUGIN)
      return leavesNode(plugin) ? ipamAddresses(objectAt(plugin, 'ipam') ?? {}, path) : [];
    const use = plugin.topology === 'localnet' ? 'attachment' : 'overlay';
    const except = ovnRanges(plugin, 'excludeSubnets');
    return ovnRanges(plugin, 'subnets').map((subnet) => ({ use, text: withoutHostPrefix(subnet), except, path }));
  });
}

/** Returns an OVN network's name, and the settings on which all its definitions must agree. */
export function ovnNetworkOf(config: JsonObject | undefined): { name: string; settings: JsonObject } | undefined {
  const [plugin, name] = [pluginsOf(config).find(({ type }) => type === OVN_PLUGIN), textAt(config, 'name')];
  if (!plugin || !name) return undefined;
  const settings = {
    topology: plugin.topology,
    role: textAt(plugin, 'role') ?? 'secondary',
    mtu: plugin.mtu || undefined,
    vlanID: plugin.vlanID || undefined,
    physicalNetworkName: textAt(plugin, 'physicalNetworkName') ?? name,
    allowPersistentIPs: plugin.allowPersistentIPs === true,
    subnets: ovnRanges(plugin, 'subnets').sort(),
    excludeSubnets: ovnRanges(plugin, 'excludeSubnets').sort(),
    joinSubnet: ovnRanges(plugin, 'joinSubnet').sort(),
  };
  return { name, settings };
}

/** Words the fault of `hasPerNodeIpam`. */
export const perNodeIpam = (segment: string): string =>
  `host-local hands out addresses on each node by itself, so pods on two nodes get the same one on ${segment}. Use whereabouts.`;
