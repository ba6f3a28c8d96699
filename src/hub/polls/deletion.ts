// Tells the agent of a deleted cluster to stop enforcing. The status stays 401, on which an agent tries its other
// tokens, so that a new enrolment is taken up by agents of every release.
import type { Role } from '../../contract/index.ts';
import { findDeletedAgents } from '../../store/tokens.ts';
import { type Action, may } from '../access/actions.ts';
import { batchedPerHub } from '../core/batch.ts';
import { HubError } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { hashToken } from '../core/secret.ts';
import { signBundle } from './signer.ts';

const ENROLLING_ROLES: readonly Role[] = ['enrolment', 'enrolled'];

const findDeleted = batchedPerHub(
  async (hub: Hub, hashes: readonly string[]) => {
    const found = new Map((await findDeletedAgents(hub.store.db, hashes)).map((row) => [row.hash, row]));
    return hashes.map((hash) => found.get(hash));
  },
  { maxSize: 1000, maxInFlight: 1 },
);

/** Throws a failure to authenticate again, with the notice of a deletion where that is why an agent's call failed. */
export async function explainRefusal(hub: Hub, action: Action, token: string, error: unknown): Promise<never> {
  const isUnknown = error instanceof HubError && error.code === 'unauthenticated';
  const isAgentsCall = ENROLLING_ROLES.some((role) => may({ role, cluster: null }, action));
  const deleted = isUnknown && isAgentsCall && (await findDeleted(hub, hashToken(token)));
  if (!deleted) throw error;
  const { cluster, uid, deletedAt } = deleted;
  const deletion = await signBundle({ cluster, uid, deletedAt }, hub.settings.signingKeys, new Date());
  throw new HubError('unauthenticated', `The token's cluster, ${cluster}, was deleted at ${deletedAt}`, { deletion });
}
