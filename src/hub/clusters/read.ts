// Reads clusters for the API and the web page: their documents, their status, and the fleet's counts. A caller sees
// only the clusters within its token's selector, and secrets only if its role allows.
import {
  CLUSTER_STATES,
  type Cluster,
  type ClusterDocument,
  type ClusterStatus,
  type EffectiveDocument,
  type FleetSummary,
  type Page,
  type StateCounts,
} from '../../contract/index.ts';
import { conditionStatus } from '../../domain/delivery/conditions.ts';
import { effectiveOf, renderedDocumentOf, type StoredCluster, storedSources } from '../../domain/delivery/snapshot.ts';
import { driftedFields } from '../../domain/evaluation/drift.ts';
import { redactDocument, redactRevision, redactWith, withoutLiveManifests } from '../../domain/evaluation/redact.ts';
import { hideInMessages, hideInText, variablesOf } from '../../domain/evaluation/secret-values.ts';
import { mapTexts, sameJson } from '../../domain/json/value.ts';
import { networkStatus } from '../../domain/kinds/network/status.ts';
import { layersFor, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { sourcesOf } from '../../domain/profiles/layers.ts';
import { seenDocument, withoutSettledRollouts } from '../../domain/profiles/sources.ts';
import { firstThatFit, type Loaded } from '../../store/cluster-rows.ts';
import {
  type ClusterCount,
  type ClusterCriteria,
  countClusters,
  type ListedCluster,
  listClusters,
  listNames,
} from '../../store/cluster-status.ts';
import { loadCatalog } from '../../store/profiles.ts';
import { findReport } from '../../store/reports.ts';
import { findDocumentsWithVars, findRevision } from '../../store/revisions.ts';
import { authorise, type Caller, coversSelectors, maySeeSecrets } from '../access/caller.ts';
import { coversProfile } from '../changes/profiles.ts';
import { loadSnapshots } from '../changes/snapshots.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import type { PageRequest } from '../core/page.ts';
import { findBrokenRules } from '../policies/policies.ts';
import { adviceFor } from './advice.ts';
import { summariseStatus } from './status.ts';

type ClusterQuery = PageRequest & Omit<ClusterCriteria, 'names' | 'after'>;

/** A cluster outside the caller's selector is reported as not found. */
export async function findCluster(hub: Hub, caller: Caller, name: string): Promise<ListedCluster> {
  const filter = { selector: caller.scope, names: [name], limit: 1 };
  const [cluster] = await listClusters(hub.store.db, filter, hub.settings.silentAfterSeconds);
  if (!cluster) throw notFound('cluster', name);
  return cluster;
}

function toCluster(caller: Caller, cluster: ListedCluster): Cluster {
  const { row, document } = cluster;
  const shown = maySeeSecrets(caller) ? document : redactDocument(document, true);
  const status = hideInMessages(summariseStatus(cluster), maySeeSecrets(caller) ? [] : variablesOf(document));
  return { name: row.name, revision: row.revision, ...shown, status };
}

export async function getCluster(hub: Hub, caller: Caller, name: string): Promise<Cluster> {
  authorise(caller, 'getCluster');
  return toCluster(caller, await findCluster(hub, caller, name));
}

/** A page of names. It ends before `limit` where the clusters are too large to load together. */
export async function pageOfNames(
  hub: Hub,
  filter: ClusterCriteria,
  limit: number,
  loaded: Loaded,
): Promise<Page<string>> {
  const { db } = hub.store;
  const names = await listNames(db, { ...filter, limit: limit + 1 }, hub.settings.silentAfterSeconds);
  const items = await firstThatFit(db, names.slice(0, limit), loaded);
  return { items, next: names.length > items.length ? (items.at(-1) ?? null) : null };
}

export async function getClusters(
  hub: Hub,
  caller: Caller,
  { cursor, ...query }: ClusterQuery,
): Promise<Page<Cluster>> {
  authorise(caller, 'listClusters');
  const filter = { ...query, selector: [...caller.scope, ...query.selector], after: cursor };
  const { items: names, next } = await pageOfNames(hub, filter, query.limit, 'document');
  const clusters = await listClusters(hub.store.db, { ...filter, names }, hub.settings.silentAfterSeconds);
  return { items: clusters.map((cluster) => toCluster(caller, cluster)), next };
}

/** The revision with which the agent compared the cluster for its last report. */
export const comparedRevision = (row: ListedCluster['row']): number =>
  row.attemptedRevision || row.appliedRevision || row.servedRevision;

/** With `ofNewest`, the wanted values of the drift are those of the newest revision, which may not be served yet. */
export async function getStatus(hub: Hub, caller: Caller, name: string, ofNewest = false): Promise<ClusterStatus> {
  authorise(caller, 'getStatus');
  const cluster = await findCluster(hub, caller, name);
  const { revision, appliedRevision, attemptedRevision, reportedAt } = cluster.row;
  const conditions = cluster.conditions ?? [];
  const hasDrift = conditionStatus(conditions, 'Drifted') === 'True';
  const seesSecrets = maySeeSecrets(caller);
  const [report, applied, compared, secrets, brokenRules] = await Promise.all([
    findReport(hub.store.db, name),
    findRevision(hub.store.db, name, appliedRevision),
    findRevision(hub.store.db, name, hasDrift ? (ofNewest ? revision : comparedRevision(cluster.row)) : null),
    valuesHiddenFrom(hub, caller, name),
    findBrokenRules(hub.store.db, cluster.row),
  ]);
  const seen = report?.observed ? withoutLiveManifests(report.observed) : undefined;
  const redacted = seen && redactWith(seen, secrets);
  const observed = seesSecrets ? seen : redacted;
  // Drift is a diff, and no diff shows an inline credential, whatever the reader's role.
  const wanted = compared && redactRevision(renderedDocumentOf(compared), !seesSecrets).rendered.objects;
  const objects = report?.objects ?? [];
  const network = applied ? networkStatus(applied.rendered.operatorNetwork, seen) : null;
  const status = hideInMessages(
    {
      ...summariseStatus(cluster),
      attemptedRevision,
      objects,
      nodes: report?.nodes ?? null,
      observed: observed ?? null,
      network: mapTexts(network, (text) => hideInText(text, secrets)),
      lastReport: report && cluster.state === 'silent' ? { at: reportedAt, conditions } : null,
      drift: driftedFields(
        objects.filter(({ state }) => state === 'Differs'),
        wanted ?? [],
        redacted ?? {},
      ),
      brokenRules,
    },
    secrets,
  );
  return { ...status, advice: adviceFor({ ...status, name, revision }, hub.now()) };
}

/**
 * The drift that is left once the newest revision is served. It omits the fields that this adopts or stops managing.
 */
export async function getDriftToUndo(hub: Hub, caller: Caller, name: string): Promise<ClusterStatus['drift']> {
  const [now, then] = await Promise.all([getStatus(hub, caller, name), getStatus(hub, caller, name, true)]);
  return then.drift.filter(({ object, path, wanted, live }) => {
    const before = now.drift.find((field) => field.object === object && field.path === path);
    // Two credentials that differ look the same once they are redacted.
    return sameJson(wanted, before?.wanted) || (wanted !== undefined && !sameJson(wanted, live));
  });
}

export interface Layered {
  stored: StoredCluster;
  effective: EffectiveDocument;
}

/** Loads a cluster's effective document, with the source of each field. The caller must have passed `findCluster`. */
export async function loadLayered(hub: Hub, caller: Caller, name: string): Promise<Layered> {
  const [[snapshot], catalog] = await Promise.all([
    loadSnapshots(hub.store.db, [name], [], 'read'),
    loadCatalog(hub.store.db),
  ]);
  if (!snapshot?.stored) throw notFound('cluster', name);
  const { row, newest } = snapshot.stored;
  const effective = effectiveOf(newest);
  const layers = layersFor(catalog, row.rollouts, row.labels);
  const own = seenDocument(
    withoutSettledRollouts(storedSources(snapshot.stored), unsettledRollouts(catalog)),
  ) as ClusterDocument;
  const profiles = layers.map(({ name, revision }) => {
    const profile = catalog.find((each) => each.name === name);
    const selector = profile?.specs[revision]?.selector ?? null;
    const isReadable = coversProfile(caller, profile) && coversSelectors(caller, [selector]);
    return { name, revision, ...(!isReadable && { beyondReach: true as const }) };
  });
  const document = maySeeSecrets(caller) ? effective : redactDocument(effective, true);
  const sources = sourcesOf(effective, own, layers);
  return { stored: snapshot.stored, effective: { revision: row.revision, document, profiles, sources } };
}

export async function getEffective(hub: Hub, caller: Caller, name: string): Promise<EffectiveDocument> {
  authorise(caller, 'getEffectiveDocument');
  await findCluster(hub, caller, name);
  return (await loadLayered(hub, caller, name)).effective;
}

/**
 * The values to hide from the caller: those of every variable that the cluster has had. Its agent may still report a
 * value that the document has since replaced.
 */
export async function valuesHiddenFrom(hub: Hub, caller: Caller, name: string): Promise<string[]> {
  return maySeeSecrets(caller) ? [] : variablesOf(...(await findDocumentsWithVars(hub.store.db, name)));
}

export type { ClusterCount };

export async function countFleet(hub: Hub, caller: Caller, filter: ClusterCriteria): Promise<ClusterCount[]> {
  authorise(caller, 'getFleetSummary');
  const selector = [...caller.scope, ...filter.selector];
  return countClusters(hub.store.db, { ...filter, selector }, hub.settings.silentAfterSeconds);
}

function countByState(groups: readonly ClusterCount[]): StateCounts {
  const counts = Object.fromEntries(['total', ...CLUSTER_STATES].map((state) => [state, 0])) as StateCounts;
  for (const { state, clusters } of groups) {
    counts[state] += clusters;
    counts.total += clusters;
  }
  return counts;
}

function countByStateAnd(
  groups: readonly ClusterCount[],
  keyOf: (group: ClusterCount) => string,
): Record<string, StateCounts> {
  const keys = [...new Set(groups.map(keyOf))].sort();
  return Object.fromEntries(keys.map((key) => [key, countByState(groups.filter((group) => keyOf(group) === key))]));
}

export async function getFleetSummary(hub: Hub, caller: Caller, filter: ClusterCriteria): Promise<FleetSummary> {
  const groups = await countFleet(hub, caller, filter);
  return {
    counts: countByState(groups),
    byRelease: countByStateAnd(groups, ({ release }) => release),
    byPlatform: countByStateAnd(groups, ({ platform }) => platform ?? 'unknown'),
  };
}
