// The calendar's days side by side, with a lane for each freeze and each window. What a lane draws is also said below it.
import type { Child, FC } from 'hono/jsx';
import type { Calendar } from '../../contract/index.ts';
import type { Period } from '../../domain/cluster/window.ts';
import { formatDate, formatNumber, percent, plural } from '../format.ts';
import { POLICIES } from '../links.ts';
import { Card } from '../parts/blocks.tsx';
import { ClusterNames } from '../parts/changes.tsx';
import { Some } from '../parts/some.tsx';
import type { Tone } from '../parts/status.tsx';

const DAY_MS = 86_400_000;
const [MOST_LANES, MOST_OPENINGS] = [12, 2];

type Window = Calendar['windows'][number];
type Block = Period & { tone: Tone; text: string };

/** The dates, such as `2027-03-30`. */
function daysOf({ from, to }: Period): string[] {
  const first = Date.parse(from.slice(0, 10));
  const length = (Date.parse(to) - first) / DAY_MS;
  return Array.from({ length }, (_, i) => new Date(first + i * DAY_MS).toISOString().slice(0, 10));
}

function formatPeriod({ from, to }: Period): string {
  const isOneDay = from.slice(0, 10) === to.slice(0, 10);
  return `${formatDate(from).replace(' UTC', '')} to ${isOneDay ? `${to.slice(11, 16)} UTC` : formatDate(to)}`;
}

const Lane: FC<{ period: Period; title: Child; blocks: Block[]; clusters: string[] }> = (props) => {
  const { period, title, blocks, clusters } = props;
  const days = daysOf(period);
  const placeOf = (time: string): number =>
    Math.min(1, Math.max(0, (Date.parse(time) - Date.parse(days[0] ?? '')) / DAY_MS / days.length));
  const now = percent(placeOf(period.from));
  return (
    <div class="entry">
      <div class="chips">{title}</div>
      <svg class="periods" aria-hidden="true">
        {days.map((day) => (
          <line x1={percent(placeOf(day))} x2={percent(placeOf(day))} y2="100%" />
        ))}
        {blocks.map(({ from, to, tone, text }) => (
          <rect class={tone} x={percent(placeOf(from))} width={percent(placeOf(to) - placeOf(from))} height="100%">
            <title>{text}</title>
          </rect>
        ))}
        <line class="now" x1={now} x2={now} y2="100%" />
      </svg>
      <p class="chips small">
        <Some
          items={blocks}
          most={MOST_OPENINGS}
          noun="more time"
          each={({ tone, text }) => <span class={`dot ${tone}`}>{text}</span>}
        />
      </p>
      <div class="chips small">
        <span class="muted">{plural(clusters.length, 'cluster')}:</span>
        <ClusterNames names={clusters} />
      </div>
    </div>
  );
};

function blockOf(opening: Window['openings'][number], clusters: number): Block {
  const { frozen } = opening;
  const when = formatPeriod(opening);
  if (frozen === 0) return { ...opening, tone: 'good', text: `Open ${when}` };
  if (frozen === clusters) return { ...opening, tone: 'idle', text: `Shut by a freeze ${when}` };
  return { ...opening, tone: 'busy', text: `Open ${when}, except for ${plural(frozen, 'frozen cluster')}` };
}

const WindowLane: FC<Window & { period: Period }> = ({ period, window, openings, clusters }) => (
  <Lane
    period={period}
    title={[
      <span class="badge good">Window</span>,
      <strong>{`${window.days?.join(', ') ?? 'Daily'} ${window.start}–${window.end} ${window.timeZone}`}</strong>,
    ]}
    blocks={openings.map((opening) => blockOf(opening, clusters.length))}
    clusters={clusters}
  />
);

const FreezeLane: FC<Calendar['freezes'][number] & { period: Period }> = ({ period, ...freeze }) => (
  <Lane
    period={period}
    title={[
      <span class="badge warn">Freeze</span>,
      <strong dir="auto">{freeze.reason}</strong>,
      <a href={`${POLICIES}/${freeze.policy}`}>policy {freeze.policy}</a>,
    ]}
    blocks={[{ ...freeze, tone: 'warn', text: `Frozen ${formatPeriod(freeze)}` }]}
    clusters={freeze.clusters}
  />
);

/** With `linkTo`, which leads to the first of a day's rows, each day has the number of its clusters. */
export const Days: FC<{ calendar: Calendar; linkTo?(day: string): string }> = ({ calendar, linkTo }) => (
  <ol class="days">
    {daysOf(calendar).map((day) => {
      const due = calendar.waiting.filter(({ earliest }) => earliest?.startsWith(day));
      const count = new Set(due.flatMap(({ clusters }) => clusters.map(({ name }) => name))).size;
      const [weekday = '', date, month] = formatDate(day).split(' ');
      const label = `${weekday} ${date} ${month}: ${plural(count, 'cluster')} may be disrupted`;
      return (
        <li>
          <small>
            {weekday.slice(0, 2)}
            <span class="narrow-hidden">{weekday.slice(2)}</span>
          </small>
          <time datetime={day}>{date}</time>
          {linkTo && count > 0 && (
            <a class="badge bad" href={linkTo(day)} aria-label={label} title={label}>
              {count < 1000 ? count : `${formatNumber(Math.floor(count / 1000))}k`}
            </a>
          )}
        </li>
      );
    })}
  </ol>
);

export const Timeline: FC<{ calendar: Calendar }> = ({ calendar }) => {
  const { from, to, freezes, windows, withoutWindow } = calendar;
  const period = { from, to };
  return (
    <Card id="timeline" title="Windows and freezes" aside="The days are in UTC">
      <Days calendar={calendar} />
      <Some
        items={freezes}
        most={MOST_LANES}
        noun="more freeze"
        entries
        each={(each) => <FreezeLane period={period} {...each} />}
      />
      <Some
        items={windows}
        most={MOST_LANES}
        noun="more window"
        entries
        each={(each) => <WindowLane period={period} {...each} />}
      />
      {withoutWindow > 0 && (
        <p class="entry muted">
          Without a window, and so open at any hour outside a freeze: {plural(withoutWindow, 'cluster')}.
        </p>
      )}
    </Card>
  );
};
