import * as Api from '../../contract/index.ts';
import { anyObject } from '../../domain/model/objects.ts';
import {
  adoptCluster,
  type EditRequest,
  patchCluster,
  putCluster,
  removeCluster,
  rollBackCluster,
} from '../../hub/clusters/edit.ts';
import { diffRevisions, getRevision, getRevisions } from '../../hub/clusters/history.ts';
import { getHosts, getObjects } from '../../hub/clusters/objects.ts';
import { getCluster, getClusters, getEffective } from '../../hub/clusters/read.ts';
import { optionalFieldsBody, readResource } from '../http/body.ts';
import { preconditionOf, revisionTag, tagged } from '../http/parameters.ts';
import { type Call, Reply, route } from '../http/route.ts';

/** No schema is applied here: the rules check the document later, by the cluster's release. */
const readDocument = (text: string, name: unknown): unknown => readResource('Cluster', text, name);

const clusterWrite = {
  query: Api.clusterWriteQuery,
  headers: Api.preconditionHeaders,
  replies: { 200: { description: 'The cluster, and what the write did or would do.', schema: Api.WrittenCluster } },
};

type WriteCall = Call<{ name: string }, Api.QueryOf<typeof Api.clusterWriteQuery>>;

function editRequest({ c, caller, params, query }: WriteCall): EditRequest {
  return { name: params.name, caller, dryRun: query.dryRun, force: query.force, ...preconditionOf(c) };
}

export const clusterRoutes = [
  route('listClusters', 'GET /v1/clusters', {
    summary: 'List clusters, by name',
    query: Api.ClusterFilter,
    replies: { 200: { description: 'A page of clusters.', schema: Api.pageOf(Api.Cluster) } },
    handle: ({ hub, caller, query }) => getClusters(hub, caller, query),
  }),
  route('getCluster', 'GET /v1/clusters/{name}', {
    summary: "Read a cluster's own document and status",
    description: 'The reply can be put back. A viewer gets inline credentials redacted.',
    replies: { 200: { description: 'The cluster. Its ETag is its revision.', schema: Api.Cluster } },
    handle: async ({ hub, caller, params }) => tagged(await getCluster(hub, caller, params.name)),
  }),
  route('putCluster', 'PUT /v1/clusters/{name}', {
    ...clusterWrite,
    summary: 'Create or replace a cluster',
    description: 'A write that changes nothing makes no revision.',
    body: { schema: Api.clusterDocument, read: readDocument },
    replies: { ...clusterWrite.replies, 201: { description: 'The new cluster.', schema: Api.WrittenCluster } },
    async handle(call) {
      const { created, cluster } = await putCluster(call.hub, editRequest(call), call.body);
      return new Reply(created && !cluster.dryRun ? 201 : 200, cluster, revisionTag(cluster));
    },
  }),
  route('patchCluster', 'PATCH /v1/clusters/{name}', {
    ...clusterWrite,
    summary: 'Change a cluster by JSON merge patch',
    description: 'Objects merge, lists replace, and a null removes a field.',
    body: {
      schema: anyObject,
      mediaTypes: ['application/merge-patch+json', 'application/json', 'application/yaml'],
      read: readDocument,
    },
    handle: async (call) => tagged((await patchCluster(call.hub, editRequest(call), call.body)).cluster),
  }),
  route('deleteCluster', 'DELETE /v1/clusters/{name}', {
    ...clusterWrite,
    summary: 'Deregister a cluster',
    description: 'The hub forgets its revisions, tokens and addresses. Nothing is removed from the cluster itself.',
    query: Api.writeQuery,
    replies: { 200: { description: 'A dry run.', schema: Api.WriteOutcome }, 204: { description: 'It is gone.' } },
    async handle(call) {
      const outcome = await removeCluster(call.hub, editRequest(call));
      return outcome.dryRun ? outcome : new Reply(204, undefined);
    },
  }),
  route('getEffectiveDocument', 'GET /v1/clusters/{name}/effective', {
    summary: "Read a cluster's document with its profiles, and where each field came from",
    replies: { 200: { description: 'The effective document.', schema: Api.EffectiveDocument } },
    handle: ({ hub, caller, params }) => getEffective(hub, caller, params.name),
  }),
  route('listClusterObjects', 'GET /v1/clusters/{name}/objects', {
    summary: "List a cluster's objects, each with its reported state and the layers that set it",
    replies: { 200: { description: 'All of them, in the order of applying.', schema: Api.ClusterObjects } },
    handle: ({ hub, caller, params }) => getObjects(hub, caller, params.name),
  }),
  route('getClusterHosts', 'GET /v1/clusters/{name}/hosts', {
    summary: "Read the network of a cluster's hosts, with what attaches to it",
    replies: { 200: { description: 'A graph for each set of alike nodes.', schema: Api.ClusterHosts } },
    handle: ({ hub, caller, params }) => getHosts(hub, caller, params.name),
  }),
  route('adoptCluster', 'POST /v1/clusters/{name}/adopt', {
    ...clusterWrite,
    summary: "Make what the agent observes the cluster's document",
    query: Api.adoptQuery,
    replies: {
      200: { description: 'The cluster, and the fields that stay with it.', schema: Api.AdoptedCluster },
    },
    handle: async (call) => tagged(await adoptCluster(call.hub, editRequest(call), call.query.drift)),
  }),
  route('listRevisions', 'GET /v1/clusters/{name}/revisions', {
    summary: "List a cluster's revisions, newest first",
    query: Api.pagedByNumber(),
    replies: { 200: { description: 'A page of revisions.', schema: Api.pageOf(Api.RevisionSummary) } },
    handle: ({ hub, caller, params, query }) => getRevisions(hub, caller, params.name, query),
  }),
  route('getRevision', 'GET /v1/clusters/{name}/revisions/{n}', {
    summary: 'Read a revision and what it rendered',
    replies: { 200: { description: 'The revision, which never changes.', schema: Api.Revision } },
    handle: ({ hub, caller, params }) => getRevision(hub, caller, params.name, params.n),
  }),
  route('diffRevisions', 'GET /v1/clusters/{name}/revisions/{n}/diff', {
    summary: 'Compare a revision with another',
    query: {
      from: Api.wholeNumber(1, Api.MAX_REVISION)
        .optional()
        .describe('By default, the stored one before, or else nothing, which shows as 0.'),
    },
    replies: { 200: { description: 'The step from one to the other.', schema: Api.RevisionDiff } },
    handle: ({ hub, caller, params: { name, n }, query: { from } }) =>
      diffRevisions(hub, caller, name, { from, to: n }),
  }),
  route('rollBackCluster', 'POST /v1/clusters/{name}/rollback', {
    ...clusterWrite,
    summary: "Undo the last change of a cluster's own document, or return to an earlier one",
    description:
      'This makes a new revision, under the profiles of now, and is checked like any other write. Asking again changes nothing.',
    query: Api.rollbackQuery,
    body: optionalFieldsBody(Api.RollbackRequest),
    replies: {
      200: { description: 'The cluster, and what the write did or would do.', schema: Api.RolledBackCluster },
    },
    handle: async (call) =>
      tagged(await rollBackCluster(call.hub, { ...editRequest(call), now: call.query.now }, call.body.revision)),
  }),
];
