import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { ownValue } from '../domain/json.ts';
import { report } from './report.ts';
import { printable } from './terminal.ts';

type Commands = Record<string, () => Promise<{ register(program: Command): void }>>;

/** Loads only the command that is asked for. Help, and the hint for a mistyped one, need them all. */
export async function run(commands: Commands): Promise<void> {
  // A reader that has seen enough (`| head`) must not stop an apply half-way, nor change its exit code.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  // npm runs a script in the package's root, but paths are typed for where the user is.
  const { npm_lifecycle_event: script, INIT_CWD } = process.env;
  if (script === 'fleetconf' && INIT_CWD) process.chdir(INIT_CWD);
  const { description, version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const program = new Command('fleetconf').description(description).version(version);
  program.enablePositionalOptions().exitOverride();
  // Its errors quote the arguments, which a script may have taken from anywhere.
  program.configureOutput({ outputError: (text, write) => write(text.split('\n').map(printable).join('\n')) });
  const asked = ownValue(commands, process.argv[2] ?? '');
  for (const load of asked ? [asked] : Object.values(commands)) (await load()).register(program);
  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
}
