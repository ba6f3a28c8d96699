// Go's regular expressions, which match in linear time. JavaScript's own can take minutes over a short text.
import { RE2JS } from 're2js';
import { CannotRun, type CelBudget } from './budget.ts';

const MAX_LENGTH = 4096;
const MAX_SIZE = 20_000;
const MOST_JUDGED = 50;
const MEMO_SIZE = 200_000;
const TOKEN = /\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\[]|\[(?!:\^?\w+:\]))*\]|\{(\d+)(?:,(\d*))?\}|./gs;

const memo = new Map<string, { regex: RE2JS; size: number }>();
let memoSize = 0;

/** The size with counted repeats written out, as compiling does. */
function expandedSize(pattern: string): number {
  const groupStarts: number[] = [];
  let [size, last] = [0, 0];
  for (const [token, least, most] of pattern.matchAll(TOKEN)) {
    if (token === '(') groupStarts.push(size);
    else if (token === ')') last = size - (groupStarts.pop() ?? 0);
    else if (least) size += last * Number(most || least);
    else {
      last = token.startsWith('\\Q') ? token.length : 1;
      size += last;
    }
  }
  return size;
}

const sizeOf = (pattern: string): number =>
  pattern.length > MAX_LENGTH ? Infinity : pattern.length + expandedSize(pattern);

function compile(pattern: string): { regex: RE2JS; size: number } {
  const size = sizeOf(pattern);
  if (size > MAX_SIZE) throw new CannotRun('its pattern is too large');
  let regex: RE2JS;
  try {
    regex = RE2JS.compile(pattern);
  } catch {
    throw new CannotRun('its pattern is not a regular expression of Go');
  }
  memoSize += size;
  if (memoSize > MEMO_SIZE) {
    memo.clear();
    memoSize = size;
  }
  memo.set(pattern, { regex, size });
  return { regex, size };
}

/** The indexes of the patterns that Go refuses. A pattern that would take long to compile is not checked. */
export function invalidPatterns(patterns: readonly unknown[]): number[] {
  let left = MAX_SIZE;
  return patterns.slice(0, MOST_JUDGED).flatMap((pattern, i) => {
    if (typeof pattern !== 'string' || sizeOf(pattern) > left) return [];
    left -= sizeOf(pattern);
    try {
      if (!memo.has(pattern)) compile(pattern);
      return [];
    } catch {
      return [i];
    }
  });
}

/** The first `most` matches in a text. Compiling is charged each time, so that the cost does not depend on the memo. */
export function findMatches(pattern: string, text: string, most: number, budget: CelBudget): string[] {
  budget.spend(pattern.length / 10);
  const { regex, size } = memo.get(pattern) ?? compile(pattern);
  const matcher = regex.matcher(text);
  const found: string[] = [];
  while (found.length < most) {
    budget.spend((size * (text.length + 50)) / 50);
    if (!matcher.find()) break;
    found.push(matcher.group() ?? '');
  }
  return found;
}

export function matchesPattern(pattern: string, text: string, budget: CelBudget): boolean {
  return findMatches(pattern, text, 1, budget).length > 0;
}
