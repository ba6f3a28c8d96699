// Runs delivery in the background, as a controller runs its work queue. The queue is the table `wakeups`. Its
// *subjects* are each rollout's id, and `UNSERVED` for the revisions and procedures that wait outside any rollout's
// moves.
//
// A write or a report only adds a row there. Each hub calls `tick` regularly, which runs a *step* for each subject that
// is due. A step is one bounded transaction, so any hub may run it, and a hub that dies loses only that step.
// `rollout-step.ts` and `unserved-step.ts` have the two kinds of step.
import { earliest, heartbeat, secondsAfter } from '../../domain/delivery/clock.ts';
import {
  deleteWakeups,
  dueSubjects,
  findUptime,
  findWakeups,
  saveUptime,
  UNSERVED,
  wake,
} from '../../store/delivery.ts';
import { isLockTaken, keepStopsOut, lockOutWrites, tryLockForStep } from '../../store/fleet-lock.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findRollouts } from '../../store/rollouts.ts';
import { asStoreError, type Db } from '../../store/store.ts';
import { gateWithoutLimits, loadRules } from '../changes/serve.ts';
import { describeFailure } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { withFleetLock } from '../core/with-fleet-lock.ts';
import { stepRollout, takesSteps } from './rollout-step.ts';
import { type StepOutcome, stepUnserved } from './unserved-step.ts';

/** A waiting subject is stepped at least this often, since a report that races a rollout's creation wakes nothing. */
const RECHECK_SECONDS = 600;

/**
 * Runs one step, and schedules the subject's next. Completing a rollout changes what every write sees, so it takes the
 * exclusive fleet lock. A caller that has only `tryLockForStep` must pass false for `mayComplete`.
 */
export async function runStep(
  hub: Hub,
  tx: Db,
  subject: string,
  mayComplete = true,
): Promise<'idle' | 'more' | 'needs-lock'> {
  await keepStopsOut(tx);
  const seen = await findWakeups(tx, subject);
  const catalog = await loadCatalog(tx);
  const [rollout] = subject === UNSERVED ? [] : await findRollouts(tx, [subject]);
  let outcome: StepOutcome | 'needs-lock' = { hasMore: false };
  if (subject === UNSERVED) outcome = await stepUnserved(hub, tx, catalog);
  else if (takesSteps(rollout)) {
    const gate = gateWithoutLimits(hub, await loadRules(hub, tx, catalog));
    outcome = await stepRollout({ hub, tx, rollout, catalog, gate }, mayComplete);
  }
  if (outcome === 'needs-lock') return outcome;
  const recheck = secondsAfter(hub.now().toISOString(), RECHECK_SECONDS);
  if (outcome.hasMore) await wake(tx, [subject]);
  else if (outcome.wakeAt !== undefined) await wake(tx, [subject], earliest(recheck, outcome.wakeAt));
  await deleteWakeups(tx, seen);
  return outcome.hasMore ? 'more' : 'idle';
}

/** Runs a new rollout's first step, so that its first clusters have the change when the write returns. */
export async function runFirstStep(hub: Hub, id: string): Promise<void> {
  await withFleetLock(hub, (tx) => runStep(hub, tx, id));
  hub.nudgeRollouts();
}

/** Runs one step in its own transaction, and gives up if a lock is taken. Unless `idle`, the subject is still due. */
export async function tryStep(hub: Hub, subject: string): Promise<'idle' | 'more' | 'locked'> {
  const attempt = (mayComplete: boolean): ReturnType<typeof runStep> =>
    hub.store.transaction(async (tx) => {
      await tryLockForStep(tx);
      if (mayComplete) await lockOutWrites(tx);
      return runStep(hub, tx, subject, mayComplete);
    });
  try {
    const outcome = await attempt(false);
    if (outcome !== 'needs-lock') return outcome;
    await attempt(true);
    return 'more';
  } catch (error) {
    if (isLockTaken(error)) return 'locked';
    throw error;
  }
}

interface TickOptions {
  /** The most steps that each subject gets. */
  rounds: number;
  /** If no hub ticks again within this time, that is an outage. */
  validSeconds: number;
}

/** Records that a hub is up. It writes only once a tenth of `validSeconds` has passed. */
async function recordHeartbeat(hub: Hub, validSeconds: number): Promise<void> {
  const uptime = await findUptime(hub.store.db);
  const now = hub.now();
  const secondsLeft = uptime ? (Date.parse(uptime.aliveUntil) - now.getTime()) / 1000 : 0;
  if (secondsLeft < validSeconds * 0.9) await saveUptime(hub.store.db, heartbeat(uptime, now, validSeconds));
}

/** Logs a step's error instead of throwing it, so that one rollout cannot block the others. */
async function stepOrLog(hub: Hub, subject: string): ReturnType<typeof tryStep> {
  try {
    return await tryStep(hub, subject);
  } catch (error) {
    if (asStoreError(error)?.isOutage) throw error;
    hub.log.error({ subject, ...describeFailure(error) }, 'delivery step failed');
    return 'idle';
  }
}

/** Steps every subject that is due, and returns whether work is left. Many hubs may run this at once. */
export async function tick(hub: Hub, { rounds, validSeconds }: TickOptions): Promise<boolean> {
  await recordHeartbeat(hub, validSeconds);
  let hasMore = true;
  for (let round = 0; round < rounds && hasMore; round++) {
    hasMore = false;
    for (const subject of await dueSubjects(hub.store.db, hub.now())) {
      const outcome = await stepOrLog(hub, subject);
      if (outcome === 'locked') return false;
      hasMore ||= outcome === 'more';
    }
  }
  return hasMore;
}
