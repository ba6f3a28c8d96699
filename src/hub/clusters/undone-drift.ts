import type { UndoneDrift } from '../../contract/protocol.ts';
import { earliest } from '../../domain/delivery/time.ts';
import type { NewAuditRow } from '../../store/audit.ts';
import { auditEvent } from '../audit/audit.ts';
import type { Transition } from './evidence.ts';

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
