// Lists the values of a JSON, YAML or INI file with their keys and offsets, for redaction. Unlike the stages' readers,
// it also lists the values that Go ignores, such as the first of a repeated key or those of a second YAML document.

import { isCollection, isMap, isNode, isScalar, isSeq, type Pair } from 'yaml';
import { readJson } from '../formats/json.ts';
import { type Tree, tryParse } from '../formats/syntax.ts';
import { TextError, YamlBudget } from '../text/error.ts';
import { yamlRoots } from '../text/yaml-syntax.ts';
import { closingQuote, indexOrEnd, iniValue, type TextRange, trimmed } from './secrets.ts';

interface KeyedValue extends TextRange {
  /** The path to the value. An INI section and its subsection count as keys, and a list's index does not. */
  keys: string[];
}

const FIRST_CONTENT = /^[ \t\ufeff]*([^#;\s].*)/m;
const INI_START = /^(?:\[\s*\p{L}|[\w.-]+[ \t]*=)/u;
const INI_HEADER = /^\[\s*([^\s"\]]+)\s*(?:"(.*?)")?\s*\][ \t]*(?:$|[#;])/;
const INI_KEY = /^([\w.-]+)[ \t]*(?:[=:]|$)/;
/** A pasted token looks like a key with no value, or with an empty one if it ends in `=`. Real keys are plain words. */
const LONE_TOKEN = /^(?![a-z-]+=?$)[\w.-]+=*$/;
const TRAILING_COMMENT = /[ \t]*#.*/y;
const NO_CONTENT = /^(?:$|[#;])/;

/** A comment after a value is listed as a value too. A text in none of the three formats is one value with no key. */
export function valuesIn(text: string): KeyedValue[] {
  if (INI_START.test(FIRST_CONTENT.exec(text)?.[1] ?? '')) return iniValues(text);
  const json = tryParse(() => readJson(text));
  if (!(json instanceof TextError)) return jsonValues(text, json, []);
  const yaml = tryParse(() => [...yamlRoots(text, new YamlBudget(), '')]);
  if (!(yaml instanceof TextError)) return yaml.flatMap((root) => yamlValues(text, root, []));
  return [{ keys: [], ...trimmed(text, 0, text.length) }];
}

function jsonValues(text: string, tree: Tree, keys: string[]): KeyedValue[] {
  if (tree.kind === 'map') return tree.entries.flatMap(({ key, value }) => jsonValues(text, value, [...keys, key]));
  if (tree.kind === 'list') return tree.items.flatMap((item) => jsonValues(text, item, keys));
  if (tree.kind === 'string') return [{ keys, start: tree.at + 1, end: closingQuote(text, tree.at) }];
  return tree.kind === 'number' ? [{ keys, start: tree.at, end: tree.at + tree.text.length }] : [];
}

function yamlValues(text: string, node: unknown, keys: string[]): KeyedValue[] {
  if (isSeq(node)) return node.items.flatMap((item) => yamlValues(text, item, keys));
  if (isMap(node)) return node.items.flatMap((pair) => yamlEntryValues(text, pair, keys));
  if (!isNode(node) || !node.range) return [];
  const quote = Number(isScalar(node) && node.type?.startsWith('QUOTE') === true);
  TRAILING_COMMENT.lastIndex = node.range[1];
  const comment = text[node.range[1] - 1] !== '\n' && TRAILING_COMMENT.test(text) ? TRAILING_COMMENT.lastIndex : 0;
  return [
    { keys, ...trimmed(text, node.range[0] + quote, node.range[1] - quote) },
    ...(comment ? [{ keys, ...trimmed(text, text.indexOf('#', node.range[1]) + 1, comment) }] : []),
  ];
}

function yamlEntryValues(text: string, { key, value }: Pair, above: string[]): KeyedValue[] {
  // In `{auth:word}`, YAML takes both for one key without a value.
  if (!isNode(value) || !isNode(key)) return yamlValues(text, value ?? key, []);
  const keys = [...above, isScalar(key) ? String(key.value) : ''];
  if (isCollection(value) || !key.range || !value.range) return yamlValues(text, value, keys);
  // A password without quotes that starts with "&" is read as an anchor.
  const afterColon = Math.min(indexOrEnd(text, ':', key.range[1]) + 1, value.range[0]);
  return [{ keys, ...trimmed(text, afterColon, value.range[0]) }, ...yamlValues(text, value, keys)];
}

function iniValues(text: string): KeyedValue[] {
  const values: KeyedValue[] = [];
  let section: string[] = [];
  for (let at = 0; at < text.length; at++) {
    const lineEnd = indexOrEnd(text, '\n', at);
    const range = trimmed(text, at, lineEnd);
    const line = text.slice(range.start, range.end);
    const [header, key] = [INI_HEADER.exec(line), INI_KEY.exec(line)];
    at = lineEnd;
    if (header) section = header.slice(1).filter(Boolean);
    else if (LONE_TOKEN.test(line)) values.push({ keys: [...section, key?.[1] ?? ''], ...range });
    else if (key) {
      const value = iniValue(text, trimmed(text, range.start + key[0].length, lineEnd).start);
      values.push({ keys: [...section, key[1] ?? ''], ...value });
      at = Math.max(at, value.end);
    } else if (!NO_CONTENT.test(line)) values.push({ keys: [], ...range });
  }
  return values;
}

const COMMENT = /(?<=^|\s)[#;].*/gm;
const SETTING = /([\w.-]{1,80})["']?[ \t]{0,20}(?:=|:(?=\s|$))/;
const VALUE_FOLLOWS = /^\s*(?:[|>][-+]?)?\s*$/;

/** Lists the settings that are commented out. A value may continue in more deeply indented comments below its key. */
export function commentedValuesIn(text: string): KeyedValue[] {
  const values: KeyedValue[] = [];
  let open: { keys: string[]; indent: number; end: number } | undefined;
  for (const { 0: comment, index } of text.matchAll(COMMENT)) {
    const [indent, end] = [comment.search(/[^#;\s-]|$/), index + comment.length];
    if (open && indent > open.indent && text.slice(open.end, index).trim() === '') {
      values.push({ keys: open.keys, ...trimmed(text, index + indent, end) });
      open.end = end;
      continue;
    }
    const setting = SETTING.exec(comment);
    const [keys, from] = [[setting?.[1] ?? ''], (setting?.index ?? 0) + (setting?.[0].length ?? 0)];
    if (setting) values.push({ keys, ...trimmed(text, index + from, end) });
    open = setting && VALUE_FOLLOWS.test(comment.slice(from)) ? { keys, indent, end } : undefined;
  }
  return values;
}
