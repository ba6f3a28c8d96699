import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/hub.ts';

/** One folder for each release, written by scripts/freeze-release.ts and never changed after that release. */
export const FIXTURES = join(ROOT, 'test/fixtures/releases');
export const releases = () => readdirSync(FIXTURES);
export const fixtureOf = (release, file) => join(FIXTURES, release, file);
export const readFixture = (release, file) => JSON.parse(readFileSync(fixtureOf(release, file), 'utf8'));

/** With these, the answers do not depend on a fixture's age: every agent is silent, and nothing expires. */
export const AGELESS = { FLEETCONF_SILENT_AFTER_SECONDS: '1', FLEETCONF_KEEP_AUDIT_DAYS: '36500' };
