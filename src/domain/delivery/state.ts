// Delivery decides when each cluster gets a change. This file introduces its concepts, and has the types that it
// stores. Times are ISO strings.
//
// - A write gives a cluster a new *revision*. Its agent is only ever sent the *served* revision. A newer one that waits
//   to be served is the *candidate*, and the gate (`gate.ts`) says what it waits for. A *patch revision* is newer too,
//   but adds no candidate: it only records an edit that goes out later with a rollout (profiles/sources.ts).
// - A *disruption* lasts from serving a revision that restarts pods or disrupts nodes until the agent reports it done.
//   In names, *reboot* stands for any disruption of nodes (`disruptsNodes`), a drain or a network change included. A
//   cluster that reboots, or is *busy* with an upgrade or another tool, takes one *slot* under each disruption limit
//   that selects it (`limits.ts`), much as a pod does under a PodDisruptionBudget. A wave's `maxConcurrent` has slots
//   of its own, the *wave slots* (`waves.ts`).
// - A *rollout* brings one change to many clusters, in waves. Each of those clusters is a *member*. To *move* a member
//   is to render a revision of its cluster with the change, or without it in a rollback, and to serve that in the same
//   transaction. If the gate refuses, only the reason is stored. A moved member is *judged* by its agent's reports
//   (`judge.ts`), and `rollout.ts` decides from all members what the rollout does next.
// - A *procedure* is an MTU migration, which takes one cluster through several revisions (`procedure.ts`). Its stages
//   are called steps, as are the transactions in which `hub/delivery/step.ts` runs delivery in the background.
//
// A cluster's *own* document is what was written for it, and its *effective* document is that merged with its profiles.
// profiles/catalog.ts explains profiles and the states of a rollout. `reports.ts` has the words for a *restore* of the
// hub from a backup.
//
// The API has several names for a cluster that is not being changed:
// - `paused` in its document makes new revisions wait in the hub. A paused rollout or MachineConfigPool is unrelated.
// - `mode: observe` (`observes`) is served, and the agent writes nothing. `observed` are live objects, in any mode.
// - `hold` is an emergency hold, set outside the document. Nothing new is served, and the agent only observes.
// - `suspended` is set in the cluster itself, and the agent only reports it.
// - `held`, of the type `Hold`, names the reason for any wait. An emergency hold is one such reason.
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
  /** The `features` that the agent must report before this is served: RBAC grants, or `SEES_NODE_POOLS`. */
  needs?: string[];
  /** An admin used break-glass, so freezes do not apply. */
  urgent?: boolean;
  /** An admin asked to skip the maintenance window and the limits. The API and the audit log call this `now`. */
  atOnce?: boolean;
  /** It is a rollback or an edit of this one cluster, which might repair stuck nodes, so it does not wait for them. */
  mayFix?: boolean;
  /** The cluster already has all that it asks for, so serving it changes nothing. */
  inPlace?: boolean;
  /** The lost revision that the cluster was known to run when this one was drafted (`reports.ts`). */
  strayRevision?: number;
  /** Becomes the cluster's `servedTag` once the revision is served. */
  tag: string;
  /** The labels of the served revision. The policies that select those apply too. */
  formerLabels: Labels;
}

/** Why a revision is not served, or why a rollout's member makes no progress. */
export interface Wait {
  /**
   * The reason, as the API names it. `wave` also covers a missing approval and a paused rollout, and `disruption-limit`
   * a silent agent. It is absent where the revision is served, and the hub waits for the agent.
   */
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
  /** True for any disruption of nodes. False where only pods restart, which takes no slot. */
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
  /** The newest revision while it waits. Null if nothing waits. A patch revision keeps an earlier candidate. */
  candidate: Candidate | null;
  wait: Wait | null;
  disruption: ActiveDisruption | null;
}

/** What the cluster's agent has told the hub. */
export interface Reported {
  appliedRevision: number | null;
  /** The applied revision was lost in a restore (`reports.ts`). This has nothing to do with drift. */
  diverged: boolean;
  attemptedRevision: number | null;
  health: Health;
  /** Since when the applied revision has been healthy with its nodes done. A lapse or a silence restarts it. */
  healthySince: string | null;
  drifted: boolean;
  /** Someone in the cluster has told the agent to write nothing. */
  suspended: boolean;
  busy: Busy | null;
  /** The agent's grants, and `SEES_NODE_POOLS` if its report counts the nodes. Null until it has reported. */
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
   * `pending` until it is moved, `released` while it is judged (the stage `verifying`), and then `passed` or `failed`,
   * or `reverted` once a rollback has passed. It is `skipped` if the rollout has nothing to judge there, or a person
   * accepted its failure. The members of a rollout that is not gradual are never judged, and stay `released`.
   */
  state: MemberState;
  /** The cluster's revision that carries the change. Null until it has moved forward. A rollback keeps it. */
  revision: number | null;
  /** The cluster's revision that takes the change back. */
  backRevision: number | null;
  /** When this rollout, or one that it superseded, last moved the cluster. A rollback visits every such member. */
  movedAt: string | null;
  /** The deadline of a moved member. It is null while the member waits for something that is not its own fault. */
  dueAt: string | null;
  /**
   * When a step must next judge the member, which is then *due*. Steps select by this alone, and `judge` folds the
   * deadline into it. A new revision of the cluster, or news from its agent, sets it to `DUE_NOW`. In a later wave it
   * starts as the end of a closed window or a freeze, which the estimate of the rollout's remaining time also reads.
   */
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
  /** The values, with and without the rollout, that a write showed or the cluster has run. A move sets no others. */
  shown: { with: ValueHashes; without: ValueHashes };
  /** The values that its forward move set. Unlike `movedAt`, this is cleared by a requeue or a move back. */
  brought: ValueHashes | null;
  /** The cluster's own diff, where that differs from the one that is stored with the rollout. */
  change?: MemberChange | null;
  /** What the rollout changes in the cluster's own document. It is read only to undo the rollout. */
  edits?: FieldChange[] | null;
}

export type GradualRollout = StoredRollout & { policy: RolloutPolicy };

export type RolloutChange = Partial<Omit<StoredRollout, 'id' | 'profile' | 'profiles' | 'superseded' | 'policy'>>;

/** When any hub was last up. All replicas share one row. */
export interface Uptime {
  /** Without a heartbeat by then, an outage has begun. */
  aliveUntil: string;
  /** The end of the last outage. */
  upSince: string;
  outageSeconds: number;
}
