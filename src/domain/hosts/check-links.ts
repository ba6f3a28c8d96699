// What a policy refers to and the nodes will not have, or will not have yet.
import { suggestion } from '../findings/wording.ts';
import { type Basis, type Fault, named, nodesOf, policyOf, reportedOfType } from './fault.ts';
import { beneathPrimary, type HostNetwork, type InterfaceIndex, PRIMARY_BRIDGE, type Source } from './model.ts';
import { isOvnInterface } from './policy.ts';

/** What other policies say of an interface's name. */
export interface Elsewhere {
  /** A policy that may select these nodes too defines it. */
  mayBeDefined(name: string, by: Source): boolean;
  /** The policy of the previous revision that defined it. */
  formerPolicy(name: string): string | undefined;
}

interface Link {
  target: string;
  at: Source;
  /** What it is to the one that refers to it, as in `a port of br1`. */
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
    if (base && setBy.base) links.push({ target: base, at: setBy.base, role: `the base of ${named(name)}` });
    if (controller && setBy.controller?.path.at(-1) === 'controller')
      links.push({ target: controller, at: setBy.controller, role: `the controller of ${named(name)}` });
    const [at, role, isOvsPort] = [setBy.ports, `a port of ${named(name)}`, type === 'ovs-bridge'];
    if (at) for (const target of ports) if (target !== name) links.push({ target, at, role, isOvsPort });
  }
  return links;
}

/** A name such as `ens5.30`, where policies make VLANs of `ens5` or `ens5` itself, is unlikely to be the installer's. */
export function isLikeOwnVlan(name: string, { interfaces }: Pick<HostNetwork, 'interfaces'>): boolean {
  const base = /^(.+)\.\d+$/.exec(name)?.[1];
  return base !== undefined && interfaces.some((each) => each.setBy.creation && [each.name, each.base].includes(base));
}

function missing(network: HostNetwork, index: InterfaceIndex, { target, at, role, isOvsPort }: Link): Fault[] {
  const mayGetVfs = network.interfaces.some(({ setBy }) => setBy.totalVfs);
  // nmstate makes an internal port of an OVS bridge's port that does not exist. A NIC's VFs may be yet to come.
  if (
    (isOvsPort && !NIC_NAME.test(target)) ||
    (VF_NAME.test(target) && (mayGetVfs || index.get(target.replace(VF_NAME, ''))))
  )
    return [];
  const message = `${nodesOf(network)} has no ${named(target)}, which is ${role}, and no policy makes it there. Its NICs are ${reportedOfType(network, 'ethernet')}. Correct the name, or narrow the nodeSelector.`;
  const basis = mayGetVfs ? 'assumption' : 'report';
  return [{ rule: 'hazard-host-missing', basis, at, subject: target, about: { interface: target }, message }];
}

function checkLink(network: HostNetwork, index: InterfaceIndex, link: Link, elsewhere: Elsewhere): Fault[] {
  const { target, at, role } = link;
  const found = index.get(target);
  const fault = (rule: Fault['rule'], basis: Basis, rest: string): Fault[] => [
    {
      rule,
      basis,
      at,
      subject: target,
      about: { interface: target },
      message: `${named(target)} is ${role}, but ${rest}`,
    },
  ];
  const { entry, creation } = found?.setBy ?? {};
  if (found?.state === 'absent' && entry) {
    // A NIC that is made absent only loses its settings, and can then be a port.
    if (found.type === 'ethernet' && role.startsWith('a port')) return [];
    const rule = entry.policy === at.policy && role.startsWith('a route') ? 'nmstate-policy' : 'hazard-host-missing';
    return fault(rule, 'certain', `${policyOf(entry)} makes it absent. Keep it, or stop using it.`);
  }
  if (found?.state === 'down' && entry && !role.startsWith('a port'))
    return fault('hazard-host-stack', 'assumption', `${policyOf(entry)} takes it down. Set its state to up.`);
  if (creation && creation.policy > at.policy) {
    if (beneathPrimary(index).has(target) || target === PRIMARY_BRIDGE) return [];
    const rest = `${policyOf(creation)} makes it, and a node runs its policies in the order of their names. So this one fails on a node that lacks it. Put both in one policy, or rename this one to sort later.`;
    return fault('hazard-host-order', network.isReported && !found?.isReported ? 'report' : 'assumption', rest);
  }
  if (creation || isOvnInterface(target)) return [];
  if (network.isReported && !found?.isReported) return missing(network, index, link);
  if (!network.isReported && elsewhere.mayBeDefined(target, at)) return [];
  const former = elsewhere.formerPolicy(target);
  if (former && !beneathPrimary(index).has(target))
    return fault('hazard-host-missing', 'assumption', `policy ${former} no longer makes it. Keep it in a policy.`);
  if (entry || found?.isReported || !isLikeOwnVlan(target, network)) return [];
  return fault('hazard-host-missing', 'assumption', 'no policy makes that VLAN. Add it, or correct the name.');
}

/** An entry that defines nothing can only change an interface that is there. */
function checkEntries(network: HostNetwork, index: InterfaceIndex): Fault[] {
  return network.interfaces.flatMap((each): Fault[] => {
    const { name, type, state, isReported, bondMode, setBy } = each;
    if (isReported || !setBy.entry || state !== 'up' || isOvnInterface(name) || type === 'loopback') return [];
    if (type === 'bond' && !bondMode && (network.isReported || setBy.ports)) {
      const message = `nmstate refuses to make ${named(name)} without a mode, and ${network.isReported ? 'the nodes do not have it yet' : 'no policy states one'}. Set link-aggregation.mode.`;
      const basis = network.isReported ? 'report' : 'assumption';
      return [{ rule: 'hazard-host-missing', basis, at: setBy.entry, subject: name, message }];
    }
    if (!network.isReported || setBy.creation) return [];
    return missing(network, index, { target: name, at: setBy.entry, role: 'configured here' });
  });
}

function checkMappings(network: HostNetwork, index: InterfaceIndex, elsewhere: Elsewhere): Fault[] {
  return network.mappings.flatMap(({ localnet, bridge: name, source }): Fault[] => {
    const bridge = index.bridge(name);
    const at = source ?? bridge?.setBy.entry;
    if (!at || !name || name === PRIMARY_BRIDGE) return [];
    const fault = (rule: Fault['rule'], basis: Basis, rest: string): Fault[] => [
      {
        rule,
        basis,
        at,
        subject: localnet,
        about: bridge?.type || bridge?.setBy.entry ? { localnet } : { bridge: name },
        message: `The localnet ${named(localnet)} is mapped to ${named(name)}, ${rest}`,
      },
    ];
    if (bridge?.state === 'absent')
      return fault(
        'hazard-host-missing',
        'certain',
        `which ${policyOf(bridge.setBy.entry)} makes absent. Make the mapping absent too.`,
      );
    if (bridge?.type && bridge.type !== 'ovs-bridge')
      return fault('hazard-host-stack', 'certain', `whose type is ${named(bridge.type)}. Map it to an ovs-bridge.`);
    if (bridge?.type || bridge?.setBy.entry || (!network.isReported && elsewhere.mayBeDefined(name, at))) return [];
    const bridges = network.interfaces.flatMap((each) => (each.type === 'ovs-bridge' ? each.name : []));
    const advice = suggestion(name, [...new Set([...bridges, PRIMARY_BRIDGE])], named);
    const lack = network.isReported ? `${nodesOf(network)} lacks it. ` : '';
    const basis = network.isReported ? 'report' : 'assumption';
    return fault('hazard-host-missing', basis, `and no policy makes that bridge. ${lack}${advice}.`);
  });
}

export function checkLinks(network: HostNetwork, index: InterfaceIndex, elsewhere: Elsewhere): Fault[] {
  return [
    ...checkEntries(network, index),
    ...linksOf(network).flatMap((link) => checkLink(network, index, link, elsewhere)),
    ...checkMappings(network, index, elsewhere),
  ];
}
