import { and, eq } from 'drizzle-orm';
import type { ClusterDocument } from '../domain/cluster/document.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import type { NamedPolicy } from '../domain/model/policies.ts';
import { isOneOf } from './bulk.ts';
import { unpack } from './contents.ts';
import { prebuilt } from './select.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { clusters, revisions } from './tables/clusters.ts';
import { policies } from './tables/delivery.ts';

const POLICIES = prebuilt((builder) => builder.select().from(policies).orderBy(policies.name));

export async function listPolicies(db: Db): Promise<NamedPolicy[]> {
  const rows = await POLICIES(db);
  return rows.map(({ spec, ...identity }) => ({ ...identity, ...spec }));
}

/** Of the newest revisions of the selected clusters, by name. */
export async function listEffectiveDocuments(
  db: Db,
  selector: Selector,
  names: readonly string[],
): Promise<{ cluster: string; document: ClusterDocument }[]> {
  const { document, layered, uses } = revisions;
  const rows = await db
    .select({ cluster: clusters.name, document, layered, uses })
    .from(clusters)
    .innerJoin(revisions, and(eq(revisions.cluster, clusters.name), eq(revisions.revision, clusters.revision)))
    .where(and(isOneOf(clusters.name, names), selectedBy(clusters.labels, selector)))
    .orderBy(clusters.name);
  return (await unpack(db, rows, ['document', 'layered'])).map((row) => ({
    cluster: row.cluster,
    document: row.layered ?? row.document,
  }));
}

export async function savePolicy(tx: Db, { name, revision, ...spec }: NamedPolicy): Promise<void> {
  const set = { revision, spec };
  await tx
    .insert(policies)
    .values({ name, ...set })
    .onConflictDoUpdate({ target: policies.name, set });
}

export async function deletePolicy(tx: Db, name: string): Promise<void> {
  await tx.delete(policies).where(eq(policies.name, name));
}
