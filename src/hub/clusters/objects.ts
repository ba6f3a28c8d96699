// A cluster's objects and its hosts' network: what the newest revision wants, beside what the agent has reported.
import type { ClusterHosts, ClusterObject, ClusterObjects, ObjectReport } from '../../contract/index.ts';
import type { KubeObject } from '../../domain/cluster/document.ts';
import { identityOf } from '../../domain/cluster/object-list.ts';
import { effectiveOf, renderedDocumentOf, type StoredRevision } from '../../domain/delivery/snapshot.ts';
import { identityOfReported } from '../../domain/evaluation/drift.ts';
import { redactRevision } from '../../domain/evaluation/redact.ts';
import { hideInMessages, hideInText } from '../../domain/evaluation/secret-values.ts';
import { isWithinPath, mapTexts, sameJson } from '../../domain/json/value.ts';
import { partFinder } from '../../domain/kinds/objects/check.ts';
import { fateOf, indexed } from '../../domain/kinds/objects/cluster-objects.ts';
import { pathOf } from '../../domain/kinds/objects/known/index.ts';
import { hostTopology } from '../../domain/kinds/objects/topology.ts';
import { findReport } from '../../store/reports.ts';
import { findRevision } from '../../store/revisions.ts';
import { authorise, type Caller, maySeeSecrets } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { comparedRevision, findCluster, type Layered, loadLayered, valuesHiddenFrom } from './read.ts';

interface Loaded extends Layered {
  header: Omit<ClusterObjects, 'items'>;
  reports: Map<string, ObjectReport>;
  /** The revision with which the agent compared the cluster for its last report. */
  compared?: StoredRevision;
  /** The values that the caller may not see. */
  secrets: string[];
}

async function load(hub: Hub, caller: Caller, name: string): Promise<Loaded> {
  const { row, state } = await findCluster(hub, caller, name);
  const [layered, report, compared, secrets] = await Promise.all([
    loadLayered(hub, caller, name),
    findReport(hub.store.db, name),
    findRevision(hub.store.db, name, row.appliedRevision === null ? null : comparedRevision(row)),
    valuesHiddenFrom(hub, caller, name),
  ]);
  const header = { revision: layered.stored.newest.revision, reportedAt: row.reportedAt, silent: state === 'silent' };
  const reports = new Map(report?.objects.map((each) => [identityOfReported(each), each]));
  return { ...layered, header, reports, compared, secrets };
}

const renderedBy = (revision: StoredRevision | undefined): ReadonlyMap<string, KubeObject> =>
  indexed(revision?.rendered.objects ?? []);
const takenBackBy = (revision: StoredRevision | undefined): ReadonlyMap<string, KubeObject> =>
  indexed(revision?.delivery.restore?.objects ?? []);

function objectsOf({ stored, effective, reports, compared }: Loaded): ClusterObject[] {
  const { newest, served, applied, observed } = stored;
  const [wanted, offered, seen] = [renderedBy(newest), renderedBy(served), renderedBy(compared)];
  const takenBack = new Map([applied, compared, served, newest].flatMap((revision) => [...takenBackBy(revision)]));
  const [stillApplied, done] = [renderedBy(applied), takenBackBy(applied)];
  const partOf = partFinder({ document: effectiveOf(newest), live: observed });
  const layers = [...effective.profiles.map(({ name }) => `profile/${name}`), 'cluster'];
  const sources = Object.entries(effective.sources);

  function pendingOf(id: string): ClusterObject['pending'] {
    if (!sameJson(wanted.get(id), offered.get(id))) return { revision: newest.revision, held: true };
    return sameJson(offered.get(id), seen.get(id)) ? null : { revision: served.revision, held: false };
  }
  function removalOf(id: string, object: KubeObject): ClusterObject['removal'] {
    if (done.has(id) && !offered.has(id) && !seen.has(id)) {
      const planned = applied?.impact.reasons.find(({ path, fate }) => fate && path === pathOf(object));
      return { fate: applied?.delivery.mode === 'observe' ? 'stays' : (planned?.fate ?? null), applied: true };
    }
    // The agent removes only what a bundle names in `restore`, and nothing in observe mode.
    if (!takenBack.has(id) || effectiveOf(newest).mode === 'observe') return { fate: 'stays', applied: false };
    return { fate: partOf(object) ? 'restored' : fateOf(object, observed), applied: false };
  }

  const headers = [...reports].map(([id, { apiVersion, kind, namespace, name }]): [string, KubeObject] => [
    id,
    { apiVersion, kind, metadata: { namespace, name } },
  ]);
  const former = new Map([...headers, ...takenBack, ...stillApplied, ...seen, ...offered]);
  return [...wanted, ...[...former].filter(([id]) => !wanted.has(id))].map(([id, object]) => {
    const { apiVersion, kind, metadata } = object;
    const path = wanted.has(id) ? (partOf(object) ?? pathOf(object)) : null;
    const isOwn = (field: string): boolean => path !== null && isWithinPath(field, path);
    const setters = new Set(sources.flatMap(([field, source]) => (isOwn(field) ? source : [])));
    const report = reports.get(id);
    // A report may name an object of a revision that a restore has lost, and the hub knows nothing else of that.
    const isKnown = [takenBack, stillApplied, seen, offered].some((objects) => objects.has(id));
    return {
      id,
      apiVersion,
      kind,
      namespace: metadata.namespace,
      name: metadata.name,
      path,
      report: report ? { state: report.state, paths: report.paths, message: report.message } : null,
      pending: pendingOf(id),
      removal: path === null && isKnown ? removalOf(id, object) : null,
      sources: layers.filter((layer) => setters.has(layer)),
      findings: newest.warnings.filter((finding) => isOwn(finding.path)),
      manifest: null,
    };
  });
}

/** Lists the objects in the order in which the agent writes them, followed by those that have left the document. */
export async function getObjects(hub: Hub, caller: Caller, name: string): Promise<ClusterObjects> {
  authorise(caller, 'listClusterObjects');
  const loaded = await load(hub, caller, name);
  const { secrets, stored } = loaded;
  const whole = renderedDocumentOf(stored.newest);
  // Redaction keeps the order, but may change a name that a variable fills.
  const manifests = (maySeeSecrets(caller) ? whole : redactRevision(whole, true)).rendered.objects;
  const shown = new Map(whole.rendered.objects.map((object, i) => [identityOf(object), manifests[i]]));
  const items = hideInMessages(objectsOf(loaded), secrets).map((each) => ({
    ...each,
    manifest: shown.get(each.id) ?? null,
  }));
  return { ...loaded.header, items };
}

export async function getHosts(hub: Hub, caller: Caller, name: string): Promise<ClusterHosts> {
  authorise(caller, 'getClusterHosts');
  const loaded = await load(hub, caller, name);
  const { newest, applied, observed: live } = loaded.stored;
  const inPlace = objectsOf(loaded).filter(
    ({ report, pending }) => !pending && (report?.state === 'Applied' || report?.state === 'Unchanged'),
  );
  const topology = hostTopology(
    { document: effectiveOf(newest), previous: applied && effectiveOf(applied), live },
    new Set(inPlace.map(({ id }) => id)),
  );
  // The graph is built from the true names, since hidden ones would all be alike.
  const shown = mapTexts(hideInMessages(topology, loaded.secrets), (text, path) =>
    ['name', 'selector'].includes(String(path.at(-1))) || ['details', 'nodes'].includes(String(path.at(-2)))
      ? hideInText(text, loaded.secrets)
      : text,
  );
  return { ...loaded.header, omittedNodes: live?.hosts?.omitted ?? 0, ...shown };
}
