// What the hub and the agent agree on. The agent runs without zod, so only types come from the schemas.
export type { AgentInfo, Condition, InstallFacts } from '../domain/model/objects.ts';
export type { Bundle, ObjectReport, Permit, PermitRequest, StatusReport, UndoneDrift } from './agents.ts';
export type { Deletion, Signature } from './common.ts';

/** Rises only when an agent that ignores unknown fields would misread a bundle. */
export const PROTOCOL_VERSION = 2;
export const PROTOCOL_HEADER = 'fleetconf-protocol';

/**
 * A hub that cannot hold a request sets `header` on its 304, and holds the next poll as a WebSocket if asked to.
 * The agent sends `ping` and gets `pong`, until `wake` tells it to poll again.
 */
export const PUSH = { header: 'fleetconf-push', ping: 'ping', pong: 'pong', wake: 'wake', pingSeconds: 40 } as const;

/** A token's prefix tells an agent whether it must trade the token, may rotate it, or just use it. */
export const TOKEN_PREFIX = { static: 'fc_', enrolment: 'fce_', enrolled: 'fca_' } as const;
