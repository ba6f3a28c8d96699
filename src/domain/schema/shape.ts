// This folder validates an object as kube-apiserver does. A `Shape` is a schema in the form that the validator reads.
// It is built from a built-in zod schema (`define.ts`, `from-zod.ts`) or from a CRD (`from-openapi.ts`). A value is
// first pruned of unknown fields and given its defaults, and `walk.ts` then checks it.
//
// A target is a cluster's release and feature gates. One shape serves all targets, since each field and constraint says
// which feature it needs.

import type { CelBudget } from '../cel/budget.ts';
import type { ReleaseAndGates } from '../cluster/document.ts';
import { isObject, type JsonObject, ownValue, type Path } from '../json/value.ts';
import { type Feature, type FeatureCondition, hasFeature, holdsOn } from '../releases/releases.ts';
import type { SchemaRule } from './rules.ts';

export type JsonType = 'object' | 'array' | 'string' | 'integer' | 'number' | 'boolean' | 'any';

export interface SchemaFault {
  rule: SchemaRule;
  message: string;
}

/** `subject` words the value for a message, and is called only if there is a fault. */
export type ScalarCheck = (value: unknown, subject: () => string) => SchemaFault | undefined;

interface ConstraintBase extends FeatureCondition {
  rule: SchemaRule;
  /** A sentence on this constraint, for the field's description. */
  note?: string;
}

/**
 * A check that zod cannot express. It returns a message, or nothing if the value passes.
 * - `bound`: an OpenAPI keyword. It is skipped on a value of the wrong type.
 * - `invariant`: a CEL rule. A failure ratchets, but an evaluation error does not.
 * - `transition`: a CEL rule that reads the old value. It runs only where there is one, and never ratchets.
 */
export type Constraint = ConstraintBase &
  (
    | {
        kind: 'bound' | 'invariant';
        check(self: Operand, target: ReleaseAndGates, budget: CelBudget): string | undefined;
      }
    | {
        kind: 'transition';
        check(self: Operand, old: Operand, budget: CelBudget): string | undefined;
        /** For a rule that also runs where there is no old value. */
        onCreate?(self: Operand, budget: CelBudget): string | undefined;
      }
  );

/** One field, or several together. */
export type ListKey = string | readonly string[];

export interface Traits {
  /** The field exists only on targets with this feature. */
  needs?: Feature;
  /** The default that the API server fills in. Parsing with zod does not apply it. */
  default?: unknown;
  /** The list is a map: this field identifies an entry, and pairs it with its previous version. */
  key?: FeatureCondition & { field: ListKey };
  /** The list is a set of scalars. */
  set?: boolean;
  constraints?: Constraint[];
  /** No message quotes this field's value, or a value below it. */
  confidential?: boolean;
  /** Replaces the general advice in the message for a wrong type. */
  typeHint?: string;
}

export interface Shape {
  type: JsonType;
  /** An object's named fields. An object with neither `fields` nor `values` takes anything. */
  fields?: ReadonlyMap<string, Shape>;
  /** The entries of a map or a list, or an object's other keys. */
  values?: Shape;
  checkScalar: ScalarCheck;
  traits: Traits;
  constraints: readonly Constraint[];
  required: readonly string[];
  defaulted: readonly (readonly [string, Shape])[];
  /** Checks a map's keys. */
  checkKey?: ScalarCheck;
  minItems: number;
  maxItems: number;
  /** Whether a value of another type is accepted too, such as null for a nullable field. */
  alsoTakes?(value: unknown): boolean;
}

export function existsOn(target: ReleaseAndGates, { traits }: Shape): boolean {
  return !traits.needs || hasFeature(target, traits.needs);
}

/** The field that identifies a list's entries, if the list is a map on this target. */
export function listKey(target: ReleaseAndGates, { traits: { key } }: Shape): ListKey | undefined {
  return key && holdsOn(target, key) ? key.field : undefined;
}

export function hasType({ type }: Shape, value: unknown): boolean {
  if (type === 'object') return isObject(value);
  if (type === 'array') return Array.isArray(value);
  // The API server reads every integer as 64 bits, and does not enforce `format: int32`.
  if (type === 'integer') return Number.isInteger(value) && Math.abs(value as number) < 2 ** 63;
  return type === 'any' || typeof value === type;
}

/** The schema of a field, or of a map's value. */
export function childOf(shape: Shape, key: string): Shape | undefined {
  return shape.fields?.get(key) ?? shape.values;
}

/** What CEL calls an evaluation error. The API server refuses it even where the value is unchanged. */
export class Unevaluable extends Error {}

/** A value as a CEL rule sees it: reading a field that is missing or of the wrong type is an error, not a failure. */
export class Operand {
  readonly #shape: Shape;
  readonly #value: unknown;

  constructor(shape: Shape, value: unknown) {
    this.#shape = shape;
    this.#value = value;
  }

  get value(): unknown {
    return this.#typed().#value;
  }

  get text(): string {
    return this.value as string;
  }

  get size(): number {
    return (this.value as unknown[]).length;
  }

  get items(): Operand[] {
    return (this.value as unknown[]).map((item) => new Operand(this.#shape.values as Shape, item));
  }

  /** The same text for equal values. */
  get identity(): string {
    const { value } = this;
    if (Array.isArray(value)) return `[${this.items.map((item) => item.identity)}]`;
    if (!isObject(value)) return JSON.stringify(value);
    const keys = Object.keys(value).sort();
    return `{${keys.map((key) => `${key}:${this.get(key).identity}`)}}`;
  }

  /** CEL's `==`. A set equals a list of its size that has no other members. */
  equals(other: Operand): boolean {
    if (!this.#shape.traits.set) return this.identity === other.identity;
    const members = new Set(this.value as unknown[]);
    return this.size === other.size && (other.value as unknown[]).every((item) => members.has(item));
  }

  /** CEL's `self.?a.?b`. */
  find(key: string, ...below: string[]): Operand | undefined {
    const value = ownValue(this.value as JsonObject, key);
    if (value === undefined) return undefined;
    const child = new Operand(childOf(this.#shape, key) as Shape, value).#typed();
    const [next, ...rest] = below;
    return next === undefined ? child : child.find(next, ...rest);
  }

  has(key: string): boolean {
    return this.find(key) !== undefined;
  }

  get(key: string): Operand {
    const child = this.find(key);
    if (!child) throw new Unevaluable(`A rule here reads the field ${key}, which is missing. Add it.`);
    return child;
  }

  #typed(): Operand {
    if (hasType(this.#shape, this.#value)) return this;
    throw new Unevaluable(
      'A rule here reads a value, new or previous, that is of the wrong type. Correct or remove it.',
    );
  }
}

/** CEL's `||`: one true side wins, even if another cannot be evaluated. */
export function anyOf(...sides: (() => boolean)[]): boolean {
  let failure: unknown;
  for (const side of sides) {
    try {
      if (side()) return true;
    } catch (error) {
      failure = error;
    }
  }
  if (failure) throw failure;
  return false;
}

interface PruneOptions {
  target: ReleaseAndGates;
  defaults: boolean;
  /** Is called for each field that is dropped. `path` leads to the object that held it, and is reused: copy it to keep it. */
  onUnknown?(path: Path, key: string, holder: Shape): void;
}

/** A copy as the API server decodes it: without the fields that the target lacks and, if asked, with its defaults. */
export function pruneAndDefault(
  shape: Shape,
  value: unknown,
  options: PruneOptions,
  path: (string | number)[] = [],
): unknown {
  const { type, fields, values } = shape;
  if (typeof value !== 'object') return value;
  const below = (step: string | number, child: Shape, item: unknown): unknown => {
    path.push(step);
    const stored = pruneAndDefault(child, item, options, path);
    path.pop();
    return stored;
  };
  if (type === 'array') return values && Array.isArray(value) ? value.map((item, i) => below(i, values, item)) : value;
  if (!isObject(value)) return value;
  if (values && !fields)
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, below(key, values, item)]));
  if (!fields) return value;

  const copy: JsonObject = {};
  for (const key of Object.keys(value)) {
    const field = fields.get(key) ?? values;
    if (value[key] === undefined) continue;
    if (field && existsOn(options.target, field)) copy[key] = below(key, field, value[key]);
    else options.onUnknown?.(path, key, shape);
  }
  if (!options.defaults) return copy;
  for (const [key, field] of shape.defaulted) {
    if (copy[key] === undefined && existsOn(options.target, field)) copy[key] = below(key, field, field.traits.default);
  }
  return copy;
}
