import { describe } from 'vitest';
import { found, howToGet } from './locate.ts';

/** A `describe` that is skipped aloud where a program is missing, and fails instead under FLEETCONF_TEST_ALL. */
export function describeWith(needs, name, body) {
  const missing = needs.filter((need) => !found[need]);
  if (missing.length === 0) return describe(name, body);
  const message = `"${name}" needs ${missing.map((need) => howToGet[need]).join(' and ')}`;
  if (process.env.FLEETCONF_TEST_ALL) throw new Error(message);
  process.stderr.write(`Skipped: ${message}\n`);
  return describe.skip(name, body);
}
