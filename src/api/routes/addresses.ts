import { z } from 'zod';
import { asRange } from '../../domain/fleet/addresses.ts';
import { type AddressClaim, CLAIM_KINDS } from '../../domain/resources.ts';
import { dnsLabel, dnsSubdomain } from '../../domain/schema/values.ts';
import { getAddresses } from '../../hub/addresses.ts';
import { CURSOR_FORM, limit } from '../http/parameters.ts';
import { READERS, route } from '../http/route.ts';
import { pageOf } from '../schemas/common.ts';

const range = z.string().transform(asRange).pipe(z.string('an address or a range, such as 10.128.4.7 or fd00::/48'));

const cursor = z
  .string()
  .regex(/^[a-z0-9.-]+~[^~]+~[a-z0-9-]+~[a-z]+$/, CURSOR_FORM)
  .transform((text) => {
    const [domain = '', cidr = '', cluster = '', kind = ''] = text.split('~');
    return { domain, cidr: asRange(cidr), cluster, kind };
  })
  .pipe(z.object({ domain: z.string(), cidr: z.string(CURSOR_FORM), cluster: z.string(), kind: z.string() }));

const claim: z.ZodType<AddressClaim> = z
  .object({
    domain: z.string(),
    cidr: z.string(),
    kind: z.enum(CLAIM_KINDS),
    cluster: z.string(),
    pool: z.string().nullable(),
    purpose: z.string().nullable(),
  })
  .meta({ id: 'AddressClaim' });

export const addressRoutes = [
  route({
    method: 'get',
    path: '/v1/addresses',
    operationId: 'listAddresses',
    summary: 'Say who holds an address, or list the ranges of a domain, pool or cluster',
    description: 'Only clusters with an `addressing.domain` hold ranges.',
    roles: READERS,
    query: {
      address: range.optional().describe('Only the ranges that overlap this address or range.'),
      domain: dnsSubdomain.optional(),
      cluster: dnsLabel.optional(),
      pool: dnsLabel.optional(),
      limit,
      cursor: cursor.optional().describe('Where to go on.'),
    },
    replies: { 200: { description: 'A page of ranges, in address order.', schema: pageOf(claim) } },
    handle: async ({ c, hub, caller, query: { address, cursor, ...filter } }) =>
      c.json(await getAddresses(hub, caller, { ...filter, cidr: address, after: cursor })),
  }),
];
