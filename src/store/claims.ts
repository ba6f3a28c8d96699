import { and, eq, getTableColumns, isNotNull, ne, sql } from 'drizzle-orm';
import type { Labels } from '../domain/document.ts';
import type { Selector } from '../domain/fleet/selector.ts';
import type { Allocation, ClaimKind } from '../domain/resources.ts';
import { givenRows, insertRows, isOneOf, nameList, rowsOf } from './bulk.ts';
import { selectedBy } from './selector.ts';
import type { Db } from './store.ts';
import { type ClaimRow, claims, clusters } from './tables.ts';

export async function lockDomains(tx: Db, names: readonly string[]): Promise<void> {
  // An update that never matches still locks the row it met.
  await tx.execute(sql`insert into domains select distinct unnest(${nameList(names)}) order by 1
    on conflict (name) do update set name = excluded.name where false`);
}

export interface Overlap {
  cluster: string;
  cidr: string;
  holder: { cluster: string; cidr: string; kind: ClaimKind; labels: Labels | null };
}

const OVERLAPS_PER_CLAIM = 3;

/** Swaps these clusters' ranges for `wanted`. The exclusion constraint keeps out those that overlap; they are returned. */
export async function replaceRanges(tx: Db, names: readonly string[], wanted: readonly ClaimRow[]): Promise<Overlap[]> {
  await tx.delete(claims).where(and(isOneOf(claims.cluster, names), ne(claims.kind, 'allocation')));
  if (wanted.length === 0) return [];
  await insertRows(tx, claims, wanted, sql`on conflict do nothing`);
  const rows = await rowsOf<[string, string, string, string, ClaimKind, Labels | null]>(
    tx,
    sql`select given.cluster, given.cidr::text, held.cluster, held.cidr::text, held.kind,
        (select labels from clusters where name = held.cluster)
      from ${givenRows(claims, wanted).from}, lateral (
        select * from claims
        where domain = given.domain and cidr && given.cidr and cluster <> given.cluster and shared_with <> given.shared_with
        order by cluster = any(${nameList(names)}), cidr limit ${OVERLAPS_PER_CLAIM}) held`,
  );
  return rows.map(([cluster, cidr, holder, heldCidr, kind, labels]) => ({
    cluster,
    cidr,
    holder: { cluster: holder, cidr: heldCidr, kind, labels },
  }));
}

export async function deleteClaims(tx: Db, cluster: string): Promise<void> {
  await tx.delete(claims).where(eq(claims.cluster, cluster));
}

export async function rangesTakenIn(db: Db, domain: string, cidr: string): Promise<Pick<ClaimRow, 'cidr' | 'pool'>[]> {
  return await db
    .select({ cidr: claims.cidr, pool: claims.pool })
    .from(claims)
    .where(and(eq(claims.domain, domain), sql`${claims.cidr} && ${cidr}::cidr`));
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

export function listClaims(db: Db, filter: ClaimFilter): Promise<ClaimRow[]> {
  const { after, selector } = filter;
  const order = sql`${claims.domain}, ${claims.cidr}, ${claims.cluster}, ${claims.kind}`;
  return db
    .select(getTableColumns(claims))
    .from(claims)
    .leftJoin(clusters, eq(clusters.name, claims.cluster))
    .where(
      and(
        filter.cidr ? sql`${claims.cidr} && ${filter.cidr}::cidr` : undefined,
        filter.domain ? eq(claims.domain, filter.domain) : undefined,
        filter.cluster ? eq(claims.cluster, filter.cluster) : undefined,
        filter.pool ? eq(claims.pool, filter.pool) : undefined,
        selector.length > 0 ? and(isNotNull(clusters.name), selectedBy(clusters.labels, selector)) : undefined,
        after && sql`(${order}) > (${after.domain}, ${after.cidr}::cidr, ${after.cluster}, ${after.kind})`,
      ),
    )
    .orderBy(order)
    .limit(filter.limit);
}

export async function findAllocations(db: Db, names: readonly string[]): Promise<Allocation[]> {
  const { pool, cluster, purpose, cidr } = claims;
  const rows = await db
    .select({ pool, cluster, purpose, cidr })
    .from(claims)
    .where(and(isOneOf(cluster, names), isNotNull(pool)))
    .orderBy(pool);
  return rows as Allocation[];
}

export async function deleteAllocation(tx: Db, { pool, cluster, purpose }: Allocation): Promise<void> {
  await tx.delete(claims).where(and(eq(claims.pool, pool), eq(claims.cluster, cluster), eq(claims.purpose, purpose)));
}
