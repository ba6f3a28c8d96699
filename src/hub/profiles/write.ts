import type { DeletedProfile, ProfileSpec } from '../../contract/index.ts';
import type { Precondition, ProfileChange } from '../../domain/changes/change.ts';
import { liveSpecs } from '../../domain/profiles/catalog.ts';
import { listProfiles } from '../../store/profiles.ts';
import type { Caller } from '../access/caller.ts';
import type { PlannedProfile } from '../changes/profiles.ts';
import type { ChangeSet } from '../changes/set-clusters.ts';
import { submitChanges } from '../changes/submit.ts';
import type { Hub } from '../core/hub.ts';
import { startWaves } from '../delivery/step.ts';
import { profileStatus } from './read.ts';

export interface ProfileWrite extends Precondition {
  name: string;
  caller: Caller;
  /** Null deletes the profile. */
  spec: ProfileSpec | null;
  dryRun?: boolean;
  restart?: boolean;
}

interface WrittenProfile {
  created: boolean;
  revision: number;
  outcome: DeletedProfile;
}

/** For a set whose first change is that of a profile, which the outcome is about. */
export async function submitProfile(hub: Hub, set: ChangeSet): Promise<WrittenProfile> {
  const { dryRun = false } = set;
  const { profiles, summary, started } = await submitChanges(hub, set);
  const { before, after, diff } = profiles[0] as PlannedProfile;
  const { name, revision } = after;
  const changed = profiles.some((profile) => profile.before !== profile.after) || summary.clusters.length > 0;

  let stored = before;
  if (changed && !dryRun) {
    for (const id of started) await startWaves(hub, id);
    hub.nudgeRollouts();
    stored = (await listProfiles(hub.store.db)).find((profile) => profile.name === name);
  }
  const outcome = { name, status: profileStatus(stored), dryRun, changed, diff, ...summary };
  return { created: liveSpecs(before).length === 0, revision, outcome };
}

export function writeProfile(hub: Hub, { caller, spec, dryRun, ...request }: ProfileWrite): Promise<WrittenProfile> {
  const change: ProfileChange = {
    kind: 'Profile',
    ...request,
    // Someone who names the profile means to delete it, even if an earlier deletion was stopped. A prune names none.
    ...(spec ? { action: 'put', spec } : { action: 'delete', restart: true }),
  };
  return submitProfile(hub, { caller, changes: [change], dryRun });
}
