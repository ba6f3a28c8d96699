// Going back by a new change: to an earlier revision of one profile, or by the inverse of a whole rollout.
import type { Preview, RolledBackProfile, Rollout } from '../../contract/index.ts';
import { type ClusterChange, type ProfileChange, rolledBackTo } from '../../domain/changes/change.ts';
import { PlanBuilder } from '../../domain/changes/summary.ts';
import { type Catalog, fellShort, liveSpecs, policyOf, type StoredProfile } from '../../domain/profiles/catalog.ts';
import { listEdits } from '../../store/members.ts';
import { listPolicies } from '../../store/policies.ts';
import { findProfileRevision, listProfiles } from '../../store/profiles.ts';
import type { RolloutRow } from '../../store/tables/rollouts.ts';
import { approvalsAskedFor, WAS_MOVED } from '../../store/tally.ts';
import { authorise } from '../access/actions.ts';
import type { Caller } from '../access/caller.ts';
import { refuseUnapproved, THROUGH_A_PLAN } from '../changes/enforce.ts';
import { checkPrecondition } from '../changes/precondition.ts';
import { coversProfile } from '../changes/profiles.ts';
import type { ChangeSet } from '../changes/set-clusters.ts';
import { HubError, notFound } from '../core/error.ts';
import type { DryRun, Hub } from '../core/hub.ts';
import { noRevision, visibleRevisions } from './history.ts';
import { profileStatus } from './read.ts';
import { type ProfileWrite, submitProfile } from './write.ts';

type Request = Omit<ProfileWrite, 'spec'> & Pick<ChangeSet, 'isShared' | 'needsApproval'>;
type Return = ProfileChange & { rollbackTo: number };

function profileNamed(catalog: Catalog, caller: Caller, name: string): StoredProfile {
  const profile = catalog.find((each) => each.name === name);
  if (!profile || !coversProfile(caller, profile)) throw notFound('profile', name);
  return profile;
}

/** By default it returns to the revision that was stable before the newest. Revision 0 is the time before the profile. */
async function returnOf(hub: Hub, caller: Caller, profile: StoredProfile, asked?: number): Promise<Return> {
  const { name, revision, stableRevision } = profile;
  const rows = await visibleRevisions(hub, caller, name);
  const to = asked ?? (stableRevision < revision ? stableRevision : rows[0]?.replaces);
  if (typeof to !== 'number') {
    throw new HubError('conflict', `The hub has no earlier revision of profile ${name}. Put the one you want`);
  }
  if (to > 0 && !rows.some((row) => row.revision === to)) throw noRevision(name, to);
  const earlier = to > 0 ? await findProfileRevision(hub.store.db, name, to) : null;
  const change = { kind: 'Profile', name, rollbackTo: to, basedOn: revision, restart: fellShort(profile) } as const;
  // Going back must not do away with the waves that pace changes now.
  if (!earlier) return { ...change, action: 'delete' };
  return { ...change, action: 'put', spec: { ...earlier, rollout: policyOf(profile) ?? earlier.rollout } };
}

/** The rest of the profile's newest rollout: its other profiles, and its edits of clusters. */
async function restOfInverse(
  hub: Hub,
  caller: Caller,
  { name, rollout }: StoredProfile,
  catalog: Catalog,
): Promise<(Return | ClusterChange)[]> {
  if (!rollout) return [];
  const changes: (Return | ClusterChange)[] = [];
  for (const [other, revision] of Object.entries(rollout.profiles).filter(([other]) => other !== name)) {
    const profile = profileNamed(catalog, caller, other);
    if (profile.revision !== revision) {
      const wayOut = 'Roll each profile back to the revision that you want';
      throw new HubError(
        'conflict',
        `Profile ${other} has changed since rollout ${rollout.id}, which it was part of. ${wayOut}`,
      );
    }
    const change = await returnOf(hub, caller, profile);
    if (change.action === 'put' || profile.specs[revision]) changes.push(change);
  }
  const edited = await listEdits(hub.store.db, rollout.id);
  return [...changes, ...edited.map((cluster) => ({ kind: 'Cluster', action: 'revert', ...cluster }) as const)];
}

/** Where the profile's newest rollout is an undo: the revision that it returned to, and the one that it took back. */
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

async function rollBackOnce(hub: Hub, request: Request, asked?: number): Promise<RolledBackProfile> {
  const { caller, name, dryRun = false } = request;
  const catalog = await listProfiles(hub.store.db);
  const profile = profileNamed(catalog, caller, name);
  const done = asked === undefined ? await undoOf(hub, caller, profile) : undefined;
  if (done && !fellShort(profile)) {
    const { revision } = profile;
    checkPrecondition(request, liveSpecs(profile).length > 0 ? revision : undefined);
    const nothing = { dryRun, changed: false, diff: [], ...new PlanBuilder().summary() };
    return { ...nothing, name, revision, to: done.to, status: profileStatus(profile) };
  }
  const { ifMatch, ifNoneMatch } = request;
  const change = { ...(await returnOf(hub, caller, profile, asked ?? done?.to)), ifMatch, ifNoneMatch };
  const others = asked === undefined && !done ? await restOfInverse(hub, caller, profile, catalog) : [];
  const { revision, outcome } = await submitProfile(hub, {
    caller,
    dryRun,
    isShared: request.isShared,
    needsApproval: request.needsApproval,
    changes: [change, ...others],
    wavesOf: others.length > 0 ? profile.rollout?.profile : undefined,
  });
  return { ...outcome, revision, to: change.rollbackTo };
}

/**
 * With `asked`, it makes a new revision from that one. Without, it writes the inverse of the profile's newest rollout,
 * and does nothing if that is an undo already, unless that was aborted: then it starts again.
 */
export async function rollBackProfile(hub: Hub, request: Request, asked?: number): Promise<RolledBackProfile> {
  authorise(request.caller, 'rollBackProfile');
  return rollBackOnce(hub, request, asked).catch(async (error) => {
    // Of two people who roll back at the same moment, the second finds it done.
    const { caller, name } = request;
    const lostRace = error instanceof HubError && error.code === 'precondition-failed' && asked === undefined;
    const isDone =
      lostRace && (await undoOf(hub, caller, profileNamed(await listProfiles(hub.store.db), caller, name)));
    if (!isDone) throw error;
    return rollBackOnce(hub, request);
  });
}

/** The rollout that takes this completed one back, unless that was aborted or the profile has changed since. */
export async function findUndo(
  hub: Hub,
  caller: Caller,
  { id, profile: name, profileRevision: revision }: Rollout,
): Promise<string | undefined> {
  const profile = (await listProfiles(hub.store.db)).find((each) => each.name === name);
  if (!profile || !coversProfile(caller, profile) || profile.rollout?.id === id || fellShort(profile)) return undefined;
  return (await undoOf(hub, caller, profile))?.undone === revision ? profile.rollout?.id : undefined;
}

/** For a completed rollout. `undo` is the rollout that takes it back, where there is one by now. */
export async function undoRollout(
  hub: Hub,
  caller: Caller,
  { id, profile: name, profiles }: RolloutRow,
  dryRun?: DryRun,
): Promise<{ undo?: string; preview?: Preview }> {
  const { db } = hub.store;
  const profile = profileNamed(await listProfiles(db), caller, name);
  if (profile.rollout?.id !== id && (await undoOf(hub, caller, profile))?.undone !== profiles[name]) {
    throw new HubError(
      'conflict',
      `Profile ${name} has changed since rollout ${id}. Roll the profile back to the revision that you want`,
    );
  }
  if (dryRun === 'check') {
    const guard = await approvalsAskedFor(db, id, WAS_MOVED, await listPolicies(db));
    refuseUnapproved(caller, guard, 'take a completed rollout back', THROUGH_A_PLAN);
    return {};
  }
  const {
    status,
    name: _,
    revision,
    to,
    changed,
    diff,
    dryRun: __,
    ...preview
  } = await rollBackProfile(hub, { name, caller, dryRun, isShared: true, needsApproval: true });
  return { undo: status.rollout?.id, preview };
}
