// Counts a profile's clusters by all that decides which of its revisions they run. It is one query however many there
// are, and reads a revision only of a cluster that has not applied its newest.
import { count, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Selector } from '../domain/cluster/selector.ts';
import type { ClustersAlike } from '../domain/delivery/running-revisions.ts';
import { type StoredProfile, selectorOf } from '../domain/profiles/catalog.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { clusters } from './tables/clusters.ts';

export function groupClustersOf(
  db: Db,
  { name, specs, rollout }: StoredProfile,
  scope: Selector,
): Promise<ClustersAlike[]> {
  const { labels, appliedRevision, servedRevision, diverged, candidate, procedure } = clusters;
  const selecting = Object.entries(specs).flatMap(([revision, spec]) =>
    spec ? sql`case when ${selectedBy(labels, selectorOf(spec))} then ${revision}::integer end` : [],
  );
  const isReported = sql`coalesce(not ${diverged} and ${appliedRevision} between 1 and ${servedRevision}, false)`;
  const isServed = sql`(${candidate} is null and ${procedure} is null)`;
  const isCurrent = sql`(${isReported} and ${isServed} and ${appliedRevision} = ${servedRevision})`;
  const madeFrom = (revision: SQLWrapper): SQL => sql`(
    select coalesce((r.profiles->>${name}::text)::integer, 0) from revisions r
    where r.cluster = clusters.name and r.revision = ${revision} and r.profiles is not null)`;
  const each = db
    .select({
      had: sql<string>`${clusters.rollouts}::text`.as('had'),
      selecting: sql<string>`json_build_array(${sql.join(selecting, sql`, `)})::text`.as('selecting'),
      isCurrent: sql<boolean>`${isCurrent}`.as('is_current'),
      isServed: sql<boolean>`${isServed}`.as('is_served'),
      applied: sql<
        number | null
      >`case when ${isReported} and not ${isCurrent} then ${madeFrom(appliedRevision)} end`.as('applied'),
      served: sql<number | null>`case when not ${isServed} then ${madeFrom(servedRevision)} end`.as('served'),
      member: sql<string | null>`(
        select m.state from rollout_members m where m.rollout_id = ${rollout?.id ?? ''} and m.cluster = clusters.name)`.as(
        'member',
      ),
    })
    .from(clusters)
    .where(selectedBy(labels, scope))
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
