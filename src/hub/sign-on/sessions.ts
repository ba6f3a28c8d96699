// A session is a random secret that stands for a token or an ID token.
// Any hub can serve it, and only its hash is stored.
import { USER_ROLES } from '../../contract/index.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import { identityClaimOf, issuersAt } from '../../domain/model/issuers.ts';
import { deleteSession, findSession, insertSession, listIssuers, type Session } from '../../store/access.ts';
import { admit, authenticate, boundCaller, type Caller, countAgainstLimit } from '../access/caller.ts';
import type { Claims } from '../access/jwt.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { hashToken, newToken } from '../core/secret.ts';

export const SESSION_SECONDS = 12 * 3600;

/** XORs a token's hash with a key made from the session's secret. Masking twice gives the hash back. */
function mask(tokenHash: string, secret: string): string {
  const masked = BigInt(`0x${tokenHash}`) ^ BigInt(`0x${hashToken(`mask ${secret}`)}`);
  return masked.toString(16).padStart(tokenHash.length, '0');
}

async function open(hub: Hub, secret: string, behind: Partial<Session>): Promise<string> {
  const expiresAt = new Date(Date.now() + SESSION_SECONDS * 1000).toISOString();
  await insertSession(hub.store.db, { ...behind, hash: hashToken(secret), expiresAt });
  return secret;
}

export async function openTokenSession(hub: Hub, token: string): Promise<string> {
  const { role, hash, id, principal } = await admit(hub, token);
  if (!USER_ROLES.some((each) => each === role)) {
    throw new HubError('unauthenticated', "That is an agent's token. Use one of role viewer, editor or admin");
  }
  // A session would outlast the JWT.
  if (id === principal) throw new HubError('unauthenticated', 'That is a JWT. Sign in through its issuer instead');
  const secret = newToken('');
  return open(hub, secret, { maskedToken: mask(hash, secret) });
}

export function openIssuerSession(hub: Hub, issuer: string, claims: Claims): Promise<string> {
  return open(hub, newToken(''), { issuer, claims: claims as JsonObject });
}

async function callerBehind(hub: Hub, secret: string, session: Session): Promise<Caller> {
  if (session.maskedToken) {
    const tokenHash = mask(session.maskedToken, secret);
    countAgainstLimit(hub, tokenHash);
    return authenticate(hub, tokenHash);
  }
  const claims = session.claims as Claims;
  const atUrl = issuersAt(await listIssuers(hub.store.db), claims.iss);
  const issuers = atUrl.filter(
    ({ name, clientId }) => name === session.issuer && [claims.aud].flat().includes(clientId),
  );
  const caller = boundCaller({ issuers, claims, identityClaim: identityClaimOf(atUrl) }, session.hash);
  return { ...caller, expiresAt: new Date(session.expiresAt) };
}

/** Undefined once the session has ended: by time, by signing out, or because its token or binding is gone. */
export async function resumeSession(hub: Hub, secret: string): Promise<Caller | undefined> {
  const hash = hashToken(secret);
  countAgainstLimit(hub, hash);
  const session = await findSession(hub.store.db, hash);
  try {
    return session && (await callerBehind(hub, secret, session));
  } catch (error) {
    if (!(error instanceof HubError && ['unauthenticated', 'forbidden'].includes(error.code))) throw error;
    await closeSession(hub, secret);
    return undefined;
  }
}

export function closeSession(hub: Hub, secret: string): Promise<void> {
  return deleteSession(hub.store.db, hashToken(secret));
}
