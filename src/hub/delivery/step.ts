// One step of delivery: a bounded transaction, which any hub may run or abandon at any time.
import { earliest, heartbeat, secondsAfter } from '../../domain/delivery/clock.ts';
import { deleteWakeups, dueSubjects, findUptime, findWakeups, HELD, saveUptime, wake } from '../../store/delivery.ts';
import { excludeWrites, isLockTaken, shareBrakes, tryTakeTurn } from '../../store/fleet-lock.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findRollouts } from '../../store/rollouts.ts';
import { asStoreError, type Db } from '../../store/store.ts';
import { gateWithoutLimits, loadRules } from '../changes/serve.ts';
import { describeFailure } from '../core/error.ts';
import { withFleetLock } from '../core/fleet-lock.ts';
import type { Hub } from '../core/hub.ts';
import { isMoving, stepRollout } from './rollout-step.ts';
import { type StepOutcome, stepWaiting } from './unserved-step.ts';

/** A report that commits just as a rollout is made wakes nothing, so what waits is looked at this often anyway. */
const RECHECK_SECONDS = 600;

/**
 * `subject` is a rollout's id, or `HELD`. The caller has the fleet's turn. A completion changes what every write sees,
 * so it takes the fleet's exclusive lock too.
 */
export async function runStep(
  hub: Hub,
  tx: Db,
  subject: string,
  isExclusive = true,
): Promise<'idle' | 'more' | 'completes'> {
  await shareBrakes(tx);
  const seen = await findWakeups(tx, subject);
  const catalog = await loadCatalog(tx);
  const [rollout] = subject === HELD ? [] : await findRollouts(tx, [subject]);
  let outcome: StepOutcome | 'completes' = { hasMore: false };
  if (subject === HELD) outcome = await stepWaiting(hub, tx, catalog);
  else if (isMoving(rollout)) {
    const gate = gateWithoutLimits(hub, await loadRules(hub, tx, catalog));
    outcome = await stepRollout({ hub, tx, rollout, catalog, gate }, isExclusive);
  }
  if (outcome === 'completes') return outcome;
  const recheck = secondsAfter(hub.now().toISOString(), RECHECK_SECONDS);
  if (outcome.hasMore) await wake(tx, [subject]);
  else if (outcome.wakeAt !== undefined) await wake(tx, [subject], earliest(recheck, outcome.wakeAt));
  await deleteWakeups(tx, seen);
  return outcome.hasMore ? 'more' : 'idle';
}

/** For the write that made a rollout: its first clusters have the change by the time the caller hears of it. */
export async function startWaves(hub: Hub, id: string): Promise<void> {
  await withFleetLock(hub, (tx) => runStep(hub, tx, id));
  hub.nudgeRollouts();
}

/** It gives up where a lock is taken. `more` leaves the subject due, and so does `busy`. */
export async function step(hub: Hub, subject: string): Promise<'idle' | 'more' | 'busy'> {
  const attempt = (isExclusive: boolean): ReturnType<typeof runStep> =>
    hub.store.transaction(async (tx) => {
      await tryTakeTurn(tx);
      if (isExclusive) await excludeWrites(tx);
      return runStep(hub, tx, subject, isExclusive);
    });
  try {
    const outcome = await attempt(false);
    if (outcome !== 'completes') return outcome;
    await attempt(true);
    return 'more';
  } catch (error) {
    if (isLockTaken(error)) return 'busy';
    throw error;
  }
}

export interface TickOptions {
  /** The most steps that each subject gets. */
  rounds: number;
  /** If no hub ticks again within this time, that is an outage. */
  validSeconds: number;
}

async function beat(hub: Hub, validSeconds: number): Promise<void> {
  const uptime = await findUptime(hub.store.db);
  const now = hub.now();
  const secondsLeft = uptime ? (Date.parse(uptime.aliveUntil) - now.getTime()) / 1000 : 0;
  if (secondsLeft < validSeconds * 0.9) await saveUptime(hub.store.db, heartbeat(uptime, now, validSeconds));
}

/** One rollout's fault must not hold up the others. */
async function stepAlone(hub: Hub, subject: string): ReturnType<typeof step> {
  try {
    return await step(hub, subject);
  } catch (error) {
    if (asStoreError(error)?.isOutage) throw error;
    hub.log.error({ subject, ...describeFailure(error) }, 'delivery step failed');
    return 'idle';
  }
}

/** Steps all that is due, and is safe to run on many hubs at once. True if another tick should follow at once. */
export async function tick(hub: Hub, { rounds, validSeconds }: TickOptions): Promise<boolean> {
  await beat(hub, validSeconds);
  let moved = true;
  for (let round = 0; round < rounds && moved; round++) {
    moved = false;
    for (const subject of await dueSubjects(hub.store.db, hub.now())) {
      const outcome = await stepAlone(hub, subject);
      if (outcome === 'busy') return false;
      moved ||= outcome === 'more';
    }
  }
  return moved;
}

export { loadDecision } from './rollout-step.ts'; // MOVED
