import type { Labels } from '../domain/document.ts';
import { implies, matches, parseSelector, type Selector } from '../domain/fleet/selector.ts';
import type { Role } from '../domain/resources.ts';
import type { Credential } from '../store/polls.ts';
import { HubError } from './error.ts';
import type { Hub } from './hub.ts';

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

/** `ifMatch` is the header's value; `revision` is undefined where the resource does not exist. */
export function checkPrecondition(ifMatch: string | undefined, revision: number | undefined): void {
  if (ifMatch === undefined) return;
  const tags = ifMatch.split(',').map((tag) => tag.trim().replace(/^(?:W\/)?"(.*)"$/, '$1'));
  if (revision !== undefined && (tags.includes('*') || tags.includes(String(revision)))) return;
  const actual = revision === undefined ? 'it does not exist' : `it is at revision ${revision}`;
  throw new HubError('precondition-failed', `If-Match does not hold: ${actual}. Read it again and redo the change`);
}
