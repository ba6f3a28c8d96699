import type { Bundle } from '../../contract/protocol.ts';
import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { holdsSecrets, redactRevision } from '../../domain/evaluation/redact.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { Rendered } from '../../domain/model/verdict.ts';
import type { Served, ServedBundle } from '../../store/polls.ts';
import { findRevisions } from '../../store/revisions.ts';
import { authorise } from '../access/actions.ts';
import { type Caller, canReach, maySeeSecrets } from '../access/caller.ts';
import { HubError, notFound } from '../core/error.ts';
import { listsTag } from '../core/etag.ts';
import type { Hub } from '../core/hub.ts';
import { checkFirstPoll } from './lost-bundle.ts';
import { signBundle } from './signer.ts';

export interface Poll {
  cluster: string;
  ifNoneMatch: string | undefined;
}

export interface PollAnswer {
  etag: string;
  /** Absent where the caller has it already. */
  bundle?: Bundle;
}

/** A number alone is given a second time after a restore, or to a cluster that was deleted and made again. */
function etagOf({ revision, tag }: Served): string {
  return `"${revision}-${tag}"`;
}

export function hasBundle(ifNoneMatch: string | undefined, etag: string): boolean {
  return ifNoneMatch === etag || listsTag(ifNoneMatch, etag.slice(1, -1));
}

/** Whether to ask for a whole report. An agent that shows no receipt is about to send one anyway. */
export function wantsReport({ cluster }: Caller, receipt: string | undefined): boolean {
  return Boolean(receipt && cluster && receipt !== cluster.receipt);
}

type Reading = (rendered: Rendered) => unknown;
const BUNDLE: Reading = ({ objects, cloudConf }) => [objects, cloudConf];
const CLOUD_CONF: Reading = ({ cloudConf }) => cloudConf;

async function showsSecrets(hub: Hub, { name, revision }: ServedBundle, read: Reading): Promise<boolean> {
  const [row] = await findRevisions(hub.store.db, [{ cluster: name, revision }]);
  if (!row) return true;
  const whole = renderedDocumentOf(row);
  return holdsSecrets(whole.document) && !sameJson(read(whole.rendered), read(redactRevision(whole, true).rendered));
}

async function readServed(hub: Hub, caller: Caller, cluster: string, read = BUNDLE): Promise<ServedBundle> {
  const served = await hub.findBundle(cluster);
  if (!served || !canReach(caller, served.labels)) throw notFound('cluster', cluster);
  // A redacted copy would do harm if a script applied it.
  if (!maySeeSecrets(caller) && (await showsSecrets(hub, served, read))) {
    throw new HubError(
      'forbidden',
      "This cluster's config holds credentials, the values of vars, or values under keys that its cloud does not define. A viewer can read its revisions, redacted. A value that is no secret can go in a label",
    );
  }
  return served;
}

/**
 * An agent's own is read along with its token, and asking for it counts as contact. One that has a bundle which a
 * restore has lost is told that it is still current.
 */
export async function currentEtag(
  hub: Hub,
  caller: Caller,
  { cluster, ifNoneMatch }: Poll,
  isContact = true,
): Promise<string> {
  authorise(caller, 'getBundle', cluster);
  if (!caller.cluster) return etagOf(await readServed(hub, caller, cluster));
  if (isContact && caller.cluster.contact !== 'fresh') hub.defer(hub.markSeen(cluster));
  const lost = caller.cluster.awaitsPoll ? await checkFirstPoll(hub, cluster, ifNoneMatch) : caller.cluster.lostEtag;
  return lost && hasBundle(ifNoneMatch, lost) ? lost : etagOf(caller.cluster);
}

export async function poll(hub: Hub, caller: Caller, { cluster, ifNoneMatch }: Poll): Promise<PollAnswer> {
  authorise(caller, 'getBundle', cluster);
  const known = caller.cluster && (await currentEtag(hub, caller, { cluster, ifNoneMatch }));
  if (known && hasBundle(ifNoneMatch, known)) return { etag: known };
  const served = await readServed(hub, caller, cluster);
  const { revision, digest, delivery, rendered } = served;
  const etag = etagOf(served);
  if (hasBundle(ifNoneMatch, etag)) return { etag };
  // The agent then leaves a fix by hand alone.
  const mode = served.onHold ? 'observe' : delivery.mode;
  const bundle = {
    cluster,
    revision,
    digest,
    ...delivery,
    mode,
    cloudConf: rendered.cloudConf,
    objects: rendered.objects,
    handling: rendered.handling,
  };
  return { etag, bundle: await signBundle(bundle, hub.settings.signingKeys, new Date()) };
}

export async function getCloudConf(hub: Hub, caller: Caller, cluster: string): Promise<string> {
  authorise(caller, 'getCloudConf', cluster);
  const { cloudConf } = (await readServed(hub, caller, cluster, CLOUD_CONF)).rendered;
  if (cloudConf === null) throw new HubError('not-found', `Cluster ${cluster} has no rendered cloud.conf`);
  return cloudConf;
}
