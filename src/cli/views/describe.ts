import type { Advice, Cluster, DocumentKind, FleetconfClient } from '../../client/index.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { NodeProgress } from '../../domain/model/nodes.ts';
import { toYaml } from '../../domain/text/yaml-write.ts';
import { printFindings } from '../output/findings.ts';
import { age, type Cell, type Columns, coloured, printRows, printTable } from '../output/table.ts';
import { say } from '../terminal.ts';
import { ADDRESSES, agentText, labelText, REVISIONS } from './columns.ts';
import { findRollout, printRollout } from './rollout.ts';

const RECENT_REVISIONS = 5;

/** A message has a line for each cause, and a cell is one line. */
const inOneLine = (cell: Cell): Cell => (typeof cell === 'string' ? cell.trim().replace(/\.?\r?\n\s*/g, '; ') : cell);

function printFields(fields: Record<string, Cell>): void {
  printRows(Object.entries(fields).map(([name, value]) => [{ text: `${name}:`, style: 'bold' }, inOneLine(value)]));
}

async function ownerField(client: FleetconfClient, kind: DocumentKind, name: string): Promise<{ Owner?: string }> {
  const [owner] = await client.listOwners({ of: `${kind}/${name}` }).all();
  return owner ? { Owner: owner.name } : {};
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
  // Quoted, so that an agent's message cannot pass for the hub's advice.
  for (const line of message?.split('\n') ?? []) say('  > ', line);
  say('  ', `Next: ${next}`);
  if (command) say('    ', command);
}

const valueText = (value: unknown): string => JSON.stringify(value) ?? '(not set)';

export async function describeCluster(client: FleetconfClient, name: string): Promise<void> {
  const cluster = await client.getCluster(name);
  const [status, { profiles, document }, revisions, addresses] = await Promise.all([
    client.getStatus(name),
    client.getEffectiveDocument(name),
    client.listRevisions(name, { limit: RECENT_REVISIONS }).all(RECENT_REVISIONS),
    client.listAddresses({ cluster: name }).all(),
  ]);
  printFields({
    Name: name,
    ...(await ownerField(client, 'Cluster', name)),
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
  section('Addresses', addresses, ADDRESSES);
  if (status.warnings.length > 0) heading('Warnings');
  printFindings(status, (...spans) => say('  ', ...spans));
  section('Recent revisions', revisions, REVISIONS);
}

export async function describeProfile(client: FleetconfClient, name: string): Promise<void> {
  const { selector, priority, revision, config, rollout, status } = await client.getProfile(name);
  printFields({
    Name: name,
    ...(await ownerField(client, 'Profile', name)),
    Selector: selector || '(all)',
    Clusters: (await client.getFleetSummary({ selector })).counts.total,
    Priority: priority,
    Revision: status.deleting ? `${revision} (deleting)` : revision,
    Running:
      status.clusters?.revisions
        .flatMap((each) =>
          each.running > 0 ? `${each.running} on ${each.revision ? `revision ${each.revision}` : 'none'}` : [],
        )
        .join(', ') || undefined,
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

export async function describePolicy(client: FleetconfClient, name: string): Promise<void> {
  const { selector, revision, maxDisrupted, approvals, freezes, require, status } = await client.getPolicy(name);
  printFields({
    Name: name,
    ...(await ownerField(client, 'Policy', name)),
    Selector: selector || '(all)',
    Clusters: (await client.getFleetSummary({ selector })).counts.total,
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

export async function describePool(client: FleetconfClient, name: string): Promise<void> {
  const { cidr, domain, reserved, status } = await client.getPool(name);
  printFields({
    Name: name,
    ...(await ownerField(client, 'Pool', name)),
    CIDR: cidr,
    Domain: domain,
    Reserved: reserved.join(', '),
    Used: `${status.used} of ${status.size} addresses (${status.usedPercent}%)`,
  });
  section('Ranges', await client.listAddresses({ domain, address: cidr }).all(), ADDRESSES);
}

export async function describeRollout(client: FleetconfClient, name: string): Promise<void> {
  await printRollout(client, await findRollout(client, [name]));
}
