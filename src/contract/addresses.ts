import { z } from 'zod';
import { asRange } from '../domain/addresses/cidr.ts';
import { dnsLabel, dnsSubdomain } from '../domain/cluster/formats.ts';
import { exactRange, fields } from '../domain/requests/fields.ts';
import { CLAIM_KINDS } from './constants.ts';
import { CURSOR_FORM, PATH_PARAMETERS, pagedBy, type QueryOf, wholeNumber } from './parameters.ts';

export type PoolSpec = z.infer<typeof PoolSpec>;
export const PoolSpec = fields({
  cidr: exactRange.describe('The IPv4 or IPv6 range to hand out.'),
  domain: dnsSubdomain.describe('The addressing domain that its blocks belong to.'),
  reserved: z.array(exactRange).optional().describe('Ranges that it never hands out.'),
});

export type Pool = z.infer<typeof Pool>;
export const Pool = z
  .object({
    name: z.string(),
    cidr: z.string(),
    domain: z.string(),
    reserved: z.array(z.string()),
    status: z.object({
      size: z.string().describe('Addresses, as decimal text.'),
      used: z.string().describe("Addresses in allocations, clusters' ranges and `reserved`."),
      reserved: z.string().describe("Those that no cluster holds and it never hands out, such as OVN's own subnets."),
      nextFree: z.string().nullable().describe('The lowest free block of its usual size, or else of a smaller one.'),
      usedPercent: z.number(),
      allocations: z.int(),
    }),
  })
  .meta({ id: 'Pool' });

export type PoolQuery = QueryOf<typeof PoolQuery>;
export const PoolQuery = {
  prefixLength: wholeNumber(0, 128)
    .optional()
    .describe('Makes `status.nextFree` the block that an allocation of this size would get, or null if there is none.'),
};

export type AllocationRequest = z.input<typeof AllocationRequest>;
export const AllocationRequest = fields({
  cluster: dnsLabel,
  purpose: PATH_PARAMETERS.purpose.describe(
    'Profiles refer to it as `${allocations.PURPOSE}`. `machine` can be shared.',
  ),
  prefixLength: z.int().min(0).max(128),
});

const range = z.string().transform(asRange).pipe(z.string('an address or a range, such as 10.128.4.7 or fd00::/48'));

/** Drops the hyphen of a claim's kind, since the cursor's pattern in the OpenAPI document allows none there. */
export const kindInCursor = (kind: string): string => kind.replace('-', '');

export const claimCursor = z
  .string()
  .regex(/^[a-z0-9.-]+~[^~]+~[a-z0-9-]+~[a-z]+$/, CURSOR_FORM)
  .transform((text) => {
    const [domain = '', cidr = '', cluster = '', kind = ''] = text.split('~');
    return {
      domain,
      cidr: asRange(cidr),
      cluster,
      kind: CLAIM_KINDS.find((each) => kindInCursor(each) === kind) ?? kind,
    };
  })
  .pipe(z.object({ domain: z.string(), cidr: z.string(CURSOR_FORM), cluster: z.string(), kind: z.string() }));

export type AddressClaim = z.infer<typeof AddressClaim>;
export const AddressClaim = z
  .object({
    domain: z.string(),
    cidr: z.string(),
    kind: z.enum(CLAIM_KINDS),
    cluster: z.string(),
    pool: z.string().nullable(),
    purpose: z.string().nullable(),
    object: z
      .string()
      .optional()
      .describe('The entry of `objects` that has it, as `KIND.GROUP/NAMESPACE/NAME` or `KIND.GROUP/NAME`.'),
    unregistered: z.literal(true).optional().describe('It was allocated ahead, and the cluster does not exist yet.'),
    room: z.string().optional().describe('Of an allocation with `growTo`: the range that is kept free for it.'),
  })
  .meta({ id: 'AddressClaim' });

export type AddressFilter = QueryOf<typeof AddressFilter>;
export const AddressFilter = {
  address: range.optional().describe('Only the ranges that overlap this address or range.'),
  domain: dnsSubdomain.optional(),
  cluster: dnsLabel.optional(),
  pool: dnsLabel.optional(),
  ...pagedBy(claimCursor),
};
