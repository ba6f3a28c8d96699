import { sourcesOf } from '../../domain/fleet/layers.ts';
import { redactDocument } from '../../domain/fleet/redact.ts';
import type { Selector } from '../../domain/fleet/selector.ts';
import { networkStatus } from '../../domain/network/status.ts';
import type { Cluster, ClusterState, ClusterStatus, EffectiveDocument, Health, Page } from '../../domain/resources.ts';
import { type ListedCluster, listClusters } from '../../store/clusters.ts';
import { findReport } from '../../store/reports.ts';
import { findRevisions } from '../../store/revisions.ts';
import { type Caller, maySeeSecrets } from '../caller.ts';
import { notFound } from '../error.ts';
import type { Hub } from '../hub.ts';
import { type PageRequest, readPage } from '../page.ts';
import { layersFor, loadCatalog } from '../profiles/catalog.ts';
import { summarise } from './status.ts';
import { effectiveOf } from './subject.ts';

export interface ClusterQuery extends PageRequest {
  selector: Selector;
  state?: ClusterState;
  health?: Health;
  release?: string;
  platform?: string;
}

/** A cluster out of the caller's reach is as good as missing. */
export async function findCluster(hub: Hub, caller: Caller, name: string): Promise<ListedCluster> {
  const filter = { selector: caller.scope, names: [name], limit: 1 };
  const [cluster] = await listClusters(hub.store.db, filter, hub.settings.silentAfterSeconds);
  if (!cluster) throw notFound('cluster', name);
  return cluster;
}

function toCluster(caller: Caller, cluster: ListedCluster): Cluster {
  const { row, document } = cluster;
  const shown = maySeeSecrets(caller) ? document : redactDocument(document, true);
  return { name: row.name, revision: row.revision, ...shown, status: summarise(cluster) };
}

export async function getCluster(hub: Hub, caller: Caller, name: string): Promise<Cluster> {
  return toCluster(caller, await findCluster(hub, caller, name));
}

export function getClusters(hub: Hub, caller: Caller, { cursor, ...query }: ClusterQuery): Promise<Page<Cluster>> {
  const filter = { ...query, selector: [...caller.scope, ...query.selector], after: cursor };
  return readPage(
    query.limit,
    async (limit) => {
      const clusters = await listClusters(hub.store.db, { ...filter, limit }, hub.settings.silentAfterSeconds);
      return clusters.map((cluster) => toCluster(caller, cluster));
    },
    ({ name }) => name,
  );
}

export async function getStatus(hub: Hub, caller: Caller, name: string): Promise<ClusterStatus> {
  const cluster = await findCluster(hub, caller, name);
  const { appliedRevision, attemptedRevision } = cluster.row;
  const [report, [applied]] = await Promise.all([
    findReport(hub.store.db, name),
    findRevisions(hub.store.db, appliedRevision ? [{ cluster: name, revision: appliedRevision }] : []),
  ]);
  const observed = report?.observed ?? undefined;
  return {
    ...summarise(cluster),
    attemptedRevision,
    objects: report?.objects ?? [],
    observed: observed ? (maySeeSecrets(caller) ? observed : redactDocument(observed, false)) : null,
    network: applied ? networkStatus(applied.rendered.operatorNetwork, observed) : null,
  };
}

export async function getEffective(hub: Hub, caller: Caller, name: string): Promise<EffectiveDocument> {
  const { row } = await findCluster(hub, caller, name);
  const [[newest], catalog] = await Promise.all([
    findRevisions(hub.store.db, [{ cluster: name, revision: row.revision }]),
    loadCatalog(hub.store.db),
  ]);
  if (!newest) throw notFound('cluster', name);
  const effective = effectiveOf(newest);
  const layers = layersFor(catalog, row.pins, row.labels);
  return {
    revision: row.revision,
    document: maySeeSecrets(caller) ? effective : redactDocument(effective, true),
    profiles: layers.map(({ name, revision }) => ({ name, revision })),
    sources: sourcesOf(effective, newest.document, layers),
  };
}
