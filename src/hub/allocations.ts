import { chosenInternalSubnets, nextFreeBlock } from '../domain/fleet/addresses.ts';
import { fleetFinding } from '../domain/fleet/rules.ts';
import { sameJson } from '../domain/json.ts';
import { ADDRESS_BITS, parseCidr } from '../domain/network/cidr.ts';
import type { Allocation } from '../domain/resources.ts';
import { insertAudit } from '../store/audit.ts';
import { insertRows } from '../store/bulk.ts';
import { deleteAllocation, findAllocations, lockDomains, rangesTakenIn } from '../store/claims.ts';
import { lockPool } from '../store/pools.ts';
import type { Db } from '../store/store.ts';
import { claims, type PoolRow } from '../store/tables.ts';
import { auditEvent } from './audit.ts';
import { type Caller, canReach } from './caller.ts';
import { sharedWith } from './clusters/claim.ts';
import { compose } from './clusters/compose.ts';
import { loadSubjects, renditionOf, type StoredCluster } from './clusters/subject.ts';
import { HubError, notFound, refused } from './error.ts';
import type { Hub } from './hub.ts';
import { rangeOf } from './pools.ts';
import { loadCatalog } from './profiles/catalog.ts';

export type AllocationKey = Omit<Allocation, 'cidr'>;

interface Context {
  pool: PoolRow;
  stored: StoredCluster | undefined;
  existing: Allocation | undefined;
}

/** The cluster need not exist yet, except for a limited token, which has only its labels to go by. */
async function lockContext(tx: Db, caller: Caller, key: AllocationKey): Promise<Context> {
  const pool = await lockPool(tx, key.pool);
  if (!pool) throw notFound('pool', key.pool);
  const [subject] = await loadSubjects(tx, [key.cluster], [], 'read');
  if (!canReach(caller, subject?.stored?.row.labels)) throw notFound('cluster', key.cluster);
  await lockDomains(tx, [pool.domain]);
  const allocations = await findAllocations(tx, [key.cluster]);
  const existing = allocations.find((each) => each.pool === key.pool && each.purpose === key.purpose);
  return { pool, stored: subject?.stored, existing };
}

async function findBlock(tx: Db, { pool, stored }: Context, prefixLength: number): Promise<string> {
  const range = rangeOf(pool);
  const longest = ADDRESS_BITS[range.family];
  if (prefixLength < range.prefixLength || prefixLength > longest) {
    const message = `A /${prefixLength} does not fit ${pool.cidr}. Ask for ${range.prefixLength} to ${longest}`;
    throw refused('The allocation', [fleetFinding('request-field', 'prefixLength', message)]);
  }
  const claimed = (await rangesTakenIn(tx, pool.domain, pool.cidr)).map(({ cidr }) => cidr);
  const internal = stored ? chosenInternalSubnets(renditionOf(stored.newest)) : [];
  const block = nextFreeBlock(range, prefixLength, [...claimed, ...pool.reserved, ...internal]);
  if (block) return block;
  throw new HubError(
    'conflict',
    `Pool ${pool.name} has no free /${prefixLength} left. Widen it, or ask for a smaller block`,
  );
}

export function allocate(
  hub: Hub,
  caller: Caller,
  { prefixLength, ...key }: AllocationKey & { prefixLength: number },
): Promise<{ created: boolean; allocation: Allocation }> {
  return hub.store.transaction(async (tx) => {
    const context = await lockContext(tx, caller, key);
    const { pool, stored, existing } = context;
    const { cluster, purpose } = key;
    if (existing) {
      if (parseCidr(existing.cidr)?.prefixLength === prefixLength) return { created: false, allocation: existing };
      const detail = `${cluster} already has ${existing.cidr} for ${purpose}. Release it first, or name another purpose`;
      throw new HubError('conflict', detail);
    }
    const allocation = { ...key, cidr: await findBlock(tx, context, prefixLength) };
    await insertRows(tx, claims, [
      { ...allocation, domain: pool.domain, kind: 'allocation', sharedWith: sharedWith(cluster, purpose) },
    ]);
    await insertAudit(tx, [
      auditEvent(caller, 'pool.allocate', pool.name, { labels: stored?.row.labels, detail: allocation }),
    ]);
    return { created: true, allocation };
  });
}

/** Without it the cluster could not be rendered, and so not be edited. */
async function isReferredTo(tx: Db, { cluster, cidr }: Allocation): Promise<boolean> {
  const catalog = await loadCatalog(tx);
  const [subject] = await loadSubjects(tx, [cluster], catalog, 'read');
  if (!subject?.stored) return false;
  const allocations = subject.allocations.filter((each) => each.cidr !== cidr);
  const { pins } = subject.stored.row;
  return !sameJson(
    compose({ ...subject, allocations }, catalog, pins).layered,
    compose(subject, catalog, pins).layered,
  );
}

/** A range that the cluster's document uses stays claimed by the cluster. */
export function releaseAllocation(hub: Hub, caller: Caller, key: AllocationKey): Promise<void> {
  return hub.store.transaction(async (tx) => {
    const { stored, existing } = await lockContext(tx, caller, key);
    if (!existing) throw notFound(`allocation of ${key.cluster} for`, key.purpose);
    if (await isReferredTo(tx, existing)) {
      const wayOut = 'Delete the cluster or take it out of that profile first';
      throw new HubError('conflict', `A profile gives ${existing.cidr} to ${key.cluster}. ${wayOut}`);
    }
    await deleteAllocation(tx, existing);
    await insertAudit(tx, [
      auditEvent(caller, 'pool.release', key.pool, { labels: stored?.row.labels, detail: { ...existing } }),
    ]);
  });
}
