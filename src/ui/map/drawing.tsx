// An address map is a few strips, each of which draws one range to scale, with a lane for each use of addresses. Each
// strip after the first enlarges a part of the strip above. Positions are percentages and there is no viewBox, so the
// map stretches and its text does not.

import type { FC } from 'hono/jsx';
import type { ClaimKind } from '../../contract/index.ts';
import { NEVER_ALLOCATED } from '../../domain/addresses/blocks.ts';
import {
  ADDRESS_BITS,
  addressCount,
  type Cidr,
  canonical,
  contains,
  formatCidr,
  overlaps,
  toRange,
} from '../../domain/addresses/cidr.ts';
import { getClaimGroups, type PoolOutline } from '../../hub/addresses/claims.ts';
import { formatAddresses, percent, plural } from '../format.ts';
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
function placeIn(view: Cidr, range: Cidr): { x: number; width: number } {
  if (contains(range, view)) return { x: 0, width: 1 };
  const size = Number(addressCount(view));
  return { x: Number(range.first - view.first) / size, width: Number(addressCount(range)) / size };
}

/** Four equal parts, or as many as there are addresses. */
function quartersOf(view: Cidr): Cidr[] {
  const bits = Math.min(2, ADDRESS_BITS[view.family] - view.prefixLength);
  const size = addressCount(view) >> BigInt(bits);
  return Array.from({ length: 2 ** bits }, (_, i) =>
    toRange(formatCidr(view.family, view.first + BigInt(i) * size, view.prefixLength + bits)),
  );
}

/** Whether the range is under a 256th of the view, which is a few pixels. */
function isTiny(view: Cidr, range: Cidr): boolean {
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

type Lane = ClaimKind | 'room' | 'pool' | 'reserved';

interface Block {
  lane: Lane;
  range: Cidr;
  label: string;
  /** Whether the block stands for several claims. `filled` is then the fraction of the block that they take. */
  merged?: boolean;
  filled?: number;
}

interface Strip {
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

const LANES: Record<Lane, string> = {
  pool: 'Pools',
  reserved: 'Reserved',
  allocation: 'Allocations',
  room: 'Room to grow',
  pod: 'Pods',
  service: 'Services',
  machine: 'Machines',
  'load-balancer': 'MetalLB',
  egress: 'Egress',
  'user-network': 'User networks',
  vip: 'VIPs',
};
/** How many characters fit across a map on a wide screen, and on any. */
const [WIDE_CHARACTERS, NARROW_CHARACTERS] = [150, 44];

/** Gives the link that opens a range. */
type Zoom = (cidr: string) => string;

const Shape: FC<{ zoom: Zoom; view: Cidr; block: Block }> = ({ zoom, view, block }) => {
  const { x, width } = placeIn(view, block.range);
  const cidr = canonical(block.range);
  const fits = (characters: number): boolean => block.label.length + 1 <= width * characters;
  const centre = percent(x + width / 2);
  const { filled = 1 } = block;
  const place = { x: percent(x), width: percent(width) };
  return (
    // The Tab key skips the blocks: the axis and the table link to the same ranges, in far fewer steps.
    <a class={width < 1 / 128 ? 'thin' : undefined} href={zoom(cidr)} tabindex={-1}>
      <title>{`${cidr}: ${block.label}`}</title>
      {filled < 1 && <rect class="unfilled" {...place} height="100%" />}
      <rect {...place} y={percent(1 - filled)} height={percent(filled)} />
      {isTiny(view, block.range) && [
        <line x1={centre} x2={centre} y1="30%" y2="100%" />,
        <circle cx={centre} cy="30%" r="3" />,
      ]}
      {fits(WIDE_CHARACTERS) && (
        <text class={fits(NARROW_CHARACTERS) ? undefined : 'wide-only'} x={centre} y="50%">
          {block.label}
        </text>
      )}
    </a>
  );
};

const Axis: FC<{ zoom: Zoom; strip: Strip }> = ({ zoom, strip: { view, blocks } }) => (
  <div class="axis">
    {quartersOf(view).map((quarter) => {
      const held = blocks.some(({ range }) => overlaps(quarter, range));
      const cidr = canonical(quarter);
      const text = cidr.split(/(?=\/)/).map((part) => [part, <wbr />]);
      return held && quarter.prefixLength > view.prefixLength ? (
        <a href={zoom(cidr)} aria-label={`Zoom into ${cidr}`}>
          {text}
        </a>
      ) : (
        <span>{text}</span>
      );
    })}
  </div>
);

const Funnel: FC<{ outer: Cidr; inner: Cidr }> = ({ outer, inner }) => {
  const { x, width } = placeIn(outer, inner);
  const times = formatAddresses(1n << BigInt(inner.prefixLength - outer.prefixLength));
  return (
    <div class="funnel">
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">
        <polygon points={`${x},0 ${x + width},0 1,1 0,1`} />
      </svg>
      <span>
        <code>{canonical(inner)}</code> enlarged {times} times
      </span>
    </div>
  );
};

export const AddressMap: FC<{ zoom: Zoom; strips: Strip[] }> = ({ zoom, strips }) => (
  <div class="map">
    {strips.map((strip, i) => {
      const { view, blocks } = strip;
      const outer = strips[i - 1]?.view;
      const lanes = Object.entries(LANES).filter(([lane]) => blocks.some((block) => block.lane === lane));
      return (
        <>
          {outer && <Funnel outer={outer} inner={view} />}
          <Axis zoom={zoom} strip={strip} />
          {lanes.length === 0 && <p class="vacant">No ranges here</p>}
          {lanes.map(([lane, title]) => (
            <>
              <span class="lane-name">{title}</span>
              <svg class={`lane ${lane}`} aria-label={`${title} in ${canonical(view)}`}>
                {blocks.map((block) => block.lane === lane && <Shape zoom={zoom} view={view} block={block} />)}
              </svg>
            </>
          ))}
        </>
      );
    })}
  </div>
);

export const MapKey: FC = () => (
  <p class="muted small">
    Each strip is to scale. A pin marks what is too small to draw, and a block of several ranges is filled as far as
    they take it. Choose a block or a quarter to zoom in.
  </p>
);
