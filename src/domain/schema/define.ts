// The vocabulary in which the built-in schemas are written: zod fields with traits, the constraints that OpenShift's
// CRDs state in CEL, and common field types.
import { z } from 'zod';
import { CIDR_FORM, textUpTo } from '../cluster/formats.ts';
import { entries, quote } from '../findings/wording.ts';
import { celCidr, celIpFamily } from '../formats/go-formats.ts';
import type { Feature } from '../releases/releases.ts';
import {
  describeCondition,
  describeFeature,
  describeLack,
  notInForm,
  notOneOf,
  tooFewEntries,
  tooManyEntries,
} from './faults.ts';
import type { SchemaRule } from './rules.ts';
import type { Constraint, Operand, Traits } from './shape.ts';
import { repeats } from './walk.ts';

const registry = z.registry<{ traits: unknown }>();

export function traitsOf(schema: z.ZodType): Traits {
  return (registry.get(schema)?.traits as Traits | undefined) ?? {};
}

function withTraits<T extends z.ZodType>(fresh: T, added: Traits): T {
  const inherited = traitsOf(fresh);
  const constraints = [...(inherited.constraints ?? []), ...(added.constraints ?? [])];
  registry.add<z.ZodType>(fresh, { traits: { ...inherited, ...added, constraints } });
  return fresh;
}

export function constrained<T extends z.ZodType>(schema: T, ...constraints: Constraint[]): T {
  return withTraits(schema.clone(), { constraints });
}

function notes({ needs, key, constraints = [] }: Traits): string[] {
  const limits = key ? [{ ...key, note: `No two entries with the same ${key.field}` }, ...constraints] : constraints;
  return [
    ...(needs ? [`Needs ${describeFeature(needs)}.`] : []),
    ...limits.flatMap((limit) => (limit.note ? [`${`${limit.note} ${describeCondition(limit)}`.trim()}.`] : [])),
  ];
}

/** A field whose description also states its traits. */
export function required<T extends z.ZodType>(schema: T, description: string, traits: Traits = {}): T {
  const field = withTraits(schema.clone(), traits);
  const meta = { description: [description, ...notes(traitsOf(field))].join(' ') };
  z.globalRegistry.add<z.ZodType>(field, 'default' in traits ? { ...meta, default: traits.default } : meta);
  return field;
}

export function optional<T extends z.ZodType>(schema: T, description: string, traits?: Traits): z.ZodOptional<T> {
  return required(schema, description, traits).optional();
}

export function when(feature: Feature, constraint: Constraint): Constraint {
  return { ...constraint, with: feature };
}

export function unless(feature: Feature, constraint: Constraint): Constraint {
  return { ...constraint, without: feature };
}

export function invariant(rule: SchemaRule, check: (self: Operand) => string | undefined): Constraint {
  return { kind: 'invariant', rule, check };
}

export function transition(check: (self: Operand, old: Operand) => string | undefined): Constraint {
  return { kind: 'transition', rule: 'schema-transition', check };
}

export function atMost(most: number): Constraint {
  const note = `At most ${entries(most)}`;
  return { kind: 'bound', rule: 'schema-size', note, check: ({ size }) => tooManyEntries(size, most) };
}

export function atLeast(least: number): Constraint {
  const note = `At least ${entries(least)}`;
  return { kind: 'bound', rule: 'schema-size', note, check: ({ size }) => tooFewEntries(size, least) };
}

/** The API server ignores `format: int32`, and an operator that cannot decode its object stops reconciling. */
export function decodable(least: number, most: number): Constraint {
  const check = ({ value }: Operand): string | undefined =>
    Number(value) >= least && Number(value) <= most
      ? undefined
      : `The operator cannot read ${value}, although the API server would store it. Choose a number from ${least} to ${most}.`;
  return { kind: 'bound', rule: 'integer-overflow', check };
}

export function oneOf(values: readonly string[]): Constraint {
  return {
    kind: 'bound',
    rule: 'schema-enum',
    note: `One of ${values.join(', ')}`,
    check: ({ text }) => (values.includes(text) ? undefined : notOneOf(quote(text), values)),
  };
}

/** Refuses these values of an enum on targets that lack the feature. */
export function valuesNeed(feature: Feature, ...values: string[]): Constraint {
  return unless(feature, {
    kind: 'bound',
    rule: 'schema-unavailable',
    note: `Not ${values.join(' or ')}`,
    check: ({ text }, target) => (values.includes(text) ? describeLack(quote(text), feature, target) : undefined),
  });
}

export function inForm(kind: 'bound' | 'invariant', accepts: (text: string) => boolean, form: string): Constraint {
  const check = ({ text }: Operand): string | undefined => (accepts(text) ? undefined : notInForm(quote(text), form));
  return { kind, rule: 'schema-format', note: `Takes ${form}`, check };
}

/** Refuses a list in which two entries are equal, or have the same value in `field`. */
export function distinct(field?: string): Constraint {
  const constraint = invariant('schema-duplicate', ({ items }) => {
    const compared = field ? items.map((item) => item.get(field)) : items;
    const [repeat] = repeats(compared.map((item) => item.identity));
    if (!repeat) return undefined;
    const [index, first] = repeat;
    const { value } = compared[index] as Operand;
    const shared = typeof value === 'object' ? 'are the same' : `have the same ${field ?? 'value'}, ${quote(value)}`;
    return `The entries at index ${first} and ${index} ${shared}. Remove or change one of them.`;
  });
  return { ...constraint, note: field ? `No two entries with the same ${field}` : 'No two entries alike' };
}

/** A union's member: `field` is there exactly when `selector` has the value `choice`. */
export function presentOnlyFor(field: string, selector: string, choice: string): Constraint {
  return invariant('schema-combination', (self) => {
    const chosen = self.find(selector)?.text === choice;
    if (chosen === self.has(field)) return undefined;
    return chosen
      ? `${selector} "${choice}" needs ${field}. Add it, or choose another ${selector}.`
      : `${field} is allowed only with ${selector} "${choice}". Remove it, or set that ${selector}.`;
  });
}

/** Refuses a change of the value, unless the old value was the `placeholder`. */
export function fixedOnceSet(placeholder?: string): Constraint {
  const constraint = transition(({ text }, old) =>
    text === old.text || old.text === placeholder
      ? undefined
      : `The value cannot change once it is set, here from ${quote(old.text)} to ${quote(text)}. Set it to ${quote(old.text)}.`,
  );
  return { ...constraint, note: 'Cannot change once it is set' };
}

export function staysPresent(field: string): Constraint {
  return transition((self, old) =>
    !self.has(field) && old.has(field) ? `${field} cannot be removed once it is set. Put it back.` : undefined,
  );
}

export function neitherAddedNorRemoved(field: string): Constraint {
  return transition((self, old) => {
    if (self.has(field) === old.has(field)) return undefined;
    return self.has(field)
      ? `${field} can be set only at installation. Remove it.`
      : `${field} was set at installation, and cannot be removed. Put it back.`;
  });
}

/** Refuses any change to a list of key and value pairs, except of its order. */
export const fixedEntries: Constraint = {
  ...transition((self, old) => {
    const missingFrom = (list: Operand, others: Operand): Operand | undefined => {
      const present = new Set(list.items.map((item) => item.identity));
      return others.items.find((item) => !present.has(item.identity));
    };
    const differing = missingFrom(old, self) ?? missingFrom(self, old);
    if (!differing) return undefined;
    const key = quote(differing.find('key')?.text ?? '');
    return `These entries are fixed at installation, and the one with the key ${key} differs. Restore the previous list.`;
  }),
  note: 'Fixed at installation',
};

export function nonEmptyUpTo(most: number): z.ZodString {
  return textUpTo(most).min(1);
}

// A pattern's or refinement's message completes the sentence "Write …".

export const text = z.string();
export const texts = z.array(text);
export const flag = z.boolean();
export const unsigned = constrained(z.int(), decodable(0, 2 ** 32 - 1));
export const count = unsigned.min(0);
export const noFields = z.strictObject({});
export const httpsUrl = text.regex(/^https:\/\//, 'a URL that starts with https://');

export const ipAddress = constrained(
  nonEmptyUpTo(39),
  inForm('invariant', (value) => celIpFamily(value) !== undefined, 'an IP address such as 10.0.0.5 or fd00::5'),
);

export const addressRange = constrained(
  nonEmptyUpTo(43),
  inForm('invariant', (value) => celCidr(value) !== undefined, CIDR_FORM),
);

/** A cloud's tag or label. */
export function keyAndValue(noun: string, key: z.ZodType, value: z.ZodType): z.ZodObject {
  return z.strictObject({ key: required(key, `The ${noun}'s key.`), value: required(value, `The ${noun}'s value.`) });
}
