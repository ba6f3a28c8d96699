// Path and query parameters. A message completes the sentence "The parameter NAME takes …".
import { z } from 'zod';
import { dnsLabel } from '../domain/cluster/formats.ts';
import { parseSelector } from '../domain/cluster/selector.ts';
import { MAX_LIST_ENTRIES } from '../domain/json/value.ts';
import { selectorText } from '../domain/requests/fields.ts';

/** Leaves room above it in a 32-bit column. */
export const MAX_REVISION = 2_000_000_000;
export const CURSOR_FORM = "an earlier page's `next`";

/** The client gives a parameter as text if the hub parses it into something larger, as it does a selector. */
type Given<Schema> = z.output<Schema> extends string | number | boolean | undefined ? z.output<Schema> : string;
type RequiredKey<Shape> = { [Key in keyof Shape]: undefined extends z.input<Shape[Key]> ? never : Key }[keyof Shape];

/** Query parameters as the client takes them. A list supplies `cursor` itself. */
export type QueryOf<Shape> = { [Key in Exclude<keyof Shape, 'cursor'>]?: Given<Shape[Key]> } & {
  [Key in RequiredKey<Shape>]: Given<Shape[Key]>;
};

export function wholeNumber(
  min: number,
  max: number,
  error = `a whole number from ${min} to ${max}`,
): z.ZodCoercedNumber {
  return z.coerce.number(error).int(error).min(min, error).max(max, error);
}

export function flag(description: string): z.ZodType<boolean | undefined> {
  // kubectl says dryRun=All.
  const words = { truthy: ['true', '1', 'all'], falsy: ['false', '0'], error: 'true or false' };
  return z.stringbool(words).optional().meta({ description, type: 'boolean' });
}

export function oneOf<Value extends string>(values: readonly Value[]): z.ZodOptional<z.ZodType<Value>> {
  return z.enum(values, `one of ${values.join(', ')}`).optional();
}

export function pagedBy<Cursor extends z.ZodType>(cursor: Cursor) {
  return {
    limit: wholeNumber(1, MAX_LIST_ENTRIES).default(100).describe('The most items on a page.'),
    cursor: cursor.optional().describe('Where to go on.'),
  };
}

export type Paging = QueryOf<typeof pagedByName>;
export const pagedByName = pagedBy(z.string().regex(/^[\w-]{1,64}$/, CURSOR_FORM));
export const pagedByNumber = pagedBy(wholeNumber(0, MAX_REVISION, CURSOR_FORM));

export const selector = selectorText.optional().transform(parseSelector).describe('A Kubernetes label selector.');

export const dryRun = flag('Answers with what would happen, and stores nothing.');

export type DryRun = QueryOf<typeof dryRunQuery>;
export const dryRunQuery = { dryRun };

export const holdReason = z
  .string()
  .trim()
  .min(1)
  .max(500)
  .regex(/^\P{Cc}*$/u, 'one line of text');

/** A route that declares this parameter records it with each of its audit events. */
export const auditReason = holdReason.optional().describe('Why, for the audit feed.');

/** What a command such as `resume` or `approve` takes. */
export const commandQuery = { reason: auditReason, dryRun };

export const commitId = z.string().regex(/^\w[\w./-]{0,99}$/, "a commit's id");

/** What every direct write takes. */
export type WriteQuery = QueryOf<typeof writeQuery>;
export const writeQuery = {
  dryRun,
  reason: auditReason,
  commit: commitId.optional().describe('The commit that the write is from, for the audit feed.'),
};

/** What each `{PLACEHOLDER}` in a route's path takes. */
export const PATH_PARAMETERS = {
  name: dnsLabel,
  cluster: dnsLabel,
  id: z.string().regex(/^[\w-]{1,64}$/, 'an id that the hub gave'),
  n: wholeNumber(0, MAX_REVISION),
  event: wholeNumber(1, Number.MAX_SAFE_INTEGER, "an audit event's id"),
  purpose: z.string().regex(/^[A-Za-z0-9][\w-]{0,62}$/, 'up to 63 letters, digits, "-" and "_"'),
};

export const preconditionHeaders = {
  'If-Match': z.string().optional().describe('The revision that the write builds on, as in the ETag.'),
  'If-None-Match': z.string().optional().describe('With `*`, the write only creates.'),
};
