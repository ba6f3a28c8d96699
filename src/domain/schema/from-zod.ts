// Builds shapes from the built-in schemas, which are written in zod.
import { z } from 'zod';
import { traitsOf } from './define.ts';
import { notInForm, notOneOf, tooLong } from './faults.ts';
import type { ScalarCheck, SchemaFault, Shape } from './shape.ts';

function issueFault(issue: z.core.$ZodIssue, value: unknown, subject: string): SchemaFault {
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

function scalarCheck(schema: z.ZodType): ScalarCheck {
  return (value, subject) => {
    // zod's integers end at 53 bits, the API server's at 64.
    const issue = schema.safeParse(value).error?.issues.find((found) => !('origin' in found && found.origin === 'int'));
    return issue && issueFault(issue, value, subject());
  };
}

function objectLayout(schema: z.ZodObject): Partial<Shape> {
  const declared = Object.entries<z.ZodType>(schema.shape);
  const fields = new Map(declared.map(([name, field]) => [name, shapeOf(field)]));
  return {
    fields,
    required: declared.filter(([, field]) => !(field instanceof z.ZodOptional)).map(([name]) => name),
    defaulted: [...fields].filter(([, field]) => field.traits.default !== undefined),
  };
}

function listLayout(schema: z.ZodArray): Partial<Shape> {
  const checks = (schema.def.checks ?? []).map((check) => (check as z.core.$ZodChecks)._zod.def);
  return {
    type: 'array',
    values: shapeOf(schema.element as z.ZodType),
    minItems: checks.find((check) => check.check === 'min_length')?.minimum ?? 0,
    maxItems: checks.find((check) => check.check === 'max_length')?.maximum ?? Infinity,
  };
}

function layout(schema: z.ZodType): Partial<Shape> {
  if (schema instanceof z.ZodObject) return objectLayout(schema);
  if (schema instanceof z.ZodArray) return listLayout(schema);
  if (schema instanceof z.ZodNumber) return { type: 'integer' };
  if (schema instanceof z.ZodBoolean) return { type: 'boolean' };
  if (schema instanceof z.ZodUnknown) return { type: 'any' };
  if (schema instanceof z.ZodRecord) {
    if (schema.valueType instanceof z.ZodUnknown) return {};
    return { checkKey: scalarCheck(schema.keyType as z.ZodType), values: shapeOf(schema.valueType as z.ZodType) };
  }
  if (schema instanceof z.ZodUnion) {
    const [main, ...others] = schema.options as [z.ZodType, ...z.ZodType[]];
    return { ...layout(main), alsoTakes: (value) => others.some((other) => other.safeParse(value).success) };
  }
  return { type: 'string' };
}

export function shapeOf(schema: z.ZodType): Shape {
  if (schema instanceof z.ZodOptional) return shapeOf(schema.unwrap() as z.ZodType);
  const traits = traitsOf(schema);
  // Every key is always set, so that all shapes share one hidden class.
  return {
    type: 'object',
    checkScalar: scalarCheck(schema),
    traits,
    constraints: traits.constraints ?? [],
    fields: undefined,
    required: [],
    defaulted: [],
    checkKey: undefined,
    values: undefined,
    minItems: 0,
    maxItems: Infinity,
    alsoTakes: undefined,
    ...layout(schema),
  };
}
