import { MAX_NESTING } from '../json/value.ts';
import { TOO_DEEP } from '../text/error.ts';
import { checkSize, type MapEntry, Scanner, type Tree } from './syntax.ts';

const SPACE = /[ \t\r\n]+/y;
const STRING = /"[ !#-[\]-\uffff]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[ !#-[\]-\uffff]*)*"/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?/y;
const WORD = /true|false|null/y;

/**
 * Reads strict JSON. `JSON.parse` will not do: it hides repeated keys and the difference between `6` and `6.0`, which
 * matter to Go, and its errors quote the text, which may hold a secret.
 */
export function readJson(text: string): Tree {
  const scanner = new Scanner(text);
  const tree = readJsonValue(scanner);
  if (!scanner.done) throw scanner.error('text follows the end of the JSON value; remove it');
  return tree;
}

/** Reads one value and the white space around it. */
function readJsonValue(scanner: Scanner, depth = 0): Tree {
  scanner.take(SPACE);
  const tree = readBareValue(scanner, depth);
  scanner.take(SPACE);
  return tree;
}

function readBareValue(scanner: Scanner, depth: number): Tree {
  const { at } = scanner;
  if (depth > MAX_NESTING) throw scanner.error(TOO_DEEP);
  if (scanner.text[at] === '"') return { kind: 'string', at, value: readString(scanner) };
  if (scanner.skip('{')) return { kind: 'map', at, entries: readItems(scanner, '}', () => readEntry(scanner, depth)) };
  if (scanner.skip('[')) {
    return { kind: 'list', at, items: readItems(scanner, ']', () => readJsonValue(scanner, depth + 1)) };
  }
  const word = scanner.take(WORD);
  if (word) return word === 'null' ? { kind: 'null', at } : { kind: 'boolean', at, value: word === 'true' };
  const text = scanner.take(NUMBER);
  if (text) return { kind: 'number', at, text };
  throw expected(scanner, 'a JSON value');
}

function readItems<T>(scanner: Scanner, closing: string, readItem: () => T): T[] {
  const items: T[] = [];
  scanner.take(SPACE);
  if (scanner.skip(closing)) return items;
  do items.push(readItem());
  while (scanner.skip(','));
  if (!scanner.skip(closing)) throw expected(scanner, `"," or "${closing}"`);
  return items;
}

function readEntry(scanner: Scanner, depth: number): MapEntry {
  scanner.take(SPACE);
  const { at } = scanner;
  if (scanner.text[at] !== '"') throw expected(scanner, 'a key in double quotes');
  const key = readString(scanner);
  scanner.take(SPACE);
  if (!scanner.skip(':')) throw expected(scanner, '":"');
  return { key, at, value: readJsonValue(scanner, depth + 1) };
}

function readString(scanner: Scanner): string {
  const written = scanner.take(STRING);
  if (!written) throw scanner.error('a string is not closed on its line, or holds a raw tab or an unknown escape');
  return written.includes('\\') ? (JSON.parse(written) as string).toWellFormed() : written.slice(1, -1);
}

function expected(scanner: Scanner, what: string): Error {
  if (scanner.done) return scanner.error(`the text ends where ${what} should be`);
  const next = scanner.text[scanner.at] ?? '';
  const hint = '#/'.includes(next) ? '; JSON has no comments' : '}]'.includes(next) ? '; is a comma left over?' : '';
  return scanner.error(`${what} should be here${hint}`);
}

/** Writes compact JSON as Go's encoder does, which escapes the characters that could end a script in HTML. */
export function goJson(value: unknown): string {
  return JSON.stringify(value).replace(/[<>&\u2028\u2029]/g, unicodeEscape);
}

export function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** Go and JS print the same digits, but JS drops the sign of zero. */
export function goNumber(value: number): string {
  return Object.is(value, -0) ? '-0' : String(value);
}

/** Writes a tree as Go's JSON encoder does with a tab for its indent, the final newline included. */
export function indentedJson(tree: Tree): string {
  let text = '';
  function write(node: Tree, margin: string): void {
    checkSize(text.length);
    if (node.kind === 'number') text += goNumber(Number(node.text));
    else if (node.kind === 'null') text += 'null';
    else if (node.kind === 'string' || node.kind === 'boolean') text += goJson(node.value);
    else {
      const [opening, closing] = node.kind === 'map' ? '{}' : '[]';
      const children = node.kind === 'map' ? node.entries : node.items;
      const inner = `${margin}\t`;
      text += opening;
      children.forEach((child, index) => {
        text += `${index ? ',' : ''}${inner}${'key' in child ? `${goJson(child.key)}: ` : ''}`;
        write('key' in child ? child.value : child, inner);
      });
      text += children.length ? margin + closing : closing;
    }
  }
  write(tree, '\n');
  return `${text}\n`;
}
