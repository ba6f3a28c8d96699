// The operations on the fleet's addresses and history, and on the hub itself.
import { ADMINS, EDITORS, operation, READERS } from './operation.ts';

export const FLEET_OPERATIONS = {
  listPools: operation('GET /v1/pools', READERS, {
    summary: 'List pools and their use',
    query: 'pagedByName',
    replies: { 200: { description: 'A page of pools.', pageOf: 'Pool' } },
  }),
  getPool: operation('GET /v1/pools/{name}', READERS, {
    summary: 'Read a pool and its use',
    query: 'PoolQuery',
    replies: { 200: { description: 'The pool.', schema: 'Pool' } },
  }),
  putPool: operation('PUT /v1/pools/{name}', EDITORS, {
    summary: 'Create or change a pool',
    description: 'A pool with allocations can only grow. This takes a token without a selector.',
    query: 'writeQuery',
    body: { schema: 'PoolSpec', resource: 'Pool' },
    replies: {
      200: { description: 'The pool.', schema: 'Pool' },
      201: { description: 'The new pool.', schema: 'Pool' },
    },
  }),
  deletePool: operation('DELETE /v1/pools/{name}', EDITORS, {
    summary: 'Delete a pool that has no allocations',
    query: 'writeQuery',
    replies: { 204: { description: 'It is gone or, in a dry run, could go.' } },
  }),
  allocate: operation('POST /v1/pools/{name}/allocations', EDITORS, {
    summary: 'Give a cluster the next free aligned block',
    description: 'Asking again for the same cluster and purpose gives the same block. The cluster need not exist yet.',
    query: 'writeQuery',
    body: { schema: 'AllocationRequest' },
    replies: {
      200: { description: 'The block that it had or, in a dry run, would get.', schema: 'Allocation' },
      201: { description: 'Its new block.', schema: 'Allocation' },
    },
  }),
  releaseAllocation: operation('DELETE /v1/pools/{name}/allocations/{cluster}/{purpose}', EDITORS, {
    summary: 'Give a block back',
    description: "A range that the cluster's document uses stays claimed by the cluster.",
    replies: { 204: { description: 'It is released.' } },
  }),
  listAddresses: operation('GET /v1/addresses', READERS, {
    summary: 'Say who holds an address, or list the ranges of a domain, pool or cluster',
    description: 'Only clusters with an `addressing.domain` hold ranges.',
    query: 'AddressFilter',
    replies: { 200: { description: 'A page of ranges, in address order.', pageOf: 'AddressClaim' } },
  }),

  getFleetSummary: operation('GET /v1/fleet', READERS, {
    summary: 'Count the clusters by state, release and platform',
    query: 'FleetFilter',
    replies: { 200: { description: 'The counts.', schema: 'FleetSummary' } },
  }),
  getCalendar: operation('GET /v1/calendar', READERS, {
    summary: 'See the windows and freezes of the coming two weeks, and which clusters wait to be disrupted',
    query: 'CalendarFilter',
    replies: { 200: { description: 'The calendar.', schema: 'Calendar' } },
  }),
  listDisruptions: operation('GET /v1/disruptions', READERS, {
    summary: "List what has disrupted the clusters' nodes, newest first",
    description: 'It is read from the audit feed, and so goes back as far as that does.',
    query: 'DisruptionFilter',
    replies: { 200: { description: 'A page of disruptions.', pageOf: 'Disruption' } },
  }),
  listAudit: operation('GET /v1/audit', READERS, {
    summary: 'Follow the audit feed',
    description:
      'A client that resumes from `cursor` misses no event. Only admins see events about tokens, issuers and webhooks.',
    query: 'AuditFilter',
    replies: { 200: { description: 'A page of events.', pageOf: 'AuditEvent', schema: 'AuditPage' } },
  }),
  getAuditEvent: operation('GET /v1/audit/{event}', READERS, {
    summary: 'Read an audit event, and what it changed in a cluster',
    description:
      'The cluster need no longer exist. Credentials are hidden, and from viewers and planners variables too.',
    replies: { 200: { description: 'The event.', schema: 'AuditEventDetail' } },
  }),

  listTokens: operation('GET /v1/tokens', ADMINS, {
    summary: 'List tokens',
    query: 'TokenFilter',
    replies: { 200: { description: 'A page of tokens, without their secrets.', pageOf: 'Token' } },
  }),
  createToken: operation('POST /v1/tokens', ADMINS, {
    summary: 'Make a token for a person or a tool',
    description: 'A token can make none that reaches further or lasts longer than itself.',
    body: { schema: 'TokenRequest' },
    replies: { 201: { description: 'The token, shown this once.', schema: 'IssuedToken' } },
  }),
  revokeToken: operation('DELETE /v1/tokens/{id}', ADMINS, {
    summary: 'Revoke a token',
    replies: { 204: { description: 'It fails from the next request on, and its held polls end.' } },
  }),

  listIssuers: operation('GET /v1/issuers', ADMINS, {
    summary: 'List the issuers whose JWTs are tokens here',
    query: 'pagedByName',
    replies: { 200: { description: 'A page of issuers.', pageOf: 'Issuer' } },
  }),
  getIssuer: operation('GET /v1/issuers/{name}', ADMINS, {
    summary: 'Read an issuer',
    replies: { 200: { description: 'The issuer. Its ETag is its revision.', schema: 'Issuer' } },
  }),
  putIssuer: operation('PUT /v1/issuers/{name}', ADMINS, {
    summary: 'Create or replace an issuer',
    description: 'It takes an admin without a selector. The bindings hold from the next request on.',
    query: 'dryRunQuery',
    headers: 'preconditionHeaders',
    body: { schema: 'IssuerRequest', resource: 'Issuer' },
    replies: {
      200: { description: 'The issuer.', schema: 'Issuer' },
      201: { description: 'The new issuer.', schema: 'Issuer' },
    },
  }),
  deleteIssuer: operation('DELETE /v1/issuers/{name}', ADMINS, {
    summary: 'Delete an issuer',
    query: 'dryRunQuery',
    headers: 'preconditionHeaders',
    replies: { 204: { description: 'Its JWTs and sessions fail from the next request on.' } },
  }),
  whoami: operation('GET /v1/whoami', READERS, {
    summary: 'Read who the hub takes the caller for',
    replies: { 200: { description: 'The caller.', schema: 'Whoami' } },
  }),

  listWebhooks: operation('GET /v1/webhooks', ADMINS, {
    summary: 'List webhooks, by name',
    query: 'pagedByName',
    replies: { 200: { description: 'A page of webhooks.', pageOf: 'Webhook' } },
  }),
  getWebhook: operation('GET /v1/webhooks/{name}', ADMINS, {
    summary: 'Read a webhook, and how its deliveries fare',
    replies: { 200: { description: 'The webhook. Its ETag is its revision.', schema: 'Webhook' } },
  }),
  putWebhook: operation('PUT /v1/webhooks/{name}', ADMINS, {
    summary: 'Create or replace a webhook',
    description:
      'It takes a token without a selector. A webhook that is backing off or has stopped is tried again at once.',
    query: 'webhookWriteQuery',
    headers: 'preconditionHeaders',
    body: { schema: 'WebhookRequest', resource: 'Webhook' },
    replies: {
      200: { description: 'The webhook.', schema: 'WrittenWebhook' },
      201: { description: 'The new webhook, with its secret.', schema: 'WrittenWebhook' },
    },
  }),
  deleteWebhook: operation('DELETE /v1/webhooks/{name}', ADMINS, {
    summary: 'Delete a webhook',
    query: 'dryRunQuery',
    headers: 'preconditionHeaders',
    replies: { 204: { description: 'It is gone or, in a dry run, could go.' } },
  }),

  getMetrics: operation('GET /metrics', READERS, {
    summary: 'Read the Prometheus metrics',
    description: 'They cover the whole fleet, so this takes a token without a selector.',
    ignoresUnknownQuery: true,
    replies: { 200: { description: "Prometheus' text format.", text: 'text/plain' } },
  }),
};

/** These take no token. */
export const PUBLIC_OPERATIONS = {
  getHealth: operation('GET /healthz', [], {
    summary: 'Check that the process runs',
    replies: { 200: { description: 'It does.', schema: 'ServiceStatus' } },
  }),
  getReadiness: operation('GET /readyz', [], {
    summary: 'Check that the hub reaches its database',
    replies: { 200: { description: 'It does.', schema: 'ServiceStatus' } },
  }),
  getSignOn: operation('GET /v1/sign-on', [], {
    summary: 'List where people can sign in',
    replies: { 200: { description: 'The issuers that have a client.', schema: 'SignOn' } },
  }),
};
