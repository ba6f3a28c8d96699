import * as Api from '../../contract/index.ts';
import { getPolicies, getPolicy, putPolicy, removePolicy } from '../../hub/policies/policies.ts';
import { resourceBody } from '../http/body.ts';
import { preconditionOf, revisionTag, tagged } from '../http/parameters.ts';
import { Reply, route } from '../http/route.ts';

const write = { query: Api.writeQuery, headers: Api.preconditionHeaders };

export const policyRoutes = [
  route('listPolicies', 'GET /v1/policies', {
    summary: 'List policies, by name',
    query: Api.pagedByName,
    replies: { 200: { description: 'A page of policies.', schema: Api.pageOf(Api.Policy) } },
    handle: ({ hub, caller, query }) => getPolicies(hub, caller, query),
  }),
  route('getPolicy', 'GET /v1/policies/{name}', {
    summary: 'Read a policy, and which clusters take its places',
    replies: { 200: { description: 'The policy. Its ETag is its revision.', schema: Api.Policy } },
    handle: async ({ hub, caller, params }) => tagged(await getPolicy(hub, caller, params.name)),
  }),
  route('putPolicy', 'PUT /v1/policies/{name}', {
    summary: 'Create or replace a policy',
    ...write,
    body: resourceBody('Policy', Api.PolicyRequest),
    replies: {
      200: { description: 'The policy.', schema: Api.WrittenPolicy },
      201: { description: 'The new policy.', schema: Api.WrittenPolicy },
    },
    async handle({ c, hub, caller, params, query, body }) {
      const { created, policy } = await putPolicy(hub, { ...params, ...query, ...preconditionOf(c), caller }, body);
      return new Reply(created && !policy.dryRun ? 201 : 200, policy, revisionTag(policy));
    },
  }),
  route('deletePolicy', 'DELETE /v1/policies/{name}', {
    summary: 'Delete a policy',
    description: 'The revisions that only it held back are served.',
    ...write,
    replies: {
      200: { description: 'In a dry run: the changes that it holds back.', schema: Api.Preview },
      204: { description: 'It is gone.' },
    },
    async handle({ c, hub, caller, params, query }) {
      const preview = await removePolicy(hub, { ...params, ...query, ...preconditionOf(c), caller });
      return query.dryRun ? new Reply(200, preview) : new Reply(204, undefined);
    },
  }),
];
