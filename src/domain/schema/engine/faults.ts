import type { z } from 'zod';
import { entries, kindOf, quote } from '../../wording.ts';
import type { SchemaRule } from '../rules.ts';
import type { JsonType, Shape } from './shape.ts';

export interface Fault {
  rule: SchemaRule;
  message: string;
}

const TYPE_NAMES: Record<JsonType, string> = {
  object: 'an object',
  array: 'a list',
  string: 'text',
  integer: 'a whole number',
  boolean: 'true or false',
};

function typeWayOut(type: JsonType, value: unknown): string {
  if (value === null) return 'Fill it in, or remove it.';
  if (type === 'string' && typeof value !== 'object') return 'Put it in quotes.';
  if (type === 'array') return 'Write it as a list, even with one entry.';
  if (type === 'object') return 'Write it as keys with values.';
  if (type === 'integer' && Number.isInteger(value)) return 'Choose one that fits in 64 bits.';
  return typeof value === 'string' ? 'Write one, without quotes.' : 'Replace it.';
}

export function typeFault({ type, traits }: Shape, value: unknown, confidential: boolean): Fault {
  const subject = confidential || typeof value === 'object' ? 'The value' : quote(value);
  const wayOut = traits.typeHint ?? typeWayOut(type, value);
  return { rule: 'schema-type', message: `${subject} is ${kindOf(value)}, but must be ${TYPE_NAMES[type]}. ${wayOut}` };
}

export function tooManyEntries(size: number, most: number): string | undefined {
  return size > most ? `The list has ${entries(size)}, and the limit is ${most}. Remove ${size - most}.` : undefined;
}

export function tooFewEntries(size: number, least: number): string | undefined {
  return size < least ? `The list has ${entries(size)}, and needs at least ${least}. Add one.` : undefined;
}

export function tooLong(subject: string, text: string, most: number): string {
  return `${subject} has ${[...text].length} characters, and the limit is ${most}. Shorten it.`;
}

export function notOneOf(subject: string, values: readonly unknown[]): string {
  return `${subject} is not allowed here. Choose one of ${values.map(quote).join(', ')}.`;
}

export function notInForm(subject: string, form: string): string {
  return `${subject} is not in the right form. Write ${form}.`;
}

function issueFault(issue: z.core.$ZodIssue, value: unknown, subject: string): Fault {
  if (issue.code === 'invalid_value') return { rule: 'schema-enum', message: notOneOf(subject, issue.values) };
  if (issue.code === 'too_big') {
    return typeof value === 'string'
      ? { rule: 'schema-length', message: tooLong(subject, value, Number(issue.maximum)) }
      : { rule: 'schema-range', message: `${subject} is above the maximum of ${issue.maximum}. Lower it.` };
  }
  if (issue.code === 'too_small') {
    return typeof value === 'string'
      ? { rule: 'schema-length', message: `${subject} is too short. Write at least ${issue.minimum} character.` }
      : { rule: 'schema-range', message: `${subject} is below the minimum of ${issue.minimum}. Raise it.` };
  }
  // A pattern or refinement carries the form that it wants as its message.
  return { rule: 'schema-format', message: notInForm(subject, issue.message) };
}

/** The first thing that zod has against a scalar of the right type. */
export function scalarFault(schema: z.ZodType, value: unknown, subject: () => string): Fault | undefined {
  // zod's integers end at 53 bits, the API server's at 64.
  const issue = schema.safeParse(value).error?.issues.find((found) => !('origin' in found && found.origin === 'int'));
  return issue && issueFault(issue, value, subject());
}
