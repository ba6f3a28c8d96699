// Checks the requests that are no cluster document: profiles, pools, tokens, reports.
import { z } from 'zod';
import { canonical, parseCidr } from '../addresses/cidr.ts';
import { CIDR_FORM } from '../cluster/formats.ts';
import { parseSelector, SelectorError } from '../cluster/selector.ts';
import type { Finding } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { clip, discreetKey, suggestion } from '../findings/wording.ts';
import { formatPath, isObject, MAX_LIST_ENTRIES, valueAt } from '../json/value.ts';
import { findOversize } from '../schema/faults.ts';

const MAX_FINDINGS = 100;

export const selectorText = z.string().superRefine((text, context) => {
  try {
    parseSelector(text);
  } catch (error) {
    if (!(error instanceof SelectorError)) throw error;
    context.addIssue(error.message);
  }
});

/** Host bits are refused: they would make it unclear which range was meant. */
export const exactRange = z.string().transform((text, context) => {
  const range = parseCidr(text);
  if (range && range.address === range.first) return canonical(range);
  context.addIssue(range ? `It has host bits set. The range around it is ${canonical(range)}` : `Write ${CIDR_FORM}`);
  return z.NEVER;
});

/** Makes a strict object schema in which a null means absent, as in a cluster document. */
export function fields<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape>>, z.input<z.ZodObject<Shape>>> {
  const withoutNulls = (value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null)) : value;
  const known = Object.keys(shape);
  const error: z.core.$ZodErrorMap = (issue) =>
    issue.code === 'unrecognized_keys'
      ? `It is not a known field. ${suggestion(issue.keys[0] ?? '', known)}`
      : undefined;
  return z.preprocess(withoutNulls, z.strictObject(shape, { error })) as never;
}

function findingOf(issue: z.core.$ZodIssue, input: unknown): Finding {
  const steps = issue.path.map((step) => (typeof step === 'number' ? step : clip(String(step))));
  const unknownKey = issue.code === 'unrecognized_keys' ? [clip(discreetKey(issue.keys[0] ?? ''))] : [];
  const missing = steps.length > 0 && (valueAt(input, issue.path as string[]) ?? null) === null;
  const message = issue.code === 'invalid_format' && issue.format === 'regex' ? `Use ${issue.message}` : issue.message;
  return fleetFinding('request-field', formatPath([...steps, ...unknownKey]), missing ? 'It is required' : message);
}

export function checkFields<Value>(schema: z.ZodType<Value>, input: unknown): { value: Value } | { errors: Finding[] } {
  const oversize = findOversize(input, MAX_LIST_ENTRIES);
  if (oversize) return { errors: [fleetFinding('request-field', formatPath(oversize.path), oversize.message)] };
  const result = schema.safeParse(input);
  if (result.success) return { value: result.data };
  return { errors: result.error.issues.slice(0, MAX_FINDINGS).map((issue) => findingOf(issue, input)) };
}
