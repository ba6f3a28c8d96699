// Apart from the schemas, so that the agent and the client can use them without loading zod.

export const LAYERS = ['schema', 'operator', 'change', 'hazard', 'fleet', 'policy'] as const;
export type Layer = (typeof LAYERS)[number];

/** From the mildest to the worst. */
export const EFFECTS = ['none', 'pods-restart', 'nodes-reboot'] as const;
export type Effect = (typeof EFFECTS)[number];

export const HEALTHS = ['healthy', 'progressing', 'degraded', 'unavailable', 'unknown'] as const;
export type Health = (typeof HEALTHS)[number];

export const CLAIM_KINDS = ['pod', 'service', 'machine', 'allocation'] as const;
export type ClaimKind = (typeof CLAIM_KINDS)[number];

/** Why a cluster's newest revision is not served yet. */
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
] as const;
export type Hold = (typeof HOLDS)[number];

/** The changes of several steps that the hub can run. */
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

/** A report repeats this many of the latest repairs of drift, so that the hub hears of those that it missed. */
export const MAX_UNDONE = 20;
