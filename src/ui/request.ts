// What a page reads from its request: the visitor, the name in the path, and the parameters.
import type { Context } from 'hono';
import { z } from 'zod';
import { AuditFilter, PATH_PARAMETERS, type Role } from '../contract/index.ts';
import { asRange } from '../domain/addresses/cidr.ts';
import { dnsLabel, dnsSubdomain } from '../domain/cluster/formats.ts';
import { parseSelector, type Selector } from '../domain/cluster/selector.ts';
import { quote, suggestion } from '../domain/findings/wording.ts';
import { selectorText } from '../domain/requests/fields.ts';
import type { Caller } from '../hub/access/caller.ts';
import { HubError, notFound } from '../hub/core/error.ts';
import type { HubEnv } from '../hub/core/hub.ts';
import type { Assets } from './assets.ts';

export interface Visitor {
  /** The caller as a viewer, so that no page can be handed an inline credential. */
  caller: Caller;
  /** The role of the token itself. */
  role: Role;
  /** The caller with its real role, for the commands that forms run. */
  actor: Caller;
  /** Goes in each form's hidden field `csrf`. */
  csrf: string;
}

export interface UiEnv extends HubEnv {
  Variables: { visitor: Visitor; assets: Assets };
}

export type UiContext = Context<UiEnv>;

export const PAGE_SIZE = 50;

export const typedText = z.string().trim();
export const queryNumber = z.coerce.number().int().min(0).max(2_000_000_000);
export const queryRange = z.string().transform(asRange).pipe(z.string());

type ParsedQuery<Shape extends z.ZodRawShape> = Partial<z.output<z.ZodObject<Shape>>>;

/** Reads the parameters that links and menus set. A blank parameter counts as absent, and an unknown one is ignored. */
export function readQuery<Shape extends z.ZodRawShape>(c: UiContext, shape: Shape): ParsedQuery<Shape> {
  const given = Object.entries(c.req.query()).filter(([, value]) => value.trim() !== '');
  const result = z.object(shape).partial().safeParse(Object.fromEntries(given));
  if (result.success) return result.data as ParsedQuery<Shape>;
  const name = String(result.error.issues[0]?.path[0]);
  throw new HubError('bad-request', `The parameter "${name}" in this link has a value that the page does not take`);
}

/** Also refuses an unknown parameter. If a misspelt filter were ignored, the whole list could pass for the filtered one. */
export function readStrictQuery<Shape extends z.ZodRawShape>(c: UiContext, shape: Shape): ParsedQuery<Shape> {
  const known = Object.keys(shape);
  for (const [name, values] of Object.entries(c.req.queries())) {
    if (values.length > 1) throw new HubError('bad-request', `The parameter ${quote(name)} is given twice`);
    // Any page takes `all`, which shows its long lists whole.
    if (name === 'all' || known.includes(name)) continue;
    throw new HubError('bad-request', `This page has no parameter ${quote(name)}. ${suggestion(name, known)}`);
  }
  return readQuery(c, shape);
}

/** The fleet's filter, which a cluster's pages pass on so that they can lead back to it. */
export function readList(c: UiContext): string | undefined {
  return readQuery(c, { list: z.string() }).list;
}

/** Reads a selector that a person typed. A fault is returned, for the form to show. */
export function readTypedSelector(text: string | undefined): { selector: Selector; fault?: string } {
  const fault = selectorText.optional().safeParse(text).error?.issues[0]?.message;
  return { selector: fault ? [] : parseSelector(text), fault };
}

const TIME_FORM = 'Write a time like 2027-03-30, 2027-03-30 09:00 or 2027-03-30T10:00:00+01:00';

/** Takes what the API takes, and reads a time without a zone as UTC, which is how the pages show times. */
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
