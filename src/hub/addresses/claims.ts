// A claim is an address range that a cluster holds in an addressing domain. These use cases read the claims, as a list
// and for the web page's address map.
import { kindInCursor } from '../../contract/addresses.ts';
import type { AddressClaim, Page } from '../../contract/index.ts';
import { ADDRESS_BITS, type Cidr, canonical } from '../../domain/addresses/cidr.ts';
import { blockOf, type ClaimFilter, listClaims } from '../../store/claims.ts';
import { areasOutsidePools, type ClaimGroup, findPools, groupClaims, listDomains } from '../../store/pools.ts';
import type { PoolRow } from '../../store/tables/addresses.ts';
import { authorise, type Caller } from '../access/caller.ts';
import type { Hub } from '../core/hub.ts';
import { type PageRequest, readPage } from '../core/page.ts';

export type AddressQuery = Omit<ClaimFilter, 'selector'>;

/** Lists the claims in address order. A token with a selector gets only those of its own clusters. */
export async function getAddresses(hub: Hub, caller: Caller, query: AddressQuery): Promise<Page<AddressClaim>> {
  authorise(caller, 'listAddresses');
  const { items, next } = await readPage(
    query.limit,
    (limit) => listClaims(hub.store.db, { ...query, selector: caller.scope, limit }),
    ({ domain, cidr, cluster, kind }) => [domain, cidr, cluster, kindInCursor(kind)].join('~'),
  );
  const claims = items.map((row) => {
    const { domain, cidr, kind, cluster, pool, purpose, object, prefixLength } = row;
    return {
      domain,
      cidr: blockOf(row),
      kind,
      cluster,
      pool,
      purpose,
      ...(object !== null && { object }),
      ...(prefixLength !== null && { room: cidr }),
      ...(!row.registered && { unregistered: true as const }),
    };
  });
  return { items: claims, next };
}

export type PoolOutline = PoolRow;

/** The address map divides its range into 256 cells. */
const RESOLUTION_BITS = 8;

/** Lists the domains that have a pool, or a claim of a cluster that the caller reaches. */
export async function getDomains(hub: Hub, caller: Caller, { limit, cursor = '' }: PageRequest): Promise<Page<string>> {
  authorise(caller, 'listAddresses');
  return readPage(limit, (size) => listDomains(hub.store.db, caller.scope, cursor, size), String);
}

/** Lists the pools of a domain, or those that overlap a range. Their use is left out, as it is costly to count. */
export async function getPoolOutlines(
  hub: Hub,
  caller: Caller,
  filter: { domain?: string; cidr?: string },
): Promise<PoolOutline[]> {
  authorise(caller, 'listPools');
  return findPools(hub.store.db, filter);
}

export async function getAreasOutsidePools(hub: Hub, caller: Caller, domain: string): Promise<string[]> {
  authorise(caller, 'listAddresses');
  return areasOutsidePools(hub.store.db, caller.scope, domain);
}

/** Groups the claims that overlap the range by the cells of the address map, in address order. */
export async function getClaimGroups(hub: Hub, caller: Caller, domain: string, range: Cidr): Promise<ClaimGroup[]> {
  authorise(caller, 'listAddresses');
  const prefixLength = Math.min(range.prefixLength + RESOLUTION_BITS, ADDRESS_BITS[range.family]);
  return groupClaims(hub.store.db, caller.scope, { domain, cidr: canonical(range), prefixLength });
}
