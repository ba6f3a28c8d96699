import { sql } from 'drizzle-orm';
import type { PatchedDocument } from '../domain/profiles/sources.ts';
import { insertRows, isOneOf, NAMES } from './bulk.ts';
import { prebuilt } from './select.ts';
import type { Db } from './store.ts';
import { patchedDocuments } from './tables/clusters.ts';

const FIND = prebuilt((builder) =>
  builder.select().from(patchedDocuments).where(isOneOf(patchedDocuments.cluster, NAMES)),
);

export async function findPatchedDocuments(db: Db, names: readonly string[]): Promise<Map<string, PatchedDocument>> {
  const rows = names.length > 0 ? await FIND(db, { names }) : [];
  return new Map(rows.map(({ cluster, document }) => [cluster, document]));
}

/** A null says that the cluster has no patch left. */
export async function savePatchedDocuments(
  tx: Db,
  rows: readonly { cluster: string; document: PatchedDocument | null }[],
): Promise<void> {
  const kept = rows.flatMap(({ cluster, document }) => (document ? { cluster, document } : []));
  await insertRows(tx, patchedDocuments, kept, sql`on conflict (cluster) do update set document = excluded.document`);
  const gone = rows.filter(({ document }) => !document).map(({ cluster }) => cluster);
  if (gone.length > 0) await tx.delete(patchedDocuments).where(isOneOf(patchedDocuments.cluster, gone));
}
