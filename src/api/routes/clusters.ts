// The handlers for one cluster or its document.
import { z } from 'zod';
import { ImportRequest } from '../../contract/index.ts';
import { ownFields } from '../../contract/own-fields.ts';
import { validate } from '../../domain/changes/document.ts';
import { type ImportFile, importCluster } from '../../domain/import/import.ts';
import { isObject } from '../../domain/json/value.ts';
import { fields } from '../../domain/requests/fields.ts';
import { parseBody } from '../../domain/text/parse.ts';
import {
  adoptCluster,
  type EditRequest,
  patchCluster,
  putCluster,
  removeCluster,
  rollBackCluster,
} from '../../hub/clusters/edit.ts';
import { diffRevisions, getRevision, getRevisions } from '../../hub/clusters/history.ts';
import { acceptFailure, continueProcedure, holdCluster, unholdCluster } from '../../hub/clusters/hold.ts';
import { getHosts, getObjects } from '../../hub/clusters/objects.ts';
import { getCluster, getClusters, getEffective } from '../../hub/clusters/read.ts';
import { getSchemas, putSchemas } from '../../hub/releases/schemas.ts';
import { getUpgradeSummary, listUpgradeChecks } from '../../hub/releases/upgrade-check.ts';
import { putReply, Reply, withEtag } from '../reply.ts';
import { checked, preconditionOf, readResource } from '../request.ts';
import { type Call, route } from '../route.ts';

const validationKeys = fields({ cluster: z.literal(true), previous: z.literal(true).optional() });

/** Only the keys are checked here: whatever is wrong with the documents belongs in the verdict. */
function readValidation(text: string): { cluster: unknown; previous: unknown } {
  const body = parseBody(text);
  const given = isObject(body) ? Object.entries(body) : [];
  checked(validationKeys, Object.fromEntries(given.map(([key, value]) => [key, value === null ? null : true])));
  const { cluster, previous } = Object.fromEntries(given);
  return { cluster: ownFields(cluster, 'Cluster'), previous: ownFields(previous, 'Cluster') };
}

function readImport(text: string): ImportFile[] {
  return /^\s*\{\s*"files"\s*:/.test(text) ? checked(ImportRequest, parseBody(text)).files : [{ text }];
}

export const documentRoutes = [
  route('validate', ({ body }) => validate(body), readValidation),
  route(
    'importCluster',
    ({ body, query }) => {
      const { cluster, ...status } = importCluster(body, query);
      return { ...cluster, status };
    },
    readImport,
  ),
];

/** No schema is applied here: the rules check the document later, by the cluster's release. */
const readDocument = (text: string, name: unknown): unknown => readResource('Cluster', text, name);

function editRequest({
  c,
  caller,
  params,
  query,
}: Call<{ name: string }, { dryRun?: boolean; force?: boolean }>): EditRequest {
  return { name: params.name, caller, dryRun: query.dryRun, force: query.force, ...preconditionOf(c) };
}

export const clusterRoutes = [
  route('listClusters', ({ hub, caller, query }) => getClusters(hub, caller, query)),
  route('getCluster', async ({ hub, caller, params }) => withEtag(await getCluster(hub, caller, params.name))),
  route(
    'putCluster',
    async (call) => {
      const { created, cluster } = await putCluster(call.hub, editRequest(call), call.body);
      return putReply(cluster, created, call.query.dryRun);
    },
    readDocument,
  ),
  route(
    'patchCluster',
    async (call) => withEtag((await patchCluster(call.hub, editRequest(call), call.body)).cluster, call.query.dryRun),
    readDocument,
  ),
  route('deleteCluster', async (call) => {
    const outcome = await removeCluster(call.hub, editRequest(call));
    return outcome.dryRun ? outcome : new Reply(204, undefined);
  }),
  route('getEffectiveDocument', ({ hub, caller, params }) => getEffective(hub, caller, params.name)),
  route('listClusterObjects', ({ hub, caller, params }) => getObjects(hub, caller, params.name)),
  route('getClusterHosts', ({ hub, caller, params }) => getHosts(hub, caller, params.name)),
  route('adoptCluster', async (call) =>
    withEtag(await adoptCluster(call.hub, editRequest(call), call.query.drift), call.query.dryRun),
  ),
  route('listRevisions', ({ hub, caller, params, query }) => getRevisions(hub, caller, params.name, query)),
  route('getRevision', ({ hub, caller, params }) => getRevision(hub, caller, params.name, params.n)),
  route('diffRevisions', ({ hub, caller, params, query }) =>
    diffRevisions(hub, caller, params.name, { from: query.from, to: params.n }),
  ),
  route('rollBackCluster', async (call) => {
    const request = { ...editRequest(call), now: call.query.now };
    return withEtag(await rollBackCluster(call.hub, request, call.body.revision), call.query.dryRun);
  }),
  route('holdCluster', ({ hub, caller, params, body }) => holdCluster(hub, caller, params.name, body.reason)),
  route('unholdCluster', ({ hub, caller, params, query }) => unholdCluster(hub, caller, params.name, query)),
  route('continueProcedure', ({ hub, caller, params, query }) => continueProcedure(hub, caller, params.name, query)),
  route('acceptFailure', ({ hub, caller, params }) => acceptFailure(hub, caller, params.name)),
];

export const releaseRoutes = [
  route('listUpgradeChecks', ({ hub, caller, query }) => listUpgradeChecks(hub, caller, query)),
  route('getUpgradeSummary', ({ c, hub, caller, query }) => getUpgradeSummary(hub, caller, query, c.req.raw.signal)),
  route('getSchemas', ({ hub, caller, params }) => getSchemas(hub, caller, params.name)),
  route('putSchemas', ({ hub, caller, params, body }) => putSchemas(hub, caller, params.name, body)),
];
