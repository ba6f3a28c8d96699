// The model of a cluster's addresses. Every address or range in a cluster has a use: pod network, VIP, load balancer
// and so on. Each kind of object declares the addresses that it states, and the cluster's parts and its agent's report
// add theirs. One table then says which uses may not overlap. Any pair that the table lacks may overlap.

import { listAt, type Path } from '../json/value.ts';
import type { KubeObject } from '../model/objects.ts';
import { type AddressSpan, contains, inAddressOrder, isAddress } from './cidr.ts';

/** The ranges that OVN-Kubernetes keeps for itself, unless the Network spec names others. */
export const DEFAULT_SUBNETS = {
  join: { 4: '100.64.0.0/16', 6: 'fd98::/64' },
  transit: { 4: '100.88.0.0/16', 6: 'fd97::/64' },
  masquerade: { 4: '169.254.0.0/17', 6: 'fd69::/112' },
} as const;

/** A cluster installed before 4.17 keeps these through every upgrade. */
export const OLD_MASQUERADE_SUBNETS = { 4: '169.254.169.0/29', 6: 'fd69::/125' } as const;

export const USER_DEFINED_JOIN_SUBNETS = { 4: '100.65.0.0/16', 6: 'fd99::/64' } as const;

export const DEFAULT_INTERNAL_SUBNETS: string[] = [
  ...Object.values(DEFAULT_SUBNETS),
  OLD_MASQUERADE_SUBNETS,
  USER_DEFINED_JOIN_SUBNETS,
].flatMap((subnets) => Object.values(subnets));

/** An address or a range that an object states, and what it is for. */
export interface AddressUse {
  /**
   * - `host`: a static address of a node's interface, with its prefix length
   * - `router`: a next hop, a gateway or a BGP peer
   * - `attachment`: handed to pods on a physical segment
   * - `overlay`: an OVN network of its own, which the nodes do not route
   * - `overlay-join`: what connects a primary overlay to the nodes' gateways
   */
  use: 'host' | 'router' | 'attachment' | 'overlay' | 'overlay-join' | 'load-balancer' | 'egress';
  /** An address, a CIDR, or `FIRST-LAST`. */
  text: string;
  /** The parts of the range that are not handed out, in the same forms as `text`. */
  except?: string[];
  /** The field that states it, within the object. */
  path: Path;
}

/** Returns one use for each text in the object's list at `path`. */
export function usesAt(object: unknown, use: AddressUse['use'], ...path: string[]): AddressUse[] {
  return (listAt(object, ...path) ?? []).flatMap((text, i) =>
    typeof text === 'string' ? { use, text, path: [...path, i] } : [],
  );
}

/** A next hop of all zeros is no router: it means that the destination is on the link itself. */
export const isRouterAddress = (text: string): boolean => isAddress(text) && !/^[0:.]+$/.test(text);

/** `node` is a node's primary address, and `subnet` is the network around one of a node's static addresses. */
export type Use =
  | AddressUse['use']
  | 'pod'
  | 'service'
  | 'machine'
  | 'avoided'
  | 'subnet'
  | 'node'
  | 'vip'
  | keyof typeof DEFAULT_SUBNETS;

export interface UsedSpan extends AddressSpan {
  use: Use;
  /** Names the span in a message, as in `the pod network 10.128.0.0/14`. */
  words: string;
  /** The span is a default or comes from the agent's report, and the document does not state it. */
  isUnstated?: boolean;
  /** MetalLB is meant to serve this address, or can do so without harm. */
  admitsLoadBalancer?: boolean;
  /** The object that states the span, with the text and the field that state it. Absent for the cluster's own spans. */
  owner?: { object: KubeObject; text: string; path: Path };
  /** The bridge mapping and VLAN of a localnet attachment. */
  segment?: string;
}

interface Exclusion {
  /** The finding goes on the first of the two uses, which is always one that an object states. */
  between: [Use[], Use[]];
  /**
   * - `refused`: a webhook or a controller refuses the overlap
   * - `harmful`: the cluster accepts it, and it breaks something
   * - `likely`: it is probably harmful, but that depends on what the hub cannot see
   */
  outcome: 'refused' | 'harmful' | 'likely';
  /** What happens, and the fix. */
  advice: string;
  onlyIf?(first: UsedSpan, second: UsedSpan): boolean;
}

const ANNOUNCED: Use[] = ['load-balancer', 'egress'];
const OVERLAYS: Use[] = ['overlay', 'overlay-join'];
const INTERNAL: Use[] = ['pod', 'service', 'join', 'transit'];
/** Single addresses that some machine answers for. */
export const HELD_USES: Use[] = ['vip', 'node', 'host', 'router'];

/** Drops the network's ends and its router's usual places. A pool without those still covers every node. */
const hostsOf = ({ family, first, last }: AddressSpan): AddressSpan => ({ family, first: first + 2n, last: last - 2n });

/** NetworkAttachmentDefinitions share one allocator, but each ClusterUserDefinedNetwork has its own. */
const allocateApart = (a: UsedSpan, b: UsedSpan): boolean =>
  a.owner?.object !== b.owner?.object &&
  a.segment !== undefined &&
  a.segment === b.segment &&
  [a, b].some(({ owner }) => owner?.object.kind === 'ClusterUserDefinedNetwork');

const EXCLUSIONS: Exclusion[] = [
  {
    between: [['load-balancer'], ['load-balancer']],
    outcome: 'refused',
    advice: 'MetalLB refuses that. Keep each address in one entry of one pool.',
  },
  {
    between: [['load-balancer'], ['machine']],
    onlyIf: (pool, network) => network.last - network.first > 4n && contains(pool, hostsOf(network)),
    outcome: 'harmful',
    advice:
      "It takes the whole network, so a Service can get a node's address. Narrow the pool to addresses that nothing else has.",
  },
  {
    between: [['load-balancer'], HELD_USES],
    onlyIf: (_, held) => !held.admitsLoadBalancer,
    outcome: 'harmful',
    advice: 'A Service can get that address, and two machines then answer for it. Leave it out of the pool.',
  },
  {
    between: [['egress'], [...HELD_USES, 'egress']],
    outcome: 'harmful',
    advice: 'An address that is in use is never assigned, or is taken from its holder. Pick a free one.',
  },
  {
    between: [['egress'], ['load-balancer']],
    outcome: 'harmful',
    advice: 'A Service can get it too, and two nodes then answer for it. Pick an address outside the pool.',
  },
  {
    between: [ANNOUNCED, ['attachment']],
    outcome: 'harmful',
    advice: 'A pod can get the same address. Narrow one of the two, or exclude it there.',
  },
  {
    between: [ANNOUNCED, [...INTERNAL, 'masquerade']],
    outcome: 'harmful',
    advice: 'The cluster routes that range within itself. Pick addresses of a network outside it.',
  },
  {
    between: [['subnet'], INTERNAL],
    outcome: 'likely',
    advice: 'Unless the interface is in a VRF, the node then has two routes to those addresses. Move the subnet.',
  },
  {
    between: [['host'], ['vip']],
    onlyIf: (_, vip) => !vip.admitsLoadBalancer,
    outcome: 'harmful',
    advice: 'The VIP moves between nodes, so two would answer for it. Pick a free address.',
  },
  {
    between: [['attachment'], [...HELD_USES, ...INTERNAL]],
    outcome: 'likely',
    advice:
      'A pod can get an address that is in use there. Unless the two are kept apart, narrow the range or exclude it.',
  },
  {
    between: [['attachment'], ['attachment']],
    onlyIf: allocateApart,
    outcome: 'harmful',
    advice: 'Both hand out addresses on one segment, and neither knows of the other. Exclude the range from one.',
  },
  {
    between: [OVERLAYS, ['pod', 'service', 'join', 'masquerade']],
    outcome: 'refused',
    advice: 'OVN-Kubernetes creates no such network. Pick another subnet.',
  },
  {
    between: [['overlay'], ['overlay-join']],
    onlyIf: (subnet, join) => subnet.owner?.object === join.owner?.object,
    outcome: 'refused',
    advice: 'OVN-Kubernetes creates no such network. Pick another subnet, or other joinSubnets.',
  },
  {
    between: [['overlay'], ['machine', 'avoided', 'transit']],
    outcome: 'likely',
    advice:
      'Its pods cannot reach what has those addresses outside the network. Pick another subnet, unless they need not.',
  },
];

const BY_PAIR = new Map(
  EXCLUSIONS.flatMap((exclusion) => {
    const [firsts, seconds] = exclusion.between;
    return firsts.flatMap((first) => seconds.map((second) => [`${first} ${second}`, exclusion] as const));
  }),
);

interface Collision {
  first: UsedSpan;
  second: UsedSpan;
  exclusion: Exclusion;
}

/** A span gets one collision for each use that it overlaps, so a pool over a hundred nodes gives one finding. */
export function collisionsAmong(spans: readonly UsedSpan[]): Collision[] {
  const collisions: Collision[] = [];
  const met = new Map<UsedSpan, Set<Use>>();
  const compare = (first: UsedSpan, second: UsedSpan): boolean => {
    const exclusion = first.owner && BY_PAIR.get(`${first.use} ${second.use}`);
    if (!exclusion || exclusion.onlyIf?.(first, second) === false) return false;
    if (!met.get(first)?.has(second.use)) collisions.push({ first, second, exclusion });
    met.set(first, (met.get(first) ?? new Set<Use>()).add(second.use));
    return true;
  };
  let open: UsedSpan[] = [];
  for (const span of spans.toSorted(inAddressOrder)) {
    open = open.filter(({ family, last }) => family === span.family && last >= span.first);
    for (const earlier of open) if (!compare(span, earlier)) compare(earlier, span);
    // Of one object's spans with one use, keep the span that ends last. It overlaps whatever the others still can.
    const sibling = open.find(({ owner, use }) => owner?.object === span.owner?.object && use === span.use);
    if (!sibling || sibling.last < span.last) open = [...open.filter((each) => each !== sibling), span];
  }
  return collisions;
}
