import { type Command, Option } from 'commander';
import {
  CLUSTER_STATES,
  DOCUMENT_KINDS,
  type FleetconfClient,
  type FleetSummary,
  HEALTHS,
  type Listing,
  PLAN_STATES,
  ROLLOUT_STATES,
  type StateCounts,
} from '../../client/index.ts';
import { CliError } from '../errors.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type Format, outputOption, parseTargets, parseWholeNumber, pointInTime, selectorOption } from '../options.ts';
import { printChanges } from '../output/changes.ts';
import {
  ADDRESS_TABLE,
  CLUSTER_TABLE,
  EVENT_TABLE,
  PLAN_TABLE,
  POLICY_TABLE,
  POOL_TABLE,
  PROFILE_TABLE,
  TOKEN_TABLE,
  WIDE_CLUSTER_TABLE,
  WIDE_EVENT_TABLE,
} from '../output/columns.ts';
import { ROLLOUT_TABLE, resolveRollout } from '../output/rollout.ts';
import { type Columns, cellsOf, printData, printList, printRows, printTable } from '../output/table.ts';
import { say } from '../terminal.ts';

/** The filters of each kind. Any other is refused, since an unfiltered list would pass for a filtered one. */
const FILTERS = {
  cluster: ['selector', 'state', 'health', 'suspended', 'held', 'outdated', 'release', 'platform'],
  profile: [],
  policy: [],
  pool: [],
  plan: ['state', 'owner'],
  rollout: ['profile', 'state'],
  address: ['cluster', 'pool', 'domain'],
  token: ['cluster'],
  fleet: ['selector'],
  audit: ['selector', 'cluster', 'actor', 'since', 'until'],
} as const;

const KINDS = Object.keys(FILTERS) as Kind[];
const RECENT_EVENTS = 50;

type Kind = keyof typeof FILTERS;
type Filter = (typeof FILTERS)[Kind][number];

interface Options extends HubOptions, Partial<Record<Filter, string>> {
  output?: Format | 'name' | 'wide';
  showLabels?: boolean;
  headers: boolean;
  limit?: number;
}

type GetOne<Item> = (name: string) => Promise<Item>;

export function register(program: Command): void {
  const description =
    'List clusters, profiles, policies, pools, plans, rollouts, addresses, tokens, the fleet or the audit feed';
  const states = [...new Set([...CLUSTER_STATES, ...PLAN_STATES, ...ROLLOUT_STATES])];
  const limitHelp = `List at most this many (default: all, but ${RECENT_EVENTS} audit events unless --since is given)`;
  hubCommand(program, 'get', description)
    .argument('<targets...>', `What to list, as KIND [NAME...] or KIND/NAME... The kinds are ${KINDS.join(', ')}`)
    .addOption(selectorOption('Include only'))
    .addOption(new Option('--state <state>', 'List only the clusters, plans or rollouts in this state').choices(states))
    .addOption(new Option('--health <health>', 'List only the clusters with this health').choices(HEALTHS))
    .option('--suspended', 'List only the clusters whose agent is suspended')
    .option('--held', 'List only the clusters that are on hold, or have a revision held back')
    .option('--outdated', 'List only the clusters whose agent lacks a grant that a waiting change needs')
    .option('--release <release>', 'List only the clusters of this OpenShift release')
    .option('--platform <platform>', 'List only the clusters on this platform')
    .option('--owner <name>', "List only this owner's plans")
    .option('--profile <name>', "List only this profile's rollouts")
    .option('--cluster <name>', "List only this cluster's addresses, tokens or audit events")
    .option('--actor <name>', "List only this actor's audit events")
    .option('--since <time>', 'List audit events since 2027-03-30, 2027-03-30T09:00:00Z or 12h (ago)', pointInTime)
    .option('--until <time>', 'List audit events up to this time, written as for --since', pointInTime)
    .option('--pool <name>', 'List only the addresses from this pool')
    .option('--domain <name>', 'List only the addresses in this addressing domain')
    .option('--limit <n>', limitHelp, parseWholeNumber)
    .option('--show-labels', "Add columns for each cluster's agent, warnings and labels")
    .option('--no-headers', "Leave out the table's first line")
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

async function showEvent(client: FleetconfClient, ids: string[], format: Format | undefined): Promise<void> {
  if (!/^\d+$/.test(ids.join(' '))) throw new CliError('`get audit` takes the ID of one event');
  const event = await client.getAuditEvent(Number(ids[0]));
  if (format) return printData(format, event);
  printTable([event], WIDE_EVENT_TABLE);
  printChanges(event.diff ?? []);
}

async function run(args: string[], options: Options): Promise<void> {
  const { kind, names } = parseTargets(args, KINDS);
  // A document is printed with its `kind`, so that `apply` takes the output as a file.
  const documentKind = DOCUMENT_KINDS.find((each) => each.toLowerCase() === kind);
  const { output, limit = kind === 'audit' && !options.since ? RECENT_EVENTS : undefined } = options;
  if (names.length > 0 && !documentKind && !['plan', 'rollout', 'audit'].includes(kind))
    throw new CliError(`\`get ${kind}\` takes no name`);
  if (output === 'name' && (kind === 'fleet' || kind === 'audit')) throw new CliError(`The ${kind} has no names`);
  const client = connect(options);
  const filter = filterFor(kind, names, options);
  const format = output === 'json' || output === 'yaml' ? output : undefined;

  async function show<Item extends object>(
    list: Listing<Item>,
    columns: Columns<Item>,
    one?: GetOne<Item>,
  ): Promise<void> {
    const found = names.length > 0 && one ? await Promise.all(names.map(one)) : await list.all(limit);
    const items = found.map((item) => ({ ...(documentKind && { kind: documentKind }), ...item }));
    if (format && names.length === 1) printData(format, items[0]);
    else if (output === 'name') for (const [first] of cellsOf(found, columns)) say(`${kind}/${first}`);
    else if (!format && !options.headers) printRows(cellsOf(found, columns));
    else printList<Item>(items, columns, format);
  }

  switch (kind) {
    case 'cluster': {
      const columns = options.showLabels || output === 'wide' ? WIDE_CLUSTER_TABLE : CLUSTER_TABLE;
      return show(client.listClusters(filter), columns, (name) => client.getCluster(name));
    }
    case 'profile':
      return show(client.listProfiles(), PROFILE_TABLE, (name) => client.getProfile(name));
    case 'policy':
      return show(client.listPolicies(), POLICY_TABLE, (name) => client.getPolicy(name));
    case 'pool':
      return show(client.listPools(), POOL_TABLE, (name) => client.getPool(name));
    case 'plan':
      return show(client.listPlans(filter), PLAN_TABLE, (id) => client.getPlan(id));
    case 'rollout':
      return show(client.listRollouts(filter), ROLLOUT_TABLE, (name) => resolveRollout(client, [name]));
    case 'address':
      return show(client.listAddresses(filter), ADDRESS_TABLE);
    case 'token':
      return show(client.listTokens(filter), TOKEN_TABLE);
    case 'audit':
      if (names.length > 0) return showEvent(client, names, format);
      return show(client.listAudit({ ...filter, order: 'desc' }), output === 'wide' ? WIDE_EVENT_TABLE : EVENT_TABLE);
    case 'fleet': {
      const summary = await client.getFleetSummary(filter);
      return format ? printData(format, summary) : printFleet(summary);
    }
  }
}

type Row = [group: string, counts: StateCounts];

function printFleet({ counts, byRelease, byPlatform }: FleetSummary): void {
  const groups = (prefix: string, all: Record<string, StateCounts>): Row[] =>
    Object.entries(all)
      .map(([name, each]): Row => [`${prefix} ${name}`, each])
      .sort(([a], [b]) => a.localeCompare(b, 'en', { numeric: true }));
  const columns: Columns<Row> = { CLUSTERS: ([group]) => group };
  for (const state of ['total', ...CLUSTER_STATES] as const) columns[state.toUpperCase()] = ([, each]) => each[state];
  printTable([['all', counts], ...groups('release', byRelease), ...groups('platform', byPlatform)], columns);
}
