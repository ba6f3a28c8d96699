// Reads, locks and updates clusters' rows, their emergency holds and their rollouts' patches. One cluster's documents
// may take megabytes, so the end of the file measures clusters before they are loaded, and splits them into batches.
import { count, getTableColumns, or, type SQL, sql } from 'drizzle-orm';
import type { QueryBuilder } from 'drizzle-orm/pg-core';
import type { Labels } from '../domain/cluster/document.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import type { EmergencyHold } from '../domain/model/policies.ts';
import type { PatchedDocument } from '../domain/profiles/sources.ts';
import { insertRows, isOneOf, labelsMatch, NAMES, prebuilt, selectRows, updateRows } from './statements.ts';
import type { Db } from './store.ts';
import { type ClusterRow, clusters, holds, patchedDocuments } from './tables/clusters.ts';

/** The columns of a `ClusterRow`. */
export const CLUSTER_ROW = {
  ...getTableColumns(clusters),
  hold: sql<ClusterRow['hold']>`(select hold from holds where cluster = clusters.name)`,
};

const named = (builder: QueryBuilder) =>
  builder.select(CLUSTER_ROW).from(clusters).where(isOneOf(clusters.name, NAMES)).orderBy(clusters.name);
const FIND = prebuilt(named);
const LOCK = prebuilt((builder) => named(builder).for('no key update'));
const LOCK_FREE = prebuilt((builder) => named(builder).for('no key update', { skipLocked: true }));

/** Locks in the order of the names, so that two calls cannot deadlock. fleet-lock.ts covers several in a row. */
export function lockClusters(tx: Db, names: readonly string[]): Promise<ClusterRow[]> {
  return LOCK(tx, { names });
}

/** Skips the clusters that another transaction has locked. */
export function lockFreeClusters(tx: Db, names: readonly string[]): Promise<ClusterRow[]> {
  return LOCK_FREE(tx, { names });
}

export function findClusters(db: Db, names: readonly string[]): Promise<ClusterRow[]> {
  return FIND(db, { names });
}

/** Sets the given columns of each named cluster. Every row has the keys of the first. */
export function updateClusters(tx: Db, rows: readonly Partial<ClusterRow>[]): Promise<void> {
  return updateRows(tx, clusters, [clusters.name], rows);
}

function matchesAny(selectors: readonly Selector[]): SQL {
  return or(...selectors.map((selector) => labelsMatch(clusters.labels, selector))) ?? sql`false`;
}

export async function hasClusterMatching(db: Db, selector: Selector): Promise<boolean> {
  const { name, labels } = clusters;
  const found = await db.select({ name }).from(clusters).where(labelsMatch(labels, selector)).limit(1);
  return found.length > 0;
}

export async function namesMatchingAny(db: Db, selectors: readonly Selector[]): Promise<string[]> {
  const { name } = clusters;
  const rows = await db.select({ name }).from(clusters).where(matchesAny(selectors)).orderBy(name);
  return rows.map((row) => row.name);
}

/** The labels of the clusters that match one of the selectors, or are among `names`. */
export function listLabels(
  db: Db,
  selectors: readonly Selector[],
  names: readonly string[],
): Promise<Pick<ClusterRow, 'name' | 'labels'>[]> {
  const { name, labels } = clusters;
  const condition = or(matchesAny(selectors), isOneOf(name, names));
  return selectRows(db, (builder) => builder.select({ name, labels }).from(clusters).where(condition));
}

/**
 * Deletes clusters and their tokens. The tokens' hashes are kept, so that an agent can be told of the deletion later.
 */
export async function deleteClusters(tx: Db, names: readonly string[]): Promise<void> {
  await tx.execute(sql`
    with deleted as (delete from clusters where ${isOneOf(clusters.name, names)} returning name, uid)
    insert into deleted_agents (hash, cluster, uid)
    select tokens.hash, deleted.name, deleted.uid from deleted join tokens on tokens.cluster = deleted.name
    on conflict (hash) do update set cluster = excluded.cluster, uid = excluded.uid, deleted_at = excluded.deleted_at`);
}

export async function countAllClusters(db: Db): Promise<number> {
  const [row] = await db.select({ clusters: count() }).from(clusters);
  return row?.clusters ?? 0;
}

const HOLDS = prebuilt((builder) => builder.select().from(holds).where(isOneOf(holds.cluster, NAMES)));

export function findHolds(db: Db, names: readonly string[]): Promise<{ cluster: string; hold: EmergencyHold }[]> {
  return HOLDS(db, { names });
}

export function saveHold(tx: Db, cluster: string, hold: EmergencyHold): Promise<void> {
  return insertRows(tx, holds, [{ cluster, hold }], sql`on conflict (cluster) do update set hold = excluded.hold`);
}

export async function deleteHolds(tx: Db, names: readonly string[]): Promise<void> {
  if (names.length > 0) await tx.delete(holds).where(isOneOf(holds.cluster, names));
}

const PATCHED_DOCUMENTS = prebuilt((builder) =>
  builder.select().from(patchedDocuments).where(isOneOf(patchedDocuments.cluster, NAMES)),
);

export async function findPatchedDocuments(db: Db, names: readonly string[]): Promise<Map<string, PatchedDocument>> {
  const rows = names.length > 0 ? await PATCHED_DOCUMENTS(db, { names }) : [];
  return new Map(rows.map(({ cluster, document }) => [cluster, document]));
}

/** A null `document` says that the cluster has no patch left. */
export async function savePatchedDocuments(
  tx: Db,
  rows: readonly { cluster: string; document: PatchedDocument | null }[],
): Promise<void> {
  const kept = rows.flatMap(({ cluster, document }) => (document ? { cluster, document } : []));
  await insertRows(tx, patchedDocuments, kept, sql`on conflict (cluster) do update set document = excluded.document`);
  const gone = rows.filter(({ document }) => !document).map(({ cluster }) => cluster);
  if (gone.length > 0) await tx.delete(patchedDocuments).where(isOneOf(patchedDocuments.cluster, gone));
}

/** The size of a batch as JSON text. It takes several times as much memory while it is planned. */
const BYTES_PER_BATCH = 8 * 2 ** 20;
/** The most clusters in a batch, however small they are. It is also the most that one step of a rollout moves. */
export const CLUSTERS_PER_BATCH = 100;

const ofRevisions = (numbers: string): string =>
  `(select sum(bytes) from revisions where cluster = c.name and revision = any(array[${numbers}]))`;

/** SQL for the size of cluster `c`, by how much of it is to be loaded. */
const BYTES = {
  document: `(select document_bytes from revisions where cluster = c.name and revision = c.revision)`,
  snapshot: `${ofRevisions('c.revision, c.served_revision, c.applied_revision')}
    + coalesce((select bytes from reports where cluster = c.name), 0)
    + coalesce((select octet_length(document::text) from patched_documents where cluster = c.name), 0)`,
};

export type Loaded = keyof typeof BYTES;

interface ClusterSize {
  bytes: number;
  /** Null where there is no such cluster. */
  labels: Labels | null;
}

/** Returns the sizes in the order of `names`. */
export async function measureClusters(db: Db, names: readonly string[], loaded: Loaded): Promise<ClusterSize[]> {
  const rows = await db.send(
    `select coalesce(${BYTES[loaded]}, 0)::integer, c.labels::text
    from unnest(string_to_array($1::text, ',')) with ordinality as asked(name, place)
    left join lateral (select * from clusters where name = asked.name limit 1) c on true order by place`,
    [names.join(',')],
  );
  return (rows as [number, string | null][]).map(([bytes, labels]) => ({
    bytes,
    labels: JSON.parse(labels ?? 'null'),
  }));
}

/** How many clusters from the start of the list fit in a batch, including the one that fills it. */
export function countThatFit(bytes: readonly number[]): number {
  let [count, total] = [0, 0];
  while (count < bytes.length && total < BYTES_PER_BATCH) total += bytes[count++] as number;
  return count;
}

/** The names from the start of the list that fit in a batch, and at least one. */
export async function firstThatFit(db: Db, names: readonly string[], loaded: Loaded): Promise<string[]> {
  if (names.length <= 1) return [...names];
  return names.slice(0, countThatFit((await measureClusters(db, names, loaded)).map(({ bytes }) => bytes)));
}

export async function* inBatchesThatFit(db: Db, names: readonly string[]): AsyncGenerator<string[]> {
  for (let start = 0; start < names.length; ) {
    const batch = await firstThatFit(db, names.slice(start, start + CLUSTERS_PER_BATCH), 'snapshot');
    start += batch.length;
    yield batch;
  }
}
