// `oc apply` has a more forgiving reader than the YAML standard allows. This file reads manifests as `oc apply` does.
import { CST, Lexer } from 'yaml';
import { orTextError, type Position, TextError, type YamlBudget } from './error.ts';
import { parseJson } from './json.ts';
import { cleanText } from './parse.ts';
import { yamlRoots } from './yaml-syntax.ts';
import { ValueReader } from './yaml-value.ts';

/** One document's text, and the number of lines before it. */
export interface Section {
  text: string;
  linesBefore: number;
}

export interface Applied {
  values: unknown[];
  /** Where a key is written again, which drops its earlier value. */
  repeats: Position[];
}

const QUOTED = /"[^"\\]*(?:\\.[^"\\]*)*"|'[^']*(?:''[^']*)*'/sy;
const WITHIN_BRACKETS = new RegExp(`[[\\]{}]|(?<=\\s)#[^\\n]*|(?<=[\\s,:[{])(?:${QUOTED.source})`, 'gs');
const MAX_REPAIRS = 100;
const MAX_MARGIN = 64;
/** A pass over a long text takes time even where it has few tokens. */
const CHARACTERS_PER_TOKEN = 100;

/** Cuts at each `---`, and between JSON objects that follow each other, so that a fault stays within its document. */
export function sectionsOf(saved: string): Section[] {
  const whole = saved.replace(/\r\n?/g, '\n').replace(/(?<=^|\n)(?:\uFEFF|%YAML .*)/g, '');
  let lines = 0;
  return whole.split(/^\s*\{/.test(whole) ? /(?<=\n)(?=---\s)|(?=\{)(?<=\}\n+)/ : /(?<=\n)(?=---\s)/).map((text) => {
    const linesBefore = lines;
    lines += text.split('\n').length - 1;
    return { text, linesBefore };
  });
}

function indented(text: string, from: number, to: number): string {
  const margin = ' '.repeat(Math.min(from - text.lastIndexOf('\n', from), MAX_MARGIN));
  return text.slice(0, from) + text.slice(from, to).replaceAll('\n', `\n${margin}`) + text.slice(to);
}

function closingBracket(text: string, opening: number): number | undefined {
  let depth = 0;
  for (const { 0: sign, index } of text.slice(opening).matchAll(WITHIN_BRACKETS)) {
    if (sign === '[' || sign === '{') depth++;
    else if ((sign === ']' || sign === '}') && --depth === 0) return opening + index;
  }
  return undefined;
}

/** Indents the first value in quotes or brackets whose later lines are too far left. White space means nothing there. */
function repairedOnce(text: string, budget: YamlBudget): string | undefined {
  const brackets: number[] = [];
  let [offset, isPlain] = [0, false];
  budget.tokens += Math.ceil(text.length / CHARACTERS_PER_TOKEN);
  for (const lexeme of new Lexer().lex(text)) {
    if (++budget.tokens > budget.limit) return undefined;
    if (lexeme === CST.FLOW_END) {
      const [opening = offset] = brackets;
      const closing = closingBracket(text, opening);
      return closing === undefined ? undefined : indented(text, opening, closing);
    }
    if (!isPlain && /^["']/.test(lexeme)) {
      QUOTED.lastIndex = offset;
      const length = QUOTED.exec(text)?.[0].length ?? 0;
      if (length > lexeme.length) return indented(text, offset, offset + length);
    } else if (!isPlain && /^[[{]$/.test(lexeme)) brackets.push(offset);
    else if (!isPlain && /^[\]}]$/.test(lexeme)) brackets.pop();
    isPlain = lexeme === CST.SCALAR;
    if (!isPlain && lexeme !== CST.DOCUMENT) offset += lexeme.length;
  }
  return undefined;
}

function read(text: string, budget: YamlBudget): Applied {
  const reader = new ValueReader(text, budget, 'applied');
  const roots = yamlRoots(text, budget, 'send valid JSON, which has no such limit', { forgiving: true });
  const values = Array.from(roots, (root) => reader.read(root).value).filter((value) => value !== null);
  return { values, repeats: reader.repeats };
}

/** Throws TextError. */
export function parseApplied(saved: string, budget: YamlBudget): Applied {
  const text = cleanText(saved);
  const json = orTextError(() => parseJson(text));
  if (json && !(json instanceof TextError)) return { values: [json], repeats: [] };
  const first = orTextError(() => read(text, budget));
  if (!(first instanceof TextError)) return first;
  let repaired = text;
  for (let count = 0; count < MAX_REPAIRS && repaired.length < 4 * text.length + 2 ** 16; count++) {
    const next = repairedOnce(repaired, budget);
    if (next === undefined) break;
    repaired = next;
  }
  const second = repaired === text ? first : orTextError(() => read(repaired, budget));
  // The first error has its place in the text as it is written.
  if (second instanceof TextError) throw first;
  return second;
}
