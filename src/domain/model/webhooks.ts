/** Each action of the audit feed, and the type under which a webhook announces it. */
export const EVENT_TYPES = {
  'cluster.create': 'cluster.created',
  'cluster.update': 'cluster.updated',
  'cluster.applied': 'cluster.applied',
  'cluster.settled': 'cluster.settled',
  'cluster.delete': 'cluster.deleted',
  'cluster.hold': 'cluster.held',
  'cluster.unhold': 'cluster.unheld',
  'cluster.accept-failure': 'cluster.failure-accepted',
  'cluster.continue-procedure': 'cluster.procedure-continued',
  'cluster.drift-undone': 'cluster.drift-undone',
  'cluster.repair-settled': 'cluster.repair-settled',
  'cluster.busy': 'cluster.busy',
  'cluster.busy-ended': 'cluster.busy-ended',
  'cluster.degraded': 'cluster.degraded',
  'cluster.silent': 'cluster.silent',
  'cluster.reverted': 'cluster.reverted',
  'profile.put': 'profile.updated',
  'profile.delete': 'profile.deleted',
  'rollout.running': 'rollout.running',
  'rollout.paused': 'rollout.paused',
  'rollout.rolling-back': 'rollout.rolling-back',
  'rollout.rolled-back': 'rollout.rolled-back',
  'rollout.completed': 'rollout.completed',
  'rollout.aborted': 'rollout.aborted',
  'rollout.superseded': 'rollout.superseded',
  'rollout.awaits-approval': 'rollout.awaits-approval',
  'rollout.approve': 'rollout.approved',
  'rollout.accept-failures': 'rollout.failures-accepted',
  'rollout.all-at-once': 'rollout.all-at-once',
  'plan.awaits-approval': 'plan.awaits-approval',
  'plan.approve': 'plan.approved',
  'plan.apply': 'plan.applied',
  'policy.put': 'policy.updated',
  'policy.delete': 'policy.deleted',
  'policy.break-glass': 'policy.break-glass',
  'pool.put': 'pool.updated',
  'pool.delete': 'pool.deleted',
  'pool.allocate': 'pool.allocated',
  'pool.release': 'pool.released',
  'token.create': 'token.created',
  'token.revoke': 'token.revoked',
  'token.enrol': 'token.enrolled',
  'token.rotate': 'token.rotated',
  'issuer.put': 'issuer.updated',
  'issuer.delete': 'issuer.deleted',
  'webhook.put': 'webhook.updated',
  'webhook.delete': 'webhook.deleted',
} as const;
export type AuditAction = keyof typeof EVENT_TYPES;

export const WEBHOOK_FORMATS = ['json', 'slack'] as const;

export interface WebhookSpec {
  url: string;
  events: string[];
  format: (typeof WEBHOOK_FORMATS)[number];
}

/** Each cluster sends these events for every change or upgrade that goes well, which would flood a Slack channel. */
const ROUTINE_TYPES: readonly string[] = ['cluster.applied', 'cluster.settled', 'cluster.busy', 'cluster.busy-ended'];

/** A pattern is an event type, `KIND.*` or `*`. For Slack, wildcards do not match the routine types. */
export function actionsMatching(patterns: readonly string[], format: WebhookSpec['format'] = 'json'): string[] {
  const patternsFor = (type: string): string[] =>
    format === 'slack' && ROUTINE_TYPES.includes(type) ? [type] : [type, type.replace(/\..*/, '.*'), '*'];
  return Object.entries(EVENT_TYPES)
    .filter(([, type]) => patternsFor(type).some((pattern) => patterns.includes(pattern)))
    .map(([action]) => action);
}
