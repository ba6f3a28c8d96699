// Prints what a change does: its diff, its impact on the nodes, and which clusters get it or wait for it.

import type { Outstanding, Preview } from '../../client/index.ts';
import type { Change } from '../../contract/index.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { sameJson } from '../../domain/json/value.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import type { Impact } from '../../domain/model/verdict.ts';
import { diffHunks, disruptionWords, poolTitle, toYaml } from '../../domain/text/display.ts';
import { type PlacedFinding, printFindings } from '../errors.ts';
import { note, type Style, say, type TextSpan } from '../terminal.ts';
import { counted } from './table.ts';

const MARKS: Record<string, Style> = { '+': 'green', '-': 'red' };

function textOf(value: unknown): string {
  if (value === undefined) return '';
  return typeof value === 'string' && value.includes('\n') ? value : toYaml(value);
}

/** Returns the lines of one field's diff. Each starts with "+", "-" or a space, as in a unified diff. */
export function changeLines({ before, after }: Change): string[] {
  if (sameJson(before, after)) return [' (a hidden value differs)'];
  return diffHunks(textOf(before), textOf(after), 2).flatMap(({ lines }, index) =>
    index > 0 ? [' ...', ...lines] : lines,
  );
}

export function printChanges(changes: Change[], indent = '  '): void {
  for (const change of changes) {
    say(indent, { text: change.path || '(document)', style: 'cyan' });
    for (const line of changeLines(change)) {
      const mark = line.charAt(0);
      say(indent, { text: `${mark} ${line.slice(1)}`, style: MARKS[mark] ?? 'dim' });
    }
  }
}

export const poolEffect = ({ effect }: Pick<Impact, 'effect'>): string =>
  effect === 'none' ? 'no disruption' : effect;

export function printImpact({ reasons, pools = [], whitespaceOnly, procedure }: Impact, indent = '  '): void {
  for (const { effect, reversible, path, message } of reasons) {
    const label = [effect !== 'none' && effect, !reversible && 'irreversible'].filter(Boolean).join(', ') || 'note';
    const severity: TextSpan = { text: `${label}: `, style: disruptsNodes(effect) || !reversible ? 'red' : 'yellow' };
    say(indent, severity, path && `${path}: `, message);
  }
  for (const pool of pools) say(indent, { text: `pool ${poolTitle(pool)}: `, style: 'bold' }, poolEffect(pool));
  for (const [i, step] of procedure?.steps.entries() ?? [])
    say(indent, { text: `step ${i + 1}: `, style: 'bold' }, step);
  if (whitespaceOnly) say(indent, 'Only white space changes in cloud.conf. Put it back, and no node reboots.');
}

/** What a change does to the clusters that it reaches. */
export type ClusterEffects = Omit<Preview, 'waiting' | 'outstanding'>;
export type WaitList = Preview['waiting'];

export function forClusters({ clusters, ...finding }: Preview['warnings'][number]): PlacedFinding {
  return { ...finding, cluster: someOf(clusters) };
}

/** Returns the warnings, without those that only repeat why clusters wait. */
export function warningsBesideWaits({ warnings, waiting }: Pick<Preview, 'warnings' | 'waiting'>): PlacedFinding[] {
  return warnings.filter((warning) => !repeatsWait(warning, waiting)).map(forClusters);
}

export function printGroups({ groups, ungrouped }: Pick<Preview, 'groups' | 'ungrouped'>): void {
  for (const { clusters, diff, impact } of groups) {
    say('  ', { text: `${someOf(clusters)}:`, style: 'bold' });
    printChanges(diff, '    ');
    printImpact(impact, '    ');
  }
  if (ungrouped > 0) say(`  and ${counted(ungrouped, 'cluster')} with other changes`);
}

export function totalsOf({ clusters, rebooting, irreversible, impact }: ClusterEffects): string {
  const totals = `${rebooting} will ${disruptionWords(impact.effect).verb}, ${irreversible.length} cannot be changed back`;
  return `${counted(clusters.length, 'cluster')} affected: ${totals}`;
}

function printEffects(effects: ClusterEffects): void {
  say(`  ${totalsOf(effects)}`);
  for (const [i, { selector, clusters }] of effects.waves.entries()) {
    if (selector !== null || clusters > 0)
      say(`  wave ${i + 1}, ${selector ?? 'the rest'}: ${counted(clusters, 'cluster')}`);
  }
  printGroups(effects);
}

/** Prints the change of one document: its diff, and then its effects on clusters or else its own impact. */
export function printChangeOf(title: string, diff: Change[], impact?: Impact, effects?: ClusterEffects): void {
  say({ text: title, style: 'bold' });
  printChanges(diff);
  if (effects) printEffects(effects);
  else if (impact) printImpact(impact);
}

export const profilesText = (profiles: string[]): string => profiles.map((name) => `profile/${name}`).join(', ');

/** Begins the sentence about what an unfinished rollout will still do. `quoted` formats the names, for Markdown. */
export function outstandingTitle(
  { rollout, profiles, direction }: Outstanding,
  quoted = (text: string): string => text,
): string {
  const subject = `rollout ${quoted(rollout)} of ${quoted(profilesText(profiles))}`;
  return direction === 'forward'
    ? `The unsettled ${subject} will then bring`
    : `A rollback of ${subject} would then bring`;
}

/** Prints what unfinished rollouts will still do. Every write must show this, since it then counts as reviewed. */
export function printOutstanding(outstanding: Preview['outstanding'] = []): void {
  for (const pending of outstanding) {
    say({ text: `${outstandingTitle(pending)} to ${someOf(pending.clusters)}:`, style: 'bold' });
    printChanges(pending.diff);
    printImpact(pending.impact);
  }
}

/** Prints which clusters wait and why, without the lines of `shown`, which were printed before the write. */
export function printWaits(waiting: WaitList, shown: WaitList = []): void {
  const lineOf = ({ held, message, clusters }: WaitList[number]): string =>
    `${counted(clusters.length, 'cluster')} held (${held}): ${someOf(clusters)}${message ? `. ${message}` : ''}`;
  const known = new Set(shown.map(lineOf));
  for (const line of waiting.map(lineOf)) if (!known.has(line)) say(line);
}

/** Prints the hub's preview from the dry run of a command. */
export function printPreview(title: string, preview: Preview | undefined): void {
  if (!preview) return;
  printFindings({ warnings: warningsBesideWaits(preview) }, note);
  say({ text: title, style: 'bold' });
  if (preview.clusters.length > 0) printEffects(preview);
  else say('  No cluster would be given a change');
  printOutstanding(preview.outstanding);
  printWaits(preview.waiting);
}

/** Says what became of the rollout that a write of the profile `name` started. */
export function rolloutRemark(name: string, rollout?: { state: string } | null): string | undefined {
  if (rollout?.state === 'running') return `follow it with: fleetconf rollout status ${name} --watch`;
  return rollout ? `rollout ${rollout.state}` : undefined;
}
