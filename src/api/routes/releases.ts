import * as Api from '../../contract/index.ts';
import { getSchemas, putSchemas } from '../../hub/releases/schemas.ts';
import { getUpgradeSummary, listUpgradeChecks } from '../../hub/releases/upgrade-check.ts';
import { fieldsBody } from '../http/body.ts';
import { route } from '../http/route.ts';

export const releaseRoutes = [
  route('listUpgradeChecks', 'GET /v1/upgrade-check', {
    summary: 'Say what an upgrade would mean for each cluster',
    description: 'A page has at most 100 clusters. Nothing is stored.',
    query: Api.UpgradeQuery,
    replies: { 200: { description: 'A page of clusters.', schema: Api.UpgradeCheckPage } },
    handle: ({ hub, caller, query }) => listUpgradeChecks(hub, caller, query),
  }),
  route('getUpgradeSummary', 'GET /v1/upgrade-check/summary', {
    summary: 'Count the clusters that an upgrade would block or affect',
    description: 'It checks every cluster that matches in one request, which takes a while for thousands.',
    query: Api.UpgradeFilter,
    replies: { 200: { description: 'The counts, and the clusters by what they meet.', schema: Api.UpgradeSummary } },
    handle: ({ c, hub, caller, query }) => getUpgradeSummary(hub, caller, query, c.req.raw.signal),
  }),
  route('getSchemas', 'GET /v1/clusters/{name}/schemas', {
    summary: "Read the schemas that a cluster's agent last reported",
    description:
      'Saved as a file, the reply is what `fleetconf validate --crds` takes. It is 404 until an agent has sent any.',
    replies: { 200: { description: 'The schemas.', schema: Api.ReportedSchemas } },
    handle: ({ hub, caller, params }) => getSchemas(hub, caller, params.name),
  }),
  route('putSchemas', 'PUT /v1/clusters/{name}/schemas', {
    summary: "Report the schemas of a cluster's API server",
    description:
      "They judge that cluster's writes while its `observed.schemaDigest` names them. Send the digest alone first: the answer is 409 if the hub lacks it.",
    body: fieldsBody(Api.SchemaReport),
    replies: { 204: { description: 'The hub has them.' } },
    handle: ({ hub, caller, params, body }) => putSchemas(hub, caller, params.name, body),
  }),
];
