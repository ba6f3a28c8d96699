// The fields that a declaration names, such as `spec.config.storage.files.*.mode`.
import { isObject, type JsonObject, omit, type Path, valueAt } from '../../json/value.ts';

/** Whether `path` is that field, or lies within it. */
export function liesIn(path: Path, field: string | Path): boolean {
  const steps = typeof field === 'string' ? field.split('.') : field.map(String);
  return steps.length <= path.length && steps.every((step, i) => step === '*' || step === String(path[i]));
}

/** A copy without one field, and without the objects that this leaves empty. */
export function withoutPath<Value extends JsonObject>(value: Value, [step, ...rest]: Path): Value {
  const key = String(step);
  const child = valueAt(value, [key]);
  if (rest.length === 0) return omit(value, [key]) as Value;
  if (!isObject(child) || valueAt(child, rest) === undefined) return value;
  const kept = withoutPath(child, rest);
  return (Object.keys(kept).length > 0 ? { ...value, [key]: kept } : omit(value, [key])) as Value;
}
