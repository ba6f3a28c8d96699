import type { FC } from 'hono/jsx';
import type { AddressClaim } from '../../contract/index.ts';
import { addressCount, overlaps, toRange } from '../../domain/addresses/cidr.ts';
import { formatAddresses, inWords } from '../format.ts';
import { clusterLink, domainLink } from '../links.ts';
import { Table } from '../parts/blocks.tsx';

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
