// Address claims: the ranges that clusters use, and the blocks that pools have allocated to them.
import { and, eq, getTableColumns, isNotNull, isNull, ne, type SQL, sql } from 'drizzle-orm';
import type { ClaimKind } from '../contract/index.ts';
import { lengthOf, type OwnedBlock, resized } from '../domain/addresses/blocks.ts';
import type { Labels } from '../domain/cluster/document.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import { ANNOUNCED_KINDS } from '../domain/model/constants.ts';
import type { Allocation } from '../domain/model/profiles.ts';
import {
  givenRows,
  insertRows,
  isOneOf,
  labelsMatch,
  NAMES,
  nameList,
  prebuilt,
  rowsOf,
  updateRows,
} from './statements.ts';
import type { Db } from './store.ts';
import { type ClaimRow, claims, type PoolRow, poolCursors } from './tables/addresses.ts';
import { clusters } from './tables/clusters.ts';

/** Serialises the writers of these addressing domains, by locking a row for each. */
export async function lockDomains(tx: Db, names: readonly string[]): Promise<void> {
  // An update that never matches still locks the row it met.
  await tx.execute(sql`insert into domains select distinct unnest(${nameList(names)}) order by 1
    on conflict (name) do update set name = excluded.name where false`);
}

export interface ClaimOverlap {
  cluster: string;
  domain: string;
  cidr: string;
  kind: ClaimKind;
  holder: { cluster: string; cidr: string; kind: ClaimKind; isStated: boolean; labels: Labels | null };
}

const OVERLAPS_PER_CLAIM = 3;

/**
 * Whether one of two claims, named by their aliases, is a machine network in which the other may lie. That is allowed
 * for an announced address, and for a block of a pool within that network. Two VIPs of user-managed load balancers may
 * also overlap.
 */
export function mayNest(a: string, b: string): SQL {
  const liesIn = (inner: string, outer: string): string => `(${outer}.shared_with is not distinct from '*' and (
    ${inner}.kind in (${ANNOUNCED_KINDS.map((kind) => `'${kind}'`).join(', ')})
    or exists (select from pools where pools.name = ${inner}.pool and pools.cidr << ${outer}.cidr)))`;
  const isUserManaged = (claim: string): string => `(${claim}.kind = 'vip' and ${claim}.purpose is not null)`;
  return sql.raw(`(${liesIn(a, b)} or ${liesIn(b, a)} or (${isUserManaged(a)} and ${isUserManaged(b)}))`);
}

/** The clusters' claims, apart from the blocks that pools allocated. */
export async function findRanges(db: Db, names: readonly string[]): Promise<ClaimRow[]> {
  if (names.length === 0) return [];
  return await db
    .select()
    .from(claims)
    .where(and(isOneOf(claims.cluster, names), isNull(claims.pool)));
}

/**
 * Replaces the ranges that clusters have but do not state. Those may overlap anything, so this needs no domain lock.
 */
export async function replaceUnstatedRanges(
  tx: Db,
  names: readonly string[],
  rows: readonly ClaimRow[],
): Promise<void> {
  await tx.delete(claims).where(and(isOneOf(claims.cluster, names), isNull(claims.sharedWith)));
  await insertRows(tx, claims, rows);
}

/** Swaps these clusters' ranges for `wanted`, and returns the stated ones and the VIPs that overlap another's claim. */
export async function replaceRanges(
  tx: Db,
  names: readonly string[],
  wanted: readonly ClaimRow[],
): Promise<ClaimOverlap[]> {
  await deleteClaims(tx, names);
  if (wanted.length === 0) return [];
  await insertRows(tx, claims, wanted, sql`on conflict do nothing`);
  const rows = await rowsOf<[string, string, string, ClaimKind, string, string, ClaimKind, boolean, Labels | null]>(
    tx,
    sql`select given.cluster, given.domain, given.cidr::text, given.kind, existing.cluster, existing.cidr::text, existing.kind,
        existing.shared_with is not null,
        (select labels from clusters where name = existing.cluster)
      from ${givenRows(claims, wanted).from}, lateral (
        select * from claims other
        where domain = given.domain and cidr && given.cidr and cluster <> given.cluster
          and case when given.kind = 'vip' then kind <> 'vip'
            else given.shared_with is not null and shared_with is distinct from given.shared_with end
          and not ${mayNest('given', 'other')}
        order by shared_with is null, cluster = any(${nameList(names)}), cidr limit ${OVERLAPS_PER_CLAIM}) existing`,
  );
  return rows.map(([cluster, domain, cidr, kind, holder, otherCidr, otherKind, isStated, labels]) => ({
    cluster,
    domain,
    cidr,
    kind,
    holder: { cluster: holder, cidr: otherCidr, kind: otherKind, isStated, labels },
  }));
}

/** Deletes the clusters' claims, apart from their allocated blocks. */
export async function deleteClaims(tx: Db, names: readonly string[]): Promise<void> {
  await tx.delete(claims).where(and(isOneOf(claims.cluster, names), ne(claims.kind, 'allocation')));
}

/** The claims that a pool cannot allocate within `cidr`. A machine network that contains the whole pool is not one. */
export async function rangesTakenIn(
  db: Db,
  pool: Pick<PoolRow, 'domain' | 'cidr'>,
  cidr: string,
): Promise<Pick<ClaimRow, 'cidr' | 'pool' | 'cluster'>[]> {
  return await db
    .select({ cidr: claims.cidr, pool: claims.pool, cluster: claims.cluster })
    .from(claims)
    .where(
      and(
        eq(claims.domain, pool.domain),
        sql`${claims.cidr} && ${cidr}::cidr`,
        sql`not (${claims.kind} = 'machine' and ${claims.cidr} >> ${pool.cidr}::cidr)`,
      ),
    );
}

export async function machineNetworksAround(db: Db, pool: Pick<PoolRow, 'domain' | 'cidr'>): Promise<string[]> {
  const rows = await rowsOf<[string]>(
    db,
    sql`select distinct cidr::text from claims
      where domain = ${pool.domain} and kind = 'machine' and cidr >> ${pool.cidr}::cidr`,
  );
  return rows.flat();
}

export interface ClaimFilter {
  /** Claims that overlap this range. */
  cidr?: string;
  domain?: string;
  cluster?: string;
  pool?: string;
  /** When not empty, only claims of matching clusters. */
  selector: Selector;
  after?: Pick<ClaimRow, 'domain' | 'cidr' | 'cluster'> & { kind: string };
  limit: number;
}

export function listClaims(
  db: Db,
  filter: ClaimFilter,
): Promise<(typeof claims.$inferSelect & { registered: string | null })[]> {
  const { after, selector } = filter;
  const order = sql`${claims.domain}, ${claims.cidr}, ${claims.cluster}, ${claims.kind}`;
  return db
    .select({ ...getTableColumns(claims), registered: clusters.name })
    .from(claims)
    .leftJoin(clusters, eq(clusters.name, claims.cluster))
    .where(
      and(
        filter.cidr ? sql`${claims.cidr} && ${filter.cidr}::cidr` : undefined,
        filter.domain ? eq(claims.domain, filter.domain) : undefined,
        filter.cluster ? eq(claims.cluster, filter.cluster) : undefined,
        filter.pool ? eq(claims.pool, filter.pool) : undefined,
        selector.length > 0 ? and(isNotNull(clusters.name), labelsMatch(clusters.labels, selector)) : undefined,
        after && sql`(${order}) > (${after.domain}, ${after.cidr}::cidr, ${after.cluster}, ${after.kind})`,
      ),
    )
    .orderBy(order)
    .limit(filter.limit);
}

type StoredClaim = typeof claims.$inferSelect;

/** The value for the column `shared_with`, which says what a claim may overlap. */
export function sharedWith(cluster: string, kindOrPurpose: string): string {
  return kindOrPurpose === 'machine' ? '*' : cluster;
}

/** The allocated block of a claim, whose `cidr` may include room to grow. */
export function blockOf({ cidr, prefixLength }: Pick<StoredClaim, 'cidr' | 'prefixLength'>): string {
  return prefixLength === null ? cidr : resized(cidr, prefixLength);
}

function columnsOf(
  block: OwnedBlock,
): Pick<StoredClaim, 'pool' | 'cluster' | 'purpose' | 'cidr' | 'prefixLength' | 'origin'> {
  const { pool, cluster, purpose, cidr, room, origin } = block;
  return { pool, cluster, purpose, cidr: room, prefixLength: cidr === room ? null : lengthOf(cidr), origin };
}

const BLOCKS = prebuilt((builder) =>
  builder
    .select()
    .from(claims)
    .where(and(isOneOf(claims.cluster, NAMES), isNotNull(claims.pool)))
    .orderBy(claims.pool),
);

export async function findBlocks(db: Db, names: readonly string[]): Promise<OwnedBlock[]> {
  const rows = await BLOCKS(db, { names });
  return rows.map((row) => {
    const { pool, cluster, purpose, cidr: room, origin } = row;
    return { pool, cluster, purpose, cidr: blockOf(row), room, origin } as OwnedBlock;
  });
}

/** The caller has locked the domain, and has found the blocks free. */
export async function insertBlocks(tx: Db, domain: string, blocks: readonly OwnedBlock[]): Promise<void> {
  const rows = blocks.map((block) => ({
    ...columnsOf(block),
    domain,
    kind: 'allocation' as const,
    object: null,
    leftBehind: false,
    sharedWith: sharedWith(block.cluster, block.purpose),
  }));
  await insertRows(tx, claims, rows);
}

export async function updateBlocks(tx: Db, blocks: readonly OwnedBlock[]): Promise<void> {
  await updateRows(tx, claims, [claims.pool, claims.cluster, claims.purpose], blocks.map(columnsOf));
}

export async function deleteBlock(tx: Db, { pool, cluster, purpose }: Allocation): Promise<void> {
  await tx.delete(claims).where(and(eq(claims.pool, pool), eq(claims.cluster, cluster), eq(claims.purpose, purpose)));
}

/** By prefix length, where the pool's search for a free block continues. */
export async function findCursors(db: Db, pool: string): Promise<Map<number, string>> {
  const rows = await db.select().from(poolCursors).where(eq(poolCursors.pool, pool));
  return new Map(rows.map(({ prefixLength, next }) => [prefixLength, next]));
}

export async function saveCursors(tx: Db, pool: string, cursors: Map<number, string>): Promise<void> {
  const rows = [...cursors].map(([prefixLength, next]) => ({ pool, prefixLength, next }));
  await insertRows(tx, poolCursors, rows, sql`on conflict (pool, prefix_length) do update set next = excluded.next`);
}

export async function resetCursors(tx: Db, pool: string): Promise<void> {
  await tx.delete(poolCursors).where(eq(poolCursors.pool, pool));
}
