// Audit events, as the audit's page and the page of a deleted cluster list them.
import type { Child } from 'hono/jsx';
import type { AuditEvent, AuditKind } from '../../contract/index.ts';
import { omit } from '../../domain/json/value.ts';
import { findUnreadable, type Subject } from '../../hub/subjects/unreadable.ts';
import type { UiContext } from '../context.ts';
import { AUDIT, clusterLink, planLink, profileLink, rolloutLink, withQuery } from '../links.ts';
import { Table, Time } from './blocks.tsx';

const LINKS: Partial<Record<AuditKind, (name: string) => string>> = {
  cluster: clusterLink,
  profile: profileLink,
  rollout: rolloutLink,
  plan: planLink,
};

/** Their `detail` names only the first of the paths that changed. */
const WITH_DIFF = ['cluster.create', 'cluster.update', 'cluster.delete'];

const planOf = ({ provenance }: AuditEvent): Subject[] =>
  provenance?.plan ? [{ kind: 'plan', name: provenance.plan }] : [];

/** The actor's own reason, and then the author's where the event carries out a plan or another's request. */
function reasonsOf({ actor, detail, provenance }: AuditEvent): Child {
  const { plan, author = actor, reason } = provenance ?? {};
  const isCarriedOut = !!plan || author !== actor;
  const reasons = new Set([detail.reason, !isCarriedOut && reason]);
  return [
    [...reasons].map((text) => typeof text === 'string' && [<q>{text}</q>, ' ']),
    isCarriedOut && (
      <div>
        {plan ? 'Planned' : 'Asked for'} by <bdi>{author}</bdi>
        {reason && [': ', <q>{reason}</q>]}
      </div>
    ),
  ];
}

function factsOf({ detail, provenance }: AuditEvent): string {
  // The API counts waves from 0, and the pages from 1.
  const wave = typeof detail.wave === 'number' ? detail.wave + 1 : undefined;
  const all = { ...omit(detail, ['reason']), wave, approvers: provenance?.approvers, commit: provenance?.commit };
  const text = (value: unknown): string => (typeof value === 'object' ? JSON.stringify(value) : String(value));
  return Object.entries(all)
    .filter(([, value]) => String(value ?? '') !== '')
    .map(([key, value]) => `${key}: ${[value].flat().map(text).join(', ')}`)
    .join(' · ');
}

export async function eventTable(c: UiContext, events: AuditEvent[]): Promise<Child> {
  const isUnreadable = await findUnreadable(c.env.hub, c.var.visitor.caller, [...events, ...events.flatMap(planOf)]);
  const linked = (subject: Subject, text: string): Child => {
    const href = !isUnreadable(subject) && LINKS[subject.kind]?.(subject.name);
    return href ? <a href={href}>{text}</a> : text;
  };
  return (
    <Table
      rows={events}
      columns={{
        Event: ({ action }) => action,
        Of: (event) => [
          linked(event, event.name),
          event.revision && <small class="below">{`${event.kind} revision ${event.revision}`}</small>,
        ],
        By: ({ actor }) => <bdi>{actor}</bdi>,
        When: ({ at }) => <Time at={at} />,
        Detail: (event) => [
          reasonsOf(event),
          <small class="below">
            {planOf(event).map((plan) => [linked(plan, `plan ${plan.name}`), ' · '])}
            {factsOf(event)}
            {WITH_DIFF.includes(event.action) && [
              ' · ',
              <a href={withQuery(AUDIT, { event: event.id })}>What changed</a>,
            ]}
          </small>,
        ],
      }}
      classes={{ Event: 'nowrap', Of: 'nowrap', When: 'nowrap muted', Detail: 'fill' }}
      rowHeader="Event"
      idOf={({ id }) => `event-${id}`}
      stacked
    />
  );
}
