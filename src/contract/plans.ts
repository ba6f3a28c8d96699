import { z } from 'zod';
import { dnsLabel } from '../domain/cluster/formats.ts';
import { Allocation, ProfilePlan } from '../domain/model/profiles.ts';
import { Change, Finding, findings, Impact } from '../domain/model/verdict.ts';
import { fields } from '../domain/requests/fields.ts';
import { time } from './common.ts';
import { DOCUMENT_KINDS, HOLDS, PLAN_OVERRIDES, PLAN_STATES, ROLLOUT_STATES } from './constants.ts';
import { commitId as commit, oneOf, PATH_PARAMETERS, pagedBy, pagedByNumber, type QueryOf } from './parameters.ts';

const DAY = 86_400;
const clusters = z.array(z.string());
const kind = z.enum(DOCUMENT_KINDS);
const owner = z.string().regex(/^\w[\w./:@-]{0,199}$/, 'up to 200 letters, digits and "._/:@-"');

export type PlanDocument = z.infer<typeof PlanDocument>;
export const PlanDocument = z
  .looseObject({ kind, name: dnsLabel })
  .meta({ id: 'PlanDocument', description: "Its other fields are the body of that kind's PUT." });

const source = fields({
  commit,
  dirty: z.boolean().optional().describe('The checkout has edits that are not committed.'),
  ancestors: z
    .array(commit)
    .optional()
    .describe("Commits in this one's history. If given, it must have the one that the owner last applied."),
});

const planSettings = {
  parts: z.array(PATH_PARAMETERS.id).default([]).describe('Documents that were sent ahead. Each part is used once.'),
  owner: owner.optional().describe('Becomes the owner of each document, such as a repository.'),
  prune: z.boolean().default(false).describe("Deletes the owner's resources that are not among the documents."),
  reason: z.string().max(1000).optional(),
  source: z
    .preprocess((value) => (typeof value === 'string' ? { commit: value } : value), source)
    .optional()
    .describe('The checkout that the documents are from.'),
  allow: z.array(z.enum(PLAN_OVERRIDES)).default([]).describe('The refusals to override.'),
  force: z.boolean().default(false).describe('Lets an admin skip the `change` layer, until an agent has reported.'),
  restart: z.boolean().default(false).describe('Rolls out again each profile whose rollout fell short.'),
  wavesOf: dnsLabel
    .optional()
    .describe('The profile whose waves a rollout follows, where those of its profiles differ.'),
  replan: PATH_PARAMETERS.id.optional().describe('A rollout. The plan shows, and so accepts, its `unreviewed` moves.'),
  expiresInSeconds: z
    .int()
    .min(1)
    .max(30 * DAY)
    .default(7 * DAY),
};

export type PlanSettings = z.output<typeof PlanSettings>;
export const PlanSettings = fields(planSettings);

export type PlanRequest = Omit<z.input<typeof PlanRequest>, 'source'> & { source?: z.input<typeof source> };
export const PlanRequest = fields({ documents: z.array(PlanDocument).optional(), ...planSettings });

export const PlanPartRequest = fields({ documents: z.array(PlanDocument) });

export type PlanPart = z.infer<typeof PlanPart>;
export const PlanPart = z.object({ id: z.string(), expiresAt: time }).meta({ id: 'PlanPart' });

export type ApplyRequest = z.input<typeof ApplyRequest>;
export const ApplyRequest = fields({
  commit: commit.optional().describe("Is recorded in place of the plan's own, as after a squash merge."),
});

const { rebooting, irreversible, groups, ungrouped, waves, warnings, waiting, outstanding } = ProfilePlan.shape;

export type PlanChange = z.infer<typeof PlanChange>;
export const PlanChange = z
  .object({
    kind,
    name: z.string(),
    action: z.enum(['create', 'update', 'delete', 'none']),
    diff: z.array(Change).optional().describe('Left out of a very large plan from some change on.'),
    impact: Impact.optional(),
    warnings: findings.optional(),
    revision: z.int().optional().describe('The revision that the change makes.'),
    held: z.enum(HOLDS).optional().describe('Why the cluster is not served that revision at once.'),
    rollout: z
      .object({ id: z.string(), state: z.enum(ROLLOUT_STATES) })
      .optional()
      .describe('Of a profile: the rollout that the plan started or, if it is unchanged, one that fell short.'),
    reach: z
      .object({ clusters, rebooting, irreversible, groups, ungrouped, waves, warnings })
      .optional()
      .describe('Of a profile: what happens to the existing clusters that it changes.'),
  })
  .meta({ id: 'PlanChange' });

export type PlanReview = z.infer<typeof PlanReview>;
export const PlanReview = z.object({
  changes: z.array(PlanChange).describe('One for each document, and one for each resource that is pruned.'),
  impact: Impact,
  warnings: z.array(Finding.extend({ clusters })).describe('Those about the plan itself come first.'),
  clusters: clusters.describe('Every cluster that changes, now or in a later wave.'),
  rebooting: clusters.describe('Those whose nodes are disrupted: rebooted, drained or reconfigured.'),
  irreversible,
  waiting,
  outstanding,
  unaffected: z
    .array(z.object({ profile: z.string(), reason: z.string(), clusters }))
    .describe('Clusters that a changed profile selects but does not change.'),
  allocations: z.array(Allocation).describe('The blocks that it takes from pools. They are not reserved meanwhile.'),
  groups,
  ungrouped,
});

export type PlanApprovals = z.infer<typeof PlanApprovals>;
export const PlanApprovals = z.object({
  required: z.int().describe('How many people other than the author must approve.'),
  given: z.array(z.object({ by: z.string(), at: time })),
});

export type Staleness = z.infer<typeof Staleness>;
export const Staleness = z.object({
  message: z.string(),
  resources: z.array(z.string()).describe('Up to 100 for which it would no longer do what it showed.'),
});

export type PlanHeader = z.infer<typeof PlanHeader>;
export const PlanHeader = z
  .object({
    id: z.string().describe('Empty in a dry run.'),
    state: z.enum(PLAN_STATES),
    stale: Staleness.optional().describe(
      'Set where a pending plan is known to be stale. Only a dry run of its apply can tell that it is not.',
    ),
    author: z.string(),
    owner: z.string().nullable(),
    prune: z.boolean(),
    reason: z.string().nullable(),
    source: z.object({ commit: z.string(), dirty: z.boolean().optional() }).nullable(),
    createdAt: time,
    expiresAt: time,
    appliedAt: time.nullable(),
    appliedBy: z.string().nullable(),
    counts: z
      .record(z.enum(['create', 'update', 'delete', 'none', 'clusters', 'rebooting', 'irreversible']), z.int())
      .describe(
        'Of the changes by action, and of the clusters that change, disrupt their nodes and cannot be changed back.',
      ),
    approvals: PlanApprovals,
  })
  .meta({ id: 'PlanHeader' });

export type Plan = z.infer<typeof Plan>;
export const Plan = PlanHeader.extend(PlanReview.shape).meta({ id: 'Plan' });

export type PlanFilter = QueryOf<typeof PlanFilter>;
export const PlanFilter = { state: oneOf(PLAN_STATES), owner: owner.optional(), ...pagedByNumber };

export type Owner = z.infer<typeof Owner>;
export const Owner = z
  .object({ name: z.string(), commit: z.string().nullable().describe('The last one that changed something.') })
  .meta({ id: 'Owner' });

export type OwnerFilter = QueryOf<typeof OwnerFilter>;
export const OwnerFilter = {
  name: owner.optional(),
  of: z
    .string()
    .regex(/^\w{1,20}\/[\w.-]{1,253}$/, 'KIND/NAME')
    .optional()
    .describe('Only the owner of this resource, such as `Cluster/berlin`.'),
  ...pagedBy(owner),
};
