import type { Context } from 'hono';
import { z } from 'zod';
import { selectorText } from '../../domain/fleet/fields.ts';
import { parseSelector } from '../../domain/fleet/selector.ts';
import { MAX_LIST_ENTRIES } from '../../domain/limits.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { nearest, quote } from '../../domain/wording.ts';
import { HubError } from '../../hub/error.ts';
import type { Precondition } from '../../hub/precondition.ts';

/** Leaves room above it in a 32-bit column. */
export const MAX_REVISION = 2_000_000_000;

export function wholeNumber(min: number, max: number): z.ZodCoercedNumber {
  const error = `a whole number from ${min} to ${max}`;
  return z.coerce.number(error).int(error).min(min, error).max(max, error);
}

export function flag(description: string): z.ZodType<boolean | undefined> {
  // kubectl says dryRun=All.
  const words = { truthy: ['true', '1', 'all'], falsy: ['false', '0'], error: 'true or false' };
  return z.stringbool(words).optional().meta({ description, type: 'boolean' });
}

export function oneOf<const Values extends readonly string[]>(
  values: Values,
): z.ZodOptional<z.ZodType<Values[number]>> {
  return z.enum(values, `one of ${values.join(', ')}`).optional();
}

export const CURSOR_FORM = "an earlier page's `next`";
export const named = { name: dnsLabel };
export const identified = { id: z.string().regex(/^[\w-]{1,64}$/, 'an id that the hub gave') };
export const limit = wholeNumber(1, MAX_LIST_ENTRIES).default(100).describe('The most items on a page.');
export const nameCursor = z
  .string()
  .regex(/^[\w-]{1,64}$/, CURSOR_FORM)
  .optional()
  .describe('Where to go on.');
export const numberCursor = (max: number): z.ZodType<number | undefined> =>
  z.coerce
    .number(CURSOR_FORM)
    .int(CURSOR_FORM)
    .min(0, CURSOR_FORM)
    .max(max, CURSOR_FORM)
    .optional()
    .describe('Where to go on.');
export const selector = selectorText.optional().transform(parseSelector).describe('A Kubernetes label selector.');
export const dryRun = flag('Answers with what would happen, and stores nothing.');

export const preconditionHeaders = {
  'If-Match': z.string().optional().describe('The revision that the write builds on, as in the ETag.'),
  'If-None-Match': z.string().optional().describe('With `*`, the write only creates.'),
};

export function preconditionOf(c: Context): Precondition {
  return { ifMatch: c.req.header('if-match'), ifNoneMatch: c.req.header('if-none-match') };
}

export function revisionTag(revision: number): Record<string, string> {
  return { etag: `"${revision}"` };
}

export function parseParameters(schema: z.ZodObject, given: object): Record<string, unknown> {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const faults = result.error.issues.map(({ path, code, message }) =>
    code === 'custom'
      ? `${String(path[0])}: ${message}`
      : `${String(path[0])} takes ${message.replace(/^Too big: expected string to have <=/, 'at most ')}`,
  );
  throw new HubError('bad-request', `The parameter ${[...new Set(faults)].join('; ')}`);
}

/** An empty value is an absent one, except that a bare `?dryRun` must never write. */
export function queryOf(c: Context, known: readonly string[], ignoreUnknown = false): Record<string, string> {
  const query: Record<string, string> = {};
  for (const [key, [value, second]] of Object.entries(c.req.queries())) {
    if (!known.includes(key)) {
      if (ignoreUnknown || (value === '' && ['selector', 'limit', 'cursor'].includes(key))) continue;
      const hint = known.length > 0 ? `The nearest known one is ${nearest(key, known)}` : 'It takes none';
      throw new HubError('bad-request', `This route has no parameter ${quote(key)}. ${hint}`);
    }
    if (second !== undefined) throw new HubError('bad-request', `The parameter ${key} is given twice`);
    if (value || key === 'dryRun') query[key] = value || 'true';
  }
  return query;
}
