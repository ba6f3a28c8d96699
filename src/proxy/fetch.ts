// Sends this process's `fetch` through the proxy that the environment names. The Node hub and the CLI make all their
// requests with `fetch`, also those inside libraries. The agent does not use `fetch`, and picks its own proxy.
import type { Dispatcher } from 'undici';
import { PROXY_FAILED } from '../contract/constants.ts';
import { type ProxySettings, proxyFor, readProxySettings } from './settings.ts';

async function setDispatcher(settings: ProxySettings): Promise<void> {
  const { Agent, EnvHttpProxyAgent, setGlobalDispatcher } = await import('undici');
  const direct = new Agent();
  // undici's own reading of NO_PROXY knows no address ranges, and would send loopback to the proxy.
  class Routing extends EnvHttpProxyAgent {
    override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
      const isProxied = proxyFor(new URL(String(options.origin)), settings);
      return isProxied ? super.dispatch(options, handler) : direct.dispatch(options, handler);
    }
  }
  const [httpProxy, httpsProxy] = [settings.http?.href ?? '', settings.https?.href ?? ''];
  // Plain HTTP is forwarded and not tunnelled, since proxies commonly allow CONNECT only to port 443.
  setGlobalDispatcher(new Routing({ httpProxy, httpsProxy, noProxy: '', proxyTunnel: false }));
}

/** Gives only a status or a code, since a message may quote a URL whose path is a credential. */
function reasonOf(error: unknown): string {
  const { cause, code, message, name } = error as Error & { code?: unknown };
  if (cause instanceof Error) return reasonOf(cause);
  const status = /^Proxy [\w ]+ \((\d{3})\)/.exec(message)?.[1];
  if (status) return `it answered with HTTP ${status}`;
  if (name === 'TimeoutError') return 'no answer in time';
  if (typeof code !== 'string') return name;
  return /CERT|SIGNATURE/.test(code)
    ? `${code}: a certificate is not trusted; name its CA in NODE_EXTRA_CA_CERTS`
    : code;
}

/** By itself `fetch` says only "fetch failed", and its callers would blame the server that they asked for. */
function nameProxyInFailures(settings: ProxySettings): void {
  const send = fetch;
  globalThis.fetch = (input, init) =>
    send(input, init).catch((error: Error) => {
      const url = typeof input === 'object' && 'url' in input ? input.url : String(input);
      const proxy = URL.canParse(url) && proxyFor(new URL(url), settings);
      if (!proxy || error.name === 'AbortError') throw error;
      const message = `No connection through the proxy at ${proxy.host} (${reasonOf(error)})`;
      throw Object.assign(new TypeError(message), { code: PROXY_FAILED });
    });
}

/** Without a proxy it changes nothing, and undici is not loaded. */
export async function fetchThroughProxy(): Promise<void> {
  const settings = readProxySettings(process.env);
  if (!settings.http && !settings.https) return;
  await setDispatcher(settings);
  nameProxyInFailures(settings);
}
