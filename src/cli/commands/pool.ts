import type { Command } from 'commander';
import { CliError, EXIT } from '../errors.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type OutputOptions, outputOption, parseName, parseWholeNumber } from '../options.ts';
import { ADDRESS_TABLE } from '../output/columns.ts';
import { printData, printList } from '../output/table.ts';
import { note, say } from '../terminal.ts';

interface Options extends HubOptions, OutputOptions {
  purpose: string;
  prefixLength: number;
  domain?: string;
  dryRun?: boolean;
}

export function register(program: Command): void {
  const parent = program.command('pool').description('Hand out address ranges, and find who holds an address');
  const allocation = (name: string, description: string): Command =>
    hubCommand(parent, name, description)
      .argument('<pool>')
      .argument('<cluster>')
      .requiredOption('--purpose <purpose>', 'Name the block. Profiles refer to it as ${allocations.PURPOSE}');

  allocation('allocate', 'Give a cluster the next free block, or print the one that it has')
    .requiredOption('--prefix-length <bits>', 'Take a block of this size, such as 16 for a /16', (text) =>
      parseWholeNumber(text.replace(/^\//, '')),
    )
    .option('--dry-run', 'Print the block that the cluster would get, and reserve nothing')
    .addOption(outputOption())
    .action(allocate);
  allocation('release', "Give a cluster's block back to its pool").action(release);
  hubCommand(parent, 'who', 'Say which cluster holds an address or a range; exit with 1 if none does')
    .argument('<address>', 'An address or a range, such as 10.128.4.7 or fd00::/48')
    .option('--domain <name>', 'Look only in this addressing domain')
    .addOption(outputOption())
    .action(who);
}

async function allocate(pool: string, cluster: string, options: Options): Promise<void> {
  const { purpose, prefixLength, output, dryRun } = options;
  const request = { cluster: parseName([cluster], 'cluster'), purpose, prefixLength };
  const client = connect(options);
  const allocation = await client.allocate(parseName([pool], 'pool'), request, { dryRun });
  if (output) printData(output, allocation);
  else say(allocation.cidr);
  if (dryRun) note('This was a dry run, so nothing was reserved');
  note(`It is clear only of the clusters whose addressing.domain is ${(await client.getPool(allocation.pool)).domain}`);
}

async function release(pool: string, cluster: string, options: Options): Promise<void> {
  const [from, of] = [parseName([pool], 'pool'), parseName([cluster], 'cluster')];
  await connect(options).releaseAllocation(from, of, options.purpose);
  say(`The block "${options.purpose}" of cluster/${of} went back to pool/${from}`);
}

async function who(address: string, options: Options): Promise<void> {
  if (!address.trim()) throw new CliError('Give an address or a range');
  const holders = await connect(options).listAddresses({ address, domain: options.domain }).all();
  printList(holders, ADDRESS_TABLE, options.output);
  if (holders.length > 0) return;
  note('Only clusters with an addressing.domain hold addresses');
  process.exitCode = EXIT.no;
}
