import {
  type Change,
  type FleetconfClient,
  MEMBER_STATES,
  type MemberState,
  OPEN_ROLLOUT_STATES,
  type Preview,
  type Rollout,
} from '../../client/index.ts';
import { countOf, goneBackIn, profilesInOrder, shownWaves } from '../../domain/delivery/progress.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { CliError, EXIT } from '../exit.ts';
import { ifExists } from '../hub.ts';
import { printGroups, profilesText, totalsOf } from '../output/preview.ts';
import { age, type Columns, coloured, counted, printRows, printTable } from '../output/table.ts';
import { parseTargets } from '../targets.ts';
import { say } from '../terminal.ts';

const MEMBERS_SHOWN = 20;
const BRIEF = { groups: 3, fields: 5, characters: 40 };

export const rolloutTitle = (rollout: Rollout): string =>
  `rollout/${rollout.id} of ${profilesText(profilesInOrder(rollout))}`;

/** The current wave and the number of waves: `2/3`. */
export function waveText(rollout: Rollout): string {
  const { length } = shownWaves(rollout);
  return `${Math.min(rollout.currentWave + 1, length)}/${length}`;
}

/** How far a rollback or an undo has come, by what the agents have reported. */
export function goneBackText({ waves }: Rollout): string | undefined {
  const back = goneBackIn(waves);
  return back && `${back.reported} of ${counted(back.clusters, 'cluster')} gone back`;
}

export const ROLLOUTS: Columns<Rollout> = {
  ID: ({ id }) => id,
  PROFILE: (rollout) => profilesInOrder(rollout).join(','),
  REVISION: ({ profileRevision }) => profileRevision,
  STATE: ({ state }) => coloured(state),
  WAVE: waveText,
  PASSED: ({ waves }) => `${countOf(waves, 'passed')}/${countOf(waves)}`,
  FAILED: ({ waves }) => countOf(waves, 'failed'),
  BACK({ waves }) {
    const back = goneBackIn(waves);
    return back && `${back.reported}/${back.clusters}`;
  },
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

function inOneLine({ path, before, after }: Change): string {
  const values = [before, after].map((value) => JSON.stringify(value) ?? 'unset');
  return values.every(({ length }) => length <= BRIEF.characters) ? `${path}: ${values.join(' -> ')}` : path;
}

function printBriefly(id: string, { groups, ungrouped }: Preview): void {
  const shown = groups.slice(0, BRIEF.groups);
  for (const { clusters, diff, impact } of shown) {
    say(`  ${someOf(clusters)}${impact.effect === 'none' ? '' : ` (${impact.effect})`}:`);
    for (const change of diff.slice(0, BRIEF.fields)) say(`    ${inOneLine(change)}`);
    if (diff.length > BRIEF.fields) say(`    and ${counted(diff.length - BRIEF.fields, 'more field')}`);
  }
  const others = groups.slice(BRIEF.groups).reduce((sum, { clusters }) => sum + clusters.length, ungrouped);
  if (others > 0) say(`  and ${counted(others, 'cluster')} with other changes: fleetconf describe rollout ${id}`);
}

export async function printRollout(client: FleetconfClient, rollout: Rollout, { brief = false } = {}): Promise<void> {
  const { id, profile, profileRevision, state, reason, waves, currentWave, direction, undo } = rollout;
  const others = profilesInOrder(rollout).slice(1);
  const title = `rollout/${id} of profile/${profile} revision ${profileRevision}${others.length > 0 ? `, with ${profilesText(others)}` : ''}: `;
  say(title, coloured(state), reason ? ` (${reason})` : '');
  const goneBack = goneBackText(rollout);
  const resumes = state === 'paused' ? '. A resume goes on with it' : '';
  if (goneBack) say(`It is a rollback${undo ? ', by a new rollout' : ''}: ${goneBack}${resumes}`);
  if (rollout.waitingFor) say(`Waiting for ${rollout.waitingFor}`);
  if (!rollout.policy)
    say('It has no waves. To list the clusters that still wait for it: fleetconf get clusters --held');
  if (rollout.stuck) say('It is stuck: only a person or a deadline will move it on');
  const header = ['WAVE', 'SELECTOR', 'AT ONCE', ...MEMBER_STATES.map((each) => each.toUpperCase())];
  printRows([
    header.map((text) => ({ text, style: 'bold' })),
    ...shownWaves(rollout).map(({ selector, maxConcurrent, counts }, index) => [
      ...[index + 1, selector ?? (index === 0 ? '(all)' : '(the rest)'), maxConcurrent ?? 'all'],
      ...MEMBER_STATES.map((each) => counts[each]),
    ]),
  ]);

  async function printMembers(title: string, state: MemberState, wave?: number): Promise<void> {
    const total = countOf(wave === undefined ? waves : waves.slice(wave, wave + 1), state);
    if (total === 0) return;
    const { items } = await client.listRolloutMembers(id, { state, wave, limit: MEMBERS_SHOWN }).page();
    say();
    printTable(items, { [title]: ({ cluster }) => cluster, WHY: ({ message }) => message });
    if (total > MEMBERS_SHOWN) say(`and ${total - MEMBERS_SHOWN} more`);
  }
  await printMembers('FAILED', 'failed');
  const isOpen = OPEN_ROLLOUT_STATES.includes(state);
  if (isOpen) await printMembers('AWAITED', 'released');
  if (isOpen && direction === 'forward') await printMembers('NEXT', 'pending', currentWave);

  const change = await client.getRolloutChange(id);
  if (change.clusters.length === 0) return;
  say();
  say(
    { text: direction === 'back' ? 'The change to take back, as it went out: ' : 'The change: ', style: 'bold' },
    totalsOf(change),
  );
  if (brief) printBriefly(id, change);
  else printGroups(change);
}
