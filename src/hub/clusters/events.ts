// Makes audit events from agents' reports: a revision was applied, the cluster *settled* on it (healthy, with its nodes
// done), drift was repaired, or other work on the nodes began or ended.
//
// Agents repeat themselves, so each report is first compared with the one before, and only a difference costs a query.
// A revision's row has its *apply record*, which ensures that each of its events is written once.
import type { Condition, StatusReport, UndoneDrift } from '../../contract/protocol.ts';
import { earliest } from '../../domain/delivery/clock.ts';
import { busyCause, conditionStatus, healthOf } from '../../domain/delivery/conditions.ts';
import type { AfterReport } from '../../domain/delivery/reports.ts';
import type { Busy } from '../../domain/delivery/state.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import type { Author } from '../../domain/model/provenance.ts';
import type { NewAuditRow } from '../../store/audit.ts';
import type { LastReport } from '../../store/reports.ts';
import {
  type ApplyRecord,
  findApplyRecords,
  markCarried,
  type StoredApplyRecord,
  saveApplyRecords,
} from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRow } from '../../store/tables/clusters.ts';
import { auditEvent } from '../audit/audit.ts';

type Report = StatusReport & { name: string; caller: Author };

/** A report, with its cluster's state before and after it. */
export interface StatusUpdate {
  report: Report;
  before: ClusterRow;
  after: AfterReport & { name: string };
}

/** What one report says of its applied revision. */
interface Progress {
  report: Report;
  row: ClusterRow;
  /** The highest revision that the agent has applied in enforce mode. It only rises, so none is recorded twice. */
  enforcedRevision: number;
  /** The `enforcedRevision` of the previous report. */
  enforcedBefore: number;
  /** This is the first report of the revision as applied. */
  applies: boolean;
  settles: boolean;
  /** The report may add to the revision's apply record. */
  hasUpdate: boolean;
}

/** The reason of Available=True says whether the agent enforces. Undefined where the conditions do not tell. */
function isObserving(conditions: readonly Condition[]): boolean | undefined {
  const reason = conditions.find(({ type }) => type === 'Available')?.reason;
  if (reason === 'Observing') return true;
  return reason === 'AsExpected' || reason === 'NothingConfigured' ? false : undefined;
}

function hasSettled(
  { appliedRevision, attemptedRevision }: { appliedRevision: number | null; attemptedRevision?: number | null },
  { conditions, nodes }: { conditions: readonly Condition[]; nodes?: LastReport['nodes'] },
): boolean {
  // If the agent is not enforcing and the cluster has drifted, its health may be due to a fix by hand.
  const isNotEnforcing = isObserving(conditions) || conditionStatus(conditions, 'Suspended') === 'True';
  if (isNotEnforcing && conditionStatus(conditions, 'Drifted') === 'True') return false;
  const isOfApplied = (attemptedRevision ?? appliedRevision) === appliedRevision;
  return isOfApplied && healthOf(conditions) === 'healthy' && nodes?.done !== false;
}

/**
 * `row` and `last` are from before the report. Its `appliedRevision` is 0 if the hub reused that number after a
 * restore.
 */
export function progressOf(report: Report, row: ClusterRow, last: LastReport | undefined): Progress {
  const { appliedRevision, appliedAt, revisionUnknown, conditions, nodes } = report;
  const enforcedBefore = last?.enforcedRevision ?? 0;
  const isRepeated = appliedRevision === row.appliedRevision;
  const settles = hasSettled(report, report);
  // A revision that the cluster matched during an emergency hold counts once the agent enforces it again.
  const enforces = !(isObserving(conditions) ?? row.hold !== null) && (!isRepeated || settles);
  // An agent sends `appliedAt` only for what it has enforced, even if it has been told to observe since.
  const wasEnforced = !revisionUnknown && (appliedAt !== undefined || enforces);
  const enforcedRevision = Math.max(enforcedBefore, wasEnforced ? Math.min(appliedRevision, row.revision) : 0);
  // A restore may have lost the revision that the cluster runs, and the hub may have another with its number.
  const wasServed = appliedRevision <= row.servedRevision && !(row.diverged && isRepeated);
  const applies = enforcedRevision > enforcedBefore;
  const hasProgressed =
    !isRepeated || !last || (settles && !hasSettled(row, last)) || nodes?.disrupted !== last.nodes?.disrupted;
  const isCurrent = !revisionUnknown && wasServed && appliedRevision > 0 && appliedRevision === enforcedRevision;
  const hasUpdate = isCurrent && (applies || hasProgressed);
  return { report, row, enforcedRevision, enforcedBefore, applies, settles, hasUpdate };
}

/** Uses the cluster's own time if it lies between the revision's creation and now, and otherwise the report's time. */
function timeOfApplying({ appliedAt }: Report, createdAt: string, now: Date): string {
  const claimed = new Date(appliedAt ?? now);
  return (claimed >= new Date(createdAt) && claimed <= now ? claimed : now).toISOString();
}

/**
 * The revision's new apply record, or undefined if there is nothing to add. The record is final once it has settled.
 */
function applyRecordAfter(stored: StoredApplyRecord, progress: Progress, now: Date): ApplyRecord | undefined {
  const { report, applies, settles } = progress;
  const appliedAt = stored.appliedAt ?? (applies ? timeOfApplying(report, stored.createdAt, now) : null);
  if (!appliedAt || stored.settledAt) return undefined;
  // An agent that has lost its state starts to count anew.
  const counts = [stored.disruptedNodes, report.nodes?.disrupted].filter((count) => typeof count === 'number');
  const disruptedNodes = counts.length > 0 ? Math.max(...counts) : null;
  const settledAt = settles ? now.toISOString() : null;
  return { cluster: stored.cluster, revision: stored.revision, appliedAt, settledAt, disruptedNodes };
}

/** The event has the provenance of the change, and is kept as long as the event that made the revision. */
function eventOf(
  action: 'cluster.applied' | 'cluster.settled',
  { report, row }: Progress,
  { revision, provenance, effect }: StoredApplyRecord,
  detail: JsonObject,
): NewAuditRow {
  const more = { labels: row.labels, revision, kept: true, detail: { effect, ...detail } };
  return { ...auditEvent(report.caller, action, row.name, more), provenance };
}

/** By cluster, the effect of a disruptive revision that the agent skipped. The applied revision carries that too. */
async function findCarriedEffects(
  tx: Db,
  changes: readonly { stored: StoredApplyRecord; progress: Progress }[],
): Promise<Map<string, string>> {
  const skipped = changes
    .filter(({ stored, progress }) => stored.rebootRevision > progress.enforcedBefore)
    .filter(({ stored }) => stored.rebootRevision < stored.revision)
    .map(({ stored }) => ({ cluster: stored.cluster, revision: stored.rebootRevision }));
  const disruptive = (await findApplyRecords(tx, skipped)).filter(({ effect }) => disruptsNodes(effect));
  return new Map(disruptive.map(({ cluster, effect }) => [cluster, effect]));
}

/** Whether the hub expected no disruption when it served the revision, as is usual for a cluster's first. */
function isUnforeseen({ disruption }: ClusterRow, { effect }: StoredApplyRecord): boolean {
  return !disruptsNodes(effect) && (!disruption?.reboots || disruption.permittedAt !== undefined);
}

/** Saves what these reports add to their revisions' apply records, and returns the audit events for that. */
export async function recordApplied(tx: Db, all: readonly Progress[], now: Date): Promise<NewAuditRow[]> {
  const updates = new Map(all.filter(({ hasUpdate }) => hasUpdate).map((progress) => [progress.row.name, progress]));
  const keys = [...updates].map(([cluster, { enforcedRevision }]) => ({ cluster, revision: enforcedRevision }));
  const changes = (await findApplyRecords(tx, keys)).flatMap((stored) => {
    const progress = updates.get(stored.cluster) as Progress;
    const record = applyRecordAfter(stored, progress, now);
    return record ? { stored, progress, record } : [];
  });
  const skips = changes
    .filter(({ stored, progress }) => !stored.appliedAt && stored.revision > progress.enforcedBefore + 1)
    .map(({ stored: { cluster, revision }, progress }) => ({
      cluster,
      revision: progress.enforcedBefore,
      carriedBy: revision,
    }));
  const rows = changes.map(({ record }) => record);
  const [carried, effects] = await Promise.all([
    markCarried(tx, skips),
    findCarriedEffects(tx, changes),
    saveApplyRecords(tx, rows),
  ]);
  return changes.flatMap(({ stored, progress, record: { appliedAt, settledAt, disruptedNodes } }) => {
    const carries = carried
      .filter(({ cluster }) => cluster === stored.cluster)
      .map(({ revision }) => revision)
      .sort((a, b) => a - b);
    const applied = { appliedAt, carries, carriedEffect: effects.get(stored.cluster) };
    const settled = {
      appliedAt,
      settledAt,
      disruptedNodes,
      ...(disruptedNodes && isUnforeseen(progress.row, stored) && { startedAt: appliedAt }),
      ...(progress.row.awaitsReport && { afterRestore: true }),
    };
    return [
      ...(stored.appliedAt ? [] : [eventOf('cluster.applied', progress, stored, applied)]),
      ...(settledAt ? [eventOf('cluster.settled', progress, stored, settled)] : []),
    ];
  });
}

const keyOf = ({ at, object }: UndoneDrift): string => `${at} ${object}`;
const keyOfEnd = (drift: UndoneDrift): string => `settled ${keyOf(drift)}`;

/**
 * Returns an event for each new repair of drift, and one when the nodes are done with the disruptive repairs. Every
 * report repeats the agent's latest repairs, so the caller saves `keys`, and passes them as `audited` with the next.
 */
export function repairEvents(
  { report: { caller, undone }, before: { name, labels, awaitsReport }, after }: StatusUpdate,
  audited: readonly string[],
  now: Date,
): { events: NewAuditRow[]; keys?: string[] } {
  if (!undone) return { events: [] };
  const events = undone
    .filter((drift) => !audited.includes(keyOf(drift)))
    .map((drift) => {
      // The cluster's clock may be ahead.
      const startedAt = drift.disrupts ? earliest(now.toISOString(), new Date(drift.at).toISOString()) : undefined;
      return auditEvent(caller, 'cluster.drift-undone', name, { labels, detail: { ...drift, startedAt } });
    });
  const ends = undone
    .filter(({ disrupts }) => disrupts)
    .map(keyOfEnd)
    .filter((key) => after.healthySince !== null || audited.includes(key));
  if (ends.some((key) => !audited.includes(key))) {
    const detail = { endedAt: awaitsReport ? null : now.toISOString() };
    events.push(auditEvent(caller, 'cluster.repair-settled', name, { labels, detail }));
  }
  return { events, keys: [...undone.map(keyOf), ...ends] };
}

/** Identifies the work that keeps a cluster busy, even as it gets stuck or changes pool. Each upgrade is new work. */
function workOf(busy: Busy | null): string | undefined {
  const cause = busyCause(busy);
  return cause === 'upgrade' ? `${cause} ${/\d+\.\d+\.\d+/.exec(busy?.message ?? '')}` : cause;
}

/** Returns the events for when an upgrade, or another tool's change, began or stopped disrupting the nodes. */
export function busyEvents({ report, before, after }: StatusUpdate, now: Date): NewAuditRow[] {
  const [ended, begun] = [workOf(before.busy), workOf(after.busy)];
  if (ended === begun) return [];
  const eventOf = (action: 'cluster.busy' | 'cluster.busy-ended', busy: Busy | null, times: object): NewAuditRow => {
    const detail = { cause: busyCause(busy), message: busy?.message, ...times };
    return auditEvent(report.caller, action, before.name, { labels: before.labels, detail });
  };
  // The end is not known after a restore, nor to an agent that cannot read its state.
  const endedAt = before.awaitsReport || report.revisionUnknown ? null : now.toISOString();
  return [
    ...(ended ? [eventOf('cluster.busy-ended', before.busy, { endedAt })] : []),
    ...(begun ? [eventOf('cluster.busy', after.busy, { startedAt: now.toISOString() })] : []),
  ];
}
