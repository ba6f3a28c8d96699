import type { Bundle } from '../domain/protocol.ts';
import type { Served, ServedBundle } from '../store/polls.ts';
import { authenticate, type Caller, canReach, maySeeSecrets } from './caller.ts';
import { HubError, notFound } from './error.ts';
import type { HeldPolls } from './held-polls.ts';
import type { Hub } from './hub.ts';

/** A notification only makes delivery quicker. This finds what none announced, such as a write through a Worker. */
const RECHECK_SECONDS = 10;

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

export async function poll(hub: Hub, caller: Caller, { cluster, ifNoneMatch }: Poll): Promise<PollAnswer> {
  if (caller.cluster) {
    if (!caller.cluster.seenLately) hub.defer(hub.markSeen(cluster));
    const etag = etagOf(caller.cluster);
    if (ifNoneMatch?.includes(etag)) return { etag };
  }
  const served = await readServed(hub, caller, cluster);
  const { revision, digest, delivery, rendered } = served;
  const etag = etagOf(served);
  if (ifNoneMatch?.includes(etag)) return { etag };
  return { etag, bundle: { revision, digest, ...delivery, cloudConf: rendered.cloudConf, objects: rendered.objects } };
}

/** Checks the token anew at each look, so that a revocation ends the poll. */
export async function holdPoll(
  hub: Hub,
  held: HeldPolls,
  { hash }: Caller,
  request: Poll,
  { seconds, hungUp }: { seconds: number; hungUp: AbortSignal },
): Promise<PollAnswer> {
  const deadline = Date.now() + seconds * 1000;
  for (;;) {
    // Watch before reading, or a change between the two would wake nobody.
    const watch = held.watch(request.cluster);
    hungUp.onabort = watch.wake;
    try {
      const answer = await poll(hub, await authenticate(hub, hash), request);
      if (answer.bundle || held.draining || hungUp.aborted || Date.now() >= deadline) return answer;
      // On a whole second, so that the rechecks of many polls share a query.
      await watch.until(Math.min(deadline, (Math.floor(Date.now() / 1000) + RECHECK_SECONDS) * 1000));
    } finally {
      watch.end();
    }
  }
}
