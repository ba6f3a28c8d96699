// What an address map shows. A map is a few strips, each of which draws one range to scale, with a lane for each use of
// addresses. Each strip after the first enlarges a part of the strip above.

import type { ClaimKind } from '../../contract/index.ts';
import {
  ADDRESS_BITS,
  addressCount,
  type Cidr,
  contains,
  formatCidr,
  overlaps,
  toRange,
} from '../../domain/addresses/cidr.ts';
import { canonical, NEVER_ALLOCATED } from '../../domain/addresses/ranges.ts';
import { getClaimGroups, type PoolOutline } from '../../hub/addresses/map.ts';
import { plural } from '../format.ts';
import type { UiContext } from '../request.ts';

export function resized({ family, first }: Cidr, prefixLength: number): Cidr {
  const hostBits = BigInt(ADDRESS_BITS[family] - prefixLength);
  return toRange(formatCidr(family, (first >> hostBits) << hostBits, prefixLength));
}

/** The smallest range that holds all the ranges, which must be of one family. */
export function coverOf(ranges: readonly Cidr[]): Cidr | undefined {
  const [one] = ranges;
  if (!one) return undefined;
  const differing = ranges.reduce((bits, { first, last }) => bits | (first ^ one.first) | (last ^ one.first), 0n);
  return resized(one, ADDRESS_BITS[one.family] - (differing === 0n ? 0 : differing.toString(2).length));
}

/** Where a range that overlaps the view lies in it, as fractions of its width. */
export function placeIn(view: Cidr, range: Cidr): { x: number; width: number } {
  if (contains(range, view)) return { x: 0, width: 1 };
  const size = Number(addressCount(view));
  return { x: Number(range.first - view.first) / size, width: Number(addressCount(range)) / size };
}

/** Four equal parts, or as many as there are addresses. */
export function quartersOf(view: Cidr): Cidr[] {
  const bits = Math.min(2, ADDRESS_BITS[view.family] - view.prefixLength);
  const size = addressCount(view) >> BigInt(bits);
  return Array.from({ length: 2 ** bits }, (_, i) =>
    toRange(formatCidr(view.family, view.first + BigInt(i) * size, view.prefixLength + bits)),
  );
}

/** Whether the range is under a 256th of the view, which is a few pixels. */
export function isTiny(view: Cidr, range: Cidr): boolean {
  return range.prefixLength > view.prefixLength + 8;
}

/** The part of a view to enlarge: one that covers all its ranges, or else those too small to tell apart. */
function detailOf(view: Cidr, held: readonly { range: Cidr; merged?: boolean }[]): Cidr | undefined {
  const within = held.filter(({ range }) => range.prefixLength > view.prefixLength);
  const unclear = within.filter(({ range, merged }) => merged || isTiny(view, range));
  return [within, unclear]
    .map((some) => coverOf(some.map(({ range }) => range)))
    .find((cover) => cover && cover.prefixLength >= view.prefixLength + 3);
}

const MOST_ENLARGEMENTS = 2;

export type Lane = ClaimKind | 'room' | 'pool' | 'reserved';

export interface Block {
  lane: Lane;
  range: Cidr;
  label: string;
  /** Whether the block stands for several claims. `filled` is then the fraction of the block that they take. */
  merged?: boolean;
  filled?: number;
}

export interface Strip {
  view: Cidr;
  blocks: Block[];
}

function poolBlocks({ name, cidr, reserved }: PoolOutline, view: Cidr): Block[] {
  const pool: Block = { lane: 'pool', range: toRange(cidr), label: name };
  const kept = reserved.map(
    (text): Block => ({ lane: 'reserved', range: toRange(text), label: `reserved in ${name}` }),
  );
  const builtIn = NEVER_ALLOCATED.map(toRange)
    .filter((range) => overlaps(range, pool.range))
    .map((range): Block => ({ lane: 'reserved', range, label: 'kept for OVN or unroutable' }));
  return [pool, ...kept, ...builtIn].filter(({ range }) => overlaps(range, view));
}

/** Returns a strip for the whole range, and then strips that enlarge what is too small to see. */
export async function loadStrips(
  c: UiContext,
  { domain, pools }: { domain: string; pools: PoolOutline[] },
  whole: Cidr,
): Promise<Strip[]> {
  const strips: Strip[] = [];
  for (let view: Cidr | undefined = whole; view && strips.length <= MOST_ENLARGEMENTS; ) {
    const shown: Cidr = view;
    const groups = await getClaimGroups(c.env.hub, c.var.visitor.caller, domain, shown);
    const claimed = groups.map(({ kind, cidr, claims, filled, cluster }) => ({
      lane: kind,
      range: toRange(cidr),
      label: claims === 1 && cluster ? cluster : plural(claims, 'range') + (cluster ? ` of ${cluster}` : ''),
      merged: claims > 1,
      filled,
    }));
    // A pool's own map does not repeat the pool.
    const outlines = pools
      .flatMap((pool) => poolBlocks(pool, shown))
      .filter(({ lane, range }) => lane !== 'pool' || canonical(range) !== canonical(whole));
    strips.push({ view: shown, blocks: [...outlines, ...claimed] });
    view = detailOf(shown, claimed);
  }
  return strips;
}
