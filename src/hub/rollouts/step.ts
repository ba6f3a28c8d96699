import type { MemberState } from '../../domain/resources.ts';
import { countMembers, judgeMembers, listMembers, type MemberCount } from '../../store/members.ts';
import { lockFleet } from '../../store/profiles.ts';
import { listRollouts, updateRollout } from '../../store/rollouts.ts';
import { asStoreError } from '../../store/store.ts';
import { HUB_AUTHOR } from '../audit.ts';
import { describeFailure } from '../error.ts';
import type { Hub } from '../hub.ts';
import { loadCatalog } from '../profiles/catalog.ts';
import { CLUSTERS_PER_BATCH } from '../profiles/move.ts';
import { release, revert, type Step } from './release.ts';
import { transition } from './transition.ts';

/** An idle agent owes no contact within this long, so the end of a soak cannot ask for any. */
const POLL_INTERVAL_SECONDS = 30;
const MAX_ROLLOUTS = 1000;

function total(counts: readonly MemberCount[], state: MemberState, wave?: number): number {
  return counts
    .filter((count) => count.state === state && (wave === undefined || count.wave === wave))
    .reduce((sum, { clusters }) => sum + clusters, 0);
}

async function describeFailures({ tx, rollout }: Step, failed: number): Promise<string> {
  const [first] = await listMembers(tx, rollout.id, { state: 'failed', limit: 1 });
  return `${failed === 1 ? '1 cluster' : `${failed} clusters`} failed (${first?.cluster}: ${first?.message})`;
}

async function stepForward(step: Step): Promise<boolean> {
  const { hub, tx, rollout, policy } = step;
  await judgeMembers(tx, rollout.id, rollout.currentWave, {
    soakSeconds: policy.soakSeconds,
    heardAfterSeconds: policy.soakSeconds - POLL_INTERVAL_SECONDS,
    silentAfterSeconds: hub.settings.silentAfterSeconds,
  });
  const counts = await countMembers(tx, [rollout.id]);
  const failed = total(counts, 'failed');
  if (failed > policy.maxFailures) {
    const reason = `${await describeFailures(step, failed)}, and maxFailures is ${policy.maxFailures}`;
    await transition(tx, rollout, policy.onFailure === 'rollback' ? 'rolling-back' : 'paused', HUB_AUTHOR, reason);
    return policy.onFailure === 'rollback';
  }

  const unfinished = counts.filter(({ state }) => state === 'pending' || state === 'released');
  const wave = Math.min(...unfinished.map((count) => count.wave));
  const { currentWave } = rollout;
  if (wave > currentWave && total(counts, 'failed', currentWave) > 0 && total(counts, 'passed', currentWave) === 0) {
    const reason = `${await describeFailures(step, failed)}, and none of its wave passed`;
    await transition(tx, rollout, 'paused', HUB_AUTHOR, reason);
    return false;
  }
  if (unfinished.length === 0) {
    // Completing would lay the change under its next edit, and have that refused.
    const [refusing] = await listMembers(tx, rollout.id, { state: 'failed', unmoved: true, limit: 1 });
    if (refusing) await transition(tx, rollout, 'paused', HUB_AUTHOR, `${refusing.cluster}: ${refusing.message}`);
    else await transition(tx, rollout, 'completed', HUB_AUTHOR);
    return false;
  }
  if (wave !== currentWave) await updateRollout(tx, rollout.id, { currentWave: wave });

  const room = (policy.waves[wave]?.maxConcurrent ?? Number.POSITIVE_INFINITY) - total(counts, 'released', wave);
  const limit = Math.min(room, CLUSTERS_PER_BATCH);
  const batch = limit > 0 ? await listMembers(tx, rollout.id, { wave, state: 'pending', due: true, limit }) : [];
  if (batch.length > 0) await release(step, batch);
  return batch.length > 0;
}

async function stepBack(step: Step): Promise<boolean> {
  const { tx, rollout } = step;
  const batch = await listMembers(tx, rollout.id, { moved: true, limit: CLUSTERS_PER_BATCH });
  if (batch.length === 0) {
    await transition(tx, rollout, 'rolled-back', HUB_AUTHOR, rollout.reason);
    return false;
  }
  const obstacle = await revert(step, batch);
  if (obstacle) await transition(tx, rollout, 'paused', HUB_AUTHOR, `${rollout.reason}. ${obstacle}`);
  return !obstacle;
}

/** One bounded transaction, which any hub may run or abandon at any time. True if another step may find work. */
export function stepRollout(hub: Hub, profileName: string): Promise<boolean> {
  return hub.store.transaction(async (tx) => {
    await lockFleet(tx, 'alone');
    const catalog = await loadCatalog(tx);
    const profile = catalog.find(({ name }) => name === profileName);
    const rollout = profile?.rollout;
    if (!profile || !rollout?.policy) return false;
    const step = { hub, tx, catalog, profile, rollout, policy: rollout.policy };
    if (rollout.state === 'rolling-back') return stepBack(step);
    return rollout.state === 'running' && stepForward(step);
  });
}

/** One rollout's fault must not hold up the others. */
async function stepAlone(hub: Hub, profile: string): Promise<boolean> {
  try {
    return await stepRollout(hub, profile);
  } catch (error) {
    if (asStoreError(error)?.isOutage) throw error;
    hub.log.error({ profile, ...describeFailure(error) }, 'rollout step failed');
    return false;
  }
}

/** Gives each moving rollout up to `rounds` steps. True if work is left. */
export async function advanceRollouts(hub: Hub, rounds: number): Promise<boolean> {
  const moving = await listRollouts(hub.store.db, { states: ['running', 'rolling-back'], limit: MAX_ROLLOUTS });
  let profiles = moving.map(({ profile }) => profile);
  for (let round = 0; round < rounds && profiles.length > 0; round++) {
    const unfinished: string[] = [];
    for (const profile of profiles) if (await stepAlone(hub, profile)) unfinished.push(profile);
    profiles = unfinished;
  }
  return profiles.length > 0;
}
