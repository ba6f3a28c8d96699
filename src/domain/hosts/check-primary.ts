// Finds the policies that endanger the node's own traffic: those that change br-ex or the interfaces beneath it, use a
// name that OpenShift reserves, or add a route or a subnet that draws the cluster's traffic to another interface.

import { contains, parseCidr } from '../addresses/cidr.ts';
import type { UsedSpan } from '../addresses/uses.ts';
import { isObject, type JsonObject, objectsAt, someText, valueAt } from '../json/value.ts';
import { clipName, type HostFault, type ReportFault } from './fault.ts';
import { type HostLayout, reportedNetwork } from './layout.ts';
import { beneathPrimary, type HostNetwork, type HostRoute, PRIMARY_BRIDGE } from './model.ts';
import {
  desiredStateOf,
  entriesAt,
  interfaceKey,
  isOvnInterface,
  isTemplate,
  literalAt,
  policyField,
  portsOf,
} from './nmstate.ts';
import type { ReportedNode } from './report.ts';

const RESERVED = /^(?:br-ext|br-local|br-nexthop|br0|ext-vxlan|ext|int|tun0|k8s-.*|vxlan_sys_.*)$/;
/** Changing these fields does not affect the interface's traffic. */
const HARMLESS = ['name', 'type', 'description', 'lldp'];
const SHARE = 'Use another NIC, add a VLAN, or map a localnet to br-ex.';
/** The metric that OpenShift gives the default route of br-ex. NetworkManager's own choices are all higher. */
const PRIMARY_METRIC = 48;
/** To nmstate, table 0 is the main one too. */
const MAIN_TABLES = [0, 254];

/** Returns the paths of the values that differ from the node's. It skips lists, and fields that the report lacks. */
function differences(wanted: unknown, had: unknown, path: string[] = []): string[] {
  if (isObject(wanted))
    return Object.entries(wanted).flatMap(([key, value]) => differences(value, valueAt(had, [key]), [...path, key]));
  const isComparable = had !== undefined && typeof had !== 'object' && !Array.isArray(wanted) && !isTemplate(wanted);
  return isComparable && String(wanted) !== String(had) ? [path.join('.')] : [];
}

function changedFields(entry: JsonObject, reported: JsonObject | undefined): string[] {
  const [ports, had] = [portsOf(entry), portsOf(reported ?? {})].map((names) =>
    names.filter((name) => !isOvnInterface(name)).sort(),
  );
  const movesPorts = ports?.length && !someText(ports, isTemplate) && String(ports) !== String(had);
  const fields = differences(entry, reported).filter((field) => !HARMLESS.includes(field.split('.')[0] ?? ''));
  return [...fields, ...(movesPorts ? ['ports'] : [])];
}

/** br-ex and the interfaces beneath it, on one reported node. */
interface Primary {
  node: ReportedNode;
  names: Set<string>;
  entries: Map<string, JsonObject>;
}

function primaryOf(node: ReportedNode): Primary {
  const names = beneathPrimary(reportedNetwork(node.network).index).add(PRIMARY_BRIDGE);
  const entries = objectsAt(node.network, 'interfaces').filter(({ name }) => names.has(String(name)));
  return { node, names, entries: new Map(entries.map((each) => [interfaceKey(each), each])) };
}

type Found = Pick<HostFault, 'basis' | 'message'> | undefined;

function onNode(entry: JsonObject, name: string, { node, names, entries }: Primary, hostMtu: unknown): Found {
  const taken = names.has(name) ? undefined : portsOf(entry).find((port) => names.has(port));
  if (taken && entry.state !== 'absent') {
    const message = `${clipName(name)} would take ${clipName(taken)} as a port, which carries br-ex on node ${node.name}. That cuts the node off. ${SHARE}`;
    return { basis: 'certain', message };
  }
  const fields = names.has(name) ? changedFields(entry, entries.get(interfaceKey(entry))) : [];
  if (fields.length === 0) return undefined;
  const what = name === PRIMARY_BRIDGE ? 'br-ex' : `${clipName(name)}, which carries br-ex`;
  const message = `This changes ${clipName(fields.join(', '))} of ${what} on node ${node.name}. Red Hat does not support that, and it can cut the node off. ${SHARE}`;
  // The document states this MTU in `hosts.mtu` too, so the change is probably meant.
  return { basis: String(fields) === 'mtu' && entry.mtu === hostMtu ? 'assumption' : 'certain', message };
}

function byName(entry: JsonObject, name: string): Found {
  if (isOvnInterface(name))
    return {
      basis: 'certain',
      message: `OVN-Kubernetes owns ${clipName(name)}, and the pod network needs it. Leave it out.`,
    };
  if (!RESERVED.test(name) || entry.state === 'absent') return undefined;
  return { basis: 'assumption', message: `OpenShift reserves the name ${clipName(name)}. Choose another.` };
}

/** Warns about a change to br-ex where no report shows what would change. */
function onPrimaryBridge(entry: JsonObject, name: string): Found {
  const statesMore =
    entry.state === 'absent' || Object.keys(entry).some((key) => ![...HARMLESS, 'state'].includes(key));
  const message = `br-ex carries the node, and Red Hat supports changing it only where a MachineConfig customised it at installation. ${SHARE}`;
  return name === PRIMARY_BRIDGE && statesMore ? { basis: 'assumption', message } : undefined;
}

/** `isCustomised` says that a MachineConfig defines br-ex, and policies may then change it. */
export function checkPrimary(hosts: HostLayout, isCustomised: boolean, hostMtu: unknown, report: ReportFault): void {
  const { policies, known, networks } = hosts;
  const byNode = new Map(known.nodes.map((node) => [node.name, node]));
  const samples = networks.flatMap(({ isReported, nodes, policies: names }) => {
    const node = isReported && names.length > 0 && !isCustomised && byNode.get(nodes[0] ?? '');
    return node ? primaryOf(node) : [];
  });
  for (const policy of policies) {
    const primaries = samples.filter(({ node }) => known.selectedBy(policy).has(node));
    for (const { value, path } of entriesAt(desiredStateOf(policy), 'interfaces')) {
      const name = literalAt(value, 'name');
      if (!name || value.state === 'ignore') continue;
      const found =
        byName(value, name) ??
        primaries.map((primary) => onNode(value, name, primary, hostMtu)).find(Boolean) ??
        (isCustomised ? undefined : onPrimaryBridge(value, name));
      if (found) report('hazard-primary-interface', found.basis, policyField(policy, path), name, found.message);
    }
  }
}

/** `internal` are the cluster's pod and service networks. */
function checkRoute(route: HostRoute, isSecondary: boolean, internal: readonly UsedSpan[], report: ReportFault): void {
  const { destination = '', nextHop = '', interface: name, metric = -1, source: at } = route;
  const cidr = parseCidr(destination);
  if (!cidr) return;
  const subject = `route ${destination} over ${name} in the main table`;
  if (destination.endsWith('/0')) {
    const hasPrimary = internal.length === 0 || internal.some(({ family }) => family === cidr.family);
    if (!isSecondary || !hasPrimary || metric < 0 || metric > PRIMARY_METRIC) return;
    const message = `This default route has the metric ${metric}, and that of br-ex usually has ${PRIMARY_METRIC}, so the node's traffic would leave through ${clipName(name)}. Raise the metric, give it a table-id of its own, or narrow the destination.`;
    report('hazard-primary-interface', 'assumption', at, subject, message);
    return;
  }
  // A wider route loses to the cluster's own. OVN-Kubernetes routes Services to its masquerade address.
  const range = internal.find((each) => contains(each, cidr));
  if (!range || /^(?:169\.254\.|fd69:)/i.test(nextHop)) return;
  const message = `The route to ${destination} lies in ${range.words}, so the node would send the cluster's own traffic out through ${clipName(name)}. Remove it, or correct the destination.`;
  // Between two routes to one range, the metric decides.
  report('hazard-host-stack', contains(cidr, range) ? 'assumption' : 'certain', at, subject, message);
}

/** Checks the routes and subnets of the node's main routing table against the cluster's own ranges. */
export function checkRouting(network: HostNetwork, ranges: readonly UsedSpan[], report: ReportFault): void {
  const { index, routes, interfaces } = network;
  const primary = beneathPrimary(index).add(PRIMARY_BRIDGE);
  const isApart = (name: string): boolean =>
    isOvnInterface(name) || index.get(index.get(name)?.controller)?.type === 'vrf';
  const internal = ranges.filter(({ use }) => use === 'pod' || use === 'service');
  const machines = ranges.filter(({ use }) => use === 'machine');
  for (const route of routes)
    if (MAIN_TABLES.includes(route.table ?? -1) && !isApart(route.interface))
      checkRoute(route, !primary.has(route.interface), internal, report);
  for (const { name, state, addresses, setBy } of interfaces) {
    if (state !== 'up' || primary.has(name) || isApart(name)) continue;
    for (const text of addresses) {
      const cidr = parseCidr(text);
      // A machine network may be wider than the nodes' own subnet, and hold others.
      const machine = cidr && machines.find((each) => contains(cidr, each));
      if (!machine) continue;
      const message = `${text} puts ${clipName(name)} on ${machine.words} beside br-ex, so the node has two routes to the other nodes. Use another subnet, or put ${clipName(name)} in a VRF.`;
      report('hazard-host-address', 'assumption', setBy[`ipv${cidr.family}`], text.replace(/\/.*/, ''), message);
    }
  }
}
