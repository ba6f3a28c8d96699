import { LRUCache } from 'lru-cache';
import type { Observed } from '../../domain/cluster/document.ts';
import { type ClusterSchemas, loadSchemas } from '../../domain/evaluation/load-schemas.ts';
import { findSchemaDigests, findSchemas } from '../../store/schemas.ts';
import type { Db } from '../../store/store.ts';

/** By digest. A digest's content never changes, so no entry can be stale. */
const loaded = new LRUCache<string, ClusterSchemas>({ max: 32 });

async function load(db: Db, digest: string): Promise<ClusterSchemas | undefined> {
  const parts = loaded.has(digest) ? undefined : await findSchemas(db, digest);
  const shape = loaded.get(digest) ?? (parts && loadSchemas(parts));
  if (!shape) return undefined;
  loaded.set(digest, shape);
  return shape;
}

/** By cluster: the schemas that its agent sent and still reports. Where no report names any, this asks nothing. */
export async function reportedSchemas(
  db: Db,
  reports: ReadonlyMap<string, { observed?: Observed | null }>,
): Promise<Map<string, ClusterSchemas | undefined>> {
  const names = [...reports].filter(([, { observed }]) => observed?.schemaDigest).map(([name]) => name);
  const rows = names.length > 0 ? await findSchemaDigests(db, names) : [];
  const current = rows.filter(({ cluster, digest }) => reports.get(cluster)?.observed?.schemaDigest === digest);
  const shapes = new Map<string, ClusterSchemas | undefined>();
  for (const { digest } of current) if (!shapes.has(digest)) shapes.set(digest, await load(db, digest));
  return new Map(current.map(({ cluster, digest }) => [cluster, shapes.get(digest)]));
}
