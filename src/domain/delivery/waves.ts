import type { Labels } from '../cluster/document.ts';
import { matches, parseSelector } from '../cluster/selector.ts';
import type { Approval } from '../model/policies.ts';
import type { RolloutPolicy } from '../model/profiles.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import type { FleetCluster, PacedRollout, Wait } from './state.ts';
import { goesForward, sizeOf, stageOf, stageOfMember, type Tally } from './summary.ts';

/** Gives a cluster's wave: the first that matches, or one past the last. */
export function waveFinder(policy: RolloutPolicy | null): (labels: Labels | undefined) => number {
  const selectors = (policy?.waves ?? []).map((wave) => parseSelector(wave.selector));
  return (labels) => {
    const wave = selectors.findIndex((selector) => matches(selector, labels));
    return wave === -1 ? selectors.length : wave;
  };
}

export function approvalsOfWave(
  { policy, approvals }: StoredRollout,
  wave: number,
): { required: number; given: Approval[] } {
  const given = approvals.given.filter((approval) => approval.wave === wave);
  return { required: Math.max(policy?.waves[wave]?.approvals ?? 0, approvals.asked?.[wave] ?? 0), given };
}

/** A policy that asks for no more than this many approvals adds nothing to the wave. */
export function coveredApprovals(rollout: StoredRollout, wave: number): number {
  return Math.max(rollout.approvals.ofPlan ?? 0, approvalsOfWave(rollout, wave).required);
}

/** The most that any wave asks for before a cluster with these labels is reached. */
export function approvalsBefore(policy: RolloutPolicy | null, labels: Labels): number {
  const waves = policy?.waves.slice(0, waveFinder(policy)(labels) + 1) ?? [];
  return Math.max(0, ...waves.map(({ approvals = 0 }) => approvals));
}

export function missingApprovals(rollout: StoredRollout, wave: number): number {
  const { required, given } = approvalsOfWave(rollout, wave);
  return rollout.urgent ? 0 : Math.max(0, required - given.length);
}

/** What a cluster of this wave waits for, if that or an earlier wave lacks an approval. */
export function approvalWait(rollout: StoredRollout, wave: number): Wait | undefined {
  const first = rollout.policy?.waves.findIndex((_, each) => missingApprovals(rollout, each) > 0) ?? -1;
  if (first < 0 || wave < first) return undefined;
  return { held: 'wave', message: `It waits for the approval of wave ${first + 1}`, endsBy: 'person' };
}

/** The wave that can be approved now, if any. */
export function awaitedWave(rollout: StoredRollout): number | null {
  const wave = rollout.awaitsApproval;
  return goesForward(rollout) && wave !== null && missingApprovals(rollout, wave) > 0 ? wave : null;
}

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
      ({ member }) => member.wave !== wave || stageOfMember(member, isBack) !== 'verifying',
    );
    this.#limit = rollout.allAtOnce ? Infinity : (rollout.policy.waves[wave]?.maxConcurrent ?? Infinity);
    this.#rebooting = new Set(
      counted.filter(({ cluster }) => cluster.disruption?.reboots).map(({ cluster }) => cluster.name),
    );
    this.#unprovenReboots = unprovenReboots[wave] ?? 0;
    this.#unproven = sizeOf(groups.filter((group) => group.wave === wave && stageOf(group, isBack) === 'verifying'));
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

export { healthOf } from './conditions.ts'; // MOVED
