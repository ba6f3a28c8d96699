// Turns the events that a webhook has yet to get into its next messages.
import { type AuditAction, actionsMatching, EVENT_TYPES } from '../../domain/model/webhooks.ts';
import { type AuditFilter, type AuditRow, listAudit, summariseAudit } from '../../store/audit.ts';
import type { Db } from '../../store/store.ts';
import type { WebhookRow } from '../../store/tables/webhooks.ts';
import { toEvent } from '../audit/audit.ts';
import { NAMES_IN_A_SUMMARY, slackEvent, slackSummary } from './slack.ts';

export interface Message {
  id: string;
  body: object;
  /** Of the last event that it covers. */
  position: number;
}

const EVENTS_READ_AT_ONCE = 100;
const EVENTS_SUMMED_AT_ONCE = 20_000;
/** When more events than `inAll` wait for Slack, each type of which there are more than `ofAType` is summed up. */
const SENT_SINGLY = { inAll: 10, ofAType: 3 };

/** After a restore an event's number is given again, and a receiver must not take that event for a repeat. */
const idOf = ({ position, at }: AuditRow): string => `evt_${position}_${Date.parse(at)}`;

function jsonMessage(row: AuditRow): Message {
  const data = toEvent(row);
  const body = { type: EVENT_TYPES[data.action as AuditAction], timestamp: data.at, data };
  return { id: idOf(row), body, position: data.id };
}

/**
 * A summary covers the frequent types, however they are interleaved, up to the next event of a rare type. That event
 * then gets a message of its own, so the feed's order holds and a flood delays it by one message.
 */
async function slackMessage(db: Db, waiting: AuditFilter, oldest: AuditRow): Promise<Message> {
  const summarise = (before?: number) =>
    summariseAudit(db, { ...waiting, before, limit: EVENTS_SUMMED_AT_ONCE }, NAMES_IN_A_SUMMARY);
  const all = await summarise();
  const isQuiet = all.reduce((sum, { events }) => sum + events, 0) <= SENT_SINGLY.inAll;
  const rare = all.find(({ events }) => isQuiet || events <= SENT_SINGLY.ofAType);
  const summaries = rare ? await summarise(rare.first) : all;
  const event = toEvent(oldest);
  const position = Math.max(event.id, ...summaries.map(({ last }) => last));
  if (position === event.id) return { id: idOf(oldest), body: slackEvent(event), position };
  return { id: `${idOf(oldest)}_to_${position}`, body: slackSummary(summaries), position };
}

/** Empty once the webhook has had every event. */
export async function nextMessages(db: Db, { spec, position }: WebhookRow): Promise<Message[]> {
  const waiting = { actions: actionsMatching(spec.events, spec.format), after: position };
  if (spec.format === 'json') return (await listAudit(db, { ...waiting, limit: EVENTS_READ_AT_ONCE })).map(jsonMessage);
  const [oldest] = await listAudit(db, { ...waiting, limit: 1 });
  return oldest ? [await slackMessage(db, waiting, oldest)] : [];
}
