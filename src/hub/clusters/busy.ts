// Records when an upgrade, or another tool's change, began to disrupt a cluster's nodes, and when that ended.
import { busyCause } from '../../domain/delivery/busy.ts';
import type { Busy } from '../../domain/delivery/state.ts';
import type { NewAuditRow } from '../../store/audit.ts';
import { auditEvent } from '../audit/audit.ts';
import type { Transition } from './evidence.ts';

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
