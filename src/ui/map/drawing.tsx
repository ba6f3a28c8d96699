// Positions are percentages and there is no viewBox, so the map stretches and its text does not.
import type { FC } from 'hono/jsx';
import { canonical } from '../../domain/fleet/addresses.ts';
import type { Cidr } from '../../domain/network/cidr.ts';
import { formatAddresses, percent } from '../format.ts';
import { domainLink } from '../links.ts';
import { contains, coverOf, isTiny, placeIn, quartersOf } from './geometry.ts';
import type { Block, Lane, Strip } from './strips.ts';

const LANES: Record<Lane, string> = {
  pool: 'Pools',
  reserved: 'Reserved',
  allocation: 'Allocations',
  pod: 'Pods',
  service: 'Services',
  machine: 'Machines',
};
/** How many characters fit across a map on a wide screen, and on any. */
const [WIDE_CHARACTERS, NARROW_CHARACTERS] = [150, 44];

const Shape: FC<{ domain: string; view: Cidr; block: Block }> = ({ domain, view, block }) => {
  const { x, width } = placeIn(view, block.range);
  const cidr = canonical(block.range);
  const fits = (characters: number): boolean => block.label.length + 1 <= width * characters;
  const centre = percent(x + width / 2);
  const { filled = 1 } = block;
  const place = { x: percent(x), width: percent(width) };
  return (
    // The quarters below and the table lead to the same places with far fewer stops.
    <a class={width < 1 / 128 ? 'thin' : undefined} href={domainLink(domain, { range: cidr })} tabindex={-1}>
      <title>{`${cidr}: ${block.label}`}</title>
      {filled < 1 && <rect class="room" {...place} height="100%" />}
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

const Axis: FC<{ domain: string; strip: Strip }> = ({ domain, strip: { view, blocks } }) => (
  <div class="axis">
    {quartersOf(view).map((quarter) => {
      const held = coverOf(blocks.map(({ range }) => range).filter((range) => contains(quarter, range)));
      const cidr = canonical(quarter);
      const text = cidr.split(/(?=\/)/).map((part) => [part, <wbr />]);
      return held && quarter.prefixLength > view.prefixLength ? (
        <a href={domainLink(domain, { range: canonical(held) })} aria-label={`Zoom into ${cidr}`}>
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

export const AddressMap: FC<{ domain: string; strips: Strip[] }> = ({ domain, strips }) => (
  <div class="map">
    {strips.map((strip, i) => {
      const { view, blocks } = strip;
      const outer = strips[i - 1]?.view;
      const lanes = Object.entries(LANES).filter(([lane]) => blocks.some((block) => block.lane === lane));
      return (
        <>
          {outer && <Funnel outer={outer} inner={view} />}
          <Axis domain={domain} strip={strip} />
          {lanes.length === 0 && <p class="vacant">No ranges here</p>}
          {lanes.map(([lane, title]) => (
            <>
              <span class="lane-name">{title}</span>
              <svg class={`lane ${lane}`} aria-label={`${title} in ${canonical(view)}`}>
                {blocks.map((block) => block.lane === lane && <Shape domain={domain} view={view} block={block} />)}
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
