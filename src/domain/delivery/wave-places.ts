// A wave's `maxConcurrent`. A member takes a place while it is unproven, or its cluster is disrupted for any reason.
import type { StoredRollout } from '../profiles/catalog.ts';
import type { FleetCluster, PacedRollout } from './state.ts';
import { sizeOf, stageOf, stageOfMember, type Tally } from './tally.ts';

/** What a move in this wave may reboot at once, if that is more than the default limit. */
export function waveLimitOf({ policy, allAtOnce }: StoredRollout, wave: number): number {
  if (!allAtOnce) return policy?.waves[wave]?.maxConcurrent ? Infinity : 0;
  // Going back without waves is never slower than going back with them.
  const limits = (policy?.waves ?? []).flatMap(({ maxConcurrent }) => maxConcurrent ?? []);
  return limits.length > 0 ? Math.min(...limits) : 0;
}

export class WavePlaces {
  /** The members that take a place without being on their way to a verdict. */
  readonly blockers: Tally['disrupted'];
  readonly #limit: number;
  readonly #rebooting: Set<string>;
  readonly #unprovenReboots: number;
  #unproven: number;
  #taken: number;

  constructor(rollout: PacedRollout, { groups, disrupted, unprovenReboots }: Tally, wave: number) {
    const isBack = rollout.state === 'rolling-back';
    // A rollback passes over a cluster in a migration, and that goes on rebooting whatever its wave.
    const counted = disrupted.filter(({ member, cluster }) => member.wave === wave || (isBack && cluster.procedure));
    this.blockers = counted.filter(
      ({ member }) => member.wave !== wave || stageOfMember(member, isBack) !== 'unproven',
    );
    this.#limit = rollout.allAtOnce ? Infinity : (rollout.policy.waves[wave]?.maxConcurrent ?? Infinity);
    this.#rebooting = new Set(
      counted.filter(({ cluster }) => cluster.disruption?.reboots).map(({ cluster }) => cluster.name),
    );
    this.#unprovenReboots = unprovenReboots[wave] ?? 0;
    this.#unproven = sizeOf(groups.filter((group) => group.wave === wave && stageOf(group, isBack) === 'unproven'));
    this.#taken = this.#unproven + this.blockers.length;
  }

  get room(): number {
    return Math.max(0, this.#limit - this.#taken);
  }

  #hasPlace(name: string): boolean {
    return this.blockers.some(({ cluster }) => cluster.name === name);
  }

  /**
   * A disrupted cluster needs no second place, so that a fix can reach it. If only its pods restart, its move may
   * start a reboot, so it still waits while the limit's worth of clusters reboot.
   */
  admits({ name }: Pick<FleetCluster, 'name'>): boolean {
    if (this.room > 0) return true;
    if (this.#unproven >= this.#limit || !this.#hasPlace(name)) return false;
    return this.#rebooting.has(name) || this.#rebooting.size + this.#unprovenReboots < this.#limit;
  }

  take({ name }: Pick<FleetCluster, 'name'>): void {
    this.#unproven++;
    this.#rebooting.add(name);
    if (!this.#hasPlace(name)) this.#taken++;
  }
}
