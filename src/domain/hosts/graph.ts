// Turns the model of one set of nodes into a graph of what sits on what, and tells the reported from the wanted.
import type { HostElement } from '../model/topology.ts';
import {
  type HostInterface,
  type HostNetwork,
  type InterfaceIndex,
  indexOf,
  PRIMARY_BRIDGE,
  type Target,
  uplinksOf,
} from './model.ts';

/** An element whose links are still references. */
export interface Vertex extends Omit<HostElement, 'on'> {
  on: { lower: Vertex; reported: boolean }[];
}

export interface HostGraph {
  vertices: Vertex[];
  find(target: Target): Vertex | undefined;
  /** What the model lacks is added as a mere name. */
  named(target: Target): Vertex;
}

type State = Pick<HostNetwork, 'interfaces' | 'mappings'>;

export const vertex = (fields: Pick<Vertex, 'role' | 'name' | 'presence'> & Partial<Vertex>): Vertex => ({
  details: [],
  on: [],
  objects: [],
  findings: [],
  ...fields,
});

/** A value that a policy changes is given with the reported one, so that it cannot pass for that. */
function detailsOf(each: HostInterface, former: HostInterface = each): string[] {
  const textOf = (field: 'bondMode' | 'vlan' | 'totalVfs' | 'state'): string =>
    former[field] === each[field] ? `${each[field]}` : `${former[field] ?? 'none'} → ${each[field] ?? 'none'}`;
  return [
    each.bondMode && textOf('bondMode'),
    each.vlan !== undefined && `VLAN ${textOf('vlan')}`,
    (each.totalVfs || former.totalVfs) && `${textOf('totalVfs')} VFs`,
    each.state !== 'absent' && [each.state, former.state].includes('down') && textOf('state'),
    each.name === PRIMARY_BRIDGE && each.type === 'ovs-bridge' && 'pod network',
  ].flatMap((text) => text || []);
}

/** An internal port sits on its OVS bridge. Any other port carries its controller. */
function lowersOf(each: HostInterface, index: InterfaceIndex): Target[] {
  if (each.type === 'ovs-interface') return each.controller ? [{ bridge: each.controller }] : [];
  return [...(each.base ? [each.base] : []), ...uplinksOf(each, index)].map((name) => ({ interface: name }));
}

const nameIn = (target: Target): string => Object.values(target).join();

/** `reported` is the nodes' state before any policy. `idOf` gives a policy's id by its name. */
export function graphOf(network: HostNetwork, reported: State, idOf: (policy: string) => string): HostGraph {
  const [index, before] = [indexOf(network.interfaces), indexOf(reported.interfaces)];
  const vertices: Vertex[] = [];
  const ofInterface = new Map<HostInterface | undefined, Vertex>();
  const [ofMapping, ofName] = [new Map<string, Vertex>(), new Map<string, Vertex>()];

  function find(target: Target): Vertex | undefined {
    if ('localnet' in target) return ofMapping.get(target.localnet);
    const name = nameIn(target);
    return ofInterface.get('bridge' in target ? index.bridge(name) : index.get(name)) ?? ofName.get(name);
  }
  function named(target: Target): Vertex {
    const found = find(target);
    if (found) return found;
    const [name, isMapping] = [nameIn(target), 'localnet' in target];
    const added = vertex({ role: isMapping ? 'mapping' : 'interface', name, presence: 'unknown' });
    (isMapping ? ofMapping : ofName).set(name, added);
    vertices.push(added);
    return added;
  }
  const formerOf = ({ name, type }: HostInterface): HostInterface | undefined =>
    type === 'ovs-bridge' ? before.bridge(name) : before.get(name);

  // An OVS bridge and its internal port of the same name are one thing to a reader.
  const isTwin = (each: HostInterface): boolean => each.type === 'ovs-interface' && index.bridge(each.name) !== each;
  const isShown = ({ type, state, isReported, setBy }: HostInterface): boolean =>
    (state !== 'absent' || isReported) && (type !== 'loopback' || Boolean(setBy.entry));
  const shown = network.interfaces.filter((each) => isShown(each) && !isTwin(each));
  for (const each of shown) {
    const { name, type, state, isReported, setBy } = each;
    const twin = type === 'ovs-bridge' && index.get(name) !== each ? index.get(name) : undefined;
    const ofReported = state === 'absent' ? 'leaving' : 'reported';
    const policies = [setBy.creation, setBy.entry, twin?.setBy.entry].flatMap((source) => source?.policy ?? []);
    const reportedMtu = (twin && formerOf(twin))?.mtu ?? formerOf(each)?.mtu;
    const made = vertex({
      role: 'interface',
      name,
      type,
      presence: isReported ? ofReported : setBy.creation ? 'wanted' : 'unknown',
      details: detailsOf(each, formerOf(each)),
      mtu: state === 'absent' ? reportedMtu : (twin?.mtu ?? each.mtu),
      reportedMtu,
      objects: [...new Set(policies)].map(idOf),
    });
    vertices.push(made);
    ofInterface.set(each, made);
    if (twin) ofInterface.set(twin, made);
  }
  for (const each of shown) {
    const former = formerOf(each);
    const had = new Set(former ? lowersOf(former, before).map(nameIn) : []);
    const upper = ofInterface.get(each) as Vertex;
    for (const target of lowersOf(each, index))
      upper.on.push({ lower: named(target), reported: had.has(nameIn(target)) });
    // A port may name a controller that nothing defines.
    if (each.controller && each.type !== 'ovs-interface' && !index.bridge(each.controller))
      named({ bridge: each.controller }).on.push({ lower: upper, reported: false });
  }
  const earlier = new Map(reported.mappings.map((mapping) => [mapping.localnet, mapping]));
  const kept = new Map(network.mappings.map((mapping) => [mapping.localnet, mapping]));
  for (const [localnet, { bridge, source }] of new Map([...earlier, ...kept])) {
    Object.assign(named({ localnet }), {
      presence: !kept.has(localnet) ? 'leaving' : earlier.has(localnet) ? 'reported' : 'wanted',
      objects: source ? [idOf(source.policy)] : [],
      on: bridge ? [{ lower: named({ bridge }), reported: earlier.get(localnet)?.bridge === bridge }] : [],
    });
  }
  return { vertices, find, named };
}
