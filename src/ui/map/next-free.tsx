// The form that asks a pool for its next free block of a size.
import type { Child } from 'hono/jsx';
import { z } from 'zod';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { getPoolOutlines } from '../../hub/addresses/map.ts';
import { getPool } from '../../hub/addresses/pools.ts';
import { HubError } from '../../hub/core/error.ts';
import type { UiContext } from '../context.ts';
import { ADDRESSES } from '../links.ts';
import { FormError, Input, Select } from '../parts/blocks.tsx';
import { readQuery } from '../query.ts';
import { RangeLink } from './claims.tsx';

async function ask(c: UiContext, pool: string, size: string): Promise<{ answer?: Child; fault?: string }> {
  const length = /^\/?(\d{1,3})$/.exec(size)?.[1];
  if (!length) return { fault: 'Write the size as a prefix length, such as /20' };
  try {
    const { domain, status } = await getPool(c.env.hub, c.var.visitor.caller, pool, Number(length));
    const cidr = status.nextFree;
    if (!cidr) return { answer: `Pool ${pool} has no free /${length}.` };
    const block = <RangeLink domain={domain} cidr={cidr} />;
    return { answer: [`The next free /${length} of pool ${pool} is `, block, '. Asking does not reserve it.'] };
  } catch (error) {
    if (error instanceof HubError && ['bad-request', 'not-found'].includes(error.code)) return { fault: error.message };
    throw error;
  }
}

/** There is no card while there is no pool. */
export async function nextFreeBlock(c: UiContext): Promise<{ card: Child; fault?: string }> {
  const { pool, size } = readQuery(c, { pool: dnsLabel, size: z.string().trim() });
  const pools = (await getPoolOutlines(c.env.hub, c.var.visitor.caller, {})).map(({ name }) => name).sort();
  const { answer, fault } = pool && size ? await ask(c, pool, size) : {};
  const card = (pools.length > 0 || fault) && (
    <form class="card filters" action={ADDRESSES} aria-label="Next free block">
      <Select label="Pool" name="pool" value={pool} options={pools} required />
      <Input label="Next free block of size" name="size" value={size} example="/20" faulty={!!fault} required />
      <button type="submit">Find</button>
      {fault && <FormError>{fault}.</FormError>}
      {answer && <p class="notice busy">{answer}</p>}
    </form>
  );
  return { card, fault };
}
