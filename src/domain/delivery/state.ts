// Delivery decides when each cluster gets a change. This file introduces its concepts, and has the types that it
// stores. Times are ISO strings.
//
// - A write gives a cluster a new *revision*. Its agent is only ever sent the *served* revision. A newer one that is
//   not served yet is the *candidate*, and the gate (`gate.ts`) says what that waits for.
// - A *disruption* lasts from serving a revision that disrupts the cluster until its agent reports the nodes done. A
//   cluster whose nodes reboot takes one *slot* under each limit that selects it (`limits.ts`), much as a pod does
//   under a PodDisruptionBudget.
// - A *rollout* brings one change to many clusters, in waves. Each of those clusters is a *member*. To *move* a member
//   is to render a revision of its cluster with the change, or without it in a rollback, and to serve that in the same
//   transaction. If the gate refuses, only the reason is stored. A moved member is *judged* by its agent's reports
//   (`judge.ts`), and `rollout.ts` decides from all members what the rollout does next.
// - A *procedure* is an MTU migration, which takes one cluster through several revisions (`procedure.ts`).
//
// A cluster's *own* document is what was written for it, and its *effective* document is that merged with its
// profiles. After a *restore* of the hub from a backup, a cluster may run a revision that the hub has lost.
// `hub/delivery/step.ts` runs all of this in the background.
//
// The API has two fields with similar names. `hold` is the emergency hold that a person puts on a cluster. `held` names
// the reason for any wait, and an emergency hold is one such reason.
import type { Labels } from '../cluster/document.ts';
import type { MaintenanceWindow } from '../cluster/envelope.ts';
import type { FieldChange } from '../json/diff.ts';
import type { Effect, Health, Hold, MemberState } from '../model/constants.ts';
import type { EmergencyHold } from '../model/policies.ts';
import type { RolloutPolicy } from '../model/profiles.ts';
import type { Change, Impact } from '../model/verdict.ts';
import type { StoredRollout } from '../profiles/catalog.ts';

/** What delivery needs to know of a revision that is not served yet. */
export interface Candidate {
  /** The effect of going from the served revision to this one. */
  effect: Effect;
  paused: boolean;
  observes: boolean;
  window?: MaintenanceWindow;
  /** What the agent must have reported before this is served: its grants, or `SEES_POOLS`. */
  needs?: string[];
  /** An admin used break-glass, so freezes do not apply. */
  urgent?: boolean;
  /** An admin asked to skip the maintenance window and the limits. */
  atOnce?: boolean;
  /** The revision is a rollback or an edit of this one cluster, and so may be the fix for nodes that are stuck. */
  mayFix?: boolean;
  /** The cluster already has all that it asks for, so serving it changes nothing. */
  inPlace?: boolean;
  /** What `lostRevisionOf` gave for the cluster when this revision was planned. */
  strayRevision?: number;
  /** Becomes the cluster's `servedTag` once the revision is served. */
  tag: string;
  /** The labels of the served revision. The policies that select those apply too. */
  formerLabels: Labels;
}

/** Why a revision is not served, or why a rollout's member makes no progress. */
export interface Wait {
  /** The reason, as the API names it. It is absent where the revision is served, and the hub waits for the agent. */
  held?: Hold;
  message: string;
  /** What ends the wait: time or other clusters' progress, the member's deadline, or a person. */
  endsBy: 'itself' | 'deadline' | 'person';
  until?: string;
  /** Set where a closed window follows a freeze. It is the end of the freeze, when `held` changes. */
  changesAt?: string;
  /** The disruption limit that is full. */
  limit?: string;
  /** For the reason `agent-outdated`: the candidate's `needs`. */
  needs?: string[];
  /** The agent reports this wait, for a permit that it was refused. */
  ofAgent?: boolean;
}

/**
 * Begins when a disruptive revision is served, or when the agent gets a permit to disrupt its nodes. It ends when the
 * cluster reports its nodes done, or a person accepts its failure.
 */
export interface ActiveDisruption {
  revision: number;
  since: string;
  /** False where only pods restart, which takes no slot. */
  reboots: boolean;
  /** The maintenance window within which the agent starts the reboot. */
  window?: MaintenanceWindow;
  /** Each set of labels that the cluster has had since, so that relabelling it does not free its slot. */
  labels: Labels[];
  /** A later revision in observe mode. An agent that has received it never applies `revision`. */
  calledOffBy?: number;
  /** Copied from the candidate. */
  mayFix?: boolean;
  /** Set where the disruption began with a permit, and not with serving a revision. */
  permittedAt?: string;
}

/** The cluster is busy: an upgrade or another tool is disrupting its nodes, as its agent reports. */
export interface Busy {
  reason: string;
  message: string;
  /** A person has run `accept-failure`, so the cluster takes no slot. */
  accepted?: boolean;
}

/** Which revision the agent gets, and why that is not the newest. */
export interface Serving {
  servedRevision: number;
  servedDigest: string;
  /** A hash of the whole bundle, from which its ETag is made. */
  servedTag: string;
  /** The newest revision while it waits. It is also null if that revision only records a rollout's patch. */
  candidate: Candidate | null;
  wait: Wait | null;
  disruption: ActiveDisruption | null;
}

/** What the cluster's agent has told the hub. */
export interface Reported {
  appliedRevision: number | null;
  /** The applied revision was lost in a restore. This stays set after a write has gone past that number. */
  diverged: boolean;
  attemptedRevision: number | null;
  health: Health;
  /** Since when the applied revision has been healthy with its nodes done. A lapse or a silence restarts it. */
  healthySince: string | null;
  drifted: boolean;
  suspended: boolean;
  busy: Busy | null;
  /** The agent's grants, and `SEES_POOLS` if its report counts the nodes. Null until it has reported. */
  features: string[] | null;
  reportedAt: string | null;
  /** The hub was restored and the agent has not reported since, so these fields are from the backup. */
  awaitsReport: boolean;
  /** Its last report or poll. */
  lastSeen: string | null;
}

export type ProcedureStep = 'migrate' | 'configure' | 'hosts' | 'finish' | 'ipsec';

/** A migration of the MTU that the hub runs. It lasts until the cluster reports the last step done. */
export interface Procedure {
  type: 'mtu';
  plugin: 'ovnKubernetesConfig' | 'openshiftSDNConfig';
  mtu: { from: number; to: number };
  hosts: { from: number; to: number };
  /** The IPsec modes before and after. `stated` is absent where the document leaves the mode out. */
  ipsec: { from: string; to: string; stated?: string };
  /** By identity, the MachineConfigs that wait for the step `configure`. True for one that sets the new MTU. */
  hostConfigs?: Record<string, boolean>;
  steps: ProcedureStep[];
  /** The index of the step in the newest revision. The step `hosts` has no revision, and sets `confirmed` instead. */
  at: number;
  confirmed?: boolean;
  firstRevision: number;
  /** The first revision of the present step. */
  revision: number;
  /** When the step before was done. */
  since?: string | null;
  /** The rollout whose move started it. */
  rollout?: string;
  /** An admin used break-glass, so freezes do not apply to its steps. */
  urgent?: boolean;
  /** Why the next step failed its checks, and the time of the report that it was checked against. */
  refusal?: { message: string; reportedAt: string | null };
}

/** A cluster's row, as delivery reads it. */
export interface FleetCluster extends Serving, Reported {
  name: string;
  labels: Labels;
  createdAt: string;
  revision: number;
  digest: string;
  hold: EmergencyHold | null;
  /** Its agent polled with this ETag after a restore, and the backup has no such bundle. */
  lostEtag: string | null;
  procedure: Procedure | null;
}

/** A cluster's progress in one rollout. Once it has a `backRevision`, its `state` is about the rollback. */
export interface Member {
  rolloutId: string;
  cluster: string;
  wave: number;
  /**
   * `pending` until it is moved, `released` while it is judged, and then `passed` or `failed`, or `reverted` in a
   * rollback. It is `skipped` if the rollout has nothing to judge there, or a person accepted its failure.
   */
  state: MemberState;
  /** The cluster's revision that carries the change. */
  revision: number | null;
  /** The cluster's revision that takes the change back. */
  backRevision: number | null;
  /** When this rollout, or one that it superseded, last moved the cluster. A rollback visits every such member. */
  movedAt: string | null;
  /** The deadline of a moved member. It is null while the member waits for something that is not its own fault. */
  dueAt: string | null;
  /** When a step must next judge the member. Any change to its cluster sets this to `DUE_NOW`. */
  lookAt: string | null;
  wait: Wait | null;
  message: string | null;
  /** Why the member failed. A rollback keeps this. */
  failure: string | null;
  /** An edit has replaced a value that the rollout set, so the cluster's health says nothing about the change. */
  overridden: boolean;
  /** The time from its move until it became healthy. */
  secondsToHealth: number | null;
}

/** A `lookAt` that is always in the past. */
export const DUE_NOW = new Date(0).toISOString();

/** By the path of a field of the effective document, a hash of its value. */
export type ValueHashes = Record<string, string>;

/** All that a rollout changes in one cluster. `diff` is null where it is too large to keep. */
export interface MemberChange {
  diff: Change[] | null;
  impact: Impact;
}

/** A member with its large columns, which only the write path reads. */
export interface Membership extends Member {
  /** The values, with and without the rollout, that a plan showed or the cluster has run. A move sets no others. */
  shown: { with: ValueHashes; without: ValueHashes };
  /** The values that the move set. Null unless this rollout has moved the cluster. */
  brought: ValueHashes | null;
  /** The cluster's own diff, where that differs from the one that is stored with the rollout. */
  change?: MemberChange | null;
  /** What the rollout changes in the cluster's own document. It is read only to undo the rollout. */
  edits?: FieldChange[] | null;
}

export type RolloutWithWaves = StoredRollout & { policy: RolloutPolicy };

export type RolloutChange = Partial<Omit<StoredRollout, 'id' | 'profile' | 'profiles' | 'superseded' | 'policy'>>;

/** When any hub was last up. All replicas share one row. */
export interface Uptime {
  /** Without a heartbeat by then, an outage has begun. */
  aliveUntil: string;
  /** The end of the last outage. */
  upSince: string;
  outageSeconds: number;
}
