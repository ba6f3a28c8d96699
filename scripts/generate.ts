// Writes the files that come from the code. A test fails while one is stale.

import { writeFileSync } from 'node:fs';
import { agentInfra } from './agent-manifest.ts';
import { chartFiles } from './charts.ts';
import { manualFiles } from './manual.ts';

for (const [path, text] of Object.entries({ 'infra/agent.yaml': agentInfra(), ...chartFiles(), ...manualFiles() })) {
  writeFileSync(new URL(`../${path}`, import.meta.url), text);
}
