// Finds and hides the credentials in a JSON, YAML or INI text. It goes by pattern and does not parse, so that a broken
// file is redacted too. Where the three formats disagree on the end of a value, the longest reading wins.
import { isAddress, parseCidr } from '../addresses/cidr.ts';

/** Replaces a credential. It needs no quotes in YAML or INI, and no escapes in JSON. */
export const REDACTED = '__REDACTED__';

export interface TextRange {
  start: number;
  end: number;
}

/** The place of a credential in a text. */
interface InlineSecret extends TextRange {
  /** The kind of secret. It comes from a fixed list, never from the user's text, so a message may show it. */
  name: string;
  commented: boolean;
}

/** Hides the credentials that can be recognised by their key or their form. */
export const redactText = (text: string): string => redactRanges(text, findCredentials(text));

/** Hides the ranges. Overlapping ranges are hidden as one, so that no part of either shows. */
export function redactRanges(text: string, ranges: readonly TextRange[]): string {
  let redacted = '';
  let copied = 0;
  for (const { start, end } of ranges.toSorted((a, b) => a.start - b.start)) {
    if (start >= copied) redacted += text.slice(copied, start) + REDACTED;
    copied = Math.max(copied, end);
  }
  return redacted + text.slice(copied);
}

const SECRET_NAME =
  /(?:password|passwd|passphrase|(?:client|credential|api)secret|(?:secret|secretaccess|api|private)key|token)$|^(?:secret|user)$/;
const LONGEST_ESCAPED_NAME = 250;
// Go matches keys under Unicode folding, in which the long s and the Kelvin sign are s and k.
const WORD = /[\w\\\u017f\u212a-]+/g;
const MAY_NAME_SECRET = /(?:word|wd|phrase|secret|key|token|user)$|[\\\u017f\u212a]/i;
const ESCAPE = /\\(?:x|u00|U000000)([\da-fA-F]{2})/g;
/** An empty value. A comment may follow only if it has no "=" or ":", since it is not searched for secrets again. */
const EMPTY = /^(?:(?:""|'')(?:\s+[#;][^=:\n]*)?|=)?,?$/;
const SWITCH = /^(?:true|false),?$/;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----/g;
const URL_PASSWORD = /(:\/\/[^\s/:@"']{0,256}:)([^\s/"']{1,256})@/g;

export const SHORTEST_SECRET = 4;
const PLAIN_SETTING = /^(?:true|false|-?\d{1,5}|\d{1,2}\.\d{1,2}(?:\.\d{1,3})?)$/i;

/** False for a value that is too short for a credential, or is a boolean, a small number, a release or an address. */
export function mayBeSecret(value: unknown): value is string {
  if (typeof value !== 'string' || value.length < SHORTEST_SECRET) return false;
  return !PLAIN_SETTING.test(value) && !isAddress(value) && !parseCidr(value);
}

/** Returns the kind of secret that a key names, such as `password`, whatever its case, separators and escapes. */
export function secretName(key: string): string | undefined {
  if (!MAY_NAME_SECRET.test(key)) return undefined;
  const plain = key
    .slice(-LONGEST_ESCAPED_NAME)
    .replace(ESCAPE, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\\_-]/g, '');
  return SECRET_NAME.exec(plain)?.[0];
}

/** Returns the credentials in the order of the text. Their ranges may overlap. */
export function findCredentials(text: string): InlineSecret[] {
  return [...keyedValues(text), ...privateKeys(text), ...urlPasswords(text)].sort((a, b) => a.start - b.start);
}

function keyedValues(text: string): InlineSecret[] {
  const found: InlineSecret[] = [];
  // A value can extend over later keys, which are then skipped. The end is tracked apart for comments, user names and
  // other secrets, so that a password inside a comment or a user name is still found.
  const reached = { comment: 0, user: 0, secret: 0 };
  const hasAnchors = text.includes('&');
  let line: Line | undefined;
  WORD.lastIndex = 0;
  for (let word = WORD.exec(text); word; word = WORD.exec(text)) {
    const name = secretName(word[0]);
    if (!name) continue;
    if (!line || word.index > line.end) line = lineAround(text, word.index);
    const commented = word.index > line.comment;
    const kind = commented ? 'comment' : name === 'user' ? 'user' : 'secret';
    const span = word.index < reached[kind] ? undefined : valueAfter(text, word.index, WORD.lastIndex, line);
    if (!span) continue;
    reached[kind] = span.end;
    const value = text.slice(span.start, span.end);
    if (EMPTY.test(value) || (SWITCH.test(value) && word[0].toLowerCase() !== 'password')) continue;
    // A YAML alias keeps the secret elsewhere in the file.
    const isAlias = hasAnchors && /^\*[\w-]+(?:[\s,}]|$)/.test(value);
    found.push({ name, commented, ...(isAlias ? { start: 0, end: text.length } : span) });
    if (isAlias) reached[kind] = text.length;
  }
  return found;
}

function privateKeys(text: string): InlineSecret[] {
  const found: InlineSecret[] = [];
  PRIVATE_KEY.lastIndex = 0;
  while (PRIVATE_KEY.test(text)) {
    const end = indexOrEnd(text, '-----END', PRIVATE_KEY.lastIndex);
    found.push({ name: 'private key', ...trimmed(text, PRIVATE_KEY.lastIndex, end), commented: false });
    PRIVATE_KEY.lastIndex = end;
  }
  return found;
}

function urlPasswords(text: string): InlineSecret[] {
  return Array.from(text.matchAll(URL_PASSWORD), ({ index, 0: whole, 1: head = '' }) => ({
    name: 'password in a URL',
    start: index + head.length,
    end: index + whole.length - 1,
    commented: false,
  }));
}

interface Line extends TextRange {
  indent: number;
  /** The offset at which a comment starts on this line, or Infinity. */
  comment: number;
}

const SEPARATOR = /["'`]{0,3}\s*([:=])[ \t]*|"[ \t]+(?=")/y;
const BLANKS = /[ \t]+/y;
const INDENT = /[ \t#;/-]*/y;
const QUOTE_AHEAD = /\s*["']/y;
const AFTER_QUOTED = /[ \t\r}\]]*(?:$|,[ \t\r{}\]]*(?:$|["']?[\w.-]{1,80}["']?[ \t]*:))/my;
const NEW_ENTRY = /^(?:[#;[\]}]|\/\/|---|["']?[\w.-]+["']?[ \t]*[:=])/;
const NO_VALUE = /(?:""|''|null|~)(?:[ \t]*[,}]|[ \t\r]*$|[ \t]+#)/my;

/** Finds the value that follows the word at offset `key`. Returns undefined if that word is not used as a key. */
function valueAfter(text: string, key: number, afterKey: number, line: Line): TextRange | undefined {
  const leadsLine = key <= line.start + line.indent && key < line.comment;
  const separator = matchAt(SEPARATOR, text, afterKey) ?? (leadsLine ? matchAt(BLANKS, text, afterKey) : null);
  const insideArn = text[key - 1] === ':' && separator?.[0] === ':';
  if (!separator || insideArn) return undefined;
  const from = afterKey + separator[0].length;
  return separator[1] === '=' ? iniValue(text, from) : treeValue(text, from, line.indent, key > line.comment);
}

function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}

/** Like `indexOf`, but returns the text's length where nothing is found. */
export function indexOrEnd(text: string, sought: string, from: number): number {
  const offset = text.indexOf(sought, from);
  return offset < 0 ? text.length : offset;
}

function indentAt(text: string, lineStart: number): number {
  return matchAt(INDENT, text, lineStart)?.[0].length ?? 0;
}

function lineAround(text: string, offset: number): Line {
  const start = text.lastIndexOf('\n', offset) + 1;
  const end = indexOrEnd(text, '\n', offset);
  const mark = /"|(?:^|\s)(?:[#;]|\/\/)/.exec(text.slice(start, end));
  const comment = mark && mark[0] !== '"' ? start + mark.index : Number.POSITIVE_INFINITY;
  return { start, end, indent: indentAt(text, start), comment };
}

export function trimmed(text: string, start: number, end: number): TextRange {
  const value = text.slice(start, end);
  const from = end - value.trimStart().length;
  return { start: from, end: from + value.trim().length };
}

/** Finds an INI value. It includes what looks like a comment, since "#" and ";" may be part of a password. */
export function iniValue(text: string, start: number): TextRange {
  const fence = ['"""', '`'].find((mark) => text.startsWith(mark, start));
  let lineStart = fence ? indexOrEnd(text, fence, start + fence.length) : start;
  for (;;) {
    const end = indexOrEnd(text, '\n', lineStart);
    if (end === text.length || !text.slice(lineStart, end).trimEnd().endsWith('\\')) return trimmed(text, start, end);
    lineStart = end + 1;
  }
}

/** Finds a JSON or YAML value: a properly closed string, or else everything up to the next entry. */
function treeValue(text: string, from: number, indent: number, commented: boolean): TextRange {
  if (matchAt(NO_VALUE, text, from)) return { start: from, end: from };
  const opening = matchAt(QUOTE_AHEAD, text, from);
  let reached = from;
  if (opening) {
    const start = from + opening[0].length - 1;
    const close = closingQuote(text, start);
    if (matchAt(AFTER_QUOTED, text, close + 1)) return { start: start + 1, end: close };
    reached = close;
  }
  let end = indexOrEnd(text, '\n', reached);
  while (end < text.length) {
    const next = indexOrEnd(text, '\n', end + 1);
    const line = text.slice(end + 1, next);
    const depth = commented ? indentAt(text, end + 1) : line.length - line.trimStart().length;
    if (commented && !/^\s*(?:[#;]|\/\/)/.test(line)) break;
    if (depth <= indent && NEW_ENTRY.test(line.slice(depth))) break;
    end = next;
  }
  return trimmed(text, from, end);
}

export function closingQuote(text: string, opening: number): number {
  const mark = text[opening];
  for (let i = opening + 1; i < text.length; i++) {
    if (mark === '"' ? text[i] === '\\' : text.startsWith("''", i)) i++;
    else if (text[i] === mark) return i;
  }
  return text.length;
}
