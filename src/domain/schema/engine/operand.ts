import { type JsonObject, ownValue, sortedKeys } from '../../json.ts';
import { childOf, hasType, type Shape } from './shape.ts';

/** What CEL calls an evaluation error. The API server refuses it even where the value is unchanged. */
export class Unevaluable extends Error {}

/** A value as a CEL rule sees it: reading a field that is missing or of the wrong type is an error, not a failure. */
export class Operand {
  readonly value: unknown;
  readonly #shape: Shape;

  constructor(shape: Shape, value: unknown) {
    if (!hasType(shape, value)) throw new Unevaluable('A value here, now or previously, is of the wrong type.');
    this.value = value;
    this.#shape = shape;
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

  /** Equal for values that CEL finds equal; the order of a set does not count. */
  get identity(): string {
    const { value } = this;
    if (typeof value !== 'object') return JSON.stringify(value);
    if (!Array.isArray(value)) {
      const fields = Object.keys(value as JsonObject).map((key) => [key, this.get(key).value]);
      return JSON.stringify(sortedKeys(Object.fromEntries(fields)));
    }
    const items = this.items.map((item) => item.identity);
    return `[${this.#shape.traits.set ? items.sort() : items}]`;
  }

  /** CEL's `self.?a.?b`. */
  find(key: string, ...below: string[]): Operand | undefined {
    const value = ownValue(this.value as JsonObject, key);
    const child = value === undefined ? undefined : new Operand(childOf(this.#shape, key) as Shape, value);
    const [next, ...rest] = below;
    return next === undefined ? child : child?.find(next, ...rest);
  }

  has(key: string): boolean {
    return this.find(key) !== undefined;
  }

  get(key: string): Operand {
    const child = this.find(key);
    if (!child) throw new Unevaluable(`A rule here reads the field ${key}, which is missing. Add it.`);
    return child;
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
