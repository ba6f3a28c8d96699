// The hot path: each function answers all the polls of one tick with one statement.
import { sql } from 'drizzle-orm';
import type { Labels } from '../domain/document.ts';
import type { Role } from '../domain/resources.ts';
import type { Rendered } from '../domain/verdict.ts';
import { isOneOf, nameList } from './bulk.ts';
import { secondsFromNow } from './columns.ts';
import type { Db, Store } from './store.ts';
import { clusters, type Delivery, revisions } from './tables.ts';

export interface Served {
  revision: number;
  digest: string;
}

export interface Credential {
  id: string;
  name: string;
  role: Role;
  selector: string | null;
  expiresAt: Date | null;
  /** For an agent's token. */
  cluster: (Served & { name: string; seenLately: boolean }) | null;
}

type CredentialRow = [number, string, string, Role, string | null, Date | null, string | null, number, string, boolean];

// Plain text, since building a Drizzle query takes longer than the poll itself. The end of a soak needs a fresher
// lastSeen than the fleet does.
const CREDENTIALS = `
  select asked.place::integer, t.id, t.name, t.role, t.selector, t.expires_at,
         c.name, c.served_revision, left(c.served_digest, 16),
         coalesce(c.last_seen > now() - make_interval(secs => $2::float8), false) and case
           when not exists (select from rollouts where state = 'running') or c.last_seen > now() - interval '15 s' then true
           else (select 1 from rollout_members m join rollouts r on r.id = m.rollout_id
             where m.cluster = c.name and m.state = 'released' and r.state = 'running' limit 1) is null end
  from unnest(string_to_array($1::text, ',')) with ordinality as asked(hash, place)
  join lateral (select * from tokens where hash = asked.hash limit 1) t on t.expires_at is null or t.expires_at > now()
  left join lateral (select * from clusters where name = t.cluster limit 1) c on true`;

export async function findCredentials(
  store: Store,
  hashes: readonly string[],
  latelySeconds: number,
): Promise<(Credential | undefined)[]> {
  const rows = (await store.query(CREDENTIALS, [hashes.join(','), String(latelySeconds)])) as CredentialRow[];
  const found = new Array<Credential | undefined>(hashes.length).fill(undefined);
  for (const [place, id, name, role, selector, expiresAt, cluster, revision, digest, seenLately] of rows) {
    const served = cluster === null ? null : { name: cluster, revision, digest, seenLately };
    found[place - 1] = { id, name, role, selector, expiresAt, cluster: served };
  }
  return found;
}

export interface ServedBundle extends Served {
  name: string;
  labels: Labels;
  holdsSecrets: boolean;
  delivery: Delivery;
  rendered: Rendered;
}

export function findServedBundles(db: Db, names: readonly string[]): Promise<ServedBundle[]> {
  const { revision, digest, holdsSecrets, delivery, rendered } = revisions;
  return db
    .select({ name: clusters.name, labels: clusters.labels, revision, digest, holdsSecrets, delivery, rendered })
    .from(clusters)
    .innerJoin(revisions, sql`${revisions.cluster} = ${clusters.name} and ${revision} = ${clusters.servedRevision}`)
    .where(isOneOf(clusters.name, names));
}

/** Skips rows that a writer holds; their next poll tries again. Health does not count across a silence. */
export async function markSeen(db: Db, names: readonly string[], silentAfterSeconds: number): Promise<void> {
  await db.execute(sql`
    update clusters set last_seen = now(), healthy_since = case
      when healthy_since is not null and last_seen < ${secondsFromNow(-silentAfterSeconds)} then now() else healthy_since end
    where name in (select name from clusters where name = any(${nameList(names)}) for no key update skip locked)`);
}

export const CHANGE_CHANNEL = 'fleetconf';
export const EVERY_CLUSTER = '*';
/** A payload holds under 8,000 bytes, and a name up to 63. */
const NAMES_PER_NOTIFICATION = 100;

export async function notifyChanged(tx: Db, names: readonly string[]): Promise<void> {
  for (let start = 0; start < names.length; start += NAMES_PER_NOTIFICATION) {
    const payload = names.slice(start, start + NAMES_PER_NOTIFICATION).join(',');
    await tx.execute(sql`select pg_notify(${CHANGE_CHANNEL}, ${payload})`);
  }
}
