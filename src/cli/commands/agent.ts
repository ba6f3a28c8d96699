import type { Command } from 'commander';

export function register(program: Command): void {
  program
    .command('agent')
    .description("Run a cluster's agent")
    .argument('[options...]', "the agent's own options")
    .helpOption(false)
    .allowUnknownOption()
    .action(async (args: string[]) => {
      const { runAgent } = await import('../../agent/run.ts');
      process.exitCode = await runAgent(args);
    });
}
