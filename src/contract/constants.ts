// The constants of the API. They stand apart from the schemas, so that the client need not load zod.
export * from '../domain/model/constants.ts';

export const PROBLEM_STATUS = {
  'bad-request': 400,
  unauthenticated: 401,
  forbidden: 403,
  'approval-required': 403,
  'not-found': 404,
  'method-not-allowed': 405,
  conflict: 409,
  'precondition-failed': 412,
  'too-large': 413,
  refused: 422,
  'rate-limited': 429,
  internal: 500,
  unavailable: 503,
} as const;
export type ProblemCode = keyof typeof PROBLEM_STATUS;

/** Its value is an admin's reason for passing approvals and freezes, percent-encoded where it is not ASCII. */
export const BREAK_GLASS_HEADER = 'fleetconf-break-glass';

export const CLUSTER_STATES = ['in-sync', 'pending', 'drifted', 'degraded', 'silent', 'ahead'] as const;
export type ClusterState = (typeof CLUSTER_STATES)[number];

export const USER_ROLES = ['viewer', 'planner', 'editor', 'admin'] as const;
export type UserRole = (typeof USER_ROLES)[number];
/** `agent` is a fixed token; `enrolment` is traded once for an `enrolled` one, which its agent rotates. */
export const AGENT_ROLES = ['agent', 'enrolment', 'enrolled'] as const;
export type Role = UserRole | (typeof AGENT_ROLES)[number];

/** The kinds of document that a file or a plan can hold. */
export const DOCUMENT_KINDS = ['Pool', 'Cluster', 'Profile', 'Policy'] as const;
export type DocumentKind = (typeof DOCUMENT_KINDS)[number];

export const PLAN_STATES = ['pending', 'applied', 'expired'] as const;
export type PlanState = (typeof PLAN_STATES)[number];
/** The refusals that a plan can override: a checkout without its owner's last commit, and another owner's document. */
export const PLAN_OVERRIDES = ['stale-checkout', 'takeover'] as const;
export type PlanOverride = (typeof PLAN_OVERRIDES)[number];

export const AUDIT_KINDS = [
  'cluster',
  'profile',
  'rollout',
  'policy',
  'pool',
  'plan',
  'token',
  'issuer',
  'webhook',
] as const;
export type AuditKind = (typeof AUDIT_KINDS)[number];

/** The `code` of a failed `fetch` that went through a proxy. Its message names the proxy, and is safe to show. */
export const PROXY_FAILED = 'PROXY_FAILED';
