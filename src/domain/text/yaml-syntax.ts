import { Composer, type CST, type ErrorCode, Lexer, type ParsedNode, Parser } from 'yaml';
import { MAX_NESTING } from '../limits.ts';
import { positionAt, TextError, TOO_DEEP } from './error.ts';

// The library's own messages quote the source.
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

/** The root node of each document. */
export function* yamlRoots(text: string, maxTokens: number): Generator<ParsedNode> {
  // Duplicate keys are left to the caller: the library compares every pair.
  const composer = new Composer({ schema: 'core', merge: false, resolveKnownTags: false, uniqueKeys: false });
  for (const document of composer.compose(boundedTokens(text, maxTokens), true, text.length)) {
    const fault = document.errors[0] ?? document.warnings.find(({ code }) => code === 'TAG_RESOLVE_FAILED');
    if (fault) {
      const cause = CAUSES[fault.code] ?? fault.code.toLowerCase().replaceAll('_', ' ');
      throw new TextError(`not valid YAML or JSON: ${cause}`, positionAt(text, fault.pos[0]));
    }
    if (document.contents) yield document.contents;
  }
}

/** Stops at a limit while reading, before the tree has cost time, memory or stack. */
function* boundedTokens(text: string, maxTokens: number): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    const start = parser.offset;
    yield* parser.next(lexeme);
    // Beside the open collections, the stack holds the document and one value.
    if (parser.stack.length > MAX_NESTING + 2) throw new TextError(TOO_DEEP, positionAt(text, start));
    count += positionAt(lexeme, lexeme.length - 1).line;
    if (count > maxTokens) {
      const reason = `not valid JSON, and past YAML's limit of ${maxTokens} tokens; send it as JSON, or in parts`;
      throw new TextError(reason, positionAt(text, start));
    }
  }
  yield* parser.end();
}
