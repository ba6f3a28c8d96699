// What the HTTP API takes and returns. Times are RFC 3339 text.
import type { ClusterDocument, Labels, Observed } from './document.ts';
import type { Finding } from './finding.ts';
import type { JsonObject } from './json.ts';
import type { Condition, ObjectReport } from './protocol.ts';
import type { Capacity, Impact, Rendered } from './verdict.ts';

export interface Page<Item> {
  items: Item[];
  /** The cursor of the next page; null on the last. */
  next: string | null;
}

export const PROBLEM_STATUS = {
  'bad-request': 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  'method-not-allowed': 405,
  conflict: 409,
  'precondition-failed': 412,
  'too-large': 413,
  refused: 422,
  'rate-limited': 429,
  internal: 500,
  unavailable: 503,
} as const;
export type ProblemCode = keyof typeof PROBLEM_STATUS;

export interface ClusterFinding extends Finding {
  /** Set where one request touches several clusters. */
  cluster?: string;
}

export interface Problem {
  type: string;
  title: string;
  status: number;
  detail: string;
  code: ProblemCode;
  requestId: string;
  errors?: ClusterFinding[];
  warnings?: ClusterFinding[];
}

/** One field that differs. A side that lacks the field is left out. */
export interface Change {
  path: string;
  before?: unknown;
  after?: unknown;
}

export const CLUSTER_STATES = ['in-sync', 'pending', 'drifted', 'degraded', 'silent', 'ahead'] as const;
export type ClusterState = (typeof CLUSTER_STATES)[number];
export const HEALTHS = ['healthy', 'progressing', 'degraded', 'unavailable', 'unknown'] as const;
export type Health = (typeof HEALTHS)[number];
export type Hold = 'paused' | 'maintenance-window';

export interface StatusSummary {
  state: ClusterState;
  health: Health;
  release: string;
  platform: string | null;
  /** The revision that the bundle holds. */
  servedRevision: number;
  /** Why the newest revision is not served yet. */
  held: Hold | null;
  appliedRevision: number | null;
  lastSeen: string | null;
  conditions: Condition[];
  warnings: Finding[];
  capacity: Capacity | null;
}

export interface ClusterStatus extends StatusSummary {
  attemptedRevision: number | null;
  objects: ObjectReport[];
  observed: Observed | null;
  /** The Network status of what is applied. */
  network: JsonObject | null;
}

export interface Cluster extends ClusterDocument {
  name: string;
  revision: number;
  status: StatusSummary;
}

export interface WriteOutcome {
  dryRun: boolean;
  /** False where the write makes no revision. */
  changed: boolean;
  /** Of the effective document, and of `rendered.cloudConf`. */
  diff: Change[];
  impact: Impact;
  warnings: Finding[];
}

/** In a dry run, `revision` is the number the write would get, and `status` is left out. */
export interface WrittenCluster extends ClusterDocument, WriteOutcome {
  name: string;
  revision: number;
  status?: StatusSummary;
}

export interface AdoptedCluster extends WrittenCluster {
  /** Fields of the live objects that stay with the cluster. */
  unknownFields: string[];
}

export interface RevisionSummary {
  revision: number;
  createdAt: string;
  actor: string;
  /** What made it: `put`, `patch`, `rollback to 3`, `adopt`, `profile base`. */
  cause: string;
  digest: string;
  impact: Impact;
}

export interface Revision extends RevisionSummary {
  document: ClusterDocument;
  effective: ClusterDocument;
  rendered: Rendered;
  warnings: Finding[];
}

export interface RevisionDiff {
  from: number;
  to: number;
  diff: Change[];
  impact: Impact;
}

export interface EffectiveDocument {
  revision: number;
  document: ClusterDocument;
  profiles: { name: string; revision: number }[];
  /** For each field's path, `cluster` or `profile/NAME`. */
  sources: Record<string, string>;
}

export interface RolloutPolicy {
  waves: { selector?: string; maxConcurrent?: number }[];
  soakSeconds: number;
  deadlineSeconds: number;
  maxFailures: number;
  onFailure: 'pause' | 'rollback';
}

export interface ProfileSpec {
  selector: string;
  priority: number;
  config: JsonObject;
  rollout?: RolloutPolicy;
}

export const ROLLOUT_STATES = [
  'running',
  'paused',
  'rolling-back',
  'completed',
  'rolled-back',
  'aborted',
  'superseded',
] as const;
export type RolloutState = (typeof ROLLOUT_STATES)[number];
export const OPEN_ROLLOUT_STATES: readonly RolloutState[] = ['running', 'paused', 'rolling-back'];

export interface Profile extends ProfileSpec {
  name: string;
  /** Counts this profile's changes; `If-Match` takes it. */
  revision: number;
  status: {
    /** Its deletion has not reached every cluster. */
    deleting: boolean;
    /** The last revision that reached every cluster, or 0. */
    stableRevision: number;
    rollout: { id: string; state: RolloutState } | null;
  };
}

export interface ProfilePlan {
  dryRun: boolean;
  changed: boolean;
  /** Of the profile itself. */
  diff: Change[];
  /** The worst over all clusters. */
  impact: Impact;
  /** The clusters whose effective document changes. */
  clusters: string[];
  rebooting: number;
  irreversible: string[];
  /** Clusters with an identical diff and impact, largest group first. */
  groups: { clusters: string[]; diff: Change[]; impact: Impact }[];
  /** How many clusters fit none of the first 100 groups. */
  ungrouped: number;
  /** The policy's waves, then one for the clusters that match none. Empty without a policy. */
  waves: { selector: string | null; clusters: number }[];
  warnings: (Finding & { clusters: string[] })[];
}

export type WrittenProfile = Profile & ProfilePlan;
export interface DeletedProfile extends ProfilePlan {
  name: string;
  status: Profile['status'];
}

export const MEMBER_STATES = ['pending', 'released', 'passed', 'failed', 'skipped', 'reverted'] as const;
export type MemberState = (typeof MEMBER_STATES)[number];

export interface Rollout {
  id: string;
  profile: string;
  profileRevision: number;
  state: RolloutState;
  /** Why it paused, turned back or ended. */
  reason: string | null;
  /** Counted from 0. */
  currentWave: number;
  policy: RolloutPolicy | null;
  /** The policy's waves, then one for the clusters that match none. */
  waves: { selector: string | null; maxConcurrent: number | null; counts: Record<MemberState, number> }[];
  createdAt: string;
  updatedAt: string;
}

export interface RolloutMember {
  cluster: string;
  wave: number;
  state: MemberState;
  revision: number | null;
  message: string | null;
}

export interface PoolSpec {
  cidr: string;
  domain: string;
  reserved?: string[];
}

export interface Pool extends PoolSpec {
  name: string;
  /** Address counts are decimal text. `used` covers allocations, clusters' ranges and reserved ranges. */
  status: { size: string; used: string; usedPercent: number; allocations: number };
}

export interface Allocation {
  pool: string;
  cluster: string;
  purpose: string;
  cidr: string;
}

export const CLAIM_KINDS = ['pod', 'service', 'machine', 'allocation'] as const;
export type ClaimKind = (typeof CLAIM_KINDS)[number];

export interface AddressClaim {
  domain: string;
  cidr: string;
  kind: ClaimKind;
  cluster: string;
  pool: string | null;
  purpose: string | null;
}

export type StateCounts = Record<ClusterState | 'total', number>;

export interface FleetSummary {
  counts: StateCounts;
  byRelease: Record<string, StateCounts>;
  byPlatform: Record<string, StateCounts>;
}

export const USER_ROLES = ['viewer', 'editor', 'admin'] as const;
export type UserRole = (typeof USER_ROLES)[number];
/** `agent` is a fixed token; `enrolment` is traded once for an `enrolled` one, which its agent rotates. */
export const AGENT_ROLES = ['agent', 'enrolment', 'enrolled'] as const;
export type Role = UserRole | (typeof AGENT_ROLES)[number];

export interface Token {
  id: string;
  name: string;
  role: Role;
  selector: string | null;
  cluster: string | null;
  createdAt: string;
  expiresAt: string | null;
}

export interface IssuedToken extends Token {
  /** Shown this once. */
  token: string;
}

export const AUDIT_KINDS = ['cluster', 'profile', 'rollout', 'pool', 'token'] as const;
export type AuditKind = (typeof AUDIT_KINDS)[number];

export interface AuditEvent {
  /** Rises in the order of the feed. */
  id: number;
  at: string;
  actor: string;
  tokenId: string | null;
  requestId: string | null;
  action: string;
  kind: AuditKind;
  name: string;
  cluster: string | null;
  labels: Labels | null;
  revision: number | null;
  /** Names and paths, never a document's values. */
  detail: JsonObject;
}

export interface AuditPage extends Page<AuditEvent> {
  /** Where to resume later, also from the last page. */
  cursor: string;
}
