import { z } from 'zod';
import { profileSpecSchema } from '../../domain/fleet/profile.ts';
import { type DeletedProfile, type Profile, ROLLOUT_STATES, type WrittenProfile } from '../../domain/resources.ts';
import { getProfile, getProfiles } from '../../hub/profiles/read.ts';
import { writeProfile } from '../../hub/profiles/write.ts';
import { resourceBody } from '../http/body.ts';
import {
  dryRun,
  flag,
  limit,
  nameCursor,
  named,
  preconditionHeaders,
  preconditionOf,
  revisionTag,
} from '../http/parameters.ts';
import { EDITORS, READERS, route } from '../http/route.ts';
import { outcomeFields } from '../schemas/cluster.ts';
import { anyObject, diff, findingFields, impact, names, pageOf } from '../schemas/common.ts';
import { rolloutPolicy } from './rollouts.ts';

const path = '/v1/profiles/{name}';

const identity = {
  name: z.string(),
  status: z.object({
    deleting: z.boolean().describe('Its deletion has not reached every cluster.'),
    stableRevision: z.int().describe('The last revision that reached every cluster, or 0.'),
    rollout: z.object({ id: z.string(), state: z.enum(ROLLOUT_STATES) }).nullable(),
  }),
};

const profileFields = {
  ...identity,
  revision: z.int(),
  selector: z.string(),
  priority: z.int(),
  config: anyObject,
  rollout: rolloutPolicy.optional(),
};

const planFields = {
  ...outcomeFields,
  clusters: names.describe('The clusters whose effective document changes.'),
  rebooting: z.int().describe('How many of them reboot their nodes.'),
  irreversible: names.describe('Those for which the change cannot be undone.'),
  groups: z.array(z.object({ clusters: names, diff, impact })).describe('Identical diffs, largest group first.'),
  ungrouped: z.int().describe('How many clusters fit none of the first 100 groups.'),
  waves: z
    .array(z.object({ selector: z.string().nullable(), clusters: z.int() }))
    .describe('How many of the clusters each wave has, and last those that match none.'),
  warnings: z.array(z.object({ ...findingFields, clusters: names })),
};

const profile: z.ZodType<Profile> = z.object(profileFields).meta({ id: 'Profile' });
const written: z.ZodType<WrittenProfile> = z.object({ ...profileFields, ...planFields }).meta({ id: 'WrittenProfile' });
const deleted: z.ZodType<DeletedProfile> = z.object({ ...identity, ...planFields }).meta({ id: 'DeletedProfile' });

export const profileRoutes = [
  route({
    method: 'get',
    path: '/v1/profiles',
    operationId: 'listProfiles',
    summary: 'List profiles, by name',
    roles: READERS,
    query: { limit, cursor: nameCursor },
    replies: { 200: { description: 'A page of profiles.', schema: pageOf(profile) } },
    handle: async ({ c, hub, caller, query }) => c.json(await getProfiles(hub, caller, query)),
  }),
  route({
    method: 'get',
    path,
    operationId: 'getProfile',
    summary: 'Read a profile',
    roles: READERS,
    params: named,
    replies: { 200: { description: 'The profile. Its ETag is its revision.', schema: profile } },
    async handle({ c, hub, caller, params }) {
      const found = await getProfile(hub, caller, params.name);
      return c.json(found, 200, revisionTag(found.revision));
    },
  }),
  route({
    method: 'put',
    path,
    operationId: 'putProfile',
    summary: 'Create or replace a profile, and roll it out',
    description: 'A change that is invalid for any selected cluster is refused whole.',
    roles: EDITORS,
    params: named,
    query: { dryRun, restart: flag('Starts a new rollout although the profile is unchanged, as after an abort.') },
    headers: preconditionHeaders,
    body: resourceBody('Profile', profileSpecSchema),
    replies: {
      200: { description: 'The profile and its plan.', schema: written },
      201: { description: 'The new profile and its plan.', schema: written },
    },
    async handle({ c, hub, caller, params, query, body: spec }) {
      const request = { ...params, ...query, ...preconditionOf(c), caller, spec };
      const { created, revision, outcome } = await writeProfile(hub, request);
      const reply = { revision, ...spec, ...outcome };
      return outcome.dryRun ? c.json(reply) : c.json(reply, created ? 201 : 200, revisionTag(revision));
    },
  }),
  route({
    method: 'delete',
    path,
    operationId: 'deleteProfile',
    summary: 'Withdraw a profile, by its own rollout policy',
    roles: EDITORS,
    params: named,
    query: { dryRun },
    headers: preconditionHeaders,
    replies: { 200: { description: 'The plan.', schema: deleted } },
    handle: async ({ c, hub, caller, params, query }) =>
      c.json((await writeProfile(hub, { ...params, ...query, ...preconditionOf(c), caller, spec: null })).outcome),
  }),
];
