import * as Api from '../../contract/index.ts';
import { getAuditEvent, readAudit } from '../../hub/audit/audit.ts';
import { getCalendar } from '../../hub/calendar/calendar.ts';
import { getDisruptions } from '../../hub/calendar/record.ts';
import { getFleetSummary } from '../../hub/clusters/summary.ts';
import { route } from '../http/route.ts';

export const fleetRoutes = [
  route('getFleetSummary', 'GET /v1/fleet', {
    summary: 'Count the clusters by state, release and platform',
    query: Api.FleetFilter,
    replies: { 200: { description: 'The counts.', schema: Api.FleetSummary } },
    handle: ({ hub, caller, query }) => getFleetSummary(hub, caller, query),
  }),
  route('getCalendar', 'GET /v1/calendar', {
    summary: 'See the windows and freezes of the coming two weeks, and which clusters wait to be disrupted',
    query: Api.CalendarFilter,
    replies: { 200: { description: 'The calendar.', schema: Api.Calendar } },
    handle: ({ hub, caller, query }) => getCalendar(hub, caller, query.selector),
  }),
  route('listDisruptions', 'GET /v1/disruptions', {
    summary: "List what has disrupted the clusters' nodes, newest first",
    description: 'It is read from the audit feed, and so goes back as far as that does.',
    query: Api.DisruptionFilter,
    replies: { 200: { description: 'A page of disruptions.', schema: Api.pageOf(Api.Disruption) } },
    handle: ({ hub, caller, query }) => getDisruptions(hub, caller, query),
  }),
  route('listAudit', 'GET /v1/audit', {
    summary: 'Follow the audit feed',
    description:
      'A client that resumes from `cursor` misses no event. Only admins see events about tokens, issuers and webhooks.',
    query: Api.AuditFilter,
    replies: { 200: { description: 'A page of events.', schema: Api.AuditPage } },
    handle: ({ hub, caller, query }) => readAudit(hub, caller, query),
  }),
  route('getAuditEvent', 'GET /v1/audit/{event}', {
    summary: 'Read an audit event, and what it changed in a cluster',
    description:
      'The cluster need no longer exist. Credentials are hidden, and from viewers and planners variables too.',
    replies: { 200: { description: 'The event.', schema: Api.AuditEventDetail } },
    handle: ({ hub, caller, params }) => getAuditEvent(hub, caller, params.event),
  }),
];
