import { z } from 'zod';
import { envelopeFields } from '../domain/evaluation/envelope.ts';
import { Disruptor, Postponement } from '../domain/model/calendar.ts';
import { time } from './common.ts';
import { AuditFilter } from './fleet.ts';
import { CURSOR_FORM, pagedBy, type QueryOf, selector } from './parameters.ts';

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
