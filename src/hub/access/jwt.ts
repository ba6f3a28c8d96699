// Verifies a JWT against the keys that its issuer publishes. Those keys and the issuer's endpoints are public, and are
// all that sign-on caches. This file is loaded with the first JWT, so that a hub without issuers starts no slower.
import {
  createLocalJWKSet,
  decodeJwt,
  errors,
  type JSONWebKeySet,
  type JWTPayload,
  type JWTVerifyGetKey,
  jwtVerify,
} from 'jose';
import type { ServerMetadata } from 'openid-client';
import { isPrivateChannel } from '../../domain/install/hub-url.ts';
import { bareUrl, identityClaimOf, issuersAt, type StoredIssuer } from '../../domain/model/issuers.ts';
import { listIssuers } from '../../store/access.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';

export const TIMEOUT_SECONDS = 5;
/** A key that the issuer has withdrawn is trusted this much longer. */
const FRESH_MS = 5 * 60_000;
/** While the issuer is down, its last keys serve this long. */
const USABLE_MS = 60 * 60_000;
/** Anyone can send a JWT with an unknown key, and each would otherwise cost the issuer a request. */
const REFETCH = { times: 3, withinMs: 30_000 };

interface Published {
  metadata: ServerMetadata;
  keyFor: JWTVerifyGetKey;
  fetchedAt: number;
}

type Host = Pick<Hub, 'log' | 'defer'>;

async function fetchJson<Reply>(url: string): Promise<Reply> {
  const reply = await fetch(url, { redirect: 'manual', signal: AbortSignal.timeout(TIMEOUT_SECONDS * 1000) });
  const text = await reply.text();
  if (reply.status !== 200) throw new Error(`${url} answered with HTTP ${reply.status}`);
  return JSON.parse(text);
}

async function fetchPublished(url: string): Promise<Published> {
  const metadata = await fetchJson<ServerMetadata>(`${url}/.well-known/openid-configuration`);
  if (bareUrl(String(metadata.issuer)) !== url) throw new Error(`It calls itself ${metadata.issuer}`);
  const { jwks_uri = '' } = metadata;
  if (!isPrivateChannel(jwks_uri) || (url.startsWith('https:') && !jwks_uri.startsWith('https:'))) {
    throw new Error('Its jwks_uri is not https');
  }
  return { metadata, keyFor: createLocalJWKSet(await fetchJson<JSONWebKeySet>(jwks_uri)), fetchedAt: Date.now() };
}

/** Caches what one issuer publishes. */
export class Provider {
  #published: Published | undefined;
  #fetching: Promise<void> | undefined;
  #attempts: number[] = [];
  #isDown = false;

  constructor(readonly url: string) {}

  async published(hub: Host): Promise<Published> {
    if (this.#age() > FRESH_MS) await this.#refetch(hub);
    if (this.#published && this.#age() <= USABLE_MS) return this.#published;
    throw this.#unavailable();
  }

  /** Fetches the keys again, for a JWT that no known key verifies, as after a rotation. */
  async publishedAnew(hub: Host): Promise<Published> {
    await this.#refetch(hub);
    if (this.#published && !this.#isDown) return this.#published;
    throw this.#unavailable();
  }

  #age(): number {
    return Date.now() - (this.#published?.fetchedAt ?? 0);
  }

  #unavailable(): HubError {
    return new HubError('unavailable', `The keys of ${this.url} cannot be fetched. The hub's log has the cause`);
  }

  async #refetch(hub: Host): Promise<void> {
    this.#attempts = this.#attempts.filter((at) => at > Date.now() - REFETCH.withinMs);
    if (!this.#fetching && this.#attempts.length < REFETCH.times) {
      this.#attempts.push(Date.now());
      this.#fetching = this.#fetch(hub);
      // Other requests wait for this fetch, so on Workers it must outlive the request that began it.
      hub.defer(this.#fetching);
    }
    await this.#fetching;
  }

  async #fetch(hub: Host): Promise<void> {
    try {
      this.#published = await fetchPublished(this.url);
      this.#isDown = false;
    } catch (error) {
      this.#isDown = true;
      const { message, cause } = error as Error & { cause?: { code?: string } };
      hub.log.warn(
        { issuer: this.url, cause: cause?.code ?? message.slice(0, 300) },
        "an issuer's keys cannot be fetched",
      );
    } finally {
      this.#fetching = undefined;
    }
  }
}

const providers = new Map<string, Provider>();

/** Call this only with the URL of a stored issuer, never with a URL that a JWT names. */
export function providerAt(issuerUrl: string): Provider {
  const url = bareUrl(issuerUrl);
  const provider = providers.get(url) ?? new Provider(url);
  providers.set(url, provider);
  return provider;
}

/** Leaves out `none`, and the HMAC algorithms, with which a public key could be passed off as a shared secret. */
const ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
  'Ed25519',
];
/** An issuer whose clock is ahead makes JWTs that are not valid yet. Expiry has no such allowance. */
const EARLY_SECONDS = 60;

export type Claims = JWTPayload & { iss: string; sub: string; exp: number };

export interface VerifiedJwt {
  claims: Claims;
  /** The stored issuers whose audience the JWT names. Several may share a URL. */
  issuers: StoredIssuer[];
  identityClaim: string | undefined;
}

function refusal(cause: string): HubError {
  return new HubError('unauthenticated', `The JWT ${cause}`);
}

/** Words the refusal anew, since the library's message may quote the token. */
function refusalFor(error: unknown): HubError {
  if (error instanceof HubError) return error;
  if (error instanceof errors.JOSEAlgNotAllowed) return refusal('is not signed with RSA, ECDSA or EdDSA');
  if (error instanceof errors.JWTClaimValidationFailed) return refusal(`has no valid ${error.claim} claim`);
  return refusal(isByAnotherKey(error) ? 'is not signed by a key of its issuer' : 'is malformed');
}

function isByAnotherKey(error: unknown): boolean {
  return error instanceof errors.JWKSNoMatchingKey || error instanceof errors.JWSSignatureVerificationFailed;
}

async function checkSignature(hub: Hub, jwt: string, issuerUrl: string): Promise<void> {
  const provider = providerAt(issuerUrl);
  const check = (keyFor: JWTVerifyGetKey) =>
    jwtVerify(jwt, keyFor, { algorithms: ALGORITHMS, clockTolerance: EARLY_SECONDS });
  try {
    await check(async (...token) => (await provider.published(hub)).keyFor(...token));
  } catch (error) {
    if (!isByAnotherKey(error)) throw error;
    await check((await provider.publishedAnew(hub)).keyFor);
  }
}

export async function verifyJwt(hub: Hub, jwt: string): Promise<VerifiedJwt> {
  const stored = await listIssuers(hub.store.db);
  try {
    const claims = decodeJwt(jwt);
    const { iss, sub, aud = [], exp } = claims;
    const atUrl = typeof iss === 'string' ? issuersAt(stored, iss) : [];
    if (atUrl.length === 0) throw refusal('is of an issuer that this hub does not trust');
    const issuers = atUrl.filter(({ audience, clientId = audience, deviceClientId = audience }) =>
      [aud].flat().some((each) => [audience, clientId, deviceClientId].includes(each)),
    );
    if (!issuers[0]) throw refusal('is meant for another audience');
    if (typeof sub !== 'string' || !/^\P{Cc}{1,1000}$/u.test(sub)) throw refusal('has no valid sub claim');
    if (typeof exp !== 'number' || Number.isNaN(new Date(exp * 1000).getTime()))
      throw refusal('has no valid exp claim');
    if (exp * 1000 <= Date.now()) throw refusal('has expired');
    await checkSignature(hub, jwt, issuers[0].url);
    return { claims: claims as Claims, issuers, identityClaim: identityClaimOf(atUrl) };
  } catch (error) {
    throw refusalFor(error);
  }
}
