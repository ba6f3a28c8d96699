import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { CliError, EXIT } from './exit.ts';
import { note } from './terminal.ts';

export async function run(commands: { register(program: Command): void }[]): Promise<void> {
  // A reader that has seen enough (`| head`) must not stop an apply half-way, nor change its exit code.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on('error', (error: NodeJS.ErrnoException) => {
      if (error.code !== 'EPIPE') throw error;
    });
  }
  const { description, version } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  const program = new Command('fleetconf').description(description).version(version);
  program.enablePositionalOptions().exitOverride();
  for (const command of commands) command.register(program);
  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
  note({ text: 'error: ', style: 'red' }, error instanceof Error ? error.message : String(error));
  return error instanceof CliError ? error.exitCode : EXIT.no;
}
