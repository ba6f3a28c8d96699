// Limits how many clusters have their nodes disrupted at once, by fleetconf or by anything else. A policy's
// `maxDisrupted` is a limit with that many slots, for the clusters that it selects. The default limit holds back the
// rest, and counts every disrupted cluster, also one under a policy's limit.
import type { Labels } from '../cluster/document.ts';
import type { NamedPolicy } from '../model/policies.ts';
import { applies } from '../policies/policy.ts';
import type { FleetCluster, Wait } from './state.ts';

/** The name of the default limit, which no policy can have. */
export const DEFAULT_LIMIT = '(default)';

/** A rollout may raise the default limit for its own moves to `minDefaultSlots`. These are the two extremes of that. */
export const KEEPS_DEFAULT_LIMIT = 0;
export const LIFTS_DEFAULT_LIMIT = Infinity;

export const defaultLimitOf = (fleetSize: number): number => Math.max(1, Math.floor(fleetSize / 10));

const SILENT_WAIT: Wait = {
  held: 'disruption-limit',
  message: 'Its agent is silent, and a reboot would keep the others waiting. It is served once the agent is heard',
  endsBy: 'person',
};

/** Whether the cluster's nodes are rebooting, or are busy with other work. */
export function needsSlot({ disruption, busy }: Pick<FleetCluster, 'disruption' | 'busy'>): boolean {
  return Boolean(disruption?.reboots || (busy && !busy.accepted));
}

export function takesSlot(policy: NamedPolicy, cluster: FleetCluster): boolean {
  return needsSlot(cluster) && applies(policy, [cluster.labels, ...(cluster.disruption?.labels ?? [])]);
}

/** A cluster without an agent reboots nothing, and would never free its slot. */
export const hasAgent = ({ appliedRevision }: FleetCluster): boolean => appliedRevision !== null;

interface Limit {
  max: number;
  occupants: Map<string, FleetCluster>;
  policy?: NamedPolicy;
}

/** The slots of every limit, by the limit's name. A transaction loads them once, and updates them as it serves. */
export class DisruptionLimits {
  readonly #limits = new Map<string, Limit>();

  constructor(policies: readonly NamedPolicy[], occupying: readonly FleetCluster[], fleetSize: number) {
    const occupants = (counts: (cluster: FleetCluster) => boolean): Limit['occupants'] =>
      new Map(occupying.filter(counts).map((cluster) => [cluster.name, cluster]));
    this.#limits.set(DEFAULT_LIMIT, { max: defaultLimitOf(fleetSize), occupants: occupants(hasAgent) });
    for (const policy of policies) {
      if (policy.maxDisrupted === undefined) continue;
      const limit = { max: policy.maxDisrupted, occupants: occupants((cluster) => takesSlot(policy, cluster)), policy };
      this.#limits.set(policy.name, limit);
    }
  }

  /** How many slots are free. The default limit has at least `minDefaultSlots` slots. */
  roomIn(name: string, minDefaultSlots = KEEPS_DEFAULT_LIMIT): number {
    const limit = this.#limits.get(name);
    if (!limit) return Infinity;
    return Math.max(0, Math.max(limit.max, limit.policy ? 0 : minDefaultSlots) - limit.occupants.size);
  }

  sizeOf(name: string): number {
    return this.#limits.get(name)?.max ?? Infinity;
  }

  occupantsOf(name: string): FleetCluster[] {
    return [...(this.#limits.get(name)?.occupants.values() ?? [])];
  }

  /** Returns a wait if a limit that selects `labels` is full. A rebooting cluster keeps its slot, to get a fix. */
  waitOf(
    cluster: FleetCluster,
    labels: readonly Labels[],
    isSilent: boolean,
    minDefaultSlots = KEEPS_DEFAULT_LIMIT,
  ): Wait | undefined {
    const ofPolicies = [...this.#limits].filter(([, { policy }]) => policy && applies(policy, labels));
    const lacksSlot = ([name, { occupants }]: [string, Limit]): boolean =>
      !occupants.has(cluster.name) && this.roomIn(name, minDefaultSlots) === 0;
    const waitFor = (limit: string, rule: string): Wait => {
      const message = `It waits for other clusters to finish rebooting or upgrading: ${rule}`;
      return { held: 'disruption-limit', message, endsBy: 'itself', limit };
    };
    const full = ofPolicies.find(lacksSlot);
    if (full) return waitFor(full[0], `policy ${full[0]} allows ${full[1].max} at once`);

    const byDefault = this.#limits.get(DEFAULT_LIMIT) as Limit;
    if (ofPolicies.length > 0 || minDefaultSlots === LIFTS_DEFAULT_LIMIT || !hasAgent(cluster)) return undefined;
    if (isSilent && !byDefault.occupants.has(cluster.name)) return SILENT_WAIT;
    if (!lacksSlot([DEFAULT_LIMIT, byDefault])) return undefined;
    const raise = "To raise that, set a policy's maxDisrupted or a wave's maxConcurrent";
    return waitFor(
      DEFAULT_LIMIT,
      `by default a tenth of the fleet reboots at once, which is ${byDefault.max}. ${raise}`,
    );
  }

  free(name: string): void {
    for (const { occupants } of this.#limits.values()) occupants.delete(name);
  }

  take(cluster: FleetCluster, labels: readonly Labels[]): void {
    for (const { policy, occupants } of this.#limits.values()) {
      if (policy ? applies(policy, labels) : hasAgent(cluster)) occupants.set(cluster.name, cluster);
    }
  }
}
