// Reads the text that users send, within limits, and with errors that give a line and never quote a value. All such
// text is YAML, of which JSON is a subset, so neither a content type nor a file name is needed. Valid JSON is read by
// `json.ts` alone, which gives the values that the YAML reader would, at the speed of JSON.parse.

import { LineCounter } from 'yaml';
import { MAX_NESTING } from '../json/value.ts';
import { fenceError, orTextError, type Position, positionAt, TextError, unstorable, YamlBudget } from './error.ts';
import { parseJson } from './json.ts';
import { yamlRoots } from './yaml-syntax.ts';
import { isVerbatim, type Placed, type TextKind, ValueReader } from './yaml-value.ts';

export interface ParsedDocument {
  value: unknown;
  /** Finds where the field at a finding's path is written. */
  locate(path: string): Position | undefined;
}

/** Every document that is not empty. Throws TextError. */
export function parseDocuments(
  saved: string,
  budget = new YamlBudget(),
  content: TextKind = 'documents',
): ParsedDocument[] {
  const text = cleanText(saved);
  const json = parseJson(text, content === 'documents' ? isVerbatim : undefined);
  let roots = json ? undefined : parseYaml(text, budget, content);
  const values = roots?.map(({ value }) => value) ?? [json];
  let position: ((offset: number) => Position) | undefined;
  return values.map((value, index) => ({
    value,
    locate(path) {
      roots ??= placesInJson(text, budget);
      position ??= lineIndex(text);
      const root = roots[index];
      return root && position(offsetOf(root, path));
    },
  }));
}

/** Exactly one document, in JSON or YAML. Throws TextError. */
export function parseBody(text: string, budget?: YamlBudget): unknown {
  const [first, second] = parseDocuments(text, budget);
  if (!first) throw new TextError('there is no document; send one, in JSON or YAML');
  if (second) throw new TextError('a second document starts here; send one at a time', second.locate(''));
  return first.value;
}

/** Normalises line ends and byte-order marks. Throws TextError for a Markdown fence, or text that cannot be stored. */
export function cleanText(saved: string): string {
  // Files joined with `cat` have a byte-order mark at the start of each.
  const text = saved.replace(/\r\n?/g, '\n').replace(/(?<=^|\n)\uFEFF/g, '');
  const fault = unstorable(text);
  if (fault) throw new TextError(fault, positionAt(text, text.search(/[\0\p{Surrogate}]/u)));
  const fence = fenceError(text);
  if (fence) throw fence;
  return text;
}

function parseYaml(text: string, budget: YamlBudget, content: TextKind): Placed[] {
  const reader = new ValueReader(text, budget, content);
  const roots = yamlRoots(text, budget, 'send valid JSON, which has no such limit');
  return Array.from(roots, (root) => reader.read(root)).filter(({ value }) => value !== null);
}

/** JSON.parse keeps no positions, so the YAML reader finds them on demand. JSON that is past its limit has none. */
function placesInJson(text: string, budget: YamlBudget): Placed[] {
  const roots = orTextError(() => parseYaml(text, budget, 'documents'));
  return roots instanceof TextError ? [] : roots;
}

/** The offset of a finding's path or, for a field that was left out, of the nearest field above it. */
function offsetOf(root: Placed, path: string): number {
  const steps = path.replace(/\[(\d+)\]/g, '.$1').split('.', MAX_NESTING);
  let placed = root;
  // A key may itself hold dots (`cloud.conf`), so the longest run of steps that names a child is taken.
  for (let start = 0, end = steps.length; end > start; ) {
    const child = placed.children?.get(steps.slice(start, end).join('.'));
    if (child) [placed, start, end] = [child, end, steps.length];
    else end--;
  }
  return placed.offset;
}

/** Answers many offsets in one text without reading it again for each. */
function lineIndex(text: string): (offset: number) => Position {
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
}
