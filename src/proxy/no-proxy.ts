// Stands apart from settings.ts, since the agent's bundle takes only this.
import { BlockList, isIP } from 'node:net';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function rangeContains(entry: string, address: string): boolean {
  const [network = '', prefix] = entry.split('/');
  const bits = isIP(network) === 6 ? 128 : 32;
  if (!isIP(network) || !(Number(prefix ?? bits) <= bits)) return false;
  const range = new BlockList();
  range.addSubnet(network, Number(prefix ?? bits), familyOf(network));
  return range.check(address, familyOf(address));
}

/** Whether a `noProxy` list covers the URL. `.example.com` covers the subdomains, and `example.com` also itself. */
export function bypassesProxy({ hostname, port, protocol }: URL, noProxy: string): boolean {
  const host = hostname.replace(/^\[|\]$/g, '');
  const dialledPort = port || (protocol === 'http:' ? 80 : 443);
  const entries = noProxy.toLowerCase().split(/[\s,]+/);
  return entries.filter(Boolean).some((written) => {
    const entry = written.replace(new RegExp(`^([^:]+):${dialledPort}$`), '$1');
    if (entry === '*') return true;
    if (isIP(host)) return /^[^/]+(?:\/\d+)?$/.test(entry) && rangeContains(entry, host);
    return host === entry || host.endsWith(`.${entry.replace(/^\*?\./, '')}`);
  });
}
