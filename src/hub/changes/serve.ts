// Takes the drafts of one transaction through the gate, and keeps what they were served true until the commit.

import type { Draft } from '../../domain/changes/draft.ts';
import { clusterAfter } from '../../domain/changes/revision.ts';
import { emergencyWait, Gate, type Rules, servingOf } from '../../domain/delivery/gate.ts';
import { DEFAULT_LIMIT, DisruptionLimits, hasAgent } from '../../domain/delivery/limits.ts';
import type { Candidate, FleetCluster, Serving } from '../../domain/delivery/state.ts';
import type { WavePlaces } from '../../domain/delivery/wave-places.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import { type Catalog, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { updateRows } from '../../store/bulk.ts';
import { countFleet, findRebootingClusters, findUptime } from '../../store/delivery.ts';
import { lockPlaces, shareBrakes } from '../../store/fleet-lock.ts';
import { deleteHolds, findHolds } from '../../store/holds.ts';
import { listPolicies } from '../../store/policies.ts';
import { findRollouts } from '../../store/rollouts.ts';
import { type Db, lostRace } from '../../store/store.ts';
import { clusters } from '../../store/tables/clusters.ts';
import type { Hub } from '../core/hub.ts';

export async function loadRules(hub: Hub, db: Db, catalog: Catalog): Promise<Rules> {
  const [policies, uptime] = await Promise.all([listPolicies(db), findUptime(db)]);
  return {
    policies,
    uptime,
    rollouts: unsettledRollouts(catalog),
    silentAfterSeconds: hub.settings.silentAfterSeconds,
  };
}

/** For a decision that serves no reboot. */
export const gateWithoutLimits = (hub: Hub, rules: Rules): Gate =>
  new Gate(rules, new DisruptionLimits([], [], Infinity), hub.now());

export async function loadLimits(db: Db, { policies }: Rules): Promise<DisruptionLimits> {
  const [rebooting, fleetSize] = await Promise.all([findRebootingClusters(db), countFleet(db)]);
  return new DisruptionLimits(policies, rebooting, fleetSize);
}

export class Admissions {
  readonly #hub: Hub;
  readonly #tx: Db;
  readonly #dryRun: boolean;
  #limits: DisruptionLimits | undefined;
  /** By cluster that was served a revision: how it would stand if that still waited. */
  readonly #unserved = new Map<string, Serving>();
  readonly #deleted: string[] = [];
  /** The running rollouts that new clusters started with. */
  readonly #joined = new Set<string>();

  constructor(hub: Hub, tx: Db, dryRun = false) {
    this.#hub = hub;
    this.#tx = tx;
    this.#dryRun = dryRun;
  }

  /** Only a reboot under a limit takes the lock on the places, which are then counted once for the transaction. */
  async gateFor(rules: Rules, waiting: readonly [FleetCluster, Candidate | null | undefined][]): Promise<Gate> {
    const hasLimit = rules.policies.some(({ maxDisrupted }) => maxDisrupted !== undefined);
    const reboots = waiting.some(([row, candidate]) => disruptsNodes(candidate?.effect) && (hasLimit || hasAgent(row)));
    return reboots ? this.gateWithLimits(rules) : gateWithoutLimits(this.#hub, rules);
  }

  async gateWithLimits(rules: Rules): Promise<Gate> {
    if (!this.#limits && !this.#dryRun) await lockPlaces(this.#tx);
    this.#limits ??= await loadLimits(this.#tx, rules);
    return new Gate(rules, this.#limits, this.#hub.now());
  }

  /**
   * Decides in each draft what its cluster is served. With `places` they are a step's moves, which are served or else
   * not stored: it gives those that have to wait, or for which the wave has no room.
   */
  async serve(
    drafts: readonly Draft[],
    rules: Rules,
    places?: Pick<WavePlaces, 'admits' | 'take'>,
  ): Promise<Set<Draft>> {
    const existing = drafts.flatMap((draft) => (draft.snapshot.stored ? { draft, stored: draft.snapshot.stored } : []));
    const gate = await this.gateFor(
      rules,
      existing.map(({ draft, stored }) => [stored.row, draft.next?.cluster.candidate]),
    );
    const left = new Set<Draft>();
    for (const { draft, stored } of existing) {
      const { next, move } = draft;
      const candidate = next?.cluster.candidate;
      const cluster = next ? clusterAfter(stored, next) : stored.row;
      const wait = draft.wait ?? (candidate ? gate.waitOf(cluster, candidate, move?.waveLimit) : undefined);
      if (wait?.limit === DEFAULT_LIMIT)
        draft.warnings = [...draft.warnings, fleetFinding('default-disruption-limit', '', `${wait.message}.`)];
      if (places && (draft.wait || move) && (wait || !places.admits(cluster))) left.add(Object.assign(draft, { wait }));
      else {
        if (move) places?.take(cluster);
        if (next && candidate) Object.assign(next.cluster, wait ? { wait } : gate.admit(cluster, candidate));
        if (candidate && !wait) this.#unserved.set(cluster.name, { ...servingOf(stored.row), candidate });
      }
    }
    return left;
  }

  /** Comes with the commit of the drafts, since one that was served may still be refused or put off. */
  noteCommitted(all: readonly Draft[], committed: readonly Draft[]): void {
    for (const draft of all) if (!committed.includes(draft)) this.#unserved.delete(draft.snapshot.name);
    for (const { snapshot, deletes, sources, planned } of committed) {
      if (deletes) this.#deleted.push(snapshot.name);
      for (const id of snapshot.stored ? [] : sources.rollouts)
        if (!planned.some((own) => own.id === id)) this.#joined.add(id);
    }
  }

  /**
   * The last thing before the commit. A hold or a pause does not wait for a write that is under way, so this takes back
   * whatever that write would serve past one.
   */
  async honourBrakes(): Promise<void> {
    const tx = this.#tx;
    if (this.#unserved.size + this.#deleted.length + this.#joined.size === 0) return;
    const [, holds, joined] = await Promise.all([
      shareBrakes(tx),
      findHolds(tx, [...this.#unserved.keys()]),
      this.#joined.size > 0 ? findRollouts(tx, [...this.#joined]) : [],
    ]);
    if (joined.some(({ state }) => state !== 'running')) throw lostRace();
    const held = holds.map(({ cluster: name, hold }) => ({
      name,
      ...this.#unserved.get(name),
      wait: emergencyWait(hold),
    }));
    await updateRows(tx, clusters, [clusters.name], held);
    await deleteHolds(tx, this.#deleted);
  }
}
