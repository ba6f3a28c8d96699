import type { Command } from 'commander';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { printData } from '../output/data.ts';
import { parseName } from '../targets.ts';

export function register(program: Command): void {
  hubCommand(program, 'schemas', "Print the schemas that a cluster's agent reported, for `validate --crds FILE`")
    .argument('<cluster...>', "the cluster's name")
    .action(run);
}

async function run(args: string[], options: HubOptions): Promise<void> {
  const name = parseName(args, 'cluster');
  await printData('json', await connect(options).getSchemas(name));
}
