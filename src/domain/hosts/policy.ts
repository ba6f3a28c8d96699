// A NodeNetworkConfigurationPolicy, and the parts of a state in nmstate's shape. No schema has checked either.
import { isAddress, parseCidr } from '../addresses/cidr.ts';
import type { AddressUse } from '../addresses/use.ts';
import { isObject, type JsonObject, listAt, type Path, textAt, valueAt } from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';
import type { Target } from './model.ts';
import { FAMILIES, PORT_PATHS } from './settings.ts';
import { desiredStateOf } from './way-back.ts';

export const DESIRED_STATE = ['spec', 'desiredState'];

/** An entry of one of a state's lists, with its path in that state. */
export interface Entry {
  value: JsonObject;
  path: Path;
}

/** Each node fills a template in from its own state, so nothing is known of its value. */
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

export function entriesAt(root: unknown, ...path: string[]): Entry[] {
  return (listAt(root, ...path) ?? []).flatMap((value, i) => (isObject(value) ? [{ value, path: [...path, i] }] : []));
}

export const isPresent = ({ value }: Entry): boolean => value.state !== 'absent' && value.state !== 'ignore';

/** An interface's static addresses, each with its prefix length. */
export function staticAddresses(entry: JsonObject): { text: string; path: Path }[] {
  return FAMILIES.filter((family) => flagAt(entry, family, 'enabled') !== false).flatMap((family) =>
    entriesAt(entry, family, 'address').flatMap(({ value, path }) => {
      const text = `${textAt(value, 'ip')}/${numberAt(value, 'prefix-length')}`;
      return parseCidr(text) ? [{ text, path }] : [];
    }),
  );
}

export function policyAddresses(policy: KubeObject): AddressUse[] {
  const state = desiredStateOf(policy);
  const hosts = entriesAt(state, 'interfaces')
    .filter(isPresent)
    .flatMap((entry) =>
      staticAddresses(entry.value).map(
        ({ text, path }): AddressUse => ({ use: 'host', text, path: [...DESIRED_STATE, ...entry.path, ...path] }),
      ),
    );
  const routers = entriesAt(state, 'routes', 'config')
    .filter(isPresent)
    .flatMap(({ value, path }): AddressUse[] => {
      const text = textAt(value, 'next-hop-address') ?? '';
      // An address of zeros means that the destination is on the link itself.
      const isRouter = isAddress(text) && !/^[0:.]+$/.test(text);
      return isRouter ? [{ use: 'router', text, path: [...DESIRED_STATE, ...path, 'next-hop-address'] }] : [];
    });
  return [...hosts, ...routers];
}

/** The interface or mapping in whose entry a path within a policy lies. A route counts to the interface that it leaves by. */
export function targetAt(policy: KubeObject, path: Path): Target | undefined {
  const entry = valueAt(policy, path.slice(0, path.findIndex((step) => typeof step === 'number') + 1));
  const localnet = literalAt(entry, 'localnet');
  if (localnet) return { localnet };
  const name = literalAt(entry, 'name') ?? literalAt(entry, 'next-hop-interface');
  if (!name) return undefined;
  return textAt(entry, 'type') === 'ovs-bridge' ? { bridge: name } : { interface: name };
}

/** Where an entry of `interfaces` lists its ports, if it does. */
export function portListOf(entry: JsonObject): string[] | undefined {
  return PORT_PATHS.find((path) => valueAt(entry, path) !== undefined);
}

/** OVN-Kubernetes makes these on every node, and the report leaves them out. */
export const isOvnInterface = (name: string): boolean => /^(?:br-int$|ovn-k8s-|genev_sys_|patch-br-)/.test(name);
