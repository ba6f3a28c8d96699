import { z } from 'zod';
import { AuditFilter, PATH_PARAMETERS } from '../contract/index.ts';
import { asRange } from '../domain/addresses/ranges.ts';
import { dnsLabel, dnsSubdomain } from '../domain/cluster/formats.ts';
import { parseSelector, type Selector } from '../domain/cluster/selector.ts';
import { quote, suggestion } from '../domain/findings/wording.ts';
import { selectorText } from '../domain/requests/fields.ts';
import { HubError, notFound } from '../hub/core/error.ts';
import type { UiContext } from './context.ts';

export const wholeNumber = z.coerce.number().int().min(0).max(2_000_000_000);
export const addressRange = z.string().transform(asRange).pipe(z.string());

/** For parameters that links and menus set. A blank one is absent, and an unknown one is ignored. */
export function readQuery<Shape extends z.ZodRawShape>(
  c: UiContext,
  shape: Shape,
): Partial<z.output<z.ZodObject<Shape>>> {
  const given = Object.entries(c.req.query()).filter(([, value]) => value.trim() !== '');
  const result = z.object(shape).partial().safeParse(Object.fromEntries(given));
  if (result.success) return result.data as Partial<z.output<z.ZodObject<Shape>>>;
  const name = String(result.error.issues[0]?.path[0]);
  throw new HubError('bad-request', `The parameter "${name}" in this link has a value that the page does not take`);
}

/** For a page whose list would be taken for a filtered one, if a misspelt filter were ignored. */
export function refuseUnknown(c: UiContext, known: readonly string[]): void {
  for (const [name, values] of Object.entries(c.req.queries())) {
    if (values.length > 1) throw new HubError('bad-request', `The parameter ${quote(name)} is given twice`);
    // Any page takes `all`, which shows its long lists whole.
    if (name === 'all' || known.includes(name)) continue;
    throw new HubError('bad-request', `This page has no parameter ${quote(name)}. ${suggestion(name, known)}`);
  }
}

/** The fleet's filter, which a cluster's pages pass on so that they can lead back to it. */
export function readList(c: UiContext): string | undefined {
  return readQuery(c, { list: z.string() }).list;
}

/** For a selector that a person typed. */
export function readSelector(text: string | undefined): { selector: Selector; fault?: string } {
  const fault = selectorText.optional().safeParse(text).error?.issues[0]?.message;
  return { selector: fault ? [] : parseSelector(text), fault };
}

const TIME_FORM = 'Write a time like 2027-03-30, 2027-03-30 09:00 or 2027-03-30T10:00:00+01:00';

/** Takes what the API takes, and a time without a zone as one in UTC, which is how the pages show times. */
const time = z
  .string()
  .transform((text) =>
    text.replace(/^([\d-]+)[T ](\d\d:\d\d)(:\d\d)?$/, (_, day, hour, second = ':00') => `${day}T${hour}${second}Z`),
  )
  .optional()
  .pipe(AuditFilter.since);

/** What a person types to narrow down the audit or the record of disruptions. */
export const TypedFilter = z
  .object({ name: AuditFilter.name, actor: AuditFilter.actor, since: time, until: time })
  .refine(({ since, until }) => !since || !until || since < until, { path: ['order'] });

export const FILTER_FAULTS: Record<string, string> = {
  name: 'A name or an id has lower-case letters, digits and "-"',
  actor: 'Write who did it on one line',
  since: TIME_FORM,
  until: TIME_FORM,
  order: '"Since" must be earlier than "Before"',
};

const { id } = PATH_PARAMETERS;
const NAMES = { cluster: dnsLabel, profile: dnsLabel, policy: dnsLabel, domain: dnsSubdomain, rollout: id, plan: id };

/** The part of the path that names what the page is about. */
export function readName(c: UiContext, kind: keyof typeof NAMES): string {
  const name = c.req.param(kind) ?? '';
  if (!NAMES[kind].safeParse(name).success) throw notFound(kind, name.slice(0, 100));
  return name;
}
