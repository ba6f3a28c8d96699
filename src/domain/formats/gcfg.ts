import { Scanner } from './syntax.ts';

export interface GcfgSection {
  name: string;
  /** Empty where the header has no subsection. */
  subsection: string;
  at: number;
  /** `value` is undefined for a key that stands alone. */
  keys: { name: string; value: string | undefined; at: number }[];
}

const FILLER = /[ \t\r\n]+|[;#][^\n]*/y;
const BLANKS = /[ \t\r]+/y;
const NAME = /\p{L}[\p{L}\p{Nd}-]*/uy;
const LINE_END = /[ \t\r]*(?=[\n;#]|$)/y;
const SUBSECTION = /"(?:[^"\\\n]|\\["\\])+"/y;
const BARE_TEXT = /[^"\\\n;#]+/y;
const BARE_ESCAPE = /\\\r?["\n]/y;
const QUOTED_TEXT = /[^"\\\n]+/y;
const QUOTED_ESCAPE = /\\["\\nt]/y;
const ESCAPED: Record<string, string> = { n: '\n', t: '\t', '\n': '' };

/** Reads the INI dialect of gopkg.in/gcfg.v1. A repeated section appears once for each of its headers. */
export function readGcfg(text: string): GcfgSection[] {
  const scanner = new Scanner(text);
  if (text.includes('\0')) throw scanner.error('a NUL character is not allowed; remove it', text.indexOf('\0'));
  const sections: GcfgSection[] = [];
  while (!scanner.done) {
    if (scanner.take(FILLER)) continue;
    const { at } = scanner;
    if (scanner.skip('[')) {
      sections.push(readHeader(scanner, at));
      continue;
    }
    const name = scanner.take(NAME);
    if (!name) throw scanner.error('a line must be a [section], a key that starts with a letter, or a comment');
    const section = sections.at(-1);
    if (!section) throw scanner.error('a key stands before any [section]; put a header above it', at);
    section.keys.push({ name, at, value: readAssignment(scanner) });
  }
  return sections;
}

function readHeader(scanner: Scanner, at: number): GcfgSection {
  scanner.take(BLANKS);
  const name = scanner.take(NAME);
  scanner.take(BLANKS);
  const subsection = (scanner.take(SUBSECTION) ?? '').slice(1, -1).replace(/\\(.)/g, '$1');
  scanner.take(BLANKS);
  if (!name || !scanner.skip(']')) throw scanner.error('a header must look like [Name] or [Name "subsection"]');
  if (scanner.take(LINE_END) === undefined) throw scanner.error('text follows a header; move it to a line of its own');
  return { name, subsection, at, keys: [] };
}

function readAssignment(scanner: Scanner): string | undefined {
  if (scanner.take(LINE_END) !== undefined) return undefined;
  scanner.take(BLANKS);
  if (!scanner.skip('=')) throw scanner.error('a key holds only letters, digits and "-", and "=" must follow it');
  scanner.take(BLANKS);
  let value = '';
  for (;;) {
    const bare = scanner.take(BARE_TEXT)?.replaceAll('\r', '') ?? '';
    if (scanner.take(LINE_END) !== undefined) return value + withoutTrailingBlanks(bare);
    value += bare + (scanner.skip('"') ? readQuoted(scanner) : readEscape(scanner, BARE_ESCAPE));
  }
}

function withoutTrailingBlanks(text: string): string {
  let end = text.length;
  while (text[end - 1] === ' ' || text[end - 1] === '\t') end--;
  return text.slice(0, end);
}

function readQuoted(scanner: Scanner): string {
  let value = '';
  for (;;) {
    value += scanner.take(QUOTED_TEXT)?.replaceAll('\r', '') ?? '';
    if (scanner.skip('"')) return value;
    if (scanner.text[scanner.at] !== '\\') throw scanner.error('a double quote is not closed on its line');
    value += readEscape(scanner, QUOTED_ESCAPE);
  }
}

function readEscape(scanner: Scanner, pattern: RegExp): string {
  const character = scanner.take(pattern)?.at(-1);
  if (!character) throw scanner.error('a backslash starts no known escape; double it, inside double quotes');
  return ESCAPED[character] ?? character;
}
