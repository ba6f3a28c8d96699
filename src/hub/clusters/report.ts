import type { Condition, StatusReport } from '../../contract/protocol.ts';
import { claimedRanges, unstatedRanges } from '../../domain/changes/ranges.ts';
import { reportedFacts } from '../../domain/changes/reported-facts.ts';
import { isInPlace } from '../../domain/delivery/drift.ts';
import { afterReport, freesPlace, isNews, knownRevisionOf, mayGoOn } from '../../domain/delivery/reports.ts';
import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { withoutUrlPasswords } from '../../domain/findings/passwords.ts';
import { sameJson } from '../../domain/json/value.ts';
import { insertAudit } from '../../store/audit.ts';
import { findRanges, replaceUnstatedRanges } from '../../store/claims.ts';
import { findClusters, inBatchesThatFit, lockFreeClusters, updateClusters } from '../../store/clusters.ts';
import { HELD, wake, wakeAll, wakeRolloutsOf } from '../../store/delivery.ts';
import { findFacts, findLastReports, receiptOf, saveFacts, saveReports } from '../../store/reports.ts';
import { findDigests } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRow } from '../../store/tables/clusters.ts';
import { hasWebhooks } from '../../store/webhooks.ts';
import { authorise } from '../access/actions.ts';
import { type Caller, canReach } from '../access/caller.ts';
import { claimRows } from '../changes/claim.ts';
import { groupByCluster, loadSnapshots } from '../changes/snapshots.ts';
import { type Answer, batchedPerHub } from '../core/batch.ts';
import { HubError, heldUp, notFound, refused } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { troubleEvents } from '../webhooks/trouble.ts';
import { busyEvents, progressOf, recordEvidence, recordRepairs } from './events.ts';
import { findCluster } from './read.ts';

export interface ClusterReport extends StatusReport {
  name: string;
  caller: Caller;
  /** Of the report that this one follows, and whose `observed` it may leave out. */
  follows?: string;
}

/** The next write jumps past an applied revision, so a wild one would use up the cluster's numbers. */
const MAX_LEAD = 1_000_000;
const RETRY_MS = 200;
/** An agent gives up after 15 s and sends a newer report, which an older one must not overwrite. */
const PATIENCE_MS = 12_000;
/** Beside `observed`, these decide whether a cluster already has what its waiting revision asks for. */
const BEAR_ON_IN_PLACE = ['appliedRevision', 'drifted', 'suspended'] as const;

/** The hub's own record decides, so that the time survives an agent's restart. */
function withTransitionTimes(reported: readonly Condition[], stored: readonly Condition[] = []): Condition[] {
  return reported.map((condition) => {
    const unchanged = stored.find(({ type, status }) => type === condition.type && status === condition.status);
    const lastTransitionTime =
      unchanged?.lastTransitionTime ?? condition.lastTransitionTime ?? new Date().toISOString();
    return { ...condition, lastTransitionTime };
  });
}

function faultOf(report: ClusterReport, row: ClusterRow | undefined): HubError | undefined {
  if (!row || !canReach(report.caller, row.labels)) return notFound('cluster', report.name);
  if (report.follows && report.follows !== (row.reportedAt && receiptOf(row.reportedAt))) {
    return new HubError('conflict', "The hub's last report is not the one that this follows. Send a whole report");
  }
  if (report.appliedRevision <= row.revision + MAX_LEAD) return undefined;
  const message = `It is over ${MAX_LEAD} past the newest revision, ${row.revision}, which no restore explains`;
  return refused('The report', [fleetFinding('request-field', 'appliedRevision', message)]);
}

/** An operator's message may quote a proxy's URL, and every viewer reads what is stored here. */
function discreet<Entry extends { message?: string }>(entry: Entry): Entry {
  return entry.message ? { ...entry, message: withoutUrlPasswords(entry.message) } : entry;
}

/** Gives the report's receipt. A dry run only checks that the cluster exists. */
export async function putStatus(hub: Hub, report: ClusterReport, dryRun = false): Promise<string | undefined> {
  authorise(report.caller, 'putStatus', report.name);
  const [conditions, objects] = [report.conditions.map(discreet), report.objects?.map(discreet)];
  if (!dryRun) return recordPatiently(hub, { ...report, conditions, objects });
  await findCluster(hub, report.caller, report.name);
  return undefined;
}

/** A profile change may hold a cluster for seconds. Its report tries again, so that the others of its batch go on. */
async function recordPatiently(hub: Hub, report: ClusterReport): Promise<string> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const outcome = await recordReport(hub, report);
    if (outcome !== 'taken') return outcome.receipt;
    if (Date.now() > deadline) throw heldUp();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

async function recordReports(
  hub: Hub,
  reports: readonly ClusterReport[],
): Promise<Answer<'taken' | { receipt: string }>[]> {
  const arrived = reports.map(({ name }) => name);
  const { faults, taken, receipt, watched } = await hub.store.transaction(async (tx) => {
    const rows = new Map((await lockFreeClusters(tx, arrived)).map((row) => [row.name, row]));
    const names = [...rows.keys()];
    const missing = arrived.filter((name) => !rows.has(name));
    const taken = new Set(missing.length > 0 ? (await findClusters(tx, missing)).map(({ name }) => name) : []);
    const faults = reports.map((report) => faultOf(report, rows.get(report.name)));
    const sound = reports.filter((_, i) => !faults[i]);
    const accepted = await withKnownRevisions(tx, sound, rows);
    const [now, { silentAfterSeconds }] = [hub.now(), hub.settings];
    const states = accepted.map((report) => {
      const before = rows.get(report.name) as ClusterRow;
      return { report, before, after: { name: report.name, ...afterReport(before, report, now, silentAfterSeconds) } };
    });
    const changed = states.filter(({ before, after }) => isNews(before, after)).map(({ after }) => after.name);
    const [stored, ...woken] = await Promise.all([
      findLastReports(tx, names),
      wakeRolloutsOf(tx, changed, names),
      states.some(({ before, after }) => freesPlace(before, after)) && wakeAll(tx).then(() => true),
      states.some(({ before, after }) => mayGoOn(before, after)) && wake(tx, [HELD]).then(() => true),
    ]);
    const progress = accepted.map((report) =>
      progressOf(report, rows.get(report.name) as ClusterRow, stored.get(report.name)),
    );
    const repairs = states.map((state) => recordRepairs(state, stored.get(state.report.name)?.undone ?? [], now));
    await saveReports(
      tx,
      states.map(({ after }) => after),
      progress.map(({ report: { name, conditions, objects, observed, agent, nodes }, enforcedRevision }, i) => ({
        cluster: name,
        conditions: withTransitionTimes(conditions, stored.get(name)?.conditions),
        objects: objects ?? [],
        observed: observed ?? null,
        agent: agent ?? null,
        nodes: nodes ?? null,
        undone: repairs[i]?.keys ?? null,
        enforcedRevision,
      })),
    );
    const troubles = accepted.flatMap((report) =>
      troubleEvents(rows.get(report.name) as ClusterRow, stored.get(report.name)?.conditions ?? [], report),
    );
    const events = [
      ...(await recordEvidence(tx, progress, now)),
      ...repairs.flatMap((each) => each.events),
      ...states.flatMap((state) => busyEvents(state, now)),
    ];
    await insertAudit(tx, troubles.length > 0 && (await hasWebhooks(tx)) ? [...events, ...troubles] : events);
    await followReports(tx, accepted, rows);
    const mayBeInPlace = states.filter(
      ({ before, after }, i) =>
        before.candidate && (accepted[i]?.observed || BEAR_ON_IN_PLACE.some((key) => before[key] !== after[key])),
    );
    const isNowInPlace =
      mayBeInPlace.length > 0 &&
      (await recheckInPlace(
        tx,
        mayBeInPlace.map(({ after }) => after.name),
      ));
    return { faults, taken, receipt: receiptOf(now.toISOString()), watched: isNowInPlace || woken.includes(true) };
  });
  if (watched) hub.nudgeRollouts();
  return reports.map(({ name }, i) => (taken.has(name) ? 'taken' : (faults[i] ?? { receipt })));
}

const recordReport = batchedPerHub(recordReports, { maxSize: 200, maxInFlight: 2, keyOf: ({ name }) => name });

/** Most reports name the served revision, whose digest is in the row, and need no read. */
export async function withKnownRevisions<Report extends StatusReport & { name: string }>(
  tx: Db,
  reports: readonly Report[],
  rows: ReadonlyMap<string, ClusterRow>,
): Promise<Report[]> {
  const rowOf = ({ name }: Report): ClusterRow => rows.get(name) as ClusterRow;
  const keys = reports
    .filter((report) => report.appliedDigest && report.appliedRevision !== rowOf(report).servedRevision)
    .map(({ name, appliedRevision }) => ({ cluster: name, revision: appliedRevision }));
  const named = new Map((await findDigests(tx, keys)).map((revision) => [revision.cluster, revision]));
  return reports.map((report) => ({
    ...report,
    ...knownRevisionOf(rowOf(report), report, named.get(report.name)),
  }));
}

export async function refreshFacts(tx: Db, names: readonly string[]): Promise<void> {
  for await (const batch of inBatchesThatFit(tx, names.toSorted())) await refreshBatch(tx, batch);
}

async function refreshBatch(tx: Db, names: readonly string[]): Promise<void> {
  const snapshots = await loadSnapshots(tx, names, [], 'lock');
  const claimed = groupByCluster(await findRanges(tx, names));
  const found = snapshots.flatMap(({ name, stored }) => (stored ? { name, stored } : []));
  const ranges = found.flatMap(({ name, stored }) => {
    // VIPs are stored like unstated ranges, also where the document has them, so they are replaced with those.
    const vips = claimedRanges(renderedDocumentOf(stored.newest)).filter(({ kind }) => kind === 'vip');
    return claimRows(name, [...vips, ...unstatedRanges(stored, claimed.get(name) ?? [])]);
  });
  await replaceUnstatedRanges(tx, names, ranges);
  await saveFacts(
    tx,
    found.map(({ name, stored: { observed, row } }) => {
      const facts = reportedFacts(observed);
      return { name, release: facts.release ?? row.release, platform: facts.platform ?? row.platform, facts };
    }),
  );
}

/** Comes after the reports are saved. Most say nothing new, and cost one read together. */
export async function followReports(
  tx: Db,
  reports: readonly (StatusReport & { name: string })[],
  rowsBefore: ReadonlyMap<string, ClusterRow>,
): Promise<void> {
  const byName = new Map(reports.map((report) => [report.name, report]));
  const stale = (await findFacts(tx, [...byName.keys()])).filter(({ cluster, facts, hasUnstatedRanges }) => {
    const { observed, appliedRevision } = byName.get(cluster) as StatusReport;
    if (observed && !sameJson(facts, reportedFacts(observed))) return true;
    return hasUnstatedRanges && appliedRevision !== rowsBefore.get(cluster)?.appliedRevision;
  });
  await refreshFacts(
    tx,
    stale.map(({ cluster }) => cluster),
  );
}

/**
 * A fix may be written into the document before the cluster has reported it. This looks again at the waiting revisions
 * of these locked clusters, and says whether that changed any.
 */
export async function recheckInPlace(tx: Db, names: readonly string[]): Promise<boolean> {
  let hasChanged = false;
  for await (const batch of inBatchesThatFit(tx, names)) {
    const rows = (await loadSnapshots(tx, batch, [], 'read')).flatMap(({ name, stored }) => {
      const candidate = stored?.row.candidate;
      if (!stored || !candidate || stored.row.procedure) return [];
      const inPlace = isInPlace(stored, renderedDocumentOf(stored.newest)) || undefined;
      return inPlace === candidate.inPlace ? [] : { name, candidate: { ...candidate, inPlace } };
    });
    await updateClusters(tx, rows);
    hasChanged ||= rows.length > 0;
  }
  if (hasChanged) await wake(tx, [HELD]);
  return hasChanged;
}
