// NodeNetworkConfigurationPolicy. Neither its CRD nor its webhook looks into the desired state, so the checks here find
// what nmstate would refuse on any node. `hosts/` checks a policy against the nodes and the other policies.

import { distance } from 'fastest-levenshtein';
import { ADDRESS_BITS, isAddress, parseCidr } from '../../../addresses/cidr.ts';
import { type AddressUse, isRouterAddress } from '../../../addresses/uses.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import type { Findings } from '../../../findings/finding.ts';
import { clip, discreetKey, quote, suggestion } from '../../../findings/wording.ts';
import { NAMED_FORMATS } from '../../../formats/go-formats.ts';
import { clipName } from '../../../hosts/fault.ts';
import { HIGHEST_VLAN } from '../../../hosts/model.ts';
import {
  DESIRED_STATE,
  desiredStateOf,
  entriesAt,
  flagAt,
  IP_SECTIONS,
  isPresent,
  isTemplate,
  literalAt,
  numberAt,
  portsOf,
  staticAddresses,
} from '../../../hosts/nmstate.ts';
import { nodeSelectorOf } from '../../../hosts/selectors.ts';
import {
  isObject,
  type JsonObject,
  listAt,
  mapTexts,
  objectAt,
  type Path,
  sameJson,
  textAt,
  valueAt,
} from '../../../json/value.ts';
import { type Note, type ObjectKind, type ReportAt, reporter } from '../declaration.ts';

const LABEL_FORM = 'at most 63 letters, digits, dashes, dots and underscores, with a letter or digit at each end';

const SECRETS = [
  ['802.1x', 'password'],
  ['802.1x', 'private-key-password'],
  ['macsec', 'mka-cak'],
  ['libreswan', 'psk'],
].map((field): Path => [...DESIRED_STATE, 'interfaces', '*', ...field]);

const NUMBERS = [
  ...['mtu', 'vlan.id', 'vxlan.id', 'vrf.route-table-id', 'ethernet.sr-iov.total-vfs', '*.address.*.prefix-length'],
  ...['tag', 'trunk-tags.*.id', 'trunk-tags.*.id-range'].map((field) => `bridge.port.*.vlan.${field}`),
]
  .map((field) => `interfaces.*.${field}`)
  .concat('routes.config.*.metric', 'routes.config.*.table-id')
  .concat('route-rules.config.*.priority', 'route-rules.config.*.route-table');

const STATES = ['up', 'down', 'absent', 'ignore', 'unknown'];
const TYPES =
  'ethernet bond vlan linux-bridge ovs-bridge ovs-interface dummy loopback veth vxlan vrf mac-vlan mac-vtap macsec ipvlan infiniband hsr ipsec xfrm ip-tunnel dispatch tun unknown'.split(
    ' ',
  );
const BOND_MODES = ['balance-rr', 'active-backup', 'balance-xor', 'broadcast', '802.3ad', 'balance-tlb', 'balance-alb'];
const LISTS = [['interfaces'], ['routes', 'config'], ['route-rules', 'config'], ['ovn', 'bridge-mappings']];
const LONGEST_NAME = 15;
const LEAST_IPV6_MTU = 1280;

const words = (text: string): string[] => text.trim().split(/\s+/);

const IP = words(`enabled dhcp autoconf address dhcp-client-id dhcp-duid dhcp-send-hostname dhcp-custom-hostname
  auto-dns auto-gateway auto-routes auto-route-table-id auto-route-metric addr-gen-mode token allow-extra-address
  forwarding prefix-route-metric`);
const ADDRESS = words(
  'ip prefix-length mptcp-flags valid-life-time preferred-life-time valid-left preferred-left protocol',
);

/**
 * The keys that nmstate knows, by their section's path. The entries of a list have the list's path. nmstate refuses any
 * other key, but new releases add some, so only a near miss is surely a typo.
 */
const SECTIONS = new Map(
  Object.entries({
    '': words('interfaces routes route-rules dns-resolver ovn ovs-db hostname description dispatch'),
    interfaces: words(`name type state description profile-name alt-names identifier mac-address permanent-mac-address
      pci-address driver mtu min-mtu max-mtu wait-ip ipv4 ipv6 mptcp controller accept-all-mac-addresses copy-mac-from
      ovs-db 802.1x lldp ethtool dispatch ethernet veth link-aggregation bridge vlan vxlan vrf mac-vlan mac-vtap macsec
      ipvlan infiniband hsr libreswan ip-tunnel patch dpdk`),
    'interfaces.ipv4': IP,
    'interfaces.ipv6': IP,
    'interfaces.ipv4.address': ADDRESS,
    'interfaces.ipv6.address': ADDRESS,
    'interfaces.ethernet': words('sr-iov auto-negotiation speed duplex'),
    'interfaces.ethernet.sr-iov': words('total-vfs vfs drivers-autoprobe'),
    'interfaces.link-aggregation': words('mode options port ports slaves ports-config'),
    'interfaces.vlan': words(
      'base-iface id protocol registration-protocol reorder-headers loose-binding ingress-qos-map egress-qos-map',
    ),
    'interfaces.bridge': words('options port ports slaves vlan allow-extra-patch-ports'),
    'interfaces.bridge.port': words('name vlan link-aggregation stp-hairpin-mode stp-path-cost stp-priority'),
    'interfaces.bridge.port.vlan': words('mode tag trunk-tags enable-native'),
    routes: words('config running'),
    'routes.config':
      words(`state destination next-hop-interface next-hop-address metric table-id weight route-type source
      cwnd initcwnd initrwnd mtu lock-mtu quickack advmss vrf-name`),
    'route-rules': words('config'),
    'route-rules.config': words(
      'state family ip-from ip-to priority route-table fwmark fwmask action iif suppress-prefix-length',
    ),
    'dns-resolver': words('config running'),
    'dns-resolver.config': words('server search options'),
    ovn: words('bridge-mappings'),
    'ovn.bridge-mappings': words('localnet bridge state'),
  }),
);

const letters = (key: string): string => key.toLowerCase().replace(/[-_]/g, '');

/** Returns the known key that this one misspells. The longer a key is, the more letters may differ. */
function meantKey(key: string, known: readonly string[]): string | undefined {
  const typed = letters(clip(key));
  const slips = typed.length < 4 ? 0 : typed.length < 9 ? 1 : 2;
  const [nearest] = known.toSorted((a, b) => distance(typed, letters(a)) - distance(typed, letters(b)));
  return nearest && distance(typed, letters(nearest)) <= slips ? nearest : undefined;
}

interface UnknownKey {
  /** The path of the section that holds the key. */
  path: Path;
  key: string;
  known: readonly string[];
  meant?: string;
}

function unknownKeys(value: unknown, section = '', path: Path = []): UnknownKey[] {
  const known = SECTIONS.get(section);
  if (!known) return [];
  if (Array.isArray(value))
    return value.flatMap((item, i) => (isObject(item) ? unknownKeys(item, section, [...path, i]) : []));
  // nmstate reads no more than the name and type of an interface that is absent.
  if (!isObject(value) || (section === 'interfaces' && value.state === 'absent')) return [];
  return Object.entries(value).flatMap(([key, child]) =>
    known.includes(key)
      ? unknownKeys(child, section ? `${section}.${key}` : key, [...path, key])
      : [{ path, key, known, meant: meantKey(key, known) }],
  );
}

const isStated = (value: unknown): boolean => value !== undefined && value !== null && !isTemplate(value);

function checkAddresses(entry: JsonObject, refuse: ReportAt, warn: ReportAt): void {
  for (const family of IP_SECTIONS) {
    const [bits, example] = family === 'ipv4' ? [ADDRESS_BITS[4], '192.0.2.8'] : [ADDRESS_BITS[6], '2001:db8::8'];
    const list = valueAt(entry, [family, 'address']);
    if (isStated(list) && !(Array.isArray(list) && list.every((each) => isObject(each) || isTemplate(each))))
      refuse([family, 'address'], 'Write a list whose entries each have an ip and a prefix-length.');
    const addresses = entriesAt(entry, family, 'address');
    if (addresses.length > 0 && flagAt(entry, family, 'enabled') === false) {
      warn([family], `${family} is disabled, so its addresses are ignored. Set enabled to true, or remove them.`);
      continue;
    }
    for (const { value, path } of addresses) {
      const ip = textAt(value, 'ip') ?? '';
      if (!isTemplate(ip) && !(isAddress(ip) && ip.includes(':') === (family === 'ipv6')))
        refuse(
          [...path, 'ip'],
          `${quote(ip)} is no ${family} address. Write it like ${example}, with its prefix-length apart.`,
        );
      const length = numberAt(value, 'prefix-length') ?? -1;
      if (!isTemplate(value['prefix-length']) && (length < 0 || length > bits))
        refuse(path, `Give this address a prefix-length of 0 to ${bits}.`);
    }
  }
}

function checkInterface(entry: JsonObject, refuse: ReportAt, warn: ReportAt): void {
  const [name, type, state] = ['name', 'type', 'state'].map((key) => literalAt(entry, key));
  if (entry.name === undefined) refuse([], 'This interface has no name. Give it one.');
  if (state && !STATES.includes(state))
    refuse(['state'], `${quote(state)} is no state. Use up, down, absent or ignore.`);
  if (state === 'absent' || state === 'ignore') return;
  if (type && !TYPES.includes(type))
    warn(['type'], `${quote(type)} is no type of interface. ${suggestion(type, TYPES)}.`);
  if (name && name.length > LONGEST_NAME && ['bond', 'vlan', 'linux-bridge', 'dummy', 'vrf'].includes(type ?? ''))
    refuse(
      ['name'],
      `The kernel allows ${LONGEST_NAME} characters in a name, and ${clipName(name)} has ${name.length}. Shorten it.`,
    );
  const [mtu, id] = [numberAt(entry, 'mtu'), numberAt(entry, 'vlan', 'id') ?? -1];
  if (isStated(entry.mtu) && mtu === undefined) refuse(['mtu'], 'Write the MTU as a whole number.');
  if (mtu && mtu < LEAST_IPV6_MTU && flagAt(entry, 'ipv6', 'enabled'))
    refuse(['mtu'], `IPv6 needs an MTU of ${LEAST_IPV6_MTU}, and this is ${mtu}. Raise it, or disable ipv6.`);
  if (isStated(valueAt(entry, ['vlan', 'id'])) && (id < 0 || id > HIGHEST_VLAN))
    refuse(['vlan', 'id'], `Use a VLAN id of 1 to ${HIGHEST_VLAN}.`);
  if (name && literalAt(entry, 'vlan', 'base-iface') === name)
    refuse(['vlan', 'base-iface'], `${clipName(name)} cannot sit on itself. Give the VLAN a name of its own.`);
  const mode = literalAt(entry, 'link-aggregation', 'mode');
  if (mode && !BOND_MODES.includes(mode) && !/^(?:[0-6]|lacp)$/.test(mode))
    refuse(['link-aggregation', 'mode'], `${quote(mode)} is no mode of a bond. ${suggestion(mode, BOND_MODES)}.`);
  checkAddresses(entry, refuse, warn);
}

function checkRoute(route: JsonObject, refuse: ReportAt): void {
  const [destination, nextHop] = [literalAt(route, 'destination'), literalAt(route, 'next-hop-address')];
  if (route.destination === undefined) refuse([], 'This route has no destination. Add one, such as 0.0.0.0/0.');
  if (destination && !parseCidr(destination) && !isAddress(destination))
    refuse(['destination'], `${quote(destination)} is not a CIDR. Write it like 192.0.2.0/24.`);
  if (nextHop && !isAddress(nextHop))
    refuse(['next-hop-address'], `${quote(nextHop)} is not an IP address. Write it like 192.0.2.1.`);
  if (route['next-hop-interface'] === undefined && route['route-type'] === undefined)
    refuse([], 'nmstate needs the interface that a route leaves through. Add next-hop-interface.');
}

function checkRepeats(state: JsonObject, refuse: ReportAt): void {
  const controllers = new Map<string, unknown>();
  for (const { value, path } of entriesAt(state, 'interfaces').filter(isPresent)) {
    for (const port of portsOf(value).filter((each) => !isTemplate(each))) {
      const other = controllers.get(port) ?? value.name;
      controllers.set(port, value.name);
      if (other !== value.name)
        refuse(
          path,
          `${clipName(port)} is a port of both ${quote(other)} and ${quote(value.name)}, and can have one controller. Take it out of one.`,
        );
    }
  }
  const localnets = new Set<string>();
  for (const entry of entriesAt(state, 'ovn', 'bridge-mappings')) {
    const localnet = literalAt(entry.value, 'localnet');
    if (localnet && localnets.has(localnet))
      refuse(entry.path, `The localnet ${clipName(localnet)} is mapped twice. Keep one mapping.`);
    if (localnet) localnets.add(localnet);
    if (entry.value.localnet === undefined || (isPresent(entry) && entry.value.bridge === undefined))
      refuse(entry.path, 'A mapping needs a localnet and a bridge. State both.');
  }
}

function checkTemplates(policy: KubeObject, refuse: ReportAt): void {
  const captures = objectAt(policy, 'spec', 'capture') ?? {};
  mapTexts(desiredStateOf(policy), (text, path) => {
    const name = /^\{\{ *capture\.([\w-]+)/.exec(text)?.[1];
    if (name && !Object.hasOwn(captures, name))
      refuse(path, `spec.capture has no ${quote(name)}, which this template reads. Add it, or correct the name.`);
  });
}

function checkDesiredState(policy: KubeObject, note: Note): void {
  const state = desiredStateOf(policy);
  const say = (severity: keyof Findings, within: Path): ReportAt =>
    reporter(note, severity, 'nmstate-policy', [...DESIRED_STATE, ...within]);
  const [refuse, warn] = [say('errors', []), say('warnings', [])];
  for (const { path, key, known, meant } of unknownKeys(state)) {
    const at = [...path, clipName(discreetKey(key))];
    const refused = 'nmstate refuses a key that it does not know';
    if (meant) refuse(at, `${refused}. Write ${meant}.`);
    else warn(at, `${refused}, and this one is not known to belong here. ${suggestion(key, known)}.`);
  }
  for (const path of LISTS.filter((each) => isStated(valueAt(state, each)) && !listAt(state, ...each)))
    refuse(path, 'This must be a list. Start each entry with a dash.');
  for (const { value, path } of entriesAt(state, 'interfaces'))
    checkInterface(value, say('errors', path), say('warnings', path));
  for (const { value, path } of entriesAt(state, 'routes', 'config').filter(isPresent))
    checkRoute(value, say('errors', path));
  const servers = ['dns-resolver', 'config', 'server'];
  for (const [i, server] of (listAt(state, ...servers) ?? []).entries())
    if (typeof server === 'string' && !isTemplate(server) && !server.includes(':') && !isAddress(server))
      refuse([...servers, i], `${quote(server)} is not an IP address. Name the server by its address.`);
  checkRepeats(state, refuse);
  checkTemplates(policy, refuse);
}

function checkAdmission(policy: KubeObject, note: Note): void {
  const refuse = reporter(note, 'errors', 'nmstate-policy');
  if (!NAMED_FORMATS.labelValue?.(policy.metadata.name))
    refuse(['metadata', 'name'], `NMState uses the name as a label's value. Use ${LABEL_FORM}.`);
  for (const [key, value] of Object.entries(nodeSelectorOf(policy))) {
    if (NAMED_FORMATS.qualifiedName?.(key) && typeof value === 'string' && NAMED_FORMATS.labelValue?.(value)) continue;
    const message = `${quote(key)} with ${quote(value)} is no label. A nodeSelector maps each label's name to a text of ${LABEL_FORM}, or to "".`;
    refuse(['spec', 'nodeSelector'], message, quote(key));
  }
}

function policyAddresses(policy: KubeObject): AddressUse[] {
  const state = desiredStateOf(policy);
  const hosts = entriesAt(state, 'interfaces')
    .filter(isPresent)
    .flatMap((entry) =>
      staticAddresses(entry.value).map(
        ({ text, path }): AddressUse => ({ use: 'host', text, path: [...DESIRED_STATE, ...entry.path, ...path] }),
      ),
    );
  const routers = entriesAt(state, 'routes', 'config')
    .filter(isPresent)
    .flatMap(({ value, path }): AddressUse[] => {
      const text = textAt(value, 'next-hop-address') ?? '';
      return isRouterAddress(text)
        ? [{ use: 'router', text, path: [...DESIRED_STATE, ...path, 'next-hop-address'] }]
        : [];
    });
  return [...hosts, ...routers];
}

const refusesChange: ObjectKind['refusesChange'] = (policy, previous) => {
  const [was, is] = [previous, policy].map((side) => objectAt(side, 'spec', 'capture') ?? {});
  const message = "NMState refuses to change a policy's captures. Restore them, or give the policy another name.";
  return previous && !sameJson(was, is) ? { path: ['spec', 'capture'], message } : undefined;
};

export const nodeNetworkPolicy: ObjectKind = {
  group: 'nmstate.io',
  kind: 'NodeNetworkConfigurationPolicy',
  resource: 'nodenetworkconfigurationpolicies',
  summary: 'Reconfigures the selected hosts live',
  enactedOnHosts: true,
  effects: {
    spec: {
      effect: 'nodes-network',
      message:
        'Each selected node applies the whole policy again, live. The interfaces that it names may lose connections.',
    },
  },
  unmanaged: [['metadata', 'annotations', 'nmstate.io/webhook-mutating-timestamp']],
  numbers: NUMBERS.map((field) => `spec.desiredState.${field}`),
  secrets: [() => SECRETS],
  addresses: policyAddresses,
  refusesChange,
  checkAlone(policy, note) {
    checkAdmission(policy, note);
    checkDesiredState(policy, note);
  },
};
