// Address pools, and the address map. The map sums claims up in the database, so its size does not grow with the fleet.
import { and, eq, gt, ne, type SQL, sql } from 'drizzle-orm';
import type { ClaimKind } from '../contract/index.ts';
import type { Selector } from '../domain/cluster/selector.ts';
import { isOneOf, labelsMatch, rowsOf } from './statements.ts';
import type { Db } from './store.ts';
import { type PoolRow, pools } from './tables/addresses.ts';

export async function findPool(db: Db, name: string): Promise<PoolRow | undefined> {
  const [row] = await db.select().from(pools).where(eq(pools.name, name));
  return row;
}

export function findPoolsBy(db: Db, column: 'name' | 'domain', values: readonly string[]): Promise<PoolRow[]> {
  return db
    .select()
    .from(pools)
    .where(isOneOf(pools[column], [...new Set(values)]));
}

/** This lock does not block a writer that has locked the pool's domain and adds blocks, which would deadlock. */
export async function lockPool(tx: Db, name: string): Promise<PoolRow | undefined> {
  const [row] = await tx.select().from(pools).where(eq(pools.name, name)).for('no key update');
  return row;
}

export function listPools(db: Db, after: string | undefined, limit: number): Promise<PoolRow[]> {
  return db
    .select()
    .from(pools)
    .where(after ? gt(pools.name, after) : undefined)
    .orderBy(pools.name)
    .limit(limit);
}

export async function findOverlappingPool(db: Db, { name, domain, cidr }: PoolRow): Promise<PoolRow | undefined> {
  const [row] = await db
    .select()
    .from(pools)
    .where(and(ne(pools.name, name), eq(pools.domain, domain), sql`${pools.cidr} && ${cidr}::cidr`))
    .limit(1);
  return row;
}

export async function savePool(tx: Db, pool: PoolRow): Promise<void> {
  await tx.insert(pools).values(pool).onConflictDoUpdate({ target: pools.name, set: pool });
}

export async function deletePool(tx: Db, name: string): Promise<void> {
  await tx.delete(pools).where(eq(pools.name, name));
}

/** No real domain's name starts with this. */
const ASIDE = '~';

/** Moves a pool that this transaction will delete into a domain of its own, where it overlaps no other pool. */
export async function setPoolAside(tx: Db, name: string): Promise<void> {
  await tx
    .update(pools)
    .set({ domain: ASIDE + name })
    .where(eq(pools.name, name));
}

export function isSetAside({ domain }: PoolRow): boolean {
  return domain.startsWith(ASIDE);
}

/** Hands `to` those blocks of `from` that lie in it. Of the declared blocks, it takes only those of `clusters`. */
export async function handOverBlocks(tx: Db, from: string, to: PoolRow, clusters: readonly string[]): Promise<void> {
  await tx.execute(sql`update claims c set pool = ${to.name}
    where pool = ${from} and domain = ${to.domain} and cidr <<= ${to.cidr}::cidr
      and (origin is distinct from 'declared' or ${isOneOf(sql`cluster`, clusters)})
      and not exists (select from claims where pool = ${to.name} and cluster = c.cluster and purpose = c.purpose)`);
}

/** The smallest range that holds a group's ranges: Postgres sorts a range before those within it. */
const COVER = sql`inet_merge(min(claims.cidr), max(claims.cidr))::text`;

function isVisible(scope: Selector): SQL {
  if (scope.length === 0) return sql`true`;
  return sql`exists (select from clusters where name = claims.cluster and ${labelsMatch(sql`labels`, scope)})`;
}

export async function listDomains(db: Db, scope: Selector, after: string, limit: number): Promise<string[]> {
  const rows = await rowsOf<[string]>(
    db,
    sql`select domain from claims where domain > ${after} and ${isVisible(scope)}
      union select domain from pools where domain > ${after} order by 1 limit ${limit}`,
  );
  return rows.map(([domain]) => domain);
}

export function findPools(db: Db, { domain, cidr }: { domain?: string; cidr?: string }): Promise<PoolRow[]> {
  return db
    .select()
    .from(pools)
    .where(and(domain ? eq(pools.domain, domain) : undefined, cidr ? sql`${pools.cidr} && ${cidr}::cidr` : undefined))
    .orderBy(pools.domain, pools.cidr);
}

/** One range around the claims that lie in no pool, for each IPv4 /8 and IPv6 /16 that has any. */
export async function areasOutsidePools(db: Db, scope: Selector, domain: string): Promise<string[]> {
  const rows = await rowsOf<[string]>(
    db,
    sql`select ${COVER} from claims
      where domain = ${domain} and ${isVisible(scope)}
        and not claims.cidr <<= any(array(select pools.cidr from pools where pools.domain = ${domain}))
      group by set_masklen(claims.cidr, least(masklen(claims.cidr), case family(claims.cidr) when 4 then 8 else 16 end))
      order by min(claims.cidr)`,
  );
  return rows.map(([area]) => area);
}

export interface ClaimGroup {
  /** `room` is what is kept free for an allocation to grow into, together with the block itself. */
  kind: ClaimKind | 'room';
  /** The smallest range that holds them all. */
  cidr: string;
  claims: number;
  /** The share of `cidr` that they take, from 0 to 1. Of machine networks that nest, each counts. */
  filled: number;
  /** Null where the claims belong to several clusters. */
  cluster: string | null;
}

interface Grouping {
  domain: string;
  cidr: string;
  /** Narrower claims of one kind make one group for each block of this length. */
  prefixLength: number;
}

export async function groupClaims(db: Db, scope: Selector, grouping: Grouping): Promise<ClaimGroup[]> {
  const { domain, cidr, prefixLength } = grouping;
  const rows = await rowsOf<[ClaimGroup['kind'], string, number, number, string | null]>(
    db,
    sql`select kind, ${COVER}, sum(holders)::int, sum(0.5::float8 ^ masklen(claims.cidr)),
        case when min(first) = max(last) then min(first) end
      from (select drawn.kind, drawn.cidr, count(*) as holders, min(cluster) as first, max(cluster) as last
        from claims, lateral (values
          (claims.kind, set_masklen(claims.cidr, coalesce(prefix_length, masklen(claims.cidr)))),
          ('room', case when prefix_length is not null then claims.cidr end)) drawn(kind, cidr)
        where domain = ${domain} and claims.cidr && ${cidr}::cidr and drawn.cidr && ${cidr}::cidr and ${isVisible(scope)}
        group by 1, 2) claims
      group by kind, set_masklen(claims.cidr, least(masklen(claims.cidr), ${prefixLength}::int))
      order by min(claims.cidr), kind`,
  );
  return rows.map(([kind, cover, claims, shareOfFamily, cluster]) => {
    const filled = Math.min(1, shareOfFamily * 2 ** Number(cover.split('/')[1]));
    return { kind, cidr: cover, claims, filled, cluster };
  });
}
