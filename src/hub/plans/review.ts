// Gathers a plan's review, basis and versions while the write path goes through its clusters.

import type { Change, Finding, Impact, PlanChange, PlanReview } from '../../contract/index.ts';
import { type ResourceChange, resourceOf } from '../../domain/changes/change.ts';
import {
  liftedSafeguards,
  mustPassWaveAgain,
  waitsOf,
  whyUnaffected,
  withWaitingChange,
} from '../../domain/changes/review.ts';
import type { Refusal } from '../../domain/changes/revision.ts';
import { ClusterGroups, DEREGISTRATION, PreviewBuilder } from '../../domain/changes/summary.ts';
import { diffJson } from '../../domain/evaluation/diff.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { sameJson } from '../../domain/json/value.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import {
  anyRevisionSelects,
  type Catalog,
  isRolloutAbandoned,
  type StoredProfile,
  type StoredRollout,
  specsInUse,
} from '../../domain/profiles/catalog.ts';
import type { SetListener } from '../changes/change-set.ts';
import { addToPreview, type ClusterPreview } from '../changes/preview.ts';
import type { PlannedProfile } from '../changes/profiles.ts';
import { type PlannedCluster, setRefused } from '../changes/request.ts';
import type { HubError } from '../core/error.ts';
import { type Basis, basisOfCluster, digestOf, heldChangeKey, versionOfCluster } from './stale.ts';

/** Bounds the sum of the single clusters' diffs, as JSON. */
const MAX_DIFF_CHARACTERS = 8 * 2 ** 20;
/** Bounds a plan's versions, since listing the plans looks each of them up. */
const MAX_VERSIONS = 100;

function actionOf(existed: boolean, remains: boolean, changed: boolean): PlanChange['action'] {
  if (!changed) return 'none';
  if (!remains) return 'delete';
  return existed ? 'update' : 'create';
}

function describeStoppedRollout({ name, revision, specs }: StoredProfile, { state, isUndo }: StoredRollout): string {
  if (isUndo) return `The rollback of profile ${name} is ${state}, so some clusters still have the change. Restart it.`;
  return specs[revision]
    ? `The rollout of profile ${name} is ${state}, so its clusters lack what its document says. Restart it, or revert the document.`
    : `The deletion of profile ${name} is ${state}, so its clusters still have it. Restart it, or put the document back.`;
}

/** Whether the plan changes the cluster itself. A revision that only a profile causes is that profile's change. */
function isEdited({ snapshot, next, deletes, plannedRollouts }: PlannedCluster): boolean {
  if (!next) return Boolean(deletes);
  return plannedRollouts.length === 0 || !sameJson(next.revision.document, snapshot.stored?.newest.document);
}

export class Review implements SetListener {
  readonly basis: Basis = {};
  readonly #versions = new Map<string, string>();
  readonly #changes = new Map<string, PlanChange>();
  readonly #summary = new PreviewBuilder();
  readonly #changedProfiles = new Map<
    string,
    { before?: StoredProfile; after: StoredProfile; reach: PreviewBuilder }
  >();
  readonly #rebooting = new Set<string>();
  readonly #safeguards = new ClusterGroups<Finding>();
  readonly #breaches = new ClusterGroups<Finding>();
  readonly #changedClusters = new Set<string>();
  readonly #unaffected = new ClusterGroups<{ profile: string; reason: string }>();
  readonly #warnings: Finding[];
  #catalog: Catalog = [];
  #diffRoom = MAX_DIFF_CHARACTERS;

  constructor(changes: readonly ResourceChange[], warnings: readonly Finding[]) {
    this.#warnings = [...warnings];
    for (const change of changes) {
      const { kind, name } = change;
      if (kind !== 'Allocation') this.#changes.set(resourceOf(change), { kind, name, action: 'none' });
    }
  }

  #note(resource: string, details: Partial<PlanChange>): void {
    const change = this.#changes.get(resource);
    if (change) Object.assign(change, details);
  }

  #ifRoom(diff: Change[]): Change[] | undefined {
    if (this.#diffRoom >= 0) this.#diffRoom -= JSON.stringify(diff).length;
    return this.#diffRoom >= 0 ? diff : undefined;
  }

  /** Adds a policy or a pool, whose change is no more than the diff of its spec. */
  addSpec(resource: string, before: object | undefined, after: object | undefined): void {
    const diff = diffJson(before ?? {}, after ?? {});
    this.basis[resource] = digestOf(diff.length > 0 && before);
    if (diff.length > 0) this.#versions.set(resource, digestOf(before));
    this.#note(resource, { action: actionOf(Boolean(before), Boolean(after), diff.length > 0), diff });
  }

  onProfiles({ profiles, catalog }: { profiles: PlannedProfile[]; catalog: Catalog }): void {
    this.#catalog = catalog;
    for (const { before, after, diff } of profiles) {
      const { name, revision, specs, rollout } = after;
      const changed = before !== after;
      const action = actionOf(specsInUse(before).length > 0, specs[revision] !== null, changed);
      this.basis[`Profile ${name}`] = changed ? digestOf(revision) : '';
      if (changed) this.#versions.set(`Profile ${name}`, digestOf(before?.revision));
      this.#note(`Profile ${name}`, { action, diff, revision });
      // The catalog has the rollout that the plan makes, which may also take an unchanged profile along.
      const current = catalog.find((profile) => profile.name === name) ?? after;
      if (changed)
        this.#changedProfiles.set(name, { before, after, reach: new PreviewBuilder(current.rollout?.policy) });
      else if (rollout && isRolloutAbandoned(current)) {
        this.#note(`Profile ${name}`, { rollout: { id: rollout.id, state: rollout.state } });
        this.#warnings.push(
          fleetFinding('plan-rollout-fell-short', '', describeStoppedRollout(current, rollout), name),
        );
      }
    }
  }

  onAfterWaves(planned: PlannedCluster): void {
    const { snapshot, next, deletes, warnings } = planned;
    const { name, stored } = snapshot;
    const resource = `Cluster ${name}`;
    this.basis[resource] = basisOfCluster(planned, this.#catalog);
    const impact: Impact = deletes ? DEREGISTRATION : planned.impact;
    const { diff, notices } = withWaitingChange(planned);
    const outcome = { diff: deletes ? [] : diff, impact, warnings };
    const labels = next?.cluster.labels ?? {};

    if (this.#changes.has(resource) && isEdited(planned)) {
      const action = actionOf(Boolean(stored), !deletes, true);
      this.#note(resource, { ...outcome, action, diff: this.#ifRoom(outcome.diff) });
    } else if (warnings.length > 0) this.#note(resource, { warnings });
    if (next || deletes) {
      this.#summary.add(name, labels, outcome);
      this.#changedClusters.add(name);
      this.#versions.set(resource, versionOfCluster(stored?.row));
    }
    if (disruptsNodes(impact.effect)) this.#rebooting.add(name);
    for (const wait of waitsOf(planned)) this.#summary.addWait(name, wait);
    for (const finding of [...liftedSafeguards(planned), ...notices]) this.#safeguards.add(finding, name);

    if (!stored || deletes) return;
    for (const [profile, { before, after, reach }] of this.#changedProfiles) {
      if (![stored.row.labels, next?.cluster.labels].some((each) => each && anyRevisionSelects(after, each))) continue;
      if (outcome.diff.length > 0) reach.add(name, labels, outcome);
      else if (mustPassWaveAgain(planned)) reach.addToWave(stored.row.labels);
      else this.#unaffected.add({ profile, reason: whyUnaffected([before, after], planned, this.#catalog) }, name);
    }
  }

  onWaitEnded(change: ClusterPreview): void {
    if (this.#changedClusters.has(change.name)) return;
    this.basis[heldChangeKey(change.name)] = digestOf(change.diff, change.impact.effect);
    addToPreview(this.#summary, change);
    if (disruptsNodes(change.impact.effect)) this.#rebooting.add(change.name);
  }

  /** Adds a cluster that breaks a changed policy. A cluster that the plan changes has its own warnings already. */
  addBreach(cluster: string, finding: Finding): void {
    if (!this.#changedClusters.has(cluster)) this.#breaches.add(finding, cluster);
  }

  onWritten({ snapshot: { name }, next, outstanding }: PlannedCluster): void {
    this.#summary.addOutstanding(name, outstanding);
    const moves = outstanding.map(({ rollout, diff, impact }) => [rollout, diff, impact.effect]);
    if (moves.length > 0) this.basis[`Cluster ${name}`] += digestOf(moves);
    if (outstanding.some(({ direction, impact }) => direction === 'forward' && disruptsNodes(impact.effect)))
      this.#rebooting.add(name);
    if (!next) return;
    const held = next.cluster.wait?.held;
    if (held === 'wave')
      this.#summary.addWait(name, { held, message: 'Its edit goes out with its wave', endsBy: 'itself' });
    this.#note(`Cluster ${name}`, { revision: next.revision.revision, held });
  }

  errorFor(refusals: Map<string, Refusal>): HubError {
    return setRefused([], refusals);
  }

  /** The versions from before the plan. If they are too many, clusters that only a profile changes go first. */
  versions(): Record<string, string> {
    const isOnlyReached = (resource: string): boolean => (this.#changes.get(resource)?.action ?? 'none') === 'none';
    const rank = (resource: string): number =>
      Number(resource.startsWith('Cluster ')) + Number(isOnlyReached(resource));
    return Object.fromEntries([...this.#versions].sort(([a], [b]) => rank(a) - rank(b)).slice(0, MAX_VERSIONS));
  }

  finish(allocations: PlanReview['allocations']): PlanReview {
    const ofRollouts: PlanReview['warnings'] = [];
    for (const [name, { reach: builder }] of this.#changedProfiles) {
      const { impact, waiting, outstanding, ...reach } = builder.summary();
      this.#note(`Profile ${name}`, { impact, reach });
      ofRollouts.push(...reach.warnings.filter(({ clusters }) => clusters.length === 0));
    }
    const { impact, clusters, irreversible, groups, ungrouped, warnings, waiting, outstanding } =
      this.#summary.summary();
    const ofPlan = this.#warnings.map((finding) => ({ ...finding, clusters: [] }));
    return {
      changes: [...this.#changes.values()],
      impact,
      warnings: [...this.#safeguards.list(), ...ofPlan, ...this.#breaches.list(), ...ofRollouts, ...warnings],
      clusters,
      rebooting: [...this.#rebooting],
      irreversible,
      waiting,
      outstanding,
      unaffected: this.#unaffected.list(),
      allocations,
      groups,
      ungrouped,
    };
  }
}
