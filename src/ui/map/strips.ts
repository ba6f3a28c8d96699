import type { ClaimKind } from '../../contract/index.ts';
import { type Cidr, overlaps, toRange } from '../../domain/addresses/cidr.ts';
import { canonical, NEVER_ALLOCATED } from '../../domain/addresses/ranges.ts';
import { getClaimGroups, type PoolOutline } from '../../hub/addresses/map.ts';
import type { UiContext } from '../context.ts';
import { plural } from '../format.ts';
import { detailOf } from './geometry.ts';

const MOST_ENLARGEMENTS = 2;

export type Lane = ClaimKind | 'room' | 'pool' | 'reserved';

export interface Block {
  lane: Lane;
  range: Cidr;
  label: string;
  /** Whether it stands for several claims. `filled` is then the fraction of the block that they take. */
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

/** The view, then enlargements of what is too small in it. */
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
