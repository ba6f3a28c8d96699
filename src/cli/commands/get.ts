import { type Command, Option } from 'commander';
import { CLUSTER_STATES, type FleetconfClient, HEALTHS, type Listing, ROLLOUT_STATES } from '../../client/index.ts';
import { CliError } from '../exit.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type Format, outputOption, wholeNumber } from '../options.ts';
import { printData } from '../output/data.ts';
import { type Columns, printRows } from '../output/table.ts';
import { parseTargets } from '../targets.ts';
import { say } from '../terminal.ts';
import { ADDRESSES, CLUSTER_EXTRAS, CLUSTERS, EVENTS, POOLS, PROFILES, TOKENS } from '../views/columns.ts';
import { printFleet } from '../views/fleet.ts';
import { printList } from '../views/list.ts';
import { findRollout, ROLLOUTS } from '../views/rollout.ts';

/** The filters that each kind takes. Any other is refused, or its result would pass for a filtered one. */
const FILTERS = {
  cluster: ['selector', 'state', 'health', 'release', 'platform'],
  profile: [],
  pool: [],
  rollout: ['profile', 'state'],
  address: ['cluster', 'pool', 'domain'],
  token: ['cluster'],
  fleet: ['selector'],
  audit: ['selector', 'cluster'],
} as const;
const RECENT_EVENTS = 50;

type Kind = keyof typeof FILTERS;
type Filter = (typeof FILTERS)[Kind][number];

interface Options extends HubOptions, Partial<Record<Filter, string>> {
  output?: Format | 'name' | 'wide';
  showLabels?: boolean;
  headers: boolean;
  limit?: number;
}

interface View<Item> {
  list: Listing<Item>;
  one?(name: string): Promise<Item>;
  columns: Columns<Item>;
  /** Makes the output a file for `apply`. */
  kind?: string;
}

export function register(program: Command): void {
  hubCommand(program, 'get', 'List clusters, profiles, pools, rollouts, addresses, tokens, the fleet or the audit feed')
    .argument('<targets...>', `KIND [NAME...] or KIND/NAME...; KIND is ${Object.keys(FILTERS).join(', ')}`)
    .option('-l, --selector <selector>', 'clusters by label: env=prod,region!=eu')
    .addOption(new Option('--state <state>', 'of clusters or rollouts').choices([...CLUSTER_STATES, ...ROLLOUT_STATES]))
    .addOption(new Option('--health <health>', 'of clusters').choices(HEALTHS))
    .option('--release <release>', 'of clusters')
    .option('--platform <platform>', 'of clusters')
    .option('--profile <name>', 'of rollouts')
    .option('--cluster <name>', 'of addresses, tokens or audit events')
    .option('--pool <name>', 'of addresses')
    .option('--domain <name>', 'of addresses')
    .option('--limit <n>', `the most to show (default: all, and the last ${RECENT_EVENTS} audit events)`, wholeNumber)
    .option('--show-labels', "add the clusters' labels")
    .option('--no-headers', "leave out a table's first line")
    .addOption(outputOption('name', 'wide'))
    .action(run);
}

function filterFor(kind: Kind, names: string[], options: Options): object {
  const given = [...new Set(Object.values(FILTERS).flat())].filter((key) => options[key] !== undefined);
  const taken: readonly Filter[] = names.length > 0 ? [] : FILTERS[kind];
  const stray = given.find((key) => !taken.includes(key));
  if (stray) throw new CliError(`--${stray} does not go with \`get ${kind}${names.length > 0 ? ' NAME' : ''}\``);
  return Object.fromEntries(given.map((key) => [key, options[key]]));
}

function formatOf({ output }: Options): Format | undefined {
  return output === 'json' || output === 'yaml' ? output : undefined;
}

async function show<Item extends object>(
  kind: Kind,
  names: string[],
  view: View<Item>,
  options: Options,
): Promise<void> {
  const { one, list, columns } = view;
  const limit = options.limit ?? (kind === 'audit' ? RECENT_EVENTS : undefined);
  const found = names.length > 0 && one ? await Promise.all(names.map(one)) : await list.all(limit);
  const items = found.map((item) => ({ ...(view.kind && { kind: view.kind }), ...item }));
  const format = formatOf(options);
  const cells = (): ReturnType<Columns<Item>[string]>[][] =>
    items.map((item) => Object.values(columns).map((cell) => cell(item)));
  if (format && names.length === 1) await printData(format, items[0]);
  else if (options.output === 'name') for (const [first] of cells()) say(`${kind}/${first}`);
  else if (!format && !options.headers) printRows(cells());
  else await printList<Item>(items, columns, format);
}

function getFrom(
  client: FleetconfClient,
  kind: Exclude<Kind, 'fleet'>,
  names: string[],
  options: Options,
): Promise<void> {
  const filter = filterFor(kind, names, options);
  const get = <Item extends object>(view: View<Item>): Promise<void> => show(kind, names, view, options);
  switch (kind) {
    case 'cluster': {
      const columns = { ...CLUSTERS, ...((options.showLabels || options.output === 'wide') && CLUSTER_EXTRAS) };
      return get({
        list: client.listClusters(filter),
        one: (name) => client.getCluster(name),
        columns,
        kind: 'Cluster',
      });
    }
    case 'profile':
      return get({
        list: client.listProfiles(),
        one: (name) => client.getProfile(name),
        columns: PROFILES,
        kind: 'Profile',
      });
    case 'pool':
      return get({ list: client.listPools(), one: (name) => client.getPool(name), columns: POOLS, kind: 'Pool' });
    case 'rollout':
      return get({ list: client.listRollouts(filter), one: (name) => findRollout(client, [name]), columns: ROLLOUTS });
    case 'address':
      return get({ list: client.listAddresses(filter), columns: ADDRESSES });
    case 'token':
      return get({ list: client.listTokens(filter), columns: TOKENS });
    case 'audit':
      return get({ list: client.listAudit({ ...filter, order: 'desc' }), columns: EVENTS });
  }
}

async function run(args: string[], options: Options): Promise<void> {
  const { kind, names } = parseTargets(args, Object.keys(FILTERS) as Kind[]);
  if (names.length > 0 && !['cluster', 'profile', 'pool', 'rollout'].includes(kind)) {
    throw new CliError(`\`get ${kind}\` takes no name`);
  }
  if (options.output === 'name' && (kind === 'fleet' || kind === 'audit'))
    throw new CliError(`The ${kind} has no names`);
  const client = connect(options);
  if (kind !== 'fleet') return getFrom(client, kind, names, options);
  const summary = await client.getFleetSummary(filterFor(kind, names, options));
  const format = formatOf(options);
  await (format ? printData(format, summary) : printFleet(summary));
}
