import { z } from 'zod';

export const approvalCount = z.int().min(0).max(20);

export const Freeze = z.object({ from: z.string(), to: z.string(), reason: z.string() });

export type Requirement = z.infer<typeof Requirement>;
export const Requirement = z.object({
  name: z.string(),
  rule: z.string().describe('CEL that must be true of `cluster`, the effective document with its name.'),
  message: z.string().optional(),
});

export type PolicySpec = z.infer<typeof PolicySpec>;
export const PolicySpec = z.object({
  selector: z.string(),
  maxDisrupted: z
    .int()
    .min(1)
    .max(1_000_000_000)
    .optional()
    .describe('How many of its clusters may be rebooting nodes at once, whatever the cause.'),
  approvals: approvalCount.optional().describe('How many people other than the author must approve a change.'),
  freezes: z.array(Freeze).optional().describe('Times in which its clusters are served no change.'),
  require: z.array(Requirement).optional(),
});

export type NamedPolicy = PolicySpec & { name: string; revision: number };

/** Who is behind a request, however they signed in. */
export interface Identity {
  principal: string;
  /** For a JWT: the principals that its other identifying claims would give it. */
  aliases?: string[];
  /** For a token: who made it, who made that one, and so on. It outlives their tokens. */
  madeBy: string[];
}

export interface Approval extends Identity {
  by: string;
  at: string;
  /** Set for the approval of a rollout's wave. */
  wave?: number;
}

/** Who has approved a plan or a rollout. */
export interface Approvals {
  /** The authors cannot approve. */
  authors: Identity[];
  given: Approval[];
}

export interface RolloutApprovals extends Approvals {
  /** How many approvals the rollout's plan had. */
  ofPlan?: number;
  /** By wave: the approvals needed by a policy that has come to select one of its clusters since the rollout began. */
  asked?: Record<number, number>;
}

export type EmergencyHold = z.infer<typeof EmergencyHold>;
export const EmergencyHold = z
  .object({ reason: z.string(), by: z.string(), since: z.iso.datetime() })
  .meta({ id: 'EmergencyHold' });
