// Sorts a cluster's nodes into sets that get the same network, and builds the model of each.

import type { Observed } from '../cluster/document.ts';
import { groupKindOf } from '../cluster/object-list.ts';
import { memoised } from '../json/shared.ts';
import { type JsonObject, sortedKeys } from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';
import { type HostNetwork, indexOf, PRIMARY_BRIDGE } from './model.ts';
import { type Layer, overlay, policyLayer, reportedLayer } from './overlay.ts';
import { reportedNodes } from './reported.ts';
import { implies, type KnownNodes, knownNodes, overlapOfSelectors, selectorOf } from './selectors.ts';

/** Pairs of selectors grow with the square of the policies, and give only warnings. */
const MOST_HYPOTHETICAL = 50;

export interface Hosts {
  /** In the order of their names, in which a node runs them. */
  policies: KubeObject[];
  known: KnownNodes;
  networks: HostNetwork[];
}

export const policiesIn = memoised((objects: readonly KubeObject[]): KubeObject[] =>
  objects
    .filter((object) => groupKindOf(object) === 'NodeNetworkConfigurationPolicy.nmstate.io')
    .sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1)),
);

type Layers = Map<KubeObject, Layer>;

function ofReportedNodes(layers: Layers, known: KnownNodes, live: Observed | undefined): HostNetwork[] {
  const byName = new Map(known.nodes.map((node) => [node.name, node]));
  const states = new Map<string, number>();
  const networks = new Map<string, HostNetwork>();
  for (const { network: state, nodes } of live?.hosts?.groups ?? []) {
    const text = JSON.stringify(state ?? null);
    states.set(text, states.get(text) ?? states.size);
    const reported = state ? [reportedLayer(state)] : [];
    for (const node of nodes.flatMap(({ name }) => byName.get(name) ?? [])) {
      const own = [...layers].flatMap(([policy, layer]) => (known.selectedBy(policy).has(node) ? layer : []));
      const key = [states.get(text), ...own.map(({ policy }) => policy)].join();
      const network = networks.get(key) ?? { nodes: [], isHypothetical: false, ...overlay([...reported, ...own]) };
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

/** The labels of a node that two policies may share, where they name one interface. */
function joinedSelectors(layers: Layers): JsonObject[] {
  const all = [...layers].map(([policy, layer]) => ({
    selector: selectorOf(policy),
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

function ofSelectors(layers: Layers, selectors: JsonObject[], isHypothetical: boolean): HostNetwork[] {
  const distinct = new Map(selectors.map((selector) => [JSON.stringify(sortedKeys(selector)), selector]));
  return [...distinct.values()].map((selector) => {
    const own = [...layers].flatMap(([policy, layer]) => (implies(selector, selectorOf(policy)) ? layer : []));
    return { nodes: [], selector, isHypothetical, ...overlay(own) };
  });
}

/** A policy that selects no reported node is still judged, by its selector. */
export function layOutHosts(objects: readonly KubeObject[], live: Observed | undefined): Hosts {
  const policies = policiesIn(objects);
  const known = knownNodes(reportedNodes(live), live?.hosts?.omitted);
  const layers = new Map(policies.map((policy) => [policy, policyLayer(policy)]));
  const unplaced = policies.filter((policy) => known.selectedBy(policy).size === 0);
  const networks = [
    ...ofReportedNodes(layers, known, live),
    ...ofSelectors(layers, unplaced.map(selectorOf), false),
    ...(known.nodes.length === 0 ? ofSelectors(layers, joinedSelectors(layers), true) : []),
  ];
  return { policies, known, networks };
}

/** The MTU on which the pod network rests in each group of reported nodes, smallest first. */
export function primaryMtus(live: Observed | undefined): { mtu: number; nodes: string[] }[] {
  const byMtu = new Map<number, string[]>();
  for (const { network, nodes } of live?.hosts?.groups ?? []) {
    const index = indexOf(network ? overlay([reportedLayer(network)]).interfaces : []);
    const mtus = [index.get(PRIMARY_BRIDGE), index.bridge(PRIMARY_BRIDGE)].flatMap((each) => each?.mtu ?? []);
    const mtu = Math.min(...mtus);
    if (mtus.length > 0) byMtu.set(mtu, [...(byMtu.get(mtu) ?? []), ...nodes.map(({ name }) => name)]);
  }
  return [...byMtu].sort(([a], [b]) => a - b).map(([mtu, nodes]) => ({ mtu, nodes }));
}
