// Decides which changed profiles of a set form one rollout, and whose waves that rollout follows.

import type { Labels } from '../cluster/document.ts';
import type { RolloutPolicy } from '../model/profiles.ts';
import {
  anyRevisionSelects,
  type Catalog,
  policyOf,
  profilesOf,
  type StoredProfile,
  type StoredRollout,
} from '../profiles/catalog.ts';

export interface ProfileGroup {
  /** The changed profiles first, then the other profiles of the rollouts that the group supersedes. */
  profiles: StoredProfile[];
  supersedes: StoredRollout[];
}

function mergeGroups(groups: readonly ProfileGroup[], belongs: (group: ProfileGroup) => boolean): ProfileGroup[] {
  const joined = groups.filter(belongs);
  if (joined.length < 2) return [...groups];
  const profiles = [...new Set(joined.flatMap((group) => group.profiles))];
  const supersedes = [...new Set(joined.flatMap((group) => group.supersedes))];
  return [{ profiles, supersedes }, ...groups.filter((group) => !joined.includes(group))];
}

/** Makes the first groups. A changed profile supersedes its unsettled rollout, with all that rollout's profiles. */
export function groupByRollout(
  changed: Catalog,
  unsettled: readonly StoredRollout[],
  catalog: Catalog,
): ProfileGroup[] {
  const groups = changed.map((profile) => ({
    profiles: [profile],
    supersedes: unsettled.filter(({ profiles }) => Object.hasOwn(profiles, profile.name)),
  }));
  return unsettled
    .reduce((merged, rollout) => mergeGroups(merged, ({ supersedes }) => supersedes.includes(rollout)), groups)
    .map(({ profiles, supersedes }) => {
      const carried = supersedes.flatMap((rollout) => profilesOf(rollout, catalog));
      return { profiles: [...new Set([...profiles, ...carried])], supersedes };
    });
}

/** Joins the groups that select one cluster. `labels` are that cluster's before and after the set. */
export function joinGroupsOfCluster(groups: readonly ProfileGroup[], labels: readonly Labels[]): ProfileGroup[] {
  return mergeGroups(groups, ({ profiles }) =>
    profiles.some((profile) => labels.some((each) => anyRevisionSelects(profile, each))),
  );
}

const selectorsOf = (profile: StoredProfile): string =>
  JSON.stringify(policyOf(profile)?.waves.map(({ selector = '' }) => selector.replaceAll(' ', '')));

function strictest(policies: readonly RolloutPolicy[], waves: RolloutPolicy['waves']): RolloutPolicy {
  const all = <Key extends keyof RolloutPolicy>(key: Key): RolloutPolicy[Key][] =>
    policies.map((policy) => policy[key]);
  return {
    waves: waves.map((wave) => {
      const alike = all('waves').flatMap((each) => each.find(({ selector }) => selector === wave.selector) ?? []);
      const limits = [wave, ...alike].flatMap(({ maxConcurrent }) => maxConcurrent ?? []);
      const approvals = [wave, ...alike].flatMap((each) => each.approvals ?? []);
      return {
        ...wave,
        ...(limits.length > 0 && { maxConcurrent: Math.min(...limits) }),
        ...(approvals.length > 0 && { approvals: Math.max(...approvals) }),
      };
    }),
    soakSeconds: Math.max(...all('soakSeconds')),
    deadlineSeconds: Math.min(...all('deadlineSeconds')),
    maxFailures: Math.min(...all('maxFailures')),
    onFailure: all('onFailure').includes('rollback') ? 'rollback' : 'pause',
  };
}

/**
 * Gives the profile whose waves the group follows, and its rollout policy with the strictest limits of the whole group.
 * Where the profiles' wave selectors differ and `wavesOf` does not choose, it gives the profiles to choose from.
 */
export function wavesOfGroup(
  { profiles, supersedes }: ProfileGroup,
  wavesOf: string | undefined,
): { profile: string; policy: RolloutPolicy | null } | { choices: string[] } {
  const withPolicy = profiles.filter(policyOf);
  const withWaves = withPolicy.filter((profile) => policyOf(profile)?.waves.length);
  const earlier = supersedes.find((rollout) => withWaves.every(({ name }) => Object.hasOwn(rollout.profiles, name)));
  const agreed = new Set(withWaves.map(selectorsOf)).size <= 1;
  const lead =
    withPolicy.find(({ name }) => name === wavesOf) ??
    withWaves.find(({ name }) => name === earlier?.profile) ??
    (agreed ? (withWaves[0] ?? withPolicy[0] ?? profiles[0]) : undefined);
  if (!lead) return { choices: withWaves.map(({ name }) => name) };
  const own = policyOf(lead);
  const others = withPolicy.flatMap((profile) => (profile !== lead && policyOf(profile)) || []);
  return { profile: lead.name, policy: own && others.length > 0 ? strictest([own, ...others], own.waves) : own };
}
