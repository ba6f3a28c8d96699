// What the hub signs for its agents: each bundle, and the notice that a cluster was deleted.

import type { Role } from '../../contract/index.ts';
import type { Signature } from '../../contract/protocol.ts';
import { signedText } from '../../domain/signing/keys.ts';
import { findDeletedAgents } from '../../store/access.ts';
import { type Action, may } from '../access/caller.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { batchedPerHub } from '../core/scheduling.ts';
import { hashToken } from '../core/secret.ts';

const ED25519 = 'Ed25519';

const base64 = (bytes: ArrayBuffer): string => Buffer.from(bytes).toString('base64');

function importKey(key: string): ReturnType<typeof crypto.subtle.importKey> {
  return crypto.subtle.importKey('pkcs8', Buffer.from(key, 'base64'), ED25519, true, ['sign']);
}

/**
 * A bundle is signed as it is served, so a new key covers every stored revision at once. Each key signs.
 * The notice of a deletion is signed in the same way.
 */
export async function signBundle<Content extends object>(
  bundle: Content,
  keys: readonly string[],
  now: Date,
): Promise<Content & { signature?: Signature }> {
  if (keys.length === 0) return bundle;
  const signedAt = now.toISOString();
  const text = Buffer.from(signedText(bundle, signedAt));
  const sign = async (key: string): Promise<string> =>
    base64(await crypto.subtle.sign(ED25519, await importKey(key), text));
  return { ...bundle, signature: { signedAt, values: await Promise.all(keys.map(sign)) } };
}

export async function verifyKeyOf(signingKey: string): Promise<string> {
  const { kty, crv, x } = await crypto.subtle.exportKey('jwk', await importKey(signingKey));
  const key = await crypto.subtle.importKey('jwk', { kty, crv, x }, ED25519, true, ['verify']);
  return base64(await crypto.subtle.exportKey('spki', key));
}

const ENROLLING_ROLES: readonly Role[] = ['enrolment', 'enrolled'];

const findDeleted = batchedPerHub(
  async (hub: Hub, hashes: readonly string[]) => {
    const found = new Map((await findDeletedAgents(hub.store.db, hashes)).map((row) => [row.hash, row]));
    return hashes.map((hash) => found.get(hash));
  },
  { maxSize: 1000, maxInFlight: 1 },
);

/**
 * Rethrows a failure to authenticate. If the token was that of a deleted cluster's agent, it adds the notice that tells
 * the agent to stop enforcing. The status stays 401, on which an agent tries its other tokens, and so takes up a new
 * enrolment.
 */
export async function explainRefusal(hub: Hub, action: Action, token: string, error: unknown): Promise<never> {
  const isUnknown = error instanceof HubError && error.code === 'unauthenticated';
  const isAgentsCall = ENROLLING_ROLES.some((role) => may({ role, cluster: null }, action));
  const deleted = isUnknown && isAgentsCall && (await findDeleted(hub, hashToken(token)));
  if (!deleted) throw error;
  const { cluster, uid, deletedAt } = deleted;
  const deletion = await signBundle({ cluster, uid, deletedAt }, hub.settings.signingKeys, new Date());
  throw new HubError('unauthenticated', `The token's cluster, ${cluster}, was deleted at ${deletedAt}`, { deletion });
}
