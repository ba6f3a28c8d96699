import type { Labels } from '../domain/document.ts';
import { implies, matches, parseSelector, type Selector } from '../domain/fleet/selector.ts';
import type { Role } from '../domain/resources.ts';
import type { Credential } from '../store/polls.ts';
import { HubError } from './error.ts';
import type { Hub } from './hub.ts';
import { hashToken } from './secret.ts';

export interface Caller extends Omit<Credential, 'id' | 'selector'> {
  /** Null for FLEETCONF_ADMIN_TOKEN, which is not stored. */
  id: string | null;
  hash: string;
  /** Empty for a token that reaches the whole fleet. */
  scope: Selector;
  requestId: string | null;
}

/** Asks the database every time, so that a revocation holds from the next request on. */
export async function authenticate(hub: Hub, hash: string): Promise<Caller> {
  // The admin token is looked up too, so that a database that is away fails every request here, and quickly.
  const found = await hub.findCredential(hash);
  if (hash === hub.settings.adminTokenHash) {
    return { id: null, name: 'admin', role: 'admin', expiresAt: null, cluster: null, hash, scope: [], requestId: null };
  }
  if (!found) throw new HubError('unauthenticated', 'The token is unknown, expired or revoked');
  const { id, name, role, expiresAt, cluster, selector } = found;
  return { id, name, role, expiresAt, cluster, hash, scope: parseSelector(selector), requestId: null };
}

/** Counts the request against the token's rate limit first, which spares the database a flood. */
export function admit(hub: Hub, token: string): Promise<Caller> {
  const hash = hashToken(token);
  if (hub.rateLimiter.admits(hash, hub.settings.rateLimit)) return authenticate(hub, hash);
  throw new HubError('rate-limited', `A token may make ${hub.settings.rateLimit} requests a second. Slow down`);
}

export function requireRole(caller: Caller, roles: readonly Role[], what: string): void {
  if (roles.includes(caller.role)) return;
  throw new HubError('forbidden', `${what} takes a token of role ${roles.join(' or ')}; this one is ${caller.role}`);
}

export function canReach(caller: Caller, labels: Labels | null | undefined): boolean {
  return caller.scope.length === 0 || (labels !== null && labels !== undefined && matches(caller.scope, labels));
}

/** Whether these selectors can never match a cluster outside the caller's. */
export function coversSelectors(caller: Caller, selectors: readonly (string | null)[]): boolean {
  return caller.scope.length === 0 || selectors.every((text) => implies(parseSelector(text), caller.scope));
}

export function maySeeSecrets(caller: Caller): boolean {
  return caller.role !== 'viewer';
}
