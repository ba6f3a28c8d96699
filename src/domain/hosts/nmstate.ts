// Reads a network state in nmstate's format: a policy's `desiredState`, or a node's reported state. No schema has
// checked either, so a value of the wrong type reads as absent.

import { parseCidr } from '../addresses/cidr.ts';
import type { KubeObject } from '../cluster/document.ts';
import { clip } from '../findings/wording.ts';
import {
  fieldsOf,
  isObject,
  type JsonObject,
  listAt,
  objectAt,
  objectsAt,
  type Path,
  textAt,
  valueAt,
} from '../json/value.ts';
import type { PolicyField } from './model.ts';

export const DESIRED_STATE = ['spec', 'desiredState'];
export const IP_SECTIONS = ['ipv4', 'ipv6'] as const;
export const PORT_LISTS = ['port', 'ports', 'slaves'];
export const PORT_PATHS = ['link-aggregation', 'bridge', 'vrf'].flatMap((section) =>
  PORT_LISTS.map((key) => [section, key]),
);
/** The sections whose entries have no name, and are identified by their whole content. */
export const ROUTE_LISTS = ['routes', 'route-rules'];

/** An entry of one of a state's lists, with its path in the state. */
interface StateEntry {
  value: JsonObject;
  path: Path;
}

export const desiredStateOf = (policy: KubeObject | undefined): JsonObject =>
  objectAt(policy, 'spec', 'desiredState') ?? {};

/** Each node fills in a template from its own state, so the hub knows nothing of its value. */
export const isTemplate = (value: unknown): boolean => typeof value === 'string' && value.includes('{{');

export function literalAt(root: unknown, ...path: string[]): string | undefined {
  const text = textAt(root, ...path);
  return isTemplate(text) ? undefined : text;
}

/** nmstate takes a number in quotes too. */
export function numberAt(root: unknown, ...path: string[]): number | undefined {
  const value = valueAt(root, path);
  const number = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
  return Number.isSafeInteger(number) ? (number as number) : undefined;
}

/** nmstate takes several words for each truth value. */
export function flagAt(root: unknown, ...path: string[]): boolean | undefined {
  const value = valueAt(root, path);
  const word = typeof value === 'object' ? '' : String(value).toLowerCase();
  if (['true', 'yes', 'y', 'on', '1'].includes(word)) return true;
  return ['false', 'no', 'n', 'off', '0'].includes(word) ? false : undefined;
}

export function entriesAt(root: unknown, ...path: string[]): StateEntry[] {
  return (listAt(root, ...path) ?? []).flatMap((value, i) => (isObject(value) ? [{ value, path: [...path, i] }] : []));
}

export const isPresent = ({ value }: StateEntry): boolean => value.state !== 'absent' && value.state !== 'ignore';

export const isAbsent = (entry: unknown): boolean => textAt(entry, 'state') === 'absent';

/** `String` throws on an object with a key `toString`, and no schema has ruled that out. */
export const asText = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value));

/** Identifies an interface. The key has the type, since an OVS bridge and its internal port usually share a name. */
export const interfaceKey = ({ name, type }: JsonObject): string =>
  `${type === 'ovs-bridge' ? 'OVS bridge' : 'interface'} ${clip(asText(name))}`;

export function portsOf(entry: JsonObject): string[] {
  return PORT_PATHS.flatMap((path) => listAt(entry, ...path) ?? []).flatMap((port) => {
    if (typeof port === 'string') return port;
    return objectAt(port, 'link-aggregation') ? portsOf(fieldsOf(port)) : (textAt(port, 'name') ?? []);
  });
}

/** Returns the interface that a VLAN, a VXLAN or the like sits on. */
export const baseOf = (entry: JsonObject): string | undefined =>
  Object.values(entry)
    .map((section) => textAt(section, 'base-iface'))
    .find(Boolean);

export const familyOf = (address: string): 'ipv4' | 'ipv6' => (address.includes(':') ? 'ipv6' : 'ipv4');

/** Returns an interface's static addresses, each with its prefix length. */
export function staticAddresses(entry: JsonObject): { text: string; path: Path }[] {
  return IP_SECTIONS.filter((family) => flagAt(entry, family, 'enabled') !== false).flatMap((family) =>
    entriesAt(entry, family, 'address').flatMap(({ value, path }) => {
      const text = `${textAt(value, 'ip')}/${numberAt(value, 'prefix-length')}`;
      return parseCidr(text) ? [{ text, path }] : [];
    }),
  );
}

/** OVN-Kubernetes makes these interfaces on every node, and the agent's report leaves them out. */
export const isOvnInterface = (name: string): boolean => /^(?:br-int$|ovn-k8s-|genev_sys_|patch-br-)/.test(name);

/** Returns the VLAN that a Linux bridge's port gives its untagged frames. A port without `vlan` is in VLAN 1. */
export function untaggedVlan(port: unknown): number | undefined {
  const isTrunk = objectsAt(port, 'vlan', 'trunk-tags').length > 0;
  return isTrunk && !flagAt(port, 'vlan', 'enable-native') ? undefined : numberAt(port, 'vlan', 'tag') || 1;
}

/** Names a field of a policy by its path within the desired state. */
export function policyField(policy: KubeObject, path: Path): PolicyField {
  return { policy: policy.metadata.name, path: [...DESIRED_STATE, ...path] };
}
