import { z } from 'zod';
import type { Observed } from '../../domain/document.ts';
import { mergePatch } from '../../domain/json.ts';
import type { ObjectReport, StatusReport } from '../../domain/protocol.ts';
import type { ClusterStatus } from '../../domain/resources.ts';
import { parseBody } from '../../domain/text/parse.ts';
import { findCluster, getStatus } from '../../hub/clusters/read.ts';
import { checked } from '../http/body.ts';
import { dryRun, MAX_REVISION, named } from '../http/parameters.ts';
import { ADMINS, AGENTS, READERS, route } from '../http/route.ts';
import { condition, summaryFields } from '../schemas/cluster.ts';
import { anyObject, names } from '../schemas/common.ts';

const path = '/v1/clusters/{name}/status';
const revision = z.int().min(0).max(MAX_REVISION);
const short = z.string().max(316);
const texts = z.record(z.string(), z.string()).optional();
const liveObject = z.object({ spec: anyObject.optional(), status: anyObject.optional() }).optional();

const observed: z.ZodType<Observed> = z
  .object({
    release: short.optional(),
    featureSet: short.optional(),
    featureGates: z.record(z.string(), z.boolean()).optional(),
    network: liveObject,
    operatorNetwork: liveObject,
    appliedOperatorNetwork: liveObject.describe("The network operator's record of what it last applied."),
    infrastructure: liveObject,
    cloudConfig: z.object({ data: texts, binaryData: texts }).optional().describe('The source ConfigMap.'),
  })
  .meta({ id: 'Observed', description: 'What the agent saw in its cluster.' });

const objectReport: z.ZodType<ObjectReport> = z
  .object({
    apiVersion: short,
    kind: short,
    namespace: short.optional(),
    name: short,
    state: short.describe('Unchanged, Applied, Differs, Failed or Skipped.'),
    paths: names.optional().describe('The fields that differ.'),
    message: z.string().max(32_768).optional(),
  })
  .meta({ id: 'ObjectReport' });

/** Unknown fields are dropped, so that a newer agent can report to an older hub. */
const report: z.ZodType<StatusReport> = z
  .object({
    appliedRevision: revision.describe('0 until a revision has been applied whole.'),
    attemptedRevision: revision.optional().describe('What the conditions speak of, if not the applied one.'),
    conditions: z
      .array(condition)
      .refine((list) => new Set(list.map(({ type }) => type)).size === list.length, 'List each type once'),
    objects: z.array(objectReport).optional(),
    observed: observed.optional(),
  })
  .meta({ id: 'StatusReport' });

const status: z.ZodType<ClusterStatus> = z
  .object({
    ...summaryFields,
    attemptedRevision: z.int().nullable(),
    objects: z.array(objectReport),
    observed: observed.nullable(),
    network: anyObject.nullable().describe('The Network status of what is applied.'),
  })
  .meta({ id: 'ClusterStatus' });

export const statusRoutes = [
  route({
    method: 'get',
    path,
    operationId: 'getStatus',
    summary: "Read a cluster's status",
    description: 'The conditions of a silent agent are Unknown.',
    roles: READERS,
    params: named,
    replies: { 200: { description: 'The status.', schema: status } },
    handle: async ({ c, hub, caller, params }) => c.json(await getStatus(hub, caller, params.name)),
  }),
  route({
    method: 'put',
    path,
    operationId: 'putStatus',
    summary: 'Report what is applied, and how the cluster is',
    description: 'Without `observed`, the hub keeps the last one.',
    roles: [...AGENTS, ...ADMINS],
    params: named,
    query: { dryRun },
    ignoresUnknownQuery: true,
    body: { schema: report, read: (text) => checked(report, mergePatch({}, parseBody(text))) },
    replies: { 204: { description: 'It is stored, or in a dry run only well formed.' } },
    async handle({ c, hub, caller, params, query, body }) {
      if (query.dryRun) await findCluster(hub, caller, params.name);
      else await hub.recordReport({ ...body, name: params.name, caller });
      return c.body(null, 204);
    },
  }),
];
