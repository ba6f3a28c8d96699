/** Where a secret stands in a text. Found by shape, without parsing, so that a broken file gives up none. */
export interface Credential {
  /** The kind of secret, from a fixed list: never the user's text. */
  name: string;
  start: number;
  end: number;
  commented: boolean;
}

interface Line {
  start: number;
  end: number;
  indent: number;
  /** The offset of its comment, or Infinity. */
  comment: number;
}

const SECRET_NAME =
  /(?:password|passwd|passphrase|(?:client|credential|api)secret|(?:secret|secretaccess|api|private)key|token)$|^(?:secret|user)$/;
const LONGEST_ESCAPED_NAME = 250;
// Go matches keys under Unicode folding, in which the long s and the Kelvin sign are s and k.
const WORD = /[\w\\\u017f\u212a-]+/g;
const MAY_BE_SECRET = /(?:word|wd|phrase|secret|key|token|user)$|[\\\u017f\u212a]/i;
const ESCAPE = /\\(?:x|u00|U000000)([\da-fA-F]{2})/g;
const SEPARATOR = /["'`]{0,3}\s*([:=])[ \t]*|"[ \t]+(?=")/y;
const BLANKS = /[ \t]+/y;
const INDENT = /[ \t#;/-]*/y;
const QUOTE_AHEAD = /\s*["']/y;
const AFTER_QUOTED = /[ \t\r]*(?:$|[}\]]|,[ \t\r]*(?:$|[}\]]|["']?[\w.-]{1,80}["']?[ \t]*:))/my;
const NEW_ENTRY = /^(?:[#;[\]}]|\/\/|---|["']?[\w.-]+["']?[ \t]*[:=])/;
const NO_VALUE = /(?:""|''|null|~)(?:[ \t]*[,}]|[ \t\r]*$|[ \t]+#)/my;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----/g;
const URL_PASSWORD = /(:\/\/[^\s/:@"']{0,256}:)([^\s/"']{1,256})@/g;

export function secretName(key: string): string | undefined {
  if (!MAY_BE_SECRET.test(key)) return undefined;
  const plain = key
    .slice(-LONGEST_ESCAPED_NAME)
    .replace(ESCAPE, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[\\_-]/g, '');
  return SECRET_NAME.exec(plain)?.[0];
}

/** In the order of the text. They may overlap. */
export function findCredentials(text: string): Credential[] {
  return [...keyedValues(text), ...privateKeys(text), ...urlPasswords(text)].sort((a, b) => a.start - b.start);
}

function keyedValues(text: string): Credential[] {
  const found: Credential[] = [];
  let line: Line | undefined;
  WORD.lastIndex = 0;
  for (let word = WORD.exec(text); word; word = WORD.exec(text)) {
    const name = secretName(word[0]);
    if (!name) continue;
    if (!line || word.index > line.end) line = lineAround(text, word.index);
    const afterKey = WORD.lastIndex;
    const leadsLine = text.slice(line.start, Math.min(word.index, line.start + 80)).trim() === '';
    const separator = matchAt(SEPARATOR, text, afterKey) ?? (leadsLine ? matchAt(BLANKS, text, afterKey) : null);
    const insideArn = text[word.index - 1] === ':' && separator?.[0] === ':';
    if (!separator || insideArn) continue;
    const commented = word.index > line.comment;
    const from = afterKey + separator[0].length;
    const { start, end } = separator[1] === '=' ? iniValue(text, from) : treeValue(text, from, line.indent, commented);
    const value = text.slice(start, end);
    // A YAML alias keeps the secret elsewhere in the file.
    if (/^\*[\w-]/.test(value) && text.includes('&')) return [{ name, start: 0, end: text.length, commented }];
    if (!/^(?:""|''|=)?$/.test(value)) {
      found.push({ name, start, end, commented });
      WORD.lastIndex = end;
    }
  }
  return found;
}

function matchAt(pattern: RegExp, text: string, offset: number): RegExpExecArray | null {
  pattern.lastIndex = offset;
  return pattern.exec(text);
}

function offsetOf(text: string, sought: string, from: number): number {
  const offset = text.indexOf(sought, from);
  return offset < 0 ? text.length : offset;
}

function indentAt(text: string, lineStart: number): number {
  return matchAt(INDENT, text, lineStart)?.[0].length ?? 0;
}

function lineAround(text: string, offset: number): Line {
  const start = text.lastIndexOf('\n', offset) + 1;
  const end = offsetOf(text, '\n', offset);
  const mark = /"|(?:^|\s)(?:[#;]|\/\/)/.exec(text.slice(start, end));
  const comment = mark && mark[0] !== '"' ? start + mark.index : Number.POSITIVE_INFINITY;
  return { start, end, indent: indentAt(text, start), comment };
}

type Span = Pick<Credential, 'start' | 'end'>;

function trimmed(text: string, start: number, end: number): Span {
  const value = text.slice(start, end);
  const from = end - value.trimStart().length;
  return { start: from, end: from + value.trim().length };
}

/** Takes in what looks like a comment, which is as likely the rest of a password. */
function iniValue(text: string, start: number): Span {
  const fence = ['"""', '`'].find((mark) => text.startsWith(mark, start));
  let lineStart = fence ? offsetOf(text, fence, start + fence.length) : start;
  for (;;) {
    const end = offsetOf(text, '\n', lineStart);
    if (end === text.length || !text.slice(lineStart, end).trimEnd().endsWith('\\')) return trimmed(text, start, end);
    lineStart = end + 1;
  }
}

/** A JSON or YAML value: a well-closed string, or else everything up to the next entry. */
function treeValue(text: string, from: number, indent: number, commented: boolean): Span {
  if (matchAt(NO_VALUE, text, from)) return { start: from, end: from };
  const opening = matchAt(QUOTE_AHEAD, text, from);
  let reached = from;
  if (opening) {
    const start = from + opening[0].length - 1;
    const close = closingQuote(text, start);
    if (matchAt(AFTER_QUOTED, text, close + 1)) return { start: start + 1, end: close };
    reached = close;
  }
  let end = offsetOf(text, '\n', reached);
  while (end < text.length) {
    const next = offsetOf(text, '\n', end + 1);
    const line = text.slice(end + 1, next);
    const depth = commented ? indentAt(text, end + 1) : line.length - line.trimStart().length;
    if (depth <= indent && NEW_ENTRY.test(line.slice(depth))) break;
    end = next;
  }
  return trimmed(text, from, end);
}

function closingQuote(text: string, opening: number): number {
  const mark = text[opening];
  for (let i = opening + 1; i < text.length; i++) {
    if (mark === '"' ? text[i] === '\\' : text.startsWith("''", i)) i++;
    else if (text[i] === mark) return i;
  }
  return text.length;
}

function privateKeys(text: string): Credential[] {
  const found: Credential[] = [];
  PRIVATE_KEY.lastIndex = 0;
  while (PRIVATE_KEY.test(text)) {
    const end = offsetOf(text, '-----END', PRIVATE_KEY.lastIndex);
    found.push({ name: 'private key', ...trimmed(text, PRIVATE_KEY.lastIndex, end), commented: false });
    PRIVATE_KEY.lastIndex = end;
  }
  return found;
}

function urlPasswords(text: string): Credential[] {
  return Array.from(text.matchAll(URL_PASSWORD), ({ index, 0: whole, 1: head = '' }) => ({
    name: 'password in a URL',
    start: index + head.length,
    end: index + whole.length - 1,
    commented: false,
  }));
}
