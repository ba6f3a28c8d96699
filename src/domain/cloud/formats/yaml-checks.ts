// What JSON or YAML 1.2 allows, and Go's YAML reader does not.
import { syntaxError } from './faults.ts';

const CONTROL_CHARACTER = /[^\t\n\r -~\u00a0-\ufffd]/;
const ESCAPE = /\\(?:(\/|u[dD][89a-fA-F])|.)/g;
const INDENTING_TAB = /(?:^|\n)(?: *- *)?\t/;
const LONGEST_KEY = 1024;

function refuseMatch(text: string, pattern: RegExp, cause: string, from = 0): void {
  const found = pattern.exec(text.slice(from));
  if (found) throw syntaxError(text, from + found.index + found[0].length - 1, cause);
}

export function checkCharacters(text: string): void {
  refuseMatch(text, CONTROL_CHARACTER, 'YAML does not allow this control character; remove it');
  refuseMatch(text, /^[ \r\n]*\t/, 'YAML does not allow a tab before the first value; remove it');
}

export function checkTabsInBlock(text: string): void {
  refuseMatch(text, INDENTING_TAB, 'a tab is used to indent; use spaces');
}

export function checkTabAfter(text: string, end: number): void {
  refuseMatch(
    text,
    /^[ \t\r]*\n[ \r\n]*\t/,
    'YAML does not allow a tab on a line after the closing brace; remove it',
    end,
  );
}

export function checkEscapes(text: string, start: number, end: number): void {
  for (const { index, 1: bad } of text.slice(start, end).matchAll(ESCAPE)) {
    if (bad) throw syntaxError(text, start + index, 'YAML has no \\/ or \\uD800-\\uDFFF; write the character itself');
  }
}

export function checkKey(text: string, start: number, colon: number): void {
  if (colon - start <= LONGEST_KEY && !text.slice(start, colon).includes('\n')) return;
  const cause = `a key and its ":" must be on one line, within ${LONGEST_KEY} characters; is a quote or comma missing?`;
  throw syntaxError(text, start, cause);
}
