// MetalLB's address pools, and the advertisements that announce them.

import {
  ADDRESS_BITS,
  type AddressSpan,
  blocksOf,
  firstOverlap,
  formatSpan,
  inAddressOrder,
  isAddress,
  parseSpan,
  parseSpans,
  without,
} from '../../../addresses/cidr.ts';
import { type AddressUse, usesAt } from '../../../addresses/uses.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { objectsIn } from '../../../cluster/object-list.ts';
import { readSelector, selectsLabels } from '../../../cluster/selector.ts';
import { quote, someOf } from '../../../findings/wording.ts';
import { integerAt, objectsAt, textsAt } from '../../../json/value.ts';
import {
  type CheckContext,
  type Consequence,
  type Note,
  type ObjectKind,
  reporter,
  type SetCheck,
} from '../declaration.ts';
import { ADVERTISEMENTS, checkAdmission, checkNames, METALLB_KIND, metalLbObjects, shareNodes } from './metallb.ts';

const AGGREGATION = { 4: 'aggregationLength', 6: 'aggregationLengthV6' } as const;

const poolAddresses = (pool: KubeObject): AddressUse[] => usesAt(pool, 'load-balancer', 'spec', 'addresses');

/** Each changed pool is compared with all the others, so their addresses are parsed only once. */
const parsed = new WeakMap<KubeObject, AddressSpan[]>();

function spansOf(pool: KubeObject): AddressSpan[] {
  const spans = parsed.get(pool) ?? parseSpans(textsAt(pool, 'spec', 'addresses')).sort(inAddressOrder);
  parsed.set(pool, spans);
  return spans;
}

/** An advertisement that names and selects no pool announces them all. */
export function announcedBy(advertisement: KubeObject, pools: readonly KubeObject[]): KubeObject[] {
  const names = new Set(textsAt(advertisement, 'spec', 'ipAddressPools'));
  const selectors = objectsAt(advertisement, 'spec', 'ipAddressPoolSelectors').map(readSelector);
  return pools.filter(
    ({ metadata: { name, labels } }) =>
      names.size + selectors.length === 0 || names.has(name) || selectors.some((each) => selectsLabels(each, labels)),
  );
}

function checkPool(pool: KubeObject, note: Note, context: CheckContext): void {
  checkAdmission(pool, note, context);
  const entries = poolAddresses(pool);
  if (entries.length === 0) note('errors', 'metallb-config', ['spec', 'addresses'], 'A pool needs a CIDR or a range.');
  for (const { text, path } of entries) {
    const message = isAddress(text)
      ? `MetalLB takes no bare address. Write ${text}/${text.includes(':') ? 128 : 32}.`
      : `${quote(text)} is neither a CIDR nor a range. Write it like 192.0.2.0/28, or 192.0.2.10-192.0.2.20 with the lower address first.`;
    if (isAddress(text) || !parseSpan(text)) note('errors', 'metallb-config', path, message);
  }
}

const checkAnnounced: SetCheck = (pools, noteOn, { document }) => {
  const advertisements = metalLbObjects(objectsIn(document), ...ADVERTISEMENTS);
  const announced = new Set(advertisements.flatMap((each) => announcedBy(each, pools)));
  const message =
    'No advertisement of the document covers this pool, so its Services get addresses that nobody announces. Name it in an L2Advertisement or a BGPAdvertisement, unless the cluster has one from elsewhere.';
  for (const pool of pools.filter((each) => !announced.has(each)))
    noteOn(pool)('warnings', 'metallb-unannounced', [], message);
};

function lostAddresses(before: KubeObject, after: KubeObject): Consequence | undefined {
  const lost = without(spansOf(before), spansOf(after));
  const message = `Services that have one of ${someOf(lost.map(formatSpan))} lose it, and get another address or none. Restoring the pool need not give them the same ones.`;
  return lost.length > 0 ? { effect: 'none', destroys: true, message } : undefined;
}

const refusesPool: ObjectKind['refusesChange'] = (pool, _, others) => {
  const own = spansOf(pool);
  const holder = others.find((other) => firstOverlap(own, spansOf(other)));
  const taken = holder && firstOverlap(own, spansOf(holder));
  if (!taken) return undefined;
  const message = `IPAddressPool ${holder.metadata.name} still has ${formatSpan(taken)} when this one is written, so MetalLB refuses it. Keep the addresses in that pool, or take them out of it in an earlier revision.`;
  return { path: ['spec', 'addresses'], message };
};

export const addressPool: ObjectKind = {
  ...METALLB_KIND,
  kind: 'IPAddressPool',
  resource: 'ipaddresspools',
  summary: 'Takes effect live. Shrinking it takes addresses from Services',
  effects: {
    'spec.serviceAllocation': {
      effect: 'none',
      message: 'A Service that the pool no longer admits loses its address.',
    },
    'spec.serviceAllocation.priority': null,
  },
  consequenceOf: lostAddresses,
  onDelete: {
    effect: 'none',
    destroys: true,
    message: 'Its Services lose their addresses, and need not get the same ones from a new pool.',
  },
  numbers: ['spec.serviceAllocation.priority'],
  addresses: poolAddresses,
  check: checkPool,
  checkAll: checkAnnounced,
  refusesChange: refusesPool,
};

function checkAdvertisement(advertisement: KubeObject, note: Note, context: CheckContext): void {
  checkAdmission(advertisement, note, context);
  checkNames(advertisement, note, context);
  // An advertisement that names its peers shows that its author knows where they come from.
  if (advertisement.kind !== 'BGPAdvertisement' || textsAt(advertisement, 'spec', 'peers').length > 0) return;
  const message =
    'The document has no BGPPeer, so no router hears of these addresses. Add one, or name in peers one that the cluster has from elsewhere.';
  if (metalLbObjects(objectsIn(context.document), 'BGPPeer').length === 0)
    note('warnings', 'metallb-unannounced', [], message);
}

/** Checks a community that is written as numbers. Any other is an alias, which only the cluster knows. */
function isMalformedCommunity(text: string): boolean {
  const parts = text.split(':');
  const fits = (numbers: string[], bits: number): boolean =>
    numbers.every((part) => /^\d+$/.test(part) && Number(part) < 2 ** bits);
  return parts.length === 2
    ? !fits(parts, 16)
    : parts.length === 4 && !(parts[0] === 'large' && fits(parts.slice(1), 32));
}

const aggregationOf = (advertisement: KubeObject, family: 4 | 6): number =>
  integerAt(advertisement, 'spec', AGGREGATION[family]) ?? ADDRESS_BITS[family];

/** Returns the shortest aggregation length that the pool allows, by family. For a range, its widest CIDR counts. */
function shortestAggregation(pool: KubeObject): { 4: number; 6: number } {
  const shortest = { 4: 0, 6: 0 };
  for (const span of spansOf(pool))
    shortest[span.family] = Math.max(
      shortest[span.family],
      Math.min(...blocksOf(span).map(({ prefixLength }) => prefixLength)),
    );
  return shortest;
}

/** Whether two advertisements of one pool would send one route to one peer with two preferences. */
function preferencesClash(a: KubeObject, b: KubeObject): boolean {
  const [ofA, ofB] = [textsAt(a, 'spec', 'peers'), new Set(textsAt(b, 'spec', 'peers'))];
  return (
    (integerAt(a, 'spec', 'localPref') ?? 0) !== (integerAt(b, 'spec', 'localPref') ?? 0) &&
    (ofA.length === 0 || ofB.size === 0 || ofA.some((peer) => ofB.has(peer))) &&
    shareNodes(a, b)
  );
}

const checkBgpAdvertisements: SetCheck = (advertisements, noteOn, { document }) => {
  const pools = metalLbObjects(objectsIn(document), 'IPAddressPool');
  const shortest = new Map(pools.map((pool) => [pool, shortestAggregation(pool)]));
  const announced = new Map(advertisements.map((each) => [each, new Set(announcedBy(each, pools))]));
  for (const [i, advertisement] of advertisements.entries()) {
    const refuse = reporter(noteOn(advertisement), 'errors', 'metallb-config', ['spec']);
    const own = [...(announced.get(advertisement) ?? [])];
    const community = textsAt(advertisement, 'spec', 'communities').find(isMalformedCommunity);
    if (community) {
      const message = `${quote(community)} is no community. Write two numbers up to 65535 as in 64500:100, or large:1:2:3, or an alias.`;
      refuse(['communities'], message);
    }
    for (const family of [4, 6] as const) {
      const length = aggregationOf(advertisement, family);
      const narrow = own.find((pool) => length < (shortest.get(pool)?.[family] ?? 0));
      if (length > ADDRESS_BITS[family]) refuse([AGGREGATION[family]], `Write ${ADDRESS_BITS[family]} or less.`);
      else if (narrow) {
        const message = `A /${length} route would cover more than IPAddressPool ${narrow.metadata.name} has. Write ${shortest.get(narrow)?.[family]} or more.`;
        refuse([AGGREGATION[family]], message);
      }
    }
    for (const earlier of advertisements.slice(0, i)) {
      const alike = ([4, 6] as const).filter(
        (family) => aggregationOf(earlier, family) === aggregationOf(advertisement, family),
      );
      const pool = own.find(
        (each) => announced.get(earlier)?.has(each) && alike.some((family) => shortest.get(each)?.[family]),
      );
      if (!pool || !preferencesClash(advertisement, earlier)) continue;
      const message = `BGPAdvertisement ${earlier.metadata.name} sends the same routes of IPAddressPool ${pool.metadata.name} with another localPref. Give them one value, or different peers or nodes.`;
      refuse(['localPref'], message);
      break;
    }
  }
};

const advertisement = {
  ...METALLB_KIND,
  effects: {
    spec: { effect: 'none', message: 'The speakers announce anew. Connections to an address that moves may break.' },
  },
  onDelete: {
    effect: 'none',
    message: 'Services keep their addresses, which are unreachable unless another advertisement covers them.',
  },
  check: checkAdvertisement,
} satisfies Partial<ObjectKind>;

export const l2Advertisement: ObjectKind = {
  ...advertisement,
  kind: 'L2Advertisement',
  resource: 'l2advertisements',
  summary: 'Takes effect live',
};

export const bgpAdvertisement: ObjectKind = {
  ...advertisement,
  kind: 'BGPAdvertisement',
  resource: 'bgpadvertisements',
  summary: 'Takes effect live',
  numbers: ['spec.aggregationLength', 'spec.aggregationLengthV6', 'spec.localPref'],
  checkAll: checkBgpAdvertisements,
};
