// What delivery reads and what it decides. All of it is stored as it stands here, with times in ISO form.
//
// A cluster is served a revision once nothing holds that back (`gate.ts`). A direct write stores its revision at once,
// and the revision may wait. A rollout *moves* a cluster, by giving it the rollout or taking that away, only when the
// resulting revision can be served; until then it stores just the reason for waiting.
import type { Labels } from '../cluster/document.ts';
import type { MaintenanceWindow } from '../cluster/window.ts';
import type { FieldChange } from '../json/fields.ts';
import type { Effect, Health, Hold, MemberState } from '../model/constants.ts';
import type { EmergencyHold } from '../model/policies.ts';
import type { RolloutPolicy } from '../model/profiles.ts';
import type { Change, Impact } from '../model/verdict.ts';
import type { StoredRollout } from '../profiles/catalog.ts';

/** What delivery needs to know of a revision that is not served yet. */
export interface Candidate {
  /** Of the step from the served revision. */
  effect: Effect;
  paused: boolean;
  observes: boolean;
  window?: MaintenanceWindow;
  /** The features without which the agent cannot carry it out. */
  needs?: string[];
  /** An admin broke the glass for it, so no freeze holds it. */
  urgent?: boolean;
  /** An admin has it pass the window and the limits. */
  atOnce?: boolean;
  /** It is a rollback, or an edit of this very cluster, and so may be the fix for nodes that are stuck. */
  mayFix?: boolean;
  /** The cluster already has all that it asks for, so serving it changes nothing. */
  inPlace?: boolean;
  /** The `strayRevisionOf` its cluster when it was drafted. */
  strayRevision?: number;
  /** Its `servedTag`. */
  tag: string;
  /** The served revision's, whose policies apply too. */
  formerLabels: Labels;
}

/** Why a revision is not served, or a rollout's member does not get on. */
export interface Wait {
  /** Absent where the cluster has been served, and the wait is for its agent. */
  held?: Hold;
  message: string;
  endsBy: 'itself' | 'deadline' | 'person';
  until?: string;
  /** Where a closed window follows a freeze: the end of the freeze, from which `held` is out of date. */
  changesAt?: string;
  /** The disruption limit that is full. */
  limit?: string;
  /** Of `agent-outdated`: the candidate's. */
  needs?: string[];
  /** The agent reports this wait, for a permit that it was refused. */
  ofAgent?: boolean;
}

/**
 * Lasts from serving a disruptive revision, or from a permit to disrupt the nodes, until the cluster reports its nodes
 * done or a person accepts its failure.
 */
export interface Disruption {
  revision: number;
  since: string;
  reboots: boolean;
  /** The agent starts the reboot only within it. */
  window?: MaintenanceWindow;
  /** A relabel does not free its place. */
  labels: Labels[];
  /** A later revision in observe mode. An agent that has it never applies this one. */
  calledOffBy?: number;
  /** As the candidate had it. */
  mayFix?: boolean;
  /** Set where it began with a permit, and not with the serving of a revision. */
  permittedAt?: string;
}

/** Something other than fleetconf is disrupting the cluster's nodes, as its agent reports. */
export interface Busy {
  reason: string;
  message: string;
  /** A person has accepted its failure, so it takes no place under a limit. */
  accepted?: boolean;
}

/** Which revision the agent gets, and why that is not the newest. */
export interface Serving {
  servedRevision: number;
  servedDigest: string;
  servedTag: string;
  /** The newest revision, while it waits. Null too where that only records a patch, and so has nothing to serve. */
  candidate: Candidate | null;
  wait: Wait | null;
  disruption: Disruption | null;
}

/** What the cluster's agent has told the hub. */
export interface Reported {
  appliedRevision: number | null;
  /** What it has applied was lost in a restore. This stays set after a write has moved past that number. */
  diverged: boolean;
  attemptedRevision: number | null;
  health: Health;
  /** Runs while one revision is reported healthy with its nodes done, without a break or a silence. */
  healthySince: string | null;
  drifted: boolean;
  suspended: boolean;
  busy: Busy | null;
  /** Its agent's. Null until that has reported. */
  features: string[] | null;
  reportedAt: string | null;
  /** The hub was restored, and all of this is from the backup. */
  awaitsReport: boolean;
  /** Its last report or poll. */
  lastSeen: string | null;
}

export type Step = 'migrate' | 'configure' | 'hosts' | 'finish' | 'ipsec';

/** A migration of the MTU that the hub runs. It lasts until the cluster reports the last step done. */
export interface Procedure {
  type: 'mtu';
  plugin: 'ovnKubernetesConfig' | 'openshiftSDNConfig';
  mtu: { from: number; to: number };
  hosts: { from: number; to: number };
  /** Modes. A document need not state one. */
  ipsec: { from: string; to: string; stated?: string };
  /** By identity, the MachineConfigs that wait for the step `configure`. True for one that sets the new MTU. */
  hostConfigs?: Record<string, boolean>;
  steps: Step[];
  /** The step that the newest revision holds. That of the hosts has no revision, and is `confirmed` instead. */
  at: number;
  confirmed?: boolean;
  firstRevision: number;
  /** The first that holds the present step. */
  revision: number;
  /** When the step before was done. */
  since?: string | null;
  /** The rollout whose move started it. */
  rollout?: string;
  /** An admin broke the glass for it, so no freeze holds its steps. */
  urgent?: boolean;
  /** Why the next step could not be drafted after that report. */
  refusal?: { message: string; reportedAt: string | null };
}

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

/** A cluster's progress in one rollout. Once it has a `backRevision`, its `state` is about the way back. */
export interface Member {
  rolloutId: string;
  cluster: string;
  wave: number;
  state: MemberState;
  /** The cluster's revision that carries the change. */
  revision: number | null;
  /** The cluster's revision that takes the change back. */
  backRevision: number | null;
  /** When this rollout, or one that it superseded, last moved the cluster. A rollback visits all that have this. */
  movedAt: string | null;
  /** The deadline of a released cluster. Null while it cannot act. */
  dueAt: string | null;
  /** When a step next has to judge it. Whatever happens to the cluster sets this to `AT_ONCE`. */
  lookAt: string | null;
  wait: Wait | null;
  message: string | null;
  /** Why it failed. This outlives a rollback. */
  failure: string | null;
  /** An edit has replaced a value that its move brought, so its health says nothing of the change. */
  overridden: boolean;
  /** How long it took from its move to the health with which it passed. */
  secondsToHealth: number | null;
}

export const AT_ONCE = new Date(0).toISOString();

/** By the path of a field of the effective document, a hash of its value. */
export type Values = Record<string, string>;

/** All that a rollout changes in one cluster. `diff` is null where it is too large to keep. */
export interface MemberChange {
  diff: Change[] | null;
  impact: Impact;
}

export interface Membership extends Member {
  /** The values that accepted plans showed, or that the cluster has run. A move sets no others. */
  shown: { with: Values; without: Values };
  /** Null unless this rollout has moved the cluster. */
  brought: Values | null;
  /** Set where the change that is stored with the rollout is not the whole of it for this cluster. */
  change?: MemberChange | null;
  /** What the rollout changes in the cluster's own document. It is read only to undo the rollout. */
  edits?: FieldChange[] | null;
}

export type PacedRollout = StoredRollout & { policy: RolloutPolicy };

export type RolloutChange = Partial<
  Pick<
    StoredRollout,
    'state' | 'reason' | 'currentWave' | 'resumesBackward' | 'allAtOnce' | 'approvals' | 'awaitsApproval' | 'urgent'
  >
>;

/** What the hubs, taken together, know of their own absences. */
export interface Uptime {
  /** Without a heartbeat by then, an outage has begun. */
  aliveUntil: string;
  /** The end of the last outage. */
  upSince: string;
  outageSeconds: number;
}
