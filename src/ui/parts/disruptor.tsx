// What disrupts a cluster's nodes, as the calendar and its record both show it.
import type { FC } from 'hono/jsx';
import type { ChangeOrigin, Disruptor } from '../../domain/model/calendar.ts';
import { CALENDAR, clusterLink, DISRUPTIONS, rolloutLink, withQuery } from '../links.ts';
import { Some } from './some.tsx';
import { ImpactBadges } from './status.tsx';

const MOST_CHANGES = 3;

const CAUSES: Record<Disruptor['cause'], string | undefined> = {
  revision: undefined,
  rollout: undefined,
  procedure: 'Migration',
  'drift-repair': 'Drift repair',
  upgrade: 'Upgrade',
  'other-tool': 'Not by fleetconf',
};

export const Effect: FC<Disruptor> = ({ cause, effect }) => (
  <span class="chips">
    {effect && <ImpactBadges impact={{ effect, reversible: true }} />}
    {(CAUSES[cause] || !effect) && <span class="badge odd">{CAUSES[cause] ?? 'Not predicted'}</span>}
  </span>
);

/** These name only the sort of request that made a revision. */
const DIRECT_CAUSES = ['put', 'patch', 'write'];

function factsOf({ cause, actor, provenance }: ChangeOrigin): string {
  const { author = actor, approvers = [], commit } = provenance ?? {};
  const facts = [
    DIRECT_CAUSES.includes(cause) ? `Written by ${author}` : `${cause}, by ${author}`,
    actor !== author && `applied by ${actor}`,
    approvers.length > 0 && `approved by ${approvers.join(', ')}`,
    commit && `commit ${commit}`,
  ];
  return facts.filter(Boolean).join(' · ');
}

/** Changes of which the same is known are named once, with each of their reasons. */
function reasonsByFacts(changes: readonly ChangeOrigin[]): Map<string, Set<string>> {
  const groups = new Map<string, Set<string>>();
  for (const change of changes) {
    const [facts, reason] = [factsOf(change), change.provenance?.reason];
    const reasons = groups.get(facts) ?? new Set();
    groups.set(facts, reason ? reasons.add(reason) : reasons);
  }
  return groups;
}

const Origins: FC<{ changes: ChangeOrigin[] }> = ({ changes }) => (
  <Some
    items={[...reasonsByFacts(changes)]}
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

export const Cause: FC<CauseProps> = ({ cause, description, changes, rollout, clusters }) => {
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

export const CalendarTabs: FC<{ current: string; selector?: string }> = ({ current, selector }) => (
  <nav class="tabs" aria-label="Calendar">
    {Object.entries(TABS).map(([title, path]) => (
      <a href={withQuery(path, { selector })} aria-current={path === current ? 'page' : undefined}>
        {title}
      </a>
    ))}
  </nav>
);
