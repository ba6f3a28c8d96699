// The part of `getBundle` that can say "unchanged" without the Hono app. Every other answer is left to the route.
import { MAX_WAIT_SECONDS, waitSeconds } from '../contract/index.ts';
import { RECEIPT_HEADER } from '../contract/protocol.ts';
import { authenticate, isJwt } from '../hub/access/caller.ts';
import { HubError } from '../hub/core/error.ts';
import type { Hub } from '../hub/core/hub.ts';
import { hashToken } from '../hub/core/secret.ts';
import { currentEtag, hasBundle, wantsReport } from '../hub/polls/poll.ts';
import { bearerOf } from './request.ts';

const BUNDLE_URL = /^\/v1\/clusters\/([a-z0-9-]{1,63})\/bundle(?:\?(.*))?$/;

export interface ConditionalPoll {
  cluster: string;
  hash: string;
  jwt: string | undefined;
  ifNoneMatch: string;
  receipt?: string;
  waitMs: number;
}

/** Undefined for a GET that is anything else, or that has a fault for the route to name. */
export function asConditionalPoll(
  url: string,
  headers: { authorization?: string; 'if-none-match'?: string; [RECEIPT_HEADER]?: string },
): ConditionalPoll | undefined {
  const [, cluster, query] = BUNDLE_URL.exec(url) ?? [];
  const [token, ifNoneMatch] = [bearerOf(headers.authorization), headers['if-none-match']];
  if (!cluster || !token || !ifNoneMatch) return undefined;
  const [given, second] = query ? new URLSearchParams(query).getAll('wait') : [];
  const wait = given ? waitSeconds.safeParse(given).data : 0;
  if (wait === undefined || second !== undefined) return undefined;
  const jwt = isJwt(token) ? token : undefined;
  const waitMs = Math.min(wait, MAX_WAIT_SECONDS) * 1000;
  return { cluster, hash: hashToken(token), jwt, ifNoneMatch, receipt: headers[RECEIPT_HEADER], waitMs };
}

/**
 * Returns the ETag if the token may poll this cluster, has its bundle already and owes no report. The token is looked
 * up each time. `askAgain` is given for the recheck of a held poll. That poll does not prove that the cluster is still
 * in reach, so where a rollout waits to hear from the cluster, this calls `askAgain` and records no contact. It throws
 * if the hub cannot tell, as when the database fails.
 */
export async function checkPoll(
  hub: Hub,
  { cluster, hash, jwt, ifNoneMatch, receipt }: ConditionalPoll,
  askAgain?: () => void,
): Promise<string | undefined> {
  try {
    const caller = await authenticate(hub, hash, jwt);
    const mustAskAgain = askAgain !== undefined && caller.cluster?.contact === 'awaited';
    if (mustAskAgain) askAgain();
    const etag = await currentEtag(hub, caller, { cluster, ifNoneMatch }, !mustAskAgain);
    return hasBundle(ifNoneMatch, etag) && !wantsReport(caller, receipt) ? etag : undefined;
  } catch (error) {
    if (error instanceof HubError) return undefined;
    throw error;
  }
}

/**
 * `checkPoll`, without throwing. After a failure the poll goes on to the route, which meets the same failure and logs
 * it.
 */
export function unchangedEtag(hub: Hub, poll: ConditionalPoll, askAgain?: () => void): Promise<string | undefined> {
  return checkPoll(hub, poll, askAgain).catch(() => undefined);
}
