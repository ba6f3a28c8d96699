// Turns the model of one set of nodes into a graph of what sits on what, marking what is reported or wanted.

import type { HostElement } from '../model/topology.ts';
import {
  type HostInterface,
  type HostNetwork,
  type HostTarget,
  type InterfaceIndex,
  PRIMARY_BRIDGE,
  uplinksOf,
} from './model.ts';

/** An element of the topology, with its links as references instead of indexes. */
export interface Vertex extends Omit<HostElement, 'on'> {
  on: { lower: Vertex; reported: boolean }[];
}

export interface HostGraph {
  vertices: Vertex[];
  find(target: HostTarget): Vertex | undefined;
  /** Like `find`, but adds a vertex with only a name where the model lacks the target. */
  named(target: HostTarget): Vertex;
}

export const vertex = (fields: Pick<Vertex, 'role' | 'name' | 'presence'> & Partial<Vertex>): Vertex => ({
  details: [],
  on: [],
  objects: [],
  findings: [],
  ...fields,
});

/** A value that a policy changes is shown beside the reported one, so that nobody takes it for the present state. */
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

/** Returns what an interface sits on. An internal port sits on its OVS bridge, and a controller on its other ports. */
function lowersOf(each: HostInterface, index: InterfaceIndex): HostTarget[] {
  if (each.type === 'ovs-interface') return each.controller ? [{ bridge: each.controller }] : [];
  return [...(each.base ? [each.base] : []), ...uplinksOf(each, index)].map((name) => ({ interface: name }));
}

const nameIn = (target: HostTarget): string => Object.values(target).join();

/** `reported` is the nodes' network before any policy. `idOf` gives a policy's identity by its name. */
export function graphOf(network: HostNetwork, reported: HostNetwork, idOf: (policy: string) => string): HostGraph {
  const [index, before] = [network.index, reported.index];
  const vertices: Vertex[] = [];
  const ofInterface = new Map<HostInterface | undefined, Vertex>();
  const [ofMapping, ofName] = [new Map<string, Vertex>(), new Map<string, Vertex>()];

  function find(target: HostTarget): Vertex | undefined {
    if ('localnet' in target) return ofMapping.get(target.localnet);
    const name = nameIn(target);
    return ofInterface.get('bridge' in target ? index.bridge(name) : index.get(name)) ?? ofName.get(name);
  }
  function named(target: HostTarget): Vertex {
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

  // An OVS bridge and its internal port of the same name are drawn as one vertex.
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
