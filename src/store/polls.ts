// The hot path: each function answers all the polls of one tick with one statement.

import { sql } from 'drizzle-orm';
import type { Role } from '../contract/index.ts';
import type { Labels } from '../domain/cluster/document.ts';
import type { BundleSettings } from '../domain/delivery/snapshot.ts';
import type { Rendered } from '../domain/model/verdict.ts';
import { unpack } from './contents.ts';
import { markingMembersOf, UNSERVED } from './delivery.ts';
import { currentReceipt } from './reports.ts';
import { inBatches, isOneOf, NAMES, nameList, prebuilt } from './statements.ts';
import type { Db } from './store.ts';
import { clusters, revisions } from './tables/clusters.ts';

export interface Served {
  revision: number;
  tag: string;
}

/** A hold changes the bundle's mode, and so its tag. */
export const HELD_SUFFIX = '-held';
const isOnHold = (cluster: string): string => `exists (select from holds where cluster = ${cluster}.name)`;
const servedTag = (cluster: string): string =>
  `${cluster}.served_tag || case when ${isOnHold(cluster)} then '${HELD_SUFFIX}' else '' end`;

/**
 * How recent a cluster's `lastSeen` is. It is `awaited` while a rollout waits to hear from the cluster, which makes
 * every poll count.
 */
type Contact = 'fresh' | 'stale' | 'awaited';

/** All that answering an agent's unchanged poll takes. */
interface PollingCluster extends Served {
  name: string;
  contact: Contact;
  awaitsPoll: boolean;
  lostEtag: string | null;
  receipt: string | null;
}

export interface ValidToken {
  id: string;
  name: string;
  role: Role;
  selector: string | null;
  expiresAt: Date | null;
  /** Not read for an agent's token, which keeps a poll's row small. */
  madeBy: string[];
  /** For an agent's token. */
  cluster: PollingCluster | null;
}

/** The columns of `VALID_TOKENS`: the token's place in the request, its own columns, and those of its cluster. */
type ValidTokenRow = [place: number, ...TokenColumns, ...ClusterColumns];
type TokenColumns = [string, string, Role, string | null, Date | null, string | null];
type ClusterColumns = [string | null, number, string, boolean, string | null, string | null, Contact];

/**
 * The time this long before now. Postgres runs a subquery once, and would otherwise parse the time again for each row.
 */
const ago = (interval: string): string => `(select $3::text::timestamptz - ${interval})`;

const VALID_TOKENS = `
  select asked.place::integer, t.id, t.name, t.role, t.selector, t.expires_at,
         case when t.cluster is null then t.made_by::text end,
         c.name, c.served_revision, ${servedTag('c')}, c.awaits_poll, c.lost_etag,
         ${currentReceipt('c', ago)},
         case
           when c.last_seen > ${ago("interval '0.4 s'")} then 'fresh'
           when exists (select from rollouts where state in ('running', 'rolling-back')) and (
             select 1 from rollout_members m join rollouts r on r.id = m.rollout_id
             where m.cluster = c.name and m.state in ('released', 'failed') and r.state in ('running', 'rolling-back') limit 1
           ) = 1 then 'awaited'
           when c.last_seen > ${ago('make_interval(secs => $2::float8)')} then 'fresh'
           else 'stale' end
  from unnest(string_to_array($1::text, ',')) with ordinality as asked(hash, place)
  join lateral (select * from tokens where hash = asked.hash limit 1) t on t.expires_at is null or t.expires_at > now()
  left join lateral (select * from clusters where name = t.cluster limit 1) c on true`;

export async function findValidTokens(
  db: Db,
  hashes: readonly string[],
  latelySeconds: number,
  now: Date,
): Promise<(ValidToken | undefined)[]> {
  const values = [hashes.join(','), String(latelySeconds), now.toISOString()];
  const found = new Array<ValidToken | undefined>(hashes.length).fill(undefined);
  for (const row of (await db.send(VALID_TOKENS, values)) as ValidTokenRow[]) {
    const [place, id, name, role, selector, expiresAt, makers, ...ofCluster] = row;
    const [cluster, revision, tag, awaitsPoll, lostEtag, receipt, contact] = ofCluster;
    const served = cluster === null ? null : { name: cluster, revision, tag, contact, awaitsPoll, lostEtag, receipt };
    const madeBy = makers ? JSON.parse(makers) : [];
    found[place - 1] = { id, name, role, selector, expiresAt, madeBy, cluster: served };
  }
  return found;
}

export interface ServedBundle extends Served {
  name: string;
  digest: string;
  labels: Labels;
  onHold: boolean;
  isLarge: boolean;
  delivery: BundleSettings;
  rendered: Rendered;
}

const LARGE_BYTES = 32_768;

const SERVED_BUNDLES = prebuilt((builder) => {
  const { revision, digest, delivery, rendered, uses, bytes } = revisions;
  return builder
    .select({
      name: clusters.name,
      labels: clusters.labels,
      revision,
      tag: sql<string>`${sql.raw(servedTag('clusters'))}`,
      digest,
      onHold: sql<boolean>`${sql.raw(isOnHold('clusters'))}`,
      isLarge: sql<boolean>`${bytes} > ${sql.raw(String(LARGE_BYTES))}`,
      delivery,
      rendered,
      uses,
    })
    .from(clusters)
    .innerJoin(revisions, sql`${revisions.cluster} = ${clusters.name} and ${revision} = ${clusters.servedRevision}`)
    .where(isOneOf(clusters.name, NAMES));
});

export async function findServedBundles(db: Db, names: readonly string[]): Promise<ServedBundle[]> {
  return unpack(db, await SERVED_BUNDLES(db, { names }), ['rendered']);
}

/**
 * Records that these clusters have polled. Health does not count across a silence. It skips rows that a writer has locked;
 * their next poll tries again. A report may have been stored since `now`, and its later time stands.
 */
export async function markSeen(db: Db, names: readonly string[], now: Date, silentAfterSeconds: number): Promise<void> {
  const time = sql`${now.toISOString()}::text::timestamptz`;
  await db.execute(sql`
    with before as (
      select name, last_seen < ${time} - make_interval(secs => ${silentAfterSeconds}) as was_silent
      from clusters where name = any(${nameList(names)}) for no key update skip locked
    ), seen as (
      update clusters c set last_seen = greatest(last_seen, ${time}),
        healthy_since = case when healthy_since is not null and was_silent then ${time} else healthy_since end
      from before where c.name = before.name
      returning c.name, was_silent as is_news, was_silent and candidate is not null as may_be_served
    ), ${markingMembersOf(sql`seen`)}
    insert into wakeups (subject) select rollout_id from marked where is_moving
    union select ${UNSERVED}::text from seen where may_be_served`);
}

export const CHANGE_CHANNEL = 'fleetconf';
export const EVERY_CLUSTER = '*';
/** A payload holds under 8,000 bytes, and a name up to 63. */
const NAMES_PER_NOTIFICATION = 100;

export async function notifyChanged(tx: Db, names: readonly string[]): Promise<void> {
  for (const batch of inBatches(names, NAMES_PER_NOTIFICATION)) {
    await tx.execute(sql`select pg_notify(${CHANGE_CHANNEL}, ${batch.join(',')})`);
  }
}
