// Writes pools, and the allocations that are asked for by hand; blocks.ts has those that documents declare. Each is
// written as soon as it is checked, so that Postgres can judge the next one against it.

import type { Allocation } from '../../contract/index.ts';
import { asAllocation, type OwnedBlock } from '../../domain/addresses/blocks.ts';
import { contains, parseCidr, toRange } from '../../domain/addresses/cidr.ts';
import type { AllocationChange, PoolChange } from '../../domain/changes/change.ts';
import { rangesToAvoid, takenOnNodeNetworks } from '../../domain/changes/ranges.ts';
import { type ClusterSnapshot, effectiveOf, storedSources } from '../../domain/delivery/snapshot.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { sameJson } from '../../domain/json/value.ts';
import { type Catalog, unsettledRollouts } from '../../domain/profiles/catalog.ts';
import { composeSources, withoutSettledRollouts } from '../../domain/profiles/sources.ts';
import { insertAudit } from '../../store/audit.ts';
import { deleteBlock, findBlocks, listClaims, lockDomains, resetCursors } from '../../store/claims.ts';
import {
  deletePool,
  findOverlappingPool,
  handOverBlocks,
  isSetAside,
  lockPool,
  savePool,
  setPoolAside,
} from '../../store/pools.ts';
import type { Db } from '../../store/store.ts';
import type { PoolRow } from '../../store/tables/addresses.ts';
import { type Caller, canReach } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError, notFound, refused } from '../core/error.ts';
import { blockEvent } from './blocks.ts';
import { refuseIfApprovalNeeded } from './policies.ts';
import { PoolSearch } from './pool-search.ts';
import { loadSnapshots } from './snapshots.ts';

type PoolPut = PoolChange & { action: 'put' };

export interface PoolResult {
  created: boolean;
  pool: PoolRow;
}

export interface AllocationResult {
  created: boolean;
  allocation: Allocation;
}

const conflict = (detail: string): HubError => new HubError('conflict', detail);

async function hasAllocations(tx: Db, pool: string): Promise<boolean> {
  return (await listClaims(tx, { pool, selector: [], limit: 1 })).length > 0;
}

function covers(pool: PoolRow, other: PoolRow): boolean {
  return pool.domain === other.domain && contains(toRange(pool.cidr), toRange(other.cidr));
}

async function writePool(tx: Db, caller: Caller, change: PoolPut): Promise<PoolResult> {
  const { name } = change;
  const { cidr, domain, reserved = [] } = change.spec;
  const pool = { name, domain, cidr, reserved };
  const current = await lockPool(tx, name);
  await lockDomains(tx, [domain, current?.domain ?? domain]);
  const rival = await findOverlappingPool(tx, pool);
  if (rival) throw conflict(`${cidr} overlaps ${rival.cidr} of pool ${rival.name} in the domain ${domain}`);
  if (current && !covers(pool, current) && (await hasAllocations(tx, name))) {
    throw conflict(`Pool ${name} has allocations, so it can only grow. Release them first`);
  }
  if (!sameJson(current, pool)) {
    await savePool(tx, pool);
    await resetCursors(tx, name);
    await insertAudit(tx, [auditEvent(caller, 'pool.put', name, { detail: { cidr, domain } })]);
  }
  return { created: !current, pool };
}

export async function dropPool(tx: Db, caller: Caller, name: string): Promise<void> {
  const pool = await lockPool(tx, name);
  if (!pool) throw notFound('pool', name);
  if (!isSetAside(pool)) await lockDomains(tx, [pool.domain]);
  if (await hasAllocations(tx, name)) throw conflict(`Pool ${name} has allocations. Release them first`);
  await deletePool(tx, name);
  await insertAudit(tx, [auditEvent(caller, 'pool.delete', name)]);
}

/** Locks the pool and its domain. The cluster need not exist yet, unless the token has a selector to match it with. */
async function lockAllocation(
  tx: Db,
  caller: Caller,
  change: AllocationChange,
): Promise<{ pool: PoolRow; snapshot: ClusterSnapshot; existing: OwnedBlock | undefined }> {
  const pool = await lockPool(tx, change.pool);
  if (!pool) throw notFound('pool', change.pool);
  const [snapshot] = await loadSnapshots(tx, [change.name], [], 'read');
  if (!snapshot || !canReach(caller, snapshot.stored?.row.labels)) throw notFound('cluster', change.name);
  await lockDomains(tx, [pool.domain]);
  const allocations = await findBlocks(tx, [change.name]);
  const existing = allocations.find((each) => each.pool === pool.name && each.purpose === change.purpose);
  return { pool, snapshot: { ...snapshot, allocations }, existing };
}

/** Under approvals, blocks change only by a plan, or a later wave could bring a block that nobody approved. */
async function refuseUnapprovedBlocks(tx: Db, caller: Caller, { name, stored }: ClusterSnapshot): Promise<void> {
  const advice = "Declare blocks under `allocations` in the cluster's document, and have that plan approved";
  if (stored)
    await refuseIfApprovalNeeded(tx, caller, [stored.row.labels], `change the blocks of cluster ${name}`, advice);
}

async function findBlock(search: PoolSearch, { stored }: ClusterSnapshot, prefixLength: number): Promise<string> {
  const misfit = search.misfit(prefixLength);
  if (misfit) throw refused('The allocation', [fleetFinding('request-field', 'prefixLength', misfit)]);
  const document = stored && effectiveOf(stored.newest);
  const networks = await search.machineNetworks();
  const hosts = takenOnNodeNetworks({ document, observed: stored?.observed }, networks, prefixLength);
  const block = await search.find(prefixLength, [...rangesToAvoid(document, search.pool.cidr), ...hosts]);
  if (block) return block;
  throw conflict(search.exhausted(prefixLength));
}

export async function allocateBlock(
  tx: Db,
  caller: Caller,
  change: AllocationChange & { action: 'allocate' },
): Promise<AllocationResult> {
  const { name: cluster, purpose, prefixLength } = change;
  const { pool, snapshot, existing } = await lockAllocation(tx, caller, change);
  if (existing) {
    if (parseCidr(existing.cidr)?.prefixLength === prefixLength)
      return { created: false, allocation: asAllocation(existing) };
    throw conflict(`${cluster} already has ${existing.cidr} for ${purpose}. Release it first, or name another purpose`);
  }
  await refuseUnapprovedBlocks(tx, caller, snapshot);
  const search = new PoolSearch(tx, pool);
  const allocation = { pool: pool.name, cluster, purpose, cidr: await findBlock(search, snapshot, prefixLength) };
  search.add({ ...allocation, room: allocation.cidr, origin: null });
  await search.save();
  await insertAudit(tx, [blockEvent(caller, 'allocate', allocation, snapshot.stored?.row.labels)]);
  return { created: true, allocation };
}

/** Whether the cluster's effective document would differ without the block. */
function isReferredTo(snapshot: ClusterSnapshot, catalog: Catalog, allocation: Allocation): boolean {
  if (!snapshot.stored) return false;
  const sources = withoutSettledRollouts(storedSources(snapshot.stored), unsettledRollouts(catalog));
  const without = { ...snapshot, allocations: snapshot.allocations.filter((each) => each !== allocation) };
  const { layered, wanted } = composeSources(without, catalog, sources);
  return wanted !== undefined || !sameJson(layered, composeSources(snapshot, catalog, sources).layered);
}

/**
 * Releases a block, unless the cluster's document or a profile of `catalog` declares it or refers to it. Without
 * `catalog` that check is left to the planning of the cluster. A range that the document spells out stays claimed.
 */
export async function releaseBlock(tx: Db, caller: Caller, change: AllocationChange, catalog?: Catalog): Promise<void> {
  const { snapshot, existing } = await lockAllocation(tx, caller, change);
  if (!existing) throw notFound(`allocation of ${change.name} for`, change.purpose);
  if (existing.origin === 'ahead' && caller.scope.length > 0) {
    const detail = `${existing.cidr} was allocated ahead, so releasing it takes a token without a selector`;
    throw new HubError('forbidden', detail);
  }
  if (catalog && isReferredTo(snapshot, catalog, existing)) {
    const advice = 'Remove that first, or delete the cluster';
    throw conflict(`A profile or its own document gives ${existing.cidr} to ${change.name}. ${advice}`);
  }
  await refuseUnapprovedBlocks(tx, caller, snapshot);
  await deleteBlock(tx, existing);
  await insertAudit(tx, [blockEvent(caller, 'release', existing, snapshot.stored?.row.labels)]);
}

/** A pool that is refused is tried again after the others, since one of them may have made room for it. */
async function writeInWorkingOrder(tx: Db, caller: Caller, puts: readonly PoolPut[]): Promise<PoolResult[]> {
  const results: PoolResult[] = [];
  const errors = new Map<PoolPut, HubError>();
  for (const change of puts) {
    try {
      results.push(await writePool(tx, caller, change));
    } catch (error) {
      if (!(error instanceof HubError)) throw error;
      errors.set(change, error);
    }
  }
  const [first] = errors.values();
  if (!first) return results;
  if (results.length === 0) throw first;
  return [...results, ...(await writeInWorkingOrder(tx, caller, [...errors.keys()]))];
}

/**
 * Writes a set's pools. A pool that the set deletes is first set aside, so that it overlaps no other, and the pools
 * that cover its blocks take them over. A declared block moves only if its cluster is written now too, since the
 * declaration must then name the new pool.
 */
export async function writePools(
  tx: Db,
  caller: Caller,
  changes: readonly PoolChange[],
  clustersWrittenNow: () => Promise<string[]>,
): Promise<PoolResult[]> {
  const puts = changes.filter((change) => change.action === 'put');
  const leaving = puts.length > 0 ? changes.filter(({ action }) => action === 'delete') : [];
  for (const { name } of leaving) {
    const pool = await lockPool(tx, name);
    if (!pool) continue;
    await lockDomains(tx, [pool.domain]);
    await setPoolAside(tx, name);
  }
  const results = await writeInWorkingOrder(tx, caller, puts);
  const clusters = leaving.length > 0 ? await clustersWrittenNow() : [];
  for (const { name } of leaving) for (const { pool } of results) await handOverBlocks(tx, name, pool, clusters);
  return results;
}
