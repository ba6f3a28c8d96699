import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ruleDocs } from '../../scripts/rule-docs.ts';

test('docs/rules.md is what `npm run generate` writes', () => {
  expect(readFileSync(new URL('../../docs/rules.md', import.meta.url), 'utf8')).toBe(ruleDocs());
});
