// How much of the heap clusters would take, learnt before they are loaded. One cluster may hold megabytes.
import type { Labels } from '../domain/cluster/document.ts';
import type { Db } from './store.ts';

/** As JSON text. Parsed, planned and sent back, that takes several times as much. */
const BYTES_PER_BATCH = 8 * 2 ** 20;
/** However small they are. It is also the most that one step of a rollout moves. */
export const CLUSTERS_PER_BATCH = 100;

const ofRevisions = (numbers: string): string =>
  `(select sum(bytes) from revisions where cluster = c.name and revision = any(array[${numbers}]))`;

/** By what is loaded of the cluster `c`. */
const BYTES = {
  document: `(select document_bytes from revisions where cluster = c.name and revision = c.revision)`,
  snapshot: `${ofRevisions('c.revision, c.served_revision, c.applied_revision')}
    + coalesce((select bytes from reports where cluster = c.name), 0)
    + coalesce((select octet_length(document::text) from patched_documents where cluster = c.name), 0)`,
};

export type Loaded = keyof typeof BYTES;

export interface Weight {
  bytes: number;
  /** Null where there is no such cluster. */
  labels: Labels | null;
}

/** In the order of `names`. */
export async function weigh(db: Db, names: readonly string[], loaded: Loaded): Promise<Weight[]> {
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

/** How many of the first may be loaded together: up to the one that fills a batch. */
export function countThatFit(bytes: readonly number[]): number {
  let [count, total] = [0, 0];
  while (count < bytes.length && total < BYTES_PER_BATCH) total += bytes[count++] as number;
  return count;
}

/** As many of the first of `names` as may be loaded together, and at least one. */
export async function firstThatFit(db: Db, names: readonly string[], loaded: Loaded): Promise<string[]> {
  if (names.length <= 1) return [...names];
  return names.slice(0, countThatFit((await weigh(db, names, loaded)).map(({ bytes }) => bytes)));
}

export async function* inBatchesThatFit(db: Db, names: readonly string[]): AsyncGenerator<string[]> {
  for (let start = 0; start < names.length; ) {
    const batch = await firstThatFit(db, names.slice(start, start + CLUSTERS_PER_BATCH), 'snapshot');
    start += batch.length;
    yield batch;
  }
}
