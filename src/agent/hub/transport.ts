import { Agent as PlainAgent } from 'node:http';
import { type RequestOptions, Agent as TlsAgent } from 'node:https';
import { checkServerIdentity } from 'node:tls';
import { type Url, urlToHttpOptions } from 'node:url';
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

async function routeTo({ hubUrl, hubCa: ca }: Settings, stop: AbortSignal): Promise<RequestOptions> {
  const url = new URL(hubUrl);
  if (url.protocol === 'http:') return { agent: new PlainAgent({ keepAlive: true }) };
  // Given text, the library would parse it in a way that makes newer Nodes print a warning.
  const proxy = getProxyForUrl(url as unknown as Url);
  if (!proxy) return { agent: new TlsAgent({ keepAlive: true }), ca };
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  const agent = new HttpsProxyAgent(proxy, { keepAlive: true, signal: stop });
  const connect = agent.connect.bind(agent);
  // `stop` fails every tunnel, also one that no request is listening to any more.
  agent.connect = async (request, options) => (await connect(request, options)).on('error', () => undefined);
  return {
    agent,
    ca,
    // Through a tunnel, a hub named by its address would be checked under the proxy's name.
    checkServerIdentity: (_, certificate) => checkServerIdentity(String(urlToHttpOptions(url).hostname), certificate),
  };
}

export async function hubTransport(settings: Settings, stop: AbortSignal): Promise<Transport> {
  const route = await routeTo(settings, stop);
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
    const reply = await open(url, { ...route, method, headers, body, timeoutMs, signal: stop })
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
