// Undoes NMState policies. NMState leaves the hosts as they are when a policy, or an entry of one, goes away. So the
// agent records what the hosts had before each setting: its original. When the setting leaves, the agent first writes a
// policy that states the original again. The hub calls the same functions to say beforehand what can be undone.

import type { KubeObject } from '../cluster/document.ts';
import {
  fieldsOf,
  type JsonObject,
  mergePatch,
  objectAt,
  objectsAt,
  omit,
  ownValue,
  sameJson,
  textAt,
} from '../json/value.ts';
import { baseOf, desiredStateOf, interfaceKey, isAbsent, portsOf, ROUTE_LISTS } from './nmstate.ts';
import type { ReportedNode } from './report.ts';
import { labelsImply, nodeSelectorOf } from './selectors.ts';
import { type Original, type Setting, settingsOf } from './settings.ts';

/** The originals by their setting's key. `unknown` says why a setting cannot be undone. */
export type HostOriginals = Record<string, Original & { unknown?: string }>;

/** Returns the nodes that enact the policy. NMState has no handler for Windows. */
export function enactingNodes(policy: KubeObject | undefined, nodes: readonly ReportedNode[]): ReportedNode[] {
  return policy
    ? nodes.filter(
        (node) => labelsImply(node.labels, nodeSelectorOf(policy)) && node.labels['kubernetes.io/os'] !== 'windows',
      )
    : [];
}

type HostOriginal = HostOriginals[string];

/** Returns a setting's original, if all the nodes agree on it. */
function originalOn(nodes: readonly ReportedNode[], setting: Setting, policy: KubeObject): HostOriginal {
  const isIndirect = objectsAt(desiredStateOf(policy), 'interfaces').some(
    ({ name, identifier = 'name' }) => name === setting.interface && identifier !== 'name',
  );
  if (objectAt(policy, 'spec', 'capture') || isIndirect)
    return { unknown: 'each node decides which interface is meant' };
  const silent = nodes.find(({ network }) => !network);
  if (silent) return { unknown: `node ${silent.name} has no NodeNetworkState` };
  const [first, ...others] = nodes.map(({ network = {} }) => setting.originalIn(network));
  if (!first) return { unknown: "the agent's summary of the nodes does not hold what is there now" };
  const differing = others.findIndex((other) => !sameJson(other, first));
  if (differing < 0) return first;
  return {
    unknown: `${nodes[0]?.name} and ${nodes[differing + 1]?.name} differ there, and one policy cannot put both back`,
  };
}

const interfacesOn = (nodes: readonly ReportedNode[]): JsonObject[] =>
  nodes.flatMap(({ network }) => objectsAt(network, 'interfaces'));

/** Whether applying this policy again would recreate the interface, and not just adjust it. */
function defines(policy: KubeObject | undefined, name: unknown): boolean {
  return objectsAt(desiredStateOf(policy), 'interfaces').some(
    (entry) => entry.name === name && !isAbsent(entry) && (baseOf(entry) || portsOf(entry).length > 0),
  );
}

/** `previous` can recreate an interface that it defines, but not others that sit on it and are removed with it. */
function originalOfRemoval(
  name: unknown,
  previous: KubeObject | undefined,
  nodes: readonly ReportedNode[],
): HostOriginal {
  const lost = interfacesOn(nodes).find((entry) => baseOf(entry) === name && !defines(previous, entry.name));
  return lost ? { unknown: `${lost.name} sits on it and goes with it` } : {};
}

/** Returns the originals, on these nodes, of the settings that `next` states and `previous` does not. */
export function originalsFor(
  previous: KubeObject | undefined,
  next: KubeObject,
  nodes: readonly ReportedNode[],
): HostOriginals {
  const stated = settingsOf(desiredStateOf(previous));
  const originals = new Map<string, HostOriginal>();
  for (const setting of nodes.length > 0 ? settingsOf(desiredStateOf(next)).values() : []) {
    const { key, parent = '' } = setting;
    const { undo, unknown } = originals.get(parent) ?? {};
    if (stated.has(key) || undo || unknown) continue;
    const isRestated = key.startsWith('removal of') && setting.interface && defines(previous, setting.interface);
    const original = isRestated
      ? originalOfRemoval(setting.interface, previous, nodes)
      : originalOn(nodes, setting, next);
    originals.set(key, original);
  }
  return Object.fromEntries(originals);
}

/** Returns the keys of the policy's settings that differ from their originals, and so would be undone. */
export function undoableIn(policy: KubeObject | undefined, originals: HostOriginals | undefined): string[] {
  return [...settingsOf(desiredStateOf(policy)).values()].flatMap(({ key, value }) => {
    const { undo, was } = ownValue(originals, key) ?? {};
    return undo && (was === undefined || !sameJson(was, value)) ? key : [];
  });
}

/** Returns the interfaces that a state needs: those that it states, and those that anything in it sits on. */
function namesIn(state: JsonObject): unknown[] {
  const staying = (...path: string[]): JsonObject[] => objectsAt(state, ...path).filter((each) => !isAbsent(each));
  return [
    ...staying('interfaces').flatMap((entry) => [entry.name, entry.controller, baseOf(entry), ...portsOf(entry)]),
    ...staying('routes', 'config').map((route) => route['next-hop-interface']),
    ...staying('ovn', 'bridge-mappings').map(({ bridge }) => bridge),
  ];
}

interface Surroundings {
  /** The policies that stay and share a node with the one to undo. That one is among them, unless it is deleted. */
  policies: readonly KubeObject[];
  nodes: readonly ReportedNode[];
  /** Whether one of fleetconf's policies made the setting with this key. */
  isOurs(key: string): boolean;
}

/** Returns the interfaces that carry something which no policy of fleetconf's put there. */
function usedByOthers({ nodes, isOurs }: Surroundings): unknown[] {
  const isOurPort = ({ name, controller }: JsonObject): boolean =>
    ['interface', 'OVS bridge', 'bridge.port of', 'link-aggregation.port of'].some((what) =>
      isOurs(`${what} ${controller}`),
    ) || isOurs(`controller of ${name}`);
  const mappings = nodes.flatMap(({ network }) => objectsAt(network, 'ovn', 'bridge-mappings'));
  return [
    ...interfacesOn(nodes).flatMap((entry) => (isOurs(interfaceKey(entry)) ? [] : baseOf(entry))),
    ...interfacesOn(nodes).flatMap((entry) => (entry.controller && !isOurPort(entry) ? entry.name : [])),
    ...mappings.flatMap(({ localnet, bridge }) => (isOurs(`mapping ${localnet}`) ? [] : bridge)),
  ];
}

/** Returns the `keys` that can be undone because nothing needs them. Removing an interface removes what sits on it. */
export function freeToUndo(keys: readonly string[], policy: KubeObject, around: Surroundings): string[] {
  const states = around.policies.map(desiredStateOf);
  const stated = new Set(states.flatMap((state) => [...settingsOf(state).keys()]));
  const needed = new Set([...states.flatMap(namesIn), ...usedByOthers(around)]);
  const entries = objectsAt(desiredStateOf(policy), 'interfaces');
  // An interface that has to stay also keeps the interfaces beneath it.
  const staying = entries.filter((entry) => keys.includes(interfaceKey(entry)) && !stated.has(interfaceKey(entry)));
  const kept = new Set<unknown>();
  for (let size = -1; size < kept.size; ) {
    size = kept.size;
    for (const entry of entries) {
      const isKept = kept.has(entry.name) || (staying.includes(entry) && needed.has(entry.name));
      if (isKept) for (const name of namesIn({ interfaces: [entry] })) kept.add(name);
    }
  }
  const settings = settingsOf(desiredStateOf(policy));
  return keys.filter(
    (key) => !stated.has(key) && !(settings.get(key)?.interface && kept.has(settings.get(key)?.interface)),
  );
}

function mergedInterfaces(undos: readonly JsonObject[], state: JsonObject): JsonObject[] {
  const stated = settingsOf(state);
  const entries = new Map(objectsAt(state, 'interfaces').map((entry) => [interfaceKey(entry), entry]));
  const restated = new Map<string, JsonObject>();
  for (const entry of undos.flatMap((undo) => objectsAt(undo, 'interfaces'))) {
    const [key, earlier] = [interfaceKey(entry), restated.get(interfaceKey(entry))];
    // Where two undos set one field, the earlier holds the older value, and wins.
    if (!isAbsent(earlier)) restated.set(key, isAbsent(entry) ? entry : fieldsOf(mergePatch(entry, earlier ?? {})));
  }
  for (const [key, entry] of restated) {
    const own = entries.get(key);
    const staysUp = own !== undefined || stated.has(`controller of ${textAt(entry, 'name')}`);
    if (!isAbsent(own)) entries.set(key, fieldsOf(mergePatch(staysUp ? omit(entry, ['state']) : entry, own ?? {})));
  }
  return [...entries.values()];
}

/** Adds the `undos` to a desired state. NMState then applies both as one transaction. */
export function withUndone(
  state: JsonObject,
  undos: readonly JsonObject[],
  nodes: readonly ReportedNode[],
): JsonObject {
  // Restating an interface that has since been removed would try to create it again.
  const present = new Set([...interfacesOn(nodes), ...objectsAt(state, 'interfaces')].map(interfaceKey));
  const merged = mergedInterfaces(undos, state);
  const isUnseen = nodes.some(({ network }) => !network);
  const interfaces = merged.filter((entry) => isAbsent(entry) || isUnseen || present.has(interfaceKey(entry)));
  const gone = merged.filter((entry) => isAbsent(entry) || !interfaces.includes(entry)).map(({ name }) => name);
  const lists = [...ROUTE_LISTS.map((section) => [section, 'config']), ['ovn', 'bridge-mappings']];
  const patches = lists.map(([section = '', list = '']): JsonObject => {
    const added = undos
      .flatMap((undo) => objectsAt(undo, section, list))
      .filter((entry, i, all) => all.findIndex((other) => sameJson(entry, other)) === i)
      .filter((entry) => !gone.includes(entry['next-hop-interface']));
    return added.length > 0 ? { [section]: { [list]: [...added, ...objectsAt(state, section, list)] } } : {};
  });
  const dns = undos.filter((undo) => undo['dns-resolver']);
  return [...patches, ...dns, interfaces.length > 0 ? { interfaces } : {}].reduce<JsonObject>(
    (merged, patch) => fieldsOf(mergePatch(merged, patch)),
    state,
  );
}
