import { z } from 'zod';
import { asRange } from '../domain/fleet/addresses.ts';
import { dnsLabel, dnsSubdomain } from '../domain/schema/values.ts';
import { HubError, notFound } from '../hub/error.ts';
import type { UiContext } from './context.ts';

export const wholeNumber = z.coerce.number().int().min(0).max(2_000_000_000);
export const range = z.string().transform(asRange).pipe(z.string());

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

const NAMES = { cluster: dnsLabel, domain: dnsSubdomain, rollout: z.string().regex(/^[\w-]{1,64}$/) };

/** The part of the path that names what the page is about. */
export function readName(c: UiContext, kind: keyof typeof NAMES): string {
  const name = c.req.param(kind) ?? '';
  if (!NAMES[kind].safeParse(name).success) throw notFound(kind, name.slice(0, 100));
  return name;
}
