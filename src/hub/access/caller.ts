// Finds out who is calling, and what they may do. A caller is a token or a verified JWT. Its role decides which actions
// it may take, and its scope, a label selector, decides which clusters it reaches. An agent reaches only its own
// cluster. Every use case calls `authorise` first, and the API also calls it before it reads a request.

import type { Role } from '../../contract/index.ts';
import { OPERATIONS, type OperationId } from '../../contract/operations/index.ts';
import { ADMINS, AGENTS, EDITORS } from '../../contract/operations/operation.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import { implies, matches, parseSelector, type Selector } from '../../domain/cluster/selector.ts';
import { valueAt } from '../../domain/json/value.ts';
import { type Binding, bindingFor } from '../../domain/model/issuers.ts';
import type { Identity } from '../../domain/model/policies.ts';
import type { Provenance } from '../../domain/model/provenance.ts';
import { type Catalog, selectorOf, specsInUse } from '../../domain/profiles/catalog.ts';
import { holdsCredential } from '../../domain/profiles/compose.ts';
import type { ValidToken } from '../../store/polls.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { hashToken } from '../core/secret.ts';
import { ADMIN_TOKEN_PRINCIPAL, jwtIdentity, tokenPrincipal } from './identity.ts';
import type { Claims, VerifiedJwt } from './jwt.ts';

export interface Caller extends Omit<ValidToken, 'id' | 'selector'>, Identity {
  /** Null for FLEETCONF_ADMIN_TOKEN, which is not stored. For a JWT, its principal. */
  id: string | null;
  hash: string;
  /** The token's *selector*, as messages and comments call it. Empty for a token that reaches the whole fleet. */
  scope: Selector;
  requestId: string | null;
  /** Set while the caller applies a plan. */
  provenance?: Provenance;
  /** An admin's reason for passing approvals and freezes with this request. */
  breakGlass?: string;
  /** Goes into the audit events of this request. */
  reason?: string;
  commit?: string;
}

const ADMIN: Omit<Caller, 'hash' | 'requestId'> = {
  id: null,
  name: 'admin',
  role: 'admin',
  principal: ADMIN_TOKEN_PRINCIPAL,
  madeBy: [],
  expiresAt: null,
  cluster: null,
  scope: [],
};

export function isJwt(token: string): boolean {
  return token.startsWith('eyJ') && token.split('.').length === 3;
}

/** Makes a caller of verified claims, with the role and scope of the binding that they match. */
export function boundCaller({ issuers, claims, identityClaim }: VerifiedJwt, hash: string): Caller {
  const shown = [claims.email, claims.preferred_username].find(
    (each) => typeof each === 'string' && /^\P{Cc}{1,200}$/u.test(each),
  );
  const name = String(shown ?? claims.sub);
  const bindings = issuers.flatMap((issuer) => issuer.bindings);
  const binding = bindingFor(bindings, claims);
  if (!binding) {
    throw new HubError('forbidden', `No binding of the issuer gives ${name} a role. ${whyUnbound(bindings, claims)}`);
  }
  const identity = jwtIdentity(claims, identityClaim);
  const [scope, expiresAt] = [parseSelector(binding.selector ?? null), new Date(claims.exp * 1000)];
  const { role } = binding;
  return { ...identity, id: identity.principal, name, role, expiresAt, cluster: null, hash, scope, requestId: null };
}

/** Asks the database every time, so that a revocation holds from the next request on. Only a JWT needs `token`. */
export async function authenticate(hub: Hub, hash: string, token = ''): Promise<Caller> {
  // The admin token is looked up too, so that a database that is away fails every request here, and quickly.
  const found = await hub.findToken(hash);
  if (hash === hub.settings.adminTokenHash) {
    return { hash, requestId: null, ...ADMIN };
  }
  if (!found && isJwt(token)) {
    return boundCaller(await (await import('./jwt.ts')).verifyJwt(hub, token), hash);
  }
  if (!found) throw new HubError('unauthenticated', 'The token is unknown, expired or revoked');
  const { id, name, role, expiresAt, cluster, selector, madeBy } = found;
  const [principal, scope] = [tokenPrincipal(id), parseSelector(selector)];
  return { id, name, role, principal, madeBy, expiresAt, cluster, hash, scope, requestId: null };
}

export function countAgainstLimit(hub: Hub, hash: string): void {
  if (hub.rateLimiter.admits(hash, hub.settings.rateLimit)) return;
  throw new HubError('rate-limited', `A token may make ${hub.settings.rateLimit} requests a second. Slow down`);
}

/** Counts the request against the token's rate limit first, which spares the database a flood. */
export function admit(hub: Hub, token: string): Promise<Caller> {
  const hash = hashToken(token);
  countAgainstLimit(hub, hash);
  return authenticate(hub, hash, token);
}

/** Looks for the causes that are common at real providers. */
function likelyCause(bindings: readonly Binding[], claims: Claims): string | undefined {
  const isBound = (name: string): boolean => bindings.some((binding) => name in binding.claims);
  const isMissing = (name: string): boolean => isBound(name) && claims[name] === undefined;
  if (isMissing('groups') && (claims.hasgroups || valueAt(claims, ['_claim_names', 'groups']))) {
    return 'The provider left groups out, as Entra does for someone in more than 200 groups. Bind roles instead';
  }
  const list = ['groups', 'roles'].find(isMissing);
  if (list)
    return `It lacks ${list}: either the person has none, or the provider must be set to put them in the ID token`;
  if (isMissing('email_verified')) return 'It lacks email_verified, which Entra never sends. Bind roles or oid instead';
  if (isBound('email') && String(claims.email_verified) === 'false') return 'The provider has not verified its email';
  return undefined;
}

/** Explains why a JWT matches no binding. It names no claim's value, since anyone whom the issuer knows can read it. */
function whyUnbound(bindings: readonly Binding[], claims: Claims): string {
  const known = `The JWT has the claims ${Object.keys(claims).sort().join(', ')}`;
  const cause = likelyCause(bindings, claims);
  return cause ? `${known}. ${cause}` : known;
}

const ROLES_FOR_OPERATIONS = Object.fromEntries(Object.entries(OPERATIONS).map(([id, { roles }]) => [id, roles]));

/** An action is an operation of the API, or one of four privileges that several operations ask for. */
export const ROLES_FOR = {
  ...(ROLES_FOR_OPERATIONS as Record<OperationId, readonly Role[]>),
  seeSecrets: [...EDITORS, ...AGENTS],
  force: ADMINS,
  breakGlass: ADMINS,
  rollBackNow: ADMINS,
};

export type Action = keyof typeof ROLES_FOR;

export function may({ role }: Pick<Caller, 'role' | 'cluster'>, action: Action): boolean {
  return ROLES_FOR[action].includes(role);
}

/** Throws unless the caller may take the action. An agent may take it only on its own `cluster`. */
export function authorise(caller: Caller, action: Action, cluster?: string): void {
  if (!may(caller, action)) {
    const roles = ROLES_FOR[action].join(' or ');
    throw new HubError('forbidden', `${action} takes a token of role ${roles}; this one is ${caller.role}`);
  }
  if (caller.cluster && caller.cluster.name !== cluster) {
    throw new HubError('forbidden', `This token is for the cluster ${caller.cluster.name} alone`);
  }
}

/** Also demands a token without a selector, for what affects every cluster, such as an issuer or a webhook. */
export function authoriseForFleet(caller: Caller, action: Action): void {
  authorise(caller, action);
  if (caller.scope.length > 0) throw new HubError('forbidden', `${action} takes a token without a selector`);
}

export function canReach(caller: Caller, labels: Labels | null | undefined): boolean {
  return caller.scope.length === 0 || (labels !== null && labels !== undefined && matches(caller.scope, labels));
}

/** Whether these selectors can never match a cluster outside the caller's. */
export function coversSelectors(caller: Caller, selectors: readonly (string | null)[]): boolean {
  return caller.scope.length === 0 || selectors.every((text) => implies(parseSelector(text), caller.scope));
}

export function maySeeSecrets(caller: Caller): boolean {
  return may(caller, 'seeSecrets');
}

/**
 * Throws if a token with a selector gives a cluster labels that attract a credential from a profile that the token may
 * not read. A profile that already selects the cluster, or all of the token's clusters, was aimed there on purpose.
 */
export function authoriseLabels(caller: Caller, catalog: Catalog, before: Labels | undefined, after: Labels): void {
  if (caller.scope.length === 0) return;
  for (const profile of catalog) {
    const specs = specsInUse(profile);
    const selectors = specs.map(({ selector }) => selector);
    if (coversSelectors(caller, selectors)) continue;
    for (const spec of specs) {
      const selector = selectorOf(spec);
      const joins = matches(selector, after) && !(before && matches(selector, before));
      if (!joins || implies(caller.scope, selector) || !holdsCredential(spec.config)) continue;
      const detail = "These labels select a profile that holds a credential and lies outside this token's selector";
      throw new HubError('forbidden', `${detail}. Have someone who may read that profile set them`);
    }
  }
}
