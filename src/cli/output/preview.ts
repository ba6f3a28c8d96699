// What the hub says that a write or a command does to many clusters.

import type { Outstanding, Preview } from '../../client/index.ts';
import { repeatsWait } from '../../domain/delivery/progress.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { disruptionWords } from '../../domain/text/disruption.ts';
import { note, say } from '../terminal.ts';
import { printChanges, printImpact } from './changes.ts';
import { type PlacedFinding, printFindings } from './findings.ts';
import { counted } from './table.ts';

export type Reach = Omit<Preview, 'waiting' | 'outstanding'>;
export type Waits = Preview['waiting'];

export function forClusters({ clusters, ...finding }: Preview['warnings'][number]): PlacedFinding {
  return { ...finding, cluster: someOf(clusters) };
}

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

export function totalsOf({ clusters, rebooting, irreversible, impact }: Reach): string {
  const totals = `${rebooting} will ${disruptionWords(impact.effect).verb}, ${irreversible.length} cannot be changed back`;
  return `${counted(clusters.length, 'cluster')} affected: ${totals}`;
}

export function printReach(reach: Reach): void {
  say(`  ${totalsOf(reach)}`);
  for (const [i, { selector, clusters }] of reach.waves.entries()) {
    if (selector !== null || clusters > 0)
      say(`  wave ${i + 1}, ${selector ?? 'the rest'}: ${counted(clusters, 'cluster')}`);
  }
  printGroups(reach);
}

export const profilesText = (profiles: string[]): string => profiles.map((name) => `profile/${name}`).join(', ');

/** `quoted` marks the names, for markdown. */
export function outstandingTitle(
  { rollout, profiles, direction }: Outstanding,
  quoted = (text: string): string => text,
): string {
  const subject = `rollout ${quoted(rollout)} of ${quoted(profilesText(profiles))}`;
  return direction === 'forward'
    ? `The unsettled ${subject} will then bring`
    : `A rollback of ${subject} would then bring`;
}

/** They count as reviewed with the write, so no path may leave them out. */
export function printOutstanding(outstanding: Preview['outstanding'] = []): void {
  for (const move of outstanding) {
    say({ text: `${outstandingTitle(move)} to ${someOf(move.clusters)}:`, style: 'bold' });
    printChanges(move.diff);
    printImpact(move.impact);
  }
}

/** `shown` were printed before the write. */
export function printWaits(waiting: Waits, shown: Waits = []): void {
  const lineOf = ({ held, message, clusters }: Waits[number]): string =>
    `${counted(clusters.length, 'cluster')} held (${held}): ${someOf(clusters)}${message ? `. ${message}` : ''}`;
  const known = new Set(shown.map(lineOf));
  for (const line of waiting.map(lineOf)) if (!known.has(line)) say(line);
}

/** Of a command's dry run. */
export function printPreview(title: string, preview: Preview | undefined): void {
  if (!preview) return;
  printFindings({ warnings: warningsBesideWaits(preview) }, note);
  say({ text: title, style: 'bold' });
  if (preview.clusters.length > 0) printReach(preview);
  else say('  No cluster would be given a change');
  printOutstanding(preview.outstanding);
  printWaits(preview.waiting);
}
