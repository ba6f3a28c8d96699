// Clusters' revisions. Their documents are packed (`contents.ts`), so the queries that can do without them leave them
// out.
import { and, desc, eq, getTableColumns, gt, lt, lte, type SQL, sql } from 'drizzle-orm';
import type { RevisionSummary } from '../contract/index.ts';
import type { ClusterDocument } from '../domain/cluster/document.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import type { StoredRevision } from '../domain/delivery/snapshot.ts';
import { isListed } from '../domain/kinds/handling.ts';
import type { Effect } from '../domain/model/constants.ts';
import { pack, unpack } from './contents.ts';
import { bytesOf } from './packing.ts';
import {
  givenRows,
  insertRows,
  isOneOf,
  labelsMatch,
  NAMES,
  type Names,
  nameList,
  prebuilt,
  rowsOf,
  updateRows,
} from './statements.ts';
import type { Db } from './store.ts';
import { clusters, type RevisionRow, revisions } from './tables/clusters.ts';

type RevisionKey = Pick<RevisionRow, 'cluster' | 'revision'>;

const { appliedAt, settledAt, disruptedNodes, carriedBy } = revisions;
/** A revision's apply record: what its cluster has reported of it. */
const APPLY_RECORD = { appliedAt, settledAt, disruptedNodes, carriedBy };

/** Selects revisions by key. The two lists are parallel, with each key's cluster and its revision. */
function hasKey(names: Names, numbers: Names): SQL {
  const keys = sql`select * from unnest(${nameList(names)}, ${nameList(numbers)}::integer[])`;
  return sql`(${revisions.cluster}, ${revisions.revision}) in (${keys})`;
}

const listsOf = (keys: readonly RevisionKey[]): [string[], string[]] => [
  keys.map(({ cluster }) => cluster),
  keys.map(({ revision }) => String(revision)),
];

const PACKED = ['document', 'layered', 'rendered'] as const;

const FIND = prebuilt((builder) => {
  const { bytes, documentBytes, ...columns } = getTableColumns(revisions);
  return builder
    .select(columns)
    .from(revisions)
    .where(hasKey(NAMES, sql.placeholder('numbers')));
});

export async function findRevisions(db: Db, keys: readonly RevisionKey[]): Promise<RevisionRow[]> {
  if (keys.length === 0) return [];
  const [names, numbers] = listsOf(keys);
  return unpack(db, await FIND(db, { names, numbers }), PACKED);
}

/** Undefined where `revision` is null, or is not stored. */
export async function findRevision(db: Db, cluster: string, revision: number | null): Promise<RevisionRow | undefined> {
  const [row] = await findRevisions(db, revision === null ? [] : [{ cluster, revision }]);
  return row;
}

export async function insertRevisions(
  tx: Db,
  rows: readonly (StoredRevision & Pick<RevisionRow, 'provenance'>)[],
): Promise<void> {
  const measured = rows.map((row) => ({ documentBytes: bytesOf(row.document), ...row }));
  // The objects that the parts render differ from one cluster to the next.
  const packed = await pack(tx, measured, PACKED, ({ rendered: { objects, handling } }, column) =>
    column === 'rendered' ? objects.filter((object) => !isListed(handling, object)) : undefined,
  );
  await insertRows(tx, revisions, packed);
}

export async function findDigests(
  db: Db,
  keys: readonly RevisionKey[],
): Promise<Pick<RevisionRow, 'cluster' | 'digest'>[]> {
  if (keys.length === 0) return [];
  const { cluster, digest } = revisions;
  return await db
    .select({ cluster, digest })
    .from(revisions)
    .where(hasKey(...listsOf(keys)));
}

export type ApplyRecord = RevisionKey & Pick<RevisionRow, 'appliedAt' | 'settledAt' | 'disruptedNodes'>;
export type StoredApplyRecord = ApplyRecord &
  Pick<RevisionRow, 'createdAt' | 'provenance'> & { effect: Effect; rebootRevision: number };

/** This leaves out the revisions in observe mode, which are never applied. */
export async function findApplyRecords(db: Db, keys: readonly RevisionKey[]): Promise<StoredApplyRecord[]> {
  if (keys.length === 0) return [];
  const { cluster, revision, createdAt, provenance, impact, delivery } = revisions;
  const effect = sql<Effect>`${impact}::json->>'effect'`;
  const rebootRevision = sql<number>`(${delivery}::json->>'rebootRevision')::integer`;
  return await db
    .select({ cluster, revision, createdAt, provenance, effect, rebootRevision, appliedAt, settledAt, disruptedNodes })
    .from(revisions)
    .where(and(hasKey(...listsOf(keys)), sql`${delivery}::json->>'mode' = 'enforce'`));
}

export async function saveApplyRecords(tx: Db, rows: readonly ApplyRecord[]): Promise<void> {
  await updateRows(tx, revisions, [revisions.cluster, revisions.revision], rows);
}

/** Marks the revisions between `revision` and `carriedBy` as skipped by the agent, and returns their keys. */
export async function markCarried(
  tx: Db,
  spans: readonly (RevisionKey & { carriedBy: number })[],
): Promise<RevisionKey[]> {
  if (spans.length === 0) return [];
  const rows = await rowsOf<[string, number]>(
    tx,
    sql`update revisions r set carried_by = given.carried_by from ${givenRows(revisions, spans).from}
      where r.cluster = given.cluster and r.revision > given.revision and r.revision < given.carried_by
      returning r.cluster, r.revision`,
  );
  return rows.map(([cluster, revision]) => ({ cluster, revision }));
}

/** The own documents of a cluster's revisions, less those that cannot have variables. */
export async function findDocumentsWithVars(db: Db, cluster: string): Promise<RevisionRow['document'][]> {
  const rows = await db
    .select({ document: revisions.document, uses: revisions.uses })
    .from(revisions)
    .where(and(eq(revisions.cluster, cluster), sql`${revisions.document}::text like '%"vars"%'`));
  return (await unpack(db, rows, ['document'])).map(({ document }) => document);
}

export function listRevisions(
  db: Db,
  cluster: string,
  before: number | undefined,
  limit: number,
): Promise<RevisionSummary[]> {
  const { revision, createdAt, actor, cause, provenance, digest, impact } = revisions;
  return db
    .select({ revision, createdAt, actor, cause, provenance, digest, impact, ...APPLY_RECORD })
    .from(revisions)
    .where(and(eq(revisions.cluster, cluster), before === undefined ? undefined : lt(revision, before)))
    .orderBy(desc(revision))
    .limit(limit);
}

/** The impacts of the revisions after `from`, up to and including `to`. */
export async function findImpacts(db: Db, cluster: string, from: number, to: number): Promise<RevisionRow['impact'][]> {
  const rows = await db
    .select({ impact: revisions.impact })
    .from(revisions)
    .where(and(eq(revisions.cluster, cluster), gt(revisions.revision, from), lte(revisions.revision, to)))
    .orderBy(revisions.revision);
  return rows.map(({ impact }) => impact);
}

/**
 * Keeps each cluster's newest `keep`, the applied and the served one, and those before and after an open rollout's
 * move.
 */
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

/** The newest effective documents of those named clusters that match the selector, by name. */
export async function listEffectiveDocuments(
  db: Db,
  selector: Selector,
  names: readonly string[],
): Promise<{ cluster: string; document: ClusterDocument }[]> {
  const { document, layered, uses } = revisions;
  const rows = await db
    .select({ cluster: clusters.name, document, layered, uses })
    .from(clusters)
    .innerJoin(revisions, and(eq(revisions.cluster, clusters.name), eq(revisions.revision, clusters.revision)))
    .where(and(isOneOf(clusters.name, names), labelsMatch(clusters.labels, selector)))
    .orderBy(clusters.name);
  return (await unpack(db, rows, ['document', 'layered'])).map((row) => ({
    cluster: row.cluster,
    document: row.layered ?? row.document,
  }));
}
