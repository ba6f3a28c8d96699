// Checks a value against its shape. Like the API server it ratchets: a fault in a value that has not changed since the
// previous version is let through, here with a warning.
import { CannotRun, CelBudget } from '../cel/budget.ts';
import type { ReleaseAndGates } from '../cluster/document.ts';
import { discreetKey, quote } from '../findings/wording.ts';
import { isObject, type JsonObject, ownValue, type Path, sameJson } from '../json/value.ts';
import { holdsOn } from '../releases/releases.ts';
import { describeCondition, tooFewEntries, tooManyEntries, typeFault } from './faults.ts';
import type { SchemaFindings } from './rules.ts';
import {
  type Constraint,
  childOf,
  hasType,
  type ListKey,
  listKey,
  Operand,
  type SchemaFault,
  type Shape,
  Unevaluable,
} from './shape.ts';

/** Checks one part of a document, already pruned and defaulted, as the API server checks one object. */
export class Walk {
  readonly #target: ReleaseAndGates;
  readonly #report: SchemaFindings;
  readonly #root: Place;
  readonly #budget = new CelBudget();
  readonly #confidential: boolean;
  #listsWereFaulty: boolean | undefined;

  constructor(target: ReleaseAndGates, report: SchemaFindings, root: Place) {
    this.#target = target;
    this.#report = report;
    this.#root = root;
    this.#confidential = root.shape.traits.confidential ?? false;
  }

  visit(place: Place = this.#root): void {
    const { shape, value } = place;
    if (this.#report.errorsFull) return;
    const errorsBefore = this.#report.errorCount;
    const typed = hasType(shape, value);
    if (!typed && shape.alsoTakes?.(value)) return;
    if (!typed) this.#fault(place, typeFault(shape, value, this.#confidential));
    else if (shape.type === 'array') this.#visitList(place, value as unknown[]);
    else if (shape.type === 'object') this.#visitObject(place, value as JsonObject);
    else this.#checkScalar(place);

    for (const constraint of shape.constraints) {
      if (this.#budget.isSpent) return;
      if (!holdsOn(this.#target, constraint) || (constraint.kind === 'bound' && !typed)) continue;
      const refused = this.#report.errorCount > errorsBefore;
      // A scalar that is already refused gets no second finding.
      if (refused && typeof value !== 'object' && constraint.kind !== 'transition') continue;
      try {
        this.#apply(place, constraint);
      } catch (error) {
        if (error instanceof CannotRun) this.#skipped(place, error.message);
        else if (!(error instanceof Unevaluable)) throw error;
        else if (!refused) this.#unevaluable(place, constraint, error.message);
      }
    }
  }

  #skipped(place: Place, cause: string): void {
    const what = this.#budget.isSpent ? 'This rule and those after it were' : 'A rule here was';
    const message = `${what} not checked, so the API server may still refuse the value. fleetconf cannot run it: ${cause}.`;
    this.#report.warn('schema-rule-skipped', pathOf(place), message);
    // No more warnings can be listed, and each further rule that cannot run would cost a thrown error.
    if (this.#report.warningsFull) this.#budget.abandon();
  }

  #checkScalar(place: Place): void {
    const { shape, value } = place;
    if (this.#report.warningsFull && isUnchanged(this.#target, place)) return;
    const fault = shape.checkScalar(value, () => (this.#confidential ? 'The value' : quote(value)));
    if (fault) this.#fault(place, fault);
  }

  #visitObject(place: Place, object: JsonObject): void {
    const { shape } = place;
    const old = isObject(place.old) ? place.old : undefined;
    for (const key of shape.required) {
      if (object[key] !== undefined) continue;
      this.#fault(place, { rule: 'schema-required', message: `${key} is required here. Add it.` }, [key]);
    }
    for (const key of Object.keys(object)) {
      const child = childOf(shape, key);
      if (!child || this.#report.errorsFull) return;
      const step = this.#confidential ? discreetKey(key) : key;
      const keyFault = shape.checkKey?.(key, () => `The key ${quote(step)}`);
      if (keyFault) this.#fault(place, keyFault, [step]);
      this.visit({ shape: child, value: object[key], old: ownValue(old, key), parent: place, step });
    }
  }

  #visitList(place: Place, list: unknown[]): void {
    const { shape } = place;
    const message = tooManyEntries(list.length, shape.maxItems) ?? tooFewEntries(list.length, shape.minItems);
    if (message) this.#fault(place, { rule: 'schema-size', message });

    const field = listKey(this.#target, shape);
    const identities = listIdentities(this.#target, shape, list);
    for (const [index, first] of repeats(identities)) {
      // A missing key has a finding of its own.
      if (identities[index] === undefined) continue;
      const subject = `${field ? `The ${field} ` : ''}${quote(identities[index])}`;
      this.#duplicate([...pathOf(place), index], `${subject} is also at index ${first}. Remove or change one of them.`);
    }

    const oldSelf = pairing(field, place.old);
    for (const [step, value] of list.entries()) {
      this.visit({ shape: shape.values as Shape, value, old: oldSelf(value), parent: place, step });
    }
  }

  #duplicate(path: Path, message: string): void {
    this.#listsWereFaulty ??= hasFaultyList(this.#target, this.#root.shape, this.#root.old);
    if (!this.#listsWereFaulty) this.#report.error('schema-duplicate', path, message);
    else this.#report.warn('schema-ratcheted', path, `${message} It passes only because there were duplicates before.`);
  }

  #apply(place: Place, constraint: Constraint): void {
    const { shape, value, old } = place;
    const { rule } = constraint;
    if (constraint.kind !== 'transition') {
      const message = constraint.check(new Operand(shape, value), this.#target, this.#budget);
      if (message) this.#fault(place, { rule, message: withCondition(message, constraint) });
    } else if (old !== undefined || constraint.onCreate) {
      const self = new Operand(shape, value);
      const message =
        old === undefined
          ? constraint.onCreate?.(self, this.#budget)
          : constraint.check(self, new Operand(shape, old), this.#budget);
      if (message) this.#report.error(rule, pathOf(place), withCondition(message, constraint));
    }
  }

  #unevaluable(place: Place, { rule }: Constraint, cause: string): void {
    const why = isUnchanged(this.#target, place)
      ? ' The API server cannot evaluate its rule on this value, and so refuses it even unchanged.'
      : '';
    this.#report.error(rule, pathOf(place), cause + why);
  }

  /** Ratcheting: what is wrong with an unchanged value is only a warning. */
  #fault(place: Place, { rule, message }: SchemaFault, below: Path = []): void {
    const unchanged = isUnchanged(this.#target, place);
    if (unchanged && this.#report.warningsFull) return;
    const path = [...pathOf(place), ...below];
    if (!unchanged) this.#report.error(rule, path, message);
    else this.#report.warn('schema-ratcheted', path, `${message} It passes only while it stays unchanged.`);
  }
}

function withCondition(message: string, constraint: Constraint): string {
  const condition = describeCondition(constraint);
  return condition && constraint.rule !== 'schema-unavailable' ? `${message} This applies ${condition}.` : message;
}

/** A value in the document, with the previous value that it replaces. */
interface Place {
  shape: Shape;
  value: unknown;
  /** Absent where the value is new, and within a list whose entries have no key to pair them by. */
  old: unknown;
  parent: Place | undefined;
  step: string | number;
  unchanged?: boolean;
}

function pathOf({ parent, step }: Place): Path {
  return parent ? [...pathOf(parent), step] : [step];
}

function entryKey(item: unknown, field: ListKey): unknown {
  if (!isObject(item)) return undefined;
  return typeof field === 'string' ? item[field] : JSON.stringify(field.map((name) => item[name]));
}

/** Finds each entry's previous version by its key. Of two old entries with one key, the first counts. */
function pairing(field: ListKey | undefined, old: unknown): (item: unknown) => unknown {
  if (!field || !Array.isArray(old)) return () => undefined;
  const byKey = new Map(old.toReversed().map((item) => [entryKey(item, field), item]));
  byKey.delete(undefined);
  return (item) => byKey.get(entryKey(item, field));
}

/** Kubernetes' equality: a keyed list may be reordered, and what cannot be paired counts as changed. */
function isSame(target: ReleaseAndGates, shape: Shape, value: unknown, old: unknown): boolean {
  if (Array.isArray(value) && Array.isArray(old)) {
    const { values } = shape;
    const field = listKey(target, shape);
    if (!field || !values) return sameJson(value, old);
    const oldSelf = pairing(field, old);
    return value.length === old.length && value.every((item) => isSame(target, values, item, oldSelf(item)));
  }
  if (!isObject(value) || !isObject(old)) return value === old;
  const keys = Object.keys(value);
  return (
    keys.length === Object.keys(old).length &&
    keys.every((key) => {
      const child = childOf(shape, key);
      return child && isSame(target, child, value[key], ownValue(old, key));
    })
  );
}

/** A value that cannot be paired with an old one counts as unchanged if its nearest paired ancestor is unchanged. */
function isUnchanged(target: ReleaseAndGates, place: Place): boolean {
  const { shape, value, old, parent } = place;
  place.unchanged ??=
    old === undefined ? parent !== undefined && isUnchanged(target, parent) : isSame(target, shape, value, old);
  return place.unchanged;
}

/** For each entry that repeats an earlier one, its index and the earlier one's. */
export function repeats(identities: readonly unknown[]): [index: number, first: number][] {
  if (identities.length < 2) return [];
  const firsts = new Map<unknown, number>();
  const found: [number, number][] = [];
  for (const [index, identity] of identities.entries()) {
    const first = firsts.get(identity);
    if (first === undefined) firsts.set(identity, index);
    else found.push([index, first]);
  }
  return found;
}

/** What must differ among a list's entries: their keys in a map, themselves in a set. */
function listIdentities(target: ReleaseAndGates, shape: Shape, list: unknown[]): unknown[] {
  const field = listKey(target, shape);
  if (field) return list.map((item) => entryKey(item, field));
  return shape.traits.set ? list : [];
}

/** The API server checks no keyed list or set of an object if any of them already had duplicates. */
function hasFaultyList(target: ReleaseAndGates, shape: Shape, value: unknown): boolean {
  const { type, values } = shape;
  if (type === 'array' && values && Array.isArray(value)) {
    if (listKey(target, shape) && value.some((item) => item !== null && !isObject(item))) return true;
    if (repeats(listIdentities(target, shape, value)).length > 0) return true;
    return value.some((item) => hasFaultyList(target, values, item));
  }
  if (type !== 'object' || !isObject(value)) return false;
  return Object.entries(value).some(([key, item]) => {
    const child = childOf(shape, key);
    return child && hasFaultyList(target, child, item);
  });
}
