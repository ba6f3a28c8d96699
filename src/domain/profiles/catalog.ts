// The *catalog* is the fleet's profiles with their rollouts. This file says which revision of each a cluster sees.
//
// A *profile* is a piece of a document for every cluster that its selector matches. Each change of it is a new
// revision, which a *rollout* brings to the clusters. The revision of the last completed rollout is the *stable* one. A
// rollout is *unsettled* until it completes, even if it was aborted or rolled back. Until then a cluster sees what the
// rollout changes only while it *has* the rollout. A profile belongs to at most one unsettled rollout, so changing it
// again *supersedes* that rollout.
//
// A rollout is *open* while it is running, paused or rolling back, and has *ended* otherwise. So an aborted one has
// ended, but is still unsettled. A *gradual* rollout reaches its clusters in steps; any other completes in the write
// that makes it.
//
// A *rollback* takes an unsettled rollout away from the clusters that have it, which *go back*. A completed rollout is
// reversed by an *undo*, a new rollout of the former spec that also *reverts* the edits of clusters. The rollback of
// one cluster is only a write of its earlier own document, and `revertIfCutOff` is something that the agent does alone.
//
// The revisions that a cluster sees are its *layers*. compose.ts merges them, with its own document on top.

import type { Labels } from '../cluster/document.ts';
import { matches, parseSelector, type Selector } from '../cluster/selector.ts';
import { ownValue } from '../json/value.ts';
import type { RolloutState } from '../model/constants.ts';
import type { RolloutApprovals } from '../model/policies.ts';
import type { ProfileSpec, RolloutPolicy } from '../model/profiles.ts';
import type { ProfileLayer } from './layers.ts';

/** Revision numbers by the name of the profile. */
export type ProfileRevisions = Record<string, number>;

export interface StoredRollout {
  id: string;
  /** The profile whose waves it follows. */
  profile: string;
  /** The profile revisions that it brings, including those from the rollouts that it superseded. */
  profiles: ProfileRevisions;
  /** By id, the revisions of every rollout that it superseded. They are empty if no cluster has that rollout. */
  superseded: Record<string, ProfileRevisions>;
  /** Its waves, soak time and failure limits, which have nothing to do with the resource Policy. See `isGradual`. */
  policy: RolloutPolicy | null;
  /** It is the inverse of an earlier rollout. */
  isUndo: boolean;
  state: RolloutState;
  reason: string | null;
  /** The last wave that was allowed to start, counted from 0. Messages count from 1. */
  currentWave: number;
  /**
   * A resume continues the rollback. It is set when a person asks for a rollback or stops one, and when a restore
   * pauses one. An automatic rollback that pauses itself leaves it false, and so resumes forward.
   */
  resumesBackward: boolean;
  /** A person asked for all waves to go back together. Windows and limits still apply, unlike with `atOnce`. */
  allAtOnce: boolean;
  resumedAt: string | null;
  approvals: RolloutApprovals;
  /** The index of the wave that waits for an approval, if any. */
  awaitsApproval: number | null;
  /** An admin broke the glass for it, so neither a freeze nor a wave's approvals hold it. */
  urgent: boolean;
}

/** Whether steps deliver the rollout and judge its clusters. That takes a `policy`, even one that lists no waves. */
export const isGradual = ({ policy }: StoredRollout): boolean => Boolean(policy);

export interface StoredProfile {
  name: string;
  revision: number;
  /** The revision of its last completed rollout, or 0. */
  stableRevision: number;
  /** The revisions in use, by number. A deletion is null. */
  specs: Record<number, ProfileSpec | null>;
  /** The rollout that brings, or brought, the newest revision. */
  rollout: StoredRollout | null;
}

export type Catalog = readonly StoredProfile[];

const selectors = new WeakMap<object, Selector>();

/** The parsed selector of a profile or a policy. */
export function selectorOf(spec: { selector: string }): Selector {
  const selector = selectors.get(spec) ?? parseSelector(spec.selector);
  selectors.set(spec, selector);
  return selector;
}

/** The revisions in use that are not deletions, oldest first. There are none once a deletion has completed. */
export function specsInUse(profile: StoredProfile | undefined): ProfileSpec[] {
  return Object.values(profile?.specs ?? {}).filter((spec) => spec !== null);
}

/** How the newest revision rolls out. A deletion uses the policy of the profile that it deletes. */
export function policyOf(profile: StoredProfile | undefined): RolloutPolicy | null {
  return specsInUse(profile).at(-1)?.rollout ?? null;
}

export function unsettledRolloutOf({ revision, stableRevision, rollout }: StoredProfile): StoredRollout | undefined {
  return revision > stableRevision ? (rollout ?? undefined) : undefined;
}

export function unsettledRollouts(catalog: Catalog): StoredRollout[] {
  const rollouts = catalog.flatMap((profile) => unsettledRolloutOf(profile) ?? []);
  return [...new Map(rollouts.map((rollout) => [rollout.id, rollout])).values()];
}

/** Whether `id` is that of the rollout, or of one that it superseded. */
export function includesRollout(rollout: StoredRollout, id: string): boolean {
  return id === rollout.id || Object.hasOwn(rollout.superseded, id);
}

export function profilesOf({ profiles }: Pick<StoredRollout, 'profiles'>, catalog: Catalog): StoredProfile[] {
  return catalog.filter(({ name }) => Object.hasOwn(profiles, name));
}

/**
 * Whether the newest revision's rollout is aborted, rolling back or rolled back, and so will not reach every cluster.
 */
export function isRolloutAbandoned({ rollout }: StoredProfile): boolean {
  return rollout?.state === 'aborted' || rollout?.state === 'rolling-back' || rollout?.state === 'rolled-back';
}

/** The revision of the profile that a cluster sees, or 0 for none. `had` are the ids of the cluster's rollouts. */
export function seenRevision(profile: StoredProfile, had: readonly string[]): number {
  const rollout = unsettledRolloutOf(profile);
  if (!rollout) return profile.stableRevision;
  if (!isGradual(rollout) || had.includes(rollout.id)) return profile.revision;
  return Math.max(profile.stableRevision, ...had.map((id) => ownValue(rollout.superseded[id], profile.name) ?? 0));
}

export function selects(profile: StoredProfile, revision: number, labels: Labels): boolean {
  const spec = profile.specs[revision];
  return Boolean(spec && matches(selectorOf(spec), labels));
}

export function anyRevisionSelects(profile: StoredProfile, labels: Labels): boolean {
  return specsInUse(profile).some((spec) => matches(selectorOf(spec), labels));
}

/** Whether a profile of the rollout selects the cluster. `labels` are that cluster's labels at different times. */
export function rolloutSelects(rollout: StoredRollout, catalog: Catalog, labels: readonly Labels[]): boolean {
  return profilesOf(rollout, catalog).some((profile) => labels.some((each) => anyRevisionSelects(profile, each)));
}

export function layersFor(
  catalog: Catalog,
  had: readonly string[],
  labels: Labels,
): (ProfileLayer & { revision: number })[] {
  return catalog.flatMap((profile) => {
    const revision = seenRevision(profile, had);
    const spec = profile.specs[revision];
    if (!spec || !selects(profile, revision, labels)) return [];
    return { name: profile.name, revision, priority: spec.priority, config: spec.config };
  });
}
