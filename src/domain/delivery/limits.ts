// How many clusters may have their nodes disrupted at once, by fleetconf or by anyone else. Each such cluster takes a place
// under every limit that counts it.
import type { Labels } from '../cluster/document.ts';
import type { NamedPolicy } from '../model/policies.ts';
import { applies } from '../policies/selection.ts';
import type { FleetCluster, Wait } from './state.ts';

/** No policy can have this name. */
export const DEFAULT_LIMIT = '(default)';

export const defaultLimitOf = (fleetSize: number): number => Math.max(1, Math.floor(fleetSize / 10));

export const SILENT_WAIT: Wait = {
  held: 'disruption-limit',
  message: 'Its agent is silent, and a reboot would keep the others waiting. It is served once the agent is heard',
  endsBy: 'person',
};

export function needsPlace({ disruption, busy }: Pick<FleetCluster, 'disruption' | 'busy'>): boolean {
  return Boolean(disruption?.reboots || (busy && !busy.accepted));
}

export function takesPlace(policy: NamedPolicy, cluster: FleetCluster): boolean {
  return needsPlace(cluster) && applies(policy, [cluster.labels, ...(cluster.disruption?.labels ?? [])]);
}

/** One without an agent reboots nothing, and would never give its place back. */
export const hasAgent = ({ appliedRevision }: FleetCluster): boolean => appliedRevision !== null;

interface Limit {
  max: number;
  holders: Map<string, FleetCluster>;
  policy?: NamedPolicy;
}

export class DisruptionLimits {
  readonly #limits = new Map<string, Limit>();

  constructor(policies: readonly NamedPolicy[], rebooting: readonly FleetCluster[], fleetSize: number) {
    const holders = (counts: (cluster: FleetCluster) => boolean): Limit['holders'] =>
      new Map(rebooting.filter(counts).map((cluster) => [cluster.name, cluster]));
    this.#limits.set(DEFAULT_LIMIT, { max: defaultLimitOf(fleetSize), holders: holders(hasAgent) });
    for (const policy of policies) {
      if (policy.maxDisrupted === undefined) continue;
      const limit = { max: policy.maxDisrupted, holders: holders((cluster) => takesPlace(policy, cluster)), policy };
      this.#limits.set(policy.name, limit);
    }
  }

  /** How many places are free. The default limit is `waveLimit` at least. */
  roomIn(name: string, waveLimit = 0): number {
    const limit = this.#limits.get(name);
    if (!limit) return Infinity;
    return Math.max(0, Math.max(limit.max, limit.policy ? 0 : waveLimit) - limit.holders.size);
  }

  sizeOf(name: string): number {
    return this.#limits.get(name)?.max ?? Infinity;
  }

  holdersOf(name: string): FleetCluster[] {
    return [...(this.#limits.get(name)?.holders.values() ?? [])];
  }

  /** A cluster that is rebooting already keeps its place, so that a fix can reach it. */
  waitOf(cluster: FleetCluster, labels: readonly Labels[], isSilent: boolean, waveLimit = 0): Wait | undefined {
    const ofPolicies = [...this.#limits].filter(([, { policy }]) => policy && applies(policy, labels));
    const lacksPlace = ([name, { holders }]: [string, Limit]): boolean =>
      !holders.has(cluster.name) && this.roomIn(name, waveLimit) === 0;
    const waitFor = (limit: string, rule: string): Wait => {
      const message = `It waits for other clusters to finish rebooting or upgrading: ${rule}`;
      return { held: 'disruption-limit', message, endsBy: 'itself', limit };
    };
    const full = ofPolicies.find(lacksPlace);
    if (full) return waitFor(full[0], `policy ${full[0]} allows ${full[1].max} at once`);

    const byDefault = this.#limits.get(DEFAULT_LIMIT) as Limit;
    if (ofPolicies.length > 0 || waveLimit === Infinity || !hasAgent(cluster)) return undefined;
    if (isSilent && !byDefault.holders.has(cluster.name)) return SILENT_WAIT;
    if (!lacksPlace([DEFAULT_LIMIT, byDefault])) return undefined;
    const raise = "To raise that, set a policy's maxDisrupted or a wave's maxConcurrent";
    return waitFor(
      DEFAULT_LIMIT,
      `by default a tenth of the fleet reboots at once, which is ${byDefault.max}. ${raise}`,
    );
  }

  free(name: string): void {
    for (const { holders } of this.#limits.values()) holders.delete(name);
  }

  take(cluster: FleetCluster, labels: readonly Labels[]): void {
    for (const { policy, holders } of this.#limits.values()) {
      if (policy ? applies(policy, labels) : hasAgent(cluster)) holders.set(cluster.name, cluster);
    }
  }
}
