import type { ClusterSnapshot } from '../../domain/delivery/snapshot.ts';
import { findBlocks } from '../../store/blocks.ts';
import { findClusters, findObserved, lockClusters } from '../../store/clusters.ts';
import { findMemberships } from '../../store/members.ts';
import { findPatchedDocuments } from '../../store/patched-documents.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import { reportedSchemas } from './reported-schemas.ts';

export function groupByCluster<Item extends { cluster: string }>(items: readonly Item[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(item.cluster, [...(groups.get(item.cluster) ?? []), item]);
  return groups;
}

/** In the order of `names`, with a fixed number of statements however many they are. It has the memberships of `rolloutIds`. */
export async function loadSnapshots(
  db: Db,
  names: readonly string[],
  rolloutIds: readonly string[],
  access: 'lock' | 'read',
): Promise<ClusterSnapshot[]> {
  const [rows, allocations] = await Promise.all([
    (access === 'lock' ? lockClusters : findClusters)(db, names),
    findBlocks(db, names).then(groupByCluster),
  ]);
  const keys = rows.flatMap(({ name, revision, servedRevision, appliedRevision }) =>
    [...new Set([revision, servedRevision, appliedRevision ?? revision])].map((n) => ({ cluster: name, revision: n })),
  );
  const reported = rows.filter((row) => row.appliedRevision !== null).map(({ name }) => name);
  const [revisions, reports, memberships, patched] = await Promise.all([
    findRevisions(db, keys).then(groupByCluster),
    findObserved(db, reported),
    findMemberships(db, rolloutIds, names).then(groupByCluster),
    findPatchedDocuments(
      db,
      rows.map(({ name }) => name),
    ),
  ]);
  const schemas = await reportedSchemas(db, reports);
  const rowsByName = new Map(rows.map((row) => [row.name, row]));

  return names.map((name) => {
    const row = rowsByName.get(name);
    const [newest, served, applied] = [row?.revision, row?.servedRevision, row?.appliedRevision].map((number) =>
      revisions.get(name)?.find(({ revision }) => revision === number),
    );
    const report = reports.get(name);
    const stored = row &&
      newest &&
      served && {
        row,
        newest,
        served,
        applied,
        patched: patched.get(name),
        schemas: schemas.get(name),
        observed: report?.observed ?? undefined,
        agent: report?.agent,
      };
    return { name, stored, allocations: allocations.get(name) ?? [], memberships: memberships.get(name) ?? [] };
  });
}
