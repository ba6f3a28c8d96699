// Signs people in to the web page by OpenID Connect's code flow with PKCE. This file is loaded with the first sign-in.
import * as oidc from 'openid-client';
import { scopeOf } from '../../domain/model/issuers.ts';
import { boundCaller } from '../access/caller.ts';
import { providerAt, TIMEOUT_SECONDS, verifyJwt } from '../access/jwt.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { findIssuer } from './issuers.ts';
import { openIssuerSession } from './sessions.ts';

/** What the browser keeps while it is away at the issuer. */
export type Attempt = Record<'issuer' | 'state' | 'nonce' | 'verifier', string>;

async function clientOf(hub: Hub, name: string): Promise<{ client: oidc.Configuration; scope: string }> {
  const issuer = await findIssuer(hub.store.db, name);
  if (!issuer?.clientId) throw notFound('issuer for people named', name);
  const { metadata } = await providerAt(issuer.url).published(hub);
  const client = new oidc.Configuration(metadata, issuer.clientId, issuer.clientSecret);
  client.timeout = TIMEOUT_SECONDS;
  if (issuer.url.startsWith('http:')) oidc.allowInsecureRequests(client);
  return { client, scope: scopeOf(issuer) };
}

export async function beginSignOn(hub: Hub, issuer: string, callback: string): Promise<{ url: URL; attempt: Attempt }> {
  const { client, scope } = await clientOf(hub, issuer);
  const [state, nonce, verifier] = [oidc.randomState(), oidc.randomNonce(), oidc.randomPKCECodeVerifier()];
  const url = oidc.buildAuthorizationUrl(client, {
    ...{ scope, state, nonce, redirect_uri: callback },
    code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
    code_challenge_method: 'S256',
  });
  return { url, attempt: { issuer, state, nonce, verifier } };
}

/** Trades the code in the callback's URL for a session. */
export async function finishSignOn(hub: Hub, attempt: Attempt, callback: URL): Promise<string> {
  const { client } = await clientOf(hub, attempt.issuer);
  const checks = { expectedState: attempt.state, expectedNonce: attempt.nonce, pkceCodeVerifier: attempt.verifier };
  const tokens = await oidc.authorizationCodeGrant(client, callback, checks).catch(({ error, code, name }) => {
    // Only a code is shown: the rest of the error may hold the tokens, or text from the URL.
    const cause = [error, code, name].find((each) => typeof each === 'string' && /^\w{1,60}$/.test(each));
    throw new HubError('unauthenticated', `Signing in through ${attempt.issuer} failed (${cause})`);
  });
  const jwt = await verifyJwt(hub, tokens.id_token ?? '');
  const issuers = jwt.issuers.filter(({ name }) => name === attempt.issuer);
  const { principal, role } = boundCaller({ ...jwt, issuers }, '');
  hub.log.info({ principal, role }, 'signed in');
  return openIssuerSession(hub, attempt.issuer, jwt.claims);
}
