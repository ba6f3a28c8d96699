// Keeps an outage of the hub from being held against a cluster.
import type { FleetCluster, Uptime, Wait } from './state.ts';
import { secondsAfter } from './time.ts';

/** An agent retries for at most 30 s, so by then it has found the hub again and reported. */
const RECONNECT_SECONDS = 60;

/** Says that a hub is up, and will say so again within `validSeconds`. */
export function heartbeat(uptime: Uptime | undefined, now: Date, validSeconds: number): Uptime {
  const time = now.toISOString();
  const aliveUntil = secondsAfter(time, validSeconds);
  if (!uptime) return { aliveUntil, upSince: time, outageSeconds: 0 };
  if (time <= uptime.aliveUntil) return { ...uptime, aliveUntil };
  const outageSeconds = Math.ceil((now.getTime() - Date.parse(uptime.aliveUntil)) / 1000);
  return { aliveUntil, upSince: time, outageSeconds };
}

export function afterRestore(now: Date): Uptime {
  return { ...heartbeat(undefined, now, 0), outageSeconds: RECONNECT_SECONDS };
}

/** Deadlines start again from here. */
export function reconnectedAt({ upSince, outageSeconds }: Uptime): string {
  return secondsAfter(upSince, Math.min(outageSeconds, RECONNECT_SECONDS));
}

/**
 * A database that was restored by other means than `fleetconf restore` shows only as a long outage. Someone who has
 * resumed the rollout since would know of that.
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
