import { and, eq, lt, sql } from 'drizzle-orm';
import type { ProfileSpec } from '../domain/resources.ts';
import type { Db } from './store.ts';
import { profileRevisions, profiles, type RolloutRow, rollouts } from './tables.ts';

/**
 * Cluster writes share this lock; profile changes and rollout steps take it alone. A table lock queues fairly, where
 * a stream of row sharers would starve the other side, and unlike an advisory lock it works behind Hyperdrive.
 */
export async function lockFleet(tx: Db, mode: 'shared' | 'alone'): Promise<void> {
  await tx.execute(sql`lock table profiles in ${sql.raw(mode === 'shared' ? 'row share' : 'exclusive')} mode`);
}

export interface StoredProfile {
  name: string;
  revision: number;
  stableRevision: number;
  /** From the stable revision on; null for a deletion. */
  specs: Record<number, ProfileSpec | null>;
  /** Of the newest revision. */
  rollout: RolloutRow | null;
}

export function listProfiles(db: Db): Promise<StoredProfile[]> {
  const { name, revision, stableRevision } = profiles;
  const specs = sql<
    StoredProfile['specs']
  >`(select json_object_agg(r.revision, r.spec) from profile_revisions r where r.profile = ${name})`;
  return db
    .select({ name, revision, stableRevision, specs, rollout: rollouts })
    .from(profiles)
    .leftJoin(rollouts, eq(rollouts.id, profiles.rolloutId))
    .orderBy(name);
}

export async function addProfileRevision(
  tx: Db,
  { name, revision, rolloutId, spec }: { name: string; revision: number; rolloutId: string; spec: ProfileSpec | null },
): Promise<void> {
  await tx
    .insert(profiles)
    .values({ name, revision, rolloutId, stableRevision: 0 })
    .onConflictDoUpdate({ target: profiles.name, set: { revision, rolloutId } });
  await tx.insert(profileRevisions).values({ profile: name, revision, spec });
}

/** No cluster follows an older revision from here on, so those go. */
export async function markStable(tx: Db, name: string, revision: number): Promise<void> {
  await tx.update(profiles).set({ stableRevision: revision }).where(eq(profiles.name, name));
  await tx
    .delete(profileRevisions)
    .where(and(eq(profileRevisions.profile, name), lt(profileRevisions.revision, revision)));
}
