// Positions are percentages and there is no viewBox, so the map stretches and its text does not.
import type { FC } from 'hono/jsx';
import { type Cidr, overlaps } from '../../domain/addresses/cidr.ts';
import { canonical } from '../../domain/addresses/ranges.ts';
import { formatAddresses, percent } from '../format.ts';
import { type Block, isTiny, type Lane, placeIn, quartersOf, type Strip } from './strips.ts';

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
