// URLs as Go's net/url parses them. kube-apiserver uses it, and it accepts and refuses other texts than the URL class.
import { isAddress } from '../addresses/cidr.ts';

interface GoUrl {
  scheme: string;
  /** The host with its port. */
  host: string;
  path: string;
}

const CONTROL_CHARACTER = /[^ -~\u0080-\uffff]/;
const BROKEN_ESCAPE = /%(?![\da-f]{2})/i;
const NOT_IN_USER = /[^\w.:~!$&'()*+,;=%@-]/;
const NOT_IN_HOST = /[^\w.~!$&'()*+,;=:[\]<>"%\u0080-\uffff-]/;
const ESCAPED_ASCII = /%(?!25)[0-7]/;
const PORT = /^(?::\d*)?$/;

function isZone(zone: string): boolean {
  const decoded = zone.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  const malformed = BROKEN_ESCAPE.test(zone) || NOT_IN_HOST.test(zone) || /%[89a-f]/i.test(zone);
  return zone !== '' && !malformed && !NOT_IN_HOST.test(decoded.replaceAll(' ', ''));
}

function isBracketedHost(host: string): boolean {
  const [open, close] = [host.lastIndexOf('['), host.lastIndexOf(']')];
  if (close < open || !PORT.test(host.slice(close + 1))) return false;
  const [address = '', ...zone] = host.slice(open + 1, close).split('%25');
  return address.includes(':') && isAddress(address) && (zone.length === 0 || isZone(zone.join('%25')));
}

function isAuthority(authority: string): boolean {
  const hostStart = authority.lastIndexOf('@') + 1;
  const [user, host] = [authority.slice(0, hostStart), authority.slice(hostStart)];
  if (NOT_IN_USER.test(user) || BROKEN_ESCAPE.test(user)) return false;
  if (host.includes('[')) return isBracketedHost(host);
  if (host.includes(':') && !PORT.test(host.slice(host.lastIndexOf(':')))) return false;
  return !NOT_IN_HOST.test(host) && !BROKEN_ESCAPE.test(host) && !ESCAPED_ASCII.test(host);
}

function parse(text: string, asRequest: boolean): GoUrl | undefined {
  if (CONTROL_CHARACTER.test(text)) return undefined;
  if (text === '*') return { scheme: '', host: '', path: text };
  const [, written = '', rest = ''] = /^(?:([a-z][a-z\d+.-]*):)?([^?]*)/i.exec(text) ?? [];
  const scheme = written.toLowerCase();
  if (!rest.startsWith('/')) return scheme ? { scheme, host: '', path: '' } : undefined;
  const hasAuthority = rest.startsWith('//') && (scheme !== '' || (!asRequest && !rest.startsWith('///')));
  const [, authority = '', path = rest] = (hasAuthority && /^\/\/([^/]*)(.*)/s.exec(rest)) || [];
  const host = authority.slice(authority.lastIndexOf('@') + 1);
  return isAuthority(authority) && !BROKEN_ESCAPE.test(path) ? { scheme, host, path } : undefined;
}

export const hostnameOf = (host: string): string => host.replace(/^\[|\]?(?::\d*)?$/g, '');
export const portOf = (host: string): string => /:(\d*)$/.exec(host)?.[1] ?? '';

/** Go's `ParseRequestURI`. */
export function requestUri(text: string): GoUrl | undefined {
  return parse(text, true);
}

/** CEL's `isURL`, and the format `uri`: an absolute URL or an absolute path. */
export function isRequestUri(text: string): boolean {
  return requestUri(text) !== undefined;
}

/** CEL's `url`, which reads the text a second time to split off a fragment. */
export function celUrl(text: string): GoUrl | undefined {
  const [beforeFragment = ''] = text.split('#', 1);
  const readable = isRequestUri(text) && !BROKEN_ESCAPE.test(text.slice(beforeFragment.length));
  return readable ? parse(beforeFragment, false) : undefined;
}
