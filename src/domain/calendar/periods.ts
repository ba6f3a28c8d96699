// The windows and freezes of a period, with the clusters that each covers.
import type { Labels } from '../cluster/document.ts';
import type { MaintenanceWindow } from '../cluster/envelope.ts';
import { WEEKDAYS } from '../cluster/local-time.ts';
import { openingsBetween, type Period } from '../cluster/window.ts';
import type { NamedPolicy } from '../model/policies.ts';
import { applies } from '../policies/policy.ts';

export interface WindowedCluster {
  name: string;
  labels: Labels;
  window: MaintenanceWindow | null;
}

type Freeze = Period & { policy: string; reason: string; clusters: string[] };
type Opening = Period & { frozen: number };

/** The freezes within the period, earliest first. It leaves out those that cover none of the clusters. */
export function freezesIn(
  period: Period,
  policies: readonly NamedPolicy[],
  fleet: readonly WindowedCluster[],
): Freeze[] {
  const freezes = policies.flatMap((policy) => {
    const coming = (policy.freezes ?? [])
      .map(({ from, to, reason }) => ({ from: new Date(from).toISOString(), to: new Date(to).toISOString(), reason }))
      .filter(({ from, to }) => from < period.to && to > period.from);
    if (coming.length === 0) return [];
    const clusters = fleet.filter(({ labels }) => applies(policy, [labels])).map(({ name }) => name);
    return clusters.length > 0 ? coming.map((freeze) => ({ policy: policy.name, ...freeze, clusters })) : [];
  });
  return freezes.sort((a, b) => a.from.localeCompare(b.from));
}

/** Splits a window's opening where a freeze begins or ends. `freezes` list only the window's own clusters. */
function withFreezes(opening: Period, freezes: readonly Freeze[]): Opening[] {
  const overlapping = freezes.filter(({ from, to }) => from < opening.to && to > opening.from);
  const edges = overlapping.flatMap(({ from, to }) => [from, to]).filter((at) => at > opening.from && at < opening.to);
  const parts: Opening[] = [];
  for (const at of [opening.from, ...edges.sort()]) {
    const active = overlapping.filter(({ from, to }) => from <= at && to > at);
    const frozen =
      active.length === 1 ? active[0]?.clusters.length : new Set(active.flatMap((each) => each.clusters)).size;
    const previous = parts.at(-1);
    if (previous?.frozen === frozen) continue;
    if (previous) previous.to = at;
    parts.push({ from: at, to: opening.to, frozen: frozen ?? 0 });
  }
  return parts;
}

/** Groups the clusters by their maintenance window, with the largest group first. */
export function windowsIn(
  period: Period,
  fleet: readonly WindowedCluster[],
  freezes: readonly Freeze[],
): { window: MaintenanceWindow; clusters: string[]; openings: Opening[] }[] {
  const groups = new Map<string, { window: MaintenanceWindow; clusters: string[] }>();
  for (const { name, window } of fleet) {
    if (!window) continue;
    const days = WEEKDAYS.filter((day) => window.days?.includes(day) ?? true);
    const key = `${days} ${window.start} ${window.end} ${window.timeZone.toLowerCase()}`;
    if (!groups.has(key)) groups.set(key, { window: { ...window, days: window.days && days }, clusters: [] });
    groups.get(key)?.clusters.push(name);
  }
  const covered = freezes.map((freeze) => ({ freeze, names: new Set(freeze.clusters) }));
  return [...groups.values()]
    .sort((a, b) => b.clusters.length - a.clusters.length)
    .map(({ window, clusters }) => {
      const own = covered.map(({ freeze, names }) => ({
        ...freeze,
        clusters: clusters.filter((name) => names.has(name)),
      }));
      const openings = openingsBetween(window, new Date(period.from), new Date(period.to));
      return { window, clusters, openings: openings.flatMap((opening) => withFreezes(opening, own)) };
    });
}
