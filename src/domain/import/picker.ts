import { formatPath, isObject, type JsonObject, type Path, sameJson, valueAt } from '../json.ts';
import { MAX_LIST_ENTRIES } from '../limits.ts';
import { TextError } from '../text/error.ts';
import { present } from './piece.ts';

/** Takes named fields only, so that no secret comes along, and can tell afterwards what it left. */
export class Picker {
  readonly #value: unknown;
  readonly #children = new Map<string | number, Picker>();
  #taken = false;

  constructor(value: unknown) {
    this.#value = value;
  }

  at(step: string | number): Picker {
    const child = this.#children.get(step) ?? new Picker(valueAt(this.#value, [step]));
    this.#children.set(step, child);
    return child;
  }

  /** To the installer, an empty text or list is an absent one. */
  take(key: string): unknown {
    const child = this.at(key);
    child.#taken = true;
    const value = child.#value;
    return value === null || value === '' || (Array.isArray(value) && value.length === 0) ? undefined : value;
  }

  pick(...keys: string[]): JsonObject {
    return present(Object.fromEntries(keys.map((key) => [key, this.take(key)]))) ?? {};
  }

  each<Entry>(key: string, convert: (entry: Picker) => Entry): Entry[] | undefined {
    const list = this.at(key);
    const entries = list.#value ?? [];
    if (!Array.isArray(entries) || entries.length > MAX_LIST_ENTRIES) {
      throw new TextError(`${key} must be a list of at most ${MAX_LIST_ENTRIES} entries`);
    }
    return entries.length > 0 ? entries.map((_, index) => convert(list.at(index))) : undefined;
  }

  /** The topmost fields of which nothing was taken. */
  left(path: Path = []): string[] {
    const value = this.#value;
    if (this.#taken || value === null || sameJson(value, {})) return [];
    if (this.#children.size === 0 || typeof value !== 'object') return [formatPath(path)];
    const steps = isObject(value) ? Object.keys(value) : [...(value as unknown[]).keys()];
    return steps.flatMap((step) => this.at(step).left([...path, step]));
  }
}
