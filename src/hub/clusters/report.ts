// Stores agents' status reports. Reports that arrive together share one transaction, which updates each cluster's row,
// wakes the delivery steps that wait for it, writes audit events, and refreshes the facts that the cluster reports.
import type { Condition, StatusReport } from '../../contract/protocol.ts';
import { claimedRanges, unstatedRanges } from '../../domain/changes/ranges.ts';
import { reportedFacts } from '../../domain/changes/reported-facts.ts';
import { isInPlace } from '../../domain/delivery/drift.ts';
import { affectsRollouts, afterReport, freesSlot, knownRevisionOf, mayEndWait } from '../../domain/delivery/reports.ts';
import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { withoutUrlPasswords } from '../../domain/findings/wording.ts';
import { sameJson } from '../../domain/json/value.ts';
import { insertAudit } from '../../store/audit.ts';
import { findRanges, replaceUnstatedRanges } from '../../store/claims.ts';
import { findClusters, inBatchesThatFit, lockFreeClusters, updateClusters } from '../../store/cluster-rows.ts';
import { UNSERVED, wake, wakeAll, wakeRolloutsOf } from '../../store/delivery.ts';
import { findFacts, findLastReports, type LastReport, receiptOf, saveFacts, saveReports } from '../../store/reports.ts';
import { findDigests } from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRow } from '../../store/tables/clusters.ts';
import { hasWebhooks } from '../../store/webhooks.ts';
import { authorise, type Caller, canReach } from '../access/caller.ts';
import { claimRows } from '../changes/claim.ts';
import { groupByCluster, loadSnapshots } from '../changes/snapshots.ts';
import { HubError, heldUp, notFound, refused } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type Answer, batchedPerHub } from '../core/scheduling.ts';
import { troubleEvents } from '../webhooks/trouble.ts';
import { busyEvents, progressOf, recordApplied, repairEvents, type StatusUpdate } from './events.ts';
import { findCluster } from './read.ts';

interface ClusterReport extends StatusReport {
  name: string;
  caller: Caller;
  /** The receipt of the agent's previous report. With it, this report may leave out an unchanged `observed`. */
  follows?: string;
}

interface LockedReport {
  report: ClusterReport;
  row: ClusterRow;
}

/** How far a report may be ahead. The next write skips past it, so a wild number would use up all revisions. */
const MAX_LEAD = 1_000_000;
const RETRY_MS = 200;
/** An agent gives up after 15 s and sends a newer report, which a retry of the older one must not overwrite. */
const MAX_RETRY_MS = 12_000;
/** Besides `observed`, these fields decide whether a waiting revision is in place. */
const IN_PLACE_INPUTS = ['appliedRevision', 'drifted', 'suspended'] as const;

/** Keeps the stored `lastTransitionTime` of each unchanged condition, so that it survives an agent's restart. */
function withTransitionTimes(reported: readonly Condition[], stored: readonly Condition[] = []): Condition[] {
  return reported.map((condition) => {
    const unchanged = stored.find(({ type, status }) => type === condition.type && status === condition.status);
    const lastTransitionTime =
      unchanged?.lastTransitionTime ?? condition.lastTransitionTime ?? new Date().toISOString();
    return { ...condition, lastTransitionTime };
  });
}

function errorOf(report: ClusterReport, row: ClusterRow | undefined): HubError | undefined {
  if (!row || !canReach(report.caller, row.labels)) return notFound('cluster', report.name);
  if (report.follows && report.follows !== (row.reportedAt && receiptOf(row.reportedAt))) {
    return new HubError('conflict', "The hub's last report is not the one that this follows. Send a whole report");
  }
  if (report.appliedRevision <= row.revision + MAX_LEAD) return undefined;
  const message = `It is over ${MAX_LEAD} past the newest revision, ${row.revision}, which no restore explains`;
  return refused('The report', [fleetFinding('request-field', 'appliedRevision', message)]);
}

/** An operator's message may quote a proxy's URL with its password, and every viewer can read what is stored here. */
function withoutPasswords<Entry extends { message?: string }>(entry: Entry): Entry {
  return entry.message ? { ...entry, message: withoutUrlPasswords(entry.message) } : entry;
}

/**
 * Gives each report with its cluster before and after. Most reports name the served revision, whose digest is in the
 * cluster's row, so only the others cost a read.
 */
async function updatesOf(hub: Hub, tx: Db, reports: readonly LockedReport[], now: Date): Promise<StatusUpdate[]> {
  const keys = reports
    .filter(({ report, row }) => report.appliedDigest && report.appliedRevision !== row.servedRevision)
    .map(({ report }) => ({ cluster: report.name, revision: report.appliedRevision }));
  const named = new Map((await findDigests(tx, keys)).map((revision) => [revision.cluster, revision]));
  return reports.map(({ report: sent, row: before }) => {
    const report = { ...sent, ...knownRevisionOf(before, sent, named.get(sent.name)) };
    const after = { name: before.name, ...afterReport(before, report, now, hub.settings.silentAfterSeconds) };
    return { report, before, after };
  });
}

/** Schedules the steps that these reports may let go on. It returns whether there is any. */
async function wakeDelivery(tx: Db, updates: readonly StatusUpdate[], heard: readonly string[]): Promise<boolean> {
  const changed = updates
    .filter(({ before, after }) => affectsRollouts(before, after))
    .map(({ before }) => before.name);
  const hasFreedSlot = updates.some(({ before, after }) => freesSlot(before, after));
  const mayServe = updates.some(({ before, after }) => mayEndWait(before, after));
  const [hasWokenRollout] = await Promise.all([
    wakeRolloutsOf(tx, changed, heard),
    hasFreedSlot && wakeAll(tx),
    mayServe && wake(tx, [UNSERVED]),
  ]);
  return hasWokenRollout || hasFreedSlot || mayServe;
}

/** Saves the reports, and the audit events for what is new in them. */
async function saveUpdates(
  tx: Db,
  updates: readonly StatusUpdate[],
  lastReports: ReadonlyMap<string, LastReport>,
  now: Date,
): Promise<void> {
  const compared = updates.map((update) => {
    const { report, before } = update;
    const last = lastReports.get(before.name);
    const progress = progressOf(report, before, last);
    const repairs = repairEvents(update, last?.undone ?? [], now);
    const details = {
      cluster: before.name,
      conditions: withTransitionTimes(report.conditions, last?.conditions),
      objects: report.objects ?? [],
      observed: report.observed ?? null,
      agent: report.agent ?? null,
      nodes: report.nodes ?? null,
      undone: repairs.keys ?? null,
      enforcedRevision: progress.enforcedRevision,
    };
    return { details, progress, repairs, troubles: troubleEvents(before, last?.conditions ?? [], report) };
  });
  const summaries = updates.map(({ after }) => after);
  const [details, progress] = [compared.map((each) => each.details), compared.map((each) => each.progress)];
  await saveReports(tx, summaries, details);
  const events = [
    ...(await recordApplied(tx, progress, now)),
    ...compared.flatMap(({ repairs }) => repairs.events),
    ...updates.flatMap((update) => busyEvents(update, now)),
  ];
  const troubles = compared.flatMap((each) => each.troubles);
  await insertAudit(tx, troubles.length > 0 && (await hasWebhooks(tx)) ? [...events, ...troubles] : events);
}

/** Updates the release, the platform and the claimed ranges of these clusters from their stored reports. */
export async function refreshFacts(tx: Db, names: readonly string[]): Promise<void> {
  for await (const batch of inBatchesThatFit(tx, names.toSorted())) await refreshFactsOfBatch(tx, batch);
}

async function refreshFactsOfBatch(tx: Db, names: readonly string[]): Promise<void> {
  const snapshots = await loadSnapshots(tx, names, [], 'lock');
  const claimed = groupByCluster(await findRanges(tx, names));
  const found = snapshots.flatMap(({ name, stored }) => (stored ? { name, stored } : []));
  const ranges = found.flatMap(({ name, stored }) => {
    // VIPs are stored like unstated ranges, also where the document has them, so they are replaced with those.
    const vips = claimedRanges(renderedDocumentOf(stored.newest)).filter(({ kind }) => kind === 'vip');
    return claimRows(name, [...vips, ...unstatedRanges(stored, claimed.get(name) ?? [])]);
  });
  await replaceUnstatedRanges(tx, names, ranges);
  const rows = found.map(({ name, stored: { observed, row } }) => {
    const facts = reportedFacts(observed);
    return { name, release: facts.release ?? row.release, platform: facts.platform ?? row.platform, facts };
  });
  await saveFacts(tx, rows);
}

/** Runs after the reports are saved. Most reports change no fact, and a whole batch of those costs one read. */
async function refreshStaleFacts(tx: Db, updates: readonly StatusUpdate[]): Promise<void> {
  const byName = new Map(updates.map((update) => [update.before.name, update]));
  const stale = (await findFacts(tx, [...byName.keys()])).flatMap(({ cluster, facts, hasUnstatedRanges }) => {
    const { report, before } = byName.get(cluster) as StatusUpdate;
    const hasNewFacts = report.observed && !sameJson(facts, reportedFacts(report.observed));
    return hasNewFacts || (hasUnstatedRanges && report.appliedRevision !== before.appliedRevision) ? cluster : [];
  });
  await refreshFacts(tx, stale);
}

/**
 * A fix by hand may be written into the document before the cluster has reported it. This checks again whether each
 * waiting revision is in place, and returns whether any changed.
 */
async function recheckInPlace(tx: Db, updates: readonly StatusUpdate[]): Promise<boolean> {
  const mayChange = ({ report, before, after }: StatusUpdate): boolean =>
    report.observed !== undefined || IN_PLACE_INPUTS.some((key) => before[key] !== after[key]);
  const names = updates.filter((each) => each.before.candidate && mayChange(each)).map(({ before }) => before.name);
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
  if (hasChanged) await wake(tx, [UNSERVED]);
  return hasChanged;
}

/** Stores a batch in one transaction. The answer is `locked` where another transaction has locked the cluster. */
async function recordReports(
  hub: Hub,
  reports: readonly ClusterReport[],
): Promise<Answer<'locked' | { receipt: string }>[]> {
  const names = reports.map(({ name }) => name);
  const { answers, hasWoken } = await hub.store.transaction(async (tx) => {
    const rows = new Map((await lockFreeClusters(tx, names)).map((row) => [row.name, row]));
    const missing = names.filter((name) => !rows.has(name));
    const locked = new Set(missing.length > 0 ? (await findClusters(tx, missing)).map(({ name }) => name) : []);
    const errors = reports.map((report) => errorOf(report, rows.get(report.name)));
    const valid = reports.flatMap((report, i) =>
      errors[i] ? [] : { report, row: rows.get(report.name) as ClusterRow },
    );
    const now = hub.now();
    const updates = await updatesOf(hub, tx, valid, now);
    const heard = [...rows.keys()];
    const [lastReports, hasWoken] = await Promise.all([findLastReports(tx, heard), wakeDelivery(tx, updates, heard)]);
    await saveUpdates(tx, updates, lastReports, now);
    await refreshStaleFacts(tx, updates);
    const hasChangedInPlace = await recheckInPlace(tx, updates);
    const receipt = receiptOf(now.toISOString());
    return {
      answers: names.map((name, i) => (locked.has(name) ? ('locked' as const) : (errors[i] ?? { receipt }))),
      hasWoken: hasWoken || hasChangedInPlace,
    };
  });
  if (hasWoken) hub.nudgeRollouts();
  return answers;
}

const recordReport = batchedPerHub(recordReports, { maxSize: 200, maxInFlight: 2, keyOf: ({ name }) => name });

/** Stores the report, and returns its receipt. A dry run only checks that the cluster exists. */
export async function putStatus(hub: Hub, sent: ClusterReport, dryRun = false): Promise<string | undefined> {
  authorise(sent.caller, 'putStatus', sent.name);
  if (dryRun) {
    await findCluster(hub, sent.caller, sent.name);
    return undefined;
  }
  const report = {
    ...sent,
    conditions: sent.conditions.map(withoutPasswords),
    objects: sent.objects?.map(withoutPasswords),
  };
  // A profile change may lock a cluster for seconds. Its report retries alone, so that the rest of the batch goes on.
  const deadline = Date.now() + MAX_RETRY_MS;
  for (;;) {
    const outcome = await recordReport(hub, report);
    if (outcome !== 'locked') return outcome.receipt;
    if (Date.now() > deadline) throw heldUp();
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}
