#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { report } from './errors.ts';
import { printable } from './terminal.ts';

// The command line. Each file of commands/ registers a few related commands with Commander. They read files through
// input/, reach the hub through hub.ts and print through output/. Files are applied as one plan (plan/), and the
// other writes are sent directly (direct-write.ts). A command fails by throwing, and errors.ts picks the exit code.

/** The files of commands/, in the order of the help, each with the commands that it registers. */
const COMMAND_FILES: [commands: string[], load: () => Promise<{ register(program: Command): void }>][] = [
  [['import'], () => import('./commands/import.ts')],
  [['validate', 'render', 'upgrade-check'], () => import('./commands/check.ts')],
  [['diff', 'plan', 'approve', 'apply'], () => import('./commands/plan.ts')],
  [['get'], () => import('./commands/get.ts')],
  [['describe', 'history'], () => import('./commands/describe.ts')],
  [['rollback', 'delete', 'adopt'], () => import('./commands/write.ts')],
  [['enroll', 'bundle', 'schemas', 'keygen'], () => import('./commands/enroll.ts')],
  [['rollout'], () => import('./commands/rollout.ts')],
  [['hold', 'unhold', 'accept-failure', 'continue'], () => import('./commands/hold.ts')],
  [['login', 'logout', 'token', 'issuer'], () => import('./commands/access.ts')],
  [['webhook'], () => import('./commands/webhook.ts')],
  [['pool'], () => import('./commands/pool.ts')],
  [['serve', 'demo', 'agent', 'migrate', 'backup', 'restore'], () => import('./commands/server.ts')],
];

// A reader that closes the pipe (`| head`) must not stop an apply half-way, nor change its exit code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

// The YAML library reads an environment variable at each token, and a plain object is quicker than process.env.
process.env = { ...process.env };

// npm runs a script in the package's root, but the user's paths are relative to the folder that they ran it in.
const { npm_lifecycle_event: script, INIT_CWD } = process.env;
if (script === 'fleetconf' && INIT_CWD) process.chdir(INIT_CWD);

const { description, version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const program = new Command('fleetconf').description(description).version(version);
program.enablePositionalOptions().exitOverride();
// Commander's errors quote the arguments, which may hold control characters.
program.configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) });

// Only the file of the requested command is loaded. Help, and the hint for a mistyped command, need every file.
const asked = COMMAND_FILES.filter(([commands]) => commands.includes(process.argv[2] ?? ''));
for (const [, load] of asked.length > 0 ? asked : COMMAND_FILES) (await load()).register(program);
try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
