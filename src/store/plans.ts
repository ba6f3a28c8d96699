// Stored plans, the parts in which their documents are uploaded, and the owners of the resources that plans manage.
import { and, desc, eq, getTableColumns, gt, isNotNull, isNull, lt, lte, or, type SQL, sql } from 'drizzle-orm';
import type { AuditKind, DocumentKind, Owner, PlanReview, PlanState } from '../contract/index.ts';
import type { Labels } from '../domain/cluster/document.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import { insertRows, isOneOf, labelsMatch } from './statements.ts';
import type { Db } from './store.ts';
import { audit } from './tables/audit.ts';
import {
  type OwnedRow,
  owned,
  owners,
  type PackedDocument,
  type PlanRow,
  planParts,
  plans,
  profiles,
  type Recheck,
} from './tables/changes.ts';
import { clusters } from './tables/clusters.ts';
import { NOW, secondsFromNow } from './tables/columns.ts';

/** A plan without its columns that grow with the fleet. */
export type PlanHeaderRow = Omit<PlanRow, 'review' | 'basis' | 'footprint'> & { state: PlanState };
type PartRow = typeof planParts.$inferSelect;

const { review: _, basis: __, footprint: ___, ...narrow } = getTableColumns(plans);
const state: SQL<PlanState> = sql`case when ${plans.appliedAt} is not null then 'applied'
  when ${plans.expiresAt} <= now() then 'expired' else 'pending' end`;

interface PlanFilter {
  id?: string;
  state?: PlanState;
  owner?: string;
  before?: number;
  limit: number;
}

/** Newest first. */
export function listPlans(db: Db, filter: PlanFilter): Promise<PlanHeaderRow[]> {
  return db
    .select({ ...narrow, state })
    .from(plans)
    .where(
      and(
        filter.id ? eq(plans.id, filter.id) : undefined,
        filter.state ? eq(state, filter.state) : undefined,
        filter.owner ? eq(sql`${plans.settings}->>'owner'`, filter.owner) : undefined,
        filter.before === undefined ? undefined : lt(plans.sequence, filter.before),
      ),
    )
    .orderBy(desc(plans.sequence))
    .limit(filter.limit);
}

/** What applying a plan compares with the present state. */
interface PlanInputs {
  basis: PlanRow['basis'];
  blocks: PlanReview['allocations'];
}

export async function lockPlan(tx: Db, id: string): Promise<void> {
  await tx.select({ id: plans.id }).from(plans).where(eq(plans.id, id)).for('update');
}

export async function findPlanInputs(db: Db, id: string): Promise<PlanInputs | undefined> {
  const blocks = sql<PlanInputs['blocks']>`${plans.review}->'allocations'`;
  const [row] = await db.select({ basis: plans.basis, blocks }).from(plans).where(eq(plans.id, id));
  return row;
}

/**
 * Saves the result of a plan's latest dry run. It skips a plan that is being applied, so that a dry run never waits.
 */
export async function saveRecheck(db: Db, id: string, recheck: Recheck): Promise<void> {
  const ifFree = sql`(select id from plans where id = ${id} and applied_at is null for update skip locked)`;
  await db.update(plans).set({ recheck }).where(eq(plans.id, ifFree));
}

export async function findApplied(db: Db, ids: readonly string[]): Promise<string[]> {
  const rows = await db
    .select({ id: plans.id })
    .from(plans)
    .where(and(isOneOf(plans.id, ids), isNotNull(plans.appliedAt)));
  return rows.map(({ id }) => id);
}

/** Those of the named clusters that exist and match the selector. */
export async function findNames(db: Db, names: readonly string[], selector: Selector): Promise<string[]> {
  const rows = await db
    .select({ name: clusters.name })
    .from(clusters)
    .where(and(isOneOf(clusters.name, names), labelsMatch(clusters.labels, selector)));
  return rows.map(({ name }) => name);
}

export interface Heads {
  clusters: { name: string; uid: string; revision: number; reportedAt: string | null }[];
  profiles: { name: string; revision: number }[];
  owners: Owner[];
}

/** The newest revisions of the named clusters and profiles, and the last commits of the named owners. */
export async function findHeads(db: Db, names: Record<keyof Heads, string[]>): Promise<Heads> {
  const { name, uid, revision, reportedAt } = clusters;
  const [ofClusters, ofProfiles, ofOwners] = await Promise.all([
    db.select({ name, uid, revision, reportedAt }).from(clusters).where(isOneOf(name, names.clusters)),
    db
      .select({ name: profiles.name, revision: profiles.revision })
      .from(profiles)
      .where(isOneOf(profiles.name, names.profiles)),
    db.select().from(owners).where(isOneOf(owners.name, names.owners)),
  ]);
  return { clusters: ofClusters, profiles: ofProfiles, owners: ofOwners };
}

const FLEET_EVENTS: AuditKind[] = ['cluster', 'profile', 'rollout', 'policy', 'pool'];

/** The feed position of the last write that could affect a plan. It is null while that write has no position yet. */
export async function findLastWrite(db: Db): Promise<number | null> {
  const [row] = await db
    .select({ position: audit.position })
    .from(audit)
    .where(or(isOneOf(audit.kind, FLEET_EVENTS), eq(audit.action, 'plan.apply')))
    .orderBy(desc(audit.position))
    .limit(1);
  return row ? row.position : 0;
}

export async function findReview(db: Db, id: string): Promise<PlanReview | undefined> {
  const [row] = await db.select({ review: plans.review }).from(plans).where(eq(plans.id, id));
  return row?.review;
}

export async function findFootprint(db: Db, id: string): Promise<PlanRow['footprint']> {
  const [row] = await db.select({ footprint: plans.footprint }).from(plans).where(eq(plans.id, id));
  return row?.footprint ?? null;
}

export async function insertPlan(tx: Db, plan: Omit<PlanRow, 'sequence'>): Promise<void> {
  await tx.insert(plans).values(plan);
}

/** Keeps the newest `keep` of an author's plans that nobody has approved or applied. */
export async function dropOldPlans(
  tx: Db,
  { author, tokenId }: Pick<PlanRow, 'author' | 'tokenId'>,
  keep: number,
): Promise<void> {
  const isIdle = and(
    eq(plans.author, author),
    tokenId === null ? isNull(plans.tokenId) : eq(plans.tokenId, tokenId),
    isNull(plans.appliedAt),
    sql`json_array_length(${plans.approvals}->'given') = 0`,
  );
  await tx.execute(sql`delete from plans where id = any(array(select id from plans where ${isIdle} and sequence <= (
    select sequence from plans where ${isIdle} order by sequence desc offset ${keep} limit 1) for update skip locked))`);
}

export async function updatePlan(tx: Db, id: string, change: Partial<PlanRow>): Promise<void> {
  await tx.update(plans).set(change).where(eq(plans.id, id));
}

export async function insertPart(db: Db, part: PartRow): Promise<void> {
  await db.insert(planParts).values(part);
}

/** Locks those of the parts that this author sent and that belong to no plan yet, and returns their sizes in bytes. */
export function lockLooseParts(
  tx: Db,
  ids: readonly string[],
  { author, tokenId }: Pick<PartRow, 'author' | 'tokenId'>,
): Promise<{ id: string; bytes: number }[]> {
  return tx
    .select({ id: planParts.id, bytes: sql<number>`octet_length(${planParts.documents}::text)` })
    .from(planParts)
    .where(
      and(
        isOneOf(planParts.id, ids),
        isNull(planParts.planId),
        gt(planParts.expiresAt, NOW),
        eq(planParts.author, author),
        tokenId === null ? isNull(planParts.tokenId) : eq(planParts.tokenId, tokenId),
      ),
    )
    .for('update');
}

export async function readPart(db: Db, id: string): Promise<PackedDocument[]> {
  const [row] = await db.select({ documents: planParts.documents }).from(planParts).where(eq(planParts.id, id));
  return row?.documents ?? [];
}

export async function attachParts(tx: Db, ids: readonly string[], planId: string, expiresAt: string): Promise<void> {
  await tx.update(planParts).set({ planId, expiresAt }).where(isOneOf(planParts.id, ids));
}

export async function deleteParts(db: Db, ids: readonly string[]): Promise<void> {
  if (ids.length > 0) await db.delete(planParts).where(isOneOf(planParts.id, ids));
}

const ROWS_PER_PRUNE = 100;
const KEEP_EXPIRED_SECONDS = 86_400;

/**
 * Deletes a plan's documents when it expires. The rest stays a day longer or, if it was applied, as long as the audit.
 */
export async function prunePlans(db: Db, keepAuditSeconds: number): Promise<void> {
  await db.execute(sql`delete from plan_parts where id = any(array(
    select id from plan_parts where ${lte(planParts.expiresAt, secondsFromNow(-60))} limit ${ROWS_PER_PRUNE} for update skip locked))`);
  const isOld = sql`case when ${isNotNull(plans.appliedAt)} then ${lt(plans.appliedAt, secondsFromNow(-keepAuditSeconds))}
    else ${lt(plans.expiresAt, secondsFromNow(-KEEP_EXPIRED_SECONDS))} end`;
  await db.execute(sql`delete from plans where id = any(array(
    select id from plans where ${isOld} limit ${ROWS_PER_PRUNE} for update skip locked))`);
}

export function listOwners(db: Db, filter: { name?: string; after?: string; limit: number }): Promise<Owner[]> {
  const { name, after, limit } = filter;
  return db
    .select()
    .from(owners)
    .where(and(name ? eq(owners.name, name) : undefined, after ? gt(owners.name, after) : undefined))
    .orderBy(owners.name)
    .limit(limit);
}

/** Every resource that has an owner, or only the one `KIND/NAME`. `labels` are a cluster's. */
export function listOwned(db: Db, only?: string): Promise<(OwnedRow & { labels: Labels | null })[]> {
  return db
    .select({ kind: owned.kind, name: owned.name, owner: owned.owner, labels: clusters.labels })
    .from(owned)
    .leftJoin(clusters, and(eq(owned.kind, 'Cluster'), eq(clusters.name, owned.name)))
    .where(only === undefined ? undefined : eq(sql`${owned.kind} || '/' || ${owned.name}`, only))
    .orderBy(owned.kind, owned.name);
}

export async function saveOwner(tx: Db, owner: Owner, resources: readonly Omit<OwnedRow, 'owner'>[]): Promise<void> {
  await tx.insert(owners).values(owner).onConflictDoUpdate({ target: owners.name, set: owner });
  const rows = resources.map(({ kind, name }) => ({ kind, name, owner: owner.name }));
  await insertRows(tx, owned, rows, sql`on conflict (kind, name) do update set owner = excluded.owner`);
}

export async function disown(tx: Db, kind: DocumentKind, names: readonly string[]): Promise<void> {
  if (names.length > 0) await tx.delete(owned).where(and(eq(owned.kind, kind), isOneOf(owned.name, names)));
}
