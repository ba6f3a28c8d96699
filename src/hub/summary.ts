import type { Selector } from '../domain/fleet/selector.ts';
import { CLUSTER_STATES, type FleetSummary, type StateCounts } from '../domain/resources.ts';
import { type ClusterCount, countClusters } from '../store/clusters.ts';
import type { Caller } from './caller.ts';
import type { Hub } from './hub.ts';

export type { ClusterCount };

export function countFleet(hub: Hub, caller: Caller, selector: Selector): Promise<ClusterCount[]> {
  return countClusters(hub.store.db, [...caller.scope, ...selector], hub.settings.silentAfterSeconds);
}

function tally(groups: readonly ClusterCount[]): StateCounts {
  const counts = Object.fromEntries(['total', ...CLUSTER_STATES].map((state) => [state, 0])) as StateCounts;
  for (const { state, clusters } of groups) {
    counts[state] += clusters;
    counts.total += clusters;
  }
  return counts;
}

function tallyBy(groups: readonly ClusterCount[], keyOf: (group: ClusterCount) => string): Record<string, StateCounts> {
  const keys = [...new Set(groups.map(keyOf))].sort();
  return Object.fromEntries(keys.map((key) => [key, tally(groups.filter((group) => keyOf(group) === key))]));
}

export async function getFleetSummary(hub: Hub, caller: Caller, selector: Selector): Promise<FleetSummary> {
  const groups = await countFleet(hub, caller, selector);
  return {
    counts: tally(groups),
    byRelease: tallyBy(groups, ({ release }) => release),
    byPlatform: tallyBy(groups, ({ platform }) => platform ?? 'unknown'),
  };
}
