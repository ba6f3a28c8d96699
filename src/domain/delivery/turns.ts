// Which of a rollout's clusters move next, within their wave's limit. Both directions take turns alike.
import { someOf } from '../findings/wording.ts';
import { awaitsAgent, type Gate } from './gate.ts';
import { procedureOf, standstillOf, stoppageOf } from './judge.ts';
import { isUnreportedSince } from './reports.ts';
import type { FleetCluster, Member, PacedRollout } from './state.ts';
import { type Doubt, doubtsOf } from './uptime.ts';

/** The most clusters that one decision moves. */
export const MOVES_PER_STEP = 100;
const MAX_NAMED = 3;

export function someMembers(members: readonly Member[]): string {
  const names = members.map(({ cluster }) => cluster);
  return someOf(names, MAX_NAMED);
}

export class Turns {
  readonly moves: Member[] = [];
  /** Those whose turn has come, and that are held. */
  readonly held: Member[] = [];
  /** Those of `held` whose record has to change. */
  readonly changed: Member[] = [];
  /** Those that fill the wave, once that has kept a cluster from its turn. */
  blocking: Member[] = [];
  readonly #rollout: PacedRollout;
  readonly #members: readonly Member[];
  readonly #clusters: ReadonlyMap<string, FleetCluster>;
  readonly #gate: Gate;
  readonly #doubts: Doubt[];
  #wave: { limit: number; unproven: number; occupants: Map<string, Member> } | undefined;

  constructor(
    rollout: PacedRollout,
    members: readonly Member[],
    clusters: ReadonlyMap<string, FleetCluster>,
    gate: Gate,
  ) {
    this.#rollout = rollout;
    this.#members = members;
    this.#clusters = clusters;
    this.#gate = gate;
    // A person who resumes the rollout after a restore vouches for it.
    this.#doubts = doubtsOf(gate.uptime, gate.now).filter(({ since }) => since > (rollout.resumedAt ?? ''));
  }

  isDisrupted({ cluster }: Member): boolean {
    return Boolean(this.#clusters.get(cluster)?.disruption) || this.#gate.started.has(cluster);
  }

  /** It was moved in the rollout's present direction, and is not judged yet. */
  isUnproven({ state, backRevision }: Member): boolean {
    return state === 'released' && (backRevision !== null) === (this.#rollout.state === 'rolling-back');
  }

  /** Notes it, if something known holds the member. What its move would do is known only once it was drafted. */
  isHeld(member: Member): boolean {
    const cluster = this.#clusters.get(member.cluster) as FleetCluster;
    const candidate = member.postponed?.revision === cluster.revision && member.postponed.candidate;
    // The way back from a migration is another, which can start only once this one is done.
    const hasBegun = cluster.servedRevision >= (cluster.procedure?.firstRevision ?? 0);
    const migrates = this.#rollout.state === 'rolling-back' && hasBegun ? procedureOf(member, cluster) : undefined;
    // A move that adds nothing to a held write has that write's candidate.
    const wait = candidate
      ? this.#gate.waitOf(cluster, candidate, candidate.tag !== cluster.candidate?.tag)
      : undefined;
    const message =
      standstillOf(cluster) ?? migrates ?? this.#doubtOf(cluster) ?? (!awaitsAgent(wait) && wait?.message);
    if (!message) return false;
    const held = { ...member, message, postponed: member.postponed ?? { revision: cluster.revision, candidate: null } };
    this.held.push(held);
    if (message !== member.message || !member.postponed) this.changed.push(held);
    return true;
  }

  /** Moves the member, if its wave has room. Unless the rollout goes all at once, every member offered is of one wave. */
  offer(member: Member): void {
    this.#wave ??= this.#placesOf(member.wave);
    const { limit, unproven, occupants } = this.#wave;
    if (unproven >= limit || (occupants.size >= limit && !this.#keepsPlace(member, occupants, limit))) {
      if (this.blocking.length === 0) this.blocking = [...occupants.values()];
      return;
    }
    this.#wave.unproven++;
    occupants.set(member.cluster, member);
    this.moves.push(member);
    const cluster = this.#clusters.get(member.cluster) as FleetCluster;
    if (member.postponed?.candidate) this.#gate.admit(cluster, member.postponed.candidate);
    this.#gate.started.add(member.cluster);
  }

  get isFull(): boolean {
    return this.moves.length === MOVES_PER_STEP;
  }

  /** Null where it moves on. */
  get waitingFor(): string | null {
    if (this.moves.length > 0) return null;
    const unproven = this.#members.filter((member) => this.isUnproven(member));
    const stuck = this.blocking.filter((member) => !this.isUnproven(member));
    if (stuck.length > 0) return `${someMembers(stuck)} to finish an earlier change, or a person to accept its failure`;
    for (const { cluster } of unproven) {
      const stoppage = stoppageOf(this.#clusters.get(cluster) as FleetCluster);
      if (stoppage) return `${cluster}: ${stoppage}`;
    }
    if (unproven.length > 0) return `${someMembers(unproven)} to be healthy for the soak time`;
    const [first] = this.held;
    if (!first) return null;
    const alike = this.held.filter(({ message }) => message === first.message);
    const others = this.held.length - alike.length;
    return `${someMembers(alike)}: ${first.message}${others > 0 ? ` (and ${others} more, for other reasons)` : ''}`;
  }

  /**
   * One that is disrupted already takes no second place, so a fix can reach the cluster that broke. A restart of its
   * pods is no licence for one reboot too many, though, and any move may be a reboot.
   */
  #keepsPlace(member: Member, occupants: ReadonlyMap<string, Member>, limit: number): boolean {
    const mayReboot = ({ cluster }: Member): boolean =>
      Boolean(this.#clusters.get(cluster)?.disruption?.reboots) || this.moves.some((move) => move.cluster === cluster);
    if (!occupants.has(member.cluster)) return false;
    return mayReboot(member) || [...occupants.values()].filter(mayReboot).length < limit;
  }

  #placesOf(wave: number): { limit: number; unproven: number; occupants: Map<string, Member> } {
    const { policy, allAtOnce } = this.#rollout;
    const taking = this.#members.filter(
      (each) => each.wave === wave && (this.isUnproven(each) || this.isDisrupted(each)),
    );
    return {
      limit: allAtOnce ? Infinity : (policy.waves[wave]?.maxConcurrent ?? Infinity),
      unproven: taking.filter((member) => this.isUnproven(member)).length,
      occupants: new Map(taking.map((member) => [member.cluster, member])),
    };
  }

  #doubtOf(cluster: FleetCluster): string | undefined {
    const doubt = this.#doubts.find(({ since }) => isUnreportedSince(cluster, since));
    if (!doubt) return undefined;
    this.#gate.wakeBy(doubt.until);
    return doubt.until
      ? `It has not reported since the hub's outage, and has until ${doubt.until}`
      : 'It has not reported since the hub was restored. Resume the rollout to go on without its report';
  }
}
