// Writes the files that come from the code. A test fails while one is stale.
import { writeFileSync } from 'node:fs';
import { agentInfra } from './agent-manifest.ts';
import { ruleDocs } from './rule-docs.ts';

writeFileSync(new URL('../docs/rules.md', import.meta.url), ruleDocs());
writeFileSync(new URL('../infra/agent.yaml', import.meta.url), agentInfra());
