// Finds the interfaces and bridges that a policy refers to, and that the nodes will not have, or will not have yet.

import { suggestion } from '../findings/wording.ts';
import {
  clipName,
  type FaultBasis,
  type HostFault,
  namePolicy,
  nodesOf,
  type ReportFault,
  reportedNics,
} from './fault.ts';
import {
  beneathPrimary,
  type HostInterface,
  type HostNetwork,
  type Mapping,
  type PolicyField,
  PRIMARY_BRIDGE,
} from './model.ts';
import { isOvnInterface } from './nmstate.ts';

/** What the policies outside one network say about an interface. */
export interface OtherPolicies {
  /** Whether the interface is defined by a policy that may select the same nodes as the policy of `by`. */
  mayBeDefined(name: string, by: PolicyField): boolean;
  /** Returns the previous revision's policy that defined the interface, if no policy does now. */
  formerPolicy(name: string): string | undefined;
}

/** A policy's reference to an interface. */
interface Link {
  target: string;
  at: PolicyField;
  /** What the target is to the referrer, as in `a port of br1`. */
  role: string;
  isOvsPort?: boolean;
}

const NIC_NAME = /^(?:en[opsxP]|eth|em\d|p\d+p|ib|bond|vlan)|\.\d+$/;
export const VF_NAME = /v\d+$|^sriov:/;

function linksOf({ interfaces, routes }: HostNetwork): Link[] {
  const links = routes.map(
    (route): Link => ({ target: route.interface, at: route.source, role: "a route's interface" }),
  );
  for (const { name, type, state, base, ports, controller, setBy } of interfaces) {
    if (state === 'absent') continue;
    if (base && setBy.base) links.push({ target: base, at: setBy.base, role: `the base of ${clipName(name)}` });
    if (controller && setBy.controller?.path.at(-1) === 'controller')
      links.push({ target: controller, at: setBy.controller, role: `the controller of ${clipName(name)}` });
    const [at, role, isOvsPort] = [setBy.ports, `a port of ${clipName(name)}`, type === 'ovs-bridge'];
    if (at) for (const target of ports) if (target !== name) links.push({ target, at, role, isOvsPort });
  }
  return links;
}

/** Whether a name such as `ens5.30` is probably meant as a policy's VLAN, since policies make `ens5` or its VLANs. */
export function isLikeOwnVlan(name: string, { interfaces }: Pick<HostNetwork, 'interfaces'>): boolean {
  const base = /^(.+)\.\d+$/.exec(name)?.[1];
  return base !== undefined && interfaces.some((each) => each.setBy.creation && [each.name, each.base].includes(base));
}

function reportMissing(network: HostNetwork, { target, at, role, isOvsPort }: Link, report: ReportFault): void {
  const mayGetVfs = network.interfaces.some(({ setBy }) => setBy.totalVfs);
  // nmstate creates an internal port for an OVS bridge's port that does not exist.
  if (isOvsPort && !NIC_NAME.test(target)) return;
  // A NIC's VFs may be yet to come.
  if (VF_NAME.test(target) && (mayGetVfs || network.index.get(target.replace(VF_NAME, '')))) return;
  const message = `${nodesOf(network)} has no ${clipName(target)}, which is ${role}, and no policy makes it there. Its NICs are ${reportedNics([network])}. Correct the name, or narrow the nodeSelector.`;
  report('hazard-host-missing', mayGetVfs ? 'assumption' : 'report', at, target, message, {
    about: { interface: target },
  });
}

function checkLink(network: HostNetwork, link: Link, others: OtherPolicies, report: ReportFault): void {
  const { index } = network;
  const { target, at, role } = link;
  const found = index.get(target);
  const fault = (rule: HostFault['rule'], basis: FaultBasis, rest: string): void =>
    report(rule, basis, at, target, `${clipName(target)} is ${role}, but ${rest}`, { about: { interface: target } });
  const { entry, creation } = found?.setBy ?? {};
  if (found?.state === 'absent' && entry) {
    // A NIC that is made absent only loses its settings, and can then be a port.
    if (found.type === 'ethernet' && role.startsWith('a port')) return;
    const rule = entry.policy === at.policy && role.startsWith('a route') ? 'nmstate-policy' : 'hazard-host-missing';
    fault(rule, 'certain', `${namePolicy(entry)} makes it absent. Keep it, or stop using it.`);
  } else if (found?.state === 'down' && entry && !role.startsWith('a port')) {
    fault('hazard-host-stack', 'assumption', `${namePolicy(entry)} takes it down. Set its state to up.`);
  } else if (creation) {
    if (creation.policy <= at.policy || beneathPrimary(index).has(target) || target === PRIMARY_BRIDGE) return;
    const rest = `${namePolicy(creation)} makes it, and a node runs its policies in the order of their names. So this one fails on a node that lacks it. Put both in one policy, or rename this one to sort later.`;
    fault('hazard-host-order', network.isReported && !found?.isReported ? 'report' : 'assumption', rest);
  } else if (isOvnInterface(target) || (!network.isReported && others.mayBeDefined(target, at))) {
    return;
  } else if (network.isReported && !found?.isReported) {
    reportMissing(network, link, report);
  } else if (others.formerPolicy(target) && !beneathPrimary(index).has(target)) {
    const rest = `policy ${others.formerPolicy(target)} no longer makes it. Keep it in a policy.`;
    fault('hazard-host-missing', 'assumption', rest);
  } else if (!entry && !found?.isReported && isLikeOwnVlan(target, network)) {
    fault('hazard-host-missing', 'assumption', 'no policy makes that VLAN. Add it, or correct the name.');
  }
}

/** A policy's entry that does not define its interface can only change an interface that the nodes have. */
function checkEntry(network: HostNetwork, each: HostInterface, report: ReportFault): void {
  const { name, type, state, isReported, bondMode, setBy } = each;
  if (isReported || !setBy.entry || state !== 'up' || isOvnInterface(name) || type === 'loopback') return;
  if (type === 'bond' && !bondMode && (network.isReported || setBy.ports)) {
    const message = `nmstate refuses to make ${clipName(name)} without a mode, and ${network.isReported ? 'the nodes do not have it yet' : 'no policy states one'}. Set link-aggregation.mode.`;
    report('hazard-host-missing', network.isReported ? 'report' : 'assumption', setBy.entry, name, message);
  } else if (network.isReported && !setBy.creation) {
    reportMissing(network, { target: name, at: setBy.entry, role: 'configured here' }, report);
  }
}

function checkMapping(network: HostNetwork, mapping: Mapping, others: OtherPolicies, report: ReportFault): void {
  const { localnet, bridge: name, source } = mapping;
  const bridge = network.index.bridge(name);
  const at = source ?? bridge?.setBy.entry;
  if (!at || !name || name === PRIMARY_BRIDGE) return;
  const isKnown = bridge?.type || bridge?.setBy.entry;
  const fault = (rule: HostFault['rule'], basis: FaultBasis, rest: string): void => {
    const message = `The localnet ${clipName(localnet)} is mapped to ${clipName(name)}, ${rest}`;
    report(rule, basis, at, localnet, message, { about: isKnown ? { localnet } : { bridge: name } });
  };
  if (bridge?.state === 'absent') {
    const rest = `which ${namePolicy(bridge.setBy.entry)} makes absent. Make the mapping absent too.`;
    fault('hazard-host-missing', 'certain', rest);
  } else if (bridge?.type && bridge.type !== 'ovs-bridge') {
    fault('hazard-host-stack', 'certain', `whose type is ${clipName(bridge.type)}. Map it to an ovs-bridge.`);
  } else if (!isKnown && (network.isReported || !others.mayBeDefined(name, at))) {
    const bridges = network.interfaces.flatMap((each) => (each.type === 'ovs-bridge' ? each.name : []));
    const advice = suggestion(name, [...new Set([...bridges, PRIMARY_BRIDGE])], clipName);
    const lack = network.isReported ? `${nodesOf(network)} lacks it. ` : '';
    const basis = network.isReported ? 'report' : 'assumption';
    fault('hazard-host-missing', basis, `and no policy makes that bridge. ${lack}${advice}.`);
  }
}

export function checkLinks(network: HostNetwork, others: OtherPolicies, report: ReportFault): void {
  for (const each of network.interfaces) checkEntry(network, each, report);
  for (const link of linksOf(network)) checkLink(network, link, others, report);
  for (const mapping of network.mappings) checkMapping(network, mapping, others, report);
}
