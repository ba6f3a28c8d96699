// Finds what the admission webhook, a CNI plugin or OVN-Kubernetes refuses in one CNI config. A config may hold
// credentials, so no message quotes more of it than a name or a range.

import { contains, isAddress, parseAddress, parseCidr, parseRanges } from '../addresses/cidr.ts';
import { quote } from '../findings/wording.ts';
import { integerAt, isObject, type JsonObject, listAt, objectAt, type Path, textAt } from '../json/value.ts';
import { hasPerNodeIpam, ipamRanges, OVN_PLUGIN, ovnRanges, perNodeIpam, pluginsOf, withoutHostPrefix } from './cni.ts';
import type { Fault } from './fault.ts';
import { HIGHEST_VLAN } from './model.ts';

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

/** `ownName` is the `namespace/name` of the definition that holds the config. */
export function checkCniConfig(
  config: JsonObject,
  at: Path,
  ownName: string | undefined,
  isSingleNode: boolean,
): Fault[] {
  const faults: Fault[] = [];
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
    const message = perNodeIpam('this segment');
    faults.push({ rule: 'hazard-host-address', basis: 'assumption', at, subject: 'host-local', message });
  }
  return faults;
}
