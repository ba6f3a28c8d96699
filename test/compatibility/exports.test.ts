import { expect, test } from 'vitest';
import { exportedNames } from './exports.ts';
import { readFixture, releases } from './releases.ts';

const newest = releases()
  .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
  .at(-1);

test(`the package exports every value and type that release ${newest} did`, async () => {
  const [frozen, now] = [readFixture(newest, 'exports.json'), await exportedNames()];
  expect(frozen.values).toContain('FleetconfClient');
  expect(frozen.types).toContain('Cluster');
  const gone = (kind) => frozen[kind].filter((name) => !now[kind].includes(name));
  expect({ values: gone('values'), types: gone('types') }).toEqual({ values: [], types: [] });
}, 60_000);
