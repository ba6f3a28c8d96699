import { z } from 'zod';
import {
  AUDIT_KINDS,
  type AuditEvent,
  type AuditPage,
  CLUSTER_STATES,
  type FleetSummary,
} from '../../domain/resources.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { readAudit } from '../../hub/audit.ts';
import { getFleetSummary } from '../../hub/summary.ts';
import { limit, numberCursor, oneOf, selector } from '../http/parameters.ts';
import { READERS, route } from '../http/route.ts';
import { anyObject, pageFields, time } from '../schemas/common.ts';

const counts = z.record(z.enum(['total', ...CLUSTER_STATES]), z.int()).meta({ id: 'StateCounts' });

const summary: z.ZodType<FleetSummary> = z
  .object({ counts, byRelease: z.record(z.string(), counts), byPlatform: z.record(z.string(), counts) })
  .meta({ id: 'FleetSummary' });

const event: z.ZodType<AuditEvent> = z
  .object({
    id: z.int().describe('Rises in the order of the feed.'),
    at: time,
    actor: z.string(),
    tokenId: z.string().nullable(),
    requestId: z.string().nullable(),
    action: z.string().describe('Such as `cluster.update` or `rollout.paused`.'),
    kind: z.enum(AUDIT_KINDS),
    name: z.string(),
    cluster: z.string().nullable(),
    labels: z.record(z.string(), z.string()).nullable(),
    revision: z.int().nullable(),
    detail: anyObject.describe("Names and paths, never a document's values."),
  })
  .meta({ id: 'AuditEvent' });

const auditPage: z.ZodType<AuditPage> = z.object({
  ...pageFields(event),
  cursor: z.string().describe('Where to resume later, also from the last page.'),
});

export const fleetRoutes = [
  route({
    method: 'get',
    path: '/v1/fleet',
    operationId: 'getFleetSummary',
    summary: 'Count the clusters by state, release and platform',
    roles: READERS,
    query: { selector },
    replies: { 200: { description: 'The counts.', schema: summary } },
    handle: async ({ c, hub, caller, query }) => c.json(await getFleetSummary(hub, caller, query.selector)),
  }),
  route({
    method: 'get',
    path: '/v1/audit',
    operationId: 'listAudit',
    summary: 'Follow the audit feed',
    description: 'A client that resumes from `cursor` misses no event. Only admins see events about tokens.',
    roles: READERS,
    query: {
      selector,
      cluster: dnsLabel.optional(),
      kind: oneOf(AUDIT_KINDS),
      name: dnsLabel.optional().describe('The name or id of what the event is about.'),
      order: z.enum(['asc', 'desc'], 'asc or desc').default('asc'),
      limit,
      cursor: numberCursor(Number.MAX_SAFE_INTEGER),
    },
    replies: { 200: { description: 'A page of events.', schema: auditPage } },
    handle: async ({ c, hub, caller, query }) => c.json(await readAudit(hub, caller, query)),
  }),
];
