import * as Api from '../../contract/index.ts';
import { allocate, releaseAllocation } from '../../hub/addresses/allocations.ts';
import { getAddresses } from '../../hub/addresses/claims.ts';
import { getPool, getPools, putPool, removePool } from '../../hub/addresses/pools.ts';
import { fieldsBody, resourceBody } from '../http/body.ts';
import { Reply, route } from '../http/route.ts';

export const addressRoutes = [
  route('listPools', 'GET /v1/pools', {
    summary: 'List pools and their use',
    query: Api.pagedByName,
    replies: { 200: { description: 'A page of pools.', schema: Api.pageOf(Api.Pool) } },
    handle: ({ hub, caller, query }) => getPools(hub, caller, query),
  }),
  route('getPool', 'GET /v1/pools/{name}', {
    summary: 'Read a pool and its use',
    query: Api.PoolQuery,
    replies: { 200: { description: 'The pool.', schema: Api.Pool } },
    handle: ({ hub, caller, params, query }) => getPool(hub, caller, params.name, query.prefixLength),
  }),
  route('putPool', 'PUT /v1/pools/{name}', {
    summary: 'Create or change a pool',
    description: 'A pool with allocations can only grow. This takes a token without a selector.',
    query: Api.writeQuery,
    body: resourceBody('Pool', Api.PoolSpec),
    replies: {
      200: { description: 'The pool.', schema: Api.Pool },
      201: { description: 'The new pool.', schema: Api.Pool },
    },
    async handle({ hub, caller, params, query, body }) {
      const { created, pool } = await putPool(hub, caller, { ...params, ...query }, body);
      return new Reply(created && !query.dryRun ? 201 : 200, pool);
    },
  }),
  route('deletePool', 'DELETE /v1/pools/{name}', {
    summary: 'Delete a pool that has no allocations',
    query: Api.writeQuery,
    replies: { 204: { description: 'It is gone or, in a dry run, could go.' } },
    handle: ({ hub, caller, params, query }) => removePool(hub, caller, params.name, query.dryRun ?? false),
  }),
  route('allocate', 'POST /v1/pools/{name}/allocations', {
    summary: 'Give a cluster the next free aligned block',
    description: 'Asking again for the same cluster and purpose gives the same block. The cluster need not exist yet.',
    query: Api.writeQuery,
    body: fieldsBody(Api.AllocationRequest),
    replies: {
      200: { description: 'The block that it had or, in a dry run, would get.', schema: Api.Allocation },
      201: { description: 'Its new block.', schema: Api.Allocation },
    },
    async handle({ hub, caller, params, query, body }) {
      const { created, allocation } = await allocate(hub, caller, { pool: params.name, ...body }, query.dryRun);
      return new Reply(created && !query.dryRun ? 201 : 200, allocation);
    },
  }),
  route('releaseAllocation', 'DELETE /v1/pools/{name}/allocations/{cluster}/{purpose}', {
    summary: 'Give a block back',
    description: "A range that the cluster's document uses stays claimed by the cluster.",
    replies: { 204: { description: 'It is released.' } },
    handle: ({ hub, caller, params: { name, ...key } }) => releaseAllocation(hub, caller, { pool: name, ...key }),
  }),
  route('listAddresses', 'GET /v1/addresses', {
    summary: 'Say who holds an address, or list the ranges of a domain, pool or cluster',
    description: 'Only clusters with an `addressing.domain` hold ranges.',
    query: Api.AddressFilter,
    replies: { 200: { description: 'A page of ranges, in address order.', schema: Api.pageOf(Api.AddressClaim) } },
    handle: ({ hub, caller, query: { address, cursor, ...filter } }) =>
      getAddresses(hub, caller, { ...filter, cidr: address, after: cursor }),
  }),
];
