// Turns the events that a webhook has yet to get into its next messages, as JSON or as text for Slack.

import type { AuditEvent } from '../../contract/index.ts';
import { type AuditAction, actionsMatching, EVENT_TYPES } from '../../domain/model/webhooks.ts';
import { type ActionSummary, type AuditCriteria, type AuditRow, listAudit, summariseAudit } from '../../store/audit.ts';
import type { Db } from '../../store/store.ts';
import type { WebhookRow } from '../../store/tables/audit.ts';
import { toEvent } from '../audit/audit.ts';

export interface Message {
  id: string;
  body: object;
  /** The position in the audit feed of the last event that the message covers. */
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
async function slackMessage(db: Db, waiting: AuditCriteria, oldest: AuditRow): Promise<Message> {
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

/** Returns no messages once the webhook has had every event. */
export async function nextMessages(db: Db, { spec, position }: WebhookRow): Promise<Message[]> {
  const waiting = { actions: actionsMatching(spec.events, spec.format), after: position };
  if (spec.format === 'json') return (await listAudit(db, { ...waiting, limit: EVENTS_READ_AT_ONCE })).map(jsonMessage);
  const [oldest] = await listAudit(db, { ...waiting, limit: 1 });
  return oldest ? [await slackMessage(db, waiting, oldest)] : [];
}

/** Slack refuses a section of over 3,000 characters, and the event would then block those after it. */
const MAX_SLACK_TEXT = 2900;
const NAMES_IN_A_SUMMARY = 5;
/** With more types than this, their names could push the last types out of the message. */
const MAX_TYPES_WITH_NAMES = 7;

/** Replaces the event types that would not read as the end of a sentence. */
const WORDING: Partial<Record<AuditAction, string>> = {
  'cluster.applied': 'has applied a revision',
  'cluster.settled': 'has settled',
  'cluster.repair-settled': 'has settled after a repair of drift',
  'cluster.busy': 'is busy with other work on its nodes',
  'cluster.busy-ended': 'is no longer busy',
  'cluster.silent': 'has fallen silent',
  'cluster.reverted': 'reverted itself',
  'rollout.rolling-back': 'is rolling back',
  'rollout.awaits-approval': 'waits for approval',
  'plan.awaits-approval': 'waits for approval',
};

function linesOf({ action, kind, name, actor, revision, provenance, detail }: AuditEvent): string[] {
  const type = EVENT_TYPES[action as AuditAction];
  const happened = WORDING[action as AuditAction] ?? type.slice(kind.length + 1).replaceAll('-', ' ');
  const facts = {
    Profile: detail.profile,
    Revision: revision,
    'Skipped revisions': Array.isArray(detail.carries) && detail.carries.join(', '),
    Applied: detail.appliedAt,
    Settled: detail.settledAt,
    'Nodes disrupted': detail.disruptedNodes?.toString(),
    Health: detail.health,
    Cause: detail.cause,
    Reported: detail.message,
    Pools: detail.poolsPaused && 'left paused by the agent',
    By: actor,
    Author: provenance?.author !== actor && provenance?.author,
    'Approved by': provenance?.approvers.join(', '),
    Reason: detail.reason ?? provenance?.reason,
    Commit: provenance?.commit,
  };
  return [
    action === 'policy.break-glass' ? `The glass was broken for ${name}` : `${kind}/${name} ${happened}`,
    ...Object.entries(facts).flatMap(([label, value]) => (value ? `${label}: ${value}` : [])),
  ];
}

/** Escapes the lines, so that users' text can add no line, mention, link or formatting. */
function slackBody(lines: readonly string[]): object {
  const text = lines
    .map((line) => line.replace(/[\p{Cc}\p{Zl}\p{Zp}]+/gu, ' '))
    .join('\n')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .slice(0, MAX_SLACK_TEXT)
    .replace(/&\w*$|\p{Cs}/gu, '');
  const blocks = [{ type: 'section', text: { type: 'plain_text', text, emoji: false } }];
  return { text, mrkdwn: false, unfurl_links: false, unfurl_media: false, blocks };
}

export function slackEvent(event: AuditEvent): object {
  return slackBody(linesOf(event));
}

export function slackSummary(summaries: readonly ActionSummary[]): object {
  const lines = summaries.map(({ action, events, names, examples }) => {
    const counted = `${events} × ${EVENT_TYPES[action as AuditAction]}`;
    const more = names > NAMES_IN_A_SUMMARY ? ` and ${names - NAMES_IN_A_SUMMARY} more` : '';
    return summaries.length > MAX_TYPES_WITH_NAMES ? counted : `${counted}: ${examples}${more}`;
  });
  return slackBody([...lines, 'For each event, see: fleetconf get audit']);
}
