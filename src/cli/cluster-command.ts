import type { Command } from 'commander';
import type { Cluster, FleetconfClient } from '../client/index.ts';
import { CliError, EXIT } from './exit.ts';
import { connect, type HubOptions, hubCommand } from './hub.ts';
import { parseTargets } from './targets.ts';
import { say } from './terminal.ts';

async function clustersOf(client: FleetconfClient, args: string[], selector?: string): Promise<Cluster[]> {
  if (args.length > 0 === Boolean(selector)) throw new CliError('Name clusters, or select them with -l');
  if (!selector) {
    const isBare = !args[0]?.includes('/') && !(args.length > 1 && /^clusters?$/.test(args[0] ?? ''));
    const { names } = parseTargets(isBare ? ['cluster', ...args] : args, ['cluster']);
    return Promise.all(names.map((name) => client.getCluster(name)));
  }
  const found = await client.listClusters({ selector }).all();
  if (found.length === 0) throw new CliError(`No cluster matches ${selector}`, EXIT.no);
  return found;
}

/** A command that does one thing to each cluster that is named or selected. `act` says what came of it, if it acted. */
export function clusterCommand<Options>(
  program: Command,
  name: string,
  description: string,
  act: (client: FleetconfClient, cluster: Cluster, options: Options) => Promise<string | undefined>,
): Command {
  return hubCommand(program, name, description)
    .argument('[clusters...]', 'NAME... or cluster/NAME...')
    .option('-l, --selector <selector>', 'clusters by label: env=prod,region!=eu')
    .action(async (args: string[], options: Options & HubOptions & { selector?: string }) => {
      const client = connect(options);
      for (const cluster of await clustersOf(client, args, options.selector)) {
        const outcome = await act(client, cluster, options);
        if (outcome) say(`cluster/${cluster.name} ${outcome}`);
      }
    });
}
