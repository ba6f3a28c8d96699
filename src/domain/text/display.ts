// Text that the CLI and the web pages both show: YAML, line diffs, and the words for what a change does to nodes.

import { type StructuredPatchHunk, structuredPatch } from 'diff';
import { stringify } from 'yaml';
import type { Effect } from '../model/constants.ts';
import type { Impact } from '../model/verdict.ts';

export function toYaml(value: unknown): string {
  // Kubernetes' tools read YAML 1.1, where an unquoted `no` is false.
  const text = stringify(value, { compat: 'yaml-1.1', lineWidth: 0, aliasDuplicateObjects: false });
  // The library puts these in double quotes, but leaves them unescaped.
  return text.replace(/[\x7f-\x9f]/g, (character) => `\\x${character.charCodeAt(0).toString(16)}`);
}

/** Past this many changed lines the shortest diff costs more than it helps, and the text is shown as replaced whole. */
const MAX_EDITS = 500;

export const linesOf = (text: string): string[] => (text === '' ? [] : text.replace(/\n$/, '').split('\n'));

type Hunk = Pick<StructuredPatchHunk, 'oldStart' | 'newStart' | 'lines'>;

export function diffHunks(before: string, after: string, context: number): Hunk[] {
  const patch = structuredPatch('', '', before, after, '', '', { context, maxEditLength: MAX_EDITS });
  if (patch) return patch.hunks;
  const lines = [...linesOf(before).map((line) => `-${line}`), ...linesOf(after).map((line) => `+${line}`)];
  return [{ oldStart: 1, newStart: 1, lines }];
}

interface Wording {
  /** Follows "3 clusters will". */
  verb: string;
  /** Starts a sentence, or follows "The plan" in lower case. */
  does: string;
  /** Comes before a number of clusters. */
  doesTo: string;
}

const REBOOT: Wording = { verb: 'reboot', does: 'Reboots nodes', doesTo: 'Reboots the nodes of' };
const MILDER: Partial<Record<Effect, Wording>> = {
  'nodes-drain': { verb: 'drain', does: 'Drains nodes', doesTo: 'Drains the nodes of' },
  'nodes-network': {
    verb: 'change host networks',
    does: 'Changes host networks',
    doesTo: 'Changes the host networks of',
  },
};

/** A change that disrupts no node gets the words for a reboot, as in "0 will reboot". */
export const disruptionWords = (effect: Effect = 'none'): Wording => MILDER[effect] ?? REBOOT;

/** `worker (3 nodes)`, or the name alone where no agent has counted them. */
export function poolTitle({ name, nodes }: NonNullable<Impact['pools']>[number]): string {
  return nodes === undefined ? name : `${name} (${nodes} ${nodes === 1 ? 'node' : 'nodes'})`;
}
