import { z } from 'zod';
import type { Target } from '../../document.ts';
import { isObject } from '../../json.ts';
import { hasFeature } from '../releases.ts';
import { type Condition, type Constraint, type Traits, traitsOf } from './define.ts';

export type JsonType = 'object' | 'array' | 'string' | 'integer' | 'boolean';

/**
 * A zod schema laid out for walking, the same for every target. zod checks the scalars. Objects and lists are walked
 * here, because zod knows neither the old value nor the target, and would collect issues without bound.
 */
export interface Shape {
  type: JsonType;
  schema: z.ZodType;
  traits: Traits;
  constraints: readonly Constraint[];
  /** Of an object with named fields. An object with neither these nor `values` takes anything. */
  fields?: ReadonlyMap<string, Shape>;
  required: readonly string[];
  defaulted: readonly (readonly [string, Shape])[];
  /** Of a map. */
  keys?: z.ZodType;
  /** Of a map or a list. */
  values?: Shape;
  minItems: number;
  maxItems: number;
  /** Other types that may stand in this one's place. */
  alternative?: z.ZodType;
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
  if (schema instanceof z.ZodRecord) {
    if (schema.valueType instanceof z.ZodUnknown) return {};
    return { keys: schema.keyType as z.ZodType, values: shapeOf(schema.valueType as z.ZodType) };
  }
  if (schema instanceof z.ZodUnion) {
    const [main, ...others] = schema.options as [z.ZodType, ...z.ZodType[]];
    return { ...layout(main), alternative: z.union(others) };
  }
  return { type: 'string' };
}

export function shapeOf(schema: z.ZodType): Shape {
  if (schema instanceof z.ZodOptional) return shapeOf(schema.unwrap() as z.ZodType);
  const traits = traitsOf(schema);
  // Every key is always set, so that all shapes share one hidden class.
  return {
    type: 'object',
    schema,
    traits,
    constraints: traits.constraints ?? [],
    fields: undefined,
    required: [],
    defaulted: [],
    keys: undefined,
    values: undefined,
    minItems: 0,
    maxItems: Infinity,
    alternative: undefined,
    ...layout(schema),
  };
}

export function hasType({ type }: Shape, value: unknown): boolean {
  if (type === 'object') return isObject(value);
  if (type === 'array') return Array.isArray(value);
  // The API server reads every integer as 64 bits, and does not enforce `format: int32`.
  if (type === 'integer') return Number.isInteger(value) && Math.abs(value as number) < 2 ** 63;
  return typeof value === type;
}

/** The shape of a field, or of a map's value. */
export function childOf(shape: Shape, key: string): Shape | undefined {
  return shape.fields ? shape.fields.get(key) : shape.values;
}

export function existsOn(target: Target, { traits }: Shape): boolean {
  return !traits.needs || hasFeature(target, traits.needs);
}

export function holdsOn(target: Target, condition: Condition): boolean {
  return (
    (!condition.with || hasFeature(target, condition.with)) &&
    !(condition.without && hasFeature(target, condition.without))
  );
}

/** The field that identifies a list's entries, if the list is a map on this target. */
export function listKey(target: Target, { traits: { key } }: Shape): string | undefined {
  return key && holdsOn(target, key) ? key.field : undefined;
}
