import { and, desc, eq, lt, sql } from 'drizzle-orm';
import type { RevisionSummary } from '../domain/resources.ts';
import { givenRows, nameList } from './bulk.ts';
import type { Db } from './store.ts';
import { type RevisionRow, revisions } from './tables.ts';

export type RevisionKey = Pick<RevisionRow, 'cluster' | 'revision'>;

export async function findRevisions(db: Db, keys: readonly RevisionKey[]): Promise<RevisionRow[]> {
  if (keys.length === 0) return [];
  return await db
    .select()
    .from(revisions)
    .where(
      sql`(${revisions.cluster}, ${revisions.revision}) in (select cluster, revision from ${givenRows(revisions, keys).from})`,
    );
}

export function listRevisions(
  db: Db,
  cluster: string,
  before: number | undefined,
  limit: number,
): Promise<RevisionSummary[]> {
  const { revision, createdAt, actor, cause, digest, impact } = revisions;
  return db
    .select({ revision, createdAt, actor, cause, digest, impact })
    .from(revisions)
    .where(and(eq(revisions.cluster, cluster), before === undefined ? undefined : lt(revision, before)))
    .orderBy(desc(revision))
    .limit(limit);
}

/** Keeps each cluster's newest `keep`, what is applied or served, and both ends of an open rollout's step. */
export async function pruneRevisions(tx: Db, names: readonly string[], keep: number): Promise<void> {
  if (names.length === 0) return;
  await tx.execute(sql`
    with dropped as (
      delete from revisions r
      using clusters c, lateral (
        select revision from revisions where cluster = c.name order by revision desc offset ${keep - 1} limit 1
      ) oldest_kept
      where c.name = any(${nameList(names)}) and r.cluster = c.name and r.revision < oldest_kept.revision
        and r.revision not in (c.served_revision, coalesce(c.applied_revision, 0))
        and not exists (
          select from rollout_members m join rollouts on rollouts.id = m.rollout_id
          where m.cluster = c.name and r.revision in (m.revision, m.revision - 1)
            and rollouts.state in ('running', 'paused', 'rolling-back'))
      returning r.cluster, r.revision)
    update audit set kept = false from dropped
    where audit.kind = 'cluster' and audit.name = dropped.cluster and audit.revision = dropped.revision`);
}
