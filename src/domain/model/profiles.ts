import { z } from 'zod';
import { HOLDS } from './constants.ts';
import { anyObject } from './objects.ts';
import { approvalCount } from './policies.ts';
import { Change, Finding, Impact, Outstanding, WriteOutcome } from './verdict.ts';

const MAX_COUNT = 1_000_000_000;
const seconds = z.int().max(30 * 86_400);
const count = z.int().max(MAX_COUNT);
const clusters = z.array(z.string());

export const Wave = z.object({
  selector: z.string().optional(),
  maxConcurrent: count.min(1).optional().describe('How many of its clusters may have the change and not have passed.'),
  approvals: approvalCount.optional().describe('How many people other than the author must approve before it starts.'),
});

export type RolloutPolicy = z.infer<typeof RolloutPolicy>;
export const RolloutPolicy = z
  .object({
    waves: z.array(Wave),
    soakSeconds: seconds.min(0).describe('How long a cluster must stay healthy.'),
    deadlineSeconds: seconds.min(1).describe('How long it has to become healthy.'),
    maxFailures: count.min(0).describe('How many clusters may fail before `onFailure` applies.'),
    onFailure: z.enum(['pause', 'rollback']),
  })
  .meta({ id: 'RolloutPolicy' });

export type RolloutImpact = z.infer<typeof RolloutImpact>;
export const RolloutImpact = Impact.pick({ effect: true, reversible: true }).extend({
  rebooting: z.int().describe('How many of its clusters disrupt their nodes: they reboot, drain or reconfigure them.'),
});

export type ProfileSpec = z.infer<typeof ProfileSpec>;
export const ProfileSpec = z.object({
  selector: z.string(),
  priority: count.min(-MAX_COUNT).describe('Where profiles set the same field, the highest wins.'),
  config: anyObject.describe('Part of a cluster document. A null removes what a lower profile set.'),
  rollout: RolloutPolicy.optional(),
});

export type Preview = z.infer<typeof Preview>;
/** What a write or a command does to many clusters. */
export const Preview = z.object({
  impact: Impact,
  clusters: clusters.describe('The clusters whose effective document changes.'),
  rebooting: z.int().describe('How many of them disrupt their nodes: they reboot, drain or reconfigure them.'),
  irreversible: clusters.describe('Those for which the change cannot be undone.'),
  groups: z
    .array(z.object({ clusters, diff: z.array(Change), impact: Impact }))
    .describe('Clusters with the same diff and impact, largest group first.'),
  ungrouped: z.int().describe('How many clusters fit none of the first 100 groups.'),
  waves: z
    .array(z.object({ selector: z.string().nullable(), clusters: z.int() }))
    .describe('How many of the clusters each wave has, and last those that match none. Empty without a policy.'),
  warnings: z.array(Finding.extend({ clusters })),
  waiting: z
    .array(
      z.object({
        held: z.enum(HOLDS),
        message: z.string().optional().describe('The same in words, with its end where that is known.'),
        clusters,
      }),
    )
    .describe('Those that are held back, by cause.'),
  outstanding: z
    .array(Outstanding.extend({ clusters }))
    .optional()
    .describe('The moves of earlier, unsettled rollouts that this alters. They count as reviewed with it.'),
});

export type ProfilePlan = z.infer<typeof ProfilePlan>;
export const ProfilePlan = WriteOutcome.extend(Preview.shape);

export type Allocation = z.infer<typeof Allocation>;
export const Allocation = z
  .object({ pool: z.string(), cluster: z.string(), purpose: z.string(), cidr: z.string() })
  .meta({ id: 'Allocation' });

export type ProfileClusters = z.infer<typeof ProfileClusters>;
export const ProfileClusters = z
  .object({
    revisions: z.array(
      z.object({
        revision: z.int().describe('0 stands for being without the profile.'),
        running: z.int().describe('Their agents have reported it as applied.'),
        served: z.int().describe('They are served it, and have not reported it.'),
        waiting: z.int().describe('They are to get it, and wait for their wave or are held back.'),
      }),
    ),
    unknown: z.int().describe('No report says which revision these run.'),
  })
  .meta({ id: 'ProfileClusters', description: "A profile's clusters, counted by its revisions, newest first." });
