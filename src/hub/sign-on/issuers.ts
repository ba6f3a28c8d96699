// An issuer is an OpenID Connect provider whose JWTs the hub takes as tokens. Its bindings give roles by claims.
import type { Issuer, Page, SignOn, Whoami } from '../../contract/index.ts';
import type { Precondition } from '../../domain/changes/change.ts';
import { type JsonObject, omit, sameJson } from '../../domain/json/value.ts';
import { bareUrl, type IssuerSpec, issuersAt, type StoredIssuer } from '../../domain/model/issuers.ts';
import { deleteIssuer, listIssuers, lockIssuers, saveIssuer } from '../../store/access.ts';
import { insertAudit } from '../../store/audit.ts';
import type { Db } from '../../store/store.ts';
import { authorise, authoriseForFleet, type Caller } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { checkPrecondition } from '../changes/request.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { byName, type PageRequest, readPage } from '../core/page.ts';

/** Each request with a JWT reads all the issuers. */
const MAX_ISSUERS = 100;

interface IssuerWrite extends Precondition {
  name: string;
  caller: Caller;
  dryRun?: boolean;
}

export async function findIssuer(db: Db, name: string): Promise<StoredIssuer | undefined> {
  return (await listIssuers(db)).find((issuer) => issuer.name === name);
}

function withoutSecrets({ clientSecret, deviceClientPublicSecret, ...issuer }: StoredIssuer): Issuer {
  return {
    ...issuer,
    ...(clientSecret && { hasClientSecret: true }),
    ...(deviceClientPublicSecret && { hasDeviceClientPublicSecret: true }),
  };
}

export async function getIssuers(hub: Hub, caller: Caller, { limit, cursor = '' }: PageRequest): Promise<Page<Issuer>> {
  authoriseForFleet(caller, 'listIssuers');
  const rest = (await listIssuers(hub.store.db)).filter(({ name }) => name > cursor);
  return readPage(limit, async (size) => rest.slice(0, size).map(withoutSecrets), byName);
}

export async function getIssuer(hub: Hub, caller: Caller, name: string): Promise<Issuer> {
  authoriseForFleet(caller, 'getIssuer');
  const issuer = await findIssuer(hub.store.db, name);
  if (!issuer) throw notFound('issuer', name);
  return withoutSecrets(issuer);
}

/** Makes no request to the provider, so an issuer can be changed while its provider is down. */
export async function putIssuer(
  hub: Hub,
  { caller, name, dryRun, ...precondition }: IssuerWrite,
  spec: IssuerSpec,
): Promise<{ created: boolean; issuer: Issuer }> {
  authoriseForFleet(caller, 'putIssuer');
  return hub.store.transaction(async (tx) => {
    await lockIssuers(tx);
    const stored = await listIssuers(tx);
    const before = stored.find((each) => each.name === name);
    checkPrecondition(precondition, before?.revision);
    const wanted = { name, revision: before?.revision ?? 0, ...withKeptSecrets(spec, before) };
    if (before && sameJson(before, wanted)) return { created: false, issuer: withoutSecrets(before) };
    checkAgainstOthers(wanted, stored);
    const after = { ...wanted, revision: wanted.revision + 1 };
    const issuer = withoutSecrets(after);
    if (dryRun) return { created: false, issuer };
    await saveIssuer(tx, after);
    const more = { revision: issuer.revision, detail: omit(issuer as JsonObject, ['name', 'revision']) };
    await insertAudit(tx, [auditEvent(caller, 'issuer.put', name, more)]);
    return { created: !before, issuer };
  });
}

export async function removeIssuer(hub: Hub, { caller, name, dryRun, ...precondition }: IssuerWrite): Promise<void> {
  authoriseForFleet(caller, 'deleteIssuer');
  return hub.store.transaction(async (tx) => {
    await lockIssuers(tx);
    const before = await findIssuer(tx, name);
    if (!before) throw notFound('issuer', name);
    checkPrecondition(precondition, before.revision);
    if (dryRun) return;
    await deleteIssuer(tx, name);
    await insertAudit(tx, [auditEvent(caller, 'issuer.delete', name, { detail: { url: before.url } })]);
  });
}

/**
 * Lists where people can sign in. This is public: a sign-in shows the same in the browser's address bar, and a device
 * client is a public OAuth client even if its provider gives it a secret.
 */
export async function getSignOn(hub: Hub): Promise<SignOn> {
  const issuers = (await listIssuers(hub.store.db)).flatMap(
    ({ name, url, clientId, deviceClientId, deviceClientPublicSecret, scopes }) =>
      clientId ? [{ name, url, clientId, deviceClientId, deviceClientPublicSecret, scopes }] : [],
  );
  return { issuers };
}

export async function whoami(caller: Caller): Promise<Whoami> {
  authorise(caller, 'whoami');
  const { name, principal, role, expiresAt } = caller;
  return { name, principal, role, expiresAt: expiresAt?.toISOString() ?? null };
}

/**
 * No reply holds a secret, so an issuer that is read and written back keeps its own. A new URL or client drops them,
 * or an admin could learn a secret by having it sent to a server of their own.
 */
function withKeptSecrets(spec: IssuerSpec, before: IssuerSpec | undefined): IssuerSpec {
  const ofSame = (client: 'clientId' | 'deviceClientId'): IssuerSpec | undefined =>
    before && bareUrl(before.url) === bareUrl(spec.url) && before[client] === spec[client] ? before : undefined;
  const {
    clientSecret = ofSame('clientId')?.clientSecret,
    deviceClientPublicSecret = ofSame('deviceClientId')?.deviceClientPublicSecret,
    ...rest
  } = spec;
  return {
    ...rest,
    ...(clientSecret && { clientSecret }),
    ...(deviceClientPublicSecret && { deviceClientPublicSecret }),
  };
}

function checkAgainstOthers(issuer: StoredIssuer, stored: readonly StoredIssuer[]): void {
  const others = stored.filter(({ name }) => name !== issuer.name);
  if (others.length === stored.length && stored.length >= MAX_ISSUERS) {
    throw new HubError('conflict', `A hub holds at most ${MAX_ISSUERS} issuers. Delete one first`);
  }
  const rival = issuersAt(others, issuer.url).find(
    ({ identityClaim }) => identityClaim && issuer.identityClaim && identityClaim !== issuer.identityClaim,
  );
  if (rival) {
    throw new HubError(
      'conflict',
      `Issuer ${rival.name} has the same URL, and its identityClaim ${rival.identityClaim} holds for both. Remove it there first`,
    );
  }
  const published = new Set([issuer, ...others].map((each) => each.deviceClientPublicSecret));
  if ([issuer, ...stored].some(({ clientSecret }) => clientSecret && published.has(clientSecret))) {
    throw new HubError(
      'conflict',
      'Anyone can read a deviceClientPublicSecret, so it must not be a clientSecret. Give the CLI a client of its own',
    );
  }
}
