import { redactDocument } from '../../domain/fleet/redact.ts';
import type { Page, Profile, ProfileSpec } from '../../domain/resources.ts';
import type { StoredProfile } from '../../store/profiles.ts';
import { type Caller, coversSelectors, maySeeSecrets } from '../caller.ts';
import { notFound } from '../error.ts';
import type { Hub } from '../hub.ts';
import { type PageRequest, readPage } from '../page.ts';
import { liveSpecs, loadCatalog } from './catalog.ts';

/** A limited token deals only with profiles that cannot select a cluster outside its own selector. */
export function coversProfile(caller: Caller, profile: StoredProfile | undefined): boolean {
  return coversSelectors(
    caller,
    liveSpecs(profile).map(({ selector }) => selector),
  );
}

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
  const profile = (await visibleProfiles(hub, caller)).find((each) => each.name === name);
  if (!profile) throw notFound('profile', name);
  return profile;
}

export function getProfiles(hub: Hub, caller: Caller, { limit, cursor = '' }: PageRequest): Promise<Page<Profile>> {
  return readPage(
    limit,
    async () => (await visibleProfiles(hub, caller)).filter(({ name }) => name > cursor),
    ({ name }) => name,
  );
}
