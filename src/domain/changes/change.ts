// Every write to the fleet, as plain JSON that can be planned, stored and committed later.
import type { ClusterDocument } from '../cluster/document.ts';
import type { ReportedObject } from '../evaluation/drift.ts';
import type { FieldChange } from '../json/fields.ts';
import type { PolicySpec } from '../model/policies.ts';
import type { ProfileSpec } from '../model/profiles.ts';

/** The values of the two HTTP headers. */
export interface Precondition {
  ifMatch?: string;
  ifNoneMatch?: string;
}

/** A rollback `atOnce` passes the window and the limits. With `differing`, an adoption takes only those objects' drift. */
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
 * revision that the change returns to, which makes its rollout an undo. `basedOn` is the newest revision that this was
 * worked out from, even if that is a deletion.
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

/** Names what a change writes. A set has at most one change for each. */
export function resourceOf(change: ResourceChange): string {
  const { kind, name } = change;
  return kind === 'Allocation' ? `${kind} ${change.pool}/${name}/${change.purpose}` : `${kind} ${name}`;
}

/** The `cause` of a cluster's or a profile's revision that returns to an earlier one. */
export const rollbackCause = (revision: number): string => `rollback to ${revision}`;

/** The `cause` of a cluster's revision that takes back its edit in a rollout. */
export const UNDO_CAUSE = 'undo';

/** Whether someone wrote the cluster's own document for a revision. Such a cause starts with how they did. */
export const isOwnWrite = (cause: string): boolean => !/^(?:profile|procedure|rollout) /.test(cause);

type Brakes = Pick<ClusterDocument, 'mode' | 'paused' | 'maintenanceWindow'>;

/** Going back must not lift what holds changes back now. */
export const keptByRollback = ({ mode, paused, maintenanceWindow }: Brakes): Brakes => ({
  mode,
  paused,
  maintenanceWindow,
});

/** Undefined where the cause is no rollback. */
export function rolledBackTo(cause: string | null | undefined): number | undefined {
  const [, revision] = /^rollback to (\d+)/.exec(cause ?? '') ?? [];
  return revision === undefined ? undefined : Number(revision);
}
