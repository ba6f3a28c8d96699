// One step of delivery: a bounded transaction, which any hub may run or abandon at any time.

import { Gate } from '../../domain/delivery/gate.ts';
import { judge } from '../../domain/delivery/judge.ts';
import { type Decision, decide } from '../../domain/delivery/rollout.ts';
import type { PacedRollout } from '../../domain/delivery/state.ts';
import type { Tally } from '../../domain/delivery/tally.ts';
import { earliest, secondsAfter } from '../../domain/delivery/time.ts';
import { lockClusters } from '../../store/clusters.ts';
import { excludeWrites, isLockTaken, shareBrakes, tryTakeTurn } from '../../store/fleet-lock.ts';
import { findMembers, listLooks, restartWaits, saveProgress } from '../../store/members.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findRollouts, saveSilenceCheck, updateRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { loadTally } from '../../store/tally.ts';
import { deleteWakeups, findWakeups, HELD, wake } from '../../store/wakeups.ts';
import { changeRollout } from '../changes/rollouts.ts';
import { gateWithoutLimits, loadLimits, loadRules } from '../changes/serve.ts';
import { withFleetLock } from '../core/fleet-lock.ts';
import type { Hub } from '../core/hub.ts';
import { hubFor } from './authors.ts';
import { moveClusters, type RolloutStep } from './move.ts';
import { type StepOutcome, stepWaiting } from './waiting.ts';

/** A report that commits just as a rollout is made wakes nothing, so what waits is looked at this often anyway. */
const RECHECK_SECONDS = 600;
const JUDGED_PER_STEP = 1000;

export function isMoving(row: RolloutRow | undefined): row is RolloutRow & PacedRollout {
  return Boolean(row?.policy && (row.state === 'running' || row.state === 'rolling-back'));
}

/** What the rollout does next. It stores nothing, so a reader asks the same. */
export async function loadDecision(
  db: Db,
  rollout: RolloutRow & PacedRollout,
  given: Gate,
  purpose: 'step' | 'reader' = 'reader',
): Promise<{ tally: Tally; gate: Gate; decision: Decision }> {
  const { rules, heardSince, now } = given;
  const tally = await loadTally(db, rollout, rules.policies, heardSince, purpose);
  const awaitsLimit = tally.groups.some(({ wait }) => wait?.limit !== undefined);
  const gate = awaitsLimit ? new Gate(rules, await loadLimits(db, rules), new Date(now)) : given;
  return { tally, gate, decision: decide(rollout, tally, gate) };
}

/** False if another step must follow before anything is decided. */
async function judgeDueMembers({ tx, rollout, gate }: RolloutStep): Promise<boolean> {
  const names = (await listLooks(tx, rollout.id, JUDGED_PER_STEP, gate.now)).map(({ cluster }) => cluster);
  if (names.length === 0) return true;
  const rows = new Map((await lockClusters(tx, names)).map((row) => [row.name, row]));
  const due = await findMembers(tx, rollout.id, names);
  const judged = due.flatMap((member) => {
    const row = rows.get(member.cluster);
    return row ? judge(member, row, rollout, gate) : [];
  });
  await saveProgress(tx, judged);
  // The last check for silence knows nothing of a member that passes one of its waves only now.
  const hadPassed = new Set(due.filter(({ state }) => state === 'passed').map(({ cluster }) => cluster));
  const checked = rollout.silenceCheck?.wave ?? 0;
  if (judged.some(({ cluster, state, wave }) => state === 'passed' && wave < checked && !hadPassed.has(cluster))) {
    await saveSilenceCheck(tx, rollout.id, null);
    return false;
  }
  return names.length < JUDGED_PER_STEP;
}

async function stepRollout(step: RolloutStep, mayComplete: boolean): Promise<StepOutcome | 'completes'> {
  const { tx, rollout } = step;
  if (rollout.hasStaleWaits) {
    await restartWaits(tx, { rolloutId: rollout.id });
    await updateRollout(tx, rollout.id, { hasStaleWaits: false });
  }
  if (!(await judgeDueMembers(step))) return { hasMore: true };
  const { tally, decision } = await loadDecision(tx, rollout, step.gate, 'step');
  const { change = {}, batch, isStuck } = decision;
  // One that is stuck takes few steps, and its check may name the whole fleet.
  if (tally.silenceCheck !== rollout.silenceCheck && !isStuck)
    await saveSilenceCheck(tx, rollout.id, tally.silenceCheck);
  if (change.state === 'completed' && !mayComplete) return 'completes';
  const turnsBack = change.state === 'rolling-back';
  await changeRollout(tx, rollout, turnsBack ? { ...change, hasStaleWaits: true } : change, hubFor(rollout));
  if (change.state) return { hasMore: turnsBack };
  const hasMore = batch ? await moveClusters(step, batch) : false;
  const [next] = await listLooks(tx, rollout.id, 1);
  return { hasMore, wakeAt: next?.lookAt ?? null };
}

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
