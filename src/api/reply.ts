// What the API answers with: a handler's reply, or an RFC 9457 problem.
import { PROBLEM_STATUS, type Problem, type ProblemCode } from '../contract/index.ts';
import type { HubError } from '../hub/core/error.ts';

/** What a handler returns to choose its status or to set headers. */
export class Reply<Status extends number = number, Data = unknown> {
  constructor(
    readonly status: Status,
    readonly data: Data,
    readonly headers?: Record<string, string>,
  ) {}
}

/** Replies with a resource, and with its revision as the ETag. A dry run gets none, as its revision does not exist. */
export function withEtag<Data extends { revision: number }>(data: Data, dryRun?: boolean): Reply<200, Data> {
  return new Reply(200, data, dryRun ? {} : { etag: `"${data.revision}"` });
}

/** Replies to the PUT of a resource that has revisions. */
export function putReply<Data extends { revision: number }>(
  data: Data,
  created: boolean,
  dryRun?: boolean,
): Reply<200, Data> | Reply<201, Data> {
  const reply = withEtag(data, dryRun);
  return created && !dryRun ? new Reply(201, data, reply.headers) : reply;
}

export const PROBLEM_TYPE = 'application/problem+json';

const TITLES: Record<ProblemCode, string> = {
  'bad-request': 'The request is malformed',
  unauthenticated: 'A valid token is needed',
  forbidden: 'The token does not allow this',
  'approval-required': 'Someone else must approve this',
  'not-found': 'Not found',
  'method-not-allowed': 'The route does not take this method',
  conflict: 'The request conflicts with what is stored',
  'precondition-failed': 'The resource has changed',
  'too-large': 'The body is too large',
  refused: 'The content was refused',
  'rate-limited': 'Too many requests',
  internal: 'The hub failed',
  unavailable: 'The hub cannot serve at the moment',
};

const HEADERS: Partial<Record<ProblemCode, Record<string, string>>> = {
  unauthenticated: { 'www-authenticate': 'Bearer' },
  'rate-limited': { 'retry-after': '1' },
  unavailable: { 'retry-after': '2' },
};

export function problemReply({ code, message, extras }: HubError, requestId: string, more: object = {}): Response {
  const status = PROBLEM_STATUS[code];
  const problem: Problem = {
    type: `urn:fleetconf:problem:${code}`,
    title: TITLES[code],
    status,
    detail: message,
    code,
    requestId,
    ...extras,
  };
  const headers = { 'content-type': PROBLEM_TYPE, 'x-request-id': requestId, ...HEADERS[code], ...more };
  return new Response(JSON.stringify(problem), { status, headers });
}
