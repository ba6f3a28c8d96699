import { z } from 'zod';
import { AUDIT_KINDS } from '../../contract/index.ts';
import { getAuditEvent, readAudit } from '../../hub/audit/audit.ts';
import type { UiContext } from '../context.ts';
import { inWords } from '../format.ts';
import { respond } from '../layout.tsx';
import { AUDIT, withQuery } from '../links.ts';
import { Card, Empty, FormError, Heading, Input, Pager, Select } from '../parts/blocks.tsx';
import { Changes } from '../parts/changes.tsx';
import { eventTable } from '../parts/events.tsx';
import { FILTER_FAULTS, readQuery, refuseUnknown, TypedFilter } from '../query.ts';

const PAGE_SIZE = 50;

const typed = z.string().trim();
const position = z.coerce.number().int().min(0);
const PARAMETERS = {
  kind: z.enum(AUDIT_KINDS),
  name: typed,
  actor: typed,
  since: typed,
  until: typed,
  cursor: position,
  event: position,
};

/** The diff is stored with the event, so it is there also once the revision or the cluster has gone. */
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
  refuseUnknown(c, Object.keys(PARAMETERS));
  const { cursor, event, ...filter } = readQuery(c, PARAMETERS);
  if (event !== undefined) return eventPage(c, event);
  const { data, error } = TypedFilter.safeParse(filter);
  const faulty = error && String(error.issues[0]?.path[0]);
  const query = { ...filter, ...data, cursor, selector: [], order: 'desc' as const, limit: PAGE_SIZE };
  const page = data && (await readAudit(c.env.hub, c.var.visitor.caller, query));
  const field = (name: keyof typeof filter) => ({ name, value: filter[name], faulty: faulty === name });
  return respond(
    c,
    { title: 'Audit', section: 'Audit', live: page && 'slow', status: page ? 200 : 400 },
    <>
      <Heading title="Audit">Who did what, and why, newest first.</Heading>
      <div class="card">
        <form class="filters" action={AUDIT} aria-label="Filters">
          <Input label="Name or id" {...field('name')} example="shop-eu" />
          <Input label="By" {...field('actor')} example="ci" />
          <Input label="Since (UTC)" {...field('since')} example="2027-03-30 09:00" />
          <Input label="Before (UTC)" {...field('until')} example="2027-03-31" />
          <Select label="Kind" name="kind" value={filter.kind} options={AUDIT_KINDS} wording={inWords} />
          <button type="submit">Filter</button>
          {faulty && <FormError>{FILTER_FAULTS[faulty]}.</FormError>}
        </form>
        {page && (page.items.length > 0 ? await eventTable(c, page.items) : <Empty title="No events here" />)}
        {page && <Pager paged={!!cursor} next={page.next} link={(at) => withQuery(AUDIT, { ...filter, cursor: at })} />}
      </div>
    </>,
  );
}
