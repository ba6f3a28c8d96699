import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { MAX_NESTING } from '../../limits.ts';
import { Budget } from '../../text/budget.ts';
import { TextError, TOO_DEEP } from '../../text/error.ts';
import { yamlRoots } from '../../text/yaml-syntax.ts';
import { BYTE_ORDER_MARK, checkSize, syntaxError } from './faults.ts';
import { readJsonValue } from './json-read.ts';
import { Scanner } from './scanner.ts';
import { asGoMap, type Entry, type Tree } from './tree.ts';
import { numberText, plainScalar } from './yaml-scalar.ts';

/** What JSON or YAML 1.2 allows and Go's YAML reader does not. */
const STUMBLING_BLOCKS: [RegExp, string][] = [
  [/[^\t\n\r -~\u0085\u00a0-\ufffd]/, 'YAML does not allow this control character; remove it'],
  [/^[ \r\n]*\t/, 'YAML does not allow a tab before the first value; remove it'],
];
const BAD_ESCAPE = /\\(?:(\/|u[dD][89a-fA-F])|.)/g;
const TAB_AFTER_VALUE = /[\r\n] *\t/;
const STRAY_ENDING = /^[\s,\]}]*$/;
const LONGEST_KEY = 1024;

/**
 * Reads the first document as sigs.k8s.io/yaml does on its way to JSON:
 * YAML 1.1's booleans and numbers, every key a string, and the last of a repeated key.
 */
export function readYaml(saved: string): Tree {
  // A space in its place keeps the offsets, but would indent a block mapping's first key.
  const text = saved.startsWith(`${BYTE_ORDER_MARK}{`) ? ` ${saved.slice(1)}` : saved;
  for (const [pattern, cause] of STUMBLING_BLOCKS) {
    const found = pattern.exec(text);
    if (found) throw syntaxError(text, found.index + found[0].length - 1, cause);
  }
  const json = jsonPart(text);
  if (json) return fromJson(text, json);
  const [root] = yamlRoots(text, new Budget());
  return new Converter(text).convert(root ?? null, 0, 0);
}

/** The fast path: the `yaml` library takes a hundred times longer. */
function jsonPart(text: string): Tree | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  const scanner = new Scanner(text);
  let tree: Tree;
  try {
    tree = readJsonValue(scanner);
  } catch (error) {
    if (error instanceof TextError) return undefined;
    throw error;
  }
  // Go stops at the end of the first value, and so never sees a closing bracket too many.
  if (!STRAY_ENDING.test(text.slice(scanner.at))) return undefined;
  const end = text.slice(0, scanner.at).trimEnd().length;
  const tab = TAB_AFTER_VALUE.exec(text.slice(end, scanner.at));
  if (tab) throw syntaxError(text, end + tab.index + 1, 'YAML does not allow a tab after the last line; remove it');
  checkEscapes(text, 0, end);
  return tree;
}

function checkEscapes(text: string, start: number, end: number): void {
  for (const { index, 1: bad } of text.slice(start, end).matchAll(BAD_ESCAPE)) {
    if (bad) throw syntaxError(text, start + index, 'YAML has no \\/ or \\uD800-\\uDFFF; write the character itself');
  }
}

function checkKey(text: string, start: number, colon: number): void {
  if (colon - start > LONGEST_KEY || /[\r\n]/.test(text.slice(start, colon))) {
    throw syntaxError(text, start, `YAML needs a key and its ":" on one line, within ${LONGEST_KEY} characters`);
  }
}

function fromJson(text: string, tree: Tree): Tree {
  if (tree.kind === 'list') return { ...tree, items: tree.items.map((item) => fromJson(text, item)) };
  if (tree.kind === 'number') {
    const number = numberText(tree.text);
    return number ? { ...tree, text: number } : { kind: 'string', at: tree.at, value: tree.text };
  }
  if (tree.kind !== 'map') return tree;
  const entries = tree.entries.map(({ key, at, value }) => {
    checkKey(text, at, text.lastIndexOf(':', value.at));
    return { key, at, value: fromJson(text, value) };
  });
  return { ...tree, entries: asGoMap(entries) };
}

interface Anchored {
  tree: Tree;
  size: number;
}

class Converter {
  readonly #text: string;
  readonly #anchors = new Map<string, Anchored>();
  /** A lower bound on the JSON so far, with aliases written out. */
  #size = 0;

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
    const tree: Tree = isScalar(node)
      ? this.#scalar(node)
      : isMap(node)
        ? { kind: 'map', at, entries: asGoMap(this.#entries(node, depth)) }
        : { kind: 'list', at, items: node.items.map((item) => this.convert(item, at, depth + 1)) };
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

  /** A merged key replaces one written above it, as any later key does. */
  #entries(map: YAMLMap.Parsed, depth: number): Entry[] {
    return map.items.flatMap((pair): Entry[] => {
      const key = this.convert(pair.key, map.range[0], depth + 1);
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

  #keyText(key: Tree): string {
    if (key.kind === 'number') return key.text;
    if (key.kind === 'string' || key.kind === 'boolean') return String(key.value);
    throw syntaxError(this.#text, key.at, 'a key is null, a list or a mapping; is a {{template}} left unfilled?');
  }

  #scalar({ range: [at, end], type, tag, source }: Scalar.Parsed): Tree {
    if (type === 'QUOTE_DOUBLE') checkEscapes(this.#text, at, end);
    const isText = tag ? !/:(?:bool|int|float|null)$/.test(tag) : type !== 'PLAIN';
    const tree = isText ? { kind: 'string' as const, at, value: source } : plainScalar(source, at);
    if (tree) return tree;
    throw syntaxError(this.#text, at, 'JSON has no infinity or NaN; write a number, or quote the value');
  }
}

function depthOf(tree: Tree): number {
  const children =
    tree.kind === 'map' ? tree.entries.map(({ value }) => value) : tree.kind === 'list' ? tree.items : [];
  return children.reduce((deepest, child) => Math.max(deepest, depthOf(child) + 1), 0);
}
