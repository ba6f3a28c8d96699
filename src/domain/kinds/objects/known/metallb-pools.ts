// MetalLB's pools, and the advertisements that announce them: what its webhooks refuse, and what it skips in silence.

import { ADDRESS_BITS, isAddress, type Span } from '../../../addresses/cidr.ts';
import {
  blocksOf,
  firstOverlap,
  formatSpan,
  inAddressOrder,
  parseSpan,
  parseSpans,
  without,
} from '../../../addresses/spans.ts';
import { type AddressUse, usesAt } from '../../../addresses/use.ts';
import type { KubeObject } from '../../../cluster/document.ts';
import { readSelector, selectorsMeet, selectsLabels } from '../../../cluster/label-selector.ts';
import { groupOf, objectsIn } from '../../../cluster/object-list.ts';
import { quote, someOf, suggestion } from '../../../findings/wording.ts';
import { memoised } from '../../../json/shared.ts';
import { integerAt, listAt, objectsAt, sortedKeys, textAt, textsAt } from '../../../json/value.ts';
import type { CheckContext, Consequence, Note, ObjectKind, SetCheck } from '../declaration.ts';

export const METALLB = 'metallb.io';
export const ADVERTISEMENTS = ['L2Advertisement', 'BGPAdvertisement'];
const AGGREGATION = { 4: 'aggregationLength', 6: 'aggregationLengthV6' } as const;
/** Selectors are compared in pairs, so the check of a long list stops here. */
const MOST_SELECTORS = 8;
const UNIQUE_LISTS = [
  ...['ipAddressPools', 'ipAddressPoolSelectors', 'nodeSelectors', 'peers', 'communities'].map((key) => ['spec', key]),
  ...['namespaces', 'namespaceSelectors', 'serviceSelectors'].map((key) => ['spec', 'serviceAllocation', key]),
];

export const metalLbObjects = (objects: readonly KubeObject[], ...kinds: string[]): KubeObject[] =>
  ofMetalLb(objects).filter((object) => kinds.includes(object.kind));

const ofMetalLb = memoised((objects: readonly KubeObject[]) => objects.filter((object) => groupOf(object) === METALLB));

export const poolAddresses = (pool: KubeObject): AddressUse[] => usesAt(pool, 'load-balancer', 'spec', 'addresses');

/** Each changed pool is compared with all the others, which would otherwise be parsed again for each. */
const parsed = new WeakMap<KubeObject, Span[]>();

function spansOf(pool: KubeObject): Span[] {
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

/** Whether two advertisements or peers are for one node. No selector means every node. */
export function shareNodes(a: KubeObject, b: KubeObject): boolean {
  const [ofA = [], ofB = []] = [a, b].map((each) =>
    objectsAt(each, 'spec', 'nodeSelectors').slice(0, MOST_SELECTORS).map(readSelector),
  );
  return ofA.length === 0 || ofB.length === 0 || ofA.some((one) => ofB.some((other) => selectorsMeet(one, other)));
}

/** What the webhooks ask of each of MetalLB's objects. */
export function checkAdmission(object: KubeObject, note: Note, { document }: CheckContext): void {
  const all = objectsIn(document);
  const [home] = [
    ...metalLbObjects(all, 'MetalLB'),
    ...metalLbObjects(all, 'IPAddressPool', 'BGPPeer', ...ADVERTISEMENTS),
  ];
  const [own, wanted] = [object.metadata.namespace, home?.metadata.namespace];
  if (own && wanted && own !== wanted) {
    const message = `${home?.kind} ${home?.metadata.name} is in ${wanted}, and MetalLB takes objects only in the namespace where it runs. Put both there.`;
    note('errors', 'metallb-config', ['metadata', 'namespace'], message);
  }
  for (const path of UNIQUE_LISTS) {
    const entries = (listAt(object, ...path) ?? []).map((entry) => JSON.stringify(sortedKeys(entry)));
    if (new Set(entries).size < entries.length)
      note('errors', 'metallb-config', path, 'MetalLB refuses a list that has an entry twice. Remove the second.');
  }
}

export function checkPool(pool: KubeObject, note: Note, context: CheckContext): void {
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

export const checkAnnounced: SetCheck = (pools, noteOn, { document }) => {
  const advertisements = metalLbObjects(objectsIn(document), ...ADVERTISEMENTS);
  const announced = new Set(advertisements.flatMap((each) => announcedBy(each, pools)));
  const message =
    'No advertisement of the document covers this pool, so its Services get addresses that nobody announces. Name it in an L2Advertisement or a BGPAdvertisement, unless the cluster has one from elsewhere.';
  for (const pool of pools.filter((each) => !announced.has(each)))
    noteOn(pool)('warnings', 'metallb-unannounced', [], message);
};

const SKIPPED = 'MetalLB skips a name that it does not know';
const STALE = 'MetalLB takes no further change while that is missing';
/** The fields that name other objects, and what follows from a name that MetalLB lacks. */
const NAMING_FIELDS = [
  ['ipAddressPools', 'IPAddressPool', SKIPPED],
  ['peers', 'BGPPeer', SKIPPED],
  ['bfdProfile', 'BFDProfile', STALE],
  ['communities', 'Community', STALE],
] as const;

/** A document with none of a kind leaves that kind to someone else, so only one that has some can lack a name. */
export function checkNames(object: KubeObject, note: Note, { document }: CheckContext): void {
  for (const [field, kind, result] of NAMING_FIELDS) {
    const known = metalLbObjects(objectsIn(document), kind)
      .flatMap((each): unknown[] => (kind === 'Community' ? objectsAt(each, 'spec', 'communities') : [each.metadata]))
      .flatMap((each) => textAt(each, 'name') ?? []);
    // A community with a colon is written as numbers.
    const unknown = [textAt(object, 'spec', field) ?? textsAt(object, 'spec', field)]
      .flat()
      .filter((name) => name && !name.includes(':') && !known.includes(name));
    if (known.length === 0 || unknown[0] === undefined) continue;
    const message = `The document has no ${kind} ${someOf(unknown.map(quote))}, and ${result}. ${suggestion(unknown[0], known)}.`;
    note('warnings', 'metallb-unannounced', ['spec', field], message);
  }
}

export function checkAdvertisement(advertisement: KubeObject, note: Note, context: CheckContext): void {
  checkAdmission(advertisement, note, context);
  checkNames(advertisement, note, context);
  // One that names its peers shows that its author knows of them.
  if (advertisement.kind !== 'BGPAdvertisement' || textsAt(advertisement, 'spec', 'peers').length > 0) return;
  const message =
    'The document has no BGPPeer, so no router hears of these addresses. Add one, or name in peers one that the cluster has from elsewhere.';
  if (metalLbObjects(objectsIn(context.document), 'BGPPeer').length === 0)
    note('warnings', 'metallb-unannounced', [], message);
}

/** A community is an alias, which only the cluster knows, or is written as numbers. */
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

/** By family, the shortest aggregation that each entry allows. For a range, that is the prefix of its widest CIDR. */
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

export const checkBgpAdvertisements: SetCheck = (advertisements, noteOn, { document }) => {
  const pools = metalLbObjects(objectsIn(document), 'IPAddressPool');
  const shortest = new Map(pools.map((pool) => [pool, shortestAggregation(pool)]));
  const announced = new Map(advertisements.map((each) => [each, new Set(announcedBy(each, pools))]));
  for (const [i, advertisement] of advertisements.entries()) {
    const refuse = (field: string, message: string): void =>
      noteOn(advertisement)('errors', 'metallb-config', ['spec', field], message);
    const own = [...(announced.get(advertisement) ?? [])];
    const community = textsAt(advertisement, 'spec', 'communities').find(isMalformedCommunity);
    if (community)
      refuse(
        'communities',
        `${quote(community)} is no community. Write two numbers up to 65535 as in 64500:100, or large:1:2:3, or an alias.`,
      );
    for (const family of [4, 6] as const) {
      const length = aggregationOf(advertisement, family);
      const narrow = own.find((pool) => length < (shortest.get(pool)?.[family] ?? 0));
      if (length > ADDRESS_BITS[family]) refuse(AGGREGATION[family], `Write ${ADDRESS_BITS[family]} or less.`);
      else if (narrow)
        refuse(
          AGGREGATION[family],
          `A /${length} route would cover more than IPAddressPool ${narrow.metadata.name} has. Write ${shortest.get(narrow)?.[family]} or more.`,
        );
    }
    for (const earlier of advertisements.slice(0, i)) {
      const alike = ([4, 6] as const).filter(
        (family) => aggregationOf(earlier, family) === aggregationOf(advertisement, family),
      );
      const pool = own.find(
        (each) => announced.get(earlier)?.has(each) && alike.some((family) => shortest.get(each)?.[family]),
      );
      if (!pool || !preferencesClash(advertisement, earlier)) continue;
      refuse(
        'localPref',
        `BGPAdvertisement ${earlier.metadata.name} sends the same routes of IPAddressPool ${pool.metadata.name} with another localPref. Give them one value, or different peers or nodes.`,
      );
      break;
    }
  }
};

export function ofShrinking(before: KubeObject, after: KubeObject): Consequence | undefined {
  const lost = without(spansOf(before), spansOf(after));
  const message = `Services that have one of ${someOf(lost.map(formatSpan))} lose it, and get another address or none. Restoring the pool need not give them the same ones.`;
  return lost.length > 0 ? { effect: 'none', destroys: true, message } : undefined;
}

export const refusesPool: ObjectKind['refusesChange'] = (pool, _, others) => {
  const own = spansOf(pool);
  const holder = others.find((other) => firstOverlap(own, spansOf(other)));
  const taken = holder && firstOverlap(own, spansOf(holder));
  if (!taken) return undefined;
  const message = `IPAddressPool ${holder.metadata.name} still has ${formatSpan(taken)} when this one is written, so MetalLB refuses it. Keep the addresses in that pool, or take them out of it in an earlier revision.`;
  return { path: ['spec', 'addresses'], message };
};
