// Polls the hub for the bundle. The hub holds an unchanged poll, either as a long request or as a WebSocket.

import { randomBytes } from 'node:crypto';
import type { Duplex } from 'node:stream';
import { PUSH, REPORT_WANTED_HEADER } from '../../contract/protocol.ts';
import { sameJson } from '../../domain/json/value.ts';
import { FailureLog, log, messageOf } from '../diagnostics.ts';
import type { HttpReply } from '../http.ts';
import type { LocalSettings } from '../settings.ts';
import { Alarm, Backoff, retryAfterMs, retryDelayMs, sleep } from '../timing.ts';
import { isDeletion, type Offer, readBundle, readDeletion } from './bundle.ts';
import type { Credentials } from './credentials.ts';
import type { HubCall } from './transport.ts';

/**
 * A poll has ended. `bundle` is present where the hub sent one or a notice. `owesReport` is set where the hub asks for a
 * report, or may have lost one since the poll before had failed.
 */
export type PollListener = (event: { bundle?: Offer; owesReport?: boolean }) => void;

/** Below the 60 s after which common load balancers drop a quiet connection. */
const WAIT_SECONDS = 50;
const RETRY_CAP_MS = 30_000;
/** The least time between polls, in case a hub or proxy neither holds a poll nor sends `Retry-After`. */
const MIN_IDLE_POLL_MS = 2000;
const UPGRADE_RETRY_MS = 600_000;

/** A failed rotation leaves a working token behind, so it is no reason to stop following the hub. */
export function rotateOrWarn(credentials: Credentials): Promise<void> {
  return credentials
    .rotateIfDue()
    .catch((error) => log('warn', `Could not rotate the credential: ${messageOf(error)}`));
}

/** The signature differs each time that the hub serves a bundle, so comparisons leave it out. */
const unsigned = (bundle: object | undefined): object => ({ ...bundle, signature: undefined });

interface Polling {
  credentials: Credentials;
  settings: LocalSettings;
  /** Whether the bundle last sent was refused for its signature, so that its ETag means nothing. */
  distrusts(): boolean;
  /** The receipt of the last report. Undefined while another report is due or under way. */
  receipt(): string | undefined;
}

/**
 * Returns a function that polls, by WebSocket if the hub offers one. If a proxy refuses the upgrade, it polls plainly
 * for a while.
 */
function pollsOf(
  credentials: Credentials,
): (has: Pick<HubCall, 'etag' | 'receipt'>, waits: boolean) => Promise<HttpReply> {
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
    // When the hub first offers a WebSocket, the agent polls again at once.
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
  const failures = new FailureLog();
  while (!stop.aborted) {
    const started = Date.now();
    try {
      if (distrusts()) etag = undefined;
      // After a failure the poll is not held, so that the hub's return shows at once. Its ETag tells a restored hub
      // what it has lost.
      const resumed = failures.current !== undefined;
      const afresh = !etag || resumed;
      const shown = receipt();
      const reply = await poll({ etag, receipt: shown }, !afresh);
      // The hub answers by the receipt that this poll showed, which is outdated if a report went out while the poll was
      // held.
      const isOutdated = (): boolean => receipt() !== shown;
      const isAsked = REPORT_WANTED_HEADER in reply.headers && !isOutdated();
      const unchanged = reply.status === 304 || reply.socket !== undefined;
      // A restore has brought the cluster back. Only a bundle that is served after the deletion ends the agent's stop.
      if (last && isDeletion(last)) [last, etag] = [undefined, undefined];
      const bundle = unchanged ? last : readBundle(reply.body, settings);
      const changed = !sameJson(unsigned(bundle), unsigned(last));
      if (!unchanged) etag = reply.headers.etag;
      last = bundle;
      if (resumed) log('info', 'The hub answers again');
      failures.clear();
      if (!distrusts()) backoff.reset();
      listener({ bundle: changed || afresh ? bundle : undefined, owesReport: resumed || isAsked });
      await rotateOrWarn(credentials);
      if (reply.socket) await awaitWake(reply.socket, () => distrusts() || isOutdated(), stop);
      const spacing = changed || resumed ? 0 : started + MIN_IDLE_POLL_MS - Date.now();
      await sleep(Math.max(retryAfterMs(reply), spacing, distrusts() ? backoff.next() : 0), stop);
    } catch (error) {
      if (!stop.aborted) failures.warn(messageOf(error));
      const deletion = readDeletion(error, settings);
      const isNews = deletion && (distrusts() || !sameJson(unsigned(deletion), unsigned(last)));
      last = deletion ?? last;
      listener({ bundle: isNews ? deletion : undefined });
      await sleep(retryDelayMs(error, backoff), stop);
    }
  }
}

/** The agent ends a WebSocket after this time even if the hub never does. */
const MAX_HOLD_MS = 3_600_000;
/** A deploy drops every socket at once, and the fleet must not return at once. */
const RETURN_WITHIN_MS = 30_000;
const [WHOLE_TEXT, MASKED] = [0x81, 0x80];

/** The WebSocket carries only three fixed frames, so they are built and compared as bytes, without a library. */
const hubFrame = (text: string): string => String.fromCharCode(WHOLE_TEXT, text.length) + text;
const [PONG, WAKE] = [hubFrame(PUSH.pong), hubFrame(PUSH.wake)];

function pingFrame(): Buffer {
  const mask = randomBytes(4);
  const text = Buffer.from(PUSH.ping).map((byte, i) => byte ^ mask.readUInt8(i % 4));
  return Buffer.from([WHOLE_TEXT, MASKED | text.length, ...mask, ...text]);
}

/** Returns when it is time to poll again: the hub says so, the socket is lost, or `isOver` at a ping. */
async function awaitWake(socket: Duplex, isOver: () => boolean, stop: AbortSignal): Promise<void> {
  const ended = new Alarm(stop);
  let unread = '';
  let answered = true;
  let lost = socket.destroyed;
  const lose = (): void => {
    lost = true;
    ended.ring();
  };
  socket.on('end', lose).on('close', lose);
  socket.on('data', (chunk: Buffer) => {
    answered = true;
    unread = (unread + chunk.toString('latin1')).replaceAll(PONG, '');
    if (unread.startsWith(WAKE)) ended.ring();
    else if (!PONG.startsWith(unread) && !WAKE.startsWith(unread)) lose();
  });
  const pings = setInterval(() => {
    if (!answered) lose();
    else if (isOver()) ended.ring();
    else socket.write(pingFrame());
    answered = false;
  }, PUSH.pingSeconds * 1000);
  if (!lost) await ended.wait(MAX_HOLD_MS * (1 + Math.random() / 5));
  clearInterval(pings);
  const spreads = lost && !unread.startsWith(WAKE);
  socket.destroy();
  if (spreads) await sleep(Math.random() * RETURN_WITHIN_MS, stop);
}
