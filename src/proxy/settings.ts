// Reads HTTPS_PROXY, HTTP_PROXY and NO_PROXY as Go programs do, so that what works for `oc` works here too.
import { bypassesProxy } from './no-proxy.ts';

/** The variables that this file reads, with their meanings for the manual. Lower-case names work too. */
export const PROXY_VARIABLES = {
  HTTPS_PROXY:
    'The proxy for issuers and webhooks with an `https` URL, as `[http[s]://][user:password@]host:port` with the password percent-encoded.',
  HTTP_PROXY: 'The proxy for those with an `http` URL, in the same form.',
  NO_PROXY: 'What to dial directly besides loopback, as in `example.com,.svc,10.0.0.0/8,idp.corp:8443`, or `*`.',
};

export interface ProxySettings {
  http: URL | undefined;
  https: URL | undefined;
  noProxy: string;
}

type Environment = Record<string, string | undefined>;

const LOOPBACK = 'localhost,127.0.0.0/8,::1';

function isUsable({ protocol, username, password, pathname, search, hash }: URL): boolean {
  // A password with a bare / or # ends the host early, and its first part would then be shown as the proxy's port.
  if (!/^https?:$/.test(protocol) || `${pathname}${search}${hash}`.includes('@')) return false;
  try {
    decodeURIComponent(`${username}:${password}`);
    return true;
  } catch {
    return false;
  }
}

/** The error names the variable and never its value, which may hold a password. */
function readProxy(env: Environment, upperCase: keyof typeof PROXY_VARIABLES): URL | undefined {
  const name = env[upperCase] ? upperCase : upperCase.toLowerCase();
  const given = env[name]?.trim();
  if (!given) return undefined;
  const text = /^\w+:\/\//.test(given) ? given : `http://${given}`;
  if (URL.canParse(text) && isUsable(new URL(text))) return new URL(text);
  throw new Error(
    `${name} must be like http://proxy.example.com:3128, with any password percent-encoded. SOCKS is not supported`,
  );
}

export function readProxySettings(env: Environment): ProxySettings {
  const noProxy = [LOOPBACK, env.NO_PROXY, env.no_proxy].join(',');
  return { http: readProxy(env, 'HTTP_PROXY'), https: readProxy(env, 'HTTPS_PROXY'), noProxy };
}

/** Undefined for a URL that is dialled directly. */
export function proxyFor(url: URL, { http, https, noProxy }: ProxySettings): URL | undefined {
  if (bypassesProxy(url, noProxy)) return undefined;
  return url.protocol === 'https:' ? https : http;
}
