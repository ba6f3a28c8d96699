import { z } from 'zod';
import { fields } from '../../domain/fleet/fields.ts';
import type { Revision, RevisionDiff, RevisionSummary } from '../../domain/resources.ts';
import { rollBackCluster } from '../../hub/clusters/edit.ts';
import { diffRevisions, getRevision, getRevisions } from '../../hub/clusters/history.ts';
import { fieldsBody } from '../http/body.ts';
import { limit, MAX_REVISION, named, numberCursor, wholeNumber } from '../http/parameters.ts';
import { READERS, route } from '../http/route.ts';
import { document } from '../schemas/cluster.ts';
import { diff, findings, impact, pageOf, rendered, time } from '../schemas/common.ts';
import { clusterWrite, editRequest, writeReply } from './cluster-writes.ts';

const path = '/v1/clusters/{name}/revisions';
const numbered = { ...named, n: wholeNumber(0, MAX_REVISION) };

const summaryFields = {
  revision: z.int(),
  createdAt: time,
  actor: z.string().describe('The name of the token that made it.'),
  cause: z.string().describe('Such as `put`, `rollback to 3` or `profile base revision 2`.'),
  digest: z.string().describe('Of the rendered objects.'),
  impact,
};

const summary: z.ZodType<RevisionSummary> = z.object(summaryFields).meta({ id: 'RevisionSummary' });

const revision: z.ZodType<Revision> = z
  .object({ ...summaryFields, document, effective: document, rendered, warnings: findings })
  .meta({ id: 'Revision' });

const revisionDiff: z.ZodType<RevisionDiff> = z
  .object({ from: z.int(), to: z.int(), diff, impact })
  .meta({ id: 'RevisionDiff' });

export const revisionRoutes = [
  route({
    method: 'get',
    path,
    operationId: 'listRevisions',
    summary: "List a cluster's revisions, newest first",
    roles: READERS,
    params: named,
    query: { limit, cursor: numberCursor(MAX_REVISION) },
    replies: { 200: { description: 'A page of revisions.', schema: pageOf(summary) } },
    handle: async ({ c, hub, caller, params, query }) => c.json(await getRevisions(hub, caller, params.name, query)),
  }),
  route({
    method: 'get',
    path: `${path}/{n}`,
    operationId: 'getRevision',
    summary: 'Read a revision and what it rendered',
    roles: READERS,
    params: numbered,
    replies: { 200: { description: 'The revision, which never changes.', schema: revision } },
    handle: async ({ c, hub, caller, params }) => c.json(await getRevision(hub, caller, params.name, params.n)),
  }),
  route({
    method: 'get',
    path: `${path}/{n}/diff`,
    operationId: 'diffRevisions',
    summary: 'Compare a revision with another',
    roles: READERS,
    params: numbered,
    query: {
      from: wholeNumber(1, MAX_REVISION)
        .optional()
        .describe('By default, the stored one before, or else nothing, which shows as 0.'),
    },
    replies: { 200: { description: 'The step from one to the other.', schema: revisionDiff } },
    handle: async ({ c, hub, caller, params: { name, n }, query: { from } }) =>
      c.json(await diffRevisions(hub, caller, name, { from, to: n })),
  }),
  route({
    ...clusterWrite,
    method: 'post',
    path: '/v1/clusters/{name}/rollback',
    operationId: 'rollBackCluster',
    summary: "Return to an earlier revision's document",
    description: 'This makes a new revision, under the profiles of now, and is checked like any other write.',
    body: fieldsBody(fields({ revision: z.int().min(1).max(MAX_REVISION) })),
    handle: async (call) => writeReply(call, await rollBackCluster(call.hub, editRequest(call), call.body.revision)),
  }),
];
