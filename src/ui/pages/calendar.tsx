import type { Child, FC } from 'hono/jsx';
import type { JSX } from 'hono/jsx/jsx-runtime';
import { z } from 'zod';
import type { Calendar, DisruptionGroup } from '../../contract/index.ts';
import { getCalendar } from '../../hub/calendar/calendar.ts';
import type { UiContext } from '../context.ts';
import { formatAge, formatDate, plural, withDates } from '../format.ts';
import { respond } from '../layout.tsx';
import { CALENDAR, clusterLink, withQuery } from '../links.ts';
import { Card, FormError, Heading, Input, Table, withCode } from '../parts/blocks.tsx';
import { ClusterNames } from '../parts/changes.tsx';
import { CalendarTabs, Cause, Effect } from '../parts/disruptor.tsx';
import { useSome } from '../parts/some.tsx';
import { readQuery, readSelector } from '../query.ts';
import { Days, Timeline } from './calendar-timeline.tsx';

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
  /** Said where there are none. */
  none: string;
  groups: Group[];
  when?(group: Group): Child;
  why?(group: Group): Child;
}

function Groups<Group extends DisruptionGroup & { silent?: boolean }>({
  id,
  title,
  none,
  groups,
  when,
  why,
}: GroupsProps<Group>): JSX.Element {
  const { shown, rest } = useSome(groups, MOST_ROWS, 'more row');
  const total = new Set(groups.flatMap(({ clusters }) => clusters.map(({ name }) => name))).size;
  if (total === 0) return <Card id={id} title={title} aside={none} />;
  return (
    <Card id={id} title={title} aside={plural(total, 'cluster')}>
      <Table
        rows={shown}
        columns={{
          ...(when && { 'At the earliest': when }),
          Clusters: clustersOf,
          Effect: (group) => <Effect {...group} />,
          Change: (group) => [
            <Cause {...group} />,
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
      <Groups
        id="disrupted"
        title="Being disrupted now"
        none="No cluster reports a disruption"
        groups={calendar.disrupted}
      />
      <Groups
        id="dated"
        title="Next to be disrupted"
        none="Nothing has a date"
        groups={dated}
        when={whenOf}
        why={waitOf}
      />
      <Groups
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
  const { selector: text } = readQuery(c, { selector: z.string().trim() });
  const { selector, fault } = readSelector(text);
  const calendar = fault ? undefined : await getCalendar(c.env.hub, c.var.visitor.caller, selector);
  return respond(
    c,
    { title: 'Calendar', section: 'Calendar', live: calendar && 'slow', status: calendar ? 200 : 400 },
    <>
      <Heading title="Calendar">Whose nodes are disrupted when, and by what.</Heading>
      <CalendarTabs current={CALENDAR} selector={text} />
      <form class="card filters" action={CALENDAR} aria-label="Filters">
        <Input label="Label selector" name="selector" value={text} example="env=prod" faulty={!!fault} />
        <button type="submit">Filter</button>
        {fault && <FormError>{fault}</FormError>}
      </form>
      {calendar && <Agenda calendar={calendar} selector={text} />}
    </>,
  );
}
