// Reads profiles and their revisions.

import type { Page, Profile, ProfileRevision, ProfileRevisionSummary, ProfileSpec } from '../../contract/index.ts';
import { clustersByRevision } from '../../domain/delivery/progress.ts';
import type { ProfileClusters } from '../../domain/model/profiles.ts';
import { type StoredProfile, specsInUse } from '../../domain/profiles/catalog.ts';
import {
  findProfileRevision,
  groupClustersOf,
  listProfileRevisions,
  listProfiles,
  loadCatalog,
  type ProfileRevisionRow,
} from '../../store/profiles.ts';
import type { Db } from '../../store/store.ts';
import { authorise, type Caller, coversSelectors, maySeeSecrets } from '../access/caller.ts';
import { coversProfile, diffSpecs, redactSpec } from '../changes/profiles.ts';
import { type HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';

/** Newest first. A token sees no revision whose selector reaches beyond its own, and none at all if the newest does. */
export async function findVisibleRevisions(db: Db, caller: Caller, name: string): Promise<ProfileRevisionRow[]> {
  const rows = await listProfileRevisions(db, name);
  const visible = rows.filter(({ selector }) => selector === null || coversSelectors(caller, [selector]));
  const newest = rows.find(({ selector }) => selector !== null);
  return newest && visible.includes(newest) ? visible : [];
}

export async function visibleRevisions(hub: Hub, caller: Caller, name: string): Promise<ProfileRevisionRow[]> {
  const visible = await findVisibleRevisions(hub.store.db, caller, name);
  if (visible.length === 0) throw notFound('profile', name);
  return visible;
}

const specFor = (caller: Caller, spec: ProfileSpec): ProfileSpec => (maySeeSecrets(caller) ? spec : redactSpec(spec));

function summaryOf({ selector, replaces, ...summary }: ProfileRevisionRow): ProfileRevisionSummary {
  return summary;
}

export const noRevision = (name: string, revision: number): HubError =>
  notFound(`stored revision of profile ${name} numbered`, revision);

export async function getProfileRevisions(
  hub: Hub,
  caller: Caller,
  name: string,
  { limit, cursor = Number.POSITIVE_INFINITY }: { limit: number; cursor?: number },
): Promise<Page<ProfileRevisionSummary>> {
  authorise(caller, 'listProfileRevisions');
  const rows = (await visibleRevisions(hub, caller, name)).filter(({ revision }) => revision < cursor);
  const fetch = async (): Promise<ProfileRevisionSummary[]> => rows.map(summaryOf);
  return readPage(limit, fetch, ({ revision }) => revision);
}

export async function getProfileRevision(
  hub: Hub,
  caller: Caller,
  name: string,
  revision: number,
): Promise<ProfileRevision> {
  authorise(caller, 'getProfileRevision');
  const [row, earlier] = (await visibleRevisions(hub, caller, name)).filter((each) => each.revision <= revision);
  if (row?.revision !== revision) throw noRevision(name, revision);
  const spec = await findProfileRevision(hub.store.db, name, revision);
  const before = earlier && (await findProfileRevision(hub.store.db, name, earlier.revision));
  return { ...summaryOf(row), spec: spec && specFor(caller, spec), diff: diffSpecs(before, spec) };
}

export function profileStatus(profile: StoredProfile | undefined): Profile['status'] {
  const rollout = profile?.rollout;
  return {
    deleting: specsInUse(profile).length > 0 && profile?.specs[profile.revision] === null,
    stableRevision: profile?.stableRevision ?? 0,
    rollout: rollout ? { id: rollout.id, state: rollout.state } : null,
  };
}

async function visibleProfiles(hub: Hub, caller: Caller): Promise<Profile[]> {
  const catalog = await loadCatalog(hub.store.db);
  return catalog
    .filter((profile) => coversProfile(caller, profile))
    .map((profile) => {
      const spec = specFor(caller, specsInUse(profile).at(-1) as ProfileSpec);
      return { name: profile.name, revision: profile.revision, ...spec, status: profileStatus(profile) };
    });
}

export async function getProfile(hub: Hub, caller: Caller, name: string): Promise<Profile> {
  authorise(caller, 'getProfile');
  const profile = (await visibleProfiles(hub, caller)).find((each) => each.name === name);
  if (!profile) throw notFound('profile', name);
  return { ...profile, status: { ...profile.status, clusters: await getProfileClusters(hub, caller, name) } };
}

/** Which revision the clusters within the caller's selector run. Some may still run a profile that has been deleted. */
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
