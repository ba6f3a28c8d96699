// What the package exports: the client, and the types and constants of all that it takes and gives.
export {
  AGENT_ROLES,
  AUDIT_KINDS,
  BREAK_GLASS_HEADER,
  CLAIM_KINDS,
  CLUSTER_STATES,
  DOCUMENT_KINDS,
  EFFECTS,
  HEALTHS,
  HOLDS,
  LAYERS,
  MAX_UNDONE,
  MEMBER_STATES,
  OPEN_ROLLOUT_STATES,
  PLAN_OVERRIDES,
  PLAN_STATES,
  PROBLEM_STATUS,
  PROCEDURES,
  ROLLOUT_STATES,
  USER_ROLES,
} from '../contract/constants.ts';
export type * from '../contract/index.ts';
export type { Condition } from '../contract/protocol.ts';
export type * from '../domain/cluster/document.ts';
export * from './client.ts';
export { type ClientOptions, HubError } from './connection.ts';
export type { Listing } from './methods.ts';
