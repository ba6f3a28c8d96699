// The part of `getBundle` that can say "unchanged" without the Hono app. Every other answer is left to the route.
import { MAX_WAIT_SECONDS } from '../domain/protocol.ts';
import { authenticate } from '../hub/caller.ts';
import type { Hub } from '../hub/hub.ts';
import { currentEtag } from '../hub/poll.ts';
import { hashToken } from '../hub/secret.ts';
import { authorise, bearerOf } from './http/endpoint.ts';
import { getBundle, waitSeconds } from './routes/bundle.ts';

const BUNDLE_URL = /^\/v1\/clusters\/([a-z0-9-]{1,63})\/bundle(?:\?(.*))?$/;

export interface ConditionalPoll {
  cluster: string;
  hash: string;
  ifNoneMatch: string;
  waitMs: number;
}

/** Undefined for a GET that is anything else, or that has a fault for the route to name. */
export function asConditionalPoll(
  url: string,
  headers: { authorization?: string; 'if-none-match'?: string },
): ConditionalPoll | undefined {
  const [, cluster, query] = BUNDLE_URL.exec(url) ?? [];
  const [token, ifNoneMatch] = [bearerOf(headers.authorization), headers['if-none-match']];
  if (!cluster || !token || !ifNoneMatch) return undefined;
  const [given, second] = query ? new URLSearchParams(query).getAll('wait') : [];
  const wait = given ? waitSeconds.safeParse(given).data : 0;
  if (wait === undefined || second !== undefined) return undefined;
  return { cluster, hash: hashToken(token), ifNoneMatch, waitMs: Math.min(wait, MAX_WAIT_SECONDS) * 1000 };
}

/** The ETag, if the token may poll this cluster and has its bundle already. The token is looked up each time. */
export async function unchangedEtag(
  hub: Hub,
  { cluster, hash, ifNoneMatch }: ConditionalPoll,
): Promise<string | undefined> {
  try {
    const caller = await authenticate(hub, hash);
    authorise(caller, getBundle, cluster);
    const etag = await currentEtag(hub, caller, cluster);
    return ifNoneMatch.includes(etag) ? etag : undefined;
  } catch {
    // The route meets the same refusal or failure, and answers and logs it.
    return undefined;
  }
}
