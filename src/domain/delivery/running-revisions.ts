// Which revision of a profile its clusters run, by what their agents have reported.

import type { ProfileClusters } from '../model/profiles.ts';
import { type StoredProfile, seenRevision, unsettledRolloutOf } from '../profiles/catalog.ts';
import { goesForward } from './membership.ts';

/** Clusters that stand alike to one profile. Its revision 0 means that they are without it. */
export interface ClustersAlike {
  clusters: number;
  /** The rollouts that they have. */
  had: string[];
  /** The profile's revisions in use that select them. */
  selecting: (number | null)[];
  /** They are served their newest document whole: it is not held back, and no procedure is on the way to it. */
  isServed: boolean;
  /** They have also reported that as applied. */
  isCurrent: boolean;
  /** Unless `isCurrent`: the profile's revision in what they have applied, where that is known. */
  applied: number | null;
  /** Unless `isServed`: the one in what they are served. */
  served: number | null;
  /** Their state in the profile's newest rollout, if they are in it. */
  member: string | null;
}

/** Null where it is not known. `coming` is the one that they get next, if nobody steps in. */
function revisionsOf(
  profile: StoredProfile,
  alike: ClustersAlike,
): Record<'runs' | 'served' | 'coming', number | null> {
  const ifSelected = (revision: number): number => (alike.selecting.includes(revision) ? revision : 0);
  const seen = ifSelected(seenRevision(profile, alike.had));
  const rollout = unsettledRolloutOf(profile);
  const isBack =
    rollout && (rollout.state === 'rolling-back' || (rollout.state === 'paused' && rollout.resumesBackward));
  const isNext = rollout && goesForward(rollout) && alike.member === 'pending';
  return {
    runs: alike.isCurrent ? seen : alike.applied,
    served: alike.isServed ? seen : alike.served,
    coming: isBack ? ifSelected(profile.stableRevision) : isNext ? ifSelected(profile.revision) : seen,
  };
}

/** These count even when they are without the profile. A rollout of several profiles has the others' clusters too. */
function isConcerned({ rollout }: StoredProfile, { selecting, member }: ClustersAlike): boolean {
  const isOwn = Object.keys(rollout?.profiles ?? {}).length === 1;
  return selecting.some(Boolean) || (isOwn && member !== null);
}

export function clustersByRevision(profile: StoredProfile, groups: readonly ClustersAlike[]): ProfileClusters {
  const rows = new Map<number, ProfileClusters['revisions'][number]>();
  let unknown = 0;
  for (const alike of groups) {
    const { runs, served, coming } = revisionsOf(profile, alike);
    if (!runs && !served && !coming && !isConcerned(profile, alike)) continue;
    const add = (revision: number, column: 'running' | 'served' | 'waiting'): void => {
      const row = rows.get(revision) ?? { revision, running: 0, served: 0, waiting: 0 };
      rows.set(revision, { ...row, [column]: row[column] + alike.clusters });
    };
    if (runs === null) unknown += alike.clusters;
    else add(runs, 'running');
    if (served !== null && served !== runs) add(served, 'served');
    if (coming !== null && coming !== served) add(coming, 'waiting');
  }
  return { revisions: [...rows.values()].sort((a, b) => b.revision - a.revision), unknown };
}
