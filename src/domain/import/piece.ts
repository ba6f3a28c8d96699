import { isObject, type JsonObject } from '../json.ts';

export interface Omission {
  source: string;
  /** Empty where a whole object is left out. */
  path: string;
  reason: string;
}

/** What one object or file gives to the document. */
export interface Piece {
  source: string;
  parts: JsonObject;
  name?: unknown;
  /** From an install-config, which any manifest overrides: it says only how the cluster began. */
  initial?: boolean;
  omitted: Omit<Omission, 'source'>[];
}

export function fieldsOf(value: unknown): JsonObject {
  return isObject(value) ? value : {};
}

/** Without its absent values, and itself absent where none is left. */
export function present(object: JsonObject): JsonObject | undefined {
  const entries = Object.entries(object).filter(([, value]) => value !== undefined && value !== null);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
