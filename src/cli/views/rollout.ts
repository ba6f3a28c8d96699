import { type FleetconfClient, MEMBER_STATES, type MemberState, type Rollout } from '../../client/index.ts';
import { CliError, EXIT } from '../exit.ts';
import { ifExists } from '../hub.ts';
import { age, type Columns, coloured, printRows, printTable } from '../output/table.ts';
import { parseTargets } from '../targets.ts';
import { say } from '../terminal.ts';

const MEMBERS_SHOWN = 20;

export function countOf(waves: Rollout['waves'], states: readonly MemberState[] = MEMBER_STATES): number {
  return waves.reduce((sum, { counts }) => states.reduce((more, state) => more + counts[state], sum), 0);
}

/** The last wave takes the clusters that match no other, and is not shown while there are none. */
function shownWaves({ waves }: Rollout): Rollout['waves'] {
  return waves.length > 1 && countOf(waves.slice(-1)) === 0 ? waves.slice(0, -1) : waves;
}

/** `2/3` */
export function waveText(rollout: Rollout): string {
  const { length } = shownWaves(rollout);
  return `${Math.min(rollout.currentWave + 1, length)}/${length}`;
}

export const ROLLOUTS: Columns<Rollout> = {
  ID: ({ id }) => id,
  PROFILE: ({ profile }) => profile,
  REVISION: ({ profileRevision }) => profileRevision,
  STATE: ({ state }) => coloured(state),
  WAVE: waveText,
  PASSED: ({ waves }) => `${countOf(waves, ['passed'])}/${countOf(waves)}`,
  FAILED: ({ waves }) => countOf(waves, ['failed']),
  AGE: ({ createdAt }) => age(createdAt),
};

/** By its id, or the newest of a profile: `NAME`, `profile/NAME`, `rollout/ID`. */
export async function findRollout(client: FleetconfClient, args: string[]): Promise<Rollout> {
  const bare = args.length === 1 && !args[0]?.includes('/');
  const { kind, names } = parseTargets(bare ? ['rollout', ...args] : args, ['rollout', 'profile']);
  const [name, second] = names;
  if (!name || second) throw new CliError("Name one rollout, by its id or its profile's name");
  const byId = kind === 'rollout' ? await ifExists(client.getRollout(name)) : undefined;
  const found = byId ?? (await client.listRollouts({ profile: name }).all(1))[0];
  if (!found) throw new CliError(`There is no rollout "${name}", nor one of a profile with that name`, EXIT.no);
  return found;
}

export async function printRollout(client: FleetconfClient, rollout: Rollout): Promise<void> {
  const { id, profile, profileRevision, state, reason, waves, currentWave } = rollout;
  say(
    `rollout/${id} of profile/${profile} revision ${profileRevision}: `,
    coloured(state),
    reason ? ` (${reason})` : '',
  );
  const header = ['WAVE', 'SELECTOR', 'AT ONCE', ...MEMBER_STATES.map((each) => each.toUpperCase())];
  printRows([
    header.map((text) => ({ text, style: 'bold' })),
    ...shownWaves(rollout).map(({ selector, maxConcurrent, counts }, index) => [
      ...[index + 1, selector ?? (index === 0 ? '(all)' : '(the rest)'), maxConcurrent ?? 'all'],
      ...MEMBER_STATES.map((each) => counts[each]),
    ]),
  ]);
  await printMembers(client, id, { state: 'failed' }, 'FAILED', countOf(waves, ['failed']));
  if (state !== 'running' && state !== 'paused') return;
  const current = waves.slice(currentWave, currentWave + 1);
  await printMembers(client, id, { state: 'released' }, 'AWAITED', countOf(waves, ['released']));
  await printMembers(client, id, { state: 'pending', wave: currentWave }, 'NEXT', countOf(current, ['pending']));
}

async function printMembers(
  client: FleetconfClient,
  id: string,
  filter: { state: MemberState; wave?: number },
  title: string,
  total: number,
): Promise<void> {
  if (total === 0) return;
  const { items } = await client.listRolloutMembers(id, { ...filter, limit: MEMBERS_SHOWN }).page();
  say();
  printTable(items, { [title]: ({ cluster }) => cluster, WHY: ({ message }) => message });
  if (total > MEMBERS_SHOWN) say(`and ${total - MEMBERS_SHOWN} more`);
}
