import { and, eq, gt, ne, sql } from 'drizzle-orm';
import type { Db } from './store.ts';
import { type PoolRow, pools } from './tables.ts';

export async function findPool(db: Db, name: string): Promise<PoolRow | undefined> {
  const [row] = await db.select().from(pools).where(eq(pools.name, name));
  return row;
}

export async function lockPool(tx: Db, name: string): Promise<PoolRow | undefined> {
  const [row] = await tx.select().from(pools).where(eq(pools.name, name)).for('update');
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
