// What would reach clusters if something stopped holding it back: revisions that wait, and rollouts' moves. The write
// path and the gate work it out as they would for real, and nothing is stored.
import { withHeldChange } from '../../domain/changes/review.ts';
import { NO_IMPACT, PlanBuilder } from '../../domain/changes/summary.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import { waitBeforeMove } from '../../domain/delivery/judge.ts';
import { renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { driftToUndo, withRepairs } from '../../domain/delivery/standing-drift.ts';
import type { FleetCluster, Wait } from '../../domain/delivery/state.ts';
import { diffRendered } from '../../domain/evaluation/diff.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { disruptsNodes, OPEN_ROLLOUT_STATES } from '../../domain/model/constants.ts';
import type { Preview, RolloutPolicy } from '../../domain/model/profiles.ts';
import type { WriteOutcome } from '../../domain/model/verdict.ts';
import { applies } from '../../domain/policies/selection.ts';
import { type Catalog, type StoredRollout, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { withSavepoint } from '../../store/bulk.ts';
import { findClusters } from '../../store/clusters.ts';
import { findClustersHeldByPolicy } from '../../store/delivery.ts';
import { IS_HELD_BY_POLICY, membersWhere } from '../../store/members.ts';
import { findDifferingObjects } from '../../store/reports.ts';
import type { Db } from '../../store/store.ts';
import { inBatchesThatFit } from '../../store/weights.ts';
import { type Caller, canReach } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { writeClusters } from './clusters.ts';
import { requestsThatFit } from './fit.ts';
import type { ClusterRequest } from './plan-cluster.ts';
import type { PlannedPolicy } from './policies.ts';
import { Admissions, gateWithoutLimits, loadRules } from './serve.ts';
import { loadSnapshots } from './snapshots.ts';

/** One cluster's change. No variable's value is in it. */
export interface Released extends Pick<WriteOutcome, 'diff' | 'impact' | 'warnings'> {
  name: string;
  labels: Labels;
  /** What holds it back next. */
  wait: Wait | null | undefined;
}

export function addToPreview(builder: PlanBuilder, change: Released): void {
  if (change.diff.length > 0 || change.warnings.length > 0) builder.add(change.name, change.labels, change);
  builder.addWait(change.name, change.wait);
}

export async function summarise(
  changes: AsyncIterable<Released>,
  policy: RolloutPolicy | null = null,
): Promise<Preview> {
  const builder = new PlanBuilder(policy);
  for await (const change of changes) addToPreview(builder, change);
  return builder.summary();
}

const ANY_PLACE = { admits: (): boolean => true, take(): void {} };

export class Previewer {
  readonly #hub: Hub;
  readonly #tx: Db;
  readonly #catalog: Catalog;
  readonly #admissions: Admissions;
  readonly #assume: <Row extends FleetCluster>(row: Row) => Row;

  /** The catalog, and each cluster's row through `assume`, are as the command under preview would leave them. */
  constructor(hub: Hub, tx: Db, catalog: Catalog, assume: <Row extends FleetCluster>(row: Row) => Row = (row) => row) {
    this.#hub = hub;
    this.#tx = tx;
    this.#catalog = catalog;
    this.#admissions = new Admissions(hub, tx, true);
    this.#assume = assume;
  }

  /** From the revision that each is served to its newest. With `repairs`, their agents go back to undoing drift too. */
  async *waitingRevisions(names: readonly string[], repairs = false): AsyncGenerator<Released> {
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
        const gate = disruptsNodes(impact.effect)
          ? await this.#admissions.gateWithLimits(rules)
          : gateWithoutLimits(this.#hub, rules);
        const repairWait = (): Wait | undefined =>
          impact !== ofRevision && disruptsNodes(impact.effect)
            ? gate.repairWait(row, stored.newest.delivery.maintenanceWindow)
            : undefined;
        const wait = (candidate && gate.serve(row, candidate).wait) ?? repairWait();
        const diff = diffRendered(renderedDocumentOf(stored.served), renderedDocumentOf(stored.newest), true);
        yield { name, labels, diff, impact, warnings, wait };
      }
    }
  }

  /** `request` is a move, or the next step of a procedure. `withHeld` adds the waiting changes that it takes along. */
  async *drafts(
    names: readonly string[],
    request: Omit<ClusterRequest, 'name'>,
    withHeld = false,
  ): AsyncGenerator<Released> {
    const [hub, tx, catalog] = [this.#hub, this.#tx, this.#catalog];
    const gate = gateWithoutLimits(hub, await loadRules(hub, tx, catalog));
    const rollout = gate.rules.rollouts.find(({ id }) => id === request.move);
    const options = { catalog, dryRun: true, admissions: this.#admissions, assume: this.#assume, places: ANY_PLACE };
    for (let rest = names.map((name) => ({ ...request, name })); rest.length > 0; ) {
      const batch = await requestsThatFit(tx, rest, catalog);
      rest = rest.slice(batch.length);
      const { planned, refused } = await withSavepoint(tx, () => writeClusters(hub, tx, batch, options), false);
      for (const stored of await findClusters(
        tx,
        batch.map(({ name }) => name),
      )) {
        const row = this.#assume(stored);
        const { name, labels } = row;
        const [draft, error] = [planned.get(name), refused.get(name)?.errors[0]];
        const wait =
          (rollout && waitBeforeMove(rollout, row, gate)) ??
          draft?.wait ??
          (draft?.next?.cluster.candidate && draft.next.cluster.wait);
        if (draft) {
          const { diff, released } = withHeld ? withHeldChange(draft) : { diff: draft.diff, released: [] };
          yield {
            name,
            labels,
            wait,
            diff,
            impact: draft.impact,
            warnings: draft.next ? [...released, ...draft.warnings] : [],
          };
        } else if (error) {
          const warnings = [
            fleetFinding('rollout-would-fail', error.path, `The cluster refuses this now. ${error.message}`),
          ];
          yield { name, labels, wait, diff: [], impact: NO_IMPACT, warnings };
        }
      }
    }
  }

  moves(rollout: StoredRollout, names: readonly string[], withHeld = false): AsyncGenerator<Released> {
    return this.drafts(names, { move: rollout.id, urgent: rollout.urgent }, withHeld);
  }
}

/** Comes once the policies are written. It gives the changes that they held, and no longer hold for the same cause. */
export async function releasedBy(
  hub: Hub,
  tx: Db,
  caller: Caller,
  catalog: Catalog,
  changed: readonly PlannedPolicy[],
): Promise<Released[]> {
  const policies = changed.flatMap(({ before, after }) => [before, after].filter((policy) => policy !== undefined));
  if (policies.length === 0) return [];
  const previewer = new Previewer(hub, tx, catalog);
  const released: Released[] = [];
  async function collect(changes: AsyncIterable<Released>, waits: Map<string, Wait | null>): Promise<void> {
    for await (const change of changes) {
      const [before, after] = [waits.get(change.name), change.wait];
      const isSame = before?.held === after?.held && before?.limit === after?.limit;
      // A policy may also hold a cluster by the labels that it is served with, which its wait then names.
      const isConcerned = policies.some(
        (policy) => applies(policy, [change.labels]) || before?.message.includes(`policy ${policy.name}`),
      );
      if (!isSame && isConcerned && canReach(caller, change.labels)) released.push(change);
    }
  }
  const waiting = new Map((await findClustersHeldByPolicy(tx)).map(({ name, wait }) => [name, wait]));
  await collect(previewer.waitingRevisions([...waiting.keys()], true), waiting);
  for (const rollout of unsettledRollouts(catalog).filter(({ state }) => OPEN_ROLLOUT_STATES.includes(state))) {
    const moves = new Map(
      (await membersWhere(tx, rollout.id, IS_HELD_BY_POLICY)).map(({ cluster, wait }) => [cluster, wait]),
    );
    await collect(previewer.moves(rollout, [...moves.keys()]), moves);
  }
  return released;
}
