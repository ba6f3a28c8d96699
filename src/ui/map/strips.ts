import { canonical } from '../../domain/fleet/addresses.ts';
import { type Cidr, overlaps } from '../../domain/network/cidr.ts';
import type { ClaimKind } from '../../domain/resources.ts';
import { getClaimGroups, type PoolOutline } from '../../hub/address-map.ts';
import type { UiContext } from '../context.ts';
import { plural } from '../format.ts';
import { detailOf, toRange } from './geometry.ts';

const MOST_ENLARGEMENTS = 2;

export type Lane = ClaimKind | 'pool' | 'reserved';

export interface Block {
  lane: Lane;
  range: Cidr;
  label: string;
  /** It stands for several claims, which take the share `filled` of it. */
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
  return [pool, ...kept].filter(({ range }) => overlaps(range, view));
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
