// The hosts in the agent's report. The agent summarises each Node and NodeNetworkState, and groups the nodes that are
// alike. The hub expands the groups into nodes again with `reportedNodes`.

import type { KubeObject, Observed } from '../cluster/document.ts';
import {
  fieldsOf,
  type JsonObject,
  MAX_LIST_ENTRIES,
  nested,
  objectAt,
  objectsAt,
  omit,
  ownValue,
  present,
  sortedKeys,
  textAt,
  valueAt,
} from '../json/value.ts';
import type { ReportedHosts } from '../model/nodes.ts';
import { findOversize } from '../schema/faults.ts';
import { PRIMARY_BRIDGE } from './model.ts';
import { familyOf, IP_SECTIONS, ROUTE_LISTS } from './nmstate.ts';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
const MAX_CHARACTERS = 256 * 1024;
/** How deep a group is nested in a report. The hub limits a report's nesting. */
const DEPTH_IN_REPORT = 5;

/** OVN makes these interfaces, and some of them come and go with pods. */
const OVN_OWN = /^(?:br-int$|ovn-k8s-|ovs-system$|genev_sys_|patch-|mp\d+-udn-vrf$)/;
const KEPT_FIELDS = [
  'name',
  'type',
  'state',
  'description',
  'mtu',
  'min-mtu',
  'max-mtu',
  'controller',
  'link-aggregation',
  'vlan',
  'vxlan',
  'mac-vlan',
  'vrf',
];
const KEPT_PATHS = [
  ['ethernet', 'sr-iov', 'total-vfs'],
  ['lldp', 'enabled'],
];

export interface ReportedNode {
  name: string;
  labels: Record<string, string>;
  /** The node's InternalIP addresses. */
  ips: string[];
  /**
   * Has the shape of a policy's `desiredState`, and is absent where NMState does not run. It holds `routes.config`,
   * `route-rules.config`, `dns-resolver.config`, `ovn.bridge-mappings` and `interfaces`. An interface has its name, type,
   * state, description, MTU and limits, controller, ports, VLAN, VF count, and how it gets addresses. OVN's own
   * interfaces are left out, except br-ex. Only static addresses are listed, and none of br-ex, where VIPs come and go.
   */
  network?: JsonObject;
}

const isOvnOwn = ({ name }: JsonObject): boolean => OVN_OWN.test(String(name));
const picked = (entry: JsonObject, keys: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(entry).filter(([key]) => keys.includes(key)));

/** Leaves out link-local addresses, and all addresses of br-ex, where the VIPs come and go. */
function lastingAddresses(entry: JsonObject, family: string): JsonObject[] {
  const { dhcp, autoconf } = fieldsOf(entry[family]);
  if (dhcp || autoconf || entry.name === PRIMARY_BRIDGE) return [];
  return objectsAt(entry, family, 'address')
    .filter(({ ip }) => !/^fe80:/i.test(String(ip)))
    .map((each) => picked(each, ['ip', 'prefix-length']));
}

/** Returns the interface's `ipv4` and `ipv6` sections without their addresses, or with those that `kept` returns. */
function ipSections(entry: JsonObject, kept?: typeof lastingAddresses): JsonObject {
  const sections = IP_SECTIONS.filter((family) => entry[family]).map((family) => {
    const address = kept?.(entry, family) ?? [];
    return [family, { ...omit(fieldsOf(entry[family]), ['address']), ...(address.length > 0 && { address }) }];
  });
  return Object.fromEntries(sections);
}

function interfaceSummary(entry: JsonObject): JsonObject {
  const paths = KEPT_PATHS.filter((path) => valueAt(entry, path) !== undefined).map((path) =>
    nested(path, valueAt(entry, path)),
  );
  const options = omit(fieldsOf(valueAt(entry, ['bridge', 'options'])), ['gc-timer', 'hello-timer']);
  const port = objectsAt(entry, 'bridge', 'port').filter((each) => !isOvnOwn(each));
  const bridge = objectAt(entry, 'bridge') && { bridge: { options, port } };
  return Object.assign(picked(entry, KEPT_FIELDS), ipSections(entry, lastingAddresses), ...paths, bridge);
}

export function networkSummary(state: KubeObject): JsonObject | undefined {
  const current = objectAt(state, 'status', 'currentState');
  const routes = ROUTE_LISTS.map((section) => {
    const config = objectsAt(current, section, 'config');
    return [section, { config: config.filter((each) => !isOvnOwn({ name: each['next-hop-interface'] })) }];
  });
  return (
    current && {
      interfaces: objectsAt(current, 'interfaces')
        .filter((each) => !isOvnOwn(each))
        .map(interfaceSummary),
      ...Object.fromEntries(routes),
      'dns-resolver': { config: objectAt(current, 'dns-resolver', 'config') ?? {} },
      ovn: { 'bridge-mappings': objectsAt(current, 'ovn', 'bridge-mappings') },
    }
  );
}

export function nodeSummary(node: KubeObject): ReportedNode {
  const ips = objectsAt(node, 'status', 'addresses').filter(({ type }) => type === 'InternalIP');
  const labels = fieldsOf(node.metadata.labels) as ReportedNode['labels'];
  return { name: node.metadata.name, labels, ips: ips.flatMap((each) => textAt(each, 'address') ?? []) };
}

/** Lists a reported interface's addresses, each with its prefix length. */
export const addressTexts = (entry: JsonObject): string[] =>
  IP_SECTIONS.flatMap((family) => objectsAt(entry, family, 'address')).map(
    (each) => `${each.ip}/${each['prefix-length']}`,
  );

type Group = ReportedHosts['groups'][number];

/** Returns a group of one node. The hostname and addresses are kept with the node, so that groups can be equal. */
function nodeGroup({ name, labels, ips, network }: ReportedNode): Group {
  const interfaces = objectsAt(network, 'interfaces');
  const addresses = interfaces.flatMap((entry) => {
    const own = addressTexts(entry);
    return own.length > 0 ? [[entry.name, own]] : [];
  });
  const shared = interfaces.map((entry) => ({ ...entry, ...ipSections(entry) }));
  const own = present({ hostname: labels[HOSTNAME_LABEL], addresses: present(Object.fromEntries(addresses)) });
  return {
    labels: omit(labels, [HOSTNAME_LABEL]) as Group['labels'],
    network: network && { ...network, interfaces: shared },
    nodes: [{ name, ips, ...own }],
  };
}

/** Nodes that are alike share one group. Nodes that would still make the report too large are only counted. */
export function hostsReport(nodes: readonly ReportedNode[]): ReportedHosts {
  const groups = new Map<string, Group>();
  let [room, omitted] = [MAX_CHARACTERS, 0];
  for (const [i, node] of nodes.entries()) {
    const own = nodeGroup(node);
    const key = JSON.stringify(sortedKeys([own.labels, own.network]));
    const group = groups.get(key);
    const size = JSON.stringify(group ? own.nodes : own).length;
    if (size > room || i >= MAX_LIST_ENTRIES || findOversize(own, MAX_LIST_ENTRIES, DEPTH_IN_REPORT)) {
      omitted++;
      continue;
    }
    room -= size;
    if (group) group.nodes.push(...own.nodes);
    else groups.set(key, own);
  }
  return { groups: [...groups.values()], ...(omitted > 0 && { omitted }) };
}

function withAddresses(entry: JsonObject, addresses: readonly string[]): JsonObject {
  const families = IP_SECTIONS.flatMap((family) => {
    const address = addresses
      .filter((text) => familyOf(text) === family)
      .map((text) => ({ ip: text.split('/')[0], 'prefix-length': Number(text.split('/')[1]) }));
    return address.length > 0 && entry[family] ? [[family, { ...fieldsOf(entry[family]), address }]] : [];
  });
  return { ...entry, ...Object.fromEntries(families) };
}

/** Returns undefined until the agent has reported the nodes. Where `hosts.omitted` is set, the cluster has more. */
export function reportedNodes(live: Pick<Observed, 'hosts'> | undefined): ReportedNode[] | undefined {
  return live?.hosts?.groups.flatMap(({ labels, network, nodes }) =>
    nodes.map(({ name, hostname, ips, addresses }) => ({
      name,
      labels: hostname === undefined ? labels : { ...labels, [HOSTNAME_LABEL]: hostname },
      ips,
      network: network && {
        ...network,
        interfaces: objectsAt(network, 'interfaces').map((entry) =>
          withAddresses(entry, ownValue(addresses, String(entry.name)) ?? []),
        ),
      },
    })),
  );
}

export const nodeNames = (nodes: Iterable<ReportedNode>): string[] => Array.from(nodes, ({ name }) => name);
