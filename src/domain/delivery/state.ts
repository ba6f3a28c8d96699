// What delivery reads and what it decides. All of it is stored as it stands here, with times in ISO form.
import type { Labels } from '../cluster/document.ts';
import type { MaintenanceWindow } from '../cluster/window.ts';
import type { Effect, Health, Hold, MemberState, RolloutState } from '../model/constants.ts';
import type { EmergencyHold, NamedPolicy, RolloutApprovals } from '../model/policies.ts';
import type { RolloutPolicy } from '../model/profiles.ts';

export interface AwaitedWave {
  profile: string;
  revision: number;
}

/** What delivery needs to know of a revision that is not served yet. */
export interface Candidate {
  /** Of the step from the served revision. */
  effect: Effect;
  paused: boolean;
  observes: boolean;
  window?: MaintenanceWindow;
  /** It has this revision of a profile already, and is never served: that profile's wave brings it anew. */
  awaits?: AwaitedWave;
  /** The features without which the agent cannot carry it out. */
  needs?: string[];
  /** An admin broke the glass for it, so no freeze holds it. */
  urgent?: boolean;
  /** The `strayRevisionOf` its cluster when it was drafted. */
  strayRevision?: number;
  /** Its `servedTag`. */
  tag?: string;
  /** The served revision's, whose policies apply too. */
  formerLabels: Labels;
}

/** Lasts from serving a disruptive revision until the cluster reports its nodes done, or a person accepts its failure. */
export interface Disruption {
  revision: number;
  reboots: boolean;
  /** A relabel does not free its place. */
  labels: Labels[];
  /** A later revision in observe mode. An agent that has it never applies this one. */
  calledOffBy?: number;
}

/** Which revision the agent gets, and why that is not the newest. */
export interface Serving {
  servedRevision: number;
  servedDigest: string;
  servedTag: string | null;
  /** The newest revision, while it is not served. */
  candidate: Candidate | null;
  held: Hold | null;
  heldMessage: string | null;
  heldUntil: string | null;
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
  suspended: boolean;
  /** Its agent's. Null until that has reported. */
  features: string[] | null;
  reportedAt: string | null;
  /** Its last report or poll. */
  lastSeen: string | null;
}

export type Step = 'migrate' | 'hosts' | 'finish' | 'ipsec';

/** A migration of the MTU that the hub runs. It lasts until the cluster reports the last step done. */
export interface Procedure {
  type: 'mtu';
  plugin: 'ovnKubernetesConfig' | 'openshiftSDNConfig';
  mtu: { from: number; to: number };
  hosts: { from: number; to: number };
  /** Modes. A document need not state one. */
  ipsec: { from: string; to: string; stated?: string };
  steps: Step[];
  /** The step that the newest revision holds. That of the hosts has no revision, and is `confirmed` instead. */
  at: number;
  confirmed?: boolean;
  firstRevision: number;
  /** The first that holds the present step. */
  revision: number;
  /** When the step before was done. */
  since?: string | null;
  /** The paused rollouts that carry it. */
  pausedBy?: string[];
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
  procedure: Procedure | null;
}

/** A cluster's place in one rollout. Once it has a `backRevision`, its `state` is about the way back. */
export interface Member {
  rolloutId: string;
  cluster: string;
  wave: number;
  state: MemberState;
  /** The cluster's revision that carries the change. */
  revision: number | null;
  /** The cluster's revision that takes the change back. */
  backRevision: number | null;
  fromProfileRevision: number;
  /** The deadline of a released cluster. Null while it cannot act. */
  dueAt: string | null;
  message: string | null;
  /** Why it failed. This outlives a rollback. */
  failure: string | null;
  /** Set while its turn has come and it is held. `candidate` is what its move made of the cluster's `revision`. */
  postponed: { revision: number; candidate: Candidate | null } | null;
}

export interface PacedRollout {
  id: string;
  profile: string;
  profileRevision: number;
  policy: RolloutPolicy;
  state: RolloutState;
  reason: string | null;
  currentWave: number;
  /** A resume must not send the change forward again. */
  resumesBackward: boolean;
  /** A person asked for it to go back without its waves. */
  allAtOnce: boolean;
  resumedAt: string | null;
  approvals?: RolloutApprovals;
  /** The wave that is next, and lacks an approval. */
  awaitsApproval?: number | null;
  /** An admin broke the glass for it, so neither a freeze nor a wave's approvals hold it. */
  urgent?: boolean;
}

/** What the hubs, taken together, know of their own absences. */
export interface Uptime {
  /** Without a heartbeat by then, an outage has begun. */
  aliveUntil: string;
  /** The end of the last outage. */
  upSince: string;
  outageSeconds: number;
  restoredAt: string | null;
}

/** The whole fleet, or a part: then with the clusters of its `members` and, under a policy, all that are rebooting. */
export interface Fleet {
  clusters: readonly FleetCluster[];
  policies: readonly NamedPolicy[];
  rollouts: readonly { rollout: PacedRollout; members: readonly Member[] }[];
  uptime?: Uptime;
  silentAfterSeconds: number;
}

export type RolloutChange = Partial<
  Pick<PacedRollout, 'state' | 'reason' | 'currentWave' | 'resumesBackward' | 'approvals' | 'awaitsApproval'>
>;

export interface RolloutDecision {
  rollout: PacedRollout;
  change: RolloutChange;
  /** Those that changed. */
  members: Member[];
  /** Each is to be drafted at `profileRevisionFor` it, delivered like any write, and then given to `afterMove`. */
  moves: Member[];
  waitingFor: string | null;
}

export interface Decisions {
  /** By cluster, where it changes. */
  servings: Map<string, Serving>;
  /** One for each rollout that is running or rolling back. */
  rollouts: RolloutDecision[];
  /** The clusters whose procedure's next step is to be drafted, and delivered like any write. */
  advances: string[];
  /** When time alone may next change a decision. */
  wakeAt: string | null;
}
