import type { Page, Profile, ProfileSpec } from '../../contract/index.ts';
import { clustersByRevision } from '../../domain/delivery/running-revisions.ts';
import { redactDocument } from '../../domain/evaluation/redact.ts';
import type { ProfileClusters } from '../../domain/model/profiles.ts';
import { liveSpecs, type StoredProfile } from '../../domain/profiles/catalog.ts';
import { groupClustersOf } from '../../store/profile-clusters.ts';
import { listProfiles, loadCatalog } from '../../store/profiles.ts';
import { authorise } from '../access/actions.ts';
import { type Caller, maySeeSecrets } from '../access/caller.ts';
import { coversProfile } from '../changes/profiles.ts';
import { notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';
import { visibleRevisions } from './history.ts';

export function profileStatus(profile: StoredProfile | undefined): Profile['status'] {
  const rollout = profile?.rollout;
  return {
    deleting: liveSpecs(profile).length > 0 && profile?.specs[profile.revision] === null,
    stableRevision: profile?.stableRevision ?? 0,
    rollout: rollout ? { id: rollout.id, state: rollout.state } : null,
  };
}

async function visibleProfiles(hub: Hub, caller: Caller): Promise<Profile[]> {
  const catalog = await loadCatalog(hub.store.db);
  return catalog
    .filter((profile) => coversProfile(caller, profile))
    .map((profile) => {
      const spec = liveSpecs(profile).at(-1) as ProfileSpec;
      const config = maySeeSecrets(caller) ? spec.config : redactDocument(spec.config, false);
      return { name: profile.name, revision: profile.revision, ...spec, config, status: profileStatus(profile) };
    });
}

export async function getProfile(hub: Hub, caller: Caller, name: string): Promise<Profile> {
  authorise(caller, 'getProfile');
  const profile = (await visibleProfiles(hub, caller)).find((each) => each.name === name);
  if (!profile) throw notFound('profile', name);
  return { ...profile, status: { ...profile.status, clusters: await getProfileClusters(hub, caller, name) } };
}

/** Of the clusters within the caller's selector. Some may still run a profile that has been deleted. */
export async function getProfileClusters(hub: Hub, caller: Caller, name: string): Promise<ProfileClusters> {
  authorise(caller, 'getProfile');
  await visibleRevisions(hub, caller, name);
  const profile = (await listProfiles(hub.store.db)).find((each) => each.name === name);
  if (!profile) throw notFound('profile', name);
  return clustersByRevision(profile, await groupClustersOf(hub.store.db, profile, caller.scope));
}

export async function getProfiles(
  hub: Hub,
  caller: Caller,
  { limit, cursor = '' }: PageRequest,
): Promise<Page<Profile>> {
  authorise(caller, 'listProfiles');
  return readPage(
    limit,
    async () => (await visibleProfiles(hub, caller)).filter(({ name }) => name > cursor),
    ({ name }) => name,
  );
}
