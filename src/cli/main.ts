#!/usr/bin/env node
import * as agent from './commands/agent.ts';
import * as migrate from './commands/migrate.ts';
import * as serve from './commands/serve.ts';
import { run } from './run.ts';

await run([serve, migrate, agent]);
