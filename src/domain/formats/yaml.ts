// YAML as Go's sigs.k8s.io/yaml reads and writes it. The `yaml` package parses the syntax, and this file adds Go's
// differences.

import { CST, isAlias, isMap, isScalar, Lexer, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { isObject, type JsonObject, MAX_NESTING } from '../json/value.ts';
import { MAX_YAML_TOKENS, TextError, TOO_DEEP, YamlBudget } from '../text/error.ts';
import { yamlRoots } from '../text/yaml-syntax.ts';
import { goNumber, readJson, unicodeEscape } from './json.ts';
import { asGoMap, checkSize, compareBytes, type MapEntry, syntaxError, type Tree, tryParse } from './syntax.ts';

const OTHER_LINE_BREAK = /\r(?!\n)|\u0085/g;
const FIRST_CONTENT = /^(?!---[ \t]*(?:#|$)|%)[ \t]*[^#\s]/m;
const DOCUMENT_MARKER = /\n(?:---|\.\.\.)(?=\s|$)/g;
/** After a closing brace, Go still scans the rest of its line and one token more. */
const UNSCANNABLE = /^[^\n#]*[:"'`@%&*!|>?]|^\s*[`@%]/;
const MEANINGFUL = /^(?!---|\.\.\.)[ \t]*[^#\s]/m;

/**
 * Reads the first document as sigs.k8s.io/yaml does on its way to JSON: YAML 1.1's booleans and numbers, every key
 * a string, and the last of a repeated key. `ignoredAt` is the offset of any further text, which Go ignores.
 */
export function readYaml(saved: string): { tree: Tree; ignoredAt: number | undefined } {
  // Both replacements keep the offsets. The library skips a byte order mark itself, except before a brace.
  const text = saved.replace(OTHER_LINE_BREAK, '\n').replace(/^\ufeff(?=\s*\{)/, ' ');
  const refuse = (pattern: RegExp, cause: string, from = 0, to = text.length): void => {
    const found = pattern.exec(text.slice(from, to));
    if (found) throw syntaxError(text, from + found.index + found[0].length - 1, cause);
  };
  refuse(/[^\t\n\r -~\u00a0-\ufffd]/, 'YAML does not allow this control character; remove it');
  refuse(/^[ \r\n]*\t/, 'YAML does not allow a tab before the first value; remove it');
  const json = readPlainJson(text);
  if (json) return { tree: json, ignoredAt: undefined };
  const brace = afterClosingBrace(text);
  if (brace)
    refuse(/^[ \t\r]*\n[ \r\n]*\t/, 'YAML does not allow a tab on a line after the closing brace; remove it', brace);
  const end = brace ?? afterFirstDocument(text);
  const first = text.slice(0, end);
  const [root = null] = yamlRoots(first, new YamlBudget(), 'shorten the file');
  if (isMap(root) && !root.flow) refuse(/(?:^|\n)(?: *- *)?\t/, 'a tab is used to indent; use spaces', 0, end);
  const ignored = MEANINGFUL.exec(text.slice(end));
  return { tree: new Converter(first).convert(root, 0, 0), ignoredAt: ignored ? end + ignored.index : undefined };
}

/**
 * Reads a text that is plain JSON with the JSON reader, which is many times faster and has no limit on tokens. Every
 * write to an Azure cluster comes this way. Returns undefined wherever Go's YAML reader might read the text differently.
 */
function readPlainJson(text: string): Tree | undefined {
  const endsInTab = text.includes('\t', text.lastIndexOf('}'));
  if (!/^\s*\{/.test(text) || jsonOnlyEscapeAt(text) !== undefined || endsInTab) return undefined;
  const tree = tryParse(() => readJson(text));
  return tree instanceof TextError || hasUnfitKey(text, tree) ? undefined : asYaml(tree);
}

function hasUnfitKey(text: string, tree: Tree): boolean {
  if (tree.kind === 'list') return tree.items.some((item) => hasUnfitKey(text, item));
  if (tree.kind !== 'map') return false;
  return tree.entries.some(
    ({ at, value }) => !fitsImplicitKey(text.slice(at, text.lastIndexOf(':', value.at))) || hasUnfitKey(text, value),
  );
}

function asYaml(tree: Tree): Tree {
  if (tree.kind === 'number') return plainScalar(tree.text, tree.at) ?? tree;
  if (tree.kind === 'list') return { ...tree, items: tree.items.map(asYaml) };
  if (tree.kind !== 'map') return tree;
  return { ...tree, entries: asGoMap(tree.entries.map((entry) => ({ ...entry, value: asYaml(entry.value) }))) };
}

function afterFirstDocument(text: string): number {
  DOCUMENT_MARKER.lastIndex = FIRST_CONTENT.exec(text)?.index ?? 0;
  return (DOCUMENT_MARKER.exec(text)?.index ?? text.length) + 1;
}

/** Returns the offset after the brace that closes a text which opens with one. Go stops reading there. */
function afterClosingBrace(text: string): number | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  let [end, depth, tokens] = [0, 0, 0];
  for (const lexeme of new Lexer().lex(text)) {
    if (lexeme === CST.FLOW_END || ++tokens > MAX_YAML_TOKENS) break;
    if (lexeme !== CST.DOCUMENT && lexeme !== CST.SCALAR) end += lexeme.length;
    if (lexeme === '{') depth++;
    if (lexeme === '}' && --depth === 0) return UNSCANNABLE.test(text.slice(end)) ? undefined : end;
  }
  return undefined;
}

const COLON = /\s*:/y;
const ESCAPE = /\\(?:(\/|u[dD][89a-fA-F])|.)/g;
const LONGEST_KEY = 1024;

/** The offset of the first escape that JSON has and Go's YAML lacks: a slash, or half of a surrogate pair. */
function jsonOnlyEscapeAt(text: string): number | undefined {
  for (const { index, 1: lacking } of text.matchAll(ESCAPE)) if (lacking) return index;
  return undefined;
}

/** Whether YAML accepts a key without a leading `?`. `source` runs from the start of the key to its colon. */
function fitsImplicitKey(source: string): boolean {
  return source.length <= LONGEST_KEY && !source.includes('\n');
}

/** Turns the `yaml` library's nodes into the values that Go reads from the same text. */
class Converter {
  readonly #text: string;
  readonly #anchors = new Map<string, { tree: Tree; size: number }>();
  /** A lower bound on the size of the values so far as JSON, with aliases expanded. */
  #size = 0;
  #flowDepth = 0;

  constructor(text: string) {
    this.#text = text;
  }

  convert(node: ParsedNode | null, near: number, depth: number): Tree {
    if (!node) return { kind: 'null', at: near };
    const at = node.range[0];
    if (depth > MAX_NESTING) throw syntaxError(this.#text, at, TOO_DEEP);
    if (isAlias(node)) return this.#alias(node.source, at, depth);
    const before = this.#size;
    this.#size += isScalar(node) ? node.source.length + 1 : 2;
    if (node.anchor) this.#anchors.delete(node.anchor);
    const flow = !isScalar(node) && node.flow ? 1 : 0;
    this.#flowDepth += flow;
    const tree: Tree = isScalar(node)
      ? this.#scalar(node)
      : isMap(node)
        ? { kind: 'map', at, entries: asGoMap(this.#entries(node, depth)) }
        : { kind: 'list', at, items: node.items.map((item) => this.convert(item, at, depth + 1)) };
    this.#flowDepth -= flow;
    if (node.anchor) this.#anchors.set(node.anchor, { tree, size: this.#size - before });
    return tree;
  }

  #alias(name: string, at: number, depth: number): Tree {
    const anchored = this.#anchors.get(name);
    if (!anchored)
      throw syntaxError(this.#text, at, 'an alias has no anchor before it; quote a value that starts with "*"');
    this.#size += anchored.size;
    checkSize(this.#size);
    if (depth + depthOf(anchored.tree) > MAX_NESTING) throw syntaxError(this.#text, at, TOO_DEEP);
    return { ...anchored.tree, at };
  }

  /** In Go, a key that `<<` merges in replaces a key written above it, as any later key does. */
  #entries(map: YAMLMap.Parsed, depth: number): MapEntry[] {
    return map.items.flatMap((pair): MapEntry[] => {
      const key = this.convert(pair.key, map.range[0], depth + 1);
      this.#checkImplicitKey(pair.key);
      const value = this.convert(pair.value, key.at, depth + 1);
      if (!isScalar(pair.key) || pair.key.type !== 'PLAIN' || pair.key.source !== '<<') {
        return [{ key: this.#keyText(key), at: key.at, value }];
      }
      return (value.kind === 'list' ? value.items.toReversed() : [value]).flatMap((source) => {
        if (source.kind === 'map') return source.entries;
        throw syntaxError(this.#text, key.at, '"<<" takes a mapping or a list of mappings');
      });
    });
  }

  #checkImplicitKey({ range: [start, end] }: ParsedNode): void {
    COLON.lastIndex = end;
    const isExplicit = this.#text.startsWith('? ', start - 2);
    if (isExplicit || !COLON.test(this.#text)) return;
    if (fitsImplicitKey(this.#text.slice(start, COLON.lastIndex - 1))) return;
    const cause = `a key and its ":" must be on one line, within ${LONGEST_KEY} characters; is a quote or comma missing?`;
    throw syntaxError(this.#text, start, cause);
  }

  #keyText(key: Tree): string {
    if (key.kind === 'number') return key.text;
    if (key.kind === 'string' || key.kind === 'boolean') return String(key.value);
    throw syntaxError(this.#text, key.at, 'a key is null, a list or a mapping; is a {{template}} left unfilled?');
  }

  #scalar({ range: [at, end], type, tag, source }: Scalar.Parsed): Tree {
    const escapeAt = type === 'QUOTE_DOUBLE' ? jsonOnlyEscapeAt(this.#text.slice(at, end)) : undefined;
    if (escapeAt !== undefined) {
      throw syntaxError(this.#text, at + escapeAt, 'YAML has no \\/ or \\uD800-\\uDFFF; write the character itself');
    }
    if (type === 'PLAIN' && this.#flowDepth > 0 && /^:|\?/.test(source)) {
      throw syntaxError(this.#text, at, 'inside brackets, a value with "?" or a leading ":" needs quotes');
    }
    // The library ends a block with a newline even where the file has none.
    const isCutShort = type?.startsWith('BLOCK') && end === this.#text.length && !/\n *$/.test(this.#text.slice(-80));
    const value = isCutShort ? source.replace(/\n$/, '') : source;
    const isText = tag ? !/:(?:bool|int|float|null)$/.test(tag) : type !== 'PLAIN';
    const tree = isText ? { kind: 'string' as const, at, value } : plainScalar(source, at);
    if (tree) return tree;
    throw syntaxError(this.#text, at, 'JSON has no infinity or NaN; write a number, or quote the value');
  }
}

function depthOf(tree: Tree): number {
  const children =
    tree.kind === 'map' ? tree.entries.map(({ value }) => value) : tree.kind === 'list' ? tree.items : [];
  return children.reduce((deepest, child) => Math.max(deepest, depthOf(child) + 1), 0);
}

const TRUE = /^(?:[yY]|[yY]es|YES|[tT]rue|TRUE|[oO]n|ON)$/;
const FALSE = /^(?:[nN]|[nN]o|NO|[fF]alse|FALSE|[oO]ff|OFF)$/;
const NULL = /^(?:|~|[nN]ull|NULL)$/;
const NOT_FINITE = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const INTEGER = /^([-+]?)(0[xX][\da-fA-F]{1,80}|0[bB][01]{1,80}|0[oO]?[0-7]{1,80}|[1-9]\d{0,19}|0)$/;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:[eE][-+]?\d+)?$/;

/** Reads an unquoted value by Go's YAML 1.1 rules. Returns undefined for infinity and NaN, which JSON cannot hold. */
function plainScalar(source: string, at: number): Tree | undefined {
  if (NULL.test(source)) return { kind: 'null', at };
  if (TRUE.test(source)) return { kind: 'boolean', at, value: true };
  if (FALSE.test(source)) return { kind: 'boolean', at, value: false };
  if (NOT_FINITE.test(source)) return undefined;
  const text = /^[-+.\d]/.test(source) ? numberText(source) : undefined;
  return text ? { kind: 'number', at, text } : { kind: 'string', at, value: source };
}

/** Returns the number as JSON spells it, or undefined if the text is not a number. */
function numberText(source: string): string | undefined {
  const digits = source.replace(source.startsWith('.') ? /(?<=\d)_(?=\d)/g : /_/g, '');
  const [, sign, magnitude] = INTEGER.exec(digits) ?? [];
  if (magnitude) {
    const value = BigInt(magnitude.replace(/^0(?=\d)/, '0o')) * (sign === '-' ? -1n : 1n);
    if (BigInt.asIntN(64, value) === value || (!sign && BigInt.asUintN(64, value) === value)) return String(value);
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? goNumber(Number(digits)) : undefined;
}

const UNPRINTABLE = /[^ -~\u00a0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
const INDICATOR = /^(?:[ ,[\]{}#&*!|>'"%@`]|[-?:](?: |$)|---|\.\.\.)|: | #|[: ]$/;
/** YAML 1.1 also has a merge key, dates and numbers in base 60. */
const OTHER_TYPE = /^(?:<<$|\d{4}-\d\d?-\d\d?(?:[Tt ]|$)|[-+]?\d[\d_]*(?::[0-5]?\d)+(?:\.[\d_]*)?$)/;

/** Writes nested mappings and lists of scalars in Go's layout. The `yaml` package quotes differently, and is slower. */
export function writeYaml(map: JsonObject, margin = ''): string {
  let text = '';
  for (const key of Object.keys(map).sort(compareBytes)) {
    const value = map[key];
    text += `${margin}${scalar(key)}:`;
    if (Array.isArray(value)) {
      text += value.length ? `\n${value.map((item) => `${margin}- ${scalar(item)}\n`).join('')}` : ' []\n';
    } else if (isObject(value)) {
      const inner = writeYaml(value, `${margin}  `);
      text += inner ? `\n${inner}` : ' {}\n';
    } else text += ` ${scalar(value)}\n`;
  }
  return text;
}

function scalar(value: unknown): string {
  if (typeof value !== 'string') return String(value);
  const readsAsText = plainScalar(value, 0)?.kind === 'string' && !OTHER_TYPE.test(value);
  if (!readsAsText || UNPRINTABLE.test(value)) return doubleQuoted(value);
  return INDICATOR.test(value) ? `'${value.replaceAll("'", "''")}'` : value;
}

/** Quotes a string so that it is valid in both YAML and JSON. YAML needs more characters escaped than JSON does. */
export function doubleQuoted(value: string): string {
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, unicodeEscape);
}
