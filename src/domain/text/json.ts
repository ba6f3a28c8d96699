// Reads JSON with JSON.parse, and makes up for what that does silently: it drops the first of two equal keys, turns
// 1e999 into Infinity, accepts text that cannot be stored, and reads the release 4.20 as 4.2. Two quick counts show
// whether any of that has happened, and only then is the text read token by token.
import { type JsonObject, MAX_NESTING, type Path, setOwn, valueAt } from '../json/value.ts';
import { duplicateKey, NOT_FINITE, positionAt, TextError, unstorable } from './error.ts';

type PathTest = (path: Path) => boolean;

const [QUOTE, BACKSLASH, COLON, OPEN_LIST, CLOSE_LIST, OPEN_MAP, CLOSE_MAP] = [...'"\\:[]{}'].map((character) =>
  character.charCodeAt(0),
);

/**
 * Returns undefined where the text is not a JSON object or list. `keepsSpelling` picks the paths at which a number or a
 * boolean is read as the text that it is written with.
 */
export function parseJson(text: string, keepsSpelling: PathTest = () => false): object | undefined {
  if (!/^\s*[{[]/.test(text)) return undefined;
  const keysWritten = countKeysWritten(text);
  if (keysWritten === undefined) return undefined;
  let value: object;
  try {
    value = JSON.parse(text);
  } catch {
    return undefined;
  }
  // A NUL or a lone surrogate can be written only as an escape.
  if (countKeysRead(value, [], keepsSpelling) === keysWritten && !/\\u(?:0000|d[89a-f])/i.test(text)) return value;
  for (const [path, spelling] of checkTokens(text, keepsSpelling)) {
    setOwn(valueAt(value, path.slice(0, -1)) as JsonObject, String(path.at(-1)), spelling);
  }
  return value;
}

/** Gives up on deep nesting before JSON.parse spends memory on it; the YAML reader then says where it is. */
function countKeysWritten(text: string): number | undefined {
  let keys = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(text, at);
    else if (code === COLON) keys++;
    else if (code === CLOSE_LIST || code === CLOSE_MAP) depth--;
    else if ((code === OPEN_LIST || code === OPEN_MAP) && ++depth > MAX_NESTING) return undefined;
  }
  return keys;
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text.charCodeAt(at - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}

/** Returns NaN, which equals no count, if a number is not finite or a value has lost its spelling. */
function countKeysRead(value: unknown, path: (string | number)[], keepsSpelling: PathTest): number {
  if (typeof value === 'string' || value === null) return 0;
  if (typeof value !== 'object') return Number.isFinite(Number(value)) && !keepsSpelling(path) ? 0 : Number.NaN;
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const children: unknown[] = keys ? Object.values(value) : (value as unknown[]);
  let count = keys?.length ?? 0;
  for (let i = 0; i < children.length; i++) {
    path.push(keys?.[i] ?? i);
    count += countKeysRead(children[i], path, keepsSpelling);
    path.pop();
  }
  return count;
}

/** The slow pass over text that JSON.parse has accepted. It throws at the first fault, or returns the spellings to keep. */
function checkTokens(text: string, keepsSpelling: PathTest): [Path, string][] {
  const spellings: [Path, string][] = [];
  const path: (string | number)[] = [];
  const keysSeen: Set<string>[] = [];
  const tokens = /["{}[\],]|true|false|-?\d[\d.eE+-]*/g;
  const colon = /\s*:/y;
  for (let match = tokens.exec(text); match; match = tokens.exec(text)) {
    const [token] = match;
    const step = path.at(-1);
    let fault: string | undefined;
    if (token === '{' || token === '[') {
      path.push(token === '[' ? 0 : '');
      if (token === '{') keysSeen.push(new Set());
    } else if (token === '}' || token === ']') {
      path.pop();
      if (token === '}') keysSeen.pop();
    } else if (token === ',') {
      if (typeof step === 'number') path[path.length - 1] = step + 1;
    } else if (token === '"') {
      colon.lastIndex = tokens.lastIndex = closingQuote(text, match.index) + 1;
      const string: string = JSON.parse(text.slice(match.index, tokens.lastIndex));
      const siblings = colon.test(text) ? keysSeen.at(-1) : undefined;
      fault = siblings?.has(string) ? duplicateKey(string) : unstorable(string);
      siblings?.add(string);
      if (siblings) path[path.length - 1] = string;
    } else if (Math.abs(Number(token)) === Infinity) fault = NOT_FINITE;
    else if (keepsSpelling(path)) spellings.push([[...path], token]);
    if (fault) throw new TextError(fault, positionAt(text, match.index));
  }
  return spellings;
}
