// Fills values into a template that is itself JSON, YAML or INI, so that no value can add a key or a line. Each value
// is first replaced by a placeholder, the *hole*. The template is then read in its dialect, which tells how to escape
// each value where it stands.

import { CST, Lexer } from 'yaml';
import { doubleQuoted } from '../yaml.ts';
import { ESCAPES } from './escapes.ts';

/** Stands for a value while a template is read. No dialect gives it a meaning. */
const HOLE = '\ue000';

/** A value cannot be escaped in its place. The message never quotes the value, which may be a secret. */
class UnfitValue extends Error {}

// Go's YAML reader also ends a line at U+0085, U+2028 and U+2029.
const LINE_BREAK = /[\n\r\0\u0085\u2028\u2029]/;

function oneLine(value: string): string {
  if (LINE_BREAK.test(value)) throw new UnfitValue('it holds a line break, which would add a line to the file');
  return value;
}

/** A template's values, handed out in order. */
class Holes {
  readonly #values: Iterator<string>;

  constructor(values: string[]) {
    this.#values = values.values();
  }

  fill(part: string, escaped: (value: string) => string): string {
    return part.replaceAll(HOLE, (_, at: number) => {
      let backslashes = 0;
      while (part[at - backslashes - 1] === '\\') backslashes++;
      const value: string = this.#values.next().value;
      if (backslashes % 2 === 1 && escaped !== oneLine) {
        throw new UnfitValue('a lone backslash stands before it, and would make an escape of it');
      }
      return escaped(value);
    });
  }

  /** For comments and other text with no syntax but its lines. */
  fillLine(part: string): string {
    return this.fill(part, oneLine);
  }

  /** For keys, section names and other places where nothing can be escaped. */
  fillName(part: string): string {
    return this.fill(part, (value) => {
      if (/^[\w-]+$/.test(value)) return value;
      throw new UnfitValue('it stands in a name, which takes only letters, digits, "_" and "-"');
    });
  }
}

/** A comment, a string in double quotes, a line's end, "=", or a run of anything else. */
const INI_TOKEN = /[;#][^\n]*|"(?:[^"\\\n]|\\.)*"?|\n|=|(?:[^;#"\n=\\]|\\\r?[\s\S]?)+/g;
const INI_NEEDS_QUOTES = /[;#"\\`]|^['\s]|\s$/;

/** Quotes as gcfg does, which is the last reader of every platform's INI. */
function fillIni(template: string, holes: Holes): string {
  let inValue = false;
  return template.replace(INI_TOKEN, (token) => {
    if (token === '\n' || token === '=') inValue = token === '=';
    if (/^[;#]/.test(token)) return holes.fill(token, inIniComment);
    if (token.startsWith('"')) return holes.fill(token, escapeForIni);
    if (!inValue) return holes.fillName(token);
    return holes.fill(token, (value) => (INI_NEEDS_QUOTES.test(oneLine(value)) ? `"${escapeForIni(value)}"` : value));
  });
}

const escapeForIni = (value: string): string => ESCAPES.ini(oneLine(value));

/** To ini.v1, a backslash that ends a key's comment joins the next line to the key's value. */
function inIniComment(value: string): string {
  if (value.trimEnd().endsWith('\\')) throw new UnfitValue('it ends in a backslash, which would swallow the next line');
  return oneLine(value);
}

const YAML_MARKERS = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];
const JSON_LITERAL = /^(?:true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?)$/;
const SAFE_UNQUOTED = /^(?:[\w/]|-\d)[\w./@+-]*$/;

/** Fills YAML, and also JSON, which is YAML whose only unquoted values are numbers, booleans and null. */
function fillYaml(template: string, holes: Holes, isJson: boolean): string {
  let text = '';
  let afterMarker = false;
  let inBlock = false;
  for (const lexeme of new Lexer().lex(template)) {
    const type = afterMarker ? 'unquoted' : CST.tokenType(lexeme);
    afterMarker = !afterMarker && lexeme === CST.SCALAR;
    if (type !== 'unquoted' && YAML_MARKERS.includes(lexeme)) continue;
    if (!lexeme.includes(HOLE)) text += lexeme;
    else if (type === 'unquoted') text += inBlock ? fillBlock(lexeme, holes) : fillUnquoted(lexeme, holes, isJson);
    else if (type === 'double-quoted-scalar') text += holes.fill(lexeme, ESCAPES.doubleQuoted);
    else if (type === 'single-quoted-scalar')
      text += holes.fill(lexeme, (value) => ESCAPES.singleQuoted(oneLine(value)));
    else text += type === 'comment' ? holes.fillLine(lexeme) : holes.fillName(lexeme);
    inBlock = type === 'block-scalar-header' || (inBlock && type !== 'unquoted');
  }
  return text;
}

function fillUnquoted(scalar: string, holes: Holes, isJson: boolean): string {
  const values: string[] = [];
  const filled = holes.fill(scalar, (value) => {
    values.push(value);
    return value;
  });
  if (isJson ? JSON_LITERAL.test(filled) : values.every((value) => SAFE_UNQUOTED.test(value))) return filled;
  if (scalar.includes('\n')) throw new UnfitValue('it needs quotes; put the lines around it in double quotes');
  return doubleQuoted(filled);
}

function fillBlock(block: string, holes: Holes): string {
  return holes.fill(block, (value) => {
    if (/^\s/.test(value))
      throw new UnfitValue("it starts with white space, which could change the block's indentation");
    return oneLine(value);
  });
}

const FIRST_LINE = /^[ \t\ufeff]*([^#;\s].*)/m;
const INI_LINE = /^(?:\[[ \t]*[\p{L}\ue000][^,\]]*\]|[\w\ue000-]+[ \t]*=)/u;
const JSON_LINE = /^[{[]/;
const YAML_LINE = /^(?:---(?:\s|$)|- |[\w"'.\ue000-]+[ \t]*:(?:\s|$))/;

/** Joins a template's text with its values, each escaped so that it stays one value where it stands. */
export function fillText(pieces: (string | { value: string })[]): { text: string } | { problem: string } {
  if (pieces.some((piece) => typeof piece === 'string' && piece.includes(HOLE))) {
    return { problem: 'the template holds the private-use character U+E000; remove it' };
  }
  // The dialect and each value's place come from the template alone, so no value can change them.
  const template = pieces.map((piece) => (typeof piece === 'string' ? piece : HOLE)).join('');
  const holes = new Holes(pieces.flatMap((piece) => (typeof piece === 'string' ? [] : [piece.value])));
  const firstLine = FIRST_LINE.exec(template)?.[1] ?? '';
  try {
    if (INI_LINE.test(firstLine)) return { text: fillIni(template, holes) };
    const isJson = JSON_LINE.test(firstLine);
    if (isJson || YAML_LINE.test(firstLine)) return { text: fillYaml(template, holes, isJson) };
    return { text: holes.fillLine(template) };
  } catch (error) {
    if (error instanceof UnfitValue) return { problem: error.message };
    throw error;
  }
}
