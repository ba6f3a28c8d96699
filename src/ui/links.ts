export const HOME = '/ui';
export const SIGN_IN = '/ui/sign-in';
export const SIGN_OUT = '/ui/sign-out';
export const ROLLOUTS = '/ui/rollouts';
export const ADDRESSES = '/ui/addresses';
export const DOCS = '/docs';

export type Query = Record<string, string | number | null | undefined>;

export function withQuery(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? '') !== '');
  const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));
  return search.size > 0 ? `${path}?${search}` : path;
}

export function clusterLink(name: string, tab = '', query: Query = {}): string {
  return withQuery(`${HOME}/clusters/${name}${tab && `/${tab}`}`, query);
}

export function rolloutLink(id: string, query: Query = {}): string {
  return withQuery(`${ROLLOUTS}/${id}`, query);
}

export function domainLink(domain: string, query: Query = {}): string {
  return withQuery(`${ADDRESSES}/${domain}`, query);
}

/** Where to go after signing in. Nothing but a page of this UI is followed. */
export function localPage(wanted: unknown): string {
  return typeof wanted === 'string' && /^\/ui(?:(?:\/[\w-][\w.-]*)*)(?:\?[!-~]*)?$/.test(wanted) ? wanted : HOME;
}
