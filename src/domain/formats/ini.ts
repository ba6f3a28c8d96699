// The INI dialect of gopkg.in/ini.v1 with its default options, in which stage 2 rewrites the files of AWS and
// OpenStack.
import { BYTE_ORDER_MARK, checkSize, Scanner } from './syntax.ts';

export interface IniKey {
  value: string;
  comment: string;
  at: number;
  /** A `;` or `#` inside a word or inside quotes started a comment, and so truncated the value. */
  cut: boolean;
  /** The section sets this key more than once, to different values. */
  repeated: boolean;
}

export interface IniSection {
  comment: string;
  at: number;
  keys: Map<string, IniKey>;
}

/** Holds the keys that come before any header. */
export const DEFAULT_SECTION = 'DEFAULT';

// To Go, a byte order mark is not white space.
const INDENT = /^[^\S\ufeff]+/;
const LINE = /[^\n]*\n?/y;

/** Returns the sections by name. Sections with the same name are merged. */
export function readIni(text: string): Map<string, IniSection> {
  const scanner = new Scanner(text);
  scanner.skip(BYTE_ORDER_MARK);
  let section: IniSection = { comment: '', at: 0, keys: new Map() };
  const sections = new Map([[DEFAULT_SECTION, section]]);
  let comments = '';
  while (!scanner.done) {
    const { at } = scanner;
    const line = nextLine(scanner).replace(INDENT, '');
    if (!line || /^[#;]/.test(line)) {
      comments += line;
      continue;
    }
    if (line.startsWith('[')) {
      const close = line.lastIndexOf(']');
      if (close < 2) throw scanner.error('a header must look like [Name]', at);
      const name = line.slice(1, close);
      section = sections.get(name) ?? { comment: '', at, keys: new Map() };
      section.comment = (comments + commentIn(line.slice(close))).trim();
      sections.set(name, section);
    } else {
      const [name, rest] = splitKey(scanner, line, at);
      const { value, comment, cut } = readValue(scanner, rest.trimStart(), at);
      const earlier = section.keys.get(name);
      const repeated = earlier !== undefined && (earlier.repeated || earlier.value !== value);
      section.keys.set(name, { value, comment: (comments + comment).trim(), at, cut, repeated });
    }
    comments = '';
  }
  return sections;
}

function nextLine(scanner: Scanner): string {
  return scanner.take(LINE) ?? '';
}

function commentIn(text: string): string {
  const start = text.search(/[#;]/);
  return start < 0 ? '' : text.slice(start);
}

function splitKey(scanner: Scanner, line: string, at: number): [name: string, rest: string] {
  const mark = /^(?:"""|"|`)?/.exec(line)?.[0] ?? '';
  const close = line.indexOf(mark, mark.length);
  const tail = line.slice(close + mark.length);
  const delimiter = close < 0 ? -1 : tail.search(/[=:]/);
  if (delimiter < 0) throw scanner.error('a line must be a [section], a comment or a key with "=" and a value', at);
  const name = (mark ? line.slice(mark.length, close) : tail.slice(0, delimiter)).trim();
  if (!name) throw scanner.error('a value has no key before it', at);
  return [name, tail.slice(delimiter + 1)];
}

function readValue(scanner: Scanner, rest: string, at: number): Pick<IniKey, 'value' | 'comment' | 'cut'> {
  const fence = /^(?:"""(?=[\s\S])|`)/.exec(rest)?.[0];
  if (fence) return { ...readFenced(scanner, rest.slice(fence.length), fence, at), cut: false };
  const line = rest.trim();
  if (line.endsWith('\\')) return { value: readContinued(scanner, line), comment: '', cut: false };
  const comment = commentIn(line);
  const kept = line.slice(0, line.length - comment.length);
  const cut = comment !== '' && (/\S$/.test(kept) || kept.split('"').length % 2 === 0);
  return { value: kept.trim().replace(/^"([^"]*)"$|^'([^']*)'$/, '$1$2'), comment, cut };
}

function readFenced(scanner: Scanner, first: string, fence: string, at: number): Pick<IniKey, 'value' | 'comment'> {
  let value = '';
  for (let line = first, later = false; ; line = nextLine(scanner), later = true) {
    const close = line.lastIndexOf(fence);
    if (close >= 0) return { value: value + line.slice(0, close), comment: later ? commentIn(line.slice(close)) : '' };
    if (scanner.done) throw scanner.error(`a value opens with ${fence} and is never closed`, at);
    value += line;
  }
}

function readContinued(scanner: Scanner, first: string): string {
  let value = '';
  let line = first;
  for (; line.endsWith('\\'); line = nextLine(scanner).trim()) value += line.slice(0, -1);
  return value + line;
}

export interface WrittenSection {
  name: string;
  comment?: string;
  keys: { name: string; value: string; comment?: string }[];
}

/** Puts a blank line between sections, and aligns the `=` of each section's keys. */
export function writeIni(sections: WrittenSection[]): string {
  let text = '';
  for (const { name, comment, keys } of sections) {
    if (text && (keys.length > 0 || name !== DEFAULT_SECTION)) text += '\n';
    text += commentLines(comment) + (name === DEFAULT_SECTION ? '' : `[${name}]\n`);
    const width = keys.reduce((widest, key) => Math.max(widest, writtenKey(key.name).length), 0);
    for (const key of keys) {
      text += `${commentLines(key.comment)}${writtenKey(key.name).padEnd(width)} = ${writtenValue(key.value)}\n`;
      checkSize(text.length);
    }
  }
  return text;
}

/** Whether gcfg, which reads the written file, would read this value back as a different one. */
export function isMangled(value: string): boolean {
  return /[\n`#;"\\]/.test(value);
}

function commentLines(comment = ''): string {
  const lines = comment ? comment.split('\n') : [];
  return lines.map((line) => `${line[0]} ${line.slice(1).trim()}\n`).join('');
}

function writtenKey(name: string): string {
  if (/["=:]/.test(name)) return `\`${name}\``;
  return name.includes('`') ? `"""${name}"""` : name;
}

function writtenValue(value: string): string {
  if (/[\n`]/.test(value)) return `"""${value}"""`;
  if (/[#;]/.test(value)) return `\`${value}\``;
  return value === value.trim() ? value : `"${value}"`;
}
