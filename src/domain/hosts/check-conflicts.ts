// Finds what no operator does: two policies that set one thing differently, and one static address on several nodes.

import { parseCidr } from '../addresses/cidr.ts';
import type { KubeObject } from '../cluster/document.ts';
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
import { clipName, type FaultBasis, type ReportFault } from './fault.ts';
import type { HostLayout } from './layout.ts';
import type { HostTarget } from './model.ts';
import {
  desiredStateOf,
  entriesAt,
  IP_SECTIONS,
  isPresent,
  isTemplate,
  literalAt,
  numberAt,
  policyField,
  portsOf,
  staticAddresses,
} from './nmstate.ts';
import { nodeNames, type ReportedNode } from './report.ts';
import { nodeSelectorOf } from './selectors.ts';
import { settingsOf } from './settings.ts';

/** A message shows the values of these settings only. Other values may be secret, or long. */
const SHOWN = /^(?:mtu|state|controller|mapping|[\w.-]*\.(?:id|mode|base-iface|enabled|dhcp|total-vfs)) /;
/** A label whose name ends like this is usually on one node only. */
const NAMES_A_NODE = /(?:host|name|node|\bid)$/i;

/** The order of ports and addresses means nothing, and nmstate reads `"9000"` as 9000. */
function comparable(key: string, value: unknown): string {
  if (!Array.isArray(value)) return isObject(value) ? JSON.stringify(sortedKeys(value)) : String(value).toLowerCase();
  const items = value.map((item) => comparable(key, item));
  return (key.startsWith('DNS') ? items : items.sort()).join();
}

/** Returns the policy's settings that have a plain value, in a form that can be compared. */
function comparableSettings(policy: KubeObject): { key: string; value: string; path: Path; about?: HostTarget }[] {
  const state = desiredStateOf(policy);
  const paths = new Map(entriesAt(state, 'interfaces').map(({ value, path }) => [value.name, path]));
  const ignored = new Set(
    objectsAt(state, 'interfaces').flatMap((each) => (each.state === 'ignore' ? [each.name] : [])),
  );
  return [...settingsOf(state).values()].flatMap(({ key, value, interface: name, localnet }) => {
    const isOpen = value === undefined || isObject(value) || isTemplate(key) || someText(value, isTemplate);
    if (isOpen || ignored.has(name) || key.startsWith('description')) return [];
    // Removing a thing and stating it are two values of one setting.
    const removed = /^removal of (.*)/s.exec(key)?.[1];
    const isPresence = value === true && /^(?:interface|OVS bridge|route)/.test(key);
    const stated = removed ? 'absent' : isPresence ? 'present' : value;
    const about = localnet ? { localnet } : undefined;
    return { key: removed ?? key, value: comparable(key, stated ?? 'absent'), path: paths.get(name) ?? [], about };
  });
}

export function checkSetTwice({ policies, known }: HostLayout, report: ReportFault): void {
  if (policies.length < 2) return;
  const earlier = new Map<string, { policy: KubeObject; value: string }[]>();
  for (const policy of policies) {
    for (const { key, value, path, about } of comparableSettings(policy)) {
      const others = earlier.get(key) ?? [];
      const rivals = others.filter((each) => each.value !== value && known.overlap(policy, each.policy) !== 'none');
      others.push({ policy, value });
      earlier.set(key, others);
      const certain = rivals.find((each) => known.overlap(policy, each.policy) === 'certain');
      const rival = certain ?? rivals[0];
      if (!rival) continue;
      const other = rival.policy.metadata.name;
      const isShown = SHOWN.test(key) || [value, rival.value].includes('absent');
      const sides = isShown
        ? `${clipName(value) || 'none'} here and ${clipName(rival.value) || 'none'}`
        : 'one thing here and another';
      const message = `The ${key} is ${sides} in policy ${other}, ${certain ? 'on the same nodes' : 'and a node may have the labels of both'}. Whichever ran last wins, and both report success. State it in one policy, or make their nodeSelectors exclude each other.`;
      const basis = certain ? 'certain' : 'assumption';
      report('hazard-host-conflict', basis, policyField(policy, path), `${key} ${other}`, message, { about });
    }
  }
}

interface HeldAddress {
  /** Is the same for every spelling of the address. */
  id: string;
  address: string;
  interface: string;
  vlan?: number;
  path: Path;
}

/** These interfaces never reach a network segment, so every node may have the same address on them. */
const isLocalToNode = (entry: JsonObject): boolean =>
  ['dummy', 'loopback', 'veth'].includes(textAt(entry, 'type') ?? '') ||
  (entry.type === 'linux-bridge' && portsOf(entry).length === 0);

const idOf = (text: string): string => `${parseCidr(text)?.family} ${parseCidr(text)?.address}`;

function heldAddresses(state: unknown): HeldAddress[] {
  return entriesAt(state, 'interfaces')
    .filter((entry) => isPresent(entry) && !isLocalToNode(entry.value))
    .flatMap(({ value, path }) =>
      staticAddresses(value)
        .filter(({ text }) => !/^(?:169\.254\.|fe80:|fd69:)/i.test(text))
        .map((each) => ({
          id: idOf(each.text),
          address: each.text.replace(/\/.*/, ''),
          interface: clipName(value.name),
          vlan: numberAt(value, 'vlan', 'id'),
          path: [...path, ...each.path],
        })),
    );
}

/** Maps each reported address to the nodes that keep it, because no policy replaces it there. Two nodes are enough. */
function keptAddresses({ policies, known }: HostLayout): Map<string, ReportedNode[]> {
  const replaced = policies.map((policy) => {
    const entries = objectsAt(desiredStateOf(policy), 'interfaces');
    const restating = entries.filter(
      (each) => each.state === 'absent' || IP_SECTIONS.some((family) => valueAt(each, [family])),
    );
    const names = [...restating.map((each) => literalAt(each, 'name')), ...entries.flatMap(portsOf)];
    return { policy, names: new Set(names) };
  });
  const kept = new Map<string, ReportedNode[]>();
  for (const node of known.nodes) {
    const ofNode = replaced.filter(({ policy }) => known.selectedBy(policy).has(node));
    const held = heldAddresses(node.network).filter((each) => !ofNode.some(({ names }) => names.has(each.interface)));
    const ids = [...node.ips.map((ip) => idOf(`${ip}/0`)), ...held.map(({ id }) => id)];
    for (const id of new Set(ids)) kept.set(id, [...(kept.get(id) ?? []), node].slice(0, 2));
  }
  return kept;
}

export function checkSharedAddresses(hosts: HostLayout, isSingleNode: boolean, report: ReportFault): void {
  const { policies, known } = hosts;
  const earlier = new Map<string, HeldAddress & { policy: KubeObject }>();
  let kept: Map<string, ReportedNode[]> | undefined;
  const perNode = 'Write a policy for each node, selected by kubernetes.io/hostname.';
  for (const policy of policies) {
    const selected = known.selectedBy(policy);
    const isForOne = isSingleNode || Object.keys(nodeSelectorOf(policy)).some((key) => NAMES_A_NODE.test(key));
    for (const own of heldAddresses(desiredStateOf(policy))) {
      const { id, address, path } = own;
      const fault = (basis: FaultBasis, message: string): void =>
        report('hazard-host-address', basis, policyField(policy, path), address, message);
      const twin = earlier.get(id);
      earlier.set(id, { ...own, policy });
      if (selected.size > 1) {
        fault('certain', `The nodes ${someOf(nodeNames(selected), 3)} would all get ${address}. ${perNode}`);
      } else if (twin && (twin.interface !== own.interface || known.overlap(policy, twin.policy) === 'none')) {
        const message = `${address} is on ${own.interface} here, and on ${twin.interface} in policy ${twin.policy.metadata.name}. Give each its own address.`;
        // Two VLANs may be segments that never meet.
        fault(twin.vlan === own.vlan ? 'certain' : 'assumption', message);
      } else if (selected.size === 1) {
        kept ??= keptAddresses(hosts);
        const holder = kept.get(id)?.find((node) => !selected.has(node));
        if (holder) fault('report', `Node ${holder.name} has ${address} already, and keeps it. Choose a free address.`);
      } else if (!isForOne) {
        fault('assumption', `Every node that this policy selects gets ${address}. ${perNode}`);
      }
    }
  }
}
