// Splits a policy's `desiredState` into single settings, such as one interface's MTU. From a node's state before the
// policy ran, each setting can tell what would undo it. `undo.ts` builds on that, and the check for conflicts compares
// the settings of two policies.

import { clip } from '../findings/wording.ts';
import { memoised } from '../json/shared.ts';
import {
  fieldsOf,
  isObject,
  type JsonObject,
  listAt,
  nested,
  objectAt,
  objectsAt,
  omit,
  present,
  sameJson,
  valueAt,
} from '../json/value.ts';
import { PRIMARY_BRIDGE } from './model.ts';
import { asText, familyOf, IP_SECTIONS, interfaceKey, isAbsent, PORT_LISTS, portsOf, ROUTE_LISTS } from './nmstate.ts';

/** What a node had before a setting, and the part of a `desiredState` that restores it, if anything is needed. */
export interface Original {
  was?: unknown;
  undo?: JsonObject;
}

export interface Setting {
  /** Names the setting in words, such as `mtu of eth1`. It is unique within a policy, and the agent stores it. */
  key: string;
  value: unknown;
  /** The key of the setting that holds this one. */
  parent?: string;
  /** The name of the interface that the setting defines or belongs to. */
  interface?: string;
  /** The name of the bridge mapping that the setting defines. */
  localnet?: string;
  /** Returns undefined where the node's state does not tell what it had. */
  originalIn(network: JsonObject): Original | undefined;
}

/** A controller sets these fields on its ports, and a bond sets the MTU too. Freeing a port does not reset them. */
const SET_ON_PORTS = ['state', ...IP_SECTIONS];
const DNS_LISTS = ['server', 'search', 'options'];

const interfaceIn = (network: JsonObject, entry: JsonObject): JsonObject | undefined =>
  objectsAt(network, 'interfaces').find((each) => interfaceKey(each) === interfaceKey(entry));

function leavesIn(value: unknown, path: string[] = []): [string[], unknown][] {
  if (!isObject(value)) return [[path, value]];
  return Object.entries(value).flatMap(([key, child]) =>
    leavesIn(child, [...path, PORT_LISTS.includes(key) ? 'port' : key]),
  );
}

/** The values of these fields where a node's state leaves them out. */
const UNSTATED: JsonObject = { description: '', controller: '', address: [] };

function fieldOriginal(network: JsonObject, entry: JsonObject, path: string[]): Original | undefined {
  const live = interfaceIn(network, entry);
  if (!live) return {};
  const [field] = path;
  const isFamily = IP_SECTIONS.some((family) => family === field);
  if (live.name === PRIMARY_BRIDGE && isFamily) return undefined;
  const was = valueAt(live, path) ?? valueAt(UNSTATED, path.slice(-1));
  // A family's other fields are left out where they do not apply.
  if (was === undefined) return isFamily ? {} : undefined;
  // nmstate keeps the addresses that a policy does not mention, so an empty list must be stated.
  const value = isObject(was) && was.enabled && !was.dhcp && !was.autoconf ? { address: [], ...was } : was;
  const restated = { name: live.name, type: live.type, state: live.state, ...fieldsOf(nested(path, value)) };
  // Routes disappear with the addresses that they need, and do not return with them.
  const routes = objectsAt(network, 'routes', 'config').filter(
    (route) => route['next-hop-interface'] === live.name && field === familyOf(`${route.destination}`),
  );
  return { was, undo: { interfaces: [restated], ...(routes.length > 0 && { routes: { config: routes } }) } };
}

function fieldSetting(entry: JsonObject, path: string[], value: unknown, parent = interfaceKey(entry)): Setting {
  return {
    key: `${clip(path.join('.'))} of ${interfaceKey(entry).replace(/^interface /, '')}`,
    value,
    parent,
    interface: asText(entry.name),
    originalIn: (network) => fieldOriginal(network, entry, path),
  };
}

function interfaceSettings(entry: JsonObject): Setting[] {
  const { name, type } = entry;
  const [key, own] = [interfaceKey(entry), { value: true, interface: asText(name) }];
  // The agent's summary of a node holds too little to recreate a removed interface.
  if (isAbsent(entry))
    return [
      { ...own, key: `removal of ${key}`, originalIn: (network) => (interfaceIn(network, entry) ? undefined : {}) },
    ];
  const undo = { interfaces: [present({ name, type, state: 'absent' })] };
  const plain = leavesIn(omit({ state: 'up', ...entry }, ['name', 'type', ...IP_SECTIONS]));
  const families = IP_SECTIONS.filter((family) => entry[family]).flatMap((family) => {
    const whole = fieldSetting(entry, [family], entry[family]);
    return [
      whole,
      ...leavesIn(entry[family], [family]).map(([path, value]) => fieldSetting(entry, path, value, whole.key)),
    ];
  });
  return [
    { ...own, key, originalIn: (network) => (interfaceIn(network, entry) ? {} : { undo }) },
    ...plain.map(([path, value]) => fieldSetting(entry, path, value)),
    ...families,
  ];
}

/** Returns the settings that a controller implies for one of its ports. */
function portSettings(name: string, { name: controller, 'link-aggregation': bond }: JsonObject): Setting[] {
  return ['controller', ...SET_ON_PORTS, ...(bond ? ['mtu'] : [])].map((field) => {
    const setting = fieldSetting({ name }, [field], field === 'controller' ? controller : undefined);
    const originalIn = (network: JsonObject): Original | undefined => {
      const had = interfaceIn(network, { name })?.controller;
      // A port that had no controller is freed when this controller is removed, or drops the port from its list.
      return had === controller || (!had && field === 'controller') ? {} : setting.originalIn(network);
    };
    return { ...setting, originalIn };
  });
}

function routeSetting(section: string, entry: JsonObject): Setting {
  const fields = omit(entry, ['state']);
  const words = Object.keys(fields)
    .sort()
    .map((field) => `${field} ${clip(asText(fields[field]))}`);
  return {
    key: `${isAbsent(entry) ? 'removal of ' : ''}${section.slice(0, -1)} (${words.join(', ')})`,
    value: true,
    originalIn(network) {
      const found = objectsAt(network, section, 'config').filter((each) =>
        Object.entries(fields).every(([field, value]) => each[field] === undefined || sameJson(each[field], value)),
      );
      const config = isAbsent(entry) ? found : found.length > 0 ? [] : [{ ...fields, state: 'absent' }];
      return config.length > 0 ? { undo: { [section]: { config } } } : {};
    },
  };
}

function mappingSetting(entry: JsonObject): Setting {
  const { localnet } = entry;
  return {
    key: `mapping ${clip(asText(localnet))}`,
    localnet: asText(localnet),
    value: isAbsent(entry) ? null : entry.bridge,
    originalIn(network) {
      const bridge = objectsAt(network, 'ovn', 'bridge-mappings').find((each) => each.localnet === localnet)?.bridge;
      const restated = bridge ? { localnet, bridge, state: 'present' } : { localnet, state: 'absent' };
      return { was: bridge ?? null, undo: { ovn: { 'bridge-mappings': [restated] } } };
    },
  };
}

/** An empty `config` clears every list. */
function dnsSettings(config: JsonObject): Setting[] {
  return DNS_LISTS.filter((list) => list in config || !present(config)).map((list) => ({
    key: `DNS ${list}`,
    value: config[list] ?? [],
    originalIn(network) {
      const was = listAt(network, 'dns-resolver', 'config', list) ?? [];
      return { was, undo: { 'dns-resolver': { config: { [list]: was } } } };
    },
  }));
}

/** Returns the settings by key, each parent before its fields. */
export const settingsOf = memoised((desiredState: unknown): ReadonlyMap<string, Setting> => {
  const interfaces = objectsAt(desiredState, 'interfaces');
  const dns = objectAt(desiredState, 'dns-resolver', 'config');
  const rest = omit(fieldsOf(desiredState), ['interfaces', ...ROUTE_LISTS, 'ovn', 'dns-resolver', 'description']);
  const stated: Setting[] = [
    ...interfaces.flatMap(interfaceSettings),
    ...ROUTE_LISTS.flatMap((section) =>
      objectsAt(desiredState, section, 'config').map((each) => routeSetting(section, each)),
    ),
    ...objectsAt(desiredState, 'ovn', 'bridge-mappings').map(mappingSetting),
    ...(dns ? dnsSettings(dns) : []),
    ...leavesIn(rest).map(([path, value]) => ({ key: clip(path.join('.')), value, originalIn: () => undefined })),
  ];
  const settings = new Map(stated.map((setting) => [setting.key, setting]));
  for (const entry of interfaces.filter((each) => !isAbsent(each)))
    for (const setting of portsOf(entry).flatMap((port) => portSettings(port, entry)))
      if (!settings.has(setting.key)) settings.set(setting.key, setting);
  return settings;
});
