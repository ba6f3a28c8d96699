// Reads the state of one subject, asks `deliver`, and stores what it decides.

import { deliver } from '../../domain/delivery/deliver.ts';
import type { Decisions, Fleet } from '../../domain/delivery/state.ts';
import { secondsAfter } from '../../domain/delivery/time.ts';
import { MOVES_PER_STEP } from '../../domain/delivery/turns.ts';
import { updateRows } from '../../store/bulk.ts';
import { lockClusters } from '../../store/clusters.ts';
import { isLockTaken, tryLockFleet } from '../../store/fleet-lock.ts';
import { saveMembers } from '../../store/members.ts';
import { listRollouts, noteWaiting } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import { clusters } from '../../store/tables/clusters.ts';
import { deleteWakeups, findWakeups, HELD, wake, wakeRolloutsOf } from '../../store/wakeups.ts';
import { changeRollout } from '../changes/rollouts.ts';
import { withFleetLock } from '../core/fleet-lock.ts';
import type { Hub } from '../core/hub.ts';
import { announce } from '../polls/announce.ts';
import { advanceProcedures } from './advance.ts';
import { hubFor } from './authors.ts';
import { type LoadedFleet, loadFleet } from './load.ts';
import { moveClusters } from './move.ts';

/** A report that commits just as a rollout is made wakes nothing, so what waits is looked at this often anyway. */
const RECHECK_SECONDS = 600;
const SERVINGS_PER_STEP = 2000;

function hasWork({ servings, rollouts, advances }: Decisions): boolean {
  const changes = rollouts.map(
    ({ change, members, moves }) => Object.keys(change).length + members.length + moves.length,
  );
  return servings.size + advances.length > 0 || changes.some((count) => count > 0);
}

/** False if a report has changed a cluster since it was read, in which case none is stored. */
async function saveServings(hub: Hub, tx: Db, fleet: Fleet, { servings }: Decisions): Promise<boolean> {
  const rows = [...servings].slice(0, SERVINGS_PER_STEP).map(([name, serving]) => ({ name, ...serving }));
  if (rows.length === 0) return true;
  const names = rows.map(({ name }) => name);
  const read = new Map(fleet.clusters.map(({ name, disruption }) => [name, disruption?.revision]));
  if ((await lockClusters(tx, names)).some(({ name, disruption }) => read.get(name) !== disruption?.revision))
    return false;
  await updateRows(tx, clusters, [clusters.name], rows);
  await Promise.all([announce(hub, tx, names), wakeRolloutsOf(tx, names)]);
  return true;
}

async function carryOut(hub: Hub, tx: Db, { fleet, row }: LoadedFleet, decisions: Decisions): Promise<void> {
  const [decision] = decisions.rollouts;
  if (!(await saveServings(hub, tx, fleet, decisions))) return;
  if (decisions.advances.length > 0) return advanceProcedures(hub, tx, decisions.advances);
  if (!decision || !row) return;
  await saveMembers(tx, decision.members);
  await changeRollout(tx, row, decision.change, hubFor(row));
  await noteWaiting(tx, row, decision.waitingFor);
  if (decision.moves.length > 0) await moveClusters(hub, tx, row, decision);
}

/** Under the fleet's exclusive lock. */
export async function decide(hub: Hub, tx: Db, subject: string): Promise<Decisions> {
  const now = hub.now();
  const loaded = await loadFleet(hub, tx, subject, now);
  const decisions = deliver(loaded.fleet, now);
  await carryOut(hub, tx, loaded, decisions);
  return decisions;
}

/** For the write that made a rollout: its first clusters have the change by the time the caller hears of it. */
export async function startWaves(hub: Hub, profile: string): Promise<void> {
  const [rollout] = await listRollouts(hub.store.db, { profile, states: ['running'], limit: 1 });
  if (!rollout) return;
  await withFleetLock(hub, (tx) => decide(hub, tx, rollout.id));
  hub.nudgeRollouts();
}

/** The subjects whose last step on this hub moved as many clusters as it could, so that more are likely to be due. */
const underWay = new WeakMap<Hub, Set<string>>();

async function stepUnderLock(hub: Hub, subject: string): Promise<'more' | 'busy'> {
  const subjects = underWay.get(hub) ?? new Set<string>();
  underWay.set(hub, subjects);
  try {
    const { rollouts } = await hub.store.transaction(async (tx) => {
      await tryLockFleet(tx);
      subjects.delete(subject);
      return decide(hub, tx, subject);
    });
    if (rollouts[0]?.moves.length === MOVES_PER_STEP) subjects.add(subject);
    return 'more';
  } catch (error) {
    if (isLockTaken(error)) return 'busy';
    throw error;
  }
}

/**
 * One bounded transaction, which any hub may run or abandon at any time. Except in the middle of a large wave, it looks
 * first without a lock, and takes one only where there is something to store. `more` leaves the subject due, and so
 * does `busy`.
 */
export async function step(hub: Hub, subject: string): Promise<'idle' | 'more' | 'busy'> {
  if (underWay.get(hub)?.has(subject)) return stepUnderLock(hub, subject);
  const { db } = hub.store;
  const seen = await findWakeups(db, subject);
  const now = hub.now();
  const { fleet, row } = await loadFleet(hub, db, subject, now);
  const decisions = deliver(fleet, now);
  if (hasWork(decisions)) return stepUnderLock(hub, subject);

  const [decision] = decisions.rollouts;
  const waits =
    subject === HELD ? fleet.clusters.some(({ held, procedure }) => held || procedure) : decision !== undefined;
  const recheck = secondsAfter(now.toISOString(), RECHECK_SECONDS);
  // In this order, a hub that dies in between leaves a row too many rather than none.
  if (waits) await wake(db, [subject], decisions.wakeAt && decisions.wakeAt < recheck ? decisions.wakeAt : recheck);
  if (row && decision) await noteWaiting(db, row, decision.waitingFor);
  await deleteWakeups(db, seen);
  return 'idle';
}
