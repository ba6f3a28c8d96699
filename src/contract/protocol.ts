// What the hub and the agent agree on. The agent runs without zod, so only types come from the schemas.
export type { AgentInfo, Condition, InstallFacts } from '../domain/model/objects.ts';
export type { Bundle, ObjectReport, Permit, PermitRequest, StatusReport, UndoneDrift } from './agents.ts';
export type { Deletion, Signature } from './common.ts';

/** Rises only when an agent that ignores unknown fields would misread a bundle. */
export const PROTOCOL_VERSION = 2;

/**
 * A hub that cannot hold a request sets `header` on its 304, and holds the next poll as a WebSocket if asked to.
 * The agent sends `ping` and gets `pong`, until `wake` tells it to poll again.
 */
export const PUSH = { header: 'fleetconf-push', ping: 'ping', pong: 'pong', wake: 'wake', pingSeconds: 40 } as const;

/**
 * The hub answers a report with a receipt in this header, and the agent shows that with its polls and its next report.
 * So the hub can tell when it lacks the agent's last report, and the agent need not repeat one.
 */
export const RECEIPT_HEADER = 'fleetconf-receipt';
/** Set on a 304 where the hub wants a whole report in place of the one whose receipt the poll showed. */
export const REPORT_WANTED_HEADER = 'fleetconf-report-wanted';

/** A token's prefix tells an agent whether it must trade the token, may rotate it, or just use it. */
export const TOKEN_PREFIX = { static: 'fc_', enrolment: 'fce_', enrolled: 'fca_' } as const;
