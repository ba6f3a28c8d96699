import { distance } from 'fastest-levenshtein';
import { isObject } from './json.ts';

const LONGEST_QUOTE = 80;

export function clip(text: string): string {
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE).toWellFormed()}…` : text;
}

export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (isObject(value)) return 'an object';
  return typeof value === 'string' ? 'text' : `a ${typeof value}`;
}

/** A value as a message shows it: short, on one line, and without a URL's credentials. */
export function quote(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(clip(value.replace(/\/\/[^/]*@/, '//…@')));
  return typeof value === 'object' ? kindOf(value) : String(value);
}

/** Enough of a key to find it by, where a slip may have turned a file's text into a key. */
export function discreetKey(key: string): string {
  return key.replace(/[^\w.-].*/s, '…');
}

export function entries(count: number): string {
  return count === 1 ? '1 entry' : `${count} entries`;
}

export function nearest(name: string, known: readonly string[]): string | undefined {
  const typed = clip(name).toLowerCase();
  const distances = known.map((candidate) => distance(typed, candidate.toLowerCase()));
  return known[distances.indexOf(Math.min(...distances))];
}
