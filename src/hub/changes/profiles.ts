// Plans changes to profiles, before any cluster is looked at. rollouts.ts stores them.

import type { Change, ProfileSpec } from '../../contract/index.ts';
import type { ProfileChange } from '../../domain/changes/change.ts';
import { implies } from '../../domain/cluster/selector.ts';
import { diffDocuments } from '../../domain/evaluation/diff.ts';
import { redactDocument } from '../../domain/evaluation/redact.ts';
import { share } from '../../domain/json/shared.ts';
import { sameJson } from '../../domain/json/value.ts';
import { OPEN_ROLLOUT_STATES } from '../../domain/model/constants.ts';
import { type Catalog, type StoredProfile, selectorOf, specsInUse } from '../../domain/profiles/catalog.ts';
import { conflictsBetween } from '../../domain/profiles/layers.ts';
import { type Caller, coversSelectors } from '../access/caller.ts';
import { HubError, notFound, refused } from '../core/error.ts';
import { checkPrecondition } from './request.ts';

export interface PlannedProfile {
  before: StoredProfile | undefined;
  /** The profile with its new revision, and no rollout yet. It is the same object as `before` if nothing changes. */
  after: StoredProfile;
  diff: Change[];
  rollbackTo?: number;
}

/** A token with a selector may read and write only the profiles that cannot select a cluster outside that selector. */
export function coversProfile(caller: Caller, profile: StoredProfile | undefined): boolean {
  const selectors = specsInUse(profile).map(({ selector }) => selector);
  return coversSelectors(caller, selectors);
}

export const redactSpec = (spec: ProfileSpec): ProfileSpec => ({ ...spec, config: redactDocument(spec.config, false) });

export function diffSpecs(before: ProfileSpec | null | undefined, after: ProfileSpec | null): Change[] {
  return diffDocuments(
    [before ?? {}, after ?? {}],
    [before && redactSpec(before), after && redactSpec(after)],
    'config',
  );
}

function planProfile(caller: Caller, change: ProfileChange, before: StoredProfile | undefined): PlannedProfile {
  const { name } = change;
  const spec = change.action === 'put' ? share(change.spec) : null;
  const exists = specsInUse(before).length > 0;
  const covered = coversProfile(caller, before);
  if (!spec && !(exists && covered)) throw notFound('profile', name);
  if (!covered || (spec && !coversSelectors(caller, [spec.selector]))) {
    const detail = "A profile's selector must include this token's selector, before and after the write";
    throw new HubError('forbidden', detail);
  }
  checkPrecondition(change, exists ? before?.revision : undefined);
  if (change.basedOn !== undefined) checkPrecondition({ ifMatch: String(change.basedOn) }, before?.revision);

  const diff = diffSpecs(before?.specs[before.revision], spec);
  if (before && sameJson(before.specs[before.revision], spec)) {
    const restarts = change.restart && (spec || !OPEN_ROLLOUT_STATES.includes(before.rollout?.state ?? 'completed'));
    if (!restarts) return { before, after: before, diff };
  }
  const revision = (before?.revision ?? 0) + 1;
  const specs = { ...before?.specs, [revision]: spec };
  const after = { name, revision, stableRevision: before?.stableRevision ?? 0, specs, rollout: null };
  return { before, after, diff, rollbackTo: change.rollbackTo };
}

/**
 * Refuses a profile that disagrees with another of its priority, where one's selector implies the other's. Those two
 * will meet on a cluster, whether or not it exists yet. Other conflicts are found when the clusters are planned.
 */
function checkConflicts(caller: Caller, { name, revision, specs }: StoredProfile, catalog: Catalog): void {
  const spec = specs[revision];
  if (!spec) return;
  const conflicts = catalog.flatMap((other) => {
    const rival = other.specs[other.revision];
    if (other.name === name || !rival || !coversProfile(caller, other)) return [];
    const willMeet = implies(selectorOf(spec), selectorOf(rival)) || implies(selectorOf(rival), selectorOf(spec));
    return willMeet ? conflictsBetween({ name, ...spec }, { name: other.name, ...rival }) : [];
  });
  const resource = `Profile ${name}`;
  const errors = conflicts.map((conflict) => ({ ...conflict, resource }));
  if (errors.length > 0) throw refused(resource, errors);
}

/** Gives the plan of every change, the plans that change something, and the catalog that results. */
export function planProfiles(
  caller: Caller,
  changes: readonly ProfileChange[],
  stored: Catalog,
): { profiles: PlannedProfile[]; changed: PlannedProfile[]; catalog: Catalog } {
  const byName = new Map(stored.map((profile) => [profile.name, profile]));
  const profiles = changes.map((change) => planProfile(caller, change, byName.get(change.name)));
  const changed = profiles.filter(({ before, after }) => before !== after);
  for (const { after } of changed) byName.set(after.name, after);
  const catalog = [...byName.values()].filter((profile) => specsInUse(profile).length > 0);
  for (const { after } of changed) checkConflicts(caller, after, catalog);
  return { profiles, changed, catalog };
}
