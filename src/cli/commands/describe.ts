// The commands that show one resource in full, or its revisions.

import type { Command } from 'commander';
import type { Advice, Cluster, DocumentKind, FleetconfClient } from '../../client/index.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { NodeProgress } from '../../domain/model/nodes.ts';
import { toYaml } from '../../domain/text/display.ts';
import { CliError, printFindings } from '../errors.ts';
import { connect, type HubOptions, hubCommand } from '../hub.ts';
import { type OutputOptions, outputOption, parseTarget, parseTargets, parseWholeNumber } from '../options.ts';
import { printChanges, printImpact } from '../output/changes.ts';
import {
  ADDRESS_TABLE,
  agentText,
  HISTORY_TABLE,
  labelText,
  PROFILE_HISTORY_TABLE,
  REVISION_TABLE,
} from '../output/columns.ts';
import { printRollout, resolveRollout } from '../output/rollout.ts';
import {
  age,
  type Cell,
  type Columns,
  coloured,
  printData,
  printList,
  printRows,
  printTable,
} from '../output/table.ts';
import { note, say } from '../terminal.ts';

type Fields = Record<string, Cell>;

interface HistoryOptions extends HubOptions, OutputOptions {
  revision?: number;
}

const RECENT_REVISIONS = 5;

const VIEWS = {
  cluster: describeCluster,
  profile: describeProfile,
  policy: describePolicy,
  pool: describePool,
  rollout: describeRollout,
};

export function register(program: Command): void {
  hubCommand(program, 'describe', 'Show a cluster, profile, policy, pool or rollout in full')
    .argument('<targets...>', 'What to show, as KIND NAME... or KIND/NAME...')
    .action(describe);
  hubCommand(program, 'history', "List a cluster's or a profile's revisions, or show what one changed")
    .argument('<target...>', "A cluster's name, or profile/NAME")
    .option(
      '--revision <n>',
      'Show what this revision changed or, with -o, print all of the revision',
      parseWholeNumber,
    )
    .addOption(outputOption())
    .action(history);
}

async function describe(args: string[], options: HubOptions): Promise<void> {
  const { kind, names } = parseTargets(args, Object.keys(VIEWS) as (keyof typeof VIEWS)[]);
  if (names.length === 0)
    throw new CliError(`Name a ${kind}; \`fleetconf get ${kind.replace(/y$/, 'ie')}s\` lists them`);
  const client = connect(options);
  for (const [index, name] of names.entries()) {
    if (index > 0) say();
    await VIEWS[kind](client, name);
  }
}

/** Joins the lines of a message, which has one for each cause, so that it fits a cell. */
const inOneLine = (cell: Cell): Cell => (typeof cell === 'string' ? cell.trim().replace(/\.?\r?\n\s*/g, '; ') : cell);

function printFields(fields: Fields): void {
  printRows(Object.entries(fields).map(([name, value]) => [{ text: `${name}:`, style: 'bold' }, inOneLine(value)]));
}

/** Returns the first fields of every document: its name, and its owner if it has one. */
async function identityFields(client: FleetconfClient, kind: DocumentKind, name: string): Promise<Fields> {
  const [owner] = await client.listOwners({ of: `${kind}/${name}` }).all();
  return { Name: name, ...(owner && { Owner: owner.name }) };
}

async function selectorFields(client: FleetconfClient, selector: string): Promise<Fields> {
  return { Selector: selector || '(all)', Clusters: (await client.getFleetSummary({ selector })).counts.total };
}

function heading(title: string): void {
  say();
  say({ text: `${title}:`, style: 'bold' });
}

function section<Row>(title: string, rows: Row[], columns: Columns<Row>): void {
  if (rows.length === 0) return;
  heading(title);
  printTable(rows, columns, '  ');
}

function revisionText({ revision, status }: Cluster): string {
  const served = status.held ? `; ${status.servedRevision} is served (held: ${status.held})` : '';
  return `${revision}${served}; ${status.appliedRevision || 'none'} applied`;
}

function nodesText({ total, updated, degraded, done }: NodeProgress): string {
  const waits = !done && updated === total ? '; a change is yet to reach them' : '';
  return `${updated} of ${total} updated${degraded > 0 ? `, ${degraded} degraded` : ''}${waits}`;
}

function printAdvice({ title, since, message, next, command }: Advice): void {
  heading(since ? `${title}, for ${age(since)}` : title);
  // The message is quoted, so that an agent's words cannot pass for the hub's advice.
  for (const line of message?.split('\n') ?? []) say('  > ', line);
  say('  ', `Next: ${next}`);
  if (command) say('    ', command);
}

const valueText = (value: unknown): string => JSON.stringify(value) ?? '(not set)';

async function describeCluster(client: FleetconfClient, name: string): Promise<void> {
  const cluster = await client.getCluster(name);
  const [status, { profiles, document }, revisions, addresses] = await Promise.all([
    client.getStatus(name),
    client.getEffectiveDocument(name),
    client.listRevisions(name, { limit: RECENT_REVISIONS }).all(RECENT_REVISIONS),
    client.listAddresses({ cluster: name }).all(),
  ]);
  printFields({
    ...(await identityFields(client, 'Cluster', name)),
    Labels: labelText(cluster.labels),
    Release: status.release,
    Platform: status.platform,
    Mode: document.mode ?? 'enforce',
    Profiles: profiles.map((profile) => `${profile.name} (revision ${profile.revision})`).join(', '),
    Revision: revisionText(cluster),
    ...(status.heldMessage && { Held: status.heldMessage }),
    ...(status.disrupted && { Disrupted: 'until it reports its nodes done' }),
    State: coloured(status.state),
    Health: coloured(status.health),
    Nodes: status.nodes && nodesText(status.nodes),
    Agent: agentText(status),
    ...(status.suspended && { Suspended: status.suspended.reason }),
    'Last seen': status.lastSeen ? `${age(status.lastSeen)} ago` : 'never',
  });
  for (const advice of status.advice) printAdvice(advice);
  section('Drift', status.drift, {
    OBJECT: ({ object }) => object,
    FIELD: ({ path }) => path,
    WANTED: ({ wanted }) => valueText(wanted),
    LIVE({ wanted, live, observed }) {
      if (!observed) return '(not reported)';
      return wanted !== undefined && sameJson(wanted, live) ? '(a credential differs)' : valueText(live);
    },
  });
  section('Broken rules', status.brokenRules, {
    POLICY: ({ policy }) => policy,
    RULE: (broken) => broken.name,
    REQUIRES: ({ rule, message }) => inOneLine(message ?? rule),
  });
  section(status.lastReport ? 'Conditions, as last reported' : 'Conditions', (status.lastReport ?? status).conditions, {
    TYPE: ({ type }) => type,
    STATUS: (condition) => condition.status,
    SINCE: ({ lastTransitionTime }) => age(lastTransitionTime),
    REASON: ({ reason }) => reason,
    MESSAGE: ({ message }) => inOneLine(message),
  });
  section('Objects', status.objects, {
    KIND: ({ kind, apiVersion }) => (apiVersion.includes('/') ? `${kind}.${apiVersion.split('/')[0]}` : kind),
    NAME: (object) => [object.namespace, object.name].filter(Boolean).join('/'),
    STATE: ({ state }) => state,
    DETAIL: ({ message, paths }) => inOneLine(message) ?? paths?.join(', '),
  });
  section('Capacity', status.capacity?.families ?? [], {
    FAMILY: ({ family }) => family,
    NODES: ({ nodeSubnets }) => nodeSubnets,
    'PODS PER NODE': ({ podAddressesPerNode }) => podAddressesPerNode,
    SERVICES: ({ serviceAddresses }) => serviceAddresses,
  });
  section('Addresses', addresses, ADDRESS_TABLE);
  if (status.warnings.length > 0) heading('Warnings');
  printFindings(status, (...spans) => say('  ', ...spans));
  section('Recent revisions', revisions, REVISION_TABLE);
}

async function describeProfile(client: FleetconfClient, name: string): Promise<void> {
  const { selector, priority, revision, config, rollout, status } = await client.getProfile(name);
  const running = status.clusters?.revisions.filter((each) => each.running > 0) ?? [];
  printFields({
    ...(await identityFields(client, 'Profile', name)),
    ...(await selectorFields(client, selector)),
    Priority: priority,
    Revision: status.deleting ? `${revision} (deleting)` : revision,
    Running: running
      .map((each) => `${each.running} on ${each.revision ? `revision ${each.revision}` : 'none'}`)
      .join(', '),
    'Stable revision': status.stableRevision || undefined,
    Policy: rollout
      ? `soak ${rollout.soakSeconds}s, deadline ${rollout.deadlineSeconds}s, ${rollout.onFailure} after ${rollout.maxFailures + 1} failed`
      : 'every cluster at once',
  });
  heading('Config');
  for (const line of toYaml(config).trimEnd().split('\n')) say('  ', line);
  if (!status.rollout) return;
  say();
  await describeRollout(client, status.rollout.id);
}

async function describePolicy(client: FleetconfClient, name: string): Promise<void> {
  const { selector, revision, maxDisrupted, approvals, freezes, require, status } = await client.getPolicy(name);
  printFields({
    ...(await identityFields(client, 'Policy', name)),
    ...(await selectorFields(client, selector)),
    Revision: revision,
    'Max disrupted': maxDisrupted,
    Disrupted: status.disrupted.join(', '),
    Approvals: approvals,
  });
  if (freezes?.length) heading('Freezes');
  for (const { from, to, reason } of freezes ?? []) say(`  ${from} to ${to}: ${reason}`);
  if (require?.length) heading('Requires');
  for (const { name, rule } of require ?? []) say(`  ${name}: ${rule}`);
  if (status.violations?.length) heading('Broken by');
  for (const { cluster, rules } of status.violations ?? []) say(`  ${cluster}: ${rules.join(', ')}`);
}

async function describePool(client: FleetconfClient, name: string): Promise<void> {
  const { cidr, domain, reserved, status } = await client.getPool(name);
  printFields({
    ...(await identityFields(client, 'Pool', name)),
    CIDR: cidr,
    Domain: domain,
    Reserved: reserved.join(', '),
    Used: `${status.used} of ${status.size} addresses (${status.usedPercent}%)`,
  });
  section('Ranges', await client.listAddresses({ domain, address: cidr }).all(), ADDRESS_TABLE);
}

async function describeRollout(client: FleetconfClient, name: string): Promise<void> {
  await printRollout(client, await resolveRollout(client, [name]));
}

async function showRevision(
  client: FleetconfClient,
  name: string,
  number: number,
  { output }: HistoryOptions,
): Promise<void> {
  const revision = await client.getRevision(name, number);
  if (output) return printData(output, revision);
  printTable([revision], HISTORY_TABLE);
  const { from, diff } = await client.diffRevisions(name, number);
  if (from === 0) note('The hub has no revision before it, so all of it is shown as new');
  printChanges(diff);
  printImpact(revision.impact);
}

async function showProfileHistory(client: FleetconfClient, name: string, options: HistoryOptions): Promise<void> {
  const { revision: number, output } = options;
  if (number === undefined)
    return printList(await client.listProfileRevisions(name).all(), PROFILE_HISTORY_TABLE, output);
  const revision = await client.getProfileRevision(name, number);
  if (output) return printData(output, revision);
  printTable([revision], PROFILE_HISTORY_TABLE);
  printChanges(revision.diff);
}

async function history(args: string[], options: HistoryOptions): Promise<void> {
  const { kind, name } = parseTarget(args, ['cluster', 'profile']);
  const client = connect(options);
  if (kind === 'profile') return showProfileHistory(client, name, options);
  if (options.revision !== undefined) return showRevision(client, name, options.revision, options);
  printList(await client.listRevisions(name).all(), HISTORY_TABLE, options.output);
}
