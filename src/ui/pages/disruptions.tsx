// The record of what was disrupted. The calendar shares its tabs, and its cells for an effect and a cause.
import type { Child, FC } from 'hono/jsx';
import { type Disruption, DisruptionFilter } from '../../contract/index.ts';
import type { ChangeOrigin, Disruptor } from '../../domain/model/disruption.ts';
import { getDisruptions } from '../../hub/calendar/calendar.ts';
import { formatDate, formatDuration, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { CALENDAR, clusterLink, DISRUPTIONS, rolloutLink, withQuery } from '../links.ts';
import { Empty, Heading, linkIf, Pager, Some, Table, tabLinks } from '../parts/blocks.tsx';
import { FilterForm, Input, PeriodInputs, SelectorInput } from '../parts/forms.tsx';
import { ImpactBadges } from '../parts/status.tsx';
import {
  FILTER_FAULTS,
  PAGE_SIZE,
  readStrictQuery,
  readTypedSelector,
  TypedFilter,
  typedText,
  type UiContext,
} from '../request.ts';

const MOST_CHANGES = 3;

const CAUSES: Record<Disruptor['cause'], string | undefined> = {
  revision: undefined,
  rollout: undefined,
  procedure: 'Migration',
  'drift-repair': 'Drift repair',
  upgrade: 'Upgrade',
  'other-tool': 'Not by fleetconf',
};

export const DisruptionEffect: FC<Disruptor> = ({ cause, effect }) => (
  <span class="chips">
    {effect && <ImpactBadges impact={{ effect, reversible: true }} />}
    {(CAUSES[cause] || !effect) && <span class="badge odd">{CAUSES[cause] ?? 'Not predicted'}</span>}
  </span>
);

/** These causes name only the sort of request that made a revision, so the page says "Written" for all of them. */
const DIRECT_CAUSES = ['put', 'patch', 'write'];

function describeOrigin({ cause, actor, provenance }: ChangeOrigin): string {
  const { author = actor, approvers = [], commit } = provenance ?? {};
  const facts = [
    DIRECT_CAUSES.includes(cause) ? `Written by ${author}` : `${cause}, by ${author}`,
    actor !== author && `applied by ${actor}`,
    approvers.length > 0 && `approved by ${approvers.join(', ')}`,
    commit && `commit ${commit}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

/** Groups the reasons of changes that have the same author, approvers and commit. */
function reasonsByOrigin(changes: readonly ChangeOrigin[]): Map<string, Set<string>> {
  const groups = new Map<string, Set<string>>();
  for (const change of changes) {
    const [facts, reason] = [describeOrigin(change), change.provenance?.reason];
    const reasons = groups.get(facts) ?? new Set();
    groups.set(facts, reason ? reasons.add(reason) : reasons);
  }
  return groups;
}

const Origins: FC<{ changes: ChangeOrigin[] }> = ({ changes }) => (
  <Some
    items={[...reasonsByOrigin(changes)]}
    most={MOST_CHANGES}
    noun="later change"
    each={([facts, reasons]) => (
      <div>
        <Some
          items={[...reasons]}
          most={MOST_CHANGES}
          noun="more reason"
          each={(reason) => (
            <div>
              <q dir="auto">{reason}</q>
            </div>
          )}
        />
        <small class="below message">{facts}</small>
      </div>
    )}
  />
);

interface Diffed {
  name: string;
  revision: number | null;
  diffFrom: number | null;
}

function diffLink({ name, revision, diffFrom }: Diffed): string | undefined {
  return diffFrom === null ? undefined : clusterLink(name, 'diff', { from: diffFrom, to: revision });
}

type CauseProps = Disruptor & { rollout?: string | null; clusters: Diffed[] };

export const DisruptionCause: FC<CauseProps> = ({ cause, description, changes, rollout, clusters }) => {
  const diffed = clusters.filter(diffLink);
  return (
    <>
      {description && <p dir="auto">{description}</p>}
      <Origins changes={changes} />
      {rollout && <a href={rolloutLink(rollout)}>Rollout {rollout}</a>}
      {cause === 'rollout' && !rollout && <p class="muted">A rollout that reaches beyond your token's selector.</p>}
      {diffed.length > 0 && (
        <p class="chips small">
          <Some
            items={diffed}
            most={1}
            noun="more diff"
            each={(each) => <a href={diffLink(each)}>See the diff{clusters.length > 1 && ` of ${each.name}`}</a>}
          />
        </p>
      )}
    </>
  );
};

const TABS = { 'The coming two weeks': CALENDAR, 'What was disrupted': DISRUPTIONS };

export const CalendarTabs: FC<{ current: keyof typeof TABS; selector?: string }> = ({ current, selector }) => {
  const tabs = Object.entries(TABS).map(([title, path]): [string, string] => [title, withQuery(path, { selector })]);
  return (
    <nav class="tabs" aria-label="Calendar">
      {tabLinks(tabs, current)}
    </nav>
  );
};

const PARAMETERS = {
  cluster: typedText,
  selector: typedText,
  since: typedText,
  until: typedText,
  cursor: DisruptionFilter.cursor,
};

function clusterOf({ cluster, readable, revision }: Disruption): Child {
  return [
    linkIf(readable && clusterLink(cluster), cluster),
    revision && <small class="below">revision {revision}</small>,
  ];
}

function endOf({ startedAt, endedAt, nodes }: Disruption): Child {
  if (!endedAt) return <span class="muted">No end reported</span>;
  const took = formatDuration(Math.max(0, Date.parse(endedAt) - Date.parse(startedAt)) / 1000);
  return (
    <time datetime={endedAt}>
      <span class="narrow-only muted">Ended </span>
      {formatDate(endedAt)}
      <small class="muted">{`After ${took}${nodes === null ? '' : `, ${plural(nodes, 'node')}`}`}</small>
    </time>
  );
}

export async function disruptionsPage(c: UiContext): Promise<Response> {
  const { cursor, ...filter } = readStrictQuery(c, PARAMETERS);
  const { cluster, since, until } = filter;
  const { selector, fault } = readTypedSelector(filter.selector);
  const { data, error } = TypedFilter.safeParse({ name: cluster, since, until });
  const faulty = error ? String(error.issues[0]?.path[0]) : fault && 'selector';
  const query = { ...data, cluster, selector, cursor, limit: PAGE_SIZE };
  const page = faulty ? undefined : await getDisruptions(c.env.hub, c.var.visitor.caller, query);
  return respond(
    c,
    { title: 'What was disrupted', section: 'Calendar', live: page && 'slow', status: page ? 200 : 400 },
    <>
      <Heading title="Calendar">What the clusters have reported, newest first.</Heading>
      <CalendarTabs current="What was disrupted" selector={filter.selector} />
      <div class="card">
        <FilterForm label="Filters" fault={faulty && (FILTER_FAULTS[faulty] ?? fault)}>
          <Input label="Cluster" name="cluster" value={cluster} example="shop-eu" faulty={faulty === 'name'} />
          <SelectorInput value={filter.selector} faulty={faulty === 'selector'} />
          <PeriodInputs {...filter} faulty={faulty} />
        </FilterForm>
        {page?.items.length === 0 && <Empty title="No disruptions here" />}
        {!!page?.items.length && (
          <Table
            rows={page.items}
            columns={{
              Began: ({ startedAt }) => (
                <time datetime={startedAt}>
                  <span class="narrow-only muted">Began </span>
                  {formatDate(startedAt)}
                </time>
              ),
              Cluster: clusterOf,
              Effect: (disruption) => <DisruptionEffect {...disruption} />,
              Change: (disruption) => (
                <DisruptionCause {...disruption} clusters={[{ ...disruption, name: disruption.cluster }]} />
              ),
              Ended: endOf,
            }}
            classes={{ Effect: 'nowrap', Change: 'fill' }}
            rowHeader="Cluster"
            stacked
          />
        )}
        {page && <Pager next={page.next} />}
      </div>
    </>,
  );
}
