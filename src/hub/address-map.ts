import { canonical } from '../domain/fleet/addresses.ts';
import { ADDRESS_BITS, type Cidr } from '../domain/network/cidr.ts';
import type { Page } from '../domain/resources.ts';
import { areasOutsidePools, type ClaimGroup, findPools, groupClaims, listDomains } from '../store/address-map.ts';
import type { PoolRow } from '../store/tables.ts';
import type { Caller } from './caller.ts';
import type { Hub } from './hub.ts';
import { type PageRequest, readPage } from './page.ts';

export type PoolOutline = PoolRow;

/** A map tells 256 parts of its range apart. */
const RESOLUTION_BITS = 8;

/** Those with a pool, or with a range of a cluster that the caller reaches. */
export function getDomains(hub: Hub, caller: Caller, { limit, cursor = '' }: PageRequest): Promise<Page<string>> {
  return readPage(limit, (size) => listDomains(hub.store.db, caller.scope, cursor, size), String);
}

/** Of a domain, or overlapping a range; without their use, which is costly to count. */
export function getPoolOutlines(hub: Hub, filter: { domain?: string; cidr?: string }): Promise<PoolOutline[]> {
  return findPools(hub.store.db, filter);
}

export function getAreasOutsidePools(hub: Hub, caller: Caller, domain: string): Promise<string[]> {
  return areasOutsidePools(hub.store.db, caller.scope, domain);
}

/** What overlaps the range, in address order. */
export function getClaimGroups(hub: Hub, caller: Caller, domain: string, range: Cidr): Promise<ClaimGroup[]> {
  const prefixLength = Math.min(range.prefixLength + RESOLUTION_BITS, ADDRESS_BITS[range.family]);
  return groupClaims(hub.store.db, caller.scope, { domain, cidr: canonical(range), prefixLength });
}
