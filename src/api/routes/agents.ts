// The handlers that an agent calls, and those that enrol an agent.
import { StatusReport } from '../../contract/index.ts';
import { PUSH, RECEIPT_HEADER, REPORT_WANTED_HEADER } from '../../contract/protocol.ts';
import { mergePatch } from '../../domain/json/value.ts';
import { toYaml } from '../../domain/text/display.ts';
import { parseBody } from '../../domain/text/parse.ts';
import { getStatus } from '../../hub/clusters/read.ts';
import { putStatus } from '../../hub/clusters/report.ts';
import { requestPermit } from '../../hub/delivery/permit.ts';
import { getCloudConf, poll, wantsReport } from '../../hub/polls/poll.ts';
import { createAgentManifest, exchangeCredential } from '../../hub/tokens/enrolment.ts';
import { createClusterToken } from '../../hub/tokens/tokens.ts';
import { Reply } from '../reply.ts';
import { checked } from '../request.ts';
import { route } from '../route.ts';

/** When to come back, where a poll cannot be held. */
const MAX_POLL_INTERVAL_SECONDS = 30;

/** A null in a report counts as absent. */
const readReport = (text: string): StatusReport => checked(StatusReport, mergePatch({}, parseBody(text)));

export const agentRoutes = [
  // This route never waits. A runtime that holds polls does so before it, with conditional-poll.ts.
  route('getBundle', async ({ c, hub, caller, params, query: { wait = 0 } }) => {
    const request = { cluster: params.name, ifNoneMatch: c.req.header('if-none-match') };
    const { etag, bundle } = await poll(hub, caller, request);
    if (bundle) return new Reply(200, bundle, { etag });
    const headers: Record<string, string> = { etag };
    if (wantsReport(caller, c.req.header(RECEIPT_HEADER))) headers[REPORT_WANTED_HEADER] = 'true';
    else if (wait > 0) headers['retry-after'] = String(Math.min(wait, MAX_POLL_INTERVAL_SECONDS));
    if (wait > 0 && hub.offersPush && caller.cluster) headers[PUSH.header] = 'websocket';
    return new Reply(304, undefined, headers);
  }),
  route('getCloudConf', async ({ hub, caller, params }) => {
    const headers = { 'content-type': 'text/plain; charset=UTF-8', 'x-content-type-options': 'nosniff' };
    return new Reply(200, await getCloudConf(hub, caller, params.name), headers);
  }),
  route('getStatus', ({ hub, caller, params }) => getStatus(hub, caller, params.name)),
  route(
    'putStatus',
    async ({ c, hub, caller, params, query, body }) => {
      const report = { ...body, name: params.name, caller, follows: c.req.header(RECEIPT_HEADER) };
      const receipt = await putStatus(hub, report, query.dryRun);
      return new Reply(204, undefined, receipt ? { [RECEIPT_HEADER]: receipt } : undefined);
    },
    readReport,
  ),
  route('requestPermit', ({ hub, caller, params, body }) => requestPermit(hub, caller, params.name, body)),
  route('createAgentToken', ({ hub, caller, params, body }) =>
    createClusterToken(hub, caller, { ...body, role: 'agent', cluster: params.name }),
  ),
  route('createAgentManifest', async ({ c, hub, caller, params, body: { expiresInSeconds, ...options } }) => {
    const hubUrl = hub.settings.publicUrl ?? new URL(c.req.url).origin;
    const objects = await createAgentManifest(hub, caller, { cluster: params.name, hubUrl, expiresInSeconds, options });
    return objects.map(toYaml).join('---\n');
  }),
  route('exchangeCredential', ({ hub, caller, params, body }) =>
    exchangeCredential(hub, caller, params.name, body.tokenHash),
  ),
];
