// What disrupts a cluster's nodes, as the calendar and its record both show it.
import type { FC } from 'hono/jsx';
import type { ChangeOrigin, Disruptor } from '../../domain/model/calendar.ts';
import { CALENDAR, DISRUPTIONS, rolloutLink, withQuery } from '../links.ts';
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

const Origin: FC<ChangeOrigin> = ({ cause, actor, provenance }) => {
  const { author = actor, approvers = [], reason, commit } = provenance ?? {};
  const facts = [
    `${cause}, by ${author}`,
    actor !== author && `applied by ${actor}`,
    approvers.length > 0 && `approved by ${approvers.join(', ')}`,
    commit && `commit ${commit}`,
  ];
  return (
    <div>
      {reason && <q dir="auto">{reason}</q>}
      <small class="below message">{facts.filter(Boolean).join(' · ')}</small>
    </div>
  );
};

export const Cause: FC<Disruptor & { rollout?: string | null }> = ({ description, changes, rollout }) => (
  <>
    {description && <p dir="auto">{description}</p>}
    <Some items={changes} most={MOST_CHANGES} noun="later change" each={(change) => <Origin {...change} />} />
    {rollout && <a href={rolloutLink(rollout)}>Rollout {rollout}</a>}
  </>
);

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
