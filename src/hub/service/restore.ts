import { afterRestore } from '../../domain/delivery/uptime.ts';
import { forgetContacts, saveUptime } from '../../store/delivery.ts';
import { listRollouts } from '../../store/rollouts.ts';
import type { Db } from '../../store/store.ts';
import { HUB_AUTHOR } from '../audit/audit.ts';
import { changeRollout } from '../changes/rollouts.ts';

const REASON = 'The hub was restored, and may have lost a pause or an abort. Check the rollout, and resume it';

/** A backup lacks whatever people and agents did after it, so nothing goes on by itself. */
export async function settleRestore(tx: Db, now: Date): Promise<void> {
  await saveUptime(tx, afterRestore(now));
  await forgetContacts(tx);
  for (const rollout of await listRollouts(tx, { states: ['running', 'rolling-back'], limit: 2 ** 31 - 1 })) {
    const resumesBackward = rollout.state === 'rolling-back';
    await changeRollout(tx, rollout, { state: 'paused', reason: REASON, resumesBackward }, HUB_AUTHOR);
  }
}
