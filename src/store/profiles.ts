import { and, desc, eq, lte, sql } from 'drizzle-orm';
import type { ProfileRevisionSummary, ProfileSpec } from '../contract/index.ts';
import { type Catalog, liveSpecs, type StoredProfile } from '../domain/profiles/catalog.ts';
import { prebuilt } from './select.ts';
import type { Db } from './store.ts';
import { profileRevisions, profiles } from './tables/profiles.ts';
import { rollouts } from './tables/rollouts.ts';

export const listProfiles: (db: Db) => Promise<StoredProfile[]> = prebuilt((builder) => {
  const { name, revision, stableRevision, goesBack } = profiles;
  const specs = sql<
    StoredProfile['specs']
  >`(select json_object_agg(r.revision, r.spec) from profile_revisions r where r.profile = ${name} and r.revision >= ${stableRevision})`;
  return builder
    .select({ name, revision, stableRevision, goesBack, specs, rollout: rollouts })
    .from(profiles)
    .leftJoin(rollouts, eq(rollouts.id, profiles.rolloutId))
    .orderBy(name);
});

/** Without the profiles whose deletion has reached every cluster. */
export async function loadCatalog(db: Db): Promise<Catalog> {
  return (await listProfiles(db)).filter((profile) => liveSpecs(profile).length > 0);
}

export async function addProfileRevision(
  tx: Db,
  {
    rolloutId,
    goesBack,
    ...row
  }: Omit<typeof profileRevisions.$inferInsert, 'createdAt'> & { rolloutId: string; goesBack?: boolean },
): Promise<void> {
  const { profile: name, revision } = row;
  await tx
    .insert(profiles)
    .values({ name, revision, rolloutId, goesBack, stableRevision: 0 })
    .onConflictDoUpdate({ target: profiles.name, set: { revision, rolloutId, goesBack } });
  await tx.insert(profileRevisions).values({ ...row, createdAt: sql`now()` });
}

export interface ProfileRevisionRow extends ProfileRevisionSummary {
  /** Null for a deletion. */
  selector: string | null;
  replaces: number | null;
}

/** Newest first, and without the configs, which may be large. */
export function listProfileRevisions(db: Db, name: string): Promise<ProfileRevisionRow[]> {
  const { profile, revision, createdAt, actor, cause, provenance, replaces, spec } = profileRevisions;
  const rollout = { id: rollouts.id, state: rollouts.state };
  return db
    .select({
      revision,
      createdAt,
      actor,
      cause,
      provenance,
      replaces,
      selector: sql<string | null>`${spec}->>'selector'`,
      rollout,
    })
    .from(profileRevisions)
    .leftJoin(rollouts, and(eq(rollouts.profile, profile), eq(rollouts.profileRevision, revision)))
    .where(eq(profile, name))
    .orderBy(desc(revision));
}

export async function findProfileRevision(db: Db, name: string, revision: number): Promise<ProfileSpec | null> {
  const [row] = await db
    .select({ spec: profileRevisions.spec })
    .from(profileRevisions)
    .where(and(eq(profileRevisions.profile, name), eq(profileRevisions.revision, revision)));
  return row?.spec ?? null;
}

const KEPT_REVISIONS = 100;

/** No cluster follows an older revision from here on, so only the last of those are kept. */
export async function markStable(tx: Db, name: string, revision: number): Promise<void> {
  await tx.update(profiles).set({ stableRevision: revision }).where(eq(profiles.name, name));
  // Not before its deletion is complete, so that one that is rolled back can be pruned again.
  await tx.execute(sql`delete from owned using profile_revisions r
    where kind = 'Profile' and name = ${name} and r.profile = name and r.revision = ${revision} and r.spec is null`);
  await tx
    .delete(profileRevisions)
    .where(and(eq(profileRevisions.profile, name), lte(profileRevisions.revision, revision - KEPT_REVISIONS)));
}
