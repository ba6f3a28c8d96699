// The text of a Slack message, for one event or for many.
import type { AuditEvent } from '../../contract/index.ts';
import { type AuditAction, EVENT_TYPES } from '../../domain/model/webhooks.ts';
import type { ActionSummary } from '../../store/audit.ts';

/** Slack refuses a section of over 3,000 characters, and the event would then block those after it. */
const MAX_SLACK_TEXT = 2900;
export const NAMES_IN_A_SUMMARY = 5;
/** With more types than this, their names could push the last types out of the message. */
const MAX_TYPES_WITH_NAMES = 7;

/** Where the event's type would not read as the end of a sentence. */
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

/** Users' text can add no line, mention, link or formatting. */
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
