// Checks what sits on what: addresses on ports, routes over interfaces that cannot carry them, loops, and MTUs.

import { contains, parseCidr } from '../addresses/cidr.ts';
import { objectsAt, textAt } from '../json/value.ts';
import { clipName, evidenceOf, type HostFault, mtuEvidence, namePolicy, nodesOf, type ReportFault } from './fault.ts';
import {
  type HostInterface,
  type HostNetwork,
  type HostRoute,
  type HostTarget,
  type InterfaceIndex,
  type PolicyField,
  PRIMARY_BRIDGE,
  uplinksOf,
} from './model.ts';
import { familyOf, flagAt, IP_SECTIONS, untaggedVlan } from './nmstate.ts';

const DEFAULT_MTU = 1500;
const FAMILY_NAMES = { ipv4: 'IPv4', ipv6: 'IPv6' };

/** nmstate refuses a contradiction within one policy. It does not compare two, so the later one wins or fails. */
const ruleFor = (a: PolicyField | undefined, b: PolicyField | undefined): HostFault['rule'] =>
  a && a.policy === b?.policy ? 'nmstate-policy' : 'hazard-host-stack';

const holdsNoAddress = (port: HostInterface, index: InterfaceIndex): boolean =>
  port.type !== 'ovs-interface' &&
  ['bond', 'linux-bridge', 'ovs-bridge'].includes(index.bridge(port.controller)?.type ?? '');

function checkPort(port: HostInterface, { index }: HostNetwork, report: ReportFault): void {
  const { name, controller, setBy } = port;
  if (!holdsNoAddress(port, index)) return;
  for (const family of IP_SECTIONS.filter((each) => port[each])) {
    const { basis, by } = evidenceOf(setBy.controller);
    const message = `${clipName(name)} is a port of ${clipName(controller)} ${by}, so it cannot have ${FAMILY_NAMES[family]}. Move the addresses to ${clipName(controller)}, and disable ${family} here.`;
    report(ruleFor(setBy[family], setBy.controller), basis, setBy[family], `${name} ${family}`, message);
  }
}

/** `vlans` collects the VLANs that were checked before, by base and id. */
function checkBase(
  upper: HostInterface,
  { index }: HostNetwork,
  report: ReportFault,
  vlans: Map<string, HostInterface>,
): void {
  const { name, type, base, vlan, setBy } = upper;
  const lower = index.get(base);
  const controller = index.bridge(lower?.controller);
  // A VLAN can take its own frames from a bridge's port. Nothing else can share a port with its controller.
  if (lower && holdsNoAddress(lower, index) && (controller?.type === 'bond' || type?.startsWith('mac-v'))) {
    const message = `${clipName(name)} sits on ${clipName(base)}, whose traffic goes to its controller ${clipName(controller?.name)}. Put it on ${clipName(controller?.name)}.`;
    report('hazard-host-stack', 'assumption', setBy.base ?? lower.setBy.controller, name, message);
  }
  if (type !== 'vlan' || vlan === undefined || !base) return;
  const twin = vlans.get(`${base} ${vlan}`);
  vlans.set(`${base} ${vlan}`, upper);
  const message = `${clipName(name)} and ${clipName(twin?.name)} are both VLAN ${vlan} of ${clipName(base)}, and the kernel allows one. Change an id, or make one absent.`;
  if (twin) report('hazard-host-stack', twin.setBy.base ? 'certain' : 'report', setBy.base, name, message);
}

function checkBridge(each: HostInterface, network: HostNetwork, report: ReportFault): void {
  const { name, type, bridge, setBy } = each;
  if (!setBy.ports || name === PRIMARY_BRIDGE) return;
  if (type === 'ovs-bridge') {
    const mapping = network.mappings.find((one) => one.bridge === name);
    if (!mapping || bridge?.['allow-extra-patch-ports'] !== undefined) return;
    const message = `OVN adds a patch port to ${clipName(name)} for the localnet ${clipName(mapping.localnet)}, and this policy then fails when it runs again. Set bridge.allow-extra-patch-ports to true.`;
    report('hazard-host-stack', 'assumption', setBy.ports, name, message);
  }
  if (type !== 'linux-bridge' || flagAt(bridge, 'options', 'stp', 'enabled') !== false) return;
  const seen = new Map<string, string>();
  for (const port of objectsAt(bridge, 'port')) {
    const [found, vlan] = [network.index.get(textAt(port, 'name')), untaggedVlan(port)];
    if (found?.type !== 'vlan' || !found.base || vlan === undefined) continue;
    const other = seen.get(`${found.base} ${vlan}`);
    seen.set(`${found.base} ${vlan}`, found.name);
    const message = `${clipName(name)} passes untagged frames between ${clipName(other)} and ${clipName(found.name)}, which joins two VLANs of ${clipName(found.base)} and can loop. Make ${clipName(found.base)} its one port with both as trunk-tags, or give each VLAN a bridge.`;
    if (other) report('hazard-host-stack', 'assumption', setBy.ports, name, message);
  }
}

function checkDown({ name, type, state, ipv4, ipv6, setBy }: HostInterface, _: HostNetwork, report: ReportFault): void {
  if (state !== 'down' || type !== 'ethernet' || !((setBy.ipv4 && ipv4 === false) || (setBy.ipv6 && ipv6 === false)))
    return;
  const message = `The state down keeps these settings from being used, so ${clipName(name)} may still take a DHCP lease. To keep it without addresses, set its state to up.`;
  report('hazard-host-stack', 'assumption', setBy.entry, `${name} state`, message);
}

function checkMtu(each: HostInterface, network: HostNetwork, report: ReportFault): void {
  const { index } = network;
  const { name, type, mtu, minMtu = 0, maxMtu, setBy } = each;
  const own = `${clipName(name)} has an MTU of ${mtu}`;
  const holder = index.get(each.mtuFrom)?.setBy.mtu;
  if (mtu && maxMtu && (mtu > maxMtu || mtu < minMtu) && type === 'ethernet') {
    const message = `${nodesOf(network)} takes an MTU of ${minMtu} to ${maxMtu} on ${clipName(name)}, which would get ${mtu}. Stay within that.`;
    report('hazard-host-mtu', 'certain', holder, `${name} limit`, message);
  }
  if (!setBy.mtu) return;
  if (type === 'ovs-bridge') {
    const isSetOnPorts = uplinksOf(each, index).every((port) => index.get(port)?.mtu);
    const message = `nmstate ignores the MTU of the OVS bridge ${clipName(name)}. State it on the bridge's ports.`;
    if (!isSetOnPorts) report('hazard-host-mtu', 'assumption', setBy.mtu, name, message);
    return;
  }
  if (!mtu) return;
  const controller = index.bridge(each.controller);
  if (controller?.type === 'bond' && controller.mtu && controller.mtu !== mtu) {
    const { basis, words } = mtuEvidence(controller, network);
    const message = `${own}, but its bond ${words}, and a bond gives its ports its own. State one MTU, on the bond.`;
    report('hazard-host-mtu', basis, setBy.mtu, `${name} on ${controller.name}`, message);
  }
  const beneath = type === 'linux-bridge' ? each.ports : [type === 'ovs-interface' ? controller?.name : each.base];
  for (const lower of beneath.flatMap((one) => (type === 'ovs-interface' ? index.bridge(one) : index.get(one)) ?? [])) {
    const isNewBond = lower.type === 'bond' && lower.setBy.creation && !lower.isReported && !lower.setBy.mtu;
    const limit = isNewBond ? DEFAULT_MTU : lower.mtu;
    if (!limit || mtu <= limit) continue;
    const { basis, words } = isNewBond
      ? {
          basis: 'assumption' as const,
          words: `${namePolicy(lower.setBy.creation)} leaves ${clipName(lower.name)} at ${limit}`,
        }
      : mtuEvidence(lower, network);
    const message = `${own}, but beneath it ${words}. Raise that to ${mtu}, or lower this to ${limit}.`;
    report('hazard-host-mtu', basis, setBy.mtu, `${name} on ${lower.name}`, message);
  }
}

function checkRoute(
  { destination, nextHop, interface: name, source }: HostRoute,
  network: HostNetwork,
  report: ReportFault,
): void {
  const { index } = network;
  const over = index.get(name);
  if (!over || !destination || over.state === 'absent') return;
  const family = familyOf(destination);
  const [stated, subject] = [over.setBy[family], `route ${destination} over ${name}`];
  const start = `The route to ${clipName(destination)} leaves through ${clipName(name)}`;
  if (holdsNoAddress(over, index)) {
    const message = `${start}, which is a port of ${clipName(over.controller)}. Name the interface that has the address.`;
    report('hazard-host-stack', evidenceOf(over.setBy.controller).basis, source, subject, message);
  } else if (over[family] === false || (!stated && !over.isReported && over.setBy.creation)) {
    const by = stated ? `by ${namePolicy(stated)}` : over.isReported ? 'on the nodes' : 'since no policy enables it';
    const basis = stated ? 'certain' : network.isReported ? 'report' : 'assumption';
    const message = `${start}, whose ${FAMILY_NAMES[family]} is disabled ${by}. Enable ${family} there, or name another interface.`;
    report(ruleFor(stated, source), basis, source, subject, message);
  }
  const hop =
    nextHop &&
    !/^(?:fe80:|169\.254\.|[0:.]+$)/i.test(nextHop) &&
    parseCidr(`${nextHop}/${family === 'ipv6' ? 128 : 32}`);
  if (!hop || over.isDynamic) return;
  const subnets = over.addresses.flatMap((text) => parseCidr(text) ?? []).filter((cidr) => cidr.family === hop.family);
  if (subnets.length === 0 || subnets.some((cidr) => cidr.first === cidr.last || contains(cidr, hop))) return;
  const message = `${start}, but its next hop ${nextHop} is in none of that interface's subnets. Correct the next hop, or the address.`;
  report('hazard-host-stack', 'assumption', source, subject, message);
}

export function checkStack(network: HostNetwork, report: ReportFault): void {
  function reportAbout(about: HostTarget): ReportFault {
    return (rule, basis, at, subject, message) => report(rule, basis, at, subject, message, { about });
  }
  const vlans = new Map<string, HostInterface>();
  for (const each of network.interfaces.filter(({ state }) => state !== 'absent')) {
    const own = reportAbout(each.type === 'ovs-bridge' ? { bridge: each.name } : { interface: each.name });
    for (const check of [checkBase, checkPort, checkBridge, checkDown, checkMtu]) check(each, network, own, vlans);
  }
  for (const route of network.routes) checkRoute(route, network, reportAbout({ interface: route.interface }));
}
