// Lays policies over a node's state as nmstate does: what a policy leaves out stays, and a port list replaces the last.
import { memoised } from '../json/shared.ts';
import { type JsonObject, objectAt, type Path, someText, valueAt } from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';
import {
  type HostInterface,
  type HostNetwork,
  type InterfaceIndex,
  indexOf,
  type Mapping,
  MOST_LEVELS,
  type Route,
  type Source,
  uplinksOf,
} from './model.ts';
import {
  DESIRED_STATE,
  entriesAt,
  flagAt,
  isPresent,
  isTemplate,
  literalAt,
  numberAt,
  portListOf,
  staticAddresses,
} from './policy.ts';
import { baseOf, FAMILIES, interfaceKey, portsOf } from './settings.ts';
import { desiredStateOf } from './way-back.ts';

type Field = keyof HostInterface['setBy'];

/** One entry of `interfaces`, read once however many sets of nodes get it. */
interface Statement {
  key: string;
  name: string;
  values: Partial<HostInterface>;
  setBy: HostInterface['setBy'];
  addresses: Partial<Record<(typeof FAMILIES)[number], string[]>>;
}

/** A policy's desired state, or a node's reported one. */
export interface Layer {
  policy?: string;
  hasTemplates: boolean;
  statements: Statement[];
  mappings: (Omit<Mapping, 'bridge'> & { bridge?: string })[];
  routes: Route[];
}

/** The types that come into being by being named. The others need a base or ports too. */
const SELF_CONTAINED = ['dummy', 'ovs-interface', 'linux-bridge', 'ovs-bridge', 'vrf', 'veth', 'vxlan', 'ipsec', 'hsr'];

function statementOf(entry: JsonObject, name: string, sourceAt: (...path: Path) => Source | undefined): Statement {
  const [type, state] = [literalAt(entry, 'type'), literalAt(entry, 'state') ?? 'up'];
  const [base, portList] = [baseOf(entry), portListOf(entry)];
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
  for (const family of FAMILIES) {
    const enabled = flagAt(entry, family, 'enabled');
    set(family, [family], { [family]: enabled });
    if (enabled === false || valueAt(entry, [family, 'address']) !== undefined || isTemplate(entry[family]))
      addresses[family] = staticAddresses({ [family]: entry[family] }).map(({ text }) => text);
    if (flagAt(entry, family, 'dhcp') || flagAt(entry, family, 'autoconf')) values.isDynamic = true;
  }
  if (objectAt(entry, 'bridge')) values.bridge = objectAt(entry, 'bridge');
  const mode = valueAt(entry, ['link-aggregation', 'mode']);
  if (typeof mode === 'string' || typeof mode === 'number') values.bondMode = String(mode);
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
  const sourceAt = (path: Path): Source | undefined =>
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
      const [name, source] = [literalAt(entry.value, 'next-hop-interface'), sourceAt(entry.path)];
      const [destination, nextHop] = [
        literalAt(entry.value, 'destination'),
        literalAt(entry.value, 'next-hop-address'),
      ];
      const metric = numberAt(entry.value, 'metric');
      const table = (entry.value['table-id'] ?? entry.value['vrf-name']) ? numberAt(entry.value, 'table-id') : 0;
      return name && source && isPresent(entry) ? { destination, nextHop, interface: name, metric, table, source } : [];
    }),
  };
}

export const policyLayer = memoised(
  (policy: KubeObject): Layer => layerOf(desiredStateOf(policy), policy.metadata.name),
);
export const reportedLayer = (network: JsonObject): Layer => layerOf(network);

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
  const kept = target.addresses.filter((text) => !addresses[text.includes(':') ? 'ipv6' : 'ipv4']);
  target.addresses = [...kept, ...(addresses.ipv4 ?? []), ...(addresses.ipv6 ?? [])];
}

/** Makes each port's `controller` and each controller's `ports` agree. A policy's word outweighs the report. */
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

/** The nodes have it at a smaller MTU than all that it sits on, so something has set that for it. */
function hasOwnMtu({ base, reportedMtu, reportedPorts = [] }: HostInterface, index: InterfaceIndex): boolean {
  const beneath = (base ? [base] : reportedPorts).flatMap((name) => index.get(name)?.reportedMtu ?? []);
  return reportedMtu !== undefined && beneath.length > 0 && reportedMtu < Math.min(...beneath);
}

/**
 * An MTU that no policy states follows a bond above it, or else what lies beneath it where a policy changes that. A VLAN
 * that exists always sinks with its base, but rises only if its connection profile has no MTU, which no report tells.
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

/** The reported layer comes first, and then the policies in the order in which they run. */
export function overlay(layers: readonly Layer[]): Omit<HostNetwork, 'nodes' | 'isHypothetical'> {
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
  const index = indexOf(interfaces);
  link(interfaces, index);
  inheritMtus(interfaces, index);
  return {
    isReported: layers.some(({ policy }) => policy === undefined),
    hasTemplates: layers.some(({ hasTemplates }) => hasTemplates),
    policies: layers.flatMap(({ policy }) => policy ?? []),
    interfaces,
    mappings: [...mappings.values()],
    routes: layers.flatMap(({ routes }) => routes),
  };
}
