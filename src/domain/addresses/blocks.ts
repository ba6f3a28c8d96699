// A block is a CIDR that a cluster gets from an address pool. A document declares the blocks that it needs, each by
// pool, purpose and size. The hub allocates them, and the cluster then holds them.

import { isObject, valueAt } from '../json/value.ts';
import type { Allocation } from '../model/profiles.ts';
import {
  ADDRESS_BITS,
  addressCount,
  type Cidr,
  formatCidr,
  inAddressOrder,
  overlaps,
  parseCidr,
  parseRanges,
  toRange,
} from './cidr.ts';
import { DEFAULT_INTERNAL_SUBNETS } from './uses.ts';

export interface BlockDeclaration {
  purpose: string;
  pool: string;
  prefixLength: number;
  growTo?: number;
}

export interface OwnedBlock extends Allocation {
  /** The CIDR that no other cluster may get. It starts with the block, and is wider only if the block may grow. */
  room: string;
  /**
   * `ahead` means that the block existed before a limited token created the cluster. Any other block that was requested
   * by hand has null.
   */
  origin: 'declared' | 'ahead' | null;
}

/** No cluster can route these: "this network", loopback, link-local, multicast and the like. */
const UNUSABLE = ['0.0.0.0/8', '127.0.0.0/8', '169.254.0.0/16', '224.0.0.0/3', '::/8', 'fe80::/10', 'ff00::/8'];

/** No pool hands these out. */
export const NEVER_ALLOCATED: string[] = [...DEFAULT_INTERNAL_SUBNETS, ...UNUSABLE];

/** The document's `allocations` must have passed the schema. */
export function declaredBlocks(document: unknown): BlockDeclaration[] {
  const declared = valueAt(document, ['allocations']);
  if (!isObject(declared)) return [];
  return Object.keys(declared)
    .sort()
    .map((purpose) => ({ ...(declared[purpose] as BlockDeclaration), purpose }));
}

type BlockKey = Pick<Allocation, 'pool' | 'purpose'>;

/** Finds the item with the same pool and purpose. */
export function matching<Item extends BlockKey>(items: readonly Item[], { pool, purpose }: BlockKey): Item | undefined {
  return items.find((item) => item.pool === pool && item.purpose === purpose);
}

export function roomLength({ prefixLength, growTo }: BlockDeclaration): number {
  return growTo ?? prefixLength;
}

export const lengthOf = (range: string): number => toRange(range).prefixLength;

/** Returns the CIDR of this length that holds the start of `range`. */
export function resized(range: string, prefixLength: number): string {
  const { family, first } = toRange(`${range.split('/')[0]}/${prefixLength}`);
  return formatCidr(family, first, prefixLength);
}

/** Returns the held block in the declared size, or undefined if the hub must first allocate or widen a block. */
export function blockFor(declared: BlockDeclaration, held: readonly OwnedBlock[]): OwnedBlock | undefined {
  const block = matching(held, declared);
  if (!block || lengthOf(block.room) > roomLength(declared)) return undefined;
  const fits = parseCidr(`${block.room.split('/')[0]}/${declared.prefixLength}`);
  return fits && { ...block, cidr: resized(block.room, declared.prefixLength) };
}

export function asAllocation({ pool, cluster, purpose, cidr }: Allocation): Allocation {
  return { pool, cluster, purpose, cidr };
}

function obstaclesIn(pool: Cidr, texts: readonly string[]): Cidr[] {
  return parseRanges(texts)
    .filter((range) => overlaps(range, pool))
    .sort(inAddressOrder);
}

/** Finds the lowest aligned block of the pool that overlaps neither `taken` nor `NEVER_ALLOCATED`. */
export function nextFreeBlock(pool: Cidr, prefixLength: number, taken: readonly string[]): string | undefined {
  const size = 1n << BigInt(ADDRESS_BITS[pool.family] - prefixLength);
  let first = pool.first;
  for (const range of obstaclesIn(pool, [...taken, ...NEVER_ALLOCATED])) {
    if (range.first >= first + size) break;
    if (range.last >= first) first = (range.last / size + 1n) * size;
  }
  return first + size - 1n <= pool.last ? formatCidr(pool.family, first, prefixLength) : undefined;
}

/** Counts the pool's addresses that lie in at least one of the `taken` ranges. */
export function usedAddresses(pool: Cidr, taken: readonly string[]): bigint {
  let used = 0n;
  let next = pool.first;
  for (const range of obstaclesIn(pool, taken)) {
    // Two ranges are disjoint or one holds the other, and the wider comes first.
    if (range.prefixLength <= pool.prefixLength) return addressCount(pool);
    if (range.first < next) continue;
    used += addressCount(range);
    next = range.last + 1n;
  }
  return used;
}
