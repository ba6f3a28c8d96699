import { randomBytes } from 'node:crypto';
import { RECEIPT_HEADER } from '../../contract/protocol.ts';
import { sameJson, valueAt } from '../../domain/json/value.ts';
import { messageOf, shorten } from '../diagnostics.ts';
import { type HttpReply, open, readReply, StatusError } from '../http.ts';
import type { KubeClient } from '../kube/client.ts';
import type { AgentSettings } from '../settings.ts';
import { type Egress, followEgress, type HubRoute, routeTo } from './route.ts';

export interface HubCall {
  method: 'GET' | 'POST' | 'PUT';
  /** The path below `/v1/clusters/NAME`. */
  path: string;
  body?: unknown;
  etag?: string;
  /** The receipt of the last report. */
  receipt?: string;
  /** How long the hub may hold the answer back. */
  waitSeconds?: number;
  /** Lets the hub hold the poll as a WebSocket. */
  upgrade?: boolean;
}

/** Rejects with a StatusError for any answer but a success or 304. */
export type Transport = (token: string, call: HubCall) => Promise<HttpReply>;

/** Gives why the hub cannot be reached, or undefined if anything at its address answers, with any status. */
export type Probe = () => Promise<string | undefined>;

const TIMEOUT_MS = 15_000;
const PROBE_TIMEOUT_MS = 10_000;

function upgradeHeaders(): Record<string, string> {
  const key = randomBytes(16).toString('base64');
  return { connection: 'Upgrade', upgrade: 'websocket', 'sec-websocket-version': '13', 'sec-websocket-key': key };
}

export function connectHub(
  settings: AgentSettings,
  kube: KubeClient,
  stop: AbortSignal,
): { transport: Transport; probe: Probe } {
  const follows = settings.clusterProxy && /^https:/i.test(settings.hubUrl);
  const readEgress = follows ? followEgress(kube) : async (): Promise<Egress> => ({});
  const base = `${settings.hubUrl}/v1/clusters/${encodeURIComponent(settings.cluster)}`;
  let kept: { egress: Egress; route: HubRoute } | undefined;
  let failed = false;

  async function currentRoute(): Promise<HubRoute> {
    const egress = await readEgress(failed);
    failed = false;
    if (!kept || !sameJson(kept.egress, egress)) kept = { egress, route: await routeTo(settings, egress, stop) };
    return kept.route;
  }

  const transport: Transport = async (token, { method, path, body, etag, receipt, upgrade, waitSeconds = 0 }) => {
    const headers = {
      authorization: `Bearer ${token}`,
      'user-agent': 'fleetconf-agent',
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...(etag && { 'if-none-match': etag }),
      ...(receipt && { [RECEIPT_HEADER]: receipt }),
      ...(upgrade && upgradeHeaders()),
    };
    const url = `${base}/${path}${waitSeconds ? `?wait=${waitSeconds}` : ''}`;
    const timeoutMs = waitSeconds * 1000 + TIMEOUT_MS;
    const reply = await currentRoute()
      .then((route) => open(url, { ...route, method, headers, body, timeoutMs, signal: stop }))
      .then(readReply)
      .catch((error: unknown) => {
        failed = true;
        throw new Error(`The hub at ${settings.hubUrl} cannot be reached: ${messageOf(error)}`);
      });
    if (reply.status < 300 || reply.status === 304) return reply;
    const detail = valueAt(reply.body, ['detail']);
    const cause = typeof detail === 'string' ? `: ${shorten(detail)}` : '';
    throw new StatusError(`The hub answered ${method} ${path} with ${reply.status}${cause}`, reply);
  };

  // A probe opens a new connection, since an open one can outlive a change that blocks all new ones.
  const probe: Probe = async () => {
    let route: HubRoute | undefined;
    try {
      route = await routeTo(settings, await readEgress(true), stop);
      const call = { ...route, headers: { 'user-agent': 'fleetconf-agent' }, timeoutMs: PROBE_TIMEOUT_MS };
      (await open(`${settings.hubUrl}/healthz`, call)).destroy();
      return undefined;
    } catch (error) {
      return messageOf(error);
    } finally {
      route?.agent.destroy();
    }
  };

  return { transport, probe };
}
