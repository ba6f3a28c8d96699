import { PUSH, REPORT_WANTED_HEADER } from '../../contract/protocol.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { Reply } from '../http.ts';
import { log, messageOf } from '../log.ts';
import type { LocalSettings } from '../settings.ts';
import { Backoff, pause, retryAfterMs, retryDelayMs } from '../timing.ts';
import { isDeletion, type Offer, readBundle, readDeletion } from './bundle.ts';
import type { Credentials } from './credentials.ts';
import { awaitWake } from './push.ts';
import type { HubCall } from './transport.ts';

/**
 * A poll has ended. `bundle` is present where the hub sent one or a notice. `owesReport` is set where the hub asks for a
 * report, or may have lost one since the poll before had failed.
 */
export type PollListener = (event: { bundle?: Offer; owesReport?: boolean }) => void;

/** Below the 60 s after which common load balancers drop a quiet connection. */
const WAIT_SECONDS = 50;
const RETRY_CAP_MS = 30_000;
/** Keeps a hub or proxy that neither holds a poll nor says when to come back from being hammered. */
const MIN_IDLE_POLL_MS = 2000;
const UPGRADE_RETRY_MS = 600_000;

/** A failed rotation leaves a working token behind, so it is no reason to stop following the hub. */
export function rotateOrWarn(credentials: Credentials): Promise<void> {
  return credentials
    .rotateIfDue()
    .catch((error) => log('warn', `Could not rotate the credential: ${messageOf(error)}`));
}

/** A signature differs each time that the hub serves a bundle. */
const contentOf = (bundle: object | undefined): object => ({ ...bundle, signature: undefined });

interface Polling {
  credentials: Credentials;
  settings: LocalSettings;
  /** Whether the bundle last sent was refused for its signature, so that its ETag means nothing. */
  distrusts(): boolean;
  /** Of the last report. Undefined while another is due or under way. */
  receipt(): string | undefined;
}

/** Makes polls, each of which asks for a WebSocket if the hub offers one. A proxy that refuses it costs only delay. */
function pollsOf(credentials: Credentials): (has: Pick<HubCall, 'etag' | 'receipt'>, waits: boolean) => Promise<Reply> {
  let offered = false;
  let refusedAt = 0;
  return async (has, waits) => {
    const call = { method: 'GET', path: 'bundle', ...has, waitSeconds: waits ? WAIT_SECONDS : 0 } as const;
    const upgrade = offered && waits && Date.now() - refusedAt > UPGRADE_RETRY_MS;
    const reply = await credentials.call({ ...call, upgrade }).catch(async (error: unknown) => {
      if (!upgrade) throw error;
      const plain = await credentials.call(call);
      refusedAt = Date.now();
      log('warn', `Polling for now, since a WebSocket failed: ${messageOf(error)}`);
      return plain;
    });
    if (reply.status !== 304) return reply;
    const wasOffered = offered;
    offered = reply.headers[PUSH.header] === 'websocket';
    // A new offer is taken up without the wait.
    return offered && !wasOffered ? { ...reply, headers: { ...reply.headers, 'retry-after': undefined } } : reply;
  };
}

export async function keepPolling(
  { credentials, settings, distrusts, receipt }: Polling,
  listener: PollListener,
  stop: AbortSignal,
): Promise<void> {
  const backoff = new Backoff(RETRY_CAP_MS);
  const poll = pollsOf(credentials);
  let etag: string | undefined;
  let last: Offer | undefined;
  let failure: string | undefined;
  while (!stop.aborted) {
    const started = Date.now();
    try {
      if (distrusts()) etag = undefined;
      // After a failure the hub's return should show at once. The ETag tells a restored hub what it has lost.
      const afresh = !etag || failure !== undefined;
      const shown = receipt();
      const reply = await poll({ etag, receipt: shown }, !afresh);
      // The hub judges by the receipt that it was shown, which a report during a held poll makes outdated.
      const isOutdated = (): boolean => receipt() !== shown;
      const isAsked = REPORT_WANTED_HEADER in reply.headers && !isOutdated();
      const unchanged = reply.status === 304 || reply.socket !== undefined;
      // A restore has brought the cluster back. Only a bundle that is served after the deletion ends the agent's stop.
      if (last && isDeletion(last)) [last, etag] = [undefined, undefined];
      const bundle = unchanged ? last : readBundle(reply.body, settings);
      const changed = !sameJson(contentOf(bundle), contentOf(last));
      if (!unchanged) etag = reply.headers.etag;
      last = bundle;
      const resumed = failure !== undefined;
      if (resumed) log('info', 'The hub answers again');
      failure = undefined;
      if (!distrusts()) backoff.reset();
      listener({ bundle: changed || afresh ? bundle : undefined, owesReport: resumed || isAsked });
      await rotateOrWarn(credentials);
      if (reply.socket) await awaitWake(reply.socket, () => distrusts() || isOutdated(), stop);
      const spacing = changed || resumed ? 0 : started + MIN_IDLE_POLL_MS - Date.now();
      await pause(Math.max(retryAfterMs(reply), spacing, distrusts() ? backoff.next() : 0), stop);
    } catch (error) {
      if (!stop.aborted && messageOf(error) !== failure) log('warn', messageOf(error));
      failure = messageOf(error);
      const deletion = readDeletion(error, settings);
      const isNews = deletion && (distrusts() || !sameJson(contentOf(deletion), contentOf(last)));
      last = deletion ?? last;
      listener({ bundle: isNews ? deletion : undefined });
      await pause(retryDelayMs(error, backoff), stop);
    }
  }
}
