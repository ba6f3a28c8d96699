// The coming two weeks: whose nodes will be disrupted when, and a timeline with a lane for each freeze and window.
import type { Child, FC } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import type { Calendar, DisruptionGroup } from '../../contract/index.ts';
import type { Period } from '../../domain/cluster/window.ts';
import { getCalendar } from '../../hub/calendar/calendar.ts';
import { formatAge, formatDate, formatNumber, formatWindow, percent, plural, withDates } from '../format.ts';
import { respond } from '../layout.tsx';
import { CALENDAR, clusterLink, policyLink, withQuery } from '../links.ts';
import { Card, Heading, Some, Table, useSome, withCode } from '../parts/blocks.tsx';
import { ClusterNames } from '../parts/changes.tsx';
import { FilterForm, SelectorInput } from '../parts/forms.tsx';
import type { Tone } from '../parts/status.tsx';
import { readQuery, readTypedSelector, typedText, type UiContext } from '../request.ts';
import { CalendarTabs, DisruptionCause, DisruptionEffect } from './disruptions.tsx';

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
    title={[<span class="badge good">Window</span>, <strong>{formatWindow(window)}</strong>]}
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
      <a href={policyLink(freeze.policy)}>policy {freeze.policy}</a>,
    ]}
    blocks={[{ ...freeze, tone: 'warn', text: `Frozen ${formatPeriod(freeze)}` }]}
    clusters={freeze.clusters}
  />
);

/** A cluster may be in several groups, and is counted once. */
function countClusters(groups: readonly DisruptionGroup[]): number {
  return new Set(groups.flatMap(({ clusters }) => clusters.map(({ name }) => name))).size;
}

/** A row of days. With `linkTo`, each day shows how many clusters may be disrupted, and links to the first of them. */
const Days: FC<{ calendar: Calendar; linkTo?(day: string): string }> = ({ calendar, linkTo }) => (
  <ol class="days">
    {daysOf(calendar).map((day) => {
      const count = countClusters(calendar.waiting.filter(({ earliest }) => earliest?.startsWith(day)));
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

const Timeline: FC<{ calendar: Calendar }> = ({ calendar }) => {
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

const MOST_ROWS = 20;

type Waiting = Calendar['waiting'][number];

function clustersOf({ clusters }: DisruptionGroup): Child {
  const [only] = clusters;
  if (!only || clusters.length > 1)
    return [plural(clusters.length, 'cluster'), <ClusterNames names={clusters.map(({ name }) => name)} />];
  const { name, revision } = only;
  return [<a href={clusterLink(name)}>{name}</a>, revision && <small class="below">revision {revision}</small>];
}

interface GroupsProps<Group> {
  id: string;
  title: string;
  /** Shown if there are no groups. */
  none: string;
  groups: Group[];
  when?(group: Group): Child;
  why?(group: Group): Child;
}

function GroupTable<Group extends DisruptionGroup & { silent?: boolean }>(props: GroupsProps<Group>): JSX.Element {
  const { id, title, none, groups, when, why } = props;
  const { shown, rest } = useSome(groups, MOST_ROWS, 'more row');
  const total = countClusters(groups);
  if (total === 0) return <Card id={id} title={title} aside={none} />;
  return (
    <Card id={id} title={title} aside={plural(total, 'cluster')}>
      <Table
        rows={shown}
        columns={{
          ...(when && { 'At the earliest': when }),
          Clusters: clustersOf,
          Effect: (group) => <DisruptionEffect {...group} />,
          Change: (group) => [
            <DisruptionCause {...group} />,
            group.silent && <p class="muted">The agent is silent, so this may be over.</p>,
          ],
          ...(why && { 'What holds it': why }),
        }}
        classes={{
          'At the earliest': 'nowrap',
          Clusters: 'share',
          Effect: 'nowrap',
          Change: why ? 'share' : 'fill',
          'What holds it': 'share',
        }}
        rowHeader="Clusters"
        idOf={(group) => `${id}-${groups.indexOf(group)}`}
        stacked
      />
      {rest && <p class="entry">{rest}</p>}
    </Card>
  );
}

const waitOf = ({ message }: Waiting): Child => <span class="message">{withCode(withDates(message))}.</span>;

const Agenda: FC<{ calendar: Calendar; selector?: string }> = ({ calendar, selector }) => {
  const dated = calendar.waiting.flatMap((group) => (group.earliest ? { ...group, earliest: group.earliest } : []));
  const { shown } = useSome(dated, MOST_ROWS);
  const linkTo = (day: string): string => {
    const row = dated.findIndex(({ earliest }) => earliest.startsWith(day));
    return `${row < shown.length ? '' : withQuery(CALENDAR, { selector, all: 'true' })}#dated-${row}`;
  };
  const whenOf = ({ earliest }: (typeof dated)[number]): Child =>
    earliest <= calendar.from ? (
      <strong>Now</strong>
    ) : (
      <time datetime={earliest}>
        <strong>{formatDate(earliest)}</strong> <small class="muted">{formatAge(earliest)}</small>
      </time>
    );
  return (
    <>
      <Card id="overview" title="Clusters that may be disrupted" aside="By the day, in UTC, on which their wait ends">
        <Days calendar={calendar} linkTo={linkTo} />
      </Card>
      <GroupTable
        id="disrupted"
        title="Being disrupted now"
        none="No cluster reports a disruption"
        groups={calendar.disrupted}
      />
      <GroupTable
        id="dated"
        title="Next to be disrupted"
        none="Nothing has a date"
        groups={dated}
        when={whenOf}
        why={waitOf}
      />
      <GroupTable
        id="undated"
        title="Waiting without a date"
        none="Nothing"
        groups={calendar.waiting.filter(({ earliest }) => !earliest)}
        why={waitOf}
      />
      <Timeline calendar={calendar} />
    </>
  );
};

export async function calendarPage(c: UiContext): Promise<Response> {
  const { selector: text } = readQuery(c, { selector: typedText });
  const { selector, fault } = readTypedSelector(text);
  const calendar = fault ? undefined : await getCalendar(c.env.hub, c.var.visitor.caller, selector);
  return respond(
    c,
    { title: 'Calendar', section: 'Calendar', live: calendar && 'slow', status: calendar ? 200 : 400 },
    <>
      <Heading title="Calendar">Whose nodes are disrupted when, and by what.</Heading>
      <CalendarTabs current="The coming two weeks" selector={text} />
      <FilterForm card label="Filters" fault={fault}>
        <SelectorInput value={text} faulty={!!fault} />
      </FilterForm>
      {calendar && <Agenda calendar={calendar} selector={text} />}
    </>,
  );
}
