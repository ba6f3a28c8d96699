import { z } from 'zod';
import type { PoolSpec } from '../resources.ts';
import { dnsSubdomain } from '../schema/values.ts';
import { exactRange, fields } from './fields.ts';

export const poolSpecSchema: z.ZodType<PoolSpec> = fields({
  cidr: exactRange.describe('The IPv4 or IPv6 range to hand out.'),
  domain: dnsSubdomain.describe('The addressing domain that its blocks belong to.'),
  reserved: z.array(exactRange).optional().describe('Ranges that it never hands out.'),
});
