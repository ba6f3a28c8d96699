// The CLI's side of OpenID Connect: signing in by the device flow, and renewing and revoking the tokens.

import * as oidc from 'openid-client';
import type { SignOn } from '../client/index.ts';
import { isPrivateChannel } from '../domain/install/hub-url.ts';
import { isObject } from '../domain/json/value.ts';
import { bareUrl, scopeOf } from '../domain/model/issuers.ts';
import { CliError, EXIT } from './errors.ts';
import { note } from './terminal.ts';

interface Client {
  issuerUrl: string;
  clientId: string;
  clientSecret?: string;
}

export interface Login extends Client {
  idToken: string;
  /** When to renew the ID token, in milliseconds by this machine's clock. */
  renewAt: number;
  refreshToken?: string;
}

const RENEW_AHEAD_SECONDS = 30;
const LONGEST_CAUSE = 500;

/** Rewrites Google's `verification_url` and Okta's errors to the standard's names, which the library requires. */
const fetchAsStandard: oidc.CustomFetch = async (url, options) => {
  const reply = await fetch(url, options as RequestInit);
  const body: unknown = await reply
    .clone()
    .json()
    .catch(() => undefined);
  if (!isObject(body)) return reply;
  if (!reply.ok && body.errorCode) {
    return Response.json({ error: body.errorCode, error_description: body.errorSummary }, { status: reply.status });
  }
  if (!reply.ok || !body.verification_url) return reply;
  return Response.json({ verification_uri: body.verification_url, ...body });
};

async function discover({ issuerUrl, clientId, clientSecret }: Client): Promise<oidc.Configuration> {
  if (!isPrivateChannel(issuerUrl)) throw new CliError(`The issuer ${issuerUrl} does not use https`, EXIT.token);
  const execute = issuerUrl.startsWith('http:') ? [oidc.allowInsecureRequests] : [];
  const url = new URL(`${bareUrl(issuerUrl)}/.well-known/openid-configuration`);
  return oidc.discovery(url, clientId, clientSecret, undefined, { execute, [oidc.customFetch]: fetchAsStandard });
}

function loginOf(
  earlier: Client & Partial<Login>,
  tokens: oidc.TokenEndpointResponse & oidc.TokenEndpointResponseHelpers,
): Login {
  const [idToken, claims] = [tokens.id_token, tokens.claims()];
  if (!idToken || !claims) throw new Error('it gave no ID token');
  const seconds = claims.exp - claims.iat;
  const renewAt = Date.now() + Math.max(seconds / 2, seconds - RENEW_AHEAD_SECONDS) * 1000;
  return { ...earlier, idToken, renewAt, refreshToken: tokens.refresh_token ?? earlier.refreshToken };
}

/** The library keeps the useful detail, such as the claim that failed, in `cause`. */
function messageOf({ message, cause }: Error): string {
  if (cause instanceof Response) return `${message}: HTTP ${cause.status}`;
  return cause instanceof Error ? `${message}: ${cause.message}` : message;
}

/** Returns the provider's error as one short line, without the credentials that some providers quote back. */
function causeOf(failure: unknown, { clientSecret, refreshToken }: Partial<Login>): string {
  const { error, error_description } =
    failure instanceof oidc.WWWAuthenticateChallengeError
      ? (failure.cause[0]?.parameters ?? {})
      : (failure as Partial<oidc.ResponseBodyError>);
  let cause = [error ?? messageOf(failure as Error), error_description].filter(Boolean).join(': ');
  for (const secret of [clientSecret, refreshToken]) if (secret) cause = cause.replaceAll(secret, '[hidden]');
  return cause.replace(/\s+/g, ' ').slice(0, LONGEST_CAUSE).toWellFormed();
}

/** Runs a request to the issuer, and turns a failure into a CliError that says `what` the issuer did not do. */
async function asking<Result>(client: Client, what: string, work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (failure) {
    if (failure instanceof CliError) throw failure;
    const cause = causeOf(failure, client);
    throw new CliError(`${client.issuerUrl} did not ${what} (${cause}); run \`fleetconf login\` again`, EXIT.token);
  }
}

/**
 * PKCE is no part of the standard device flow, and discovery does not say who takes it there. So it is sent only to a
 * provider that refuses a request without it, as Keycloak does. `proof` is what each poll must then carry.
 */
async function beginDeviceFlow(
  config: oidc.Configuration,
  scope: string,
): Promise<{ device: oidc.DeviceAuthorizationResponse; proof?: Record<string, string> }> {
  try {
    return { device: await oidc.initiateDeviceAuthorization(config, { scope }) };
  } catch (failure) {
    if (!(failure instanceof oidc.ResponseBodyError && failure.error === 'invalid_request')) throw failure;
  }
  const verifier = oidc.randomPKCECodeVerifier();
  const challenge = { code_challenge: await oidc.calculatePKCECodeChallenge(verifier), code_challenge_method: 'S256' };
  const device = await oidc.initiateDeviceAuthorization(config, { scope, ...challenge });
  return { device, proof: { code_verifier: verifier } };
}

export function signInByDevice(issuer: SignOn['issuers'][number]): Promise<Login> {
  const client = {
    issuerUrl: issuer.url,
    clientId: issuer.deviceClientId ?? issuer.clientId,
    clientSecret: issuer.deviceClientPublicSecret,
  };
  return asking(client, 'sign you in', async () => {
    const config = await discover(client);
    const { device_authorization_endpoint, scopes_supported } = config.serverMetadata();
    if (!device_authorization_endpoint) throw new CliError(`${issuer.url} does not offer the device flow`, EXIT.token);
    const offline = scopes_supported?.includes('offline_access') === false ? [] : ['offline_access'];
    const { device, proof } = await beginDeviceFlow(config, scopeOf(issuer, ...offline));
    note(
      `Open ${device.verification_uri_complete ?? device.verification_uri} and confirm the code ${device.user_code}`,
    );
    return loginOf(client, await oidc.pollDeviceAuthorizationGrant(config, device, proof));
  });
}

export function renew(login: Login): Promise<Login> {
  return asking(login, 'renew your sign-in', async () => {
    if (!login.refreshToken) throw new Error('it gave no refresh token');
    return loginOf(login, await oidc.refreshTokenGrant(await discover(login), login.refreshToken));
  });
}

export async function revoke(login: Login): Promise<void> {
  if (login.refreshToken) await oidc.tokenRevocation(await discover(login), login.refreshToken);
}
