import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { OPEN_ROLLOUT_STATES } from '../contract/index.ts';
import type { Caller } from '../hub/access/caller.ts';
import { countFleet } from '../hub/clusters/read.ts';
import type { Hub } from '../hub/core/hub.ts';
import { countOpenRollouts, countPoolsLeftPaused, countRecentRollbacks } from '../hub/service/operations.ts';
import { getWebhookBacklogs } from '../hub/webhooks/webhooks.ts';

/** The metrics of this process alone. */
export const processMetrics = new Registry();

// The library hashes the labels on each increment, so counts gather here until a scrape.
const uncounted = new Map<string, Map<number, number>>();

new Counter({
  name: 'fleetconf_requests_total',
  help: 'Requests to routes that take a token.',
  labelNames: ['operation', 'status'],
  registers: [processMetrics],
  collect() {
    for (const [operation, counts] of uncounted) {
      for (const [status, count] of counts) this.inc({ operation, status }, count);
    }
    uncounted.clear();
  },
});

const durations = new Histogram({
  name: 'fleetconf_request_seconds',
  help: 'Time to answer, without unchanged polls. The time that a poll was held does not count.',
  labelNames: ['operation'],
  buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
  registers: [processMetrics],
});

export function countRequest(operation: string, status: number, ms: number | undefined): void {
  const counts = uncounted.get(operation) ?? new Map<number, number>();
  uncounted.set(operation, counts.set(status, (counts.get(status) ?? 0) + 1));
  if (ms !== undefined) durations.observe({ operation }, ms / 1000);
}

/** The fleet's figures come from the database, so every hub gives the same. */
export async function renderMetrics(hub: Hub, caller: Caller): Promise<string> {
  const open = await countOpenRollouts(hub, caller);
  const groups = await countFleet(hub, caller, { selector: [] });
  const fleet = new Registry();
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name: `fleetconf_${name}`, help, labelNames, registers: [fleet] });

  const clusters = gauge('clusters', 'Clusters in the fleet.', ['state', 'health', 'release', 'platform']);
  for (const { clusters: count, platform, ...labels } of groups) {
    clusters.set({ ...labels, platform: platform ?? 'unknown' }, count);
  }
  const rollouts = gauge('rollouts', 'Rollouts that have not ended.', ['state']);
  for (const state of OPEN_ROLLOUT_STATES) {
    rollouts.set({ state }, open.find((group) => group.state === state)?.rollouts ?? 0);
  }
  const rollbacks = gauge('recent_rollbacks', 'Rollouts that began to roll back within the last hour.', ['trigger']);
  rollbacks.set({ trigger: 'automatic' }, await countRecentRollbacks(hub, caller));
  gauge('clusters_left_paused', "Clusters whose pools have been under their agent's pause for over 10 minutes.").set(
    await countPoolsLeftPaused(hub, caller),
  );
  const pending = gauge('webhook_pending_events', 'Events that a webhook has yet to deliver.', ['webhook']);
  const failures = gauge('webhook_failures', 'Attempts that have failed since the last delivery.', ['webhook']);
  const stopped = gauge('webhook_stopped', '1 for a webhook that stopped since its receiver answered 410.', [
    'webhook',
  ]);
  for (const { name: webhook, status } of await getWebhookBacklogs(hub, caller)) {
    pending.set({ webhook }, status.pending);
    failures.set({ webhook }, status.failures);
    stopped.set({ webhook }, status.stoppedAt ? 1 : 0);
  }
  gauge('held_polls', 'Polls that this process holds open.').set(hub.heldPolls?.count ?? 0);
  return Registry.merge([fleet, processMetrics]).metrics();
}
