// The handlers for the fleet's addresses and history, and for the hub itself.

import { getAddresses } from '../../hub/addresses/claims.ts';
import { allocate, getPool, getPools, putPool, releaseAllocation, removePool } from '../../hub/addresses/pools.ts';
import { getAuditEvent, readAudit } from '../../hub/audit/audit.ts';
import { getCalendar, getDisruptions } from '../../hub/calendar/calendar.ts';
import { getFleetSummary } from '../../hub/clusters/read.ts';
import { getIssuer, getIssuers, putIssuer, removeIssuer, whoami } from '../../hub/sign-on/issuers.ts';
import { createToken, getTokens, revokeToken } from '../../hub/tokens/tokens.ts';
import { getWebhook, getWebhooks, putWebhook, removeWebhook } from '../../hub/webhooks/webhooks.ts';
import { processMetrics, renderMetrics } from '../metrics.ts';
import { putReply, Reply, withEtag } from '../reply.ts';
import { route, writeRequest } from '../route.ts';

export const addressRoutes = [
  route('listPools', ({ hub, caller, query }) => getPools(hub, caller, query)),
  route('getPool', ({ hub, caller, params, query }) => getPool(hub, caller, params.name, query.prefixLength)),
  route('putPool', async ({ hub, caller, params, query, body }) => {
    const { created, pool } = await putPool(hub, caller, { ...params, ...query }, body);
    return new Reply(created && !query.dryRun ? 201 : 200, pool);
  }),
  route('deletePool', ({ hub, caller, params, query }) => removePool(hub, caller, params.name, query.dryRun ?? false)),
  route('allocate', async ({ hub, caller, params, query, body }) => {
    const { created, allocation } = await allocate(hub, caller, { pool: params.name, ...body }, query.dryRun);
    return new Reply(created && !query.dryRun ? 201 : 200, allocation);
  }),
  route('releaseAllocation', ({ hub, caller, params: { name, ...key } }) =>
    releaseAllocation(hub, caller, { pool: name, ...key }),
  ),
  route('listAddresses', ({ hub, caller, query: { address, cursor, ...filter } }) =>
    getAddresses(hub, caller, { ...filter, cidr: address, after: cursor }),
  ),
];

export const fleetRoutes = [
  route('getFleetSummary', ({ hub, caller, query }) => getFleetSummary(hub, caller, query)),
  route('getCalendar', ({ hub, caller, query }) => getCalendar(hub, caller, query.selector)),
  route('listDisruptions', ({ hub, caller, query }) => getDisruptions(hub, caller, query)),
  route('listAudit', ({ hub, caller, query }) => readAudit(hub, caller, query)),
  route('getAuditEvent', ({ hub, caller, params }) => getAuditEvent(hub, caller, params.event)),
];

export const tokenRoutes = [
  route('listTokens', ({ hub, caller, query }) => getTokens(hub, caller, query)),
  route('createToken', ({ hub, caller, body }) => createToken(hub, caller, body)),
  route('revokeToken', ({ hub, caller, params }) => revokeToken(hub, caller, params.id)),
];

export const issuerRoutes = [
  route('listIssuers', ({ hub, caller, query }) => getIssuers(hub, caller, query)),
  route('getIssuer', async ({ hub, caller, params }) => withEtag(await getIssuer(hub, caller, params.name))),
  route('putIssuer', async (call) => {
    const { created, issuer } = await putIssuer(call.hub, writeRequest(call), call.body);
    return putReply(issuer, created, call.query.dryRun);
  }),
  route('deleteIssuer', (call) => removeIssuer(call.hub, writeRequest(call))),
  route('whoami', ({ caller }) => whoami(caller)),
];

export const webhookRoutes = [
  route('listWebhooks', ({ hub, caller, query }) => getWebhooks(hub, caller, query)),
  route('getWebhook', async ({ hub, caller, params }) => withEtag(await getWebhook(hub, caller, params.name))),
  route('putWebhook', async (call) => {
    const { created, webhook } = await putWebhook(call.hub, writeRequest(call), call.body);
    return putReply(webhook, created, call.query.dryRun);
  }),
  route('deleteWebhook', (call) => removeWebhook(call.hub, writeRequest(call))),
];

export const serviceRoutes = [
  route('getMetrics', async ({ hub, caller }) => {
    return new Reply(200, await renderMetrics(hub, caller), { 'content-type': processMetrics.contentType });
  }),
];
