import { z } from 'zod';
import { CLUSTER_STATES, type EffectiveDocument, HEALTHS } from '../../domain/resources.ts';
import { adoptCluster, patchCluster, putCluster } from '../../hub/clusters/edit.ts';
import { getCluster, getClusters, getEffective } from '../../hub/clusters/read.ts';
import { removeCluster } from '../../hub/clusters/remove.ts';
import { readResource } from '../http/body.ts';
import { dryRun, limit, nameCursor, named, oneOf, revisionTag, selector } from '../http/parameters.ts';
import { READERS, route } from '../http/route.ts';
import { cluster, document, writeOutcome, writtenCluster, writtenFields } from '../schemas/cluster.ts';
import { anyObject, names, pageOf } from '../schemas/common.ts';
import { clusterWrite, editRequest, writeReply } from './cluster-writes.ts';

const path = '/v1/clusters/{name}';
const word = z.string().regex(/^[\w.]{1,64}$/, 'a value that the fleet summary lists');

/** The rules check it later, by the cluster's release. */
const readDocument = (text: string, name: unknown): unknown => readResource('Cluster', text, name);

const effective: z.ZodType<EffectiveDocument> = z
  .object({
    revision: z.int(),
    document,
    profiles: z.array(z.object({ name: z.string(), revision: z.int() })),
    sources: z.record(z.string(), z.string()).describe("For each field's path, `cluster` or `profile/NAME`."),
  })
  .meta({ id: 'EffectiveDocument' });

export const clusterRoutes = [
  route({
    method: 'get',
    path: '/v1/clusters',
    operationId: 'listClusters',
    summary: 'List clusters, by name',
    roles: READERS,
    query: {
      selector,
      state: oneOf(CLUSTER_STATES),
      health: oneOf(HEALTHS),
      release: word.optional(),
      platform: word.optional(),
      limit,
      cursor: nameCursor,
    },
    replies: { 200: { description: 'A page of clusters.', schema: pageOf(cluster) } },
    handle: async ({ c, hub, caller, query }) => c.json(await getClusters(hub, caller, query)),
  }),
  route({
    method: 'get',
    path,
    operationId: 'getCluster',
    summary: "Read a cluster's own document and status",
    description: 'The reply can be put back. A viewer gets inline credentials redacted.',
    roles: READERS,
    params: named,
    replies: { 200: { description: 'The cluster. Its ETag is its revision.', schema: cluster } },
    async handle({ c, hub, caller, params }) {
      const found = await getCluster(hub, caller, params.name);
      return c.json(found, 200, revisionTag(found.revision));
    },
  }),
  route({
    ...clusterWrite,
    method: 'put',
    path,
    operationId: 'putCluster',
    summary: 'Create or replace a cluster',
    description: 'A write that changes nothing makes no revision.',
    body: { schema: document, read: readDocument },
    replies: { ...clusterWrite.replies, 201: { description: 'The new cluster.', schema: writtenCluster } },
    handle: async (call) => writeReply(call, await putCluster(call.hub, editRequest(call), call.body)),
  }),
  route({
    ...clusterWrite,
    method: 'patch',
    path,
    operationId: 'patchCluster',
    summary: 'Change a cluster by JSON merge patch',
    description: 'Objects merge, lists replace, and a null removes a field.',
    body: {
      schema: anyObject,
      mediaTypes: ['application/merge-patch+json', 'application/json', 'application/yaml'],
      read: readDocument,
    },
    handle: async (call) => writeReply(call, await patchCluster(call.hub, editRequest(call), call.body)),
  }),
  route({
    ...clusterWrite,
    method: 'delete',
    path,
    operationId: 'deleteCluster',
    summary: 'Deregister a cluster',
    description: 'The hub forgets its revisions, tokens and addresses. Nothing is removed from the cluster itself.',
    query: { dryRun },
    replies: { 200: { description: 'A dry run.', schema: writeOutcome }, 204: { description: 'It is gone.' } },
    async handle(call) {
      const outcome = await removeCluster(call.hub, editRequest(call));
      return outcome.dryRun ? call.c.json(outcome) : call.c.body(null, 204);
    },
  }),
  route({
    method: 'get',
    path: `${path}/effective`,
    operationId: 'getEffectiveDocument',
    summary: "Read a cluster's document with its profiles, and where each field came from",
    roles: READERS,
    params: named,
    replies: { 200: { description: 'The effective document.', schema: effective } },
    handle: async ({ c, hub, caller, params }) => c.json(await getEffective(hub, caller, params.name)),
  }),
  route({
    ...clusterWrite,
    method: 'post',
    path: `${path}/adopt`,
    operationId: 'adoptCluster',
    summary: "Make what the agent observes the cluster's document",
    query: { dryRun },
    replies: {
      200: {
        description: 'The cluster, and the fields that stay with it.',
        schema: z.object({ ...writtenFields, unknownFields: names }).meta({ id: 'AdoptedCluster' }),
      },
    },
    handle: async (call) =>
      writeReply(call, { created: false, cluster: await adoptCluster(call.hub, editRequest(call)) }),
  }),
];
