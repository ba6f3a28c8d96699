import { expect, test } from 'vitest';
import { diffText } from '../../src/ui/parts/changes.tsx';

const lines = (count, prefix) => Array.from({ length: count }, (_, i) => `${prefix}${i + 1}\n`).join('');

test('numbers the lines of both sides across a gap', () => {
  const before = lines(20, 'line ');
  const diff = diffText(before, `new\n${before.replace('line 20\n', 'line 20')}`);
  expect(diff[0]).toEqual({ sign: '+', text: 'new', after: 1 });
  expect(diff.map(({ sign }) => sign).join('')).toBe('+   @   -+\\');
  expect(diff.slice(-3, -1)).toEqual([
    { sign: '-', text: 'line 20', before: 20 },
    { sign: '+', text: 'line 20', after: 21 },
  ]);
});

test('shows two long, unrelated texts as replaced whole', () => {
  const signs = diffText(lines(20_000, 'a'), lines(20_000, 'b')).map(({ sign }) => sign);
  expect(signs.join('')).toBe('-'.repeat(20_000) + '+'.repeat(20_000));
});
