// How much of the heap clusters would take, learnt before they are loaded. One cluster may hold megabytes.
import { type SQL, sql } from 'drizzle-orm';
import type { Labels } from '../domain/cluster/document.ts';
import { nameList, rowsOf } from './bulk.ts';
import type { Db } from './store.ts';

/** As JSON text. Parsed, planned and sent back, that takes several times as much. */
export const BYTES_PER_BATCH = 8 * 2 ** 20;
/** However small they are. It is also the most that one step of a rollout moves. */
export const CLUSTERS_PER_BATCH = 100;

const bytesIn = (...columns: string[]): string =>
  columns.map((column) => `coalesce(octet_length(${column}::text), 0)`).join(' + ');

/** Clusters share a large value in memory, but each is planned and answered with a copy of its own. */
const largeIn = (columns: string[]): string =>
  `case when large is null then 0 else (select coalesce(sum(value::integer), 0) from jsonb_each_text(large)
    where ${columns.map((column) => `strpos(packed->>'${column}', key) > 0`).join(' or ')}) end`;

const ofRevisions = (numbers: string, ...columns: string[]): string =>
  `(select sum(${bytesIn(...columns, 'packed')} + ${largeIn(columns)})
    from revisions where cluster = c.name and revision in (${numbers}))`;

/** By what is loaded of the cluster `c`. */
const BYTES = {
  document: ofRevisions('c.revision', 'document'),
  snapshot: `${ofRevisions('c.revision, c.served_revision, c.applied_revision', 'document', 'layered', 'rendered')}
    + coalesce((select ${bytesIn('observed')} from reports where cluster = c.name), 0)
    + coalesce((select ${bytesIn('document')} from patched_documents where cluster = c.name), 0)`,
};

export type Loaded = keyof typeof BYTES;

export interface Weight {
  /** Of this cluster and those before it. */
  total: number;
  /** Null where there is no such cluster. */
  labels: Labels | null;
}

/** Of the first of `names`, up to the one that fills a batch. Recursive, so that Postgres reads no further. */
export async function weighFirst(db: Db, names: readonly string[], loaded: Loaded): Promise<Weight[]> {
  const bytes: SQL = sql.raw(BYTES[loaded]);
  const rows = await rowsOf<[number, string | null]>(
    db,
    sql`
    with recursive asked as materialized (select ${nameList(names)} as names), taken(place, total, labels) as (
      select 0, 0, null::text
      union all
      select place + 1, total + coalesce(${bytes}, 0)::integer, c.labels::text
      from taken cross join asked left join lateral (select * from clusters where name = names[place + 1] limit 1) c on true
      where place < cardinality(names) and total < ${sql.raw(String(BYTES_PER_BATCH))})
    select total, labels from taken where place > 0 order by place`,
  );
  return rows.map(([total, labels]) => ({ total, labels: labels === null ? null : JSON.parse(labels) }));
}

/** As many of the first of `names` as may be loaded together, and at least one. */
export async function firstThatFit(db: Db, names: readonly string[], loaded: Loaded): Promise<string[]> {
  return names.slice(0, names.length > 1 ? (await weighFirst(db, names, loaded)).length : 1);
}

export async function* inBatchesThatFit(db: Db, names: readonly string[]): AsyncGenerator<string[]> {
  for (let start = 0; start < names.length; ) {
    const batch = await firstThatFit(db, names.slice(start, start + CLUSTERS_PER_BATCH), 'snapshot');
    start += batch.length;
    yield batch;
  }
}
