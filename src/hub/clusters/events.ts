// Records when a cluster applied a revision, when it had settled on it, and how many nodes that disrupted. A report is
// first compared with the one before, so that only news costs a statement. The revision's own row then says what is
// recorded already, so that each event is written once.
import type { Condition, StatusReport, UndoneDrift } from '../../contract/protocol.ts';
import { earliest } from '../../domain/delivery/clock.ts';
import { busyCause, conditionStatus, healthOf } from '../../domain/delivery/conditions.ts';
import type { Busy, Reported } from '../../domain/delivery/state.ts';
import type { JsonObject } from '../../domain/json/value.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import type { NewAuditRow } from '../../store/audit.ts';
import type { LastReport } from '../../store/reports.ts';
import {
  type Evidence,
  findEvidence,
  markCarried,
  type RevisionEvidence,
  saveEvidence,
} from '../../store/revisions.ts';
import type { Db } from '../../store/store.ts';
import type { ClusterRow } from '../../store/tables/clusters.ts';
import { type Author, auditEvent } from '../audit/audit.ts';

type Report = StatusReport & { name: string; caller: Author };

/** A report, and its cluster without and with it. */
export interface Transition {
  report: Report;
  before: ClusterRow;
  after: Reported;
}

/** What one report says of its applied revision. */
interface Progress {
  report: Report;
  row: ClusterRow;
  /** To be saved with the report. It only rises, so no revision is taken for newly applied twice. */
  enforcedRevision: number;
  /** What that was before. */
  enforcedBefore: number;
  applies: boolean;
  settles: boolean;
  isNews: boolean;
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
  // While the agent stands aside, the health of a cluster that differs from its revision may be due to a fix by hand.
  const standsAside = isObserving(conditions) || conditionStatus(conditions, 'Suspended') === 'True';
  if (standsAside && conditionStatus(conditions, 'Drifted') === 'True') return false;
  const isOfApplied = (attemptedRevision ?? appliedRevision) === appliedRevision;
  return isOfApplied && healthOf(conditions) === 'healthy' && nodes?.done !== false;
}

/** `row` and `last` are from before the report, whose `appliedRevision` is 0 if a restore has reused that number. */
export function progressOf(report: Report, row: ClusterRow, last: LastReport | undefined): Progress {
  const { appliedRevision, appliedAt, revisionUnknown, conditions, nodes } = report;
  const enforcedBefore = last?.enforcedRevision ?? 0;
  const isRepeated = appliedRevision === row.appliedRevision;
  const settles = hasSettled(report, report);
  // A revision that the cluster matched under a hold counts once the agent enforces it, with nothing left to write.
  const enforces = !(isObserving(conditions) ?? row.hold !== null) && (!isRepeated || settles);
  // An agent gives a time only for what it has enforced, so that holds even if it has been told to observe since.
  const wasEnforced = !revisionUnknown && (appliedAt !== undefined || enforces);
  const enforcedRevision = Math.max(enforcedBefore, wasEnforced ? Math.min(appliedRevision, row.revision) : 0);
  // A restore may have lost the revision that the cluster runs, and the hub may have another with its number.
  const wasServed = appliedRevision <= row.servedRevision && !(row.diverged && isRepeated);
  const applies = enforcedRevision > enforcedBefore;
  const hasMoved =
    !isRepeated || !last || (settles && !hasSettled(row, last)) || nodes?.disrupted !== last.nodes?.disrupted;
  const isCurrent = !revisionUnknown && wasServed && appliedRevision > 0 && appliedRevision === enforcedRevision;
  const isNews = isCurrent && (applies || hasMoved);
  return { report, row, enforcedRevision, enforcedBefore, applies, settles, isNews };
}

/** The cluster's own time counts only where it can be true. The time of the report stands in for any other. */
function timeOfApplying({ appliedAt }: Report, createdAt: string, now: Date): string {
  const claimed = new Date(appliedAt ?? now);
  return (claimed >= new Date(createdAt) && claimed <= now ? claimed : now).toISOString();
}

/** Undefined where there is nothing to add. The record of a revision is closed once it has settled. */
function evidenceAfter(stored: RevisionEvidence, progress: Progress, now: Date): Evidence | undefined {
  const { report, applies, settles } = progress;
  const appliedAt = stored.appliedAt ?? (applies ? timeOfApplying(report, stored.createdAt, now) : null);
  if (!appliedAt || stored.settledAt) return undefined;
  // An agent that has lost its state starts to count anew.
  const counts = [stored.disruptedNodes, report.nodes?.disrupted].filter((count) => typeof count === 'number');
  const disruptedNodes = counts.length > 0 ? Math.max(...counts) : null;
  const settledAt = settles ? now.toISOString() : null;
  return { cluster: stored.cluster, revision: stored.revision, appliedAt, settledAt, disruptedNodes };
}

/** It has the provenance of the change, and lives as long as the event that made the revision. */
function eventOf(
  action: 'cluster.applied' | 'cluster.settled',
  { report, row }: Progress,
  { revision, provenance, effect }: RevisionEvidence,
  detail: JsonObject,
): NewAuditRow {
  const more = { labels: row.labels, revision, kept: true, detail: { effect, ...detail } };
  return { ...auditEvent(report.caller, action, row.name, more), provenance };
}

/** A skipped revision that was served as a disruption still disrupts the nodes, however harmless the applied one is. */
async function findCarriedEffects(
  tx: Db,
  changes: readonly { stored: RevisionEvidence; progress: Progress }[],
): Promise<Map<string, string>> {
  const skipped = changes
    .filter(({ stored, progress }) => stored.rebootRevision > progress.enforcedBefore)
    .filter(({ stored }) => stored.rebootRevision < stored.revision)
    .map(({ stored }) => ({ cluster: stored.cluster, revision: stored.rebootRevision }));
  const disruptive = (await findEvidence(tx, skipped)).filter(({ effect }) => disruptsNodes(effect));
  return new Map(disruptive.map(({ cluster, effect }) => [cluster, effect]));
}

/** The hub knew of no disruption when it served the revision, as is usual for a cluster's first. */
function isUnforeseen({ disruption }: ClusterRow, { effect }: RevisionEvidence): boolean {
  return !disruptsNodes(effect) && (!disruption?.reboots || disruption.permittedAt !== undefined);
}

/** Saves what these reports add to their revisions, and gives the audit events for that. */
export async function recordEvidence(tx: Db, all: readonly Progress[], now: Date): Promise<NewAuditRow[]> {
  const news = new Map(all.filter(({ isNews }) => isNews).map((progress) => [progress.row.name, progress]));
  const keys = [...news].map(([cluster, { enforcedRevision }]) => ({ cluster, revision: enforcedRevision }));
  const changes = (await findEvidence(tx, keys)).flatMap((stored) => {
    const progress = news.get(stored.cluster) as Progress;
    const evidence = evidenceAfter(stored, progress, now);
    return evidence ? { stored, progress, evidence } : [];
  });
  const skips = changes
    .filter(({ stored, progress }) => !stored.appliedAt && stored.revision > progress.enforcedBefore + 1)
    .map(({ stored: { cluster, revision }, progress }) => ({
      cluster,
      revision: progress.enforcedBefore,
      carriedBy: revision,
    }));
  const rows = changes.map(({ evidence }) => evidence);
  const [carried, effects] = await Promise.all([
    markCarried(tx, skips),
    findCarriedEffects(tx, changes),
    saveEvidence(tx, rows),
  ]);
  return changes.flatMap(({ stored, progress, evidence: { appliedAt, settledAt, disruptedNodes } }) => {
    const carries = carried
      .filter(({ cluster }) => cluster === stored.cluster)
      .map(({ revision }) => revision)
      .sort((a, b) => a - b);
    const applied = { appliedAt, carries, carriedEffect: effects.get(stored.cluster) };
    const settled = {
      ...{ appliedAt, settledAt, disruptedNodes },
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
 * Gives an event for each new repair of drift, and one when the nodes are done with those that disrupt them. Each report
 * repeats the agent's latest repairs, so `keys` is saved with it, and comes back as `audited` with the next.
 */
export function recordRepairs(
  { report: { caller, undone }, before: { name, labels, awaitsReport }, after }: Transition,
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

/** Work stays the same while it gets stuck or moves from pool to pool. An upgrade to another version is new work. */
function workOf(busy: Busy | null): string | undefined {
  const cause = busyCause(busy);
  return cause === 'upgrade' ? `${cause} ${/\d+\.\d+\.\d+/.exec(busy?.message ?? '')}` : cause;
}

export function busyEvents({ report, before, after }: Transition, now: Date): NewAuditRow[] {
  const [ended, begun] = [workOf(before.busy), workOf(after.busy)];
  if (ended === begun) return [];
  const eventOf = (action: 'cluster.busy' | 'cluster.busy-ended', busy: Busy | null, times: object): NewAuditRow => {
    const detail = { cause: busyCause(busy), message: busy?.message, ...times };
    return auditEvent(report.caller, action, before.name, { labels: before.labels, detail });
  };
  // After a restore it may have ended long ago, and an agent that cannot read its state does not know that it has.
  const endedAt = before.awaitsReport || report.revisionUnknown ? null : now.toISOString();
  return [
    ...(ended ? [eventOf('cluster.busy-ended', before.busy, { endedAt })] : []),
    ...(begun ? [eventOf('cluster.busy', after.busy, { startedAt: now.toISOString() })] : []),
  ];
}
