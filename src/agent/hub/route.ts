// The route to the hub: directly or through a proxy, and which CAs to trust. By default it follows the cluster's Proxy.
import { readFileSync } from 'node:fs';
import { Agent as PlainAgent } from 'node:http';
import { type RequestOptions, Agent as TlsAgent } from 'node:https';
import { checkServerIdentity, createSecureContext, type SecureContext } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { getProxyForUrl } from 'proxy-from-env';
import { CLUSTER_EGRESS } from '../../domain/cluster/refs.ts';
import { textAt } from '../../domain/json/value.ts';
import { bypassesProxy } from '../../proxy/no-proxy.ts';
import { FailureLog, messageOf } from '../diagnostics.ts';
import type { KubeClient } from '../kube/client.ts';
import type { AgentSettings } from '../settings.ts';

/** How the cluster's own components reach the outside. */
export interface Egress {
  httpsProxy?: string;
  noProxy?: string;
  /** The system's CAs and the admin's, as PEM. Absent where the admin has added none. */
  trustBundle?: string;
}

/** The trust bundle is some 200 KB, so it is read only this often while the connection works. */
const TRUST_REFRESH_MS = 3_600_000;

/** Returns a function that reads the cluster's Proxy. While the API server fails, it gives what it last read. */
export function followEgress(kube: KubeClient): (afresh: boolean) => Promise<Egress> {
  let egress: Egress = {};
  let known: { version: unknown; at: number } | undefined;
  const failures = new FailureLog();
  return async (afresh) => {
    try {
      const proxy = await kube.get(CLUSTER_EGRESS.proxy);
      const version = proxy?.metadata.resourceVersion;
      if (!afresh && known && known.version === version && Date.now() - known.at < TRUST_REFRESH_MS) return egress;
      egress = {
        ...egress,
        httpsProxy: textAt(proxy, 'status', 'httpsProxy'),
        noProxy: textAt(proxy, 'status', 'noProxy'),
      };
      const trust = textAt(proxy, 'spec', 'trustedCA', 'name') && (await kube.get(CLUSTER_EGRESS.trustBundle));
      egress = { ...egress, trustBundle: textAt(trust, 'data', 'ca-bundle.crt') };
      known = { version, at: Date.now() };
      failures.clear();
    } catch (error) {
      failures.warn(`Could not read the cluster's Proxy: ${messageOf(error)}`);
    }
    return egress;
  };
}

export interface HubRoute extends RequestOptions {
  agent: PlainAgent;
  secureContext?: SecureContext;
}

/** The agent's own HTTPS_PROXY and NO_PROXY come before the cluster's Proxy. */
function proxyFor(url: URL, { httpsProxy, noProxy }: Egress): string | undefined {
  const { env } = process;
  const bypassed = [noProxy, env.NO_PROXY, env.no_proxy].some((list) => bypassesProxy(url, list ?? ''));
  return getProxyForUrl(url.href) || (bypassed || env.HTTPS_PROXY ? undefined : httpsProxy);
}

/** Naming CAs turns off Node's own. The cluster's bundle has the public ones too, but not NODE_EXTRA_CA_CERTS. */
function clusterTrust({ trustBundle }: Egress): SecureContext | undefined {
  if (!trustBundle) return undefined;
  const extra = process.env.NODE_EXTRA_CA_CERTS;
  return createSecureContext({ ca: extra ? [trustBundle, readFileSync(extra)] : trustBundle });
}

export async function routeTo({ hubUrl, hubCa }: AgentSettings, egress: Egress, stop: AbortSignal): Promise<HubRoute> {
  const url = new URL(hubUrl);
  if (url.protocol === 'http:') return { agent: new PlainAgent({ keepAlive: true }) };
  const trust = clusterTrust(egress);
  const secureContext = hubCa ? createSecureContext({ ca: hubCa }) : trust;
  const proxy = proxyFor(url, egress);
  if (!proxy) return { agent: new TlsAgent({ keepAlive: true }), secureContext };
  // The parser's own error would carry the URL, which may hold a password.
  if (!URL.canParse(proxy)) throw new Error("the proxy's address is not a URL");
  const { HttpsProxyAgent } = await import('https-proxy-agent');
  const agent = new HttpsProxyAgent(proxy, { keepAlive: true, signal: stop, secureContext: trust });
  const connect = agent.connect.bind(agent);
  // `stop` fails every tunnel, also one that no request is listening to any more.
  agent.connect = async (request, options) => (await connect(request, options)).on('error', () => undefined);
  return {
    agent,
    secureContext,
    // Through a tunnel, a hub named by its address would be checked under the proxy's name.
    checkServerIdentity: (_, certificate) => checkServerIdentity(String(urlToHttpOptions(url).hostname), certificate),
  };
}
