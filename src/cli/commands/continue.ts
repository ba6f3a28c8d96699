import type { Command } from 'commander';
import type { Cluster, FleetconfClient } from '../../client/index.ts';
import { clusterCommand } from '../cluster-command.ts';
import { type WriteFlags, withDryRun } from '../options.ts';
import { printPreview } from '../output/preview.ts';

export function register(program: Command): void {
  const description = 'Confirm that the hosts have their new MTU, so that the migration goes on';
  withDryRun(clusterCommand(program, 'continue', description, go));
}

async function go(client: FleetconfClient, { name }: Cluster, { dryRun }: WriteFlags): Promise<string | undefined> {
  const { preview } = await client.continueProcedure(name, { dryRun: true });
  printPreview(`cluster/${name} would go on to its next step`, preview);
  if (dryRun) return undefined;
  const { procedure } = (await client.continueProcedure(name)).status;
  return procedure
    ? `is at step ${procedure.step} of ${procedure.of}, and waits for ${procedure.waitingFor}`
    : 'is done';
}
