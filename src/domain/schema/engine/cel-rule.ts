// A schema's `x-kubernetes-validations`, as the engine's constraints.
import { type Budget, CannotRun } from '../../cel/budget.ts';
import { compileCel, EvaluationFailed, type Expression } from '../../cel/compile.ts';
import { celOptional, celValue, Mistyped, unordered } from '../../cel/values.ts';
import { type JsonObject, objectAt, textAt } from '../../json/value.ts';
import type { Constraint } from './define.ts';
import { childOf, hasType } from './layout.ts';
import { type Operand, Unevaluable } from './operand.ts';
import type { Shape } from './shape.ts';

const LONGEST_MESSAGE = 400;

function typedValue(shape: Shape | undefined, value: unknown, budget: Budget): unknown {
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

/** For a keyword or rule that fleetconf cannot check. The walk turns it into a warning wherever it would apply. */
export function unrunnable(why: string): Constraint {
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

  const check = (self: Operand, old: Operand | undefined, budget: Budget): string | undefined => {
    const [value, oldValue] = [self, old].map((side) => side && typedValue(shape, side.value, budget));
    if (isRoot)
      (value as Map<string, unknown>).set(
        'metadata',
        celValue(objectAt(self.value, 'metadata') ?? { name: 'cluster' }),
      );
    try {
      const oldSelf = optionalOld ? celOptional(oldValue) : oldValue;
      return expression.evaluate({ self: value, oldSelf }, budget) === true ? undefined : message;
    } catch (error) {
      if (!(error instanceof EvaluationFailed)) throw error;
      if (isRoot) throw new CannotRun('it reads a part of the object that the document lacks');
      // The cause may quote a secret value.
      throw new Unevaluable(`The API server cannot evaluate this rule on the value: ${stated}`);
    }
  };
  if (expression.reads.has('oldSelf')) {
    const onCreate = optionalOld ? (self: Operand, budget: Budget) => check(self, undefined, budget) : undefined;
    return { kind: 'transition', rule: 'schema-transition', check, onCreate };
  }
  const rule = shape.type === 'string' ? 'schema-format' : 'schema-combination';
  return { kind: 'invariant', rule, check: (self, _, budget) => check(self, undefined, budget) };
}
