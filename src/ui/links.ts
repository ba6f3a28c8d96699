export const HOME = '/ui';
export const SIGN_IN = '/ui/sign-in';
export const SIGN_ON = '/ui/sign-on';
export const CALLBACK = '/ui/callback';
export const SIGN_OUT = '/ui/sign-out';
export const ROLLOUTS = '/ui/rollouts';
export const CALENDAR = '/ui/calendar';
export const DISRUPTIONS = '/ui/calendar/record';
export const PLANS = '/ui/plans';
export const PROFILES = '/ui/profiles';
export const POLICIES = '/ui/policies';
export const UPGRADE = '/ui/upgrade';
export const AUDIT = '/ui/audit';
export const ADDRESSES = '/ui/addresses';
export const ASSETS = '/ui/assets';
export const DOCS = '/docs';

export type LinkQuery = Record<string, string | number | null | undefined>;

export function withQuery(path: string, query: LinkQuery): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? '') !== '');
  const search = new URLSearchParams(given.map(([key, value]): [string, string] => [key, String(value)]));
  return search.size > 0 ? `${path}?${search}` : path;
}

/** A cluster's pages carry the query of the fleet's page in the parameter `list`, so that they can link back to it. */
export function filterIn(list: string | undefined): Record<string, string> {
  return Object.fromEntries(new URLSearchParams(list));
}

export function clusterLink(name: string, tab = '', query: LinkQuery = {}): string {
  return withQuery(`${HOME}/clusters/${name}${tab && `/${tab}`}`, query);
}

export function rolloutLink(id: string, query: LinkQuery = {}): string {
  return withQuery(`${ROLLOUTS}/${id}`, query);
}

export function planLink(id: string): string {
  return `${PLANS}/${id}`;
}

export function profileLink(name: string, query: LinkQuery = {}): string {
  return withQuery(`${PROFILES}/${name}`, query);
}

export function policyLink(name: string): string {
  return `${POLICIES}/${name}`;
}

export function domainLink(domain: string, query: LinkQuery = {}): string {
  return withQuery(`${ADDRESSES}/${domain}`, query);
}

/** Where to go after signing in. Only a page of this UI is accepted, so that no link can redirect elsewhere. */
export function localPage(wanted: unknown): string {
  return typeof wanted === 'string' && /^\/ui(?:(?:\/[\w-][\w.-]*)*)(?:\?[!-~]*)?$/.test(wanted) ? wanted : HOME;
}
