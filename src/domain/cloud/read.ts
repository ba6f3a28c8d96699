import { type Path, valueAt } from '../json.ts';

// Ratcheting lets values of the wrong type past the schema layer, so these read one as absent.

export function textAt(root: unknown, path: Path): string {
  const value = valueAt(root, path);
  return typeof value === 'string' ? value : '';
}

export function listAt(root: unknown, path: Path): unknown[] {
  const value = valueAt(root, path);
  return Array.isArray(value) ? value : [];
}

export function textsAt(root: unknown, path: Path): string[] {
  return listAt(root, path).filter((item) => typeof item === 'string');
}

const LONGEST_QUOTE = 80;

/** A value for a message, on one line and of bounded length. */
export function quote(text = ''): string {
  return JSON.stringify(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE)}…` : text);
}
