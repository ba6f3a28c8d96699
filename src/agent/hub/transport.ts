import { Agent as PlainAgent } from 'node:http';
import { Agent as TlsAgent } from 'node:https';
import { getProxyForUrl } from 'proxy-from-env';
import { valueAt } from '../../domain/json.ts';
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from '../../domain/protocol.ts';
import { open, type Reply, readReply, StatusError } from '../http.ts';
import { messageOf } from '../log.ts';
import { shorten } from '../problem.ts';
import type { Settings } from '../settings.ts';

export interface HubCall {
  method: 'GET' | 'POST' | 'PUT';
  /** Below this cluster's URL. */
  path: string;
  body?: unknown;
  etag?: string;
  /** How long the hub may hold the answer back. */
  waitSeconds?: number;
}

/** Rejects with a StatusError for any answer but a success or 304. */
export type Transport = (token: string, call: HubCall) => Promise<Reply>;

const TIMEOUT_MS = 15_000;

async function agentFor({ hubUrl }: Settings, stop: AbortSignal): Promise<PlainAgent> {
  if (!/^https:/i.test(hubUrl)) return new PlainAgent({ keepAlive: true });
  const proxy = getProxyForUrl(hubUrl);
  if (!proxy) return new TlsAgent({ keepAlive: true });
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  return new HttpsProxyAgent(proxy, { keepAlive: true, signal: stop });
}

export async function hubTransport(settings: Settings, stop: AbortSignal): Promise<Transport> {
  const agent = await agentFor(settings, stop);
  const base = `${settings.hubUrl}/v1/clusters/${encodeURIComponent(settings.cluster)}`;
  return async (token, { method, path, body, etag, waitSeconds = 0 }) => {
    const headers = {
      authorization: `Bearer ${token}`,
      'user-agent': 'fleetconf-agent',
      [PROTOCOL_HEADER]: PROTOCOL_VERSION,
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(etag && { 'if-none-match': etag }),
    };
    const url = `${base}/${path}${waitSeconds ? `?wait=${waitSeconds}` : ''}`;
    const timeoutMs = waitSeconds * 1000 + TIMEOUT_MS;
    const reply = await open(url, { method, headers, body, agent, ca: settings.hubCa, timeoutMs, signal: stop })
      .then(readReply)
      .catch((error: unknown) => {
        throw new Error(`The hub at ${settings.hubUrl} cannot be reached: ${messageOf(error)}`);
      });
    if (reply.status < 300 || reply.status === 304) return reply;
    const detail = valueAt(reply.body, ['detail']);
    const cause = typeof detail === 'string' ? `: ${shorten(detail)}` : '';
    throw new StatusError(`The hub answered ${method} ${path} with ${reply.status}${cause}`, reply);
  };
}
