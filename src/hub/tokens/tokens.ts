import type { IssuedToken, Page, Role, Token } from '../../contract/index.ts';
import { TOKEN_PREFIX } from '../../contract/protocol.ts';
import type { Identity } from '../../domain/model/policies.ts';
import type { Author } from '../../domain/model/provenance.ts';
import { claimFirstAdminToken, deleteToken, insertToken, listTokens, type StoredToken } from '../../store/access.ts';
import { insertAudit } from '../../store/audit.ts';
import { lockClusters } from '../../store/cluster-rows.ts';
import { EVERY_CLUSTER } from '../../store/polls.ts';
import type { Db } from '../../store/store.ts';
import { authorise, type Caller, canReach, coversSelectors } from '../access/caller.ts';
import { lineageOf } from '../access/identity.ts';
import { auditEvent, HUB_AUTHOR } from '../audit/audit.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';
import { hashToken, newId, newToken } from '../core/secret.ts';
import { announce } from '../polls/poll.ts';

interface NewToken {
  name?: string;
  role: Role;
  selector?: string;
  cluster?: string;
  expiresAt?: string;
  expiresInSeconds?: number;
}

function expiryOf({ expiresAt, expiresInSeconds }: NewToken): string | null {
  const time = Math.min(
    expiresAt ? Date.parse(expiresAt) : Infinity,
    Date.now() + (expiresInSeconds ?? Infinity) * 1000,
  );
  return time === Infinity ? null : new Date(time).toISOString();
}

async function issue(tx: Db, author: Author | (Author & Identity), request: NewToken): Promise<IssuedToken> {
  const { role, cluster } = request;
  const id = newId();
  const secret = newToken(role === 'enrolment' ? TOKEN_PREFIX.enrolment : TOKEN_PREFIX.static);
  const token = await insertToken(tx, {
    id,
    hash: hashToken(secret),
    name: request.name ?? (cluster ? `agent of ${cluster}` : `${role}-${id.slice(0, 6)}`),
    role,
    selector: request.selector?.trim() || null,
    cluster,
    madeBy: 'principal' in author ? lineageOf(author) : [],
    expiresAt: expiryOf(request),
  });
  const detail = {
    name: token.name,
    role,
    selector: token.selector,
    cluster: token.cluster,
    expiresAt: token.expiresAt,
  };
  await insertAudit(tx, [auditEvent(author, 'token.create', id, { detail })]);
  return { ...token, token: secret };
}

/** A token can make none that reaches further or lasts longer than itself. */
export async function createToken(hub: Hub, caller: Caller, request: NewToken): Promise<IssuedToken> {
  authorise(caller, 'createToken');
  if (!coversSelectors(caller, [request.selector ?? null])) {
    throw new HubError('forbidden', "The new token's selector must include this token's selector");
  }
  return hub.store.transaction(async (tx) => {
    const token = await issue(tx, caller, request);
    if (caller.expiresAt && (!token.expiresAt || new Date(token.expiresAt) > caller.expiresAt)) {
      throw new HubError(
        'forbidden',
        `The new token must expire by ${caller.expiresAt.toISOString()}, as this one does`,
      );
    }
    return token;
  });
}

export async function createClusterToken(
  hub: Hub,
  caller: Caller,
  request: NewToken & { role: 'agent' | 'enrolment'; cluster: string },
): Promise<IssuedToken> {
  authorise(caller, request.role === 'agent' ? 'createAgentToken' : 'createAgentManifest');
  return hub.store.transaction(async (tx) => {
    const [row] = await lockClusters(tx, [request.cluster]);
    if (!row || !canReach(caller, row.labels)) throw notFound('cluster', request.cluster);
    return issue(tx, caller, request);
  });
}

/** Makes an admin token for a hub that was given none. It does so once for a database, and later returns undefined. */
export function createFirstAdminToken(hub: Hub): Promise<string | undefined> {
  return hub.store.transaction(async (tx) => {
    if (!(await claimFirstAdminToken(tx))) return undefined;
    return (await issue(tx, HUB_AUTHOR, { name: 'admin', role: 'admin' })).token;
  });
}

function isWithinReach(caller: Caller, { token, labels }: StoredToken): boolean {
  return token.cluster ? canReach(caller, labels) : coversSelectors(caller, [token.selector]);
}

export async function getTokens(
  hub: Hub,
  caller: Caller,
  query: PageRequest & { cluster?: string },
): Promise<Page<Token>> {
  authorise(caller, 'listTokens');
  const { items, next } = await readPage(
    query.limit,
    (limit) => listTokens(hub.store.db, { cluster: query.cluster, after: query.cursor, limit }),
    ({ token }) => token.id,
  );
  return { items: items.filter((stored) => isWithinReach(caller, stored)).map(({ token }) => token), next };
}

export async function revokeToken(hub: Hub, caller: Caller, id: string): Promise<void> {
  authorise(caller, 'revokeToken');
  return hub.store.transaction(async (tx) => {
    const [stored] = await listTokens(tx, { id, limit: 1 });
    if (!stored || !isWithinReach(caller, stored)) throw notFound('token', id);
    const { name, cluster } = stored.token;
    await deleteToken(tx, id);
    await insertAudit(tx, [auditEvent(caller, 'token.revoke', id, { detail: { name, cluster } })]);
    await announce(hub, tx, [cluster ?? EVERY_CLUSTER]);
  });
}
