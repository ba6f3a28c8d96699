#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { ownValue } from '../domain/json/value.ts';
import { report } from './report.ts';
import { printable } from './terminal.ts';

const COMMANDS: Record<string, () => Promise<{ register(program: Command): void }>> = {
  import: () => import('./commands/import.ts'),
  validate: () => import('./commands/validate.ts'),
  render: () => import('./commands/render.ts'),
  diff: () => import('./commands/diff.ts'),
  plan: () => import('./commands/plan.ts'),
  approve: () => import('./commands/approve.ts'),
  apply: () => import('./commands/apply.ts'),
  get: () => import('./commands/get.ts'),
  describe: () => import('./commands/describe.ts'),
  history: () => import('./commands/history.ts'),
  rollback: () => import('./commands/rollback.ts'),
  delete: () => import('./commands/delete.ts'),
  enroll: () => import('./commands/enroll.ts'),
  adopt: () => import('./commands/adopt.ts'),
  bundle: () => import('./commands/bundle.ts'),
  schemas: () => import('./commands/schemas.ts'),
  keygen: () => import('./commands/keygen.ts'),
  'upgrade-check': () => import('./commands/upgrade-check.ts'),
  rollout: () => import('./commands/rollout.ts'),
  hold: () => import('./commands/hold.ts'),
  unhold: () => import('./commands/unhold.ts'),
  'accept-failure': () => import('./commands/accept-failure.ts'),
  continue: () => import('./commands/continue.ts'),
  login: () => import('./commands/login.ts'),
  logout: () => import('./commands/logout.ts'),
  webhook: () => import('./commands/webhook.ts'),
  issuer: () => import('./commands/issuer.ts'),
  token: () => import('./commands/token.ts'),
  pool: () => import('./commands/pool.ts'),
  serve: () => import('./commands/serve.ts'),
  demo: () => import('./commands/demo.ts'),
  agent: () => import('./commands/agent.ts'),
  migrate: () => import('./commands/migrate.ts'),
  backup: () => import('./commands/backup.ts'),
  restore: () => import('./commands/restore.ts'),
};

// A reader that has seen enough (`| head`) must not stop an apply half-way, nor change its exit code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

// The YAML library looks for a debug switch at each token, and the real environment is slow to read.
process.env = { ...process.env };

// npm runs a script in the package's root, but paths are typed for where the user is.
const { npm_lifecycle_event: script, INIT_CWD } = process.env;
if (script === 'fleetconf' && INIT_CWD) process.chdir(INIT_CWD);

const { description, version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
const program = new Command('fleetconf').description(description).version(version);
program.enablePositionalOptions().exitOverride();
// Its errors quote the arguments, which a script may have taken from anywhere.
program.configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) });

// Only the command that is asked for is loaded. Help, and the hint for a mistyped one, need them all.
const asked = ownValue(COMMANDS, process.argv[2] ?? '');
for (const load of asked ? [asked] : Object.values(COMMANDS)) (await load()).register(program);
try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
}
