import { setTimeout as sleep } from 'node:timers/promises';
import { type FleetconfClient, HubError, type Rollout } from '../../client/index.ts';
import { countOf, goneBackIn } from '../../domain/delivery/progress.ts';
import { isLive, say, showProgress } from '../terminal.ts';
import { goneBackText, waveText } from './rollout.ts';

const INTERVAL_MS = 1000;
/** A hub that restarts must not fail a pipeline that has waited for an hour. */
const OUTAGE_MS = 60_000;
const BAR_WIDTH = 20;

export function isMoving({ state }: Rollout): boolean {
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

/** Returns the rollout once it stops moving, or at `deadline`. Without a terminal, it prints a line at each change. */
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
    while (isMoving(rollout) && Date.now() < deadline) {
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
