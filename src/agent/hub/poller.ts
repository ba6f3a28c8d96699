import { sameJson } from '../../domain/json.ts';
import type { Bundle } from '../../domain/protocol.ts';
import { log, messageOf } from '../log.ts';
import { Backoff, pause, retryAfterMs, retryDelayMs } from '../timing.ts';
import { readBundle, type Unusable } from './bundle.ts';
import type { Credentials } from './credentials.ts';

/** A poll has ended. `bundle` is present where the hub sent one; `resumed` where the poll before had failed. */
export type PollListener = (event: { bundle?: Bundle | Unusable; resumed?: boolean }) => void;

/** Below the 60 s after which common load balancers drop a quiet connection. */
const WAIT_SECONDS = 50;
const RETRY_CAP_MS = 30_000;
/** Keeps a hub or proxy that neither holds a poll nor says when to come back from being hammered. */
const MIN_IDLE_POLL_MS = 2000;

/** A failed rotation leaves a working token behind, so it is no reason to stop following the hub. */
export function rotateOrWarn(credentials: Credentials): Promise<void> {
  return credentials
    .rotateIfDue()
    .catch((error) => log('warn', `Could not rotate the credential: ${messageOf(error)}`));
}

export async function keepPolling(credentials: Credentials, listener: PollListener, stop: AbortSignal): Promise<void> {
  const backoff = new Backoff(RETRY_CAP_MS);
  let etag: string | undefined;
  let last: Bundle | Unusable | undefined;
  let failure: string | undefined;
  while (!stop.aborted) {
    const started = Date.now();
    try {
      const waitSeconds = etag ? WAIT_SECONDS : 0;
      const reply = await credentials.call({ method: 'GET', path: 'bundle', etag, waitSeconds });
      const bundle = reply.status === 304 ? last : readBundle(reply.body);
      const changed = !sameJson(bundle, last);
      if (reply.status !== 304) etag = reply.headers.etag;
      last = bundle;
      const resumed = failure !== undefined;
      if (resumed) log('info', 'The hub answers again');
      failure = undefined;
      backoff.reset();
      listener({ bundle: changed ? bundle : undefined, resumed });
      await rotateOrWarn(credentials);
      const spacing = changed || resumed ? 0 : started + MIN_IDLE_POLL_MS - Date.now();
      await pause(Math.max(retryAfterMs(reply), spacing), stop);
    } catch (error) {
      if (!stop.aborted && messageOf(error) !== failure) log('warn', messageOf(error));
      failure = messageOf(error);
      // The hub may come back restored or with the cluster registered anew, and its return should show at once.
      etag = undefined;
      listener({});
      await pause(retryDelayMs(error, backoff), stop);
    }
  }
}
