import type { Target } from '../../document.ts';
import { isObject, type JsonObject, ownValue, type Path } from '../../json.ts';
import { discreetKey, quote } from '../../wording.ts';
import { type Constraint, describeCondition } from './define.ts';
import { type Fault, scalarFault, tooFewEntries, tooManyEntries, typeFault } from './faults.ts';
import { Operand, Unevaluable } from './operand.ts';
import { hasFaultyList, isUnchanged, listIdentities, type Place, pairing, pathOf, repeats } from './ratchet.ts';
import type { Report } from './report.ts';
import { childOf, hasType, holdsOn, listKey, type Shape } from './shape.ts';

/** Checks one part of a document, already pruned and defaulted, as the API server checks one object. */
export class Walk {
  readonly #target: Target;
  readonly #report: Report;
  readonly #root: Place;
  readonly #confidential: boolean;
  #listsWereFaulty: boolean | undefined;

  constructor(target: Target, report: Report, root: Place) {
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
    if (!typed) this.#wrongType(place);
    else if (Array.isArray(value)) this.#visitList(place, value);
    else if (isObject(value)) this.#visitObject(place, value);
    else this.#checkScalar(place);

    for (const constraint of shape.constraints) {
      if (!holdsOn(this.#target, constraint) || (constraint.kind === 'bound' && !typed)) continue;
      const refused = this.#report.errorCount > errorsBefore;
      // One finding says enough about one malformed scalar.
      if (refused && typeof value !== 'object' && constraint.kind !== 'transition') continue;
      try {
        this.#apply(place, constraint);
      } catch (error) {
        if (!(error instanceof Unevaluable)) throw error;
        if (!refused) this.#unevaluable(place, constraint, error.message);
      }
    }
  }

  #wrongType(place: Place): void {
    const { shape, value } = place;
    if (!shape.alternative?.safeParse(value).success) this.#fault(place, typeFault(shape, value, this.#confidential));
  }

  #checkScalar(place: Place): void {
    const { shape, value } = place;
    if (this.#report.warningsFull && isUnchanged(this.#target, place)) return;
    const fault = scalarFault(shape.schema, value, () => (this.#confidential ? 'The value' : quote(value)));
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
      const keyFault = shape.keys && scalarFault(shape.keys, key, () => `The key ${quote(step)}`);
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
      const message = constraint.check(new Operand(shape, value), this.#target);
      if (message) this.#fault(place, { rule, message: withCondition(message, constraint) });
    } else if (old !== undefined) {
      const message = constraint.check(new Operand(shape, value), new Operand(shape, old));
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
  #fault(place: Place, { rule, message }: Fault, below: Path = []): void {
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
