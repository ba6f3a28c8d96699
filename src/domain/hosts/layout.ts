// Builds the model of the hosts' network. It sorts the nodes into sets that get the same network, and lays each set's
// policies over its reported state as nmstate does: what a policy leaves out stays, and a port list replaces the last.

import type { KubeObject, Observed } from '../cluster/document.ts';
import { groupKindOf } from '../cluster/object-list.ts';
import { memoised } from '../json/shared.ts';
import { type JsonObject, objectAt, type Path, someText, sortedKeys, valueAt } from '../json/value.ts';
import {
  type HostInterface,
  type HostNetwork,
  type HostRoute,
  type InterfaceIndex,
  interfaceIndex,
  type Mapping,
  type PolicyField,
  PRIMARY_BRIDGE,
  uplinksOf,
} from './model.ts';
import {
  baseOf,
  DESIRED_STATE,
  desiredStateOf,
  entriesAt,
  familyOf,
  flagAt,
  IP_SECTIONS,
  interfaceKey,
  isPresent,
  isTemplate,
  literalAt,
  numberAt,
  PORT_PATHS,
  portsOf,
  staticAddresses,
} from './nmstate.ts';
import { reportedNodes } from './report.ts';
import { type KnownNodes, knownNodes, labelsImply, nodeSelectorOf, overlapOfSelectors } from './selectors.ts';

/** Pairs of selectors grow with the square of the policies and give only warnings, so only this many are modelled. */
const MOST_HYPOTHETICAL = 50;

/** No real interfaces are stacked this high. The limit ends a cycle, which policies can state. */
const MOST_LEVELS = 8;

/** Naming an interface of these types creates it. The other types need a base or ports too. */
const SELF_CONTAINED = ['dummy', 'ovs-interface', 'linux-bridge', 'ovs-bridge', 'vrf', 'veth', 'vxlan', 'ipsec', 'hsr'];

export interface HostLayout {
  /** The NMState policies, sorted by name, which is the order in which a node runs them. */
  policies: KubeObject[];
  known: KnownNodes;
  networks: HostNetwork[];
}

type Field = keyof HostInterface['setBy'];

/** One entry of `interfaces`. It is read once, however many sets of nodes get it. */
interface Statement {
  key: string;
  name: string;
  values: Partial<HostInterface>;
  setBy: HostInterface['setBy'];
  addresses: Partial<Record<(typeof IP_SECTIONS)[number], string[]>>;
}

/** A policy's desired state, or without `policy` a node's reported state. */
interface Layer {
  policy?: string;
  hasTemplates: boolean;
  statements: Statement[];
  mappings: (Omit<Mapping, 'bridge'> & { bridge?: string })[];
  routes: HostRoute[];
}

function statementOf(entry: JsonObject, name: string, sourceAt: (...path: Path) => PolicyField | undefined): Statement {
  const [type, state] = [literalAt(entry, 'type'), literalAt(entry, 'state') ?? 'up'];
  const [base, portList] = [baseOf(entry), PORT_PATHS.find((path) => valueAt(entry, path) !== undefined)];
  const values: Partial<HostInterface> = { state, ...(type && { type }) };
  const setBy: Statement['setBy'] = { entry: sourceAt() };
  const set = (field: Field, path: string[] | undefined, stated: Partial<HostInterface>): void => {
    if (!path || valueAt(entry, path) === undefined) return;
    Object.assign(values, stated);
    setBy[field] = sourceAt(...path);
  };
  set('mtu', ['mtu'], { mtu: numberAt(entry, 'mtu') || undefined, mtuFrom: name });
  set('ports', portList, { ports: portsOf(entry).filter((port) => !isTemplate(port)) });
  set('controller', ['controller'], { controller: literalAt(entry, 'controller') });
  set('base', base ? [] : undefined, {
    base: isTemplate(base) ? undefined : base,
    vlan: numberAt(entry, 'vlan', 'id'),
    isServiceVlan: literalAt(entry, 'vlan', 'protocol') === '802.1ad',
  });
  const vfs = ['ethernet', 'sr-iov', 'total-vfs'];
  set('totalVfs', vfs, { totalVfs: numberAt(entry, ...vfs) });
  const addresses: Statement['addresses'] = {};
  for (const family of IP_SECTIONS) {
    const enabled = flagAt(entry, family, 'enabled');
    set(family, [family], { [family]: enabled });
    if (enabled === false || valueAt(entry, [family, 'address']) !== undefined || isTemplate(entry[family]))
      addresses[family] = staticAddresses({ [family]: entry[family] }).map(({ text }) => text);
    if (flagAt(entry, family, 'dhcp') || flagAt(entry, family, 'autoconf')) values.isDynamic = true;
  }
  if (objectAt(entry, 'bridge')) values.bridge = objectAt(entry, 'bridge');
  const mode = valueAt(entry, ['link-aggregation', 'mode']);
  if (typeof mode === 'string' || typeof mode === 'number') values.bondMode = String(mode);
  // Only a reported interface has no source.
  if (!setBy.entry)
    Object.assign(values, {
      minMtu: numberAt(entry, 'min-mtu'),
      maxMtu: numberAt(entry, 'max-mtu'),
      reportedMtu: values.mtu,
      reportedPorts: values.ports,
      reportedVfs: values.totalVfs,
    });
  // An entry that is matched by its MAC or PCI address gives a NIC a name of the policy's own.
  const isAlias = entry.identifier !== undefined && entry.identifier !== 'name';
  const defines = base || portList || mode !== undefined || entry.veth || SELF_CONTAINED.includes(type ?? '');
  if (state !== 'absent' && (defines || isAlias)) setBy.creation = sourceAt();
  return { key: interfaceKey({ name, type }), name, values, setBy, addresses };
}

function layerOf(state: JsonObject, policy?: string): Layer {
  const sourceAt = (path: Path): PolicyField | undefined =>
    policy === undefined ? undefined : { policy, path: [...DESIRED_STATE, ...path] };
  const entries = entriesAt(state, 'interfaces').filter(({ value }) => !policy || value.state !== 'ignore');
  return {
    policy,
    hasTemplates:
      isTemplate(state.interfaces) ||
      entries.some(({ value }) => isTemplate(value.name)) ||
      someText(state.ovn, isTemplate),
    statements: entries.flatMap(({ value, path }) => {
      const name = literalAt(value, 'name');
      return name ? statementOf(value, name, (...within) => sourceAt([...path, ...within])) : [];
    }),
    mappings: entriesAt(state, 'ovn', 'bridge-mappings').flatMap((entry) => {
      const localnet = literalAt(entry.value, 'localnet');
      const bridge = isPresent(entry) ? (literalAt(entry.value, 'bridge') ?? '') : undefined;
      return localnet ? { localnet, bridge, source: sourceAt(entry.path) } : [];
    }),
    routes: entriesAt(state, 'routes', 'config').flatMap((entry) => {
      const { value, path } = entry;
      const [name, source] = [literalAt(value, 'next-hop-interface'), sourceAt(path)];
      if (!name || !source || !isPresent(entry)) return [];
      const [destination, nextHop] = [literalAt(value, 'destination'), literalAt(value, 'next-hop-address')];
      const table = (value['table-id'] ?? value['vrf-name']) ? numberAt(value, 'table-id') : 0;
      return { destination, nextHop, interface: name, metric: numberAt(value, 'metric'), table, source };
    }),
  };
}

export const policyLayer = memoised(
  (policy: KubeObject): Layer => layerOf(desiredStateOf(policy), policy.metadata.name),
);

const blank = (name: string, isReported: boolean): HostInterface => ({
  name,
  state: 'up',
  isReported,
  ports: [],
  addresses: [],
  setBy: {},
});

function apply(interfaces: Map<string, HostInterface>, statement: Statement, isReported: boolean): void {
  const { key, name, values, setBy, addresses } = statement;
  const untyped = values.type ? undefined : interfaces.get(interfaceKey({ name, type: 'ovs-bridge' }));
  const known = interfaces.get(key) ?? untyped;
  const target = known ?? blank(name, isReported);
  if (!known) interfaces.set(key, target);
  Object.assign(target, values);
  if (isReported) return;
  target.setBy = { ...target.setBy, ...setBy, creation: target.setBy.creation ?? setBy.creation };
  const kept = target.addresses.filter((text) => !addresses[familyOf(text)]);
  target.addresses = [...kept, ...(addresses.ipv4 ?? []), ...(addresses.ipv6 ?? [])];
}

/** Makes each port's `controller` agree with each controller's `ports`. A policy outweighs the report. */
function link(interfaces: readonly HostInterface[], index: InterfaceIndex): void {
  const listedBy = new Map<string, HostInterface>();
  const controllers = interfaces.filter(({ state }) => state !== 'absent');
  for (const isStated of [false, true])
    for (const each of controllers.filter(({ setBy }) => Boolean(setBy.ports) === isStated))
      for (const port of each.ports) listedBy.set(port, each);
  for (const each of interfaces.filter(({ type }) => type !== 'ovs-bridge')) {
    const lister = listedBy.get(each.name);
    if (!each.setBy.controller || lister?.setBy.ports) {
      each.controller = lister?.name;
      each.setBy.controller = lister?.setBy.ports;
    } else if (each.controller && each.controller !== lister?.name) {
      const controller = index.bridge(each.controller);
      if (controller) controller.ports = [...controller.ports, each.name];
    }
  }
}

/** Whether the reported MTU is below that of everything beneath the interface, and so was set on purpose. */
function hasOwnMtu({ base, reportedMtu, reportedPorts = [] }: HostInterface, index: InterfaceIndex): boolean {
  const beneath = (base ? [base] : reportedPorts).flatMap((name) => index.get(name)?.reportedMtu ?? []);
  return reportedMtu !== undefined && beneath.length > 0 && reportedMtu < Math.min(...beneath);
}

/**
 * Gives an MTU to each interface for which no policy states one. A bond's port takes the bond's. Any other interface
 * follows what lies beneath it, if a policy changes that. An existing VLAN always sinks with its base, but rises only
 * if its connection profile has no MTU, which no report tells.
 */
function inheritMtus(interfaces: readonly HostInterface[], index: InterfaceIndex): void {
  const [done, stated] = [new Set<HostInterface>(), new Set(interfaces.filter(({ setBy }) => setBy.mtu))];
  function resolve(each: HostInterface, level: number): void {
    if (done.has(each) || level > MOST_LEVELS) return;
    done.add(each);
    const isOvs = each.type === 'ovs-bridge';
    if (each.state === 'absent' || (each.setBy.mtu && !isOvs)) return;
    const bond = index.get(each.controller);
    const isBridge = isOvs || each.type === 'linux-bridge';
    const names = isBridge ? uplinksOf(each, index) : each.base && each.type !== 'vxlan' ? [each.base] : [];
    const isBonded = bond?.type === 'bond';
    const givers = isBonded ? [bond] : names.flatMap((name) => index.get(name) ?? []);
    for (const giver of givers) resolve(giver, level + 1);
    const isJoined = each.setBy.ports || (isBonded && bond.mtu && each.setBy.controller);
    const follows = isOvs || !each.isReported || isJoined || givers.some((giver) => stated.has(giver));
    if (!follows || (givers.length === 0 && !isOvs)) return;
    const [least] = givers.filter(({ mtu }) => mtu).sort((a, b) => Number(a.mtu) - Number(b.mtu));
    const wouldRise = !isOvs && !isBonded && Number(least?.mtu) > Number(each.reportedMtu);
    if (wouldRise && hasOwnMtu(each, index)) return;
    if (wouldRise && !isBridge) each.mayRise = true;
    else Object.assign(each, { mtu: least?.mtu, mtuFrom: least?.mtuFrom });
    if (givers.some((giver) => stated.has(giver))) stated.add(each);
  }
  for (const each of interfaces) resolve(each, 0);
}

/** Merges the layers. The reported one must come first, and then the policies in the order in which they run. */
function overlay(layers: readonly Layer[]): HostNetwork {
  const byKey = new Map<string, HostInterface>();
  const mappings = new Map<string, Mapping>();
  for (const { policy, statements, mappings: stated } of layers) {
    for (const statement of statements) apply(byKey, statement, policy === undefined);
    for (const { localnet, bridge, source } of stated)
      if (bridge === undefined) mappings.delete(localnet);
      else mappings.set(localnet, { localnet, bridge, source });
  }
  // Without a report, a NIC may be known only as a port.
  for (const name of [...byKey.values()].flatMap(({ ports, setBy }) => (setBy.ports ? ports : []))) {
    const key = interfaceKey({ name });
    if (!byKey.has(key) && !byKey.has(interfaceKey({ name, type: 'ovs-bridge' }))) byKey.set(key, blank(name, false));
  }
  const interfaces = [...byKey.values()];
  const index = interfaceIndex(interfaces);
  link(interfaces, index);
  inheritMtus(interfaces, index);
  return {
    nodes: [],
    isHypothetical: false,
    isReported: layers.some(({ policy }) => policy === undefined),
    hasTemplates: layers.some(({ hasTemplates }) => hasTemplates),
    policies: layers.flatMap(({ policy }) => policy ?? []),
    interfaces,
    index,
    mappings: [...mappings.values()],
    routes: layers.flatMap(({ routes }) => routes),
  };
}

/** Returns a node's network as it is reported, before any policy. */
export const reportedNetwork = (state: JsonObject | undefined): HostNetwork => overlay(state ? [layerOf(state)] : []);

export const policiesIn = memoised((objects: readonly KubeObject[]): KubeObject[] =>
  objects
    .filter((object) => groupKindOf(object) === 'NodeNetworkConfigurationPolicy.nmstate.io')
    .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)),
);

type Layers = Map<KubeObject, Layer>;

function networksOfNodes(layers: Layers, known: KnownNodes, live: Observed | undefined): HostNetwork[] {
  const byName = new Map(known.nodes.map((node) => [node.name, node]));
  const states = new Map<string, number>();
  const networks = new Map<string, HostNetwork>();
  for (const { network: state, nodes } of live?.hosts?.groups ?? []) {
    const text = JSON.stringify(state ?? null);
    states.set(text, states.get(text) ?? states.size);
    const reported = state ? [layerOf(state)] : [];
    for (const node of nodes.flatMap(({ name }) => byName.get(name) ?? [])) {
      const own = [...layers].flatMap(([policy, layer]) => (known.selectedBy(policy).has(node) ? layer : []));
      const key = [states.get(text), ...own.map(({ policy }) => policy)].join();
      const network = networks.get(key) ?? overlay([...reported, ...own]);
      network.nodes.push(node.name);
      networks.set(key, network);
    }
  }
  return [...networks.values()];
}

const namesIn = ({ statements, routes, mappings }: Layer): (string | undefined)[] => [
  ...statements.flatMap(({ name, values }) => [name, values.base, values.controller, ...(values.ports ?? [])]),
  ...routes.map((route) => route.interface),
  ...mappings.map(({ bridge }) => bridge),
];

/** Joins the selectors of each two policies that name the same interface and might select the same node. */
function joinedSelectors(layers: Layers): JsonObject[] {
  const all = [...layers].map(([policy, layer]) => ({
    selector: nodeSelectorOf(policy),
    names: new Set(namesIn(layer).filter(Boolean)),
  }));
  const joined: JsonObject[] = [];
  for (const [i, a] of all.entries()) {
    for (const b of all.slice(0, i)) {
      if (joined.length >= MOST_HYPOTHETICAL) return joined;
      if (overlapOfSelectors(a.selector, b.selector) === 'maybe' && [...a.names].some((name) => b.names.has(name)))
        joined.push({ ...a.selector, ...b.selector });
    }
  }
  return joined;
}

function networksOfSelectors(layers: Layers, selectors: JsonObject[], isHypothetical: boolean): HostNetwork[] {
  const distinct = new Map(selectors.map((selector) => [JSON.stringify(sortedKeys(selector)), selector]));
  return [...distinct.values()].map((selector) => {
    const own = [...layers].flatMap(([policy, layer]) => (labelsImply(selector, nodeSelectorOf(policy)) ? layer : []));
    return { ...overlay(own), selector, isHypothetical };
  });
}

export function layOutHosts(objects: readonly KubeObject[], live: Observed | undefined): HostLayout {
  const policies = policiesIn(objects);
  const known = knownNodes(reportedNodes(live), live?.hosts?.omitted);
  const layers = new Map(policies.map((policy) => [policy, policyLayer(policy)]));
  const unplaced = policies.filter((policy) => known.selectedBy(policy).size === 0);
  const networks = [
    ...networksOfNodes(layers, known, live),
    ...networksOfSelectors(layers, unplaced.map(nodeSelectorOf), false),
    ...(known.nodes.length === 0 ? networksOfSelectors(layers, joinedSelectors(layers), true) : []),
  ];
  return { policies, known, networks };
}

/** Groups the reported nodes by the MTU that carries their pod network, smallest first. */
export function primaryMtus(live: Observed | undefined): { mtu: number; nodes: string[] }[] {
  const byMtu = new Map<number, string[]>();
  for (const { network, nodes } of live?.hosts?.groups ?? []) {
    const { index } = reportedNetwork(network);
    const mtus = [index.get(PRIMARY_BRIDGE), index.bridge(PRIMARY_BRIDGE)].flatMap((each) => each?.mtu ?? []);
    const mtu = Math.min(...mtus);
    if (mtus.length > 0) byMtu.set(mtu, [...(byMtu.get(mtu) ?? []), ...nodes.map(({ name }) => name)]);
  }
  return [...byMtu].sort(([a], [b]) => a - b).map(([mtu, nodes]) => ({ mtu, nodes }));
}
