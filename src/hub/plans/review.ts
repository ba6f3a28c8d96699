// Gathers what a plan shows and what it rests on, while the write path goes through its clusters.

import type { Change, Finding, Impact, PlanChange, PlanReview } from '../../contract/index.ts';
import { type ResourceChange, resourceOf } from '../../domain/changes/change.ts';
import { isJudgedAgain, liftedBrakes, waitsOf, whyUnaffected, withHeldChange } from '../../domain/changes/review.ts';
import { DEREGISTRATION, PlanBuilder } from '../../domain/changes/summary.ts';
import { diffJson } from '../../domain/evaluation/diff.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { sameJson } from '../../domain/json/value.ts';
import { disruptsNodes } from '../../domain/model/constants.ts';
import {
  anyRevisionSelects,
  type Catalog,
  fellShort,
  liveSpecs,
  type StoredProfile,
  type StoredRollout,
} from '../../domain/profiles/catalog.ts';
import type { PlannedCluster } from '../changes/plan-cluster.ts';
import { addToPreview, type Released } from '../changes/preview.ts';
import type { PlannedProfile } from '../changes/profiles.ts';
import type { Reviewer } from '../changes/set-clusters.ts';
import { type Basis, basisOfCluster, digestOf, releaseOf, versionOfCluster } from './basis.ts';

/** For the diffs of single documents, as JSON. The groups of diffs are bounded by their number. */
const MAX_DIFF_CHARACTERS = 8 * 2 ** 20;
/** A list of plans looks each of these up. */
const MAX_VERSIONS = 100;

type Details = Omit<PlanChange, 'kind' | 'name'>;

/** Clusters by what they have in common. */
class Groups<Value extends object> {
  readonly #groups = new Map<string, Value & { clusters: string[] }>();

  add(value: Value, cluster: string): void {
    const key = JSON.stringify(value);
    if (!this.#groups.has(key)) this.#groups.set(key, { ...value, clusters: [] });
    this.#groups.get(key)?.clusters.push(cluster);
  }

  list(): (Value & { clusters: string[] })[] {
    return [...this.#groups.values()];
  }
}

function actionOf(existed: boolean, remains: boolean, changed: boolean): PlanChange['action'] {
  if (!changed) return 'none';
  if (!remains) return 'delete';
  return existed ? 'update' : 'create';
}

function describeShortfall({ name, revision, specs }: StoredProfile, { state, isUndo }: StoredRollout): string {
  if (isUndo) return `The rollback of profile ${name} is ${state}, so some clusters still have the change. Restart it.`;
  return specs[revision]
    ? `The rollout of profile ${name} is ${state}, so its clusters lack what its document says. Restart it, or revert the document.`
    : `The deletion of profile ${name} is ${state}, so its clusters still have it. Restart it, or put the document back.`;
}

/** A revision that only a profile of the plan causes is that profile's change, and not the cluster's. */
function isEdited({ snapshot, next, deletes, planned }: PlannedCluster): boolean {
  if (!next) return Boolean(deletes);
  return planned.length === 0 || !sameJson(next.revision.document, snapshot.stored?.newest.document);
}

export class Review implements Reviewer {
  readonly basis: Basis = {};
  readonly #versions = new Map<string, string>();
  readonly #changes: Map<string, PlanChange>;
  readonly #whole = new PlanBuilder();
  readonly #changedProfiles = new Map<string, { before?: StoredProfile; after: StoredProfile; reach: PlanBuilder }>();
  readonly #rebooting = new Set<string>();
  readonly #brakes = new Groups<Finding>();
  readonly #broken = new Groups<Finding>();
  readonly #changedClusters = new Set<string>();
  readonly #unaffected = new Groups<{ profile: string; reason: string }>();
  readonly #warnings: Finding[];
  #catalog: Catalog = [];
  #diffRoom = MAX_DIFF_CHARACTERS;

  constructor(changes: readonly ResourceChange[], warnings: readonly Finding[]) {
    this.#warnings = [...warnings];
    this.#changes = new Map();
    for (const change of changes) {
      const { kind, name } = change;
      if (kind !== 'Allocation') this.#changes.set(resourceOf(change), { kind, name, action: 'none' });
    }
  }

  #note(resource: string, details: Partial<Details>): void {
    const change = this.#changes.get(resource);
    if (change) Object.assign(change, details);
  }

  #ifRoom(diff: Change[]): Change[] | undefined {
    if (this.#diffRoom >= 0) this.#diffRoom -= JSON.stringify(diff).length;
    return this.#diffRoom >= 0 ? diff : undefined;
  }

  /** For a kind that reaches no cluster by itself. */
  plain(resource: string, before: object | undefined, after: object | undefined): void {
    const diff = diffJson(before ?? {}, after ?? {});
    this.basis[resource] = digestOf(diff.length > 0 && before);
    if (diff.length > 0) this.#versions.set(resource, digestOf(before));
    this.#note(resource, { action: actionOf(Boolean(before), Boolean(after), diff.length > 0), diff });
  }

  profiles(planned: readonly PlannedProfile[], catalog: Catalog): void {
    this.#catalog = catalog;
    for (const { before, after, diff } of planned) {
      const { name, revision, specs, rollout } = after;
      const changed = before !== after;
      const action = actionOf(liveSpecs(before).length > 0, specs[revision] !== null, changed);
      this.basis[`Profile ${name}`] = changed ? digestOf(revision) : '';
      if (changed) this.#versions.set(`Profile ${name}`, digestOf(before?.revision));
      this.#note(`Profile ${name}`, { action, diff, revision });
      // The catalog has the rollout that the plan makes, which may also take an unchanged profile along.
      const current = catalog.find((profile) => profile.name === name) ?? after;
      if (changed) this.#changedProfiles.set(name, { before, after, reach: new PlanBuilder(current.rollout?.policy) });
      else if (rollout && fellShort(current)) {
        this.#note(`Profile ${name}`, { rollout: { id: rollout.id, state: rollout.state } });
        this.#warnings.push(fleetFinding('plan-rollout-fell-short', '', describeShortfall(current, rollout), name));
      }
    }
  }

  final(planned: PlannedCluster): void {
    const { snapshot, next, deletes, warnings } = planned;
    const { name, stored } = snapshot;
    const resource = `Cluster ${name}`;
    this.basis[resource] = basisOfCluster(planned, this.#catalog);
    const impact: Impact = deletes ? DEREGISTRATION : planned.impact;
    const { diff, released } = withHeldChange(planned);
    const outcome = { diff: deletes ? [] : diff, impact, warnings };
    const labels = next?.cluster.labels ?? {};

    if (this.#changes.has(resource) && isEdited(planned)) {
      const action = actionOf(Boolean(stored), !deletes, true);
      this.#note(resource, { ...outcome, action, diff: this.#ifRoom(outcome.diff) });
    } else if (warnings.length > 0) this.#note(resource, { warnings });
    if (next || deletes) this.#whole.add(name, labels, outcome);
    if (disruptsNodes(impact.effect)) this.#rebooting.add(name);
    if (next || deletes) this.#changedClusters.add(name);
    if (next || deletes) this.#versions.set(resource, versionOfCluster(stored?.row));
    for (const wait of waitsOf(planned)) this.#whole.addWait(name, wait);
    for (const finding of [...liftedBrakes(planned), ...released]) this.#brakes.add(finding, name);

    for (const [profile, { before, after, reach }] of stored && !deletes ? this.#changedProfiles : []) {
      if (![stored?.row.labels, next?.cluster.labels].some((each) => each && anyRevisionSelects(after, each))) continue;
      if (outcome.diff.length > 0) reach.add(name, labels, outcome);
      else if (isJudgedAgain(planned)) reach.addToWave(stored?.row.labels ?? labels);
      else this.#unaffected.add({ profile, reason: whyUnaffected([before, after], planned, this.#catalog) }, name);
    }
  }

  released(change: Released): void {
    if (this.#changedClusters.has(change.name)) return;
    this.basis[releaseOf(change.name)] = digestOf(change.diff, change.impact.effect);
    addToPreview(this.#whole, change);
    if (disruptsNodes(change.impact.effect)) this.#rebooting.add(change.name);
  }

  /** A stored cluster breaks a policy that the plan changes. One that the plan changes too has its own warnings. */
  broken(cluster: string, finding: Finding): void {
    if (!this.#changedClusters.has(cluster)) this.#broken.add(finding, cluster);
  }

  written({ snapshot: { name }, next, outstanding }: PlannedCluster): void {
    this.#whole.addOutstanding(name, outstanding);
    if (outstanding.length > 0) {
      this.basis[`Cluster ${name}`] += digestOf(
        outstanding.map(({ rollout, diff, impact }) => [rollout, diff, impact.effect]),
      );
    }
    if (outstanding.some(({ direction, impact }) => direction === 'forward' && disruptsNodes(impact.effect)))
      this.#rebooting.add(name);
    if (!next) return;
    const held = next.cluster.wait?.held;
    if (held === 'wave')
      this.#whole.addWait(name, { held, message: 'Its edit goes out with its wave', endsBy: 'itself' });
    this.#note(`Cluster ${name}`, { revision: next.revision.revision, held });
  }

  /** What it found of the resources that it changes. Clusters that only a profile changes are left out first. */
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
    const { impact, clusters, irreversible, groups, ungrouped, warnings, waiting, outstanding } = this.#whole.summary();
    const ofPlan = this.#warnings.map((finding) => ({ ...finding, clusters: [] }));
    return {
      changes: [...this.#changes.values()],
      impact,
      warnings: [...this.#brakes.list(), ...ofPlan, ...this.#broken.list(), ...ofRollouts, ...warnings],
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
