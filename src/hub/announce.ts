import { notifyChanged } from '../store/polls.ts';
import type { Db } from '../store/store.ts';
import type { Hub } from './hub.ts';

/** Wakes these clusters' held polls on every hub once `tx` commits. Hyperdrive carries no notifications. */
export async function announce(hub: Hub, tx: Db, names: readonly string[]): Promise<void> {
  if (hub.heldPolls) await notifyChanged(tx, names);
}
