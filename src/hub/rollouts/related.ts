// Which of the things that a rollout names its reader may open. Since it began, a profile or a cluster may have moved
// beyond the reader's selector, and an old revision may have been pruned.
import type { Rollout } from '../../contract/index.ts';
import { listMembersBeyond } from '../../store/members.ts';
import { authorise } from '../access/actions.ts';
import type { Caller } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { findVisibleRevisions } from '../profiles/history.ts';
import { getRolloutStandings, getRollouts, type RolloutStanding } from './read.ts';

export interface Related {
  /** The one that took over, or else the newest of a completed rollout's profile. */
  newer: RolloutStanding | undefined;
  profiles: string[];
  /** Its `profileRevision` is still stored, and within the selector. */
  hasRevision: boolean;
  /** The members that the reader may not open. */
  hidden: Set<string>;
}

/** `rollout` is as the same caller has read it. */
export async function getRelated(hub: Hub, caller: Caller, rollout: Rollout): Promise<Related> {
  authorise(caller, 'getRollout');
  const { db } = hub.store;
  const { id, profile, profileRevision, supersededBy, state } = rollout;
  const isLimited = caller.scope.length > 0;
  async function findNewer(): Promise<RolloutStanding | undefined> {
    if (supersededBy) return (await getRolloutStandings(hub, caller, [supersededBy])).get(supersededBy);
    const [newest] = state === 'completed' ? (await getRollouts(hub, caller, { profile, limit: 1 })).items : [];
    return newest?.id === id ? undefined : newest;
  }
  const own = await findVisibleRevisions(db, caller, profile);
  const profiles = own.length > 0 ? [profile] : [];
  for (const other of rollout.profiles.filter((name) => name !== profile)) {
    if (!isLimited || (await findVisibleRevisions(db, caller, other)).length > 0) profiles.push(other);
  }
  return {
    newer: await findNewer(),
    profiles,
    hasRevision: own.some(({ revision }) => revision === profileRevision),
    hidden: new Set(isLimited ? await listMembersBeyond(db, id, caller.scope) : []),
  };
}
