// Answers an agent's poll for its bundle. The ETag is the served revision and a tag of its content. An agent's token is
// read together with that ETag, so an unchanged poll takes one query.
import type { Bundle } from '../../contract/protocol.ts';
import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { holdsSecrets, redactRevision } from '../../domain/evaluation/redact.ts';
import { sameJson } from '../../domain/json/value.ts';
import type { Rendered } from '../../domain/model/verdict.ts';
import type { Served, ServedBundle } from '../../store/polls.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { authorise, type Caller, canReach, maySeeSecrets } from '../access/caller.ts';
import { HubError, notFound } from '../core/error.ts';
import { listsTag } from '../core/etag.ts';
import type { Hub } from '../core/hub.ts';
import { checkFirstPoll } from './lost-bundle.ts';
import { signBundle } from './signer.ts';

interface PollRequest {
  cluster: string;
  ifNoneMatch: string | undefined;
}

interface PollAnswer {
  etag: string;
  /** Absent where the caller has it already. */
  bundle?: Bundle;
}

/**
 * The revision alone would not do: a number is used again after a restore, or by a cluster that was deleted and created
 * again.
 */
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
 * The ETag of the served bundle. An agent's call counts as contact. If the agent has a bundle that a restore has lost,
 * this gives that bundle's ETag, so that the agent keeps it.
 */
export async function currentEtag(
  hub: Hub,
  caller: Caller,
  { cluster, ifNoneMatch }: PollRequest,
  isContact = true,
): Promise<string> {
  authorise(caller, 'getBundle', cluster);
  if (!caller.cluster) return etagOf(await readServed(hub, caller, cluster));
  if (isContact && caller.cluster.contact !== 'fresh') hub.defer(hub.markSeen(cluster));
  const lost = caller.cluster.awaitsPoll ? await checkFirstPoll(hub, cluster, ifNoneMatch) : caller.cluster.lostEtag;
  return lost && hasBundle(ifNoneMatch, lost) ? lost : etagOf(caller.cluster);
}

export async function poll(hub: Hub, caller: Caller, { cluster, ifNoneMatch }: PollRequest): Promise<PollAnswer> {
  authorise(caller, 'getBundle', cluster);
  const known = caller.cluster && (await currentEtag(hub, caller, { cluster, ifNoneMatch }));
  if (known && hasBundle(ifNoneMatch, known)) return { etag: known };
  const served = await readServed(hub, caller, cluster);
  const { revision, digest, delivery, rendered } = served;
  const etag = etagOf(served);
  if (hasBundle(ifNoneMatch, etag)) return { etag };
  // Under a hold the agent only observes, and so leaves a fix by hand alone.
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

/** Wakes these clusters' held polls once `tx` commits: by NOTIFY on Node, through their shards on Workers. */
export async function announce(hub: Hub, tx: Db, names: readonly string[]): Promise<void> {
  await hub.announce?.(tx, names);
}
