// The commands that act on the delivery to single clusters, which are given by name or by selector.

import type { Command } from 'commander';
import type { Cluster, FleetconfClient } from '../../client/index.ts';
import { confirm, riskOf } from '../consent.ts';
import { CliError, EXIT } from '../errors.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import {
  breakGlassOption,
  parseTargets,
  reasonOption,
  selectorOption,
  type WriteFlags,
  withDryRun,
  withWriteFlags,
} from '../options.ts';
import { printPreview } from '../output/changes.ts';
import { say } from '../terminal.ts';

interface Options extends HubOptions, WriteFlags {
  selector?: string;
}

/** Acts on one cluster. Returns the words that follow the cluster's name in the output, or nothing after a dry run. */
type Action = (client: FleetconfClient, cluster: Cluster, options: Options) => Promise<string | undefined>;

export function register(program: Command): void {
  const command = (name: string, description: string, act: Action): Command =>
    hubCommand(program, name, description)
      .argument('[clusters...]', 'The clusters, as NAME... or cluster/NAME...')
      .addOption(selectorOption('Act on'))
      .action((args: string[], options: Options) => actOnClusters(args, options, act));

  command(
    'hold',
    'Serve a cluster nothing new and have its agent only observe, whatever is applied',
    hold,
  ).requiredOption('--reason <text>', 'Say why. The reason is shown wherever the hold is');
  withWriteFlags(
    command('unhold', 'Lift an emergency hold, the hold after a restore, or with --break-glass a freeze', unhold),
  ).addOption(reasonOption());
  command(
    'accept-failure',
    'Stop counting a cluster that will not finish its change against the limits on disruption',
    acceptFailure,
  ).addOption(breakGlassOption());
  withDryRun(command('continue', 'Confirm that the hosts have their new MTU, so that the migration goes on', nextStep));
}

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

async function actOnClusters(args: string[], options: Options, act: Action): Promise<void> {
  const client = connect(options);
  for (const cluster of await clustersOf(client, args, options.selector)) {
    const outcome = await act(client, cluster, options);
    if (outcome) say(`cluster/${cluster.name} ${outcome}`);
  }
}

const hold: Action = async (client, { name }, { reason = '' }) => {
  await client.holdCluster(name, { reason });
  return 'held';
};

const unhold: Action = async (client, { name, status }, options) => {
  if (!status.hold && status.held !== 'restore' && !(options.breakGlass && status.held === 'freeze')) {
    return status.held ? `has no emergency hold. ${status.heldMessage}` : 'was not held';
  }
  const { preview } = await client.unholdCluster(name, { dryRun: true });
  printPreview(`cluster/${name} would no longer be held`, preview);
  if (options.dryRun) return undefined;
  if (preview?.warnings.some(({ rule }) => rule === 'drift-undone')) {
    const drift = `cluster/${name} differs from its document, and its agent will undo that`;
    const risk = riskOf([preview.impact]);
    await confirm(risk ? `${drift}. Lifting the hold ${risk}` : drift, options);
  }
  const { servedRevision, heldMessage } = (await client.unholdCluster(name, { reason: options.reason })).status;
  return `is no longer held, and is served revision ${servedRevision}${heldMessage ? `. ${heldMessage}` : ''}`;
};

const acceptFailure: Action = async (client, { name }) => {
  await client.acceptFailure(name);
  return 'no longer counts as disrupted';
};

const nextStep: Action = async (client, { name }, { dryRun }) => {
  const { preview } = await client.continueProcedure(name, { dryRun: true });
  printPreview(`cluster/${name} would go on to its next step`, preview);
  if (dryRun) return undefined;
  const { procedure } = (await client.continueProcedure(name)).status;
  return procedure
    ? `is at step ${procedure.step} of ${procedure.of}, and waits for ${procedure.waitingFor}`
    : 'is done';
};
