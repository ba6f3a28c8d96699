import { OPEN_ROLLOUT_STATES, type Rollout, type RolloutState } from '../../domain/resources.ts';
import { reopenMembers, skipFailedMembers } from '../../store/members.ts';
import { lockFleet } from '../../store/profiles.ts';
import { updateRollout } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import type { RolloutRow } from '../../store/tables.ts';
import type { Caller } from '../caller.ts';
import { HubError } from '../error.ts';
import type { Hub } from '../hub.ts';
import { findRollout, getRollout } from './read.ts';
import { transition } from './transition.ts';

interface Command {
  state: RolloutState;
  reason: string | null;
  before?(tx: Db): Promise<void>;
}

/** Asking for the state that a rollout is in already changes nothing. */
async function command(
  hub: Hub,
  caller: Caller,
  id: string,
  choose: (rollout: RolloutRow) => Command,
): Promise<Rollout> {
  await hub.store.transaction(async (tx) => {
    await lockFleet(tx, 'alone');
    const rollout = await findRollout(tx, caller, id);
    const { state, reason, before } = choose(rollout);
    if (rollout.state === state) return;
    if (!OPEN_ROLLOUT_STATES.includes(rollout.state)) {
      const wayOut = 'Change the profile, or put it again with ?restart=true (apply --restart)';
      throw new HubError('conflict', `Rollout ${id} has ended: it is ${rollout.state}. ${wayOut}`);
    }
    await before?.(tx);
    if ([state, rollout.state].includes('rolling-back')) await updateRollout(tx, id, { resumesBackward: true });
    await transition(tx, rollout, state, caller, reason);
  });
  hub.nudgeRollouts();
  return getRollout(hub, caller, id);
}

export function pauseRollout(hub: Hub, caller: Caller, id: string): Promise<Rollout> {
  return command(hub, caller, id, () => ({ state: 'paused', reason: `Paused by ${caller.name}` }));
}

/** Failed clusters are judged again with a new deadline, unless `skipFailed` accepts them as they are. */
export function resumeRollout(hub: Hub, caller: Caller, id: string, skipFailed: boolean): Promise<Rollout> {
  return command(hub, caller, id, ({ state, resumesBackward, policy }) => {
    if (resumesBackward || state === 'rolling-back')
      return { state: 'rolling-back', reason: `Rollback resumed by ${caller.name}` };
    async function before(tx: Db): Promise<void> {
      if (skipFailed) await skipFailedMembers(tx, id);
      await reopenMembers(tx, id, policy?.deadlineSeconds ?? 0);
    }
    return { state: 'running', reason: null, before };
  });
}

/** Every cluster keeps what it has, unless `rollback` asks for the moved ones to go back. */
export function abortRollout(hub: Hub, caller: Caller, id: string, rollback: boolean): Promise<Rollout> {
  return command(hub, caller, id, () => ({
    state: rollback ? 'rolling-back' : 'aborted',
    reason: `Aborted by ${caller.name}`,
  }));
}
