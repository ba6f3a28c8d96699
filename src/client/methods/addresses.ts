import type * as Api from '../../contract/index.ts';
import type { Listing } from '../listing.ts';
import { Methods } from './methods.ts';

export class AddressMethods extends Methods {
  listPools(paging?: Api.Paging): Listing<Api.Pool> {
    return this.hub.list(['v1', 'pools'], paging);
  }

  getPool(name: string, query?: Api.PoolQuery): Promise<Api.Pool> {
    return this.hub.json('GET', ['v1', 'pools', name], { query });
  }

  putPool(name: string, spec: Api.PoolSpec, query?: Api.WriteQuery): Promise<Api.Pool> {
    return this.hub.json('PUT', ['v1', 'pools', name], { query, body: spec });
  }

  async deletePool(name: string, query?: Api.WriteQuery): Promise<void> {
    await this.hub.send('DELETE', ['v1', 'pools', name], { query });
  }

  /** Asking again for the same cluster and purpose gives the same block. */
  allocate(pool: string, request: Api.AllocationRequest, query?: Api.WriteQuery): Promise<Api.Allocation> {
    return this.hub.json('POST', ['v1', 'pools', pool, 'allocations'], { query, body: request });
  }

  async releaseAllocation(pool: string, cluster: string, purpose: string): Promise<void> {
    await this.hub.send('DELETE', ['v1', 'pools', pool, 'allocations', cluster, purpose]);
  }

  listAddresses(filter?: Api.AddressFilter): Listing<Api.AddressClaim> {
    return this.hub.list(['v1', 'addresses'], filter);
  }
}
