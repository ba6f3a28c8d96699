// A rollout's waves: which one a cluster is in, the approvals that each needs, and the slots under its `maxConcurrent`.
import type { Labels } from '../cluster/document.ts';
import { matches, parseSelector } from '../cluster/selector.ts';
import type { Approval } from '../model/policies.ts';
import type { RolloutPolicy } from '../model/profiles.ts';
import type { StoredRollout } from '../profiles/catalog.ts';
import { KEEPS_DEFAULT_LIMIT, LIFTS_DEFAULT_LIMIT } from './limits.ts';
import type { FleetCluster, GradualRollout, Wait } from './state.ts';
import { goesForward, type MemberSummary, sizeOf, stageOfGroup, stageOfMember } from './summary.ts';

/** Returns a function that gives the first wave whose selector matches, or the index after the last wave. */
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

/** The approvals that the plan or the wave already requires. A policy adds to the wave only if it asks for more. */
export function coveredApprovals(rollout: StoredRollout, wave: number): number {
  return Math.max(rollout.approvals.ofPlan ?? 0, approvalsOfWave(rollout, wave).required);
}

/** The most approvals that any wave asks for, up to the wave of a cluster with these labels. */
export function approvalsBefore(policy: RolloutPolicy | null, labels: Labels): number {
  const waves = policy?.waves.slice(0, waveFinder(policy)(labels) + 1) ?? [];
  return Math.max(0, ...waves.map(({ approvals = 0 }) => approvals));
}

export function missingApprovals(rollout: StoredRollout, wave: number): number {
  const { required, given } = approvalsOfWave(rollout, wave);
  return rollout.urgent ? 0 : Math.max(0, required - given.length);
}

/** The wait of a cluster in `wave`, if that or an earlier wave lacks an approval. */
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

/** The fewest slots that the default limit has for a move. `maxConcurrent` lifts it, as `WaveSlots` then counts. */
export function minDefaultSlotsOf({ policy, allAtOnce }: StoredRollout, wave: number): number {
  if (!allAtOnce) return policy?.waves[wave]?.maxConcurrent ? LIFTS_DEFAULT_LIMIT : KEEPS_DEFAULT_LIMIT;
  // An `allAtOnce` rollback ignores `WaveSlots`, but must not be slower than the narrowest wave.
  const limits = (policy?.waves ?? []).flatMap(({ maxConcurrent }) => maxConcurrent ?? []);
  return limits.length > 0 ? Math.min(...limits) : KEEPS_DEFAULT_LIMIT;
}

/** Counts one wave's slots. A member takes one while it is being judged, or its cluster is disrupted for any reason. */
export class WaveSlots {
  /** The members that take a slot although they are not being judged, such as one that failed while rebooting. */
  readonly otherOccupants: MemberSummary['disrupted'];
  readonly #limit: number;
  readonly #rebooting: Set<string>;
  readonly #verifyingReboots: number;
  #verifying: number;
  #taken: number;

  constructor(rollout: GradualRollout, { groups, disrupted, verifyingReboots }: MemberSummary, wave: number) {
    const isBack = rollout.state === 'rolling-back';
    // A rollback cannot move a cluster until its MTU migration ends, and goes on to other waves meanwhile. That cluster
    // still reboots, so it takes a slot in whichever wave is going back.
    const counted = disrupted.filter(({ member, cluster }) => member.wave === wave || (isBack && cluster.procedure));
    this.otherOccupants = counted.filter(
      ({ member }) => member.wave !== wave || stageOfMember(member, isBack) !== 'verifying',
    );
    this.#limit = rollout.allAtOnce ? Infinity : (rollout.policy.waves[wave]?.maxConcurrent ?? Infinity);
    this.#rebooting = new Set(
      counted.filter(({ cluster }) => cluster.disruption?.reboots).map(({ cluster }) => cluster.name),
    );
    this.#verifyingReboots = verifyingReboots[wave] ?? 0;
    this.#verifying = sizeOf(
      groups.filter((group) => group.wave === wave && stageOfGroup(group, isBack) === 'verifying'),
    );
    this.#taken = this.#verifying + this.otherOccupants.length;
  }

  get room(): number {
    return Math.max(0, this.#limit - this.#taken);
  }

  #hasSlot(name: string): boolean {
    return this.otherOccupants.some(({ cluster }) => cluster.name === name);
  }

  /**
   * Whether the cluster may be moved now. In a full wave, a cluster that occupies a slot may still be moved, so that a
   * fix can reach it. If it is not rebooting yet, the move could start a reboot, so fewer than `maxConcurrent` clusters
   * must be rebooting.
   */
  hasRoomFor({ name }: Pick<FleetCluster, 'name'>): boolean {
    if (this.room > 0) return true;
    if (this.#verifying >= this.#limit || !this.#hasSlot(name)) return false;
    return this.#rebooting.has(name) || this.#rebooting.size + this.#verifyingReboots < this.#limit;
  }

  take({ name }: Pick<FleetCluster, 'name'>): void {
    this.#verifying++;
    this.#rebooting.add(name);
    if (!this.#hasSlot(name)) this.#taken++;
  }
}
