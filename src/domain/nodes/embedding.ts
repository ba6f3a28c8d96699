// The machine config operator pastes cloud.conf and the trust bundle into YAML templates, as block scalars, and parses
// the result. A text that such a block cannot hold stops it from rendering any config, for every pool.

export interface EmbeddingFault {
  /** Tells one sort of fault from another, wherever in the text it stands. */
  sort: 'character' | 'line-break' | 'indentation';
  /** It quotes nothing of the text, which may hold a credential. */
  message: string;
}

const OUTCOME = 'The machine config operator cannot render such a file, and no pool gets any new config until it can.';

const UNPRINTABLE = /[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/u;
/** YAML ends a line at these too, but the template indents only what follows a line feed. */
const UNINDENTED_BREAK = /[\r\x85\u2028\u2029](?![\n\r\x85\u2028\u2029]|$)/;

const codeOf = (character: string): string =>
  `U+${character.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`;

const indentOf = (line: string): number => line.search(/[^ ]|$/);

/** The block takes its indentation from its first line, or from a longer blank line above it. */
function indentationFault(text: string): string | undefined {
  if (!/^[\r\n]*[ \t]/.test(text)) return undefined;
  const lines = text.split('\n').map((line) => line.replace(/\r+$/, ''));
  const hasText = (line: string): boolean => indentOf(line) < line.length;
  const first = lines.findIndex(hasText);
  const line = lines[first];
  if (line === undefined) return undefined;
  if (line[indentOf(line)] === '\t') return `Line ${first + 1}, the first with text, is indented with a tab.`;
  const depth = lines.slice(0, first + 1).reduce((most, each) => Math.max(most, indentOf(each)), 0);
  const end = lines.findIndex((each) => hasText(each) && indentOf(each) < depth);
  // What follows the block's end is read as YAML, where a comment does no harm.
  const isHarmless = end < 0 || lines.slice(end).every((each) => /^ *(?:#|$)/.test(each));
  return isHarmless ? undefined : `The file starts with more spaces than line ${end + 1} does.`;
}

export function embeddingFault(text: string): EmbeddingFault | undefined {
  const characters = [
    ['character', UNPRINTABLE, 'the unprintable character', 'Remove it.'],
    ['line-break', UNINDENTED_BREAK, 'the line break', 'End lines with LF or CRLF.'],
  ] as const;
  for (const [sort, pattern, what, remedy] of characters) {
    const found = pattern.exec(text);
    if (!found) continue;
    const line = text.slice(0, found.index).split('\n').length;
    return { sort, message: `Line ${line} has ${what} ${codeOf(found[0])}. ${OUTCOME} ${remedy}` };
  }
  const cause = indentationFault(text);
  if (!cause) return undefined;
  return { sort: 'indentation', message: `${cause} ${OUTCOME} Remove the white space at its start.` };
}
