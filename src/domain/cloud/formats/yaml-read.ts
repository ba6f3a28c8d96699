import { isMap } from 'yaml';
import { Budget } from '../../text/budget.ts';
import { TextError } from '../../text/error.ts';
import { yamlRoots } from '../../text/yaml-syntax.ts';
import { readJsonValue } from './json-read.ts';
import { Scanner } from './scanner.ts';
import { asGoMap, type Tree } from './tree.ts';
import { readSimpleBlock } from './yaml-block.ts';
import { checkCharacters, checkEscapes, checkKey, checkTabAfter, checkTabsInBlock } from './yaml-checks.ts';
import { Converter } from './yaml-convert.ts';
import { numberText } from './yaml-scalar.ts';

export interface FirstDocument {
  tree: Tree;
  /** Where text starts that Go passes over in silence: a second document, or whatever follows a closing brace. */
  ignoredAt: number | undefined;
}

const OTHER_LINE_BREAK = /\r(?!\n)|\u0085/g;
const FIRST_CONTENT = /^(?!---[ \t]*(?:#|$)|%)[ \t]*[^#\s]/m;
const DOCUMENT_MARKER = /\n(?:---|\.\.\.)(?=\s|$)/g;
/** After a closing brace, Go still scans the rest of its line and one token more. */
const UNSCANNABLE = /^[^\n#]*[:"'`@%&*!|>?]|^\s*[`@%]/;
const MEANINGFUL = /^(?!---|\.\.\.)[ \t]*[^#\s]/m;

/**
 * Reads the first document as sigs.k8s.io/yaml does on its way to JSON:
 * YAML 1.1's booleans and numbers, every key a string, and the last of a repeated key.
 */
export function readYaml(saved: string): FirstDocument {
  // Each replacement keeps the offsets. The library itself skips a mark that comes before anything but a brace.
  const text = saved.replace(OTHER_LINE_BREAK, '\n').replace(/^\ufeff(?=\s*\{)/, ' ');
  const simple = readSimpleBlock(text);
  if (simple) return { tree: simple, ignoredAt: undefined };
  checkCharacters(text);
  const { tree, end } = readAsJson(text) ?? readAsYaml(text);
  const ignored = MEANINGFUL.exec(text.slice(end));
  return { tree, ignoredAt: ignored ? end + ignored.index : undefined };
}

function readAsYaml(text: string): { tree: Tree; end: number } {
  DOCUMENT_MARKER.lastIndex = FIRST_CONTENT.exec(text)?.index ?? 0;
  const end = (DOCUMENT_MARKER.exec(text)?.index ?? text.length) + 1;
  const first = text.slice(0, end);
  const [root = null] = yamlRoots(first, new Budget());
  if (isMap(root) && !root.flow) checkTabsInBlock(first);
  return { tree: new Converter(first).convert(root, 0, 0), end };
}

/** The fast path for JSON, which spares the usual file the `yaml` library's time and its limit on tokens. */
function readAsJson(text: string): { tree: Tree; end: number } | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  const scanner = new Scanner(text);
  let tree: Tree;
  try {
    tree = readJsonValue(scanner);
  } catch (error) {
    if (error instanceof TextError) return undefined;
    throw error;
  }
  const end = text.lastIndexOf('}', scanner.at - 1) + 1;
  if (UNSCANNABLE.test(text.slice(end))) return undefined;
  checkTabAfter(text, end);
  checkEscapes(text, 0, end);
  return { tree: fromJson(text, tree), end };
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
