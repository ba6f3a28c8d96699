import { asGoMap, type Entry, type Tree } from './tree.ts';
import { plainScalar } from './yaml-scalar.ts';

interface Line {
  indent: number;
  at: number;
  /** Undefined for a list's item. */
  key: string | undefined;
  value: string;
  valueAt: number;
}

const LONGEST_FILE = 16_384;
const DEEPEST = 8;
const OTHER_CHARACTER = /[^\n\r -~]/;
const FILLER = /^ *(?:#.*)?\r?$/;
const WORD = String.raw`[\w/](?:[\w./@+=-]|:(?=[\w/]))*`;
const VALUE = String.raw`${WORD}(?: ${WORD})*|"[^"\\]*"|'[^']*'|\[(?:${WORD}(?:, ${WORD})*)?\]`;
const LINE = new RegExp(String.raw`^(( *)(?:(\w[\w.-]{0,250}):|-))(?:( +)(${VALUE}))?(?: +#.*| *)\r?$`);

/**
 * The fast path for YAML as the installer writes it: mappings and lists of simple values, one to a line.
 * Undefined for all else, every fault included, which is left to the `yaml` library at ten times the cost.
 */
export function readSimpleBlock(text: string): Tree | undefined {
  const lines = text.length > LONGEST_FILE || OTHER_CHARACTER.test(text) ? undefined : linesOf(text)?.reverse();
  const tree = lines?.at(-1)?.key === undefined ? undefined : readCollection(lines, 0);
  return lines?.length === 0 ? tree : undefined;
}

function linesOf(text: string): Line[] | undefined {
  const lines: Line[] = [];
  let start = 0;
  for (const line of text.split('\n')) {
    const match = LINE.exec(line);
    if (match) {
      const [, head = '', indent = '', key, gap = '', value = ''] = match;
      const valueAt = start + head.length + gap.length;
      lines.push({ indent: indent.length, at: start + indent.length, key, value, valueAt });
    } else if (!FILLER.test(line)) return undefined;
    start += line.length + 1;
  }
  return lines;
}

/** Takes its lines from the end of `lines`, which are in reverse. */
function readCollection(lines: Line[], depth: number): Tree | undefined {
  const first = lines.at(-1);
  if (!first || depth > DEEPEST) return undefined;
  const isList = first.key === undefined;
  const entries: Entry[] = [];
  for (let line = lines.at(-1); line?.indent === first.indent; line = lines.at(-1)) {
    if (isList !== (line.key === undefined)) break;
    lines.pop();
    const { key = '', at } = line;
    const value = line.value ? readValue(line) : isList ? undefined : readBelow(lines, line, depth);
    if (!value || (!isList && plainScalar(key, at)?.kind !== 'string')) return undefined;
    entries.push({ key, at, value });
  }
  const { at } = first;
  return isList
    ? { kind: 'list', at, items: entries.map(({ value }) => value) }
    : { kind: 'map', at, entries: asGoMap(entries) };
}

/** A list may stand at its key's own indentation. */
function readBelow(lines: Line[], { indent, valueAt }: Line, depth: number): Tree | undefined {
  const next = lines.at(-1);
  const isBelow = next && (next.indent > indent || (next.indent === indent && next.key === undefined));
  return isBelow ? readCollection(lines, depth + 1) : { kind: 'null', at: valueAt };
}

function readValue({ value, valueAt: at }: Line): Tree | undefined {
  if (value[0] === '"' || value[0] === "'") return { kind: 'string', at, value: value.slice(1, -1) };
  if (value[0] !== '[') return plainScalar(value, at);
  const items = Array.from(value.matchAll(/[^[\], ]+/g), (word) => plainScalar(word[0], at + word.index));
  return items.every((item) => item !== undefined) ? { kind: 'list', at, items } : undefined;
}
