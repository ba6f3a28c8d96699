import { expect, it } from 'vitest';
import { version } from '../../package.json';
import { AGENT_VERSION } from '../../src/agent/status/report.ts';

it("reports the package's version", () => expect(AGENT_VERSION).toBe(version));
