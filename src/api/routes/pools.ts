import { z } from 'zod';
import { fields } from '../../domain/fleet/fields.ts';
import { poolSpecSchema } from '../../domain/fleet/pool.ts';
import type { Allocation, Pool } from '../../domain/resources.ts';
import { dnsLabel } from '../../domain/schema/values.ts';
import { allocate, releaseAllocation } from '../../hub/allocations.ts';
import { getPool, getPools, putPool, removePool } from '../../hub/pools.ts';
import { fieldsBody, resourceBody } from '../http/body.ts';
import { dryRun, limit, nameCursor, named } from '../http/parameters.ts';
import { EDITORS, READERS, route } from '../http/route.ts';
import { names, pageOf } from '../schemas/common.ts';

const path = '/v1/pools/{name}';
const purpose = z.string().regex(/^[A-Za-z0-9][\w-]{0,62}$/, 'up to 63 letters, digits, "-" and "_"');

const pool: z.ZodType<Pool> = z
  .object({
    name: z.string(),
    cidr: z.string(),
    domain: z.string(),
    reserved: names,
    status: z.object({
      size: z.string().describe('Addresses, as decimal text.'),
      used: z.string().describe("Addresses in allocations, clusters' ranges and reserved ranges."),
      usedPercent: z.number(),
      allocations: z.int(),
    }),
  })
  .meta({ id: 'Pool' });

const allocation: z.ZodType<Allocation> = z
  .object({ pool: z.string(), cluster: z.string(), purpose: z.string(), cidr: z.string() })
  .meta({ id: 'Allocation' });

export const poolRoutes = [
  route({
    method: 'get',
    path: '/v1/pools',
    operationId: 'listPools',
    summary: 'List pools and their use',
    roles: READERS,
    query: { limit, cursor: nameCursor },
    replies: { 200: { description: 'A page of pools.', schema: pageOf(pool) } },
    handle: async ({ c, hub, query }) => c.json(await getPools(hub, query)),
  }),
  route({
    method: 'get',
    path,
    operationId: 'getPool',
    summary: 'Read a pool and its use',
    roles: READERS,
    params: named,
    replies: { 200: { description: 'The pool.', schema: pool } },
    handle: async ({ c, hub, params }) => c.json(await getPool(hub, params.name)),
  }),
  route({
    method: 'put',
    path,
    operationId: 'putPool',
    summary: 'Create or change a pool',
    description: 'A pool with allocations can only grow. This takes a token without a selector.',
    roles: EDITORS,
    params: named,
    query: { dryRun },
    body: resourceBody('Pool', poolSpecSchema),
    replies: { 200: { description: 'The pool.', schema: pool }, 201: { description: 'The new pool.', schema: pool } },
    async handle({ c, hub, caller, params, query, body }) {
      const { created, pool } = await putPool(hub, caller, { ...params, ...query }, body);
      return c.json(pool, created && !query.dryRun ? 201 : 200);
    },
  }),
  route({
    method: 'delete',
    path,
    operationId: 'deletePool',
    summary: 'Delete a pool that has no allocations',
    roles: EDITORS,
    params: named,
    query: { dryRun },
    replies: { 204: { description: 'It is gone or, in a dry run, could go.' } },
    async handle({ c, hub, caller, params, query }) {
      await removePool(hub, caller, params.name, query.dryRun ?? false);
      return c.body(null, 204);
    },
  }),
  route({
    method: 'post',
    path: `${path}/allocations`,
    operationId: 'allocate',
    summary: 'Give a cluster the next free aligned block',
    description: 'Asking again for the same cluster and purpose gives the same block. The cluster need not exist yet.',
    roles: EDITORS,
    params: named,
    body: fieldsBody(
      fields({
        cluster: dnsLabel,
        purpose: purpose.describe('Profiles refer to it as `${allocations.PURPOSE}`. `machine` can be shared.'),
        prefixLength: z.int().min(0).max(128),
      }),
    ),
    replies: {
      200: { description: 'The block that it had.', schema: allocation },
      201: { description: 'Its new block.', schema: allocation },
    },
    async handle({ c, hub, caller, params, body }) {
      const { created, allocation } = await allocate(hub, caller, { pool: params.name, ...body });
      return c.json(allocation, created ? 201 : 200);
    },
  }),
  route({
    method: 'delete',
    path: `${path}/allocations/{cluster}/{purpose}`,
    operationId: 'releaseAllocation',
    summary: 'Give a block back',
    description: "A range that the cluster's document uses stays claimed by the cluster.",
    roles: EDITORS,
    params: { ...named, cluster: dnsLabel, purpose },
    replies: { 204: { description: 'It is released.' } },
    async handle({ c, hub, caller, params: { name, ...key } }) {
      await releaseAllocation(hub, caller, { pool: name, ...key });
      return c.body(null, 204);
    },
  }),
];
