// This folder reads and writes files exactly as OpenShift's Go programs do. A general library would accept other texts,
// or write other bytes, and one changed byte of cloud.conf reboots every node. This file has what the formats share:
// the tree that JSON and YAML are read into, the scanner, and the errors.
import { MAX_CONFIG_MAP_BYTES } from '../json/value.ts';
import { positionAt, TextError } from '../text/error.ts';

/** A JSON or YAML value at the offset `at`. Unlike a JS value, it keeps repeated keys and a number's spelling. */
export type Tree = { at: number } & (
  | { kind: 'map'; entries: MapEntry[] }
  | { kind: 'list'; items: Tree[] }
  | { kind: 'string'; value: string }
  | { kind: 'number'; text: string }
  | { kind: 'boolean'; value: boolean }
  | { kind: 'null' }
);

export interface MapEntry {
  key: string;
  at: number;
  value: Tree;
}

export function plainValue(tree: Tree): unknown {
  if (tree.kind === 'map') return Object.fromEntries(tree.entries.map(({ key, value }) => [key, plainValue(value)]));
  if (tree.kind === 'list') return tree.items.map(plainValue);
  if (tree.kind === 'number') return Number(tree.text);
  return tree.kind === 'null' ? null : tree.value;
}

export function describeKind(tree: Tree): string {
  if (tree.kind === 'number' && /[.e]/i.test(tree.text)) return 'a number with a point or an exponent';
  if (tree.kind === 'map') return 'a mapping';
  return tree.kind === 'null' ? 'null' : `a ${tree.kind}`;
}

/** Returns the entries as Go writes a map: a repeated key has its last value, and keys are sorted by UTF-8 bytes. */
export function asGoMap(entries: MapEntry[]): MapEntry[] {
  return [...new Map(entries.map((entry) => [entry.key, entry])).values()].sort((a, b) => compareBytes(a.key, b.key));
}

/** Orders texts by their UTF-8 bytes. JS compares UTF-16 units, which sorts emoji before U+E000 to U+FFFF. */
export function compareBytes(a: string, b: string): number {
  let i = 0;
  while (i < a.length && a.charCodeAt(i) === b.charCodeAt(i)) i++;
  return (a.codePointAt(i) ?? -1) - (b.codePointAt(i) ?? -1);
}

/** Finds the entry that Go's JSON decoder takes for a field: the last with that name, ignoring case. */
export function entryNamed(tree: Tree | undefined, name: string): MapEntry | undefined {
  if (tree?.kind !== 'map') return undefined;
  const wanted = foldCase(name);
  return tree.entries.findLast(({ key }) => key.length === name.length && foldCase(key) === wanted);
}

/** Normalises a name, so that two results are equal where Go's `strings.EqualFold` matches an ASCII name. */
export function foldCase(name: string): string {
  const lower = name.toLowerCase();
  return lower.includes('\u017f') ? lower.replaceAll('\u017f', 's') : lower;
}

export const BYTE_ORDER_MARK = '\ufeff';

/** A position in a text. `take` advances it by a sticky regular expression, and `skip` by one character. */
export class Scanner {
  readonly text: string;
  at = 0;

  constructor(text: string) {
    this.text = text;
  }

  get done(): boolean {
    return this.at >= this.text.length;
  }

  take(pattern: RegExp): string | undefined {
    const start = this.at;
    pattern.lastIndex = start;
    if (!pattern.test(this.text)) return undefined;
    this.at = pattern.lastIndex;
    return this.text.slice(start, this.at);
  }

  skip(character: string): boolean {
    const found = this.text[this.at] === character;
    if (found) this.at++;
    return found;
  }

  error(cause: string, at = this.at): TextError {
    return syntaxError(this.text, at, cause);
  }
}

export function syntaxError(text: string, offset: number, cause: string): TextError {
  const reason =
    text[offset] === BYTE_ORDER_MARK ? 'the file has a byte order mark (BOM); save it as UTF-8 without one' : cause;
  return new TextError(reason, positionAt(text, offset));
}

/** Runs a parser, and returns its syntax error instead of throwing it. */
export function tryParse<T>(parse: () => T): T | TextError {
  try {
    return parse();
  } catch (error) {
    if (error instanceof TextError) return error;
    throw error;
  }
}

/** Thrown as soon as a rendered file outgrows its ConfigMap. Indentation or YAML aliases can multiply its size. */
export class TooLargeError extends Error {}

export function checkSize(size: number): void {
  if (size > MAX_CONFIG_MAP_BYTES) throw new TooLargeError();
}
