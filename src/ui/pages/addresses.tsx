import type { Child, FC } from 'hono/jsx';
import { z } from 'zod';
import { asRange, canonical } from '../../domain/fleet/addresses.ts';
import { addressCount, overlaps } from '../../domain/network/cidr.ts';
import { CLAIM_KINDS, type Pool } from '../../domain/resources.ts';
import { dnsLabel, dnsSubdomain } from '../../domain/schema/values.ts';
import { getAreasOutsidePools, getDomains, getPoolOutlines } from '../../hub/address-map.ts';
import { type AddressQuery, getAddresses } from '../../hub/addresses.ts';
import { notFound } from '../../hub/error.ts';
import { getPool } from '../../hub/pools.ts';
import type { UiContext } from '../context.ts';
import { formatAddresses, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { ADDRESSES, domainLink, withQuery } from '../links.ts';
import { ClaimTable } from '../map/claims.tsx';
import { AddressMap, MapKey } from '../map/drawing.tsx';
import { contains, resized, toRange } from '../map/geometry.ts';
import { loadStrips } from '../map/strips.ts';
import { Card, Empty, Fault, Heading, Input, Pager } from '../parts/blocks.tsx';
import { range, readName, readQuery } from '../query.ts';

const DOMAINS_PER_PAGE = 4;
/** Each map costs up to three queries. A domain's other pools and areas are links. */
const MAPS_PER_DOMAIN = { overview: 6, alone: 24 };
const CLAIMS_PER_PAGE = 50;

const claimCursor = z
  .string()
  .transform((text) => text.split('~'))
  .pipe(z.tuple([dnsSubdomain, range, dnsLabel, z.enum(CLAIM_KINDS)]))
  .transform(([domain, cidr, cluster, kind]) => ({ domain, cidr, cluster, kind }));

function describeUse({ status: { size, used, usedPercent, allocations } }: Pool): string {
  const share = usedPercent === 0 && used !== '0' ? 'under 0.01' : usedPercent;
  return `${share}% of ${formatAddresses(size)} addresses used · ${plural(allocations, 'allocation')}`;
}

/** Null where the domain has nothing that the visitor may see. */
async function domainMaps(c: UiContext, domain: string, most: number): Promise<Child[] | null> {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const [pools, outside] = await Promise.all([
    getPoolOutlines(hub, { domain }),
    getAreasOutsidePools(hub, caller, domain),
  ]);
  const areas = [...pools, ...outside.map((cidr) => ({ cidr, name: undefined }))];
  if (areas.length === 0) return null;
  const maps = areas.slice(0, most).map(async ({ name, cidr }) => {
    const [strips, pool] = await Promise.all([
      loadStrips(c, { domain, pools }, toRange(cidr)),
      name && getPool(hub, name),
    ]);
    return (
      <figure class="area">
        <figcaption>
          <h3>{name ? `Pool ${name}` : 'Outside the pools'}</h3>
          <a class="mono" href={domainLink(domain, { range: cidr })}>
            {cidr}
          </a>
          <span class="muted">
            {pool ? describeUse(pool) : `${formatAddresses(addressCount(toRange(cidr)))} addresses`}
          </span>
        </figcaption>
        <AddressMap domain={domain} strips={strips} />
      </figure>
    );
  });
  const others = areas.slice(most).map(({ name, cidr }) => (
    <a class="chip" href={domainLink(domain, { range: cidr })}>
      {name} {cidr}
    </a>
  ));
  return [...(await Promise.all(maps)), others.length > 0 && <p class="entry chips">Also: {others}</p>];
}

async function holders(
  c: UiContext,
  query: Omit<AddressQuery, 'limit'>,
  link: (after?: string) => string,
): Promise<Child> {
  const { caller } = c.var.visitor;
  const { after } = readQuery(c, { after: claimCursor });
  const { items, next } = await getAddresses(c.env.hub, caller, { ...query, after, limit: CLAIMS_PER_PAGE });
  if (items.length > 0) return [<ClaimTable claims={items} />, <Pager paged={!!after} next={next} link={link} />];
  return caller.scope.length > 0 ? (
    <Empty title="None of your clusters holds it">A cluster outside this token's selector may.</Empty>
  ) : (
    <Empty title="No cluster holds it">Only clusters with an addressing domain are tracked.</Empty>
  );
}

async function poolsAround(c: UiContext, cidr: string, domain?: string): Promise<Child> {
  const pools = await getPoolOutlines(c.env.hub, { cidr, domain });
  return pools
    .filter((pool) => contains(toRange(pool.cidr), toRange(cidr)))
    .map((pool) => {
      const reserved = pool.reserved.filter((text) => overlaps(toRange(text), toRange(cidr)));
      return (
        <p class="entry">
          Pool <a href={domainLink(pool.domain, { range: pool.cidr })}>{pool.name}</a> of the domain {pool.domain}{' '}
          covers <code>{pool.cidr}</code>
          {reserved.length > 0 && [', and reserves ', <code>{reserved.join(', ')}</code>]}.
        </p>
      );
    });
}

const Lookup: FC<{ address?: string; faulty: boolean }> = ({ address, faulty }) => (
  <form class="filters" action={ADDRESSES}>
    <Input
      label="Who holds this address?"
      name="address"
      value={address}
      example="10.128.4.7 or fd00::/48"
      faulty={faulty}
    />
    <button type="submit">Look up</button>
    {faulty && <Fault>That is neither an address nor a range. Write it like 10.128.4.7 or fd00::/48.</Fault>}
  </form>
);

async function overview(c: UiContext): Promise<Child> {
  const { cursor } = readQuery(c, { cursor: dnsSubdomain });
  const { items, next } = await getDomains(c.env.hub, c.var.visitor.caller, { cursor, limit: DOMAINS_PER_PAGE });
  if (items.length === 0) {
    return (
      <div class="card">
        <Empty title="No addressing domains yet" command="addressing: {domain: corp}">
          Clusters of one domain may not overlap. Put a cluster in one, and its ranges are drawn here:
        </Empty>
      </div>
    );
  }
  const cards = items.map(async (domain) => (
    <Card title={<a href={domainLink(domain)}>{domain}</a>} aside="Addressing domain">
      {await domainMaps(c, domain, MAPS_PER_DOMAIN.overview)}
    </Card>
  ));
  const pager = <Pager paged={!!cursor} next={next} link={(at) => withQuery(ADDRESSES, { cursor: at })} />;
  return [await Promise.all(cards), pager, <MapKey />];
}

export async function addressesPage(c: UiContext): Promise<Response> {
  const { address } = readQuery(c, { address: z.string() });
  const cidr = address && asRange(address);
  const faulty = !!address && !cidr;
  return respond(
    c,
    { title: 'Addresses', section: 'Addresses', status: faulty ? 400 : 200 },
    <>
      <Heading title="Addresses" parent={address ? ['All domains', ADDRESSES] : undefined} />
      <section class="card" aria-label="Look-up">
        <Lookup address={address} faulty={faulty} />
        {cidr && (await poolsAround(c, cidr))}
        {cidr && (await holders(c, { cidr }, (after) => withQuery(ADDRESSES, { address, after })))}
      </section>
      {!address && (await overview(c))}
    </>,
  );
}

async function zoomed(c: UiContext, domain: string, cidr: string): Promise<Child> {
  const view = toRange(cidr);
  const [strips, table] = await Promise.all([
    getPoolOutlines(c.env.hub, { domain }).then((pools) => loadStrips(c, { domain, pools }, view)),
    holders(c, { domain, cidr }, (after) => domainLink(domain, { range: cidr, after })),
  ]);
  const wider = canonical(resized(view, Math.max(0, view.prefixLength - 2)));
  const zoomOut = view.prefixLength > 0 && <a href={domainLink(domain, { range: wider })}>Zoom out to {wider}</a>;
  return [
    <Card title={`${formatAddresses(addressCount(view))} addresses`} aside={zoomOut}>
      <div class="area">
        <AddressMap domain={domain} strips={strips} />
      </div>
    </Card>,
    <Card title="Who holds them">
      {await poolsAround(c, cidr, domain)}
      {table}
    </Card>,
  ];
}

export async function domainPage(c: UiContext): Promise<Response> {
  const domain = readName(c, 'domain');
  const { range: cidr } = readQuery(c, { range });
  const content = await (cidr ? zoomed(c, domain, cidr) : domainMaps(c, domain, MAPS_PER_DOMAIN.alone));
  if (!content) throw notFound('addressing domain', domain);
  return respond(
    c,
    { title: cidr ? `${cidr} in ${domain}` : domain, section: 'Addresses' },
    <>
      <Heading title={cidr ?? domain} parent={cidr ? [domain, domainLink(domain)] : ['Addresses', ADDRESSES]} />
      {cidr ? content : <Card title="Pools and ranges">{content}</Card>}
      <MapKey />
    </>,
  );
}
