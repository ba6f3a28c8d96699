import { z } from 'zod';
import * as Api from '../../contract/index.ts';
import { PUSH, RECEIPT_HEADER, REPORT_WANTED_HEADER } from '../../contract/protocol.ts';
import { mergePatch } from '../../domain/json/value.ts';
import { parseBody } from '../../domain/text/parse.ts';
import { toYaml } from '../../domain/text/yaml-write.ts';
import { getStatus } from '../../hub/clusters/read.ts';
import { putStatus } from '../../hub/clusters/report.ts';
import { requestPermit } from '../../hub/delivery/permit.ts';
import { getCloudConf, poll, wantsReport } from '../../hub/polls/poll.ts';
import { createAgentManifest, exchangeCredential } from '../../hub/tokens/enrolment.ts';
import { createClusterToken } from '../../hub/tokens/tokens.ts';
import { checked, fieldsBody, optionalFieldsBody } from '../http/body.ts';
import { Reply, route } from '../http/route.ts';

/** When to come back, where a poll cannot be held. */
const MAX_POLL_INTERVAL_SECONDS = 30;

const RECEIPT = { [RECEIPT_HEADER]: z.string().optional().describe("From the reply to the agent's last report.") };

export const agentRoutes = [
  // This route never waits. A runtime that holds polls does so before it, with conditional-poll.ts.
  route('getBundle', 'GET /v1/clusters/{name}/bundle', {
    summary: 'Poll for what a cluster should hold',
    description: 'A viewer is refused a bundle that holds credentials.',
    query: { wait: Api.waitSeconds },
    ignoresUnknownQuery: true,
    headers: {
      'If-None-Match': z.string().optional().describe('The ETag of the bundle that the caller has.'),
      ...RECEIPT,
    },
    replies: {
      200: { description: 'The bundle, with its ETag.', schema: Api.Bundle },
      304: {
        description: `Unchanged. \`Retry-After\` is set where the poll could not be held, and \`${REPORT_WANTED_HEADER}\` where the hub needs a whole report.`,
      },
    },
    async handle({ c, hub, caller, params, query: { wait = 0 } }) {
      const { etag, bundle } = await poll(hub, caller, {
        cluster: params.name,
        ifNoneMatch: c.req.header('if-none-match'),
      });
      if (bundle) return new Reply(200, bundle, { etag });
      const headers: Record<string, string> = { etag };
      if (wantsReport(caller, c.req.header(RECEIPT_HEADER))) headers[REPORT_WANTED_HEADER] = 'true';
      else if (wait > 0) headers['retry-after'] = String(Math.min(wait, MAX_POLL_INTERVAL_SECONDS));
      if (wait > 0 && hub.offersPush && caller.cluster) headers[PUSH.header] = 'websocket';
      return new Reply(304, undefined, headers);
    },
  }),
  route('getCloudConf', 'GET /v1/clusters/{name}/cloud.conf', {
    summary: 'Read the rendered cloud.conf that the bundle holds',
    replies: {
      200: { description: "The nodes' cloud.conf, byte for byte.", schema: z.string(), mediaType: 'text/plain' },
    },
    async handle({ hub, caller, params }) {
      const headers = { 'content-type': 'text/plain; charset=UTF-8', 'x-content-type-options': 'nosniff' };
      return new Reply(200, await getCloudConf(hub, caller, params.name), headers);
    },
  }),
  route('getStatus', 'GET /v1/clusters/{name}/status', {
    summary: "Read a cluster's status",
    description: 'The conditions of a silent agent are Unknown.',
    replies: { 200: { description: 'The status.', schema: Api.ClusterStatus } },
    handle: ({ hub, caller, params }) => getStatus(hub, caller, params.name),
  }),
  route('putStatus', 'PUT /v1/clusters/{name}/status', {
    summary: 'Report what is applied, and how the cluster is',
    description:
      'Without `observed`, the hub keeps the last one. A receipt that is not of the last stored report gets a 409.',
    headers: RECEIPT,
    query: { dryRun: Api.dryRun },
    ignoresUnknownQuery: true,
    body: { schema: Api.StatusReport, read: (text) => checked(Api.StatusReport, mergePatch({}, parseBody(text))) },
    replies: {
      204: {
        description: `It is stored, with its receipt in \`${RECEIPT_HEADER}\`, or in a dry run only well formed.`,
      },
    },
    async handle({ c, hub, caller, params, query, body }) {
      const report = { ...body, name: params.name, caller, follows: c.req.header(RECEIPT_HEADER) };
      const receipt = await putStatus(hub, report, query.dryRun);
      return new Reply(204, undefined, receipt ? { [RECEIPT_HEADER]: receipt } : undefined);
    },
  }),
  route('requestPermit', 'POST /v1/clusters/{name}/permit', {
    summary: 'Ask before disrupting the nodes, or undoing drift',
    description: 'A cluster that may disrupt its nodes keeps a place under the limits until it reports them done.',
    body: { schema: Api.PermitRequest, read: (text) => checked(Api.PermitRequest, parseBody(text)) },
    replies: { 200: { description: 'What may be written now.', schema: Api.Permit } },
    handle: ({ hub, caller, params, body }) => requestPermit(hub, caller, params.name, body),
  }),
  route('createAgentToken', 'POST /v1/clusters/{name}/tokens', {
    summary: "Make a fixed token for a cluster's agent",
    description: "It reads that cluster's bundle and cloud.conf, writes its status, and does nothing else.",
    body: optionalFieldsBody(Api.TokenOptions),
    replies: { 201: { description: 'The token, shown this once.', schema: Api.IssuedToken } },
    handle: ({ hub, caller, params, body }) =>
      createClusterToken(hub, caller, { ...body, role: 'agent', cluster: params.name }),
  }),
  route('createAgentManifest', 'POST /v1/clusters/{name}/agent-manifest', {
    summary: "Make the manifest that installs a cluster's agent",
    description: 'It holds a one-time enrolment token, and the permissions that the present document needs.',
    body: optionalFieldsBody(Api.AgentManifestRequest),
    replies: { 200: { description: 'For `oc apply -f -`.', schema: z.string(), mediaType: 'application/yaml' } },
    async handle({ c, hub, caller, params, body: { expiresInSeconds, ...options } }) {
      const hubUrl = hub.settings.publicUrl ?? new URL(c.req.url).origin;
      const objects = await createAgentManifest(hub, caller, {
        cluster: params.name,
        hubUrl,
        expiresInSeconds,
        options,
      });
      return objects.map(toYaml).join('---\n');
    },
  }),
  route('exchangeCredential', 'POST /v1/clusters/{name}/credential', {
    summary: "Trade an enrolment token, or rotate an agent's credential",
    description: 'The agent makes and saves its next token, then sends the hash. The old token ends at once.',
    body: fieldsBody(Api.CredentialRequest),
    replies: { 204: { description: 'The new token holds.' } },
    handle: ({ hub, caller, params, body }) => exchangeCredential(hub, caller, params.name, body.tokenHash),
  }),
];
