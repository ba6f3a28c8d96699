// What the drawing of the hosts' network, and its text, say of each element.
import type { HostElement } from '../../domain/model/topology.ts';

/** By nmstate's type: its name, and the class that colours it. */
const INTERFACES = new Map<string | undefined, [string, string]>([
  ['ethernet', ['NIC', 'nic']],
  ['infiniband', ['InfiniBand', 'nic']],
  ['bond', ['Bond', 'bond']],
  ['vlan', ['VLAN', 'vlan']],
  ['vxlan', ['VXLAN', 'vlan']],
  ['linux-bridge', ['Linux bridge', 'bridge']],
  ['ovs-bridge', ['OVS bridge', 'bridge']],
  ['ovs-interface', ['OVS port', 'bridge']],
  ['vrf', ['VRF', 'bridge']],
]);

export const PRESENCES: Record<HostElement['presence'], { word: string; meaning: string }> = {
  reported: { word: 'reported', meaning: 'The cluster reported it' },
  wanted: { word: 'wanted', meaning: 'The document wants it, and no report confirms it' },
  leaving: { word: 'to be removed', meaning: 'Reported, and a policy removes it' },
  missing: { word: 'missing', meaning: 'Named, but missing' },
  unknown: { word: 'not reported', meaning: 'Named, and no report tells' },
};

export function kindOf({ role, type }: HostElement): { title: string; style: string } {
  if (role === 'mapping') return { title: 'Bridge mapping', style: 'bridge' };
  if (role === 'attachment') return { title: type ?? '', style: 'attachment' };
  const [title, style] = INTERFACES.get(type) ?? [type ?? 'Interface', 'nic'];
  return { title, style };
}

function mtuOf({ mtu, reportedMtu }: HostElement): string | undefined {
  if (reportedMtu && mtu && mtu !== reportedMtu) return `MTU ${reportedMtu} → ${mtu}`;
  return (mtu ?? reportedMtu) ? `MTU ${mtu ?? reportedMtu}` : undefined;
}

/** A VLAN's id goes in its title, which keeps a long row of them small. */
export function describe(element: HostElement): { title: string; facts: string[] } {
  const { title } = kindOf(element);
  const numbered = element.details.find((detail) => detail.startsWith(`${title} `));
  const facts = [...element.details.filter((detail) => detail !== numbered), mtuOf(element)];
  return { title: numbered ?? title, facts: facts.flatMap((fact) => fact || []) };
}

/** One element as a sentence, for a screen reader. */
export function inText(element: HostElement, all: readonly HostElement[]): string {
  const { title, facts } = describe(element);
  const lowers = element.on.map(
    ({ element: lower, reported }) => `${all[lower]?.name}${reported ? '' : ' (link not reported)'}`,
  );
  return [
    `${title} ${element.name}: ${[PRESENCES[element.presence].word, ...facts].join(', ').replaceAll(' → ', ' now, to be ')}.`,
    ...(lowers.length > 0 ? [`On ${lowers.join(', ')}.`] : []),
    ...element.findings.map((index) => `See finding ${index + 1}.`),
  ].join(' ');
}
