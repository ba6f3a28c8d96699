// Profiles and their revisions.
import { and, count, desc, eq, getTableColumns, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { ProfileRevisionSummary, ProfileSpec } from '../contract/index.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import type { ClusterGroup } from '../domain/delivery/progress.ts';
import { share } from '../domain/json/shared.ts';
import {
  type Catalog,
  type ProfileRevisions,
  type StoredProfile,
  selectorOf,
  specsInUse,
} from '../domain/profiles/catalog.ts';
import { pack, unpack } from './contents.ts';
import { labelsMatch, nameList, prebuilt } from './statements.ts';
import type { Db } from './store.ts';
import { profileRevisions, profiles } from './tables/changes.ts';
import { clusters } from './tables/clusters.ts';
import { jsonParameter } from './tables/columns.ts';
import { rollouts } from './tables/rollouts.ts';

type SpecRow = Pick<typeof profileRevisions.$inferSelect, 'revision' | 'spec' | 'uses'>;

const PROFILES = prebuilt((builder) => {
  const { name, revision, stableRevision } = profiles;
  const { change, impact, selectors, author, turnedBackBy, silenceCheck, createdAt, updatedAt, ...rollout } =
    getTableColumns(rollouts);
  const specs = sql<SpecRow[]>`(
    select json_agg(json_build_object('revision', r.revision, 'spec', r.spec, 'uses', r.uses)) from profile_revisions r where r.profile = ${name} and r.in_use)`;
  return builder
    .select({ name, revision, stableRevision, specs, rollout })
    .from(profiles)
    .leftJoin(rollouts, eq(rollouts.id, profiles.rolloutId))
    .orderBy(name);
});

/**
 * Lists every profile with its revisions in use. The specs are shared and frozen, since all clusters are made from
 * them.
 */
export async function listProfiles(db: Db): Promise<StoredProfile[]> {
  const rows = await PROFILES(db);
  const packed = rows.flatMap((row) => row.specs ?? []);
  const specs = await unpackSpecs(db, packed);
  return rows.map((row) => ({
    ...row,
    specs: Object.fromEntries((row.specs ?? []).map(({ revision }) => [revision, share(specs.shift() ?? null)])),
  }));
}

async function unpackSpecs(db: Db, rows: readonly Omit<SpecRow, 'revision'>[]): Promise<(ProfileSpec | null)[]> {
  const packed = rows.map(({ spec, uses }) => ({ config: spec?.config, uses }));
  const configs = await unpack(db, packed, ['config']);
  return rows.map(({ spec }, i) => spec && { ...spec, config: configs[i]?.config ?? {} });
}

/** Lists the profiles, apart from those whose deletion has completed. */
export async function loadCatalog(db: Db): Promise<Catalog> {
  return (await listProfiles(db)).filter((profile) => specsInUse(profile).length > 0);
}

/** Saves the number of the profile's newest revision, and the rollout that brings it. */
export async function saveProfile(tx: Db, name: string, revision: number, rolloutId: string): Promise<void> {
  await tx
    .insert(profiles)
    .values({ name, revision, rolloutId, stableRevision: 0 })
    .onConflictDoUpdate({ target: profiles.name, set: { revision, rolloutId } });
}

export async function addProfileRevision(
  tx: Db,
  { spec, ...row }: Omit<typeof profileRevisions.$inferInsert, 'createdAt' | 'spec'> & { spec: ProfileSpec | null },
): Promise<void> {
  const [packed] = await pack(tx, spec ? [spec] : [], ['config']);
  const stored = spec &&
    packed && { spec: { ...spec, config: packed.config }, uses: packed.uses && nameList(packed.uses) };
  await tx.insert(profileRevisions).values({ ...row, ...stored, createdAt: sql`now()` });
}

export interface ProfileRevisionRow extends ProfileRevisionSummary {
  /** Null for a deletion. */
  selector: string | null;
  replaces: number | null;
}

/** Newest first, and without the configs, which may be large. */
export function listProfileRevisions(db: Db, name: string): Promise<ProfileRevisionRow[]> {
  const { profile, revision, createdAt, actor, cause, provenance, replaces, spec } = profileRevisions;
  const selector = sql<string | null>`${spec}->>'selector'`;
  const rollout = { id: rollouts.id, state: rollouts.state };
  return db
    .select({ revision, createdAt, actor, cause, provenance, replaces, selector, rollout })
    .from(profileRevisions)
    .leftJoin(rollouts, eq(rollouts.id, profileRevisions.rolloutId))
    .where(eq(profile, name))
    .orderBy(desc(revision));
}

export async function findProfileRevision(db: Db, name: string, revision: number): Promise<ProfileSpec | null> {
  const rows = await db
    .select({ spec: profileRevisions.spec, uses: profileRevisions.uses })
    .from(profileRevisions)
    .where(and(eq(profileRevisions.profile, name), eq(profileRevisions.revision, revision)));
  return (await unpackSpecs(db, rows))[0] ?? null;
}

const KEPT_REVISIONS = 100;

/** Marks all revisions but `inUse` as no longer to be loaded, and deletes those of them that are over a hundred old. */
export async function keepRevisions(tx: Db, name: string, inUse: readonly number[]): Promise<void> {
  const isInUse = sql`${jsonParameter(inUse, 'jsonb')} @> to_jsonb(revision)`;
  await tx.execute(
    sql`update profile_revisions set in_use = false where profile = ${name} and in_use and not ${isInUse}`,
  );
  await tx.execute(sql`delete from profile_revisions
    where profile = ${name} and not in_use and revision <= ${Math.max(...inUse) - KEPT_REVISIONS}`);
}

/** Makes these the revisions that every cluster sees, when their rollout completes. */
export async function markStable(tx: Db, revisions: ProfileRevisions): Promise<void> {
  for (const [name, revision] of Object.entries(revisions)) {
    await tx.update(profiles).set({ stableRevision: revision }).where(eq(profiles.name, name));
    // A deleted profile loses its owner only now, so that the owner can prune it again if the deletion is rolled back.
    await tx.execute(sql`delete from owned using profile_revisions r
      where kind = 'Profile' and name = ${name} and r.profile = name and r.revision = ${revision} and r.spec is null`);
    await keepRevisions(tx, name, [revision]);
  }
}

/**
 * Counts a profile's clusters by everything that decides which of its revisions they run. It is one query, and reads a
 * revision only for a cluster that has not applied its newest.
 */
export function groupClustersOf(
  db: Db,
  { name, specs, rollout }: StoredProfile,
  scope: Selector,
): Promise<ClusterGroup[]> {
  const { labels, appliedRevision, servedRevision, diverged, candidate, procedure } = clusters;
  const selecting = Object.entries(specs).flatMap(([revision, spec]) =>
    spec ? sql`case when ${labelsMatch(labels, selectorOf(spec))} then ${revision}::integer end` : [],
  );
  const isReported = sql`coalesce(not ${diverged} and ${appliedRevision} between 1 and ${servedRevision}, false)`;
  const isServed = sql`(${candidate} is null and ${procedure} is null)`;
  const isCurrent = sql`(${isReported} and ${isServed} and ${appliedRevision} = ${servedRevision})`;
  const madeFrom = (revision: SQLWrapper): SQL => sql`(
    select coalesce((r.profiles->>${name}::text)::integer, 0) from revisions r
    where r.cluster = clusters.name and r.revision = ${revision} and r.profiles is not null)`;
  const ofApplied = sql<
    number | null
  >`case when ${isReported} and not ${isCurrent} then ${madeFrom(appliedRevision)} end`;
  const ofServed = sql<number | null>`case when not ${isServed} then ${madeFrom(servedRevision)} end`;
  const memberState = sql<string | null>`(
    select m.state from rollout_members m where m.rollout_id = ${rollout?.id ?? ''} and m.cluster = clusters.name)`;
  const each = db
    .select({
      had: sql<string>`${clusters.rollouts}::text`.as('had'),
      selecting: sql<string>`json_build_array(${sql.join(selecting, sql`, `)})::text`.as('selecting'),
      isCurrent: sql<boolean>`${isCurrent}`.as('is_current'),
      isServed: sql<boolean>`${isServed}`.as('is_served'),
      applied: ofApplied.as('applied'),
      served: ofServed.as('served'),
      member: memberState.as('member'),
    })
    .from(clusters)
    .where(labelsMatch(labels, scope))
    .as('each');
  const { had, member, applied, served } = each;
  const keys = { isCurrent: each.isCurrent, isServed: each.isServed, member, applied, served };
  return db
    .select({
      ...keys,
      had: sql`${had}`.mapWith(JSON.parse),
      selecting: sql`${each.selecting}`.mapWith(JSON.parse),
      clusters: count(),
    })
    .from(each)
    .groupBy(...[had, each.selecting, ...Object.values(keys)].map((key) => sql`${key}`));
}
