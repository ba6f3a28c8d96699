// Keeps a cluster in the right wave of each open rollout while the cluster itself changes.

import type { Labels } from '../cluster/document.ts';
import type { MemberState } from '../model/constants.ts';
import {
  anyRevisionSelects,
  type Catalog,
  followedRevision,
  openRolloutOf,
  type Pins,
  type StoredProfile,
  selects,
} from '../profiles/catalog.ts';
import type { ClusterSnapshot } from './snapshot.ts';
import type { Member } from './state.ts';
import { missingApprovals, waveFinder } from './waves.ts';

const JUDGED: readonly MemberState[] = ['released', 'passed', 'failed'];

export const CREATED_WITH_CHANGE = {
  state: 'skipped',
  revision: 1,
  message: 'It was created with the change',
} as const;

export interface MembershipChange {
  pins: Pins;
  saved: Member[];
  removed: Member[];
}

export function pendingMember(rolloutId: string, cluster: string, wave: number, fromProfileRevision: number): Member {
  const progress = { state: 'pending', revision: null, backRevision: null, dueAt: null } as const;
  return { rolloutId, cluster, wave, fromProfileRevision, ...progress, message: null, failure: null, postponed: null };
}

/** Whether new labels would give it a revision that is not stable, by a pin from before it left the profile. */
function returnsToPin(profile: StoredProfile, before: { labels: Labels; pins: Pins }, labels: Labels): boolean {
  const pinned = followedRevision(profile, before.pins);
  return (
    pinned > profile.stableRevision && !selects(profile, pinned, before.labels) && selects(profile, pinned, labels)
  );
}

/** An existing cluster never gets a newer profile revision here: it only joins the wave that will bring it. */
export function assignWaves(snapshot: ClusterSnapshot, labels: Labels, catalog: Catalog): MembershipChange {
  const { name, stored, memberships } = snapshot;
  const change: MembershipChange = { pins: { ...stored?.row.pins }, saved: [], removed: [] };
  for (const profile of catalog) {
    const returns = stored !== undefined && returnsToPin(profile, stored.row, labels);
    if (returns) delete change.pins[profile.name];
    const rollout = openRolloutOf(profile);
    if (!rollout) continue;
    const member = memberships.find(({ rolloutId }) => rolloutId === rollout.id);
    if (
      member &&
      member.backRevision === null &&
      JUDGED.includes(member.state) &&
      !anyRevisionSelects(profile, labels)
    ) {
      // It stays a member, so that a rollback still takes its pin back.
      change.saved.push({ ...member, state: 'skipped', message: 'The profile no longer selects it' });
    }
    const rejoins = returns && member?.backRevision === null;
    if (member && member.state !== 'pending' && !rejoins) continue;

    const followed = followedRevision(profile, change.pins);
    if (!selects(profile, followed, labels) && !selects(profile, rollout.profileRevision, labels)) {
      if (member) change.removed.push(member);
      continue;
    }
    const wave = Math.max(waveFinder(rollout.policy)(labels), rollout.currentWave);
    const joiner = pendingMember(rollout.id, name, wave, followed);
    if (stored || rollout.state !== 'running' || wave > rollout.currentWave || missingApprovals(rollout, wave) > 0) {
      change.saved.push(joiner);
      continue;
    }
    // A new cluster has no old config to protect, and may have no agent yet for its wave to wait for.
    change.pins[profile.name] = rollout.profileRevision;
    change.saved.push({ ...joiner, ...CREATED_WITH_CHANGE });
  }
  return change;
}
