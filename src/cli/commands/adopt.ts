import type { Command } from 'commander';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type WriteOptions, withWriteOptions } from '../options.ts';
import { carryOut } from '../plan/show.ts';
import { planClusterWrite } from '../plan/writes.ts';
import { parseName } from '../targets.ts';
import { note } from '../terminal.ts';

export function register(program: Command): void {
  withWriteOptions(hubCommand(program, 'adopt', "Make what a cluster's agent observes that cluster's document"))
    .argument('<cluster...>', "the cluster's name")
    .action(run);
}

async function run(args: string[], options: HubOptions & WriteOptions): Promise<void> {
  const name = parseName(args, 'cluster');
  const client = connect(options);
  const step = await planClusterWrite(client, name, (write) => client.adoptCluster(name, write));
  for (const path of step.reply.unknownFields) {
    note({ text: 'left out: ', style: 'yellow' }, `${path}: fleetconf does not know it, so it stays with the cluster`);
  }
  await carryOut(step, options);
}
