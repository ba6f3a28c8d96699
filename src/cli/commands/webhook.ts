import { text } from 'node:stream/consumers';
import { type Command, Option } from 'commander';
import type { Webhook } from '../../client/index.ts';
import { WEBHOOK_FORMATS } from '../../domain/model/webhooks.ts';
import { CliError } from '../errors.ts';
import { connect, type HubOptions, hubCommand, ifExists } from '../hub.ts';
import { type OutputOptions, outputOption, parseName, parseTargets } from '../options.ts';
import { age, type Columns, printData, printList } from '../output/table.ts';
import { note, say } from '../terminal.ts';

interface Options extends HubOptions, OutputOptions, Partial<Pick<Webhook, 'events' | 'format'>> {
  rotateSecret?: boolean;
}

/** The table shows only the origin of a URL, since its path may be a credential. */
const WEBHOOK_TABLE: Columns<Webhook> = {
  NAME: ({ name }) => name,
  RECEIVER: ({ url }) => new URL(url).origin,
  FORMAT: ({ format }) => format,
  EVENTS: ({ events }) => events.join(','),
  PENDING: ({ status }) => status.pending,
  DELIVERED: ({ status }) => age(status.deliveredAt),
  ERROR: ({ name, status }) =>
    status.stoppedAt
      ? `Stopped by ${status.lastError}; \`fleetconf webhook set ${name}\` starts it again`
      : status.lastError,
};

const words = (list: string): string[] => list.split(/[\s,]+/);

export function register(program: Command): void {
  const parent = program.command('webhook').description('Set, list and delete webhooks');
  hubCommand(
    parent,
    'set',
    'Create a webhook and print its secret this once, or change the given settings of one that exists',
  )
    .argument('<name>')
    .argument('[receiver]', "The receiver's URL, or - to read it from standard input")
    .option('--events <types>', 'Send only these events, such as rollout.*,cluster.degraded (default: all)', words)
    .addOption(
      new Option('--format <format>', 'Send each event in this format (default: json)').choices(WEBHOOK_FORMATS),
    )
    .option('--rotate-secret', 'Replace the secret, and print the new one')
    .addOption(outputOption())
    .action(set);
  hubCommand(parent, 'list', 'List webhooks, with the state of their deliveries')
    .addOption(outputOption())
    .action(async (options: Options) =>
      printList(await connect(options).listWebhooks().all(), WEBHOOK_TABLE, options.output),
    );
  hubCommand(parent, 'delete', 'Delete webhooks').argument('<names...>').action(remove);
}

async function set(target: string, receiver: string | undefined, options: Options): Promise<void> {
  const name = parseName([target], 'webhook');
  const client = connect(options);
  const before = await ifExists(client.getWebhook(name));
  const url = receiver === '-' ? await text(process.stdin) : (receiver ?? before?.url);
  if (url === undefined) throw new CliError(`webhook/${name} is new, so give the receiver's URL`);
  const { events = before?.events, format = before?.format, rotateSecret, output } = options;
  const ifRevision = before?.revision ?? 0;
  const webhook = await client.putWebhook(name, { url, events, format }, { rotateSecret, ifRevision });
  if (output) return printData(output, webhook);
  // Nothing else goes to standard output, so that a script can take the secret with `$(...)`.
  if (webhook.secret) say(webhook.secret);
  const ifSame = before?.status.stoppedAt ? 'started again' : 'unchanged';
  const action = !before ? 'created' : webhook.revision === ifRevision ? ifSame : 'configured';
  note(`webhook/${name} ${action}${webhook.secret ? '; its secret is shown this once' : ''}`);
}

async function remove(names: string[], options: HubOptions): Promise<void> {
  const client = connect(options);
  for (const name of parseTargets(['webhook', ...names], ['webhook']).names) {
    await client.deleteWebhook(name);
    say(`webhook/${name} deleted`);
  }
}
