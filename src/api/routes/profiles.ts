import * as Api from '../../contract/index.ts';
import { getProfileRevision, getProfileRevisions } from '../../hub/profiles/history.ts';
import { getProfile, getProfiles } from '../../hub/profiles/read.ts';
import { rollBackProfile } from '../../hub/profiles/rollback.ts';
import { writeProfile } from '../../hub/profiles/write.ts';
import { optionalFieldsBody, resourceBody } from '../http/body.ts';
import { preconditionOf, revisionTag, tagged } from '../http/parameters.ts';
import { Reply, route } from '../http/route.ts';

export const profileRoutes = [
  route('listProfiles', 'GET /v1/profiles', {
    summary: 'List profiles, by name',
    query: Api.pagedByName,
    replies: { 200: { description: 'A page of profiles.', schema: Api.pageOf(Api.Profile) } },
    handle: ({ hub, caller, query }) => getProfiles(hub, caller, query),
  }),
  route('getProfile', 'GET /v1/profiles/{name}', {
    summary: 'Read a profile',
    replies: { 200: { description: 'The profile. Its ETag is its revision.', schema: Api.Profile } },
    handle: async ({ hub, caller, params }) => tagged(await getProfile(hub, caller, params.name)),
  }),
  route('putProfile', 'PUT /v1/profiles/{name}', {
    summary: 'Create or replace a profile, and roll it out',
    description: 'A change that is invalid for any selected cluster is refused whole.',
    query: Api.profileWriteQuery,
    headers: Api.preconditionHeaders,
    body: resourceBody('Profile', Api.ProfileRequest),
    replies: {
      200: { description: 'The profile and its plan.', schema: Api.WrittenProfile },
      201: { description: 'The new profile and its plan.', schema: Api.WrittenProfile },
    },
    async handle({ c, hub, caller, params, query, body: spec }) {
      const request = { ...params, ...query, ...preconditionOf(c), caller, spec };
      const { created, revision, outcome } = await writeProfile(hub, request);
      const written = { revision, ...spec, ...outcome };
      return new Reply(created && !written.dryRun ? 201 : 200, written, revisionTag(written));
    },
  }),
  route('deleteProfile', 'DELETE /v1/profiles/{name}', {
    summary: 'Withdraw a profile, by its own rollout policy',
    query: Api.writeQuery,
    headers: Api.preconditionHeaders,
    replies: { 200: { description: 'The plan.', schema: Api.DeletedProfile } },
    handle: async ({ c, hub, caller, params, query }) =>
      (await writeProfile(hub, { ...params, ...query, ...preconditionOf(c), caller, spec: null })).outcome,
  }),
  route('listProfileRevisions', 'GET /v1/profiles/{name}/revisions', {
    summary: "List a profile's revisions, newest first",
    query: Api.pagedByNumber(),
    replies: { 200: { description: 'A page of revisions.', schema: Api.pageOf(Api.ProfileRevisionSummary) } },
    handle: ({ hub, caller, params, query }) => getProfileRevisions(hub, caller, params.name, query),
  }),
  route('getProfileRevision', 'GET /v1/profiles/{name}/revisions/{n}', {
    summary: "Read a profile's revision and what it changed",
    replies: { 200: { description: 'The revision.', schema: Api.ProfileRevision } },
    handle: ({ hub, caller, params }) => getProfileRevision(hub, caller, params.name, params.n),
  }),
  route('rollBackProfile', 'POST /v1/profiles/{name}/rollback', {
    summary: 'Return a profile to an earlier revision',
    description: 'This makes a new revision, which keeps the present rollout policy and goes through its waves.',
    query: Api.writeQuery,
    headers: Api.preconditionHeaders,
    body: optionalFieldsBody(Api.ProfileRollbackRequest),
    replies: { 200: { description: 'The plan.', schema: Api.RolledBackProfile } },
    handle: ({ c, hub, caller, params, query, body }) =>
      rollBackProfile(hub, { ...params, ...query, ...preconditionOf(c), caller }, body.revision),
  }),
];
