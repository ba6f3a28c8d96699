import { fieldsOf, isObject, objectAt, objectsAt, ownValue, textsAt } from '../json/value.ts';

/** A Kubernetes label selector. An absent or empty one selects nothing, as the machine-config operator reads it. */
export function matchesLabels(selector: unknown, labels: unknown): boolean {
  const exact = Object.entries(objectAt(selector, 'matchLabels') ?? {});
  const expressions = objectsAt(selector, 'matchExpressions');
  if (!isObject(selector) || exact.length + expressions.length === 0) return false;
  const labelValue = (key: unknown): unknown => ownValue(fieldsOf(labels), String(key));
  return (
    exact.every(([key, value]) => labelValue(key) === value) &&
    expressions.every((expression) => {
      const { key, operator } = expression;
      if (operator === 'Exists' || operator === 'DoesNotExist')
        return (labelValue(key) !== undefined) === (operator === 'Exists');
      return textsAt(expression, 'values').some((value) => value === labelValue(key)) === (operator === 'In');
    })
  );
}
