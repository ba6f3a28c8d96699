// The ranges beside those of pods and services: OVN-Kubernetes' internal subnets, the hybrid overlay's ranges, and the
// machine networks and virtual addresses around the cluster.
import { ADDRESS_BITS, addressCount, asRange, type Cidr, type Family } from '../../addresses/cidr.ts';
import { listAt, objectAt, textAt, textsAt } from '../../json/value.ts';
import { platformOf, platformsWhere, traitsOfPlatform } from '../../platforms/traits.ts';
import { IP_FAMILIES, type Parsed, type PodRange, parsed, podRange, type Range, range } from './ranges.ts';
import { nodeSubnetCount, OVN_PATH, type Spec } from './spec.ts';

export const PURPOSES = ['join', 'transit', 'masquerade'] as const;
type Purpose = (typeof PURPOSES)[number];

export interface InternalSubnet extends Range {
  purpose: Purpose;
  /** The family that the field is for. The schema lets `v4InternalSubnet` and `v6InternalSubnet` hold either. */
  family: Family;
}

/** How many addresses of a join or transit subnet no node gets. */
const RESERVED_ADDRESSES = { 4: 4n, 6: 3n };

export function subnetField(purpose: Purpose, family: Family): string[] {
  if (purpose === 'masquerade') return ['gatewayConfig', `ipv${family}`, 'internalMasqueradeSubnet'];
  return [`ipv${family}`, purpose === 'join' ? 'internalJoinSubnet' : 'internalTransitSwitchSubnet'];
}

/** Returns the older name of the join subnet's field. */
export function joinAlias(family: Family): string {
  return `v${family}InternalSubnet`;
}

const SUBNET_FIELDS = PURPOSES.flatMap((purpose) =>
  IP_FAMILIES.map((family) => ({
    purpose,
    family,
    candidates: [subnetField(purpose, family), ...(purpose === 'join' ? [[joinAlias(family)]] : [])],
  })),
);

/** Returns the internal subnets that the spec sets, without the defaults. */
export function explicitSubnets({ ovn }: Spec): InternalSubnet[] {
  return SUBNET_FIELDS.flatMap(({ purpose, family, candidates }) => {
    const field = candidates.find((keys) => textAt(ovn, ...keys));
    if (!field) return [];
    return { ...range(`${purpose} subnet`, `${OVN_PATH}.${field.join('.')}`, textAt(ovn, ...field)), purpose, family };
  });
}

/** If a subnet lacks an address for each possible node, returns the number of nodes and a prefix length that fits. */
export function shortfall(spec: Spec, purpose: Purpose, cidr: Cidr): { nodes: bigint; fits: number } | undefined {
  const nodes = purpose === 'masquerade' ? undefined : nodeSubnetCount(spec, cidr.family);
  if (nodes === undefined) return undefined;
  const needed = nodes + RESERVED_ADDRESSES[cidr.family];
  if (addressCount(cidr) >= needed) return undefined;
  return { nodes, fits: ADDRESS_BITS[cidr.family] - (needed - 1n).toString(2).length };
}

const MACHINE_NETWORK_FIELDS = [
  ['addressing', 'machineNetwork'],
  ...platformsWhere((traits) => traits.listsMachineNetworks)
    .map((type) => traitsOfPlatform(type).key as string)
    .flatMap((platform) => [
      ['infrastructure', 'spec', 'platformSpec', platform, 'machineNetworks'],
      ['infrastructure', 'status', 'platformStatus', platform, 'machineNetworks'],
    ]),
];

/** Returns the nodes' own networks without repeats, from every field of a document or report that can state them. */
export function machineRanges(document: unknown): Range[] {
  const byText = new Map<string, Range>();
  for (const keys of MACHINE_NETWORK_FIELDS) {
    for (const [i, text] of listAt(document, ...keys)?.entries() ?? []) {
      const machine = range('machine network', `${keys.join('.')}[${i}]`, text);
      if (!byText.has(machine.text)) byText.set(machine.text, machine);
    }
  }
  return [...byText.values()];
}

export const AVOIDED = 'range to avoid';

export function avoidedRanges(document: unknown): Range[] {
  return textsAt(document, 'addressing', 'avoid').map((text, i) => range(AVOIDED, `addressing.avoid[${i}]`, text));
}

/** `isOnNodes` is false behind a load balancer of the user's own, which may stand anywhere. */
type VirtualAddress = Parsed & { isOnNodes: boolean };

const ADDRESS_FIELDS = { apiServerInternalIP: 'API address', ingressIP: 'ingress address' };

/** Returns the addresses of the API and of ingress without repeats, from the spec and the status. */
export function virtualAddresses(document: unknown): VirtualAddress[] {
  const { key } = traitsOfPlatform(platformOf(objectAt(document, 'infrastructure')));
  if (!key) return [];
  const status = ['infrastructure', 'status', 'platformStatus', key];
  const isOnNodes = textAt(document, ...status, 'loadBalancer', 'type') !== 'UserManaged';
  const found = new Map<string, VirtualAddress>();
  for (const keys of [['infrastructure', 'spec', 'platformSpec', key], status]) {
    for (const [field, label] of Object.entries(ADDRESS_FIELDS)) {
      const listed = textsAt(document, ...keys, `${field}s`).map((text, i) => [`${field}s[${i}]`, text] as const);
      for (const [place, text = ''] of [...listed, [field, textAt(document, ...keys, field)]]) {
        const [address] = parsed([range(label, `${keys.join('.')}.${place}`, asRange(text))]);
        if (address && !found.has(label + text)) found.set(label + text, { ...address, text, isOnNodes });
      }
    }
  }
  return [...found.values()];
}

export function hybridRanges({ ovn }: Spec): PodRange[] {
  return (listAt(ovn, 'hybridOverlayConfig', 'hybridClusterNetwork') ?? []).map((entry, i) =>
    podRange('hybrid overlay range', `${OVN_PATH}.hybridOverlayConfig.hybridClusterNetwork[${i}]`, entry),
  );
}
