// What the client's methods take and give, beyond the resources themselves.
import type { ClusterDocument } from '../domain/document.ts';
import type { Omission } from '../domain/import/piece.ts';
import type { ManifestOptions } from '../domain/install/options.ts';
import type { Bundle } from '../domain/protocol.ts';
import type {
  AuditKind,
  ClusterState,
  Health,
  MemberState,
  ProfileSpec,
  RolloutPolicy,
  RolloutState,
  UserRole,
} from '../domain/resources.ts';

export interface DryRun {
  dryRun?: boolean;
}

export interface WriteOptions extends DryRun {
  /** The revision that the write builds on; at any other it fails with 412. With 0, the write only creates. */
  ifRevision?: number;
}

export interface ClusterWriteOptions extends WriteOptions {
  /** An admin's way past the `change` layer, until an agent has reported. */
  force?: boolean;
}

export interface ProfileWriteOptions extends WriteOptions {
  /** Starts a new rollout although the profile is unchanged. */
  restart?: boolean;
}

/** The hub fills in what is left out. */
export interface ProfileRequest extends Pick<ProfileSpec, 'selector' | 'config'> {
  priority?: number;
  rollout?: Partial<RolloutPolicy>;
}

export interface Paging {
  /** The most items on one page, up to 1,000. */
  limit?: number;
}

export interface ClusterFilter extends Paging {
  selector?: string;
  state?: ClusterState;
  health?: Health;
  release?: string;
  platform?: string;
}

export interface RolloutFilter extends Paging {
  profile?: string;
  state?: RolloutState;
}

export interface MemberFilter extends Paging {
  /** Counted from 0. */
  wave?: number;
  state?: MemberState;
}

export interface AddressFilter extends Paging {
  /** Only the ranges that overlap this address or range. */
  address?: string;
  domain?: string;
  cluster?: string;
  pool?: string;
}

export interface AuditFilter extends Paging {
  selector?: string;
  cluster?: string;
  kind?: AuditKind;
  name?: string;
  order?: 'asc' | 'desc';
}

export interface AllocationRequest {
  cluster: string;
  purpose: string;
  prefixLength: number;
}

export interface TokenOptions {
  name?: string;
  expiresAt?: string;
  expiresInSeconds?: number;
}

export interface TokenRequest extends TokenOptions {
  role: UserRole;
  selector?: string;
}

export interface AgentManifestRequest extends ManifestOptions {
  /** How long the enrolment token can be traded. Default: an hour. */
  expiresInSeconds?: number;
}

export interface Poll {
  /** Of the bundle that the caller has. */
  etag?: string;
  /** Seconds to hold an unchanged poll. */
  wait?: number;
}

export interface PollResult {
  /** Undefined where it is unchanged. */
  bundle?: Bundle;
  etag: string;
  /** When to come back, where the hub could not hold the poll. */
  retryAfterSeconds?: number;
}

export interface ImportedDocument extends ClusterDocument {
  status: { name?: string; omitted: Omission[] };
}
