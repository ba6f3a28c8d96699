// Puts, deletes and rolls back profiles. A rollback here is a new change: it returns one profile to an earlier
// revision, or is an *undo*, the inverse of a whole completed rollout. hub/rollouts takes back a rollout that has not
// completed.

import type { DeletedProfile, Preview, ProfileSpec, RolledBackProfile, Rollout } from '../../contract/index.ts';
import {
  type ClusterChange,
  type Precondition,
  type ProfileChange,
  rolledBackTo,
} from '../../domain/changes/change.ts';
import { PreviewBuilder } from '../../domain/changes/summary.ts';
import {
  type Catalog,
  isRolloutAbandoned,
  policyOf,
  type StoredProfile,
  specsInUse,
} from '../../domain/profiles/catalog.ts';
import { listPolicies } from '../../store/delivery.ts';
import { approvalsAskedFor, WAS_MOVED } from '../../store/member-summary.ts';
import { listEdits } from '../../store/members.ts';
import { findProfileRevision, listProfiles } from '../../store/profiles.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { authorise, type Caller } from '../access/caller.ts';
import type { ChangeSet } from '../changes/change-set.ts';
import { refuseUnapproved, THROUGH_A_PLAN } from '../changes/policies.ts';
import { coversProfile, type PlannedProfile } from '../changes/profiles.ts';
import { checkPrecondition } from '../changes/request.ts';
import { submitChanges } from '../changes/submit.ts';
import { describeFailure, HubError, notFound } from '../core/error.ts';
import type { DryRunMode, Hub } from '../core/hub.ts';
import { runFirstStep } from '../delivery/step.ts';
import { noRevision, profileStatus, visibleRevisions } from './read.ts';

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

/**
 * Takes the first step of rollouts that have just been committed, so that the reply can show it. The write has succeeded
 * by now, so a failure is only logged. The rollout is still due, and delivery takes the step later.
 */
export async function startRollouts(hub: Hub, ids: Iterable<string>): Promise<void> {
  for (const id of ids) {
    await runFirstStep(hub, id).catch((error) => {
      hub.log.warn({ rollout: id, ...describeFailure(error) }, 'the first step of a rollout failed');
    });
  }
}

/** Writes a set whose first change is a profile's, and describes the outcome for that profile. */
async function submitProfile(hub: Hub, set: ChangeSet): Promise<WrittenProfile> {
  const { dryRun = false } = set;
  const { profiles, summary, rolloutsToStart } = await submitChanges(hub, set);
  const { before, after, diff } = profiles[0] as PlannedProfile;
  const { name, revision } = after;
  const changed = profiles.some((profile) => profile.before !== profile.after) || summary.clusters.length > 0;

  let stored = before;
  if (changed && !dryRun) {
    await startRollouts(hub, rolloutsToStart);
    hub.nudgeRollouts();
    stored = (await listProfiles(hub.store.db)).find((profile) => profile.name === name);
  }
  const outcome = { name, status: profileStatus(stored), dryRun, changed, diff, ...summary };
  return { created: specsInUse(before).length === 0, revision, outcome };
}

export function writeProfile(hub: Hub, { caller, spec, dryRun, ...request }: ProfileWrite): Promise<WrittenProfile> {
  const change: ProfileChange = {
    kind: 'Profile',
    ...request,
    // A direct delete starts again even if an earlier deletion was aborted. A plan's prune does not.
    ...(spec ? { action: 'put', spec } : { action: 'delete', restart: true }),
  };
  return submitProfile(hub, { caller, changes: [change], dryRun });
}

type RollbackRequest = Omit<ProfileWrite, 'spec'> & Pick<ChangeSet, 'hidesVars' | 'checksApproval'>;
type ProfileRollback = ProfileChange & { rollbackTo: number };

function profileNamed(catalog: Catalog, caller: Caller, name: string): StoredProfile {
  const profile = catalog.find((each) => each.name === name);
  if (!profile || !coversProfile(caller, profile)) throw notFound('profile', name);
  return profile;
}

/**
 * The change that returns to the revision `asked`, or by default to the last stable one before the newest. Revision 0
 * is the time before the profile existed.
 */
async function rollbackOf(hub: Hub, caller: Caller, profile: StoredProfile, asked?: number): Promise<ProfileRollback> {
  const { name, revision, stableRevision } = profile;
  const rows = await visibleRevisions(hub, caller, name);
  const to = asked ?? (stableRevision < revision ? stableRevision : rows[0]?.replaces);
  if (typeof to !== 'number') {
    throw new HubError('conflict', `The hub has no earlier revision of profile ${name}. Put the one you want`);
  }
  if (to > 0 && !rows.some((row) => row.revision === to)) throw noRevision(name, to);
  const earlier = to > 0 ? await findProfileRevision(hub.store.db, name, to) : null;
  const change = {
    kind: 'Profile',
    name,
    rollbackTo: to,
    basedOn: revision,
    restart: isRolloutAbandoned(profile),
  } as const;
  // The rollback keeps today's waves, and not those of the earlier revision.
  if (!earlier) return { ...change, action: 'delete' };
  return { ...change, action: 'put', spec: { ...earlier, rollout: policyOf(profile) ?? earlier.rollout } };
}

/** The changes that undo the rest of the profile's newest rollout: its other profiles, and its edits of clusters. */
async function restOfUndo(
  hub: Hub,
  caller: Caller,
  { name, rollout }: StoredProfile,
  catalog: Catalog,
): Promise<(ProfileRollback | ClusterChange)[]> {
  if (!rollout) return [];
  const changes: (ProfileRollback | ClusterChange)[] = [];
  for (const [other, revision] of Object.entries(rollout.profiles).filter(([other]) => other !== name)) {
    const profile = profileNamed(catalog, caller, other);
    if (profile.revision !== revision) {
      const cause = `Profile ${other} has changed since rollout ${rollout.id}, which it was part of`;
      throw new HubError('conflict', `${cause}. Roll each profile back to the revision that you want`);
    }
    const change = await rollbackOf(hub, caller, profile);
    if (change.action === 'put' || profile.specs[revision]) changes.push(change);
  }
  const edited = await listEdits(hub.store.db, rollout.id);
  return [...changes, ...edited.map((cluster) => ({ kind: 'Cluster', action: 'revert', ...cluster }) as const)];
}

/** If the profile's newest rollout is an undo, gives the revision that it returned to and the one that it took back. */
async function undoOf(
  hub: Hub,
  caller: Caller,
  { name, rollout }: StoredProfile,
): Promise<{ to: number; undone: number } | undefined> {
  const rows = rollout?.isUndo ? await visibleRevisions(hub, caller, name) : [];
  const returns = rows.filter(
    ({ revision, cause }) => revision > (rows[0]?.replaces ?? 0) && rolledBackTo(cause) !== undefined,
  );
  const [to, first] = [rolledBackTo(returns[0]?.cause), returns.at(-1)];
  return to === undefined || !first ? undefined : { to, undone: first.revision - 1 };
}

async function rollBackOnce(hub: Hub, request: RollbackRequest, asked?: number): Promise<RolledBackProfile> {
  const { caller, name, dryRun = false } = request;
  const catalog = await listProfiles(hub.store.db);
  const profile = profileNamed(catalog, caller, name);
  const done = asked === undefined ? await undoOf(hub, caller, profile) : undefined;
  if (done && !isRolloutAbandoned(profile)) {
    const { revision } = profile;
    checkPrecondition(request, specsInUse(profile).length > 0 ? revision : undefined);
    const nothing = { dryRun, changed: false, diff: [], ...new PreviewBuilder().summary() };
    return { ...nothing, name, revision, to: done.to, status: profileStatus(profile) };
  }
  const { ifMatch, ifNoneMatch } = request;
  const change = { ...(await rollbackOf(hub, caller, profile, asked ?? done?.to)), ifMatch, ifNoneMatch };
  const others = asked === undefined && !done ? await restOfUndo(hub, caller, profile, catalog) : [];
  const { revision, outcome } = await submitProfile(hub, {
    caller,
    dryRun,
    hidesVars: request.hidesVars,
    checksApproval: request.checksApproval,
    changes: [change, ...others],
    wavesOf: others.length > 0 ? profile.rollout?.profile : undefined,
  });
  return { ...outcome, revision, to: change.rollbackTo };
}

/**
 * With `asked`, makes a new revision from that one. Without, undoes the profile's newest rollout. If that is an undo
 * already, nothing happens, unless it was aborted: then it starts again.
 */
export async function rollBackProfile(hub: Hub, request: RollbackRequest, asked?: number): Promise<RolledBackProfile> {
  authorise(request.caller, 'rollBackProfile');
  return rollBackOnce(hub, request, asked).catch(async (error) => {
    // Of two people who roll back at the same moment, the second finds it done.
    const { caller, name } = request;
    const wasOvertaken = error instanceof HubError && error.code === 'precondition-failed' && asked === undefined;
    const isDone =
      wasOvertaken && (await undoOf(hub, caller, profileNamed(await listProfiles(hub.store.db), caller, name)));
    if (!isDone) throw error;
    return rollBackOnce(hub, request);
  });
}

/** The id of the undo of a completed rollout, unless the undo was aborted or the profile has changed since. */
export async function findUndo(
  hub: Hub,
  caller: Caller,
  { id, profile: name, profileRevision: revision }: Rollout,
): Promise<string | undefined> {
  const profile = (await listProfiles(hub.store.db)).find((each) => each.name === name);
  if (!profile || !coversProfile(caller, profile) || profile.rollout?.id === id || isRolloutAbandoned(profile))
    return undefined;
  return (await undoOf(hub, caller, profile))?.undone === revision ? profile.rollout?.id : undefined;
}

/** Rolls a completed rollout back by writing its undo, and gives that rollout's id. */
export async function undoRollout(
  hub: Hub,
  caller: Caller,
  { id, profile: name, profiles }: RolloutRow,
  dryRun?: DryRunMode,
): Promise<{ undo?: string; preview?: Preview }> {
  const { db } = hub.store;
  const profile = profileNamed(await listProfiles(db), caller, name);
  if (profile.rollout?.id !== id && (await undoOf(hub, caller, profile))?.undone !== profiles[name]) {
    const cause = `Profile ${name} has changed since rollout ${id}`;
    throw new HubError('conflict', `${cause}. Roll the profile back to the revision that you want`);
  }
  if (dryRun === 'check') {
    const policy = await approvalsAskedFor(db, id, WAS_MOVED, await listPolicies(db));
    refuseUnapproved(caller, policy, 'take a completed rollout back', THROUGH_A_PLAN);
    return {};
  }
  const result = await rollBackProfile(hub, { name, caller, dryRun, hidesVars: true, checksApproval: true });
  const { status, name: _, revision, to, changed, diff, dryRun: __, ...preview } = result;
  return { undo: status.rollout?.id, preview };
}
