import { usedAddresses } from '../domain/fleet/addresses.ts';
import { sameJson } from '../domain/json.ts';
import { addressCount, type Cidr, parseCidr } from '../domain/network/cidr.ts';
import type { Page, Pool, PoolSpec } from '../domain/resources.ts';
import { insertAudit } from '../store/audit.ts';
import { tentatively } from '../store/bulk.ts';
import { listClaims, lockDomains, rangesTakenIn } from '../store/claims.ts';
import { deletePool, findOverlappingPool, findPool, listPools, lockPool, savePool } from '../store/pools.ts';
import type { Db } from '../store/store.ts';
import type { PoolRow } from '../store/tables.ts';
import { auditEvent } from './audit.ts';
import type { Caller } from './caller.ts';
import { HubError, notFound } from './error.ts';
import type { Hub } from './hub.ts';
import { type PageRequest, readPage } from './page.ts';

export function rangeOf(pool: PoolRow): Cidr {
  return parseCidr(pool.cidr) as Cidr;
}

async function withUse(db: Db, pool: PoolRow): Promise<Pool> {
  const taken = await rangesTakenIn(db, pool.domain, pool.cidr);
  const size = addressCount(rangeOf(pool));
  const used = usedAddresses(rangeOf(pool), [...pool.reserved, ...taken.map(({ cidr }) => cidr)]);
  const allocations = taken.filter((claim) => claim.pool === pool.name).length;
  const usedPercent = Number((used * 10_000n) / size) / 100;
  return { ...pool, status: { size: String(size), used: String(used), usedPercent, allocations } };
}

export async function getPool(hub: Hub, name: string): Promise<Pool> {
  const pool = await findPool(hub.store.db, name);
  if (!pool) throw notFound('pool', name);
  return withUse(hub.store.db, pool);
}

export async function getPools(hub: Hub, { limit, cursor }: PageRequest): Promise<Page<Pool>> {
  const { db } = hub.store;
  const { items, next } = await readPage(
    limit,
    (size) => listPools(db, cursor, size),
    ({ name }) => name,
  );
  return { items: await Promise.all(items.map((pool) => withUse(db, pool))), next };
}

function requireWholeFleet(caller: Caller): void {
  if (caller.scope.length === 0) return;
  throw new HubError('forbidden', 'Pools serve the whole fleet, so changing one takes a token without a selector');
}

async function hasAllocations(tx: Db, pool: string): Promise<boolean> {
  return (await listClaims(tx, { pool, selector: [], limit: 1 })).length > 0;
}

async function checkPool(tx: Db, current: PoolRow | undefined, pool: PoolRow): Promise<void> {
  const rival = await findOverlappingPool(tx, pool);
  if (rival) {
    throw new HubError(
      'conflict',
      `${pool.cidr} overlaps ${rival.cidr} of pool ${rival.name} in the domain ${pool.domain}`,
    );
  }
  if (!current) return;
  const [before, after] = [rangeOf(current), rangeOf(pool)];
  const contains = before.family === after.family && after.first <= before.first && before.last <= after.last;
  if ((!contains || current.domain !== pool.domain) && (await hasAllocations(tx, pool.name))) {
    throw new HubError('conflict', `Pool ${pool.name} has allocations, so it can only grow. Release them first`);
  }
}

export function putPool(
  hub: Hub,
  caller: Caller,
  { name, dryRun }: { name: string; dryRun?: boolean },
  { cidr, domain, reserved = [] }: PoolSpec,
): Promise<{ created: boolean; pool: Pool }> {
  requireWholeFleet(caller);
  const pool = { name, domain, cidr, reserved };
  const put = async (tx: Db): Promise<{ created: boolean; pool: Pool }> => {
    const current = await lockPool(tx, name);
    await lockDomains(tx, [domain]);
    await checkPool(tx, current, pool);
    if (!sameJson(current, pool)) {
      await savePool(tx, pool);
      await insertAudit(tx, [auditEvent(caller, 'pool.put', name, { detail: { cidr, domain } })]);
    }
    return { created: !current, pool: await withUse(tx, pool) };
  };
  return hub.store.transaction((tx) =>
    tentatively(
      tx,
      () => put(tx),
      () => !dryRun,
    ),
  );
}

export function removePool(hub: Hub, caller: Caller, name: string, dryRun: boolean): Promise<void> {
  requireWholeFleet(caller);
  return hub.store.transaction(async (tx) => {
    if (!(await lockPool(tx, name))) throw notFound('pool', name);
    if (await hasAllocations(tx, name))
      throw new HubError('conflict', `Pool ${name} has allocations. Release them first`);
    if (dryRun) return;
    await deletePool(tx, name);
    await insertAudit(tx, [auditEvent(caller, 'pool.delete', name)]);
  });
}
