import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { manualFiles, TABLES } from '../../scripts/manual.ts';
import { ROOT } from '../support/hub.ts';

const pages = manualFiles();

test.each(Object.entries(pages))('%s is up to date (npm run generate)', (path, text) => {
  expect(readFileSync(ROOT + path, 'utf8')).toBe(text);
});

test.each(Object.entries(TABLES))('the manual has the table of %s, once', (_, table) => {
  expect(Object.values(pages).join('').split(table)).toHaveLength(2);
});
