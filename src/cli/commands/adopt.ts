import type { Command } from 'commander';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type WriteFlags, withDirectWriteFlags } from '../options.ts';
import { carryOut } from '../plan/show.ts';
import { planClusterWrite } from '../plan/writes.ts';
import { parseName } from '../targets.ts';
import { note } from '../terminal.ts';

export function register(program: Command): void {
  withDirectWriteFlags(hubCommand(program, 'adopt', "Make what a cluster's agent observes that cluster's document"))
    .argument('<cluster...>', "the cluster's name")
    .action(run);
}

async function run(args: string[], options: HubOptions & WriteFlags): Promise<void> {
  const name = parseName(args, 'cluster');
  const client = connect(options);
  const write = await planClusterWrite(client, name, (conditions) => client.adoptCluster(name, conditions));
  for (const path of write.reply.unknownFields) {
    note({ text: 'left out: ', style: 'yellow' }, `${path}: fleetconf does not know it, so it stays with the cluster`);
  }
  await carryOut([write], options);
}
