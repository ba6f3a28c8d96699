// Who holds a range, and which block is free.
import type { Child, FC } from 'hono/jsx';
import type { AddressClaim } from '../../contract/index.ts';
import { addressCount, overlaps, toRange } from '../../domain/addresses/cidr.ts';
import { dnsLabel } from '../../domain/cluster/formats.ts';
import { getPoolOutlines } from '../../hub/addresses/claims.ts';
import { getPool } from '../../hub/addresses/pools.ts';
import { HubError } from '../../hub/core/error.ts';
import { formatAddresses, inWords } from '../format.ts';
import { clusterLink, domainLink } from '../links.ts';
import { Table } from '../parts/blocks.tsx';
import { FilterForm, Input, Select } from '../parts/forms.tsx';
import { readQuery, typedText, type UiContext } from '../request.ts';

export function describeClaim({ kind, pool, purpose, object }: AddressClaim): string {
  if (object) return object.replace(/\.[^/]*\//, ' ');
  if (kind === 'vip') return 'API or ingress VIP';
  return kind === 'allocation'
    ? `Allocation from pool ${pool}${purpose === pool ? '' : `, for ${purpose}`}`
    : `${inWords(kind)} network`;
}

export const RangeLink: FC<{ domain: string; cidr: string }> = ({ domain, cidr }) => (
  <a class="mono" href={domainLink(domain, { range: cidr })}>
    {cidr}
  </a>
);

/** `asked` is the range that was looked up. Where it meets only a block's room to grow, the row is about that room. */
export const ClaimTable: FC<{ claims: AddressClaim[]; asked: string }> = ({ claims, asked }) => (
  <Table
    rows={claims.map((claim) =>
      claim.room && !overlaps(toRange(claim.cidr), toRange(asked))
        ? { ...claim, cidr: claim.room, block: claim.cidr }
        : { ...claim, block: undefined },
    )}
    columns={{
      Range: (claim) => <RangeLink {...claim} />,
      Cluster: ({ cluster, unregistered }) =>
        unregistered ? (
          [cluster, <small class="below">not registered yet</small>]
        ) : (
          <a href={clusterLink(cluster)}>{cluster}</a>
        ),
      Use: ({ block, ...claim }) =>
        block
          ? [
              <span class="dot room">Room to grow</span>,
              <small class="below">
                Not in use, but kept free for {block} of pool {claim.pool}
              </small>,
            ]
          : [
              <span class={`dot ${claim.kind}`}>{describeClaim(claim)}</span>,
              claim.room && <small class="below">May grow to {claim.room}</small>,
            ],
      Domain: ({ domain }) => domain,
      Addresses: ({ cidr }) => formatAddresses(addressCount(toRange(cidr))),
    }}
    classes={{ Range: 'nowrap', Domain: 'narrow-hidden', Addresses: 'number narrow-hidden' }}
    rowHeader="Cluster"
    stacked
  />
);

async function findNextFree(c: UiContext, pool: string, size: string): Promise<{ answer?: Child; fault?: string }> {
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

/** The form that asks a pool for its next free block of a size. It is left out while there is no pool. */
export async function nextFreeForm(c: UiContext): Promise<{ card: Child; fault?: string }> {
  const { pool, size } = readQuery(c, { pool: dnsLabel, size: typedText });
  const pools = (await getPoolOutlines(c.env.hub, c.var.visitor.caller, {})).map(({ name }) => name).sort();
  const { answer, fault } = pool && size ? await findNextFree(c, pool, size) : {};
  const notice = answer && <p class="notice busy">{answer}</p>;
  const card = (pools.length > 0 || fault) && (
    <FilterForm card label="Next free block" button="Find" fault={fault} notice={notice}>
      <Select label="Pool" name="pool" value={pool} options={pools} required />
      <Input label="Next free block of size" name="size" value={size} example="/20" faulty={!!fault} required />
    </FilterForm>
  );
  return { card, fault };
}
