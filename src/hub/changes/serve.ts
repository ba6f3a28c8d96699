// Decides whether a new revision is served to its agent now, or waits. The rules are those of the `Gate`
// (domain/delivery/gate.ts): pauses, holds, maintenance windows, freezes and limits on how many clusters reboot at
// once. This file loads what the gate needs, and takes the locks that keep its answers true until the commit.

import type { Draft } from '../../domain/changes/draft.ts';
import { clusterAfter } from '../../domain/changes/revision.ts';
import { emergencyWait, type FleetRules, Gate, servingOf } from '../../domain/delivery/gate.ts';
import { DEFAULT_LIMIT, DisruptionLimits, hasAgent } from '../../domain/delivery/limits.ts';
import type { Candidate, FleetCluster, Serving } from '../../domain/delivery/state.ts';
import type { WaveSlots } from '../../domain/delivery/waves.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import { type Catalog, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { countAllClusters, deleteHolds, findHolds } from '../../store/cluster-rows.ts';
import { findSlotOccupants, findUptime, listPolicies } from '../../store/delivery.ts';
import { keepStopsOut, lockDisruptionSlots } from '../../store/fleet-lock.ts';
import { findRollouts } from '../../store/rollouts.ts';
import { updateRows } from '../../store/statements.ts';
import { type Db, lostRace } from '../../store/store.ts';
import { clusters } from '../../store/tables/clusters.ts';
import type { Hub } from '../core/hub.ts';

export async function loadRules(hub: Hub, db: Db, catalog: Catalog): Promise<FleetRules> {
  const [policies, uptime] = await Promise.all([listPolicies(db), findUptime(db)]);
  return {
    policies,
    uptime,
    rollouts: unsettledRollouts(catalog),
    silentAfterSeconds: hub.settings.silentAfterSeconds,
  };
}

/** A gate that has not counted the disrupted clusters. That is enough for a change that disrupts no node. */
export const gateWithoutLimits = (hub: Hub, rules: FleetRules): Gate =>
  new Gate(rules, new DisruptionLimits([], [], Infinity), hub.now());

export async function loadLimits(db: Db, { policies }: FleetRules): Promise<DisruptionLimits> {
  const [occupying, fleetSize] = await Promise.all([findSlotOccupants(db), countAllClusters(db)]);
  return new DisruptionLimits(policies, occupying, fleetSize);
}

/** The gate's decisions in one transaction, which counts the disrupted clusters at most once. */
export class GateSession {
  readonly #hub: Hub;
  readonly #tx: Db;
  readonly #dryRun: boolean;
  #limits: DisruptionLimits | undefined;
  /** For each cluster that was served a new revision: the columns to store instead, if it has been put on hold. */
  readonly #ifEmergencyHold = new Map<string, Serving>();
  readonly #deleted: string[] = [];
  /** The ids of the running rollouts that new clusters were given at their creation. */
  readonly #joined = new Set<string>();

  constructor(hub: Hub, tx: Db, dryRun = false) {
    this.#hub = hub;
    this.#tx = tx;
    this.#dryRun = dryRun;
  }

  /** Gives a gate for these revisions. It loads the limits only if one is a reboot that a limit covers. */
  async gateFor(rules: FleetRules, waiting: readonly [FleetCluster, Candidate | null | undefined][]): Promise<Gate> {
    const hasLimit = rules.policies.some(({ maxDisrupted }) => maxDisrupted !== undefined);
    const reboots = waiting.some(([row, candidate]) => disruptsNodes(candidate?.effect) && (hasLimit || hasAgent(row)));
    return reboots ? this.gateWithLimits(rules) : gateWithoutLimits(this.#hub, rules);
  }

  /** Locks out other writers who would serve a reboot, and counts the clusters that are disrupted now. */
  async gateWithLimits(rules: FleetRules): Promise<Gate> {
    if (!this.#limits && !this.#dryRun) await lockDisruptionSlots(this.#tx);
    this.#limits ??= await loadLimits(this.#tx, rules);
    return new Gate(rules, this.#limits, this.#hub.now());
  }

  /**
   * Records in each draft whether its revision is served or waits. With `waveSlots` the drafts are a rollout's moves,
   * and a move that cannot be served is not stored at all. It returns those: the moves that must wait, or do not fit
   * the wave.
   */
  async decide(
    drafts: readonly Draft[],
    rules: FleetRules,
    waveSlots?: Pick<WaveSlots, 'hasRoomFor' | 'take'>,
  ): Promise<Set<Draft>> {
    const existing = drafts.flatMap((draft) => (draft.snapshot.stored ? { draft, stored: draft.snapshot.stored } : []));
    const gate = await this.gateFor(
      rules,
      existing.map(({ draft, stored }) => [stored.row, draft.next?.cluster.candidate]),
    );
    const waitingMoves = new Set<Draft>();
    for (const { draft, stored } of existing) {
      const { next, move } = draft;
      const candidate = next?.cluster.candidate;
      const cluster = next ? clusterAfter(stored, next) : stored.row;
      const wait = draft.wait ?? (candidate ? gate.waitOf(cluster, candidate, move?.minDefaultSlots) : undefined);
      if (wait?.limit === DEFAULT_LIMIT)
        draft.warnings = [...draft.warnings, fleetFinding('default-disruption-limit', '', `${wait.message}.`)];
      if (waveSlots && (draft.wait || move) && (wait || !waveSlots.hasRoomFor(cluster))) {
        draft.wait = wait;
        waitingMoves.add(draft);
        continue;
      }
      if (move) waveSlots?.take(cluster);
      if (next && candidate) Object.assign(next.cluster, wait ? { wait } : gate.markServed(cluster, candidate));
      if (candidate && !wait) this.#ifEmergencyHold.set(cluster.name, { ...servingOf(stored.row), candidate });
    }
    return waitingMoves;
  }

  /** Notes which drafts are stored in the end, since one that passed the gate may still be refused or postponed. */
  noteSaved(all: readonly Draft[], toSave: readonly Draft[]): void {
    for (const draft of all) if (!toSave.includes(draft)) this.#ifEmergencyHold.delete(draft.snapshot.name);
    for (const { snapshot, deletes, sources, plannedRollouts } of toSave) {
      if (deletes) this.#deleted.push(snapshot.name);
      for (const id of snapshot.stored ? [] : sources.rollouts)
        if (!plannedRollouts.some((own) => own.id === id)) this.#joined.add(id);
    }
  }

  /**
   * Call this last before the commit. Holding a cluster or pausing a rollout does not wait for a running write, so
   * either may have happened since the clusters were loaded. A cluster that is now held keeps its earlier revision. If
   * a new cluster was given a rollout that no longer runs, the transaction fails as one that lost a race.
   */
  async recheckHoldsAndPauses(): Promise<void> {
    const tx = this.#tx;
    if (this.#ifEmergencyHold.size + this.#deleted.length + this.#joined.size === 0) return;
    const [, holds, joined] = await Promise.all([
      keepStopsOut(tx),
      findHolds(tx, [...this.#ifEmergencyHold.keys()]),
      this.#joined.size > 0 ? findRollouts(tx, [...this.#joined]) : [],
    ]);
    if (joined.some(({ state }) => state !== 'running')) throw lostRace();
    const onHold = holds.map(({ cluster: name, hold }) => ({
      name,
      ...this.#ifEmergencyHold.get(name),
      wait: emergencyWait(hold),
    }));
    await updateRows(tx, clusters, [clusters.name], onHold);
    await deleteHolds(tx, this.#deleted);
  }
}
