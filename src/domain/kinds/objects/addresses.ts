// Collects a cluster's addresses for the model in `addresses/uses.ts`, from its parts, its reported nodes and its
// objects. It checks whether the objects' addresses overlap anything and can be reached, and finds the ranges that the
// cluster announces to the outside, which become claims in its addressing domain.

import { cidrsOf, contains, overlaps, parseSpans, without } from '../../addresses/cidr.ts';
import {
  type AddressUse,
  collisionsAmong,
  DEFAULT_SUBNETS,
  HELD_USES,
  type Use,
  type UsedSpan,
} from '../../addresses/uses.ts';
import type { ClusterDocument, KubeObject, Observed } from '../../cluster/document.ts';
import { groupKindOf, namespacedName, objectsIn } from '../../cluster/object-list.ts';
import { readSelector, selectsLabels } from '../../cluster/selector.ts';
import { clip } from '../../findings/wording.ts';
import { PRIMARY_BRIDGE } from '../../hosts/model.ts';
import { addressTexts, reportedNodes } from '../../hosts/report.ts';
import { memoised, share } from '../../json/shared.ts';
import {
  fieldsOf,
  formatPath,
  type JsonObject,
  listAt,
  MAX_UNCLAIMED,
  objectAt,
  objectsAt,
  textAt,
  textsAt,
} from '../../json/value.ts';
import type { ClaimKind } from '../../model/constants.ts';
import { joinAlias, PURPOSES, subnetField } from '../network/subnets.ts';
import type { CheckContext, NoteOn, SetCheck } from './declaration.ts';
import { declarationOf, pathOf } from './known/index.ts';
import { metalLbObjects } from './known/metallb.ts';
import { announcedBy } from './known/metallb-pools.ts';

/** Each announced CIDR is a row in the store. */
const MAX_ANNOUNCED = 2000;
/** A list of subnets may share one list of exclusions. To bound the work, only this many such subnets are read. */
const MOST_SHARING = 8;

const NOUNS: Record<AddressUse['use'], string> = {
  host: 'address',
  router: 'router',
  attachment: 'range',
  overlay: 'subnet',
  'overlay-join': 'join subnet',
  'load-balancer': 'range',
  egress: 'address',
};

type Parts = Pick<ClusterDocument | Observed, 'network' | 'operatorNetwork' | 'infrastructure'>;

function used(use: Use, texts: string[], words: (text: string) => string, more?: Partial<UsedSpan>): UsedSpan[] {
  return texts.flatMap((text) => parseSpans([text]).map((span) => ({ use, words: words(text), ...span, ...more })));
}

/** An address with a prefix length gives two spans: the node's own address, and the subnet around it. */
function hostAddress(text: string, words: (address: string) => string): UsedSpan[] {
  return [...used('host', text.split('/', 1), words), ...used('subnet', [text], () => `the subnet of ${words(text)}`)];
}

const ovnConfigOf = (parts: Parts | undefined): JsonObject | undefined =>
  objectAt(parts, 'operatorNetwork', 'spec', 'defaultNetwork', 'ovnKubernetesConfig');

const networkEntries = (parts: Parts | undefined, key: string): string[] =>
  (listAt(parts, 'network', 'spec', key) ?? listAt(parts, 'operatorNetwork', 'spec', key) ?? []).flatMap(
    (entry) => textAt(entry) ?? textAt(entry, 'cidr') ?? [],
  );

/** Returns the platform's settings from both the spec and the status of Infrastructure. */
const platformSettings = (parts: Parts | undefined): unknown[] =>
  [
    objectAt(parts, 'infrastructure', 'spec', 'platformSpec'),
    objectAt(parts, 'infrastructure', 'status', 'platformStatus'),
  ].flatMap((section) => Object.values(fieldsOf(section)));

const platformEntries = (parts: Parts | undefined, ...keys: string[]): string[] => [
  ...new Set(
    platformSettings(parts).flatMap((settings) =>
      keys.flatMap((key) => textAt(settings, key) ?? textsAt(settings, key)),
    ),
  ),
];

const INTERNAL_SUBNETS = PURPOSES.flatMap((purpose) =>
  ([4, 6] as const).map((family) => ({
    purpose,
    fields: [subnetField(purpose, family), ...(purpose === 'join' ? [[joinAlias(family)]] : [])],
    byDefault: share(
      used(purpose, [DEFAULT_SUBNETS[purpose][family]], (text) => `the default ${purpose} subnet ${text}`, {
        isUnstated: true,
      }),
    ),
  })),
);

function partAddresses(document: ClusterDocument, live: Observed | undefined): UsedSpan[] {
  const statedOrReported = (
    use: Use,
    noun: string,
    read: (parts: Parts | undefined) => string[],
    more?: Partial<UsedSpan>,
  ): UsedSpan[] => {
    const isUnstated = read(document).length === 0;
    return used(use, read(isUnstated ? live : document), (text) => `the ${noun} ${text}`, { isUnstated, ...more });
  };
  const internal = INTERNAL_SUBNETS.flatMap(({ purpose, fields, byDefault }) => {
    const read = (parts: Parts | undefined): string[] => {
      const config = ovnConfigOf(parts);
      return config ? fields.flatMap((field) => textAt(config, ...field) ?? []) : [];
    };
    const chosen = statedOrReported(purpose, `${purpose} subnet`, read);
    return chosen.length > 0 ? chosen : byDefault;
  });
  // With a user-managed load balancer, no node holds the VIPs.
  const admitsLoadBalancer = [document, live]
    .flatMap(platformSettings)
    .some((settings) => textAt(settings, 'loadBalancer', 'type') === 'UserManaged');
  const vips = (noun: string, ...keys: string[]): UsedSpan[] =>
    statedOrReported('vip', noun, (parts) => platformEntries(parts, ...keys), { admitsLoadBalancer });
  const machines = textsAt(document, 'addressing', 'machineNetwork');
  return [
    ...statedOrReported('pod', 'pod network', (parts) => networkEntries(parts, 'clusterNetwork')),
    ...statedOrReported('service', 'service network', (parts) => networkEntries(parts, 'serviceNetwork')),
    ...statedOrReported('machine', 'machine network', (parts) =>
      machines.length > 0 ? machines : platformEntries(parts, 'machineNetworks'),
    ),
    ...vips('API VIP', 'apiServerInternalIPs', 'apiServerInternalIP'),
    ...vips('ingress VIP', 'ingressIPs', 'ingressIP'),
    ...used('avoided', textsAt(document, 'addressing', 'avoid'), (text) => `${text} of addressing.avoid`),
    ...internal,
  ];
}

/** `restated` names the interfaces whose addresses a policy replaces, so their reported addresses do not count. */
function nodeAddresses(live: Observed | undefined, restated: ReadonlySet<unknown>): UsedSpan[] {
  const nodes = reportedNodes(live) ?? [];
  // On a single node, MetalLB and the node answer for an address from the same interface.
  const admitsLoadBalancer = nodes.length === 1 && !live?.hosts?.omitted;
  return nodes.flatMap(({ name, ips, network }) => {
    const interfaces = objectsAt(network, 'interfaces').filter((entry) => !restated.has(entry.name));
    // OVN-Kubernetes puts an egress address on a secondary interface as a /32 or /128.
    const statics = interfaces.flatMap(addressTexts).filter((text) => !/^[\d.]+\/32$|\/128$/.test(text));
    const words = (text: string): string => `${text} of node ${name}`;
    const all = [...used('node', ips, words), ...statics.flatMap((text) => hostAddress(text, words))];
    return all.map((each) => ({ isUnstated: true, admitsLoadBalancer, ...each }));
  });
}

const restatedIn = memoised((objects: unknown): ReadonlySet<unknown> => {
  const interfaces = objectsAt(objects).flatMap((object) => objectsAt(object, 'spec', 'desiredState', 'interfaces'));
  return new Set(
    interfaces.filter((entry) => entry.ipv4 || entry.ipv6 || entry.state === 'absent').map(({ name }) => name),
  );
});

/** Returns the addresses that a cluster has apart from those of its objects. */
export function clusterAddresses(document: ClusterDocument, live?: Observed): UsedSpan[] {
  return [...partAddresses(document, live), ...nodeAddresses(live, restatedIn(document.objects))];
}

export const objectAddresses = memoised((object: KubeObject): UsedSpan[] => {
  const kind = declarationOf(object);
  const uses = kind?.addresses?.(object) ?? [];
  const attachment = uses.length > 0 ? kind?.attachments?.(object)[0] : undefined;
  const segment = attachment?.localnet && `${attachment.localnet} ${attachment.vlan ?? 0}`;
  const sharing = new Map<string[], number>();
  return uses.flatMap(({ use, text, except = [], path }) => {
    sharing.set(except, (sharing.get(except) ?? 0) + 1);
    if (except.length > 0 && (sharing.get(except) ?? 0) > MOST_SHARING) return [];
    const words = (shown: string): string =>
      `the ${NOUNS[use]} ${clip(shown)} of ${object.kind} ${namespacedName(object)}`;
    const spans =
      use === 'host'
        ? hostAddress(text, words)
        : without(parseSpans([text]), parseSpans(except)).map((span) => ({ ...span, use, words: words(text) }));
    return spans.map((span) => ({ ...span, segment, owner: { object, text: clip(text), path } }));
  });
});

/** Returns what a new block must not overlap, apart from claimed ranges. The document may be unchecked. */
export function addressesToAvoid(document: unknown): string[] {
  const uses: Use[] = [...HELD_USES, 'join', 'transit', 'masquerade', 'avoided'];
  return [...clusterAddresses(fieldsOf(document)), ...objectsIn(document).flatMap(objectAddresses)]
    .filter(({ use }) => uses.includes(use))
    .flatMap(cidrsOf);
}

interface AnnouncedRange {
  cidr: string;
  kind: ClaimKind;
  path: string;
  object: KubeObject;
}

/** Whether BGP advertises an overlay's subnets in the default VRF. Other overlays cannot be reached from outside. */
function isAdvertised(network: KubeObject, objects: readonly KubeObject[]): boolean {
  return objects
    .filter((each) => groupKindOf(each) === 'RouteAdvertisements.k8s.ovn.org')
    .filter((each) => textsAt(each, 'spec', 'advertisements').includes('PodNetwork'))
    .filter((each) => (textAt(each, 'spec', 'targetVRF') ?? 'default') === 'default')
    .flatMap((each) => objectsAt(each, 'spec', 'networkSelectors'))
    .map((each) => objectAt(each, 'clusterUserDefinedNetworkSelector', 'networkSelector'))
    .some((selector) => selector && selectsLabels(readSelector(selector), network.metadata.labels));
}

/** Returns the kind of claim for each use of addresses that this object makes reachable from outside. */
function claimKindsOf(object: KubeObject, objects: KubeObject[]): Partial<Record<Use, ClaimKind>> {
  if (object.kind === 'IPAddressPool') return { 'load-balancer': 'load-balancer' };
  if (object.kind === 'EgressIP') return { egress: 'egress' };
  if (object.kind !== 'ClusterUserDefinedNetwork') return {};
  return { attachment: 'user-network', ...(isAdvertised(object, objects) && { overlay: 'user-network' }) };
}

/** The document may be unchecked. The list stops at one more than `MAX_ANNOUNCED`. */
export function announcedRanges(document: unknown): AnnouncedRange[] {
  const objects = objectsIn(document);
  const unclaimed = parseSpans(textsAt(document, 'addressing', 'unclaimed').slice(0, MAX_UNCLAIMED));
  const ranges = new Map<string, AnnouncedRange>();
  for (const object of objects) {
    const kinds = claimKindsOf(object, objects);
    if (Object.keys(kinds).length === 0) continue;
    for (const { use, text, except = [], path: within } of declarationOf(object)?.addresses?.(object) ?? []) {
      const kind = kinds[use];
      if (!kind) continue;
      const path = formatPath([pathOf(object), ...within]);
      for (const span of without(parseSpans([text]), [...parseSpans(except), ...unclaimed])) {
        for (const cidr of cidrsOf(span)) {
          ranges.set(`${kind} ${cidr}`, { cidr, kind, path, object });
          if (ranges.size > MAX_ANNOUNCED) return [...ranges.values()];
        }
      }
    }
  }
  return [...ranges.values()];
}

function checkCollisions(spans: readonly UsedSpan[], noteOn: NoteOn): void {
  const noted = new Set<string>();
  for (const { first, second, exclusion } of collisionsAmong(spans)) {
    // A range's exclusions cut it into several spans, which may all overlap the same thing.
    const pair = `${first.words} ${second.words}`;
    if (!first.owner || noted.has(pair)) continue;
    noted.add(pair);
    const { object, text, path } = first.owner;
    const { outcome, advice } = exclusion;
    // A default or a reported address can change without a write, so that overlap is a hazard, which can be waived.
    const isHazard = outcome === 'harmful' || (outcome === 'refused' && second.isUnstated);
    const rule = isHazard ? 'hazard-address-overlap' : 'address-overlap';
    const message = `${text} overlaps ${second.words}. ${advice}`;
    noteOn(object)(outcome === 'likely' ? 'warnings' : 'errors', rule, path, message, `${text} ${second.words}`);
  }
}

const turnsForwardingOn = memoised(
  (object: KubeObject): boolean =>
    ['MachineConfig', 'Tuned', 'NodeNetworkConfigurationPolicy'].includes(object.kind) &&
    /\/sysctl\.|\.forwarding|ip_forward|"forwarding":true/.test(JSON.stringify(object)),
);

/** Since 4.14 a node forwards only on br-ex, unless OVN-Kubernetes or a sysctl says otherwise. */
function mayForward(objects: readonly KubeObject[], { document, live }: CheckContext): boolean {
  const [stated, reported] = [document, live].map((parts) =>
    textAt(ovnConfigOf(parts), 'gatewayConfig', 'ipForwarding'),
  );
  return (stated ?? reported) === 'Global' || objects.some(turnsForwardingOn);
}

/** The hub sees only part of the hosts' network, so an address that seems unreachable gives only a warning. */
function checkReachable(
  spans: UsedSpan[],
  objects: readonly KubeObject[],
  noteOn: NoteOn,
  context: CheckContext,
): void {
  const ofUse = (use: Use): UsedSpan[] => spans.filter((span) => span.use === use);
  const [machines, subnets] = [ofUse('machine'), without(ofUse('subnet'), [])];
  const families = new Set([...ofUse('pod'), ...ofUse('service')].map(({ family }) => family));
  const pools = metalLbObjects(objects, 'IPAddressPool');
  const onSecondary = new Set(
    metalLbObjects(objects, 'L2Advertisement').flatMap((advertisement) => {
      const interfaces = textsAt(advertisement, 'spec', 'interfaces');
      return interfaces.length > 0 && !interfaces.includes(PRIMARY_BRIDGE) ? announcedBy(advertisement, pools) : [];
    }),
  );
  const announced = [...ofUse('load-balancer'), ...ofUse('egress')];
  const forwards = announced.length > 0 && mayForward(objects, context);
  const isOfClusterFamily = ({ family }: UsedSpan): boolean => families.size === 0 || families.has(family);
  const usable = new Set(announced.filter(isOfClusterFamily).map(({ owner }) => owner?.object));
  const faultOf = (entry: UsedSpan, owner: KubeObject): string | undefined => {
    const isEgress = entry.use === 'egress';
    if (!isOfClusterFamily(entry))
      return isEgress || !usable.has(owner)
        ? `is IPv${entry.family}, which the cluster's network lacks. Use the cluster's own family.`
        : undefined;
    if (!machines.some(({ family }) => family === entry.family) || machines.some((network) => overlaps(network, entry)))
      return undefined;
    const isOnSubnet = subnets.some((subnet) => contains(subnet, entry));
    if (isEgress && !isOnSubnet)
      return `is neither in ${machines[0]?.words} nor in a static subnet of the nodes, so no node can take it. Pick an address of one, unless the nodes have its subnet by DHCP.`;
    if (forwards || !(isOnSubnet || onSecondary.has(owner))) return undefined;
    return 'is on a secondary interface, where the nodes do not forward. Set gatewayConfig.ipForwarding to Global in operatorNetwork, or turn forwarding on for that interface with a sysctl.';
  };
  const faulty = new Set<KubeObject>();
  for (const span of announced.slice(0, MAX_ANNOUNCED)) {
    const { owner } = span;
    const fault = owner && !faulty.has(owner.object) && faultOf(span, owner.object);
    if (!fault) continue;
    faulty.add(owner.object);
    noteOn(owner.object)('warnings', 'address-unreachable', owner.path, `${owner.text} ${fault}`, owner.text);
  }
}

export const checkObjectAddresses: SetCheck = (objects, noteOn, context) => {
  const { document, live } = context;
  const stated = objects.flatMap(objectAddresses);
  if (stated.length === 0) return;
  const spans = [...clusterAddresses(document, live), ...stated];
  checkCollisions(spans, noteOn);
  checkReachable(spans, objects, noteOn, context);
  const excess = document.addressing?.domain && announcedRanges(document)[MAX_ANNOUNCED];
  if (!excess) return;
  const message = `A cluster of an addressing domain may announce ${MAX_ANNOUNCED} CIDRs, and a range counts as the CIDRs that make it up. Use fewer and wider ones.`;
  noteOn(excess.object)('errors', 'address-limit', [], message);
};
