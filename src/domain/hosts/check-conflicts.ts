// Two policies that set one thing differently, and one static address on several nodes. No operator compares either.
import { parseCidr } from '../addresses/cidr.ts';
import { someOf } from '../findings/wording.ts';
import {
  isObject,
  type JsonObject,
  objectsAt,
  type Path,
  someText,
  sortedKeys,
  textAt,
  valueAt,
} from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';
import { type Fault, named } from './fault.ts';
import type { Hosts } from './layout.ts';
import { DESIRED_STATE, entriesAt, isPresent, isTemplate, literalAt, numberAt, staticAddresses } from './policy.ts';
import type { ReportedNode } from './reported.ts';
import { selectorOf } from './selectors.ts';
import { FAMILIES, portsOf, settingsOf } from './settings.ts';
import { desiredStateOf } from './way-back.ts';

/** Other values may be secret, or long. */
const SHOWN = /^(?:mtu|state|controller|mapping|[\w.-]*\.(?:id|mode|base-iface|enabled|dhcp|total-vfs)) /;
/** A label such as these is usually on one node only. */
const NAMES_A_NODE = /(?:host|name|node|\bid)$/i;

/** The order of ports and addresses means nothing, and nmstate reads `"9000"` as 9000. */
function comparable(key: string, value: unknown): string {
  if (!Array.isArray(value)) return isObject(value) ? JSON.stringify(sortedKeys(value)) : String(value).toLowerCase();
  const items = value.map((item) => comparable(key, item));
  return (key.startsWith('DNS') ? items : items.sort()).join();
}

function claimsOf(policy: KubeObject): { key: string; value: string; path: Path; about: Fault['about'] }[] {
  const state = desiredStateOf(policy);
  const paths = new Map(entriesAt(state, 'interfaces').map(({ value, path }) => [value.name, path]));
  const ignored = new Set(
    objectsAt(state, 'interfaces').flatMap((each) => (each.state === 'ignore' ? [each.name] : [])),
  );
  return [...settingsOf(state).values()].flatMap(({ key, value, interface: name, localnet }) => {
    const isOpen = value === undefined || isObject(value) || isTemplate(key) || someText(value, isTemplate);
    if (isOpen || ignored.has(name) || key.startsWith('description')) return [];
    // What one policy removes and another states is one setting.
    const removed = /^removal of (.*)/s.exec(key)?.[1];
    const stated = removed
      ? 'absent'
      : value === true && /^(?:interface|OVS bridge|route)/.test(key)
        ? 'present'
        : value;
    const about = localnet ? { localnet } : undefined;
    return { key: removed ?? key, value: comparable(key, stated ?? 'absent'), path: paths.get(name) ?? [], about };
  });
}

export function checkSetTwice({ policies, known }: Hosts): Fault[] {
  const earlier = new Map<string, { policy: KubeObject; value: string }[]>();
  return policies.flatMap((policy) =>
    (policies.length > 1 ? claimsOf(policy) : []).flatMap(({ key, value, path, about }): Fault[] => {
      const others = earlier.get(key) ?? [];
      const rivals = others.filter((each) => each.value !== value && known.overlap(policy, each.policy) !== 'none');
      others.push({ policy, value });
      earlier.set(key, others);
      const certain = rivals.find((each) => known.overlap(policy, each.policy) === 'certain');
      const rival = certain ?? rivals[0];
      if (!rival) return [];
      const other = rival.policy.metadata.name;
      const isShown = SHOWN.test(key) || [value, rival.value].includes('absent');
      const sides = isShown
        ? `${named(value) || 'none'} here and ${named(rival.value) || 'none'}`
        : 'one thing here and another';
      const message = `The ${key} is ${sides} in policy ${other}, ${certain ? 'on the same nodes' : 'and a node may have the labels of both'}. Whichever ran last wins, and both report success. State it in one policy, or make their nodeSelectors exclude each other.`;
      const at = { policy: policy.metadata.name, path: [...DESIRED_STATE, ...path] };
      return [
        {
          rule: 'hazard-host-conflict',
          basis: certain ? 'certain' : 'assumption',
          at,
          subject: `${key} ${other}`,
          about,
          message,
        },
      ];
    }),
  );
}

interface Holding {
  /** The same for every way to write the address. */
  id: string;
  address: string;
  interface: string;
  vlan?: number;
  path: Path;
}

/** These never reach a segment, so each node may have the same address on them. */
const isLocalToNode = (entry: JsonObject): boolean =>
  ['dummy', 'loopback', 'veth'].includes(textAt(entry, 'type') ?? '') ||
  (entry.type === 'linux-bridge' && portsOf(entry).length === 0);

const idOf = (text: string): string => `${parseCidr(text)?.family} ${parseCidr(text)?.address}`;

function holdingsIn(state: unknown): Holding[] {
  return entriesAt(state, 'interfaces')
    .filter((entry) => isPresent(entry) && !isLocalToNode(entry.value))
    .flatMap(({ value, path }) =>
      staticAddresses(value)
        .filter(({ text }) => !/^(?:169\.254\.|fe80:|fd69:)/i.test(text))
        .map((each) => ({
          id: idOf(each.text),
          address: each.text.replace(/\/.*/, ''),
          interface: named(value.name),
          vlan: numberAt(value, 'vlan', 'id'),
          path: [...DESIRED_STATE, ...path, ...each.path],
        })),
    );
}

/** By address, the reported nodes that have it and that no policy gives another in its place. */
function keptAddresses({ policies, known }: Hosts): Map<string, ReportedNode[]> {
  const replaced = policies.map((policy) => {
    const entries = objectsAt(desiredStateOf(policy), 'interfaces');
    const restating = entries.filter(
      (each) => each.state === 'absent' || FAMILIES.some((family) => valueAt(each, [family])),
    );
    const names = [...restating.map((each) => literalAt(each, 'name')), ...entries.flatMap(portsOf)];
    return { policy, names: new Set(names) };
  });
  const kept = new Map<string, ReportedNode[]>();
  for (const node of known.nodes) {
    const own = replaced.filter(({ policy }) => known.selectedBy(policy).has(node));
    const held = holdingsIn(node.network).filter((each) => !own.some(({ names }) => names.has(each.interface)));
    const ids = [...node.ips.map((ip) => idOf(`${ip}/0`)), ...held.map(({ id }) => id)];
    for (const id of new Set(ids)) kept.set(id, [...(kept.get(id) ?? []), node].slice(0, 2));
  }
  return kept;
}

export function checkSharedAddresses(hosts: Hosts, isSingleNode: boolean): Fault[] {
  const { policies, known } = hosts;
  const earlier = new Map<string, Holding & { policy: KubeObject }>();
  let kept: Map<string, ReportedNode[]> | undefined;
  return policies.flatMap((policy) => {
    const selected = known.selectedBy(policy);
    const isForOne = isSingleNode || Object.keys(selectorOf(policy)).some((key) => NAMES_A_NODE.test(key));
    return holdingsIn(desiredStateOf(policy)).flatMap((holding): Fault[] => {
      const { id, address, path } = holding;
      const fault = (basis: Fault['basis'], message: string): Fault[] => [
        { rule: 'hazard-host-address', basis, at: { policy: policy.metadata.name, path }, subject: address, message },
      ];
      const twin = earlier.get(id);
      earlier.set(id, { ...holding, policy });
      const perNode = 'Write a policy for each node, selected by kubernetes.io/hostname.';
      if (selected.size > 1)
        return fault(
          'certain',
          `The nodes ${someOf(
            [...selected].map(({ name }) => name),
            3,
          )} would all get ${address}. ${perNode}`,
        );
      if (twin && (twin.interface !== holding.interface || known.overlap(policy, twin.policy) === 'none')) {
        // Two VLANs may be segments that never meet.
        const basis = twin.vlan === holding.vlan ? 'certain' : 'assumption';
        return fault(
          basis,
          `${address} is on ${holding.interface} here, and on ${twin.interface} in policy ${twin.policy.metadata.name}. Give each its own address.`,
        );
      }
      if (selected.size === 0)
        return isForOne ? [] : fault('assumption', `Every node that this policy selects gets ${address}. ${perNode}`);
      kept ??= keptAddresses(hosts);
      const holder = kept.get(id)?.find((node) => !selected.has(node));
      return holder
        ? fault('report', `Node ${holder.name} has ${address} already, and keeps it. Choose a free address.`)
        : [];
    });
  });
}
