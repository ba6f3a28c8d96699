// Previews what would reach clusters if something stopped holding it back, such as a hold, a pause or a policy. That is
// either a revision that waits or a rollout's move. The write path and the gate run as usual, and nothing is stored.

import type { Preview } from '../../contract/index.ts';
import { withWaitingChange } from '../../domain/changes/review.ts';
import { type ClusterEffect, NO_IMPACT, PreviewBuilder } from '../../domain/changes/summary.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import { driftToUndo, withRepairs } from '../../domain/delivery/drift.ts';
import { waitBeforeMove } from '../../domain/delivery/judge.ts';
import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import type { FleetCluster, Wait } from '../../domain/delivery/state.ts';
import { diffRendered } from '../../domain/evaluation/diff.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { disruptsNodes, OPEN_ROLLOUT_STATES } from '../../domain/model/constants.ts';
import type { RolloutPolicy } from '../../domain/model/profiles.ts';
import { applies } from '../../domain/policies/policy.ts';
import { type Catalog, type StoredRollout, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { findClusters, inBatchesThatFit } from '../../store/cluster-rows.ts';
import { findClustersHeldByPolicy } from '../../store/delivery.ts';
import { IS_HELD_BY_POLICY, membersWhere } from '../../store/members.ts';
import { findDifferingObjects } from '../../store/reports.ts';
import { runAndDiscard } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import { type Caller, canReach } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { writeClusters } from './clusters.ts';
import type { PlannedPolicy } from './policies.ts';
import type { ClusterRequest } from './request.ts';
import { GateSession, gateWithoutLimits, loadRules } from './serve.ts';
import { batchesOf, loadSnapshots } from './snapshots.ts';

/** The change that would reach one cluster. It shows no variable's value. */
export interface ClusterPreview extends ClusterEffect {
  name: string;
  labels: Labels;
  /** What would still hold the change back. */
  wait: Wait | null | undefined;
}

export function addToPreview(builder: PreviewBuilder, change: ClusterPreview): void {
  if (change.diff.length > 0 || change.warnings.length > 0) builder.add(change.name, change.labels, change);
  builder.addWait(change.name, change.wait);
}

export async function summarise(
  changes: AsyncIterable<ClusterPreview>,
  policy: RolloutPolicy | null = null,
): Promise<Preview> {
  const builder = new PreviewBuilder(policy);
  for await (const change of changes) addToPreview(builder, change);
  return builder.summary();
}

const ANY_SLOT = { hasRoomFor: (): boolean => true, take(): void {} };

export class Previewer {
  readonly #hub: Hub;
  readonly #tx: Db;
  readonly #catalog: Catalog;
  readonly #session: GateSession;
  readonly #assume: <Row extends FleetCluster>(row: Row) => Row;

  /** `catalog`, and the rows that `assume` gives, are as the previewed command would leave them. */
  constructor(hub: Hub, tx: Db, catalog: Catalog, assume: <Row extends FleetCluster>(row: Row) => Row = (row) => row) {
    this.#hub = hub;
    this.#tx = tx;
    this.#catalog = catalog;
    this.#session = new GateSession(hub, tx, true);
    this.#assume = assume;
  }

  /** Previews each cluster's step from its served to its newest revision. `repairs` adds the drift to be undone. */
  async *waitingRevisions(names: readonly string[], repairs = false): AsyncGenerator<ClusterPreview> {
    const rules = await loadRules(this.#hub, this.#tx, this.#catalog);
    for await (const batch of inBatchesThatFit(this.#tx, names)) {
      for (const { name, stored } of await loadSnapshots(this.#tx, batch, [], 'read')) {
        if (!stored) continue;
        const row = this.#assume(stored.row);
        const { candidate, labels } = row;
        const ofRevision = candidate && !candidate.inPlace ? stored.newest.impact : NO_IMPACT;
        const warnings = repairs && row.drifted ? driftToUndo(stored, await findDifferingObjects(this.#tx, name)) : [];
        if (!candidate && warnings.length === 0) continue;
        const impact =
          warnings.length > 0 ? withRepairs(ofRevision, stored, renderedDocumentOf(stored.newest)) : ofRevision;
        const disrupts = disruptsNodes(impact.effect);
        const gate = disrupts ? await this.#session.gateWithLimits(rules) : gateWithoutLimits(this.#hub, rules);
        let wait = (candidate && gate.serveOrWait(row, candidate).wait) ?? undefined;
        if (disrupts && impact !== ofRevision) wait ??= gate.repairWait(row, stored.newest.delivery.maintenanceWindow);
        const diff = diffRendered(renderedDocumentOf(stored.served), renderedDocumentOf(stored.newest), true);
        yield { name, labels, diff, impact, warnings, wait };
      }
    }
  }

  /** Previews a move, or the next step of a procedure. `withWaiting` adds the waiting changes that go out with it. */
  async *drafts(
    names: readonly string[],
    request: Omit<ClusterRequest, 'name'>,
    withWaiting = false,
  ): AsyncGenerator<ClusterPreview> {
    const [hub, tx, catalog] = [this.#hub, this.#tx, this.#catalog];
    const gate = gateWithoutLimits(hub, await loadRules(hub, tx, catalog));
    const rollout = gate.rules.rollouts.find(({ id }) => id === request.move);
    const options = { catalog, dryRun: true, gateSession: this.#session, assume: this.#assume, waveSlots: ANY_SLOT };
    const requests = names.map((name) => ({ ...request, name }));
    for await (const batch of batchesOf(tx, requests, catalog)) {
      const { planned, refused } = await runAndDiscard(tx, () => writeClusters(hub, tx, batch, options));
      const batchNames = batch.map(({ name }) => name);
      for (const stored of await findClusters(tx, batchNames)) {
        const row = this.#assume(stored);
        const { name, labels } = row;
        const [draft, error] = [planned.get(name), refused.get(name)?.errors[0]];
        const wait =
          (rollout && waitBeforeMove(rollout, row, gate)) ??
          draft?.wait ??
          (draft?.next?.cluster.candidate && draft.next.cluster.wait);
        if (draft) {
          const { diff, notices } = withWaiting ? withWaitingChange(draft) : { diff: draft.diff, notices: [] };
          const warnings = draft.next ? [...notices, ...draft.warnings] : [];
          yield { name, labels, wait, diff, impact: draft.impact, warnings };
        } else if (error) {
          const warning = fleetFinding(
            'rollout-would-fail',
            error.path,
            `The cluster refuses this now. ${error.message}`,
          );
          yield { name, labels, wait, diff: [], impact: NO_IMPACT, warnings: [warning] };
        }
      }
    }
  }

  moves(rollout: StoredRollout, names: readonly string[], withWaiting = false): AsyncGenerator<ClusterPreview> {
    return this.drafts(names, { move: rollout.id, urgent: rollout.urgent }, withWaiting);
  }
}

/** Previews the waiting changes that the `changed` policies, which are stored by now, no longer hold back as before. */
export async function waitsEndedByPolicies(
  hub: Hub,
  tx: Db,
  caller: Caller,
  catalog: Catalog,
  changed: readonly PlannedPolicy[],
): Promise<ClusterPreview[]> {
  const policies = changed.flatMap(({ before, after }) => [before, after].filter((policy) => policy !== undefined));
  if (policies.length === 0) return [];
  const previewer = new Previewer(hub, tx, catalog);
  const noLongerWaiting: ClusterPreview[] = [];
  async function collect(changes: AsyncIterable<ClusterPreview>, waits: Map<string, Wait | null>): Promise<void> {
    for await (const change of changes) {
      const [before, after] = [waits.get(change.name), change.wait];
      const isSame = before?.held === after?.held && before?.limit === after?.limit;
      // A policy may also hold a cluster by the labels of its served revision. The wait's message then names it.
      const isConcerned = policies.some(
        (policy) => applies(policy, [change.labels]) || before?.message.includes(`policy ${policy.name}`),
      );
      if (!isSame && isConcerned && canReach(caller, change.labels)) noLongerWaiting.push(change);
    }
  }
  const waiting = new Map((await findClustersHeldByPolicy(tx)).map(({ name, wait }) => [name, wait]));
  await collect(previewer.waitingRevisions([...waiting.keys()], true), waiting);
  for (const rollout of unsettledRollouts(catalog).filter(({ state }) => OPEN_ROLLOUT_STATES.includes(state))) {
    const members = await membersWhere(tx, rollout.id, IS_HELD_BY_POLICY);
    const moves = new Map(members.map(({ cluster, wait }) => [cluster, wait]));
    await collect(previewer.moves(rollout, [...moves.keys()]), moves);
  }
  return noLongerWaiting;
}
