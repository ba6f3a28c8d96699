import { z } from 'zod';
import {
  MEMBER_STATES,
  ROLLOUT_STATES,
  type Rollout,
  type RolloutMember,
  type RolloutPolicy,
} from '../../domain/resources.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { abortRollout, pauseRollout, resumeRollout } from '../../hub/rollouts/control.ts';
import { getRollout, getRolloutMembers, getRollouts } from '../../hub/rollouts/read.ts';
import {
  flag,
  identified,
  limit,
  MAX_REVISION,
  nameCursor,
  numberCursor,
  oneOf,
  wholeNumber,
} from '../http/parameters.ts';
import { EDITORS, READERS, route } from '../http/route.ts';
import { pageOf, time } from '../schemas/common.ts';

const path = '/v1/rollouts/{id}';

export const rolloutPolicy: z.ZodType<RolloutPolicy> = z
  .object({
    waves: z.array(z.object({ selector: z.string().optional(), maxConcurrent: z.int().optional() })),
    soakSeconds: z.int(),
    deadlineSeconds: z.int(),
    maxFailures: z.int(),
    onFailure: z.enum(['pause', 'rollback']),
  })
  .meta({ id: 'RolloutPolicy' });

const wave = z.object({
  selector: z.string().nullable(),
  maxConcurrent: z.int().nullable(),
  counts: z.record(z.enum(MEMBER_STATES), z.int()),
});

const rollout: z.ZodType<Rollout> = z
  .object({
    id: z.string(),
    profile: z.string(),
    profileRevision: z.int(),
    state: z.enum(ROLLOUT_STATES),
    reason: z.string().nullable().describe('Why it paused, turned back or ended.'),
    currentWave: z.int().describe('Counted from 0.'),
    policy: rolloutPolicy.nullable(),
    waves: z.array(wave).describe("The policy's waves, then one for the clusters that match none."),
    createdAt: time,
    updatedAt: time,
  })
  .meta({ id: 'Rollout' });

const member: z.ZodType<RolloutMember> = z
  .object({
    cluster: z.string(),
    wave: z.int(),
    state: z.enum(MEMBER_STATES),
    revision: z.int().nullable().describe('The revision of the cluster that carries the change.'),
    message: z.string().nullable(),
  })
  .meta({ id: 'RolloutMember' });

const one = { params: identified, replies: { 200: { description: 'The rollout.', schema: rollout } } };
const command = { ...one, method: 'post', roles: EDITORS } as const;

export const rolloutRoutes = [
  route({
    method: 'get',
    path: '/v1/rollouts',
    operationId: 'listRollouts',
    summary: 'List rollouts, newest first',
    roles: READERS,
    query: { profile: dnsLabel.optional(), state: oneOf(ROLLOUT_STATES), limit, cursor: numberCursor(MAX_REVISION) },
    replies: { 200: { description: 'A page of rollouts.', schema: pageOf(rollout) } },
    handle: async ({ c, hub, caller, query }) => c.json(await getRollouts(hub, caller, query)),
  }),
  route({
    ...one,
    method: 'get',
    path,
    operationId: 'getRollout',
    summary: 'Read a rollout, wave by wave',
    roles: READERS,
    handle: async ({ c, hub, caller, params }) => c.json(await getRollout(hub, caller, params.id)),
  }),
  route({
    method: 'get',
    path: `${path}/clusters`,
    operationId: 'listRolloutMembers',
    summary: "List a rollout's clusters",
    roles: READERS,
    params: identified,
    query: { wave: wholeNumber(0, 1000).optional(), state: oneOf(MEMBER_STATES), limit, cursor: nameCursor },
    replies: { 200: { description: 'A page of clusters.', schema: pageOf(member) } },
    handle: async ({ c, hub, caller, params, query }) => c.json(await getRolloutMembers(hub, caller, params.id, query)),
  }),
  route({
    ...command,
    path: `${path}/pause`,
    operationId: 'pauseRollout',
    summary: 'Give the change to no further cluster',
    handle: async ({ c, hub, caller, params }) => c.json(await pauseRollout(hub, caller, params.id)),
  }),
  route({
    ...command,
    path: `${path}/resume`,
    operationId: 'resumeRollout',
    summary: 'Go on with a paused rollout',
    description: 'Failed clusters are judged again, with a new deadline.',
    query: { skipFailed: flag('Accepts the failed clusters as they are.') },
    handle: async ({ c, hub, caller, params, query }) =>
      c.json(await resumeRollout(hub, caller, params.id, query.skipFailed ?? false)),
  }),
  route({
    ...command,
    path: `${path}/abort`,
    operationId: 'abortRollout',
    summary: 'End a rollout',
    description: 'Every cluster keeps what it has.',
    query: { rollback: flag('Moves the clusters that have the change back.') },
    handle: async ({ c, hub, caller, params, query }) =>
      c.json(await abortRollout(hub, caller, params.id, query.rollback ?? false)),
  }),
];
