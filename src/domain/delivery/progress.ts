// How far a change has come, as people are shown it: a rollout's counts for the CLI and the web page, and how many
// clusters run each revision of a profile.
import type { ProfileClusters } from '../model/profiles.ts';
import { type StoredProfile, seenRevision, unsettledRolloutOf } from '../profiles/catalog.ts';
import { goesForward } from './summary.ts';

interface Wave<State extends string> {
  counts: Record<State, number>;
}

/** The number of clusters in these waves, or of those among them in one of `states`. */
export function countOf<State extends string>(waves: Wave<State>[], ...states: NoInfer<State>[]): number {
  return waves
    .flatMap(({ counts }) => (states.length > 0 ? states.map((state) => counts[state]) : Object.values<number>(counts)))
    .reduce((sum, count) => sum + count, 0);
}

interface GoneBack {
  clusters: number;
  reported: number;
}

/** Sums up how many clusters have gone back. Undefined unless these are waves of a rollback or an undo. */
export function goneBackIn(waves: readonly { rollback: GoneBack | null }[]): GoneBack | undefined {
  const counts = waves.flatMap(({ rollback }) => rollback ?? []);
  const sum = (key: keyof GoneBack): number => counts.reduce((total, each) => total + each[key], 0);
  return counts.length > 0 ? { clusters: sum('clusters'), reported: sum('reported') } : undefined;
}

/** To a person, a rollout that goes back and an undo are the same thing. */
export const isRollback = ({ direction, undo }: { direction: string; undo: boolean }): boolean =>
  direction === 'back' || undo;

/** The last wave takes the clusters that match no other, and is left out while there are none. */
export function shownWaves<Each extends Wave<string>>({ waves }: { waves: Each[] }): Each[] {
  return waves.length > 1 && countOf(waves.slice(-1)) === 0 ? waves.slice(0, -1) : waves;
}

/** A rollout's profiles, starting with the one whose waves it follows. */
export function profilesInOrder({ profile, profiles }: { profile: string; profiles: readonly string[] }): string[] {
  return [...new Set([profile, ...profiles])];
}

/** Whether a warning only repeats a wait. The hub reports the default limit on reboots as both. */
export function repeatsWait({ message }: { message: string }, waiting: readonly { message?: string }[]): boolean {
  return waiting.some((wait) => wait.message && message.startsWith(wait.message));
}

/** Clusters that are alike with respect to one profile. Revision 0 of the profile means that they do not have it. */
export interface ClusterGroup {
  clusters: number;
  /** The rollouts that they have. */
  had: string[];
  /** The profile's revisions in use that select them. */
  selecting: (number | null)[];
  /** Their newest revision is served, and they are in no procedure. */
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

/** The profile's revision that the group runs, is served, and gets next if nobody steps in. Null is unknown. */
function revisionsOf(profile: StoredProfile, alike: ClusterGroup): Record<'runs' | 'served' | 'coming', number | null> {
  const ifSelected = (revision: number): number => (alike.selecting.includes(revision) ? revision : 0);
  const seen = ifSelected(seenRevision(profile, alike.had));
  const rollout = unsettledRolloutOf(profile);
  const isBack = rollout?.state === 'rolling-back' || (rollout?.state === 'paused' && rollout.resumesBackward);
  const isNext = rollout && goesForward(rollout) && alike.member === 'pending';
  return {
    runs: alike.isCurrent ? seen : alike.applied,
    served: alike.isServed ? seen : alike.served,
    coming: isBack ? ifSelected(profile.stableRevision) : isNext ? ifSelected(profile.revision) : seen,
  };
}

/**
 * Whether to count clusters that do not have the profile. A rollout of several profiles has members that it never
 * selected.
 */
function isConcerned({ rollout }: StoredProfile, { selecting, member }: ClusterGroup): boolean {
  const isOwn = Object.keys(rollout?.profiles ?? {}).length === 1;
  return selecting.some(Boolean) || (isOwn && member !== null);
}

export function clustersByRevision(profile: StoredProfile, groups: readonly ClusterGroup[]): ProfileClusters {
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
