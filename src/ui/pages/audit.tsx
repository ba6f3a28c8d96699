// The audit feed. The page of a deleted cluster shows the same table of events.
import type { Child } from 'hono/jsx';
import { z } from 'zod';
import { AUDIT_KINDS, type AuditEvent, type AuditKind } from '../../contract/index.ts';
import { omit } from '../../domain/json/value.ts';
import { getAuditEvent, readAudit } from '../../hub/audit/audit.ts';
import { findUnreadable, type Subject } from '../../hub/subjects/unreadable.ts';
import { inWords } from '../format.ts';
import { respond } from '../layout.tsx';
import { AUDIT, clusterLink, planLink, profileLink, rolloutLink, withQuery } from '../links.ts';
import { Card, Empty, Heading, linkIf, Pager, Table, Time } from '../parts/blocks.tsx';
import { Changes } from '../parts/changes.tsx';
import { FilterForm, Input, PeriodInputs, Select } from '../parts/forms.tsx';
import { FILTER_FAULTS, PAGE_SIZE, readStrictQuery, TypedFilter, typedText, type UiContext } from '../request.ts';

const LINKS: Partial<Record<AuditKind, (name: string) => string>> = {
  cluster: clusterLink,
  profile: profileLink,
  rollout: rolloutLink,
  plan: planLink,
};

/** These events link to their diff, since their `detail` names only the first few paths that changed. */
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
  const linked = (subject: Subject, text: string): Child =>
    linkIf(!isUnreadable(subject) && LINKS[subject.kind]?.(subject.name), text);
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

const position = z.coerce.number().int().min(0);
const PARAMETERS = {
  kind: z.enum(AUDIT_KINDS),
  name: typedText,
  actor: typedText,
  since: typedText,
  until: typedText,
  cursor: position,
  event: position,
};

/** The diff is stored with the event, so it outlives the revision and the cluster. */
async function eventPage(c: UiContext, id: number): Promise<Response> {
  const { diff, ...event } = await getAuditEvent(c.env.hub, c.var.visitor.caller, id);
  return respond(
    c,
    { title: `Event ${id}`, section: 'Audit' },
    <>
      <Heading title={`Event ${id}`} parent={['Audit', AUDIT]} />
      <div class="card">{await eventTable(c, [event])}</div>
      <Card title="What changed">{diff?.length ? <Changes diff={diff} /> : <Empty title="No diff is recorded" />}</Card>
    </>,
  );
}

export async function auditPage(c: UiContext): Promise<Response> {
  const { cursor, event, ...filter } = readStrictQuery(c, PARAMETERS);
  if (event !== undefined) return eventPage(c, event);
  const { data, error } = TypedFilter.safeParse(filter);
  const faulty = error && String(error.issues[0]?.path[0]);
  const query = { ...filter, ...data, cursor, selector: [], order: 'desc' as const, limit: PAGE_SIZE };
  const page = data && (await readAudit(c.env.hub, c.var.visitor.caller, query));
  return respond(
    c,
    { title: 'Audit', section: 'Audit', live: page && 'slow', status: page ? 200 : 400 },
    <>
      <Heading title="Audit">Who did what, and why, newest first.</Heading>
      <div class="card">
        <FilterForm label="Filters" fault={faulty && FILTER_FAULTS[faulty]}>
          <Input label="Name or id" name="name" value={filter.name} example="shop-eu" faulty={faulty === 'name'} />
          <Input label="By" name="actor" value={filter.actor} example="ci" faulty={faulty === 'actor'} />
          <PeriodInputs {...filter} faulty={faulty} />
          <Select label="Kind" name="kind" value={filter.kind} options={AUDIT_KINDS} wording={inWords} />
        </FilterForm>
        {page && (page.items.length > 0 ? await eventTable(c, page.items) : <Empty title="No events here" />)}
        {page && <Pager next={page.next} />}
      </div>
    </>,
  );
}
