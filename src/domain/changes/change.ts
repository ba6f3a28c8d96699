// Every write to the fleet as plain JSON, which can be planned, stored and committed later. A set of such changes has a
// *footprint*: the clusters that it may touch. Writes to other clusters need not wait for the set.

import type { ClusterDocument, Labels } from '../cluster/document.ts';
import { matches, parseSelector } from '../cluster/selector.ts';
import type { ReportedObject } from '../evaluation/drift.ts';
import type { FieldChange } from '../json/diff.ts';
import type { PolicySpec } from '../model/policies.ts';
import type { ProfileSpec } from '../model/profiles.ts';
import { anyRevisionSelects, type Catalog, profilesOf, unsettledRollouts } from '../profiles/catalog.ts';

/** The values of the `If-Match` and `If-None-Match` headers. */
export interface Precondition {
  ifMatch?: string;
  ifNoneMatch?: string;
}

/**
 * A rollback `atOnce` skips the maintenance window and the limits. `revert` takes back the edits that a rollout made.
 * `adopt` takes what the agent observes as the document or, with `differing`, only the drift of those objects.
 */
export type ClusterAction =
  | { action: 'put'; document: unknown }
  | { action: 'patch'; patch: unknown }
  | { action: 'rollback'; revision: number; atOnce?: boolean }
  | { action: 'revert'; edits: FieldChange[] }
  | { action: 'adopt'; differing?: ReportedObject[] }
  | { action: 'delete' };

export type ClusterChange = { kind: 'Cluster'; name: string; force?: boolean } & Precondition & ClusterAction;

/**
 * `restart` starts a new rollout although the profile is unchanged, as after an abort. `rollbackTo` is the earlier
 * revision that the change returns to, which makes its rollout an undo. `basedOn` is like `If-Match`, but also matches
 * a revision that is a deletion.
 */
export type ProfileChange = {
  kind: 'Profile';
  name: string;
  restart?: boolean;
  rollbackTo?: number;
  basedOn?: number;
} & Precondition &
  ({ action: 'put'; spec: ProfileSpec } | { action: 'delete' });

export type PolicyChange = { kind: 'Policy'; name: string } & Precondition &
  ({ action: 'put'; spec: PolicySpec } | { action: 'delete' });

export type PoolChange = { kind: 'Pool'; name: string } & (
  | { action: 'put'; spec: { cidr: string; domain: string; reserved?: string[] } }
  | { action: 'delete' }
);

/** `name` is the cluster's. */
export type AllocationChange = { kind: 'Allocation'; name: string; pool: string; purpose: string } & (
  | { action: 'allocate'; prefixLength: number }
  | { action: 'release' }
);

export type ResourceChange = ClusterChange | ProfileChange | PolicyChange | PoolChange | AllocationChange;

export function changesOf<Kind extends ResourceChange['kind']>(
  kind: Kind,
  changes: readonly ResourceChange[],
): Extract<ResourceChange, { kind: Kind }>[] {
  return changes.filter((change): change is Extract<ResourceChange, { kind: Kind }> => change.kind === kind);
}

/** Names the resource that a change writes. A set has at most one change for each resource. */
export function resourceOf(change: ResourceChange): string {
  const { kind, name } = change;
  return kind === 'Allocation' ? `${kind} ${change.pool}/${name}/${change.purpose}` : `${kind} ${name}`;
}

/** The `cause` of a cluster's or a profile's revision that returns to an earlier one. */
export const rollbackCause = (revision: number): string => `rollback to ${revision}`;

/** The revision that a `rollbackCause` names. Undefined for any other cause. */
export function rolledBackTo(cause: string | null | undefined): number | undefined {
  const [, revision] = /^rollback to (\d+)/.exec(cause ?? '') ?? [];
  return revision === undefined ? undefined : Number(revision);
}

/** The `cause` of a cluster's revision that takes back its edit in a rollout. */
export const REVERT_CAUSE = 'undo';

/** Whether a revision with this cause came from a write to the cluster's own document. */
export const isOwnWrite = (cause: string): boolean => !/^(?:profile|procedure|rollout) /.test(cause);

type Safeguards = Pick<ClusterDocument, 'mode' | 'paused' | 'maintenanceWindow'>;

/** The fields that a rollback leaves as they are now, since each may be holding changes back on purpose. */
export const keptByRollback = ({ mode, paused, maintenanceWindow }: Safeguards): Safeguards => ({
  mode,
  paused,
  maintenanceWindow,
});

export interface Footprint {
  clusters: string[];
  profiles: string[];
  /** The profiles' new selectors. Their present ones are in the catalog. */
  selectors: string[];
}

/** Null stands for the whole fleet. A change of a policy has that footprint, since it bears on every write. */
export function footprintOf(changes: readonly ResourceChange[]): Footprint | null {
  if (changes.some(({ kind }) => kind === 'Policy')) return null;
  const profiles = changesOf('Profile', changes);
  return {
    clusters: changes.filter(({ kind }) => kind === 'Cluster' || kind === 'Allocation').map(({ name }) => name),
    profiles: profiles.map(({ name }) => name),
    selectors: profiles.flatMap((change) => (change.action === 'put' ? change.spec.selector : [])),
  };
}

/** What a footprint needs to know of a cluster, before or after a write. */
export interface ClusterPosition {
  name: string;
  /** Absent where there is no such cluster. */
  labels?: Labels;
  /** The ids of the rollouts that it is a member of. */
  rollouts?: readonly string[];
}

/** Gives a test of whether one of the sets may touch a cluster. A set touches all of a rollout that it supersedes. */
export function touchedBy(footprints: readonly Footprint[], catalog: Catalog): (position: ClusterPosition) => boolean {
  const named = new Set(footprints.flatMap(({ clusters }) => clusters));
  const written = footprints.flatMap(({ profiles }) => profiles);
  const superseded = unsettledRollouts(catalog).filter(({ profiles }) =>
    written.some((name) => Object.hasOwn(profiles, name)),
  );
  const changed = [
    ...catalog.filter(({ name }) => written.includes(name)),
    ...superseded.flatMap((rollout) => profilesOf(rollout, catalog)),
  ];
  const selectors = footprints.flatMap((footprint) => footprint.selectors.map((text) => parseSelector(text)));
  return ({ name, labels, rollouts }) =>
    named.has(name) ||
    superseded.some(({ id }) => rollouts?.includes(id)) ||
    (labels !== undefined &&
      (selectors.some((selector) => matches(selector, labels)) ||
        changed.some((profile) => anyRevisionSelects(profile, labels))));
}
