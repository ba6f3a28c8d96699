// The waits that time alone ends: for a freeze, for a maintenance window, and for agents to reconnect after an outage
// of the hub. Times are ISO strings, which compare as text.
import type { MaintenanceWindow } from '../cluster/envelope.ts';
import { nextOpening } from '../cluster/window.ts';
import type { NamedPolicy } from '../model/policies.ts';
import { type ActiveFreeze, freezesFrom } from '../policies/policy.ts';
import type { FleetCluster, Uptime, Wait } from './state.ts';

export function secondsAfter(time: string, seconds: number): string {
  return new Date(Date.parse(time) + seconds * 1000).toISOString();
}

export function latest(first: string, second: string | null | undefined): string {
  return second && second > first ? second : first;
}

export function earliest(first: string, second: string | null | undefined): string {
  return second && second < first ? second : first;
}

const causeOf = ({ policy, reason }: ActiveFreeze): string => `policy ${policy.name}: ${reason}`;

/** The first time from `start` on at which the window is open and nothing is frozen, and the first freeze on the way. */
function firstFreeOpening(
  policies: readonly NamedPolicy[],
  window: MaintenanceWindow,
  start: string,
): { until: string; missedFor?: ActiveFreeze } {
  let missedFor: ActiveFreeze | undefined;
  for (let from = start; ; ) {
    const until = nextOpening(window, new Date(from)).toISOString();
    // A freeze to the end of 9999 stands for "until further notice", and neither the API nor Postgres takes a later time.
    if (until.startsWith('+')) return { until: from, missedFor };
    const freezes = freezesFrom(policies, until);
    const last = freezes.at(-1);
    if (!last) return { until, missedFor };
    missedFor ??= freezes[0];
    from = last.until;
  }
}

/**
 * Waits until the window is open and none of the `policies` has a freeze. Each can prolong the other: a freeze may end
 * while the window is closed, and the window may open during the next freeze.
 */
export function clockWait(
  policies: readonly NamedPolicy[],
  window: MaintenanceWindow | undefined,
  now: string,
): Wait | undefined {
  const [first, ...later] = freezesFrom(policies, now);
  const last = later.at(-1);
  const thaw = (last ?? first)?.until ?? now;
  const { until, missedFor } = window ? firstFreeOpening(policies, window, thaw) : { until: thaw };
  if (!first) {
    if (until === now) return undefined;
    const message = missedFor
      ? `It waits for its maintenance window, which is open outside a freeze at ${until}. Until then it opens only in freezes, first that of ${causeOf(missedFor)}`
      : `It waits for its maintenance window, which opens at ${until}`;
    return { held: 'maintenance-window', message, endsBy: 'itself', until };
  }
  const prolonged = last && causeOf(last) !== causeOf(first) ? `, and in the end by ${causeOf(last)}` : '';
  const frozen = `It is frozen until ${thaw} by ${causeOf(first)}${prolonged}`;
  if (until === thaw) return { held: 'freeze', message: frozen, endsBy: 'itself', until };
  const message = `${frozen}. After that it waits for its maintenance window, until ${until}`;
  return { held: 'freeze', message, endsBy: 'itself', until, changesAt: thaw };
}

/** When the wait must be checked again, because it ends or its reason changes. */
export const nextCheckAt = (wait: Wait | null | undefined): string | undefined => wait?.changesAt ?? wait?.until;

/** An agent retries for at most 30 s, so by then it has found the hub again and reported. */
const RECONNECT_SECONDS = 60;

/** Records that a hub is up, and will say so again within `validSeconds`. A late heartbeat records an outage. */
export function heartbeat(uptime: Uptime | undefined, now: Date, validSeconds: number): Uptime {
  const time = now.toISOString();
  const aliveUntil = secondsAfter(time, validSeconds);
  if (!uptime) return { aliveUntil, upSince: time, outageSeconds: 0 };
  if (time <= uptime.aliveUntil) return { ...uptime, aliveUntil };
  const outageSeconds = Math.ceil((now.getTime() - Date.parse(uptime.aliveUntil)) / 1000);
  return { aliveUntil, upSince: time, outageSeconds };
}

/** A restore counts as an outage that has just ended. */
export function uptimeAfterRestore(now: Date): Uptime {
  return { ...heartbeat(undefined, now, 0), outageSeconds: RECONNECT_SECONDS };
}

/** When the agents have had time to reconnect after the last outage. Members' deadlines restart from then. */
export function reconnectedAt({ upSince, outageSeconds }: Uptime): string {
  return secondsAfter(upSince, Math.min(outageSeconds, RECONNECT_SECONDS));
}

/**
 * After a long outage, a rollout waits briefly for each cluster to report, since the database may have been restored
 * without `fleetconf restore`. It does not wait if a person has resumed it since the outage.
 */
export function outageWait(
  cluster: FleetCluster,
  resumedAt: string | null,
  uptime: Uptime | undefined,
  now: string,
): Wait | undefined {
  if (!uptime || uptime.outageSeconds <= RECONNECT_SECONDS || (resumedAt ?? '') >= uptime.upSince) return undefined;
  const until = reconnectedAt(uptime);
  if (until <= now || (cluster.reportedAt ?? cluster.createdAt) >= uptime.upSince) return undefined;
  return { message: `It has not reported since the hub's outage, and has until ${until}`, endsBy: 'itself', until };
}
