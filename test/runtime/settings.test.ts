import { expect, test } from 'vitest';
import { TABLES } from '../../scripts/manual.ts';
import { readVariables } from '../../src/hub/core/settings.ts';

test("the manual's table gives each setting its default and a sentence", () => {
  const rows = TABLES.settings.trimEnd().split('\n').slice(2);
  for (const row of rows) expect(row).toMatch(/^\| `[A-Z_]+` \| (None|`.+`) \| [^|]+\. \|$/);
  expect(rows).toContainEqual(expect.stringContaining('| `PORT` | `8787` |'));
});

test('a bad variable stops only those who read it, and an empty one is unset', () => {
  const env = { PORT: 'http', FLEETCONF_DATA_DIR: '' };
  expect(readVariables(env, 'FLEETCONF_DATA_DIR')).toEqual({ FLEETCONF_DATA_DIR: '.fleetconf' });
  expect(() => readVariables(env, 'PORT')).toThrow('PORT must be a whole number');
});
