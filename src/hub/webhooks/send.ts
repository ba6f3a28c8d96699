// Sends the audit feed to the webhooks, signed as Standard Webhooks defines. A lease in a webhook's row gives it one
// sender at a time, so no transaction is open during a request to its receiver.
import { createHmac, randomBytes } from 'node:crypto';
import { PROXY_FAILED } from '../../contract/constants.ts';
import { retryAfterSeconds } from '../../domain/text/retry-after.ts';
import { feedHead } from '../../store/audit.ts';
import type { WebhookRow } from '../../store/tables/audit.ts';
import { hasWebhooks, leaseWebhooks, noteDelivery, noteFailure, releaseWebhook } from '../../store/webhooks.ts';
import { publishEvents } from '../audit/audit.ts';
import type { Hub } from '../core/hub.ts';
import { newId } from '../core/secret.ts';
import { type Message, nextMessages } from './messages.ts';
import { recordSilences } from './trouble.ts';

const SECRET_PREFIX = 'whsec_';
/** Standard Webhooks recommends 15 to 30 seconds. The least of those fits into a Worker's time after a reply. */
const TIMEOUT_SECONDS = 15;
/** A lease outlasts one request with its pause and its reads. After a hub dies, another takes over within this time. */
const LEASE_SECONDS = TIMEOUT_SECONDS + 15;
const MAX_BACKOFF_SECONDS = 300;
const MAX_RETRY_AFTER_SECONDS = 3600;
/** Slack takes one message a second. */
const SLACK_PAUSE_MS = 1000;
const GONE = 410;

export function newSecret(): string {
  return SECRET_PREFIX + randomBytes(32).toString('base64');
}

function signedHeaders(id: string, body: string, secret: string): Record<string, string> {
  const timestamp = String(Math.floor(Date.now() / 1000));
  const key = Buffer.from(secret.slice(SECRET_PREFIX.length), 'base64');
  const signature = createHmac('sha256', key).update(`${id}.${timestamp}.${body}`).digest('base64');
  return { 'webhook-id': id, 'webhook-timestamp': timestamp, 'webhook-signature': `v1,${signature}` };
}

interface Failure {
  /** Never the reply's body or an unforeseen error's message, which may quote the URL. */
  error: string;
  status?: number;
  retryAfter?: number;
}

function whyNoConnection(error: unknown): string {
  const { code, message, cause } = error as Error & { code?: string; cause?: { code?: string } };
  if (code === PROXY_FAILED) return message;
  return `No connection${cause?.code ? ` (${cause.code})` : ''}`;
}

/** Posts one message, and returns undefined if the receiver took it. */
async function post({ spec, secret }: WebhookRow, message: Message): Promise<Failure | undefined> {
  const body = JSON.stringify(message.body);
  const signed = signedHeaders(message.id, body, secret);
  const headers = { 'content-type': 'application/json', 'user-agent': 'fleetconf', ...signed };
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), TIMEOUT_SECONDS * 1000);
  try {
    const reply = await fetch(spec.url, { method: 'POST', headers, body, redirect: 'manual', signal: request.signal });
    await reply.body?.cancel().catch(() => {});
    if (reply.ok) return undefined;
    const { status } = reply;
    const error = `HTTP ${status}${status >= 300 && status < 400 ? ', a redirect, which is not followed' : ''}`;
    return { error, status, retryAfter: retryAfterSeconds(reply.headers.get('retry-after'), Date.now()) };
  } catch (error) {
    return { error: request.signal.aborted ? `No answer within ${TIMEOUT_SECONDS} s` : whyNoConnection(error) };
  } finally {
    clearTimeout(timer);
  }
}

export function secondsToWait(failures: number, retryAfter = 0): number {
  return Math.max(Math.min(2 ** failures, MAX_BACKOFF_SECONDS), Math.min(retryAfter, MAX_RETRY_AFTER_SECONDS));
}

async function sendInOrder(hub: Hub, leased: WebhookRow, stop: AbortSignal): Promise<void> {
  const { db } = hub.store;
  let webhook = leased;
  for (;;) {
    // The feed's end is read first, so that an empty page proves that no event up to there is left to send.
    const head = await feedHead(db);
    const messages = await nextMessages(db, webhook);
    if (messages.length === 0) return releaseWebhook(db, webhook, head);
    for (const message of messages) {
      if (stop.aborted) return releaseWebhook(db, webhook);
      const failure = await post(webhook, message);
      if (failure) {
        const { error, status, retryAfter } = failure;
        const isGone = status === GONE;
        const line = { webhook: webhook.name, event: message.position, error };
        hub.log.warn(line, isGone ? 'webhook stopped' : 'webhook failed');
        return noteFailure(db, webhook, error, isGone ? 'stop' : secondsToWait(webhook.failures, retryAfter));
      }
      const current = await noteDelivery(db, webhook, message.position, LEASE_SECONDS);
      // The pause is spent under the lease, also after the last message, so that it binds every other hub too.
      if (webhook.spec.format === 'slack') await new Promise((resolve) => setTimeout(resolve, SLACK_PAUSE_MS));
      if (current?.revision !== webhook.revision) return releaseWebhook(db, webhook);
      webhook = current;
    }
  }
}

/**
 * Starts a sender for each webhook that is due, and waits for none of them. Once `stop` aborts they begin no further
 * request. A request under way is not cut short, since its receiver would otherwise get the event twice.
 */
export async function sendEvents(hub: Hub, stop: AbortSignal): Promise<void> {
  const { db } = hub.store;
  if (!(await hasWebhooks(db))) return;
  await recordSilences(hub);
  await publishEvents(hub);
  const due = await leaseWebhooks(db, await feedHead(db), newId(), LEASE_SECONDS);
  for (const webhook of due) hub.defer(sendInOrder(hub, webhook, stop));
}
