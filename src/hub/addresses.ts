import type { AddressClaim, Page } from '../domain/resources.ts';
import { type ClaimFilter, listClaims } from '../store/claims.ts';
import type { Caller } from './caller.ts';
import type { Hub } from './hub.ts';
import { readPage } from './page.ts';

export type AddressQuery = Omit<ClaimFilter, 'selector'>;

/** Who holds what, in address order. A limited token gets only its own clusters' ranges. */
export async function getAddresses(hub: Hub, caller: Caller, query: AddressQuery): Promise<Page<AddressClaim>> {
  const { items, next } = await readPage(
    query.limit,
    (limit) => listClaims(hub.store.db, { ...query, selector: caller.scope, limit }),
    ({ domain, cidr, cluster, kind }) => [domain, cidr, cluster, kind].join('~'),
  );
  return {
    items: items.map(({ domain, cidr, kind, cluster, pool, purpose }) => ({
      domain,
      cidr,
      kind,
      cluster,
      pool,
      purpose,
    })),
    next,
  };
}
