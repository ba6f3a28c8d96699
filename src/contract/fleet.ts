// What is read across the fleet: its summary, the audit feed and the calendar of disruptions.
import { z } from 'zod';
import { envelopeFields } from '../domain/cluster/envelope.ts';
import { dnsLabel } from '../domain/cluster/formats.ts';
import { Disruptor, Postponement } from '../domain/model/disruption.ts';
import { anyObject } from '../domain/model/objects.ts';
import { Provenance } from '../domain/model/provenance.ts';
import { Change } from '../domain/model/verdict.ts';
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

const period = { from: time, to: time };
const names = z.array(z.string());
const diffFrom = z
  .int()
  .nullable()
  .describe(
    'The revision to compare `revision` with, or that itself if none is earlier. Null where there is no diff to read.',
  );

export type DisruptionGroup = z.infer<typeof DisruptionGroup>;
export const DisruptionGroup = Disruptor.extend({
  rollout: z.string().nullable().describe("Its id, unless it reaches beyond the token's selector."),
  clusters: z.array(
    z.object({
      name: z.string(),
      revision: z.int().nullable().describe('Null where none is made yet, or the disruption needs none.'),
      diffFrom,
    }),
  ),
});

export type Calendar = z.infer<typeof Calendar>;
export const Calendar = z
  .object({
    ...period,
    disrupted: z
      .array(DisruptionGroup.extend({ silent: z.boolean().describe('Their agents are, so it may be over.') }))
      .describe('What the clusters last reported to be under way.'),
    waiting: z
      .array(DisruptionGroup.extend(Postponement.shape))
      .describe('The earliest first, also beyond the two weeks, and last those without a date.'),
    windows: z.array(
      z.object({
        window: envelopeFields.maintenanceWindow.unwrap(),
        clusters: names,
        openings: z.array(
          z.object({ ...period, frozen: z.int().describe('For so many of its clusters, a freeze keeps it shut.') }),
        ),
      }),
    ),
    withoutWindow: z.int().describe('So many clusters may be disrupted at any hour.'),
    freezes: z.array(z.object({ policy: z.string(), ...period, reason: z.string(), clusters: names })),
  })
  .meta({ id: 'Calendar' });

export type CalendarFilter = QueryOf<typeof CalendarFilter>;
export const CalendarFilter = { selector };

export type Disruption = z.infer<typeof Disruption>;
export const Disruption = Disruptor.extend({
  cluster: z.string(),
  readable: z.boolean().describe("False once the cluster is deleted, or has left the token's selector."),
  revision: z.int().nullable(),
  diffFrom,
  startedAt: time,
  endedAt: time.nullable().describe('When the cluster reported it over. Null where it has not.'),
  nodes: z.int().nullable().describe('How many were drained or rebooted. Null where the cluster has not said.'),
}).meta({ id: 'Disruption' });

export type DisruptionFilter = QueryOf<typeof DisruptionFilter>;
export const DisruptionFilter = {
  selector,
  cluster: AuditFilter.cluster,
  since: AuditFilter.since.describe('Only those that began at or after this time.'),
  until: AuditFilter.until.describe('Only those that began before this time.'),
  ...pagedBy(z.string().regex(/^\d{1,13}-\d{1,15}$/, CURSOR_FORM)),
};
