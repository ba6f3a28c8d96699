// IP addresses, CIDRs and spans. Text is read as Go reads it, since OpenShift's operators decide what is valid. A span
// is a run of addresses that need not be a CIDR, such as MetalLB's `FIRST-LAST` or a subnet less its exclusions.

import { Address4, Address6 } from 'ip-address';

export type Family = 4 | 6;

/** Consecutive addresses, with both ends included. */
export interface AddressSpan {
  readonly family: Family;
  readonly first: bigint;
  readonly last: bigint;
}

export interface Cidr extends AddressSpan {
  readonly prefixLength: number;
  /** The address as written, which differs from `first` where host bits are set. */
  readonly address: bigint;
  /** The text was `::ffff:a.b.c.d/n`. Go reads that as an IPv4 range, so the other fields describe the IPv4 range. */
  readonly mapped: boolean;
}

export const ADDRESS_BITS = { 4: 32, 6: 128 } as const;
export const MAPPED_PREFIX_LENGTH = 96;

const LONGEST_ADDRESS = 45;
const MEMO_ENTRIES = 4096;
const MEMO_KEY_LENGTH = 64;
const memo = new Map<string, Cidr | undefined>();

/** Accepts what Go's `net.ParseCIDR` does: no white space, zones or padded octets, but a padded prefix length. */
export function parseCidr(text: string): Cidr | undefined {
  if (text.length > MEMO_KEY_LENGTH) return readCidr(text);
  if (memo.has(text)) return memo.get(text);
  // ip-address takes microseconds a parse, and a fleet repeats the same few ranges.
  if (memo.size >= MEMO_ENTRIES) memo.clear();
  const cidr = readCidr(text);
  memo.set(text, cidr);
  return cidr;
}

/** Reads a bare address as the CIDR that holds only that address. */
export function parseAddress(text: string): Cidr | undefined {
  return parseCidr(`${text}/${text.includes(':') ? 128 : 32}`);
}

/** Reads the values that are CIDRs, and skips the others. */
export function parseRanges(texts: readonly unknown[]): Cidr[] {
  return texts.flatMap((text) => (typeof text === 'string' && parseCidr(text)) || []);
}

/** Reads text that is known to be a CIDR, because it passed a check or because Postgres or `formatCidr` wrote it. */
export function toRange(text: string): Cidr {
  return parseCidr(text) as Cidr;
}

/** Accepts what Go's `net.ParseIP` does. */
export function isAddress(text: string): boolean {
  return readAddress(text) !== undefined;
}

export function formatAddress(family: Family, address: bigint): string {
  return (family === 4 ? Address4 : Address6).fromBigInt(address).correctForm();
}

export function formatCidr(family: Family, first: bigint, prefixLength: number): string {
  return `${formatAddress(family, first)}/${prefixLength}`;
}

export function canonical({ family, first, prefixLength }: Cidr): string {
  return formatCidr(family, first, prefixLength);
}

/** Turns an address or a CIDR, as a user typed it, into a canonical CIDR. */
export function asRange(text: string): string | undefined {
  const range = (text.includes('/') ? parseCidr : parseAddress)(text.trim());
  return range && canonical(range);
}

export function overlaps(a: AddressSpan, b: AddressSpan): boolean {
  return a.family === b.family && a.first <= b.last && b.first <= a.last;
}

export function contains(outer: AddressSpan, inner: AddressSpan): boolean {
  return outer.family === inner.family && outer.first <= inner.first && inner.last <= outer.last;
}

export function addressCount(cidr: Cidr): bigint {
  return cidr.last - cidr.first + 1n;
}

function readCidr(text: string): Cidr | undefined {
  const [, addressText = '', lengthText] = /^([^/]+)\/(\d+)$/.exec(text) ?? [];
  const address = readAddress(addressText);
  const family = addressText.includes(':') ? 6 : 4;
  const prefixLength = Number(lengthText);
  if (address === undefined || prefixLength > ADDRESS_BITS[family]) return undefined;
  return family === 6 && prefixLength >= MAPPED_PREFIX_LENGTH && address >> 32n === 0xffffn
    ? masked(4, BigInt.asUintN(32, address), prefixLength - MAPPED_PREFIX_LENGTH, true)
    : masked(family, address, prefixLength, false);
}

function masked(family: Family, address: bigint, prefixLength: number, mapped: boolean): Cidr {
  const hostMask = (1n << BigInt(ADDRESS_BITS[family] - prefixLength)) - 1n;
  return { family, prefixLength, first: address & ~hostMask, last: address | hostMask, address, mapped };
}

function readAddress(text: string): bigint | undefined {
  // ip-address would also take a zone or a prefix length.
  if (text.length > LONGEST_ADDRESS || !/^[\da-f:.]+$/i.test(text)) return undefined;
  try {
    return (text.includes(':') ? new Address6(text) : new Address4(text)).bigInt();
  } catch {
    return undefined;
  }
}

/** Reads an address, a CIDR or `FIRST-LAST`. */
export function parseSpan(text: string): AddressSpan | undefined {
  if (!text.includes('-')) return text.includes('/') ? parseCidr(text) : parseAddress(text);
  const [from, to, ...rest] = text.split('-', 3).map((end) => parseAddress(end.trim()));
  if (!from || !to || rest.length > 0 || from.family !== to.family || from.first > to.first) return undefined;
  return { family: from.family, first: from.first, last: to.first };
}

export const parseSpans = (texts: readonly string[]): AddressSpan[] => texts.flatMap((text) => parseSpan(text) ?? []);

export const inAddressOrder = (a: AddressSpan, b: AddressSpan): number =>
  a.family - b.family || Number(a.first - b.first) || Number(b.last - a.last);

/** Returns what is left of `spans` without `holes`, in address order. Spans that overlap become one. */
export function without(spans: readonly AddressSpan[], holes: readonly AddressSpan[]): AddressSpan[] {
  const edges = [spans, holes].flatMap((list, isHole) =>
    list.flatMap(({ family, first, last }) => [
      { family, at: first, isHole, step: 1 },
      { family, at: last + 1n, isHole, step: -1 },
    ]),
  );
  edges.sort((a, b) => a.family - b.family || Number(a.at - b.at) || a.step - b.step);
  const left: AddressSpan[] = [];
  let [inSpans, inHoles] = [0, 0];
  let first: bigint | undefined;
  for (const { family, at, isHole, step } of edges) {
    if (isHole) inHoles += step;
    else inSpans += step;
    const isKept = inSpans > 0 && inHoles === 0;
    if (!isKept && first !== undefined && first < at) left.push({ family, first, last: at - 1n });
    first = isKept ? (first ?? at) : undefined;
  }
  return left;
}

/** Returns the lowest addresses that two lists have in common. Both lists must be in address order. */
export function firstOverlap(ones: readonly AddressSpan[], others: readonly AddressSpan[]): AddressSpan | undefined {
  for (let [i, k] = [0, 0]; ; ) {
    const [a, b] = [ones[i], others[k]];
    if (!a || !b) return undefined;
    if (overlaps(a, b)) return without([a], without([a], [b]))[0];
    if (a.family === b.family ? a.last < b.first : a.family < b.family) i++;
    else k++;
  }
}

/** Returns the fewest CIDRs that make up the span, in address order. */
export function blocksOf({ family, first, last }: AddressSpan): { first: bigint; prefixLength: number }[] {
  const blocks = [];
  for (let next = first; next <= last; ) {
    const widest = (last - next + 1n).toString(2).length - 1;
    const bits = next === 0n ? widest : Math.min(widest, (next & -next).toString(2).length - 1);
    blocks.push({ first: next, prefixLength: ADDRESS_BITS[family] - bits });
    next += 1n << BigInt(bits);
  }
  return blocks;
}

export function cidrsOf(span: AddressSpan): string[] {
  return blocksOf(span).map(({ first, prefixLength }) => formatCidr(span.family, first, prefixLength));
}

export function formatSpan({ family, first, last }: AddressSpan): string {
  return [...new Set([first, last])].map((address) => formatAddress(family, address)).join('-');
}
