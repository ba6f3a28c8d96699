// How messages quote values, shorten lists and suggest names, without showing a credential.
import { distance } from 'fastest-levenshtein';
import { isObject } from '../json/value.ts';

const LONGEST_QUOTE = 80;

export function clip(text: string): string {
  return text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE).toWellFormed()}…` : text;
}

export function typeInWords(value: unknown): string {
  if (value === null || value === undefined) return 'empty';
  if (Array.isArray(value)) return 'a list';
  if (isObject(value)) return 'an object';
  return typeof value === 'string' ? 'text' : `a ${typeof value}`;
}

/** A value as a message shows it: short, on one line, and without a URL's credentials. */
export function quote(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(clip(value.replace(/\/\/[^/]*@/, '//…@')));
  return typeof value === 'object' ? typeInWords(value) : String(value);
}

/** Shortens a key to its first word, since a typo may have turned a file's secret text into a key. */
export function discreetKey(key: string): string {
  return key.replace(/[^\w.-].*/s, '…');
}

export function entries(count: number): string {
  return count === 1 ? '1 entry' : `${count} entries`;
}

/** Lists the first few names, and counts the rest. */
export function someOf(names: readonly string[], most = 5): string {
  const shown = names.slice(0, most).join(', ');
  return names.length > most ? `${shown} and ${names.length - most} more` : shown;
}

/** Two names are near if at most a third of the characters differ, or if one name contains the other. */
function isNear(a: string, b: string): boolean {
  const [shorter, longer] = a.length < b.length ? [a, b] : [b, a];
  return distance(a, b) <= Math.ceil(longer.length / 3) || (shorter.length > 3 && longer.includes(shorter));
}

function nearest(name: string, known: readonly string[]): string | undefined {
  const typed = clip(name).toLowerCase();
  const near = known.filter((candidate) => isNear(typed, candidate.toLowerCase()));
  return near.sort((a, b) => distance(typed, a.toLowerCase()) - distance(typed, b.toLowerCase()))[0];
}

const MOST_LISTED = 8;

/** What to do about an unknown name, as a sentence without its full stop. */
export function suggestion(name: string, known: readonly string[], show = quote): string {
  const closest = nearest(name, known);
  if (closest) return `The nearest known one is ${show(closest)}`;
  if (known.length === 0) return 'None is known here: remove it';
  return known.length > MOST_LISTED
    ? 'No known one is like it'
    : `The known ones are ${known.map((each) => show(each)).join(', ')}`;
}

/** Hides the password of any URL in a message. A malformed URL can hold any character there, so this may hide too much. */
export function withoutUrlPasswords(message: string): string {
  return message.replace(/(\/\/|["'])([^\s:@/"']{1,128}):(?!\/\/)[^"\n]{0,512}@/g, '$1$2:…@');
}
