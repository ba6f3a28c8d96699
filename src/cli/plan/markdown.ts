// Writes a plan as the comment on a pull request: the risks first, and then as many diffs as fit.

import type { Change, Hold, Impact, Plan } from '../../client/index.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import { disruptionWords, poolTitle } from '../../domain/text/display.ts';
import { locationPrefix, type PlacedFinding } from '../errors.ts';
import { changeLines, outstandingTitle, poolEffect, type WaitList } from '../output/changes.ts';
import { counted } from '../output/table.ts';
import { printable } from '../terminal.ts';
import { awaitedApproval, changesOf, doesSomething, idOf, indirectOf, indirectTitle, isAboutPlan } from './text.ts';

/** GitHub takes comments of up to 65,536 characters. */
const MAX_BYTES = 60_000;
const MAX_ITEMS = 10;
const MAX_LINE = 400;
const MAX_DIFF_LINES = 80;

const HELD_BY: Record<Hold, string> = {
  'emergency-hold': 'under an emergency hold',
  'disruption-limit': 'for a place under the limit on reboots',
  'maintenance-window': 'for a maintenance window',
  'agent-outdated': 'for an agent that can carry the change out',
  'cluster-busy': "for an upgrade, or another tool's change to the nodes",
  freeze: 'for a freeze to end',
  paused: 'while paused',
  restore: 'for a first report since the hub was restored',
  unreviewed: 'for a review of values that no plan showed',
  wave: "for a profile's wave, to get both changes together",
};

function oneLine(text: string): string {
  const line = printable(text);
  return line.length > MAX_LINE ? `${line.slice(0, MAX_LINE).toWellFormed()}…` : line;
}

/** Returns a fence that is longer than any run of backticks in the text. */
function fenceFor(text: string, shortest: number): string {
  return '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), shortest));
}

/** Formats users' text as inline code, since text that was merely escaped could still link, or mention people. */
function code(text: string): string {
  const line = oneLine(text);
  const [fence, pad] = [fenceFor(line, 1), line.includes('`') ? ' ' : ''];
  return fence + pad + line + pad + fence;
}

function list(items: string[]): string {
  const more = items.length > MAX_ITEMS ? [`and ${items.length - MAX_ITEMS} more`] : [];
  return [...items.slice(0, MAX_ITEMS), ...more].map((item) => `- ${item}`).join('\n');
}

const section = (title: string, items: string[]): string[] =>
  items.length > 0 ? [`**${title}**\n\n${list(items)}`] : [];
const clustersText = (clusters: string[]): string =>
  `${counted(clusters.length, 'cluster')} (${code(someOf(clusters))})`;
const findingText = ({ path, message }: { path: string; message: string }): string =>
  code(path ? `${path}: ${message}` : message);

function warningItem(warning: Plan['warnings'][number]): string {
  return warning.clusters.length > 0
    ? `${clustersText(warning.clusters)}: ${findingText(warning)}`
    : findingText(warning);
}

function waitItem({ held, message, clusters }: WaitList[number], { effect, reboot }: Impact): string {
  const isOtherDisruption = held === 'disruption-limit' && disruptsNodes(effect) && !reboot;
  const cause = isOtherDisruption ? 'for a place under the limit on disruptions' : HELD_BY[held];
  return `${cause}: ${clustersText(clusters)}${message ? `. ${code(message)}` : ''}`;
}

const unaffectedItem = ({ profile, reason, clusters }: Plan['unaffected'][number]): string =>
  `by ${code(profile)}, ${clustersText(clusters)}: ${reason}`;

function riskSection(title: string, clusters: string[], reasons: Impact['reasons']): string[] {
  return clusters.length > 0 ? [`**${title}:** ${clustersText(clusters)}\n\n${list(reasons.map(findingText))}`] : [];
}

function headline(plan: Plan): string {
  const { counts } = plan;
  if (!doesSomething(plan)) return 'no changes';
  return `${counted(counts.clusters, 'cluster')} to change, ${counts.rebooting} to ${disruptionWords(plan.impact.effect).verb}, ${counts.irreversible} irreversible`;
}

function documentItems(plan: Plan): string[] {
  const changes = changesOf(plan);
  const byAction = (['delete', 'create', 'update'] as const).flatMap((wanted) => {
    const ids = changes.filter(({ action }) => action === wanted).map(idOf);
    return ids.length > 0 ? `${wanted} ${ids.length}: ${code(someOf(ids))}` : [];
  });
  const rollouts = changes.flatMap(({ name, reach }) => {
    const waves = reach?.waves.filter(({ clusters }) => clusters > 0) ?? [];
    const steps = waves.map(({ selector, clusters }) => `${selector ?? 'the rest'} (${clusters})`);
    return steps.length > 0 ? `${code(name)} rolls out in waves: ${code(steps.join(', then '))}` : [];
  });
  return [...byAction, ...rollouts];
}

function procedureBlocks({ groups }: Plan): string[] {
  const bySteps = new Map<string, { reboots: number; clusters: string[] }>();
  for (const { impact, clusters } of groups) {
    if (!impact.procedure) continue;
    const steps = impact.procedure.steps.map((step, i) => `${i + 1}. ${step}`).join('\n');
    const earlier = bySteps.get(steps)?.clusters ?? [];
    bySteps.set(steps, { reboots: impact.procedure.reboots, clusters: [...earlier, ...clusters] });
  }
  return [...bySteps].map(
    ([steps, { reboots, clusters }]) =>
      `**In steps, which reboot each node ${reboots} times:** ${clustersText(clusters)}\n\n${steps}`,
  );
}

/** Lists the objects that leave `objects`, by cluster: one cluster may delete an object that another keeps. */
function leavingItems({ groups }: Plan): string[] {
  const clustersBy = new Map<string, string[]>();
  for (const { impact, clusters } of groups) {
    for (const item of impact.reasons.filter(({ fate }) => fate).map(findingText))
      clustersBy.set(item, [...(clustersBy.get(item) ?? []), ...clusters]);
  }
  return [...clustersBy].map(([item, clusters]) => `${item} On ${clustersText(clusters)}`);
}

const outstandingItem = (pending: NonNullable<Plan['outstanding']>[number]): string =>
  `${outstandingTitle(pending, code)} a change to ${clustersText(pending.clusters)}`;

function overview(plan: Plan): string[] {
  const { effect, reasons, pools = [] } = plan.impact;
  const disruptions = reasons.filter((reason) => disruptsNodes(reason.effect));
  const irreversible = reasons.filter((reason) => !reason.reversible);
  const restarts = reasons.filter((reason) => reason.effect === 'pods-restart');
  const poolItems = pools.map((pool) => `${code(poolTitle(pool))}: ${poolEffect(pool)}`);
  const indirect = indirectOf(plan).groups.flatMap(({ clusters }) => clusters);
  const waits = plan.waiting.map((wait) => waitItem(wait, plan.impact));
  const warnings = plan.warnings.filter((warning) => !isAboutPlan(warning) && !repeatsWait(warning, plan.waiting));
  return [
    `### fleetconf plan: ${headline(plan)}`,
    ...(awaitedApproval(plan) ? [`**${awaitedApproval(plan)}**`] : []),
    ...section('Read this first', plan.warnings.filter(isAboutPlan).map(warningItem)),
    ...riskSection(disruptionWords(effect).does, plan.rebooting, disruptions),
    ...section('Pools', poolItems),
    ...riskSection('Cannot be undone', plan.irreversible, irreversible),
    ...section('Objects that leave', leavingItems(plan)),
    ...procedureBlocks(plan),
    ...section('Restarts pods', restarts.map(findingText)),
    ...(indirect.length > 0 ? [`**${indirectTitle(plan)}:** ${clustersText(indirect)}`] : []),
    ...section('Counts as reviewed with this plan', plan.outstanding?.map(outstandingItem) ?? []),
    ...section('Waits', waits),
    ...section('Documents', documentItems(plan)),
    ...section('Selected but unchanged', plan.unaffected.map(unaffectedItem)),
    ...section('Warnings', warnings.map(warningItem)),
  ];
}

function diffBlock(title: string, diff: Change[]): string {
  const all = diff.flatMap((change) => [`@@ ${change.path || '(document)'} @@`, ...changeLines(change)]);
  const more = all.length > MAX_DIFF_LINES ? [`@@ and ${counted(all.length - MAX_DIFF_LINES, 'more line')} @@`] : [];
  const text = [...all.slice(0, MAX_DIFF_LINES).map(oneLine), ...more].join('\n');
  const fence = fenceFor(text, 3);
  return `${title}\n\n${fence}diff\n${text}\n${fence}`;
}

/** Returns the diffs with the riskiest first, so that those are the last to be cut. */
function diffsOf(plan: Plan): { title: string; diff: Change[] }[] {
  const weight = ({ effect, reboot, reversible }: Impact): number =>
    Number(reboot) + Number(disruptsNodes(effect)) + 2 * Number(!reversible);
  const ofClusters = [
    ...plan.groups.map((group) => ({ ...group, title: clustersText(group.clusters) })),
    ...(plan.outstanding ?? []).map((pending) => ({ ...pending, title: outstandingItem(pending) })),
  ];
  const others = changesOf(plan).filter(({ kind, action }) => kind !== 'Cluster' && action !== 'delete');
  return [
    ...ofClusters.toSorted((a, b) => weight(b.impact) - weight(a.impact)),
    ...others.map((change) => ({ title: code(idOf(change)), diff: change.diff ?? [] })),
  ].filter(({ diff }) => diff.length > 0);
}

function footer({ id, state, author, owner, source, reason, expiresAt, approvals }: Plan): string {
  const facts = [
    `Plan ${code(id)} by ${code(author)}`,
    owner && `for ${code(owner)}`,
    source && `at ${code(source.commit)}${source.dirty ? ' with uncommitted edits' : ''}`,
  ];
  const sentences = [
    `${facts.filter(Boolean).join(' ')}.`,
    reason && `Reason: ${code(reason)}.`,
    approvals.required > 0 && `It has ${approvals.given.length} of ${counted(approvals.required, 'approval')}.`,
    state === 'pending'
      ? `Until ${expiresAt}, apply it with ${code(`fleetconf apply --plan ${id}`)}.`
      : `It is ${state}.`,
  ];
  return sentences.filter(Boolean).join(' ');
}

export function planMarkdown(plan: Plan): string {
  const end = footer(plan);
  let room = MAX_BYTES - Buffer.byteLength(end);
  const fits = (block: string): boolean => {
    const bytes = Buffer.byteLength(block) + 2;
    if (bytes > room) return false;
    room -= bytes;
    return true;
  };
  const [wanted, diffs] = [overview(plan), diffsOf(plan).map(({ title, diff }) => diffBlock(title, diff))];
  const [top, shown] = [wanted.filter(fits), diffs.filter(fits)];
  const left = [
    wanted.length > top.length && counted(wanted.length - top.length, 'section'),
    diffs.length > shown.length && counted(diffs.length - shown.length, 'diff'),
    plan.ungrouped > 0 && `the diffs of ${counted(plan.ungrouped, 'more cluster')}`,
  ].filter(Boolean);
  const details = `<details${shown.length <= 3 ? ' open' : ''}><summary>${counted(shown.length, 'diff')}</summary>`;
  const blocks = [
    ...top,
    ...(shown.length > 0 ? [details, ...shown, '</details>'] : []),
    ...(left.length > 0
      ? [`Left out here: ${left.join(' and ')}. See ${code(`fleetconf plan --plan ${plan.id}`)}.`]
      : []),
    end,
  ];
  return `${blocks.join('\n\n')}\n`;
}

export function refusalMarkdown(errors: PlacedFinding[]): string {
  const items = errors.map((error) => {
    const where = `${locationPrefix(error.file, error)}${error.cluster ? `for ${error.cluster}` : ''}`.trim();
    return `${where && `${code(where)} `}${findingText(error)}`;
  });
  return `### fleetconf plan: refused\n\n${list(items)}\n`;
}
