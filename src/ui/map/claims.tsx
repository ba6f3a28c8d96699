import type { FC } from 'hono/jsx';
import { addressCount } from '../../domain/network/cidr.ts';
import type { AddressClaim } from '../../domain/resources.ts';
import { formatAddresses, inWords } from '../format.ts';
import { clusterLink, domainLink } from '../links.ts';
import { narrowHidden, Table } from '../parts/blocks.tsx';
import { toRange } from './geometry.ts';

export function holding({ kind, pool, purpose }: AddressClaim): string {
  return kind === 'allocation'
    ? `Allocation from pool ${pool}${purpose === pool ? '' : `, for ${purpose}`}`
    : `${inWords(kind)} network`;
}

export const ClaimTable: FC<{ claims: AddressClaim[] }> = ({ claims }) => (
  <Table columns={['Range', 'Cluster', 'Use', narrowHidden('Domain'), ['Addresses', 'number narrow-hidden']]} stacked>
    {claims.map((claim) => (
      <tr>
        <td class="nowrap">
          <a class="mono" href={domainLink(claim.domain, { range: claim.cidr })}>
            {claim.cidr}
          </a>
        </td>
        <th scope="row">
          <a href={clusterLink(claim.cluster)}>{claim.cluster}</a>
        </th>
        <td>
          <span class={`dot ${claim.kind}`}>{holding(claim)}</span>
        </td>
        <td class="narrow-hidden">{claim.domain}</td>
        <td class="number narrow-hidden">{formatAddresses(addressCount(toRange(claim.cidr)))}</td>
      </tr>
    ))}
  </Table>
);
