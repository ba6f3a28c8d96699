import type { Change } from '../../contract/index.ts';
import { sameJson } from '../../domain/json/value.ts';
import { disruptsNodes, worstEffect } from '../../domain/model/constants.ts';
import type { Impact } from '../../domain/model/verdict.ts';
import { disruptionWords, poolTitle } from '../../domain/text/disruption.ts';
import { diffHunks } from '../../domain/text/line-diff.ts';
import { toYaml } from '../../domain/text/yaml-write.ts';
import { type Span, type Style, say } from '../terminal.ts';

const MARKS: Record<string, Style> = { '+': 'green', '-': 'red' };

function textOf(value: unknown): string {
  if (value === undefined) return '';
  return typeof value === 'string' && value.includes('\n') ? value : toYaml(value);
}

/** Each starts with its mark, as in a unified diff. */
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

/** What a person has to agree to, if anything. */
export function riskOf(impacts: Impact[]): string | undefined {
  const effect = worstEffect(impacts.map((impact) => impact.effect));
  const disruption = disruptsNodes(effect) && disruptionWords(effect).does.toLowerCase();
  const reversible = impacts.every((impact) => impact.reversible);
  return [disruption, !reversible && 'cannot be undone'].filter(Boolean).join(' and ') || undefined;
}

export const poolEffect = ({ effect }: Pick<Impact, 'effect'>): string =>
  effect === 'none' ? 'no disruption' : effect;

export function printImpact({ reasons, pools = [], whitespaceOnly, procedure }: Impact, indent = '  '): void {
  for (const { effect, reversible, path, message } of reasons) {
    const label = [effect !== 'none' && effect, !reversible && 'irreversible'].filter(Boolean).join(', ') || 'note';
    const severity: Span = { text: `${label}: `, style: disruptsNodes(effect) || !reversible ? 'red' : 'yellow' };
    say(indent, severity, path && `${path}: `, message);
  }
  for (const pool of pools) say(indent, { text: `pool ${poolTitle(pool)}: `, style: 'bold' }, poolEffect(pool));
  for (const [i, step] of procedure?.steps.entries() ?? [])
    say(indent, { text: `step ${i + 1}: `, style: 'bold' }, step);
  if (whitespaceOnly) say(indent, 'Only white space changes in cloud.conf. Put it back, and no node reboots.');
}
