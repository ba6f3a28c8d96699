import type { Bundle } from '../domain/protocol.ts';
import type { Served, ServedBundle } from '../store/polls.ts';
import { type Caller, canReach, maySeeSecrets } from './caller.ts';
import { HubError, notFound } from './error.ts';
import type { Hub } from './hub.ts';

export interface Poll {
  cluster: string;
  ifNoneMatch: string | undefined;
}

export interface PollAnswer {
  etag: string;
  /** Absent where the caller has it already. */
  bundle?: Bundle;
}

/** With the digest, since a hub restored from a backup may give a revision number a second time. */
function etagOf({ revision, digest }: Served): string {
  return `"${revision}-${digest.slice(0, 16)}"`;
}

export async function readServed(hub: Hub, caller: Caller, cluster: string): Promise<ServedBundle> {
  const served = await hub.findBundle(cluster);
  if (!served || !canReach(caller, served.labels)) throw notFound('cluster', cluster);
  // A redacted copy would do harm if a script applied it.
  if (served.holdsSecrets && !maySeeSecrets(caller)) {
    throw new HubError(
      'forbidden',
      "This cluster's cloud config holds credentials. A viewer can read its revisions, redacted",
    );
  }
  return served;
}

/** An agent's own is read along with its token, and asking for it counts as contact. */
export async function currentEtag(hub: Hub, caller: Caller, cluster: string): Promise<string> {
  if (!caller.cluster) return etagOf(await readServed(hub, caller, cluster));
  if (!caller.cluster.seenLately) hub.defer(hub.markSeen(cluster));
  return etagOf(caller.cluster);
}

export async function poll(hub: Hub, caller: Caller, { cluster, ifNoneMatch }: Poll): Promise<PollAnswer> {
  const known = caller.cluster && (await currentEtag(hub, caller, cluster));
  if (known && ifNoneMatch?.includes(known)) return { etag: known };
  const served = await readServed(hub, caller, cluster);
  const { revision, digest, delivery, rendered } = served;
  const etag = etagOf(served);
  if (ifNoneMatch?.includes(etag)) return { etag };
  return { etag, bundle: { revision, digest, ...delivery, cloudConf: rendered.cloudConf, objects: rendered.objects } };
}
