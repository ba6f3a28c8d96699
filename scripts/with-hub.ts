// usage: with-hub.ts PROGRAM [ARGS]. Runs `PROGRAM URL TOKEN ARGS` against a throwaway hub, and exits as it does.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { startHub } from '../test/support/hub.ts';

const [program, ...args] = process.argv.slice(2);
if (!program) throw new Error('Name the program to run');
const hub = await startHub({ FLEETCONF_LOG_LEVEL: 'warn' });
const [code] = await once(spawn(program, [hub.url, hub.token, ...args], { stdio: 'inherit' }), 'exit');
await hub.stop();
process.exitCode = code ?? 1;
