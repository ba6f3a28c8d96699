// A pool is an address range from which the hub allocates blocks to clusters. These use cases read pools with their
// use, and submit each write of a pool or an allocation as a change set.
import type { Allocation, Page, Pool, PoolSpec } from '../../contract/index.ts';
import { lengthOf, NEVER_ALLOCATED, nextFreeBlock, usedAddresses } from '../../domain/addresses/blocks.ts';
import { ADDRESS_BITS, addressCount, type Cidr, toRange } from '../../domain/addresses/cidr.ts';
import { endsOf } from '../../domain/changes/ranges.ts';
import { machineNetworksAround, rangesTakenIn } from '../../store/claims.ts';
import { findPool, listPools } from '../../store/pools.ts';
import type { Db } from '../../store/store.ts';
import type { PoolRow } from '../../store/tables/addresses.ts';
import { authorise, type Caller } from '../access/caller.ts';
import { PoolSearch } from '../changes/pool-search.ts';
import type { AllocationResult, PoolResult } from '../changes/pools.ts';
import { submitChanges } from '../changes/submit.ts';
import { HubError, notFound } from '../core/error.ts';
import type { Hub } from '../core/hub.ts';
import { byName, type PageRequest, readPage } from '../core/page.ts';

/** The block size, by IP version, that is assumed for a pool without allocations: that of a pod network. */
const USUAL_LENGTH = { 4: 16, 6: 48 };

/** Finds the lowest free block of the median size of the pool's blocks, or else of a smaller size. */
function nextFreeIn(pool: Cidr, blocks: readonly string[], taken: readonly string[]): string | null {
  const lengths = blocks.map(lengthOf).sort((a, b) => a - b);
  const usual = lengths[lengths.length >> 1] ?? Math.max(pool.prefixLength, USUAL_LENGTH[pool.family]);
  for (let length = usual; length <= ADDRESS_BITS[pool.family]; length++) {
    const block = nextFreeBlock(pool, length, taken);
    if (block) return block;
  }
  return null;
}

async function withUse(db: Db, pool: PoolRow): Promise<Pool> {
  const range = toRange(pool.cidr);
  const claims = await rangesTakenIn(db, pool, pool.cidr);
  const held = claims.map(({ cidr }) => cidr);
  const blocks = claims.filter((claim) => claim.pool === pool.name).map(({ cidr }) => cidr);
  const taken = [...held, ...pool.reserved, ...endsOf(await machineNetworksAround(db, pool)), ...NEVER_ALLOCATED];
  const [size, used] = [addressCount(range), usedAddresses(range, taken)];
  const status = {
    size: String(size),
    used: String(used),
    reserved: String(used - usedAddresses(range, held)),
    usedPercent: Number((used * 10_000n) / size) / 100,
    allocations: blocks.length,
    nextFree: used < size ? nextFreeIn(range, blocks, taken) : null,
  };
  return { ...pool, status };
}

/** With a `prefixLength`, `nextFree` is the block that an allocation of that size would get now. */
export async function getPool(hub: Hub, caller: Caller, name: string, prefixLength?: number): Promise<Pool> {
  authorise(caller, 'getPool');
  const pool = await findPool(hub.store.db, name);
  if (!pool) throw notFound('pool', name);
  const found = await withUse(hub.store.db, pool);
  if (prefixLength === undefined) return found;
  const search = new PoolSearch(hub.store.db, pool);
  const misfit = search.misfit(prefixLength);
  if (misfit) throw new HubError('bad-request', misfit);
  return { ...found, status: { ...found.status, nextFree: (await search.find(prefixLength, [])) ?? null } };
}

export async function getPools(hub: Hub, caller: Caller, { limit, cursor }: PageRequest): Promise<Page<Pool>> {
  authorise(caller, 'listPools');
  const { db } = hub.store;
  const { items, next } = await readPage(limit, (size) => listPools(db, cursor, size), byName);
  return { items: await Promise.all(items.map((pool) => withUse(db, pool))), next };
}

export async function putPool(
  hub: Hub,
  caller: Caller,
  { name, dryRun }: { name: string; dryRun?: boolean },
  spec: PoolSpec,
): Promise<{ created: boolean; pool: Pool }> {
  const change = { kind: 'Pool', name, action: 'put', spec } as const;
  const { created, pool } = (await submitChanges(hub, { caller, changes: [change], dryRun })).pools[0] as PoolResult;
  return { created, pool: await withUse(hub.store.db, pool) };
}

export async function removePool(hub: Hub, caller: Caller, name: string, dryRun: boolean): Promise<void> {
  await submitChanges(hub, { caller, changes: [{ kind: 'Pool', name, action: 'delete' }], dryRun });
}

type AllocationKey = Omit<Allocation, 'cidr'>;

export async function allocate(
  hub: Hub,
  caller: Caller,
  { cluster, ...request }: AllocationKey & { prefixLength: number },
  dryRun = false,
): Promise<AllocationResult> {
  const change = { kind: 'Allocation', action: 'allocate', name: cluster, ...request } as const;
  return (await submitChanges(hub, { caller, changes: [change], dryRun })).allocations[0] as AllocationResult;
}

export async function releaseAllocation(hub: Hub, caller: Caller, { cluster, ...key }: AllocationKey): Promise<void> {
  await submitChanges(hub, { caller, changes: [{ kind: 'Allocation', action: 'release', name: cluster, ...key }] });
}
