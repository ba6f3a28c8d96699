import { Composer, type CST, type ErrorCode, Lexer, type ParsedNode, Parser } from 'yaml';
import { MAX_NESTING } from '../json/value.ts';
import { positionAt, TextError, TOO_DEEP, type YamlBudget } from './error.ts';

/** A scalar of many lines is charged one token for this many of them. */
const LINES_PER_TOKEN = 5;

/** These replace the library's messages, which quote the source and so might show a secret. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no known escape; double it, or use single quotes',
  BAD_INDENT: 'the indentation does not line up, or a bracket above is not closed',
  BAD_SCALAR_START: 'a value that starts with this character needs quotes',
  BLOCK_AS_IMPLICIT_KEY: 'a line is indented too far, or a value that holds ": " needs quotes',
  BLOCK_IN_FLOW: 'a comma or a closing bracket is missing',
  KEY_OVER_1024_CHARS: 'a key is longer than 1024 characters',
  MISSING_CHAR: 'a quote, bracket, comma, colon, dash or space is missing',
  MULTILINE_IMPLICIT_KEY: 'a key has no ": " after it, or the indentation does not line up',
  TAB_AS_INDENT: 'a tab is used to indent; use spaces',
  TAG_RESOLVE_FAILED: 'a tag (!name) is not supported; put quotes around a value that starts with "!"',
  UNEXPECTED_TOKEN: 'something is out of place; check the brackets, commas and indentation',
};

/** Leftovers of copying from a web page. The library would report them as some unrelated error on that line. */
const PASTED: [RegExp, string][] = [
  [/^\s*\/[/*]/, 'a comment starts with "#", not with "/"'],
  [/\u00a0/, 'this line has a no-break space; replace it with a plain one'],
];

/** The root node of each document. `wayOut` is the advice for a text that is over the budget. */
export function* yamlRoots(
  text: string,
  budget: YamlBudget,
  wayOut: string,
  { forgiving = false } = {},
): Generator<ParsedNode> {
  // Duplicate keys are left to the caller: the library compares every pair.
  const composer = new Composer({ schema: 'core', merge: false, resolveKnownTags: false, uniqueKeys: false });
  let first: TextError | undefined;
  const onError = (
    at: number | number[] | { offset: number },
    code: ErrorCode,
    said: string,
    warning?: boolean,
  ): void => {
    if (warning && code !== 'TAG_RESOLVE_FAILED') return;
    // Go's reader passes over a tag that it does not know, and needs no space between a quote and a comment.
    if (forgiving && (warning || said.startsWith('Comments must be separated'))) return;
    // The library reports what is thrown here as a further error.
    first ??= syntaxError(text, typeof at === 'number' ? at : Array.isArray(at) ? (at[0] ?? 0) : at.offset, code);
    throw first;
  };
  // The library's own handler collects every error, and one string can hold a million: no option stops it at the first.
  Object.assign(composer, { onError });
  for (const { contents, errors } of composer.compose(boundedTokens(text, budget, wayOut))) {
    if (errors[0]) throw syntaxError(text, errors[0].pos[0], errors[0].code);
    if (contents) yield contents;
  }
}

function syntaxError(text: string, offset: number, code: ErrorCode): TextError {
  const [line = ''] = text.slice(text.lastIndexOf('\n', offset - 1) + 1).split('\n', 1);
  const cause =
    PASTED.find(([pattern]) => pattern.test(line))?.[1] ?? CAUSES[code] ?? code.toLowerCase().replaceAll('_', ' ');
  return new TextError(`not valid YAML or JSON: ${cause}`, positionAt(text, offset));
}

/** Stops at a limit while reading, before the tree has cost time, memory or stack. */
function* boundedTokens(text: string, budget: YamlBudget, wayOut: string): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    const start = parser.offset;
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') throw syntaxError(text, token.offset, 'UNEXPECTED_TOKEN');
      yield token;
    }
    // Beside the open collections, the stack holds the document and one value.
    if (parser.stack.length > MAX_NESTING + 2) throw new TextError(TOO_DEEP, positionAt(text, start));
    budget.tokens += Math.ceil(positionAt(lexeme, lexeme.length).line / LINES_PER_TOKEN);
    if (budget.tokens > budget.limit) {
      throw new TextError(`YAML is limited to ${budget.limit} tokens; ${wayOut}`, positionAt(text, start));
    }
  }
  yield* parser.end();
}
