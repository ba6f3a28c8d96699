// IP addresses and CIDRs, read as Go reads them, since OpenShift's operators have the last word on what is valid.

import { Address4, Address6 } from 'ip-address';

export type Family = 4 | 6;

/** Consecutive addresses, with both ends included. */
export interface Span {
  readonly family: Family;
  readonly first: bigint;
  readonly last: bigint;
}

export interface Cidr extends Span {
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

export function overlaps(a: Span, b: Span): boolean {
  return a.family === b.family && a.first <= b.last && b.first <= a.last;
}

export function contains(outer: Span, inner: Span): boolean {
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
