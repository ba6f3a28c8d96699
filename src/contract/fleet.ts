import { z } from 'zod';
import { anyObject } from '../domain/model/objects.ts';
import { Provenance } from '../domain/model/provenance.ts';
import { Change } from '../domain/model/verdict.ts';
import { dnsLabel } from '../domain/schema/values.ts';
import { pageOf, time } from './common.ts';
import { AUDIT_KINDS, CLUSTER_STATES } from './constants.ts';
import { CURSOR_FORM, oneOf, pagedBy, type QueryOf, selector, wholeNumber } from './parameters.ts';

export type StateCounts = z.infer<typeof counts>;
const counts = z.record(z.enum(['total', ...CLUSTER_STATES]), z.int()).meta({ id: 'StateCounts' });

export type FleetSummary = z.infer<typeof FleetSummary>;
export const FleetSummary = z
  .object({ counts, byRelease: z.record(z.string(), counts), byPlatform: z.record(z.string(), counts) })
  .meta({ id: 'FleetSummary' });

export type AuditEvent = z.infer<typeof AuditEvent>;
export const AuditEvent = z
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
    provenance: Provenance.nullable(),
    detail: anyObject.describe('Names, paths and causes, never a secret.'),
  })
  .meta({ id: 'AuditEvent' });

export type AuditEventDetail = z.infer<typeof AuditEventDetail>;
export const AuditEventDetail = AuditEvent.extend({
  diff: z.array(Change).nullable().describe("Of a cluster's change. Null where none was recorded."),
}).meta({ id: 'AuditEventDetail' });

export type AuditPage = z.infer<typeof AuditPage>;
export const AuditPage = pageOf(AuditEvent).extend({
  cursor: z.string().describe('Where to resume later, also from the last page.'),
});

const MOMENT_FORM = 'a time like 2027-03-30T09:00:00Z or 2027-03-30T10:00:00%2B01:00, or a date in UTC';
const moment = z
  .union([z.iso.datetime({ offset: true, error: MOMENT_FORM }), z.iso.date(MOMENT_FORM)], MOMENT_FORM)
  .transform((text) => new Date(text).toISOString())
  .pipe(z.string().regex(/^(?!0000)\d{4}-/, MOMENT_FORM));

export type AuditFilter = QueryOf<typeof AuditFilter>;
export const AuditFilter = {
  selector,
  cluster: dnsLabel.optional(),
  kind: oneOf(AUDIT_KINDS),
  name: dnsLabel.optional().describe('The name or id of what the event is about.'),
  actor: z
    .string()
    .regex(/^\P{Cc}+$/u, 'one line of text')
    .optional(),
  since: moment.optional().describe('Only events at or after this time.'),
  until: moment.optional().describe('Only events before this time.'),
  order: z.enum(['asc', 'desc'], 'asc or desc').default('asc'),
  ...pagedBy(wholeNumber(0, Number.MAX_SAFE_INTEGER, CURSOR_FORM)),
};
