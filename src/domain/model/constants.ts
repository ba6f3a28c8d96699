// These constants stand apart from the schemas, so that the agent and the client can use them without loading zod.

export const LAYERS = ['schema', 'operator', 'change', 'hazard', 'fleet', 'policy'] as const;
export type Layer = (typeof LAYERS)[number];

/** From the mildest to the worst. */
export const EFFECTS = ['none', 'pods-restart', 'nodes-network', 'nodes-drain', 'nodes-reboot'] as const;
export type Effect = (typeof EFFECTS)[number];

export const worstEffect = (effects: readonly Effect[]): Effect =>
  EFFECTS.findLast((effect) => effects.includes(effect)) ?? 'none';

/** Maintenance windows and disruption limits hold back a change with such an effect. */
export const disruptsNodes = (effect: Effect | undefined): boolean => effect?.startsWith('nodes-') ?? false;

export const HEALTHS = ['healthy', 'progressing', 'degraded', 'unavailable', 'unknown'] as const;
export type Health = (typeof HEALTHS)[number];

/** The kinds of address that a cluster makes reachable from outside. They may lie in a machine network. */
export const ANNOUNCED_KINDS = ['load-balancer', 'egress', 'user-network', 'vip'] as const;
export const CLAIM_KINDS = ['pod', 'service', 'machine', 'allocation', ...ANNOUNCED_KINDS] as const;
export type ClaimKind = (typeof CLAIM_KINDS)[number];

/** The values of `held`: why a cluster's newest revision is not served yet. Only one of them is the emergency hold. */
export const HOLDS = [
  'paused',
  'maintenance-window',
  'emergency-hold',
  'disruption-limit',
  'freeze',
  'wave',
  'agent-outdated',
  'restore',
  'unreviewed',
  'cluster-busy',
] as const;
export type Hold = (typeof HOLDS)[number];

/** A procedure is a change that the hub makes in several steps. */
export const PROCEDURES = ['mtu'] as const;

export const OPEN_ROLLOUT_STATES: readonly RolloutState[] = ['running', 'paused', 'rolling-back'];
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

export const MEMBER_STATES = ['pending', 'released', 'passed', 'failed', 'skipped', 'reverted'] as const;
export type MemberState = (typeof MEMBER_STATES)[number];

/** A report names no more differing fields of one object than this. */
export const MAX_REPORTED_PATHS = 20;

/** A report repeats this many of the latest repairs of drift, so that the hub hears of those that it missed. */
export const MAX_UNDONE = 20;

/** A bundle with entries of `objects` has this protocol, as an agent must not ignore their `handling`. */
export const OBJECTS_PROTOCOL = 2;

/** The type of the condition that an agent reports while it has paused the pools. */
export const POOLS_PAUSED = 'PoolsPaused';
/** An agent at work lifts its pause within minutes, so a pause that lasts longer than this raises an alert. */
export const MAX_PAUSE_MS = 600_000;

/** The type of the condition that an agent reports while an upgrade, or another tool's change, disrupts the nodes. */
export const CLUSTER_BUSY = 'ClusterBusy';
