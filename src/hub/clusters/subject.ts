import type { ClusterDocument, Observed } from '../../domain/document.ts';
import type { Rendition } from '../../domain/impact.ts';
import type { Allocation } from '../../domain/resources.ts';
import { findAllocations } from '../../store/claims.ts';
import { findClusters, findObserved, lockClusters } from '../../store/clusters.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRow, RevisionRow } from '../../store/tables.ts';
import type { Catalog } from '../profiles/catalog.ts';

export interface StoredCluster {
  row: ClusterRow;
  newest: RevisionRow;
  served: RevisionRow;
  applied: RevisionRow | undefined;
  observed: Observed | undefined;
}

/** All that a new revision of one cluster depends on, apart from the profiles. */
export interface Subject {
  name: string;
  stored: StoredCluster | undefined;
  allocations: Allocation[];
}

export function effectiveOf(revision: Pick<RevisionRow, 'layered' | 'document'>): ClusterDocument {
  return revision.layered ?? revision.document;
}

export function renditionOf(revision: Pick<RevisionRow, 'layered' | 'document' | 'rendered'>): Rendition {
  return { document: effectiveOf(revision), rendered: revision.rendered };
}

export function groupByCluster<Item extends { cluster: string }>(items: readonly Item[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(item.cluster, [...(groups.get(item.cluster) ?? []), item]);
  return groups;
}

/** In the order of `names`, with a fixed number of statements however many they are. */
export async function loadSubjects(
  db: Db,
  names: readonly string[],
  catalog: Catalog,
  access: 'lock' | 'read',
): Promise<Subject[]> {
  const rows = await (access === 'lock' ? lockClusters : findClusters)(db, names);
  const keys = rows.flatMap(({ name, revision, servedRevision, appliedRevision }) =>
    [...new Set([revision, servedRevision, appliedRevision ?? revision])].map((n) => ({ cluster: name, revision: n })),
  );
  const reported = rows.filter((row) => row.appliedRevision !== null).map(({ name }) => name);
  const [revisionRows, observed, allocationRows] = await Promise.all([
    findRevisions(db, keys),
    findObserved(db, reported),
    catalog.length > 0 ? findAllocations(db, names) : [],
  ]);
  const [revisions, allocations] = [groupByCluster(revisionRows), groupByCluster(allocationRows)];
  const rowsByName = new Map(rows.map((row) => [row.name, row]));

  return names.map((name) => {
    const row = rowsByName.get(name);
    const [newest, served, applied] = [row?.revision, row?.servedRevision, row?.appliedRevision].map((number) =>
      revisions.get(name)?.find(({ revision }) => revision === number),
    );
    const stored = row &&
      newest &&
      served && { row, newest, served, applied, observed: observed.get(name) ?? undefined };
    return { name, stored, allocations: allocations.get(name) ?? [] };
  });
}
