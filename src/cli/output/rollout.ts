// Finds a rollout by the command line's arguments, prints it, and follows its progress.

import { setTimeout as sleep } from 'node:timers/promises';
import {
  type Change,
  type FleetconfClient,
  HubError,
  MEMBER_STATES,
  type MemberState,
  OPEN_ROLLOUT_STATES,
  type Preview,
  type Rollout,
} from '../../client/index.ts';
import { countOf, goneBackIn, profilesInOrder, shownWaves } from '../../domain/delivery/progress.ts';
import { someOf } from '../../domain/findings/wording.ts';
import { CliError, EXIT } from '../errors.ts';
import { ifExists } from '../hub.ts';
import { parseTarget } from '../options.ts';
import { isLive, say, showProgress } from '../terminal.ts';
import { printGroups, profilesText, totalsOf } from './changes.ts';
import { age, type Columns, coloured, counted, printRows, printTable } from './table.ts';

const MEMBERS_SHOWN = 20;
const BRIEF = { groups: 3, fields: 5, characters: 40 };

export const rolloutTitle = (rollout: Rollout): string =>
  `rollout/${rollout.id} of ${profilesText(profilesInOrder(rollout))}`;

/** Returns the current wave and the number of waves, such as `2/3`. */
function waveText(rollout: Rollout): string {
  const { length } = shownWaves(rollout);
  return `${Math.min(rollout.currentWave + 1, length)}/${length}`;
}

/** Says how far a rollback has come, by the agents' reports. Undefined for a rollout that goes forward. */
function goneBackText({ waves }: Rollout): string | undefined {
  const back = goneBackIn(waves);
  return back && `${back.reported} of ${counted(back.clusters, 'cluster')} gone back`;
}

export const ROLLOUT_TABLE: Columns<Rollout> = {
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

/** Finds a rollout by its id, or else a profile's newest rollout. `args` are `NAME`, `profile/NAME` or `rollout/ID`. */
export async function resolveRollout(client: FleetconfClient, args: string[]): Promise<Rollout> {
  const { kind, name } = parseTarget(args, ['rollout', 'profile']);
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

const INTERVAL_MS = 1000;
/** How long the hub may be down during a watch. Its restart must not fail a pipeline that has waited for an hour. */
const OUTAGE_MS = 60_000;
const BAR_WIDTH = 20;

export function isInProgress({ state }: Rollout): boolean {
  return state === 'running' || state === 'rolling-back';
}

function progressOf(rollout: Rollout): string {
  const { waves, state } = rollout;
  const goneBack = goneBackText(rollout);
  if (goneBack)
    return `${state}: ${goneBack}${countOf(waves, 'failed') > 0 ? `, ${countOf(waves, 'failed')} failed` : ''}`;
  const others = (['released', 'failed', 'skipped', 'reverted'] as const).flatMap((each) =>
    countOf(waves, each) > 0 ? `, ${countOf(waves, each)} ${each}` : [],
  );
  return `${state}, wave ${waveText(rollout)}: ${countOf(waves, 'passed')} of ${countOf(waves)} passed${others.join('')}`;
}

function barOf({ waves }: Rollout): string {
  const back = goneBackIn(waves);
  const [done, total] = back ? [back.reported, back.clusters] : [countOf(waves, 'passed', 'skipped'), countOf(waves)];
  const filled = Math.floor((BAR_WIDTH * done) / (total || 1));
  return `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}]`;
}

function isOutage(error: unknown): boolean {
  return error instanceof HubError && (error.problem?.status ?? 503) >= 500;
}

/** Polls the rollout until it ends or pauses, or until `deadline`. Without a terminal, each change gets a line. */
export async function watchRollout(
  client: FleetconfClient,
  first: Rollout,
  { deadline, quiet }: { deadline: number; quiet: boolean },
): Promise<Rollout> {
  let rollout = first;
  let answeredAt = Date.now();
  let shown = '';
  const live = !quiet && isLive();
  try {
    while (isInProgress(rollout) && Date.now() < deadline) {
      const progress = progressOf(rollout);
      if (live) showProgress(`${barOf(rollout)} ${progress}`);
      else if (!quiet && progress !== shown) say(progress);
      shown = progress;
      await sleep(INTERVAL_MS);
      try {
        rollout = await client.getRollout(first.id);
        answeredAt = Date.now();
      } catch (error) {
        if (!isOutage(error) || Date.now() > Math.min(answeredAt + OUTAGE_MS, deadline)) throw error;
      }
    }
  } finally {
    if (live) showProgress('');
  }
  return rollout;
}
