// Turns a CRD's `x-kubernetes-validations`, and the OpenAPI keywords that restrict one value, into constraints.

import { Optional } from '@marcbachmann/cel-js';
import { CannotRun, type CelBudget } from '../cel/budget.ts';
import { compileCel, EvaluationFailed, type Expression } from '../cel/compile.ts';
import { celValue, Mistyped, unordered } from '../cel/library.ts';
import { matchesPattern } from '../cel/regex.ts';
import { clip, quote } from '../findings/wording.ts';
import { OPENAPI_FORMATS } from '../formats/go-formats.ts';
import { isObject, type JsonObject, objectAt, objectsAt, ownValue, sameJson, textAt, textsAt } from '../json/value.ts';
import { notInForm, notOneOf, tooLong } from './faults.ts';
import type { SchemaRule } from './rules.ts';
import { type Constraint, childOf, hasType, type Operand, type Shape, Unevaluable } from './shape.ts';

const LONGEST_MESSAGE = 400;

function typedValue(shape: Shape | undefined, value: unknown, budget: CelBudget): unknown {
  budget.spend(1);
  if (value === null) return null;
  if (shape && !hasType(shape, value)) return new Mistyped();
  if (typeof value !== 'object') return shape?.type === 'number' ? value : celValue(value);
  if (Array.isArray(value)) {
    const list = value.map((item) => typedValue(shape?.values, item, budget));
    return shape?.traits.set || shape?.traits.key ? unordered(list) : list;
  }
  const fields = new Map<string, unknown>();
  for (const [key, item] of Object.entries(value))
    fields.set(key, typedValue(shape && childOf(shape, key), item, budget));
  return fields;
}

/** Stands for a keyword or rule that fleetconf cannot check, and gives a warning wherever that would apply. */
function unrunnable(why: string): Constraint {
  const check = (): never => {
    throw new CannotRun(why);
  };
  return { kind: 'bound', rule: 'schema-rule-skipped', check };
}

/** `isRoot` marks a rule on the whole object, of which a document holds only a part. */
export function celConstraint(shape: Shape, validation: JsonObject, isRoot: boolean): Constraint {
  const source = textAt(validation, 'rule') ?? '';
  let expression: Expression;
  try {
    expression = compileCel(source, ['self', 'oldSelf']);
  } catch (error) {
    return unrunnable((error as CannotRun).message.slice(0, LONGEST_MESSAGE));
  }
  const stated = (textAt(validation, 'message') ?? source).slice(0, LONGEST_MESSAGE).toWellFormed();
  const message = `This breaks a rule of the API server: ${stated}`;
  const optionalOld = validation.optionalOldSelf === true;

  const check = (self: Operand, old: Operand | undefined, budget: CelBudget): string | undefined => {
    const [value, oldValue] = [self, old].map((side) => side && typedValue(shape, side.value, budget));
    if (isRoot)
      (value as Map<string, unknown>).set(
        'metadata',
        celValue(objectAt(self.value, 'metadata') ?? { name: 'cluster' }),
      );
    try {
      const oldSelf = optionalOld ? Optional.of(oldValue) : oldValue;
      return expression.evaluate({ self: value, oldSelf }, budget) === true ? undefined : message;
    } catch (error) {
      if (!(error instanceof EvaluationFailed)) throw error;
      if (isRoot) throw new CannotRun('it reads a part of the object that the document lacks');
      // The cause may quote a secret value.
      throw new Unevaluable(`The API server cannot evaluate this rule on the value: ${stated}`);
    }
  };
  if (expression.reads.has('oldSelf')) {
    const onCreate = optionalOld ? (self: Operand, budget: CelBudget) => check(self, undefined, budget) : undefined;
    return { kind: 'transition', rule: 'schema-transition', check, onCreate };
  }
  const rule = shape.type === 'string' ? 'schema-format' : 'schema-combination';
  return { kind: 'invariant', rule, check: (self, _, budget) => check(self, undefined, budget) };
}

/** Returns what is wrong with a value. `subject` is how the message names the value. */
type Check = (value: never, subject: string, budget: CelBudget) => string | false;
type Keyword = [rule: SchemaRule, appliesTo: string | undefined, check: Check];

/** These keywords become part of the shape itself, or restrict nothing. */
const STRUCTURAL = new Set(
  `type properties required items additionalProperties minItems maxItems default nullable title description example
  externalDocs exclusiveMinimum exclusiveMaximum x-kubernetes-validations x-kubernetes-list-type x-kubernetes-map-type
  x-kubernetes-list-map-keys x-kubernetes-preserve-unknown-fields`.split(/\s+/),
);
const UNCHECKED_FORMATS = ['int32', 'int64', 'float', 'double', 'password'];
const MOST_CHOICES_SHOWN = 30;

const lengthOf = (text: string): number => [...text].length;
const sizeOf = (object: JsonObject): number => Object.keys(object).length;

function boundKeyword(name: string, limit: number, schema: JsonObject): Keyword | undefined {
  const isAt = (value: number, exclusive: unknown): boolean => exclusive === true && value === limit;
  const keywords: Record<string, Keyword> = {
    maxLength: ['schema-length', 'string', (text, it) => lengthOf(text) > limit && tooLong(it, text, limit)],
    minLength: ['schema-length', 'string', (text, it) => lengthOf(text) < limit && `${it} is shorter than ${limit}.`],
    maximum: [
      'schema-range',
      'number',
      (n, it) => (n > limit || isAt(n, schema.exclusiveMaximum)) && `${it} is past the maximum of ${limit}. Lower it.`,
    ],
    minimum: [
      'schema-range',
      'number',
      (n, it) => (n < limit || isAt(n, schema.exclusiveMinimum)) && `${it} is past the minimum of ${limit}. Raise it.`,
    ],
    maxProperties: ['schema-size', 'object', (object) => sizeOf(object) > limit && `Set at most ${limit} fields.`],
    minProperties: [
      'schema-size',
      'object',
      (object) => sizeOf(object) < limit && `Set at least ${limit} of its fields.`,
    ],
  };
  return ownValue(keywords, name);
}

/** `anyOf`, `oneOf` and `allOf`, where each choice restricts the value itself or requires fields. */
function choiceKeyword(name: string, choices: JsonObject[]): Keyword | undefined {
  const read = choices.map((choice) => Object.keys(choice).map((key) => choiceCheck(key, choice)));
  if (read.flat().includes(undefined)) return undefined;
  const check: Check = (value, subject, budget) => {
    const count = read.filter((keywords) => keywords.every((each) => !run(each as Keyword, value, '', budget))).length;
    const holds = name === 'anyOf' ? count > 0 : count === (name === 'oneOf' ? 1 : choices.length);
    return !holds && `${subject} does not fit ${name} ${clip(JSON.stringify(choices))}.`;
  };
  return ['schema-format', undefined, check];
}

function choiceCheck(name: string, choice: JsonObject): Keyword | undefined {
  if (name !== 'required') return name.endsWith('Of') ? undefined : keywordOf(name, choice);
  const names = textsAt(choice, name);
  return ['schema-required', 'object', (object) => names.some((key) => !Object.hasOwn(object, key)) && name];
}

function keywordOf(name: string, schema: JsonObject): Keyword | undefined {
  const given = schema[name];
  if (typeof given === 'number') return boundKeyword(name, given, schema);
  if (name === 'enum' && Array.isArray(given)) {
    const check: Check = (value, subject, budget) => {
      budget.spend(given.length);
      return !given.some((each) => sameJson(each, value)) && notOneOf(subject, given.slice(0, MOST_CHOICES_SHOWN));
    };
    return ['schema-enum', undefined, check];
  }
  if (['anyOf', 'oneOf', 'allOf'].includes(name)) return choiceKeyword(name, objectsAt(schema, name));
  if (name === 'x-kubernetes-int-or-string') {
    const fits = (value: unknown): boolean => typeof value === 'string' || Number.isInteger(value);
    return ['schema-type', undefined, (value, it) => !fits(value) && `${it} must be text or a whole number.`];
  }
  if (typeof given !== 'string') return undefined;
  if (name === 'pattern') {
    const form = `text that matches ${clip(given)}`;
    return [
      'schema-format',
      'string',
      (text, it, budget) => !matchesPattern(given, text, budget) && notInForm(it, form),
    ];
  }
  const accepts = name === 'format' && ownValue(OPENAPI_FORMATS, given);
  if (!accepts) return undefined;
  return ['schema-format', 'string', (text, it) => !accepts(text) && notInForm(it, `it in the format ${given}`)];
}

function run([, appliesTo, check]: Keyword, value: unknown, subject: string, budget: CelBudget): string | undefined {
  budget.spend(typeof value === 'string' ? 1 + value.length / 10 : 1 + (isObject(value) ? sizeOf(value) : 0));
  return ((!appliesTo || appliesTo === typeof value) && check(value as never, subject, budget)) || undefined;
}

function restrictsNothing(name: string, schema: JsonObject): boolean {
  if (name === 'format') return schema.type !== 'string' || UNCHECKED_FORMATS.includes(String(schema.format));
  // Beside int-or-string, `anyOf` only spells the two types out.
  if (name === 'anyOf') return schema['x-kubernetes-int-or-string'] === true;
  return STRUCTURAL.has(name) || schema[name] === undefined || schema[name] === false;
}

export function keywordConstraints(schema: JsonObject, confidential: boolean): Constraint[] {
  const names = Object.keys(schema).filter((name) => !restrictsNothing(name, schema));
  // The pattern comes last, so that a text that is too long is never matched against it.
  names.sort((a, b) => Number(a === 'pattern') - Number(b === 'pattern'));
  return names.map((name): Constraint => {
    const keyword = keywordOf(name, schema);
    if (!keyword) return unrunnable(`it does not know this use of ${quote(name)}`);
    return {
      kind: 'bound',
      rule: keyword[0],
      check: ({ value }, _, budget) => run(keyword, value, confidential ? 'The value' : quote(value), budget),
    };
  });
}
