// Which revision of each profile a cluster follows.
import type { Labels } from '../../domain/document.ts';
import type { ProfileLayer } from '../../domain/fleet/layers.ts';
import { matches, parseSelector, type Selector } from '../../domain/fleet/selector.ts';
import { ownValue } from '../../domain/json.ts';
import { OPEN_ROLLOUT_STATES, type ProfileSpec, type RolloutPolicy } from '../../domain/resources.ts';
import { listProfiles, type StoredProfile } from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import type { Pins, RolloutRow } from '../../store/tables.ts';

export type Catalog = readonly StoredProfile[];

export interface FollowedLayer extends ProfileLayer {
  revision: number;
}

const selectors = new WeakMap<ProfileSpec, Selector>();

export function selectorOf(spec: ProfileSpec): Selector {
  const selector = selectors.get(spec) ?? parseSelector(spec.selector);
  selectors.set(spec, selector);
  return selector;
}

/** The revisions that some cluster may still follow, oldest first. None once a deletion has reached them all. */
export function liveSpecs(profile: StoredProfile | undefined): ProfileSpec[] {
  return Object.values(profile?.specs ?? {}).filter((spec) => spec !== null);
}

/** For the newest revision. A deletion goes by the policy of what it deletes. */
export function policyOf(profile: StoredProfile): RolloutPolicy | null {
  return liveSpecs(profile).at(-1)?.rollout ?? null;
}

export async function loadCatalog(db: Db): Promise<Catalog> {
  return (await listProfiles(db)).filter((profile) => liveSpecs(profile).length > 0);
}

export function openRolloutOf({ rollout }: StoredProfile): RolloutRow | undefined {
  return rollout && OPEN_ROLLOUT_STATES.includes(rollout.state) ? rollout : undefined;
}

/** The stable revision, unless a rollout has moved the cluster past it. */
export function followedRevision(profile: StoredProfile, pins: Pins | undefined): number {
  return Math.max(profile.stableRevision, ownValue(pins, profile.name) ?? 0);
}

export function selects(profile: StoredProfile, revision: number, labels: Labels): boolean {
  const spec = profile.specs[revision];
  return Boolean(spec && matches(selectorOf(spec), labels));
}

export function layersFor(catalog: Catalog, pins: Pins, labels: Labels): FollowedLayer[] {
  return catalog.flatMap((profile) => {
    const revision = followedRevision(profile, pins);
    const spec = profile.specs[revision];
    if (!spec || !selects(profile, revision, labels)) return [];
    return { name: profile.name, revision, priority: spec.priority, config: spec.config };
  });
}
