// Loads what the write path needs to know of clusters, and sizes its batches so that they fit in memory.

import { LRUCache } from 'lru-cache';
import type { ClusterChange } from '../../domain/changes/change.ts';
import type { Labels, Observed } from '../../domain/cluster/document.ts';
import type { ClusterSnapshot } from '../../domain/delivery/snapshot.ts';
import { type ClusterSchemas, loadSchemas } from '../../domain/evaluation/load-schemas.ts';
import { MAX_CONFIG_MAP_BYTES } from '../../domain/json/value.ts';
import { anyRevisionSelects, type Catalog } from '../../domain/profiles/catalog.ts';
import { textMapAt } from '../../domain/profiles/compose.ts';
import { findBlocks } from '../../store/claims.ts';
import {
  CLUSTERS_PER_BATCH,
  countThatFit,
  findClusters,
  findPatchedDocuments,
  lockClusters,
  measureClusters,
} from '../../store/cluster-rows.ts';
import { findMemberships } from '../../store/members.ts';
import { bytesOf } from '../../store/packing.ts';
import { findObserved, findSchemaDigests, findSchemas } from '../../store/reports.ts';
import { findRevisions } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRequest } from './request.ts';

/** Clusters' API schemas by their digest. A digest's content never changes, so no entry can be stale. */
const schemaCache = new LRUCache<string, ClusterSchemas>({ max: 32 });

async function cachedSchemas(db: Db, digest: string): Promise<ClusterSchemas | undefined> {
  const parts = schemaCache.has(digest) ? undefined : await findSchemas(db, digest);
  const shape = schemaCache.get(digest) ?? (parts && loadSchemas(parts));
  if (!shape) return undefined;
  schemaCache.set(digest, shape);
  return shape;
}

/** Gives each cluster the schemas that its agent sent, if its last report still names them. */
async function reportedSchemas(
  db: Db,
  reports: ReadonlyMap<string, { observed?: Observed | null }>,
): Promise<Map<string, ClusterSchemas | undefined>> {
  const names = [...reports].filter(([, { observed }]) => observed?.schemaDigest).map(([name]) => name);
  const rows = names.length > 0 ? await findSchemaDigests(db, names) : [];
  const current = rows.filter(({ cluster, digest }) => reports.get(cluster)?.observed?.schemaDigest === digest);
  const shapes = new Map<string, ClusterSchemas | undefined>();
  for (const { digest } of current) if (!shapes.has(digest)) shapes.set(digest, await cachedSchemas(db, digest));
  return new Map(current.map(({ cluster, digest }) => [cluster, shapes.get(digest)]));
}

export function groupByCluster<Item extends { cluster: string }>(items: readonly Item[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(item.cluster, [...(groups.get(item.cluster) ?? []), item]);
  return groups;
}

/**
 * Loads a snapshot for each name, in the same order, with a fixed number of statements. Each has the cluster's
 * memberships in `rolloutIds`. `lock` locks the clusters' rows until the transaction ends.
 */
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

/** A new value is stored in the document, in the rendered objects and in the audit event's diff. */
const COPIES = 3;

function writtenBy(change: ClusterChange | undefined): unknown {
  return change?.action === 'put' ? change.document : change?.action === 'patch' ? change.patch : undefined;
}

/**
 * Gives as many of the first requests as fit in memory together, and at least one. It weighs what each cluster holds
 * now, and what its change and its profiles are about to give it.
 */
export async function requestsThatFit<Request extends ClusterRequest>(
  tx: Db,
  requests: readonly Request[],
  catalog: Catalog,
): Promise<Request[]> {
  const first = requests.slice(0, CLUSTERS_PER_BATCH);
  if (first.length <= 1) return first;
  const names = first.map(({ name }) => name);
  const profiles = catalog.map((profile) => ({
    profile,
    bytes: Math.max(...Object.values(profile.specs).map(bytesOf)),
  }));
  const bytes = (await measureClusters(tx, names, 'snapshot')).map(({ bytes: stored, labels }, i) => {
    const change = first[i]?.change;
    const written = writtenBy(change);
    const after: Labels = { ...labels, ...textMapAt(written, 'labels') };
    // The revision that a rollback names has not been read yet.
    let incoming = change?.action === 'rollback' ? MAX_CONFIG_MAP_BYTES : bytesOf(written);
    for (const { profile, bytes } of profiles) if (anyRevisionSelects(profile, after)) incoming += bytes;
    return stored + COPIES * incoming;
  });
  return first.slice(0, countThatFit(bytes));
}

/** Splits any number of requests into batches that `writeClusters` may take. */
export async function* batchesOf(
  tx: Db,
  requests: readonly ClusterRequest[],
  catalog: Catalog,
): AsyncGenerator<ClusterRequest[]> {
  for (let rest = requests, tried = Infinity; rest.length > 0; ) {
    const batch = await requestsThatFit(tx, rest.slice(0, tried), catalog);
    // The requests that did not fit are weighed again for the next batch, so try only a few more than fitted.
    tried = Math.ceil(batch.length * 1.25);
    rest = rest.slice(batch.length);
    yield batch;
  }
}
