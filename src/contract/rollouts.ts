import { z } from 'zod';
import { dnsLabel } from '../domain/cluster/formats.ts';
import { Preview, RolloutImpact, RolloutPolicy } from '../domain/model/profiles.ts';
import { time } from './common.ts';
import { MEMBER_STATES, ROLLOUT_STATES } from './constants.ts';
import {
  auditReason,
  commandQuery,
  flag,
  oneOf,
  pagedByName,
  pagedByNumber,
  type QueryOf,
  wholeNumber,
} from './parameters.ts';
import { PlanApprovals } from './plans.ts';

export type RolloutFilter = QueryOf<typeof RolloutFilter>;
export const RolloutFilter = { profile: dnsLabel.optional(), state: oneOf(ROLLOUT_STATES), ...pagedByNumber };

export type MemberFilter = QueryOf<typeof MemberFilter>;
export const MemberFilter = {
  wave: wholeNumber(0, 1000).optional(),
  state: oneOf(MEMBER_STATES),
  awaited: flag('Only those that it waits for, or that have failed: all that its `waitingFor` and `reason` count.'),
  ...pagedByName,
};

export const pauseQuery = { reason: auditReason };

export const resumeQuery = {
  ...commandQuery,
  skipFailed: flag(
    'Accepts the failed clusters as they are, which frees their places. The rollout need not be paused.',
  ),
};

export const approveQuery = {
  wave: wholeNumber(0, 1000).optional().describe('Fails with 409 unless this is the wave that waits.'),
  ...commandQuery,
};

export const abortQuery = {
  ...commandQuery,
  rollback: flag('Moves the clusters that have the change back, wave by wave and failed ones first.'),
  allAtOnce: flag('With `rollback`: waits for no wave or soak. Holds, windows and policies still apply.'),
};

const wave = z.object({
  selector: z.string().nullable(),
  maxConcurrent: z.int().nullable(),
  approvals: PlanApprovals,
  counts: z.record(z.enum(MEMBER_STATES), z.int()),
  rollback: z
    .object({
      clusters: z.int().describe('Those that have a change to take back.'),
      reported: z.int().describe('Those of them whose agents have reported that they are back.'),
    })
    .nullable()
    .describe('Null unless the rollout goes back, or is an undo.'),
});

export type Rollout = z.infer<typeof Rollout>;
export const Rollout = z
  .object({
    id: z.string(),
    profile: z.string().describe('The one whose waves it follows.'),
    profileRevision: z.int(),
    profiles: z.array(z.string()).describe('All that it brings, also from the rollouts that it superseded.'),
    undo: z.boolean().describe('It takes an earlier change back, so rolling it back changes nothing.'),
    state: z.enum(ROLLOUT_STATES),
    direction: z
      .enum(['forward', 'back'])
      .describe('The way that it goes, will go when resumed, or went last. An undo goes `forward`.'),
    reason: z.string().nullable().describe('Why it paused, turned back or ended.'),
    waitingFor: z.string().nullable().describe('What keeps it from moving on, while it runs or rolls back.'),
    stuck: z.boolean().describe('It paused over a failure, or nothing but a person or a deadline will move it on.'),
    secondsLeft: z.int().nullable().describe('An estimate from its pace so far. Null where there is none to go by.'),
    deletes: z.boolean().describe('The change is the deletion of the profile.'),
    impact: RolloutImpact.nullable().describe('As planned at its start, where that was recorded.'),
    supersededBy: z.string().nullable().describe('The rollout that took over.'),
    currentWave: z.int().describe('Counted from 0.'),
    awaitsApproval: z.int().nullable().describe('The wave that can be approved now.'),
    policy: RolloutPolicy.nullable(),
    waves: z.array(wave).describe("The policy's waves, then one for the clusters that match none."),
    createdAt: time,
    updatedAt: time,
    preview: Preview.optional().describe('Only in a dry run: the moves that would follow.'),
  })
  .meta({ id: 'Rollout' });

export type RolloutMember = z.infer<typeof RolloutMember>;
export const RolloutMember = z
  .object({
    cluster: z.string(),
    wave: z.int(),
    state: z.enum(MEMBER_STATES).describe('One whose turn never came is `skipped` once the rollout has ended.'),
    revision: z.int().nullable().describe('The revision of the cluster that carries the change.'),
    backRevision: z
      .int()
      .nullable()
      .describe('The one that takes it back. From then on, `state` is about the way back.'),
    message: z.string().nullable(),
    failure: z.string().nullable().describe('Why it failed. A rollback keeps this.'),
  })
  .meta({ id: 'RolloutMember' });
