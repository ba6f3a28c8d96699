// Composes one cluster's effective document as it is, and as it would be with or without each unsettled rollout.

import { hasAllValues, type RolloutRelation } from '../delivery/membership.ts';
import type { ClusterSnapshot } from '../delivery/snapshot.ts';
import type { Membership } from '../delivery/state.ts';
import { waveFinder } from '../delivery/waves.ts';
import type { FieldChange } from '../json/diff.ts';
import { sameJson } from '../json/value.ts';
import { type Catalog, includesRollout, rolloutSelects, type StoredRollout } from '../profiles/catalog.ts';
import { type Composition, effectiveIn } from '../profiles/compose.ts';
import {
  composeSources,
  diffEdits,
  patchesOf,
  type Sources,
  seenDocument,
  seenLabels,
  withoutRollout,
  withRollout,
} from '../profiles/sources.ts';

/** Compositions by the ids of the rollouts that they have. */
type Composed = Map<string, Composition>;

/** Each variant is composed once. Nothing here is checked or rendered, so a variant costs far less than a revision. */
export class Variants {
  /** What the cluster is composed from now. `give` and `take` change it. */
  sources: Sources;
  readonly #snapshot: ClusterSnapshot;
  readonly #catalog: Catalog;
  readonly #composed: Composed;

  constructor(snapshot: ClusterSnapshot, catalog: Catalog, sources: Sources, composed: Composed = new Map()) {
    this.#composed = composed;
    this.sources = sources;
    this.#snapshot = snapshot;
    this.#catalog = catalog;
  }

  #compose(sources: Sources): Composition {
    const key = sources.rollouts.toSorted().join();
    const composition = this.#composed.get(key) ?? composeSources(this.#snapshot, this.#catalog, sources);
    this.#composed.set(key, composition);
    return composition;
  }

  copy(): Variants {
    return new Variants(this.#snapshot, this.#catalog, this.sources, this.#composed);
  }

  current(): Composition {
    return this.#compose(this.sources);
  }

  with(rollout: StoredRollout): Composition {
    return this.#compose(withRollout(this.sources, rollout));
  }

  without(rollout: StoredRollout): Composition {
    return this.#compose(withoutRollout(this.sources, rollout));
  }

  give(rollout: StoredRollout): void {
    this.sources = withRollout(this.sources, rollout);
  }

  take(rollout: StoredRollout): void {
    this.sources = withoutRollout(this.sources, rollout);
  }

  /** Whether the cluster has the rollout, or one that the rollout superseded. */
  hasPartOf(rollout: StoredRollout): boolean {
    return this.sources.rollouts.some((id) => includesRollout(rollout, id));
  }

  isSelectedBy(rollout: StoredRollout): boolean {
    return (
      patchesOf(this.sources, rollout).length > 0 || rolloutSelects(rollout, this.#catalog, [seenLabels(this.sources)])
    );
  }

  /** Whether having the rollout would change the effective document, or make it invalid. */
  isAlteredBy(rollout: StoredRollout): boolean {
    const { errors } = this.with(rollout);
    const target = effectiveIn(this.with(rollout));
    return (
      errors.length > 0 ||
      [this.without(rollout), this.current()].some((variant) => !sameJson(effectiveIn(variant), target))
    );
  }

  /** The wave that the cluster's labels match once it has the rollout. If that wave is over, the current one. */
  waveIn(rollout: StoredRollout): number {
    return Math.max(waveFinder(rollout.policy)(seenLabels(withRollout(this.sources, rollout))), rollout.currentWave);
  }

  standingIn(rollout: StoredRollout, { brought }: Membership, revision: number): RolloutRelation {
    return {
      isSelected: this.isSelectedBy(rollout),
      hasRollout: this.sources.rollouts.includes(rollout.id),
      isAltered: this.isAlteredBy(rollout),
      hasValuesOfMove: hasAllValues(effectiveIn(this.current()), brought ?? {}),
      wave: this.waveIn(rollout),
      revision,
    };
  }

  /** What the rollout changes in the cluster's own document. */
  editsOf(rollout: StoredRollout): FieldChange[] | null {
    if (patchesOf(this.sources, rollout).length === 0) return null;
    const [before, after] = [withoutRollout, withRollout].map((side) => seenDocument(side(this.sources, rollout)));
    return diffEdits(before, after);
  }
}
