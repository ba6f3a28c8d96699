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
