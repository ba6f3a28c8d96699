// The clusters that a change set may touch. Writes to the others need not wait for it.
import type { Labels } from '../cluster/document.ts';
import { matches, parseSelector } from '../cluster/selector.ts';
import { anyRevisionSelects, type Catalog, profilesOf, unsettledRollouts } from '../profiles/catalog.ts';
import type { ResourceChange } from './change.ts';

export interface Footprint {
  clusters: string[];
  profiles: string[];
  /** Those that the profiles get. The ones that they have are in the catalog. */
  selectors: string[];
}

/** Null where a policy changes, since that bears on every write. */
export function footprintOf(changes: readonly ResourceChange[]): Footprint | null {
  if (changes.some(({ kind }) => kind === 'Policy')) return null;
  const profiles = changes.filter((change) => change.kind === 'Profile');
  return {
    clusters: changes.filter(({ kind }) => kind === 'Cluster' || kind === 'Allocation').map(({ name }) => name),
    profiles: profiles.map(({ name }) => name),
    selectors: profiles.flatMap((change) => (change.action === 'put' ? change.spec.selector : [])),
  };
}

/** What a footprint needs to know of a cluster, before or after a write. */
export interface Position {
  name: string;
  /** Absent where there is no such cluster. */
  labels?: Labels;
  /** The ids of the rollouts that it is a member of. */
  rollouts?: readonly string[];
}

/** Gives a test of whether one of the sets may touch a cluster. A set touches all of a rollout that it supersedes. */
export function touchedBy(footprints: readonly Footprint[], catalog: Catalog): (position: Position) => boolean {
  const named = new Set(footprints.flatMap(({ clusters }) => clusters));
  const written = footprints.flatMap(({ profiles }) => profiles);
  const superseded = unsettledRollouts(catalog).filter(({ profiles }) =>
    written.some((name) => Object.hasOwn(profiles, name)),
  );
  const changed = [
    ...catalog.filter(({ name }) => written.includes(name)),
    ...superseded.flatMap((rollout) => profilesOf(rollout, catalog)),
  ];
  const selectors = footprints.flatMap((footprint) => footprint.selectors.map((text) => parseSelector(text)));
  return ({ name, labels, rollouts }) =>
    named.has(name) ||
    superseded.some(({ id }) => rollouts?.includes(id)) ||
    (labels !== undefined &&
      (selectors.some((selector) => matches(selector, labels)) ||
        changed.some((profile) => anyRevisionSelects(profile, labels))));
}
