// The limits on a user's text, and the error for text that breaks them or cannot be read.
import { MAX_NESTING } from '../json/value.ts';

/** YAML costs far more to read than JSON. A `key: value` line is seven tokens. */
export const MAX_YAML_TOKENS = 100_000;

/** Counts the YAML tokens and values in all the texts of one request. Neither count may pass the limit. */
export class YamlBudget {
  readonly limit: number;
  tokens = 0;
  /** Counted after aliases are expanded. */
  values = 0;

  constructor(limit = MAX_YAML_TOKENS) {
    this.limit = limit;
  }
}

export interface Position {
  line: number;
  column: number;
}

/** Text that cannot be read. The message never quotes a value or a line, either of which may be a secret. */
export class TextError extends Error {
  override readonly name = 'TextError';
  readonly reason: string;
  readonly position: Position | undefined;
  readonly file: string | undefined;

  constructor(reason: string, position?: Position, file?: string) {
    const where = [file, position && `line ${position.line}, column ${position.column}`].filter(Boolean).join(', ');
    super(where ? `${where}: ${reason}` : reason);
    this.reason = reason;
    this.position = position;
    this.file = file;
  }
}

export function orTextError<Result>(attempt: () => Result): Result | TextError {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof TextError) return error;
    throw error;
  }
}

export function positionAt(text: string, offset: number): Position {
  let line = 1;
  let lineStart = 0;
  for (let end = text.indexOf('\n'); end !== -1 && end < offset; end = text.indexOf('\n', lineStart)) {
    line++;
    lineStart = end + 1;
  }
  return { line, column: offset - lineStart + 1 };
}

export const TOO_DEEP = `nesting is deeper than the limit of ${MAX_NESTING} levels`;
export const NOT_FINITE = 'a number is not finite; write a finite one, or put quotes around it if it is text';

export function duplicateKey(key: string): string {
  return `duplicate key ${JSON.stringify(key.slice(0, 80))}; keep one of the two`;
}

/** A fence further down counts only at the margin, since an indented one may be part of a YAML block's text. */
export function fenceError(text: string): TextError | undefined {
  const at = /^\s*(?:```|~~~)/.test(text) ? text.search(/\S/) : text.search(/^(?:```|~~~)/m);
  if (at < 0) return undefined;
  return new TextError('this is a Markdown fence; keep only the text between the fences', positionAt(text, at));
}

/** Why neither Postgres nor Kubernetes could store this text, if that is so. */
export function unstorable(text: string): string | undefined {
  if (text.includes('\0')) return 'a NUL character is not allowed; remove it, or save a UTF-16 file as UTF-8';
  if (!text.isWellFormed()) return 'a lone surrogate (half of a UTF-16 pair) is not a character; remove it';
  return undefined;
}
