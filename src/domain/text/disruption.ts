// The words for what a change does to nodes, which the CLI and the web page share.
import type { Effect } from '../model/constants.ts';
import type { Impact } from '../model/verdict.ts';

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
