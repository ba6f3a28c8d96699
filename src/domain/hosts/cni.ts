// Reads and checks a CNI config, which a NetworkAttachmentDefinition or the operator's `additionalNetworks` holds as
// JSON text. A config may hold credentials, so no message quotes more of it than a name or a range.

import { contains, formatAddress, isAddress, parseAddress, parseCidr, parseRanges } from '../addresses/cidr.ts';
import { type AddressUse, isRouterAddress } from '../addresses/uses.ts';
import { quote } from '../findings/wording.ts';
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
import type { HostFault } from './fault.ts';
import { type Attachment, HIGHEST_VLAN } from './model.ts';

const OVN_PLUGIN = 'ovn-k8s-cni-overlay';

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
function pluginsOf(config: JsonObject | undefined): JsonObject[] {
  if (!config) return [];
  return listAt(config, 'plugins')?.filter(isObject) ?? [config];
}

/** OVN-Kubernetes takes its lists of ranges as text with commas. */
function ovnRanges(plugin: JsonObject, key: string): string[] {
  return (textAt(plugin, key) ?? '').split(',').flatMap((each) => each.trim() || []);
}

/** A layer 3 network may add the prefix length of each node's share, as in `10.1.0.0/16/24`. */
const withoutHostPrefix = (subnet: string): string => subnet.split('/').slice(0, 2).join('/');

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
function ipamRanges(ipam: JsonObject): IpamRange[] {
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

/** Whether the plugin's pods share a segment beyond their node. They do not where a bridge is their gateway. */
function leavesNode(plugin: JsonObject): boolean {
  const isRouted = [plugin.isGateway, plugin.isDefaultGateway, plugin.ipMasq].includes(true);
  return plugin.type !== 'ptp' && !isRouted;
}

/** Whether every node hands out addresses from the same range. With `usePodCidr`, each node has a range of its own. */
function hasPerNodeIpam(plugin: JsonObject): boolean {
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

export const perNodeIpamMessage = (segment: string): string =>
  `host-local hands out addresses on each node by itself, so pods on two nodes get the same one on ${segment}. Use whereabouts.`;

const ON_A_SEGMENT = ['macvlan', 'ipvlan', 'vlan', 'host-device', 'sriov', 'bond'];
/** The plugins that OpenShift ships. They decode the keys in `NUMBERS` and `FLAGS` into those types. */
const SHIPPED = [...ON_A_SEGMENT, 'bridge', 'cnv-bridge', 'tuning', OVN_PLUGIN];
const NUMBERS = ['mtu', 'vlan', 'vlanId', 'vlanID'];
const FLAGS = [
  'isGateway',
  'isDefaultGateway',
  'ipMasq',
  'macspoofchk',
  'preserveDefaultVlan',
  'allowPersistentIPs',
  'linkInContainer',
];
const MODES = new Map([
  ['macvlan', ['bridge', 'private', 'vepa', 'passthru']],
  ['ipvlan', ['l2', 'l3', 'l3s']],
]);
const TOPOLOGIES = ['layer2', 'layer3', 'localnet'];

type RefuseConfig = (subject: string, message: string) => void;

function checkValues(plugin: JsonObject, refuse: RefuseConfig): void {
  const isStated = (key: string): boolean => plugin[key] !== undefined && plugin[key] !== null;
  for (const key of NUMBERS.filter(isStated)) {
    const value = integerAt(plugin, key);
    if (value === undefined) refuse(key, `The plugin reads ${key} as a whole number. Write one, without quotes.`);
    else if (key !== 'mtu' && (value < 0 || value > HIGHEST_VLAN))
      refuse(key, `${key} is ${value}. Use 1 to ${HIGHEST_VLAN}.`);
  }
  for (const key of FLAGS.filter((each) => isStated(each) && typeof plugin[each] !== 'boolean'))
    refuse(key, `The plugin reads ${key} as true or false. Write one, without quotes.`);
  const [modes, mode] = [MODES.get(textAt(plugin, 'type') ?? ''), textAt(plugin, 'mode')];
  if (mode && modes && !modes.includes(mode))
    refuse('mode', `${quote(mode)} is no mode of ${plugin.type}. Use one of ${modes.join(', ')}.`);
}

function checkIpam(ipam: JsonObject, refuse: RefuseConfig): void {
  for (const { subnet, start, end, except } of ipamRanges(ipam)) {
    const cidr = parseCidr(subnet);
    if (!cidr) {
      refuse(subnet, `The IPAM range ${quote(subnet)} is not a CIDR. Write it like 192.0.2.0/24.`);
      continue;
    }
    const [first, last] = [start, end].map((edge) => parseAddress(edge ?? ''));
    const outside = [start, end].find((edge, i) => {
      const range = i === 0 ? first : last;
      return edge !== undefined && !(range && contains(cidr, range));
    });
    if (outside)
      refuse(
        subnet,
        `The IPAM range is bounded by ${quote(outside)}, which is no address of ${subnet}. Correct one of the two.`,
      );
    else if (first && last && first.first > last.first)
      refuse(subnet, `The IPAM range starts at ${start}, after its end ${end}. Swap the two.`);
    const unreadable = ipam.type === 'whereabouts' && except.find((each) => !parseCidr(each) && !isAddress(each));
    if (unreadable)
      refuse(`${subnet} exclude`, `The exclusion ${quote(unreadable)} is not a CIDR. Write it like 192.0.2.8/29.`);
  }
}

function checkOvnRanges(plugin: JsonObject, refuse: RefuseConfig): void {
  const notTexts = ['subnets', 'excludeSubnets'].filter((key) => plugin[key] && typeof plugin[key] !== 'string');
  for (const key of notTexts) refuse(key, `OVN-Kubernetes reads ${key} as one text. Join the ranges with commas.`);
  const subnets = ovnRanges(plugin, 'subnets').map(withoutHostPrefix);
  const excluded = ovnRanges(plugin, 'excludeSubnets');
  const unreadable = [...subnets, ...excluded].find((each) => !parseCidr(each));
  const cidrs = parseRanges(subnets);
  const outside = excluded.find((each) => !cidrs.some((cidr) => contains(cidr, parseCidr(each) ?? cidr)));
  if (unreadable) refuse('subnets', `${quote(unreadable)} is not a CIDR. Write it like 192.0.2.0/24.`);
  else if (outside && notTexts.length === 0) {
    const message = `The exclusion ${outside} lies outside the subnets (${quote(subnets.join(', '))}). Correct one of the two.`;
    refuse('excludeSubnets', message);
  }
}

function checkOvn(
  plugin: JsonObject,
  name: string | undefined,
  ownName: string | undefined,
  refuse: RefuseConfig,
): void {
  const { topology, role } = plugin;
  // This config attaches pods to the cluster's default pod network.
  if (name === 'ovn-kubernetes' && topology === undefined) return;
  if (!name) refuse('name', 'OVN-Kubernetes needs the name of the network. Add name.');
  if (ownName && plugin.netAttachDefName !== ownName) {
    const message = `netAttachDefName is ${quote(textAt(plugin, 'netAttachDefName') ?? '')}, and OVN-Kubernetes wants this definition's own. Write ${ownName}.`;
    refuse('netAttachDefName', message);
  }
  if (!TOPOLOGIES.includes(String(textAt(plugin, 'topology'))))
    refuse('topology', `Set topology to one of ${TOPOLOGIES.join(', ')}.`);
  if (textAt(plugin, 'ipam', 'type'))
    refuse(
      'ipam',
      'OVN-Kubernetes hands out addresses itself, and refuses an IPAM plugin. Remove ipam, and state subnets.',
    );
  if (topology === 'localnet' && role === 'primary')
    refuse('role', 'A localnet cannot be a primary network. Remove role.');
  if (topology === 'layer3' && plugin.allowPersistentIPs === true)
    refuse('allowPersistentIPs', 'A layer3 network cannot keep addresses. Remove allowPersistentIPs, or use layer2.');
  checkOvnRanges(plugin, refuse);
}

/** Finds what the webhook, a plugin or OVN-Kubernetes refuses. `ownName` is the definition's `namespace/name`. */
export function checkCniConfig(
  config: JsonObject,
  at: Path,
  ownName: string | undefined,
  isSingleNode: boolean,
): HostFault[] {
  const faults: HostFault[] = [];
  const refuse: RefuseConfig = (subject, message) =>
    faults.push({ rule: 'attachment-config', basis: 'certain', at, subject, message });
  if ((listAt(config, 'plugins') ?? [config]).some((each) => !isObject(each) || !textAt(each, 'type')))
    refuse('type', 'A plugin has no type. Name one, such as bridge or macvlan.');
  const plugins = pluginsOf(config);
  for (const plugin of plugins) {
    if (SHIPPED.includes(String(textAt(plugin, 'type')))) checkValues(plugin, refuse);
    if (plugin.type === OVN_PLUGIN) checkOvn(plugin, textAt(config, 'name'), ownName, refuse);
    else checkIpam(objectAt(plugin, 'ipam') ?? {}, refuse);
  }
  const onSegment = plugins.filter((plugin) => ON_A_SEGMENT.includes(String(textAt(plugin, 'type'))));
  if (!isSingleNode && onSegment.some(hasPerNodeIpam)) {
    const message = perNodeIpamMessage('this segment');
    faults.push({ rule: 'hazard-host-address', basis: 'assumption', at, subject: 'host-local', message });
  }
  return faults;
}
