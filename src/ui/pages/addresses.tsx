import type { Child } from 'hono/jsx';
import { z } from 'zod';
import { claimCursor } from '../../contract/addresses.ts';
import type { Pool } from '../../contract/index.ts';
import { NEVER_ALLOCATED } from '../../domain/addresses/blocks.ts';
import {
  addressCount,
  asRange,
  canonical,
  contains,
  formatCidr,
  overlaps,
  toRange,
} from '../../domain/addresses/cidr.ts';
import { dnsSubdomain } from '../../domain/cluster/formats.ts';
import {
  type AddressQuery,
  getAddresses,
  getAreasOutsidePools,
  getDomains,
  getPoolOutlines,
} from '../../hub/addresses/claims.ts';
import { getPool } from '../../hub/addresses/pools.ts';
import { notFound } from '../../hub/core/error.ts';
import { countAddresses, plural } from '../format.ts';
import { respond } from '../layout.tsx';
import { ADDRESSES, domainLink } from '../links.ts';
import { ClaimTable, nextFreeForm, RangeLink } from '../map/claims.tsx';
import { AddressMap, loadStrips, MapKey, resized } from '../map/drawing.tsx';
import { Card, Empty, EmptyCard, Heading, Pager } from '../parts/blocks.tsx';
import { FilterForm, Input } from '../parts/forms.tsx';
import { PAGE_SIZE, queryRange, readName, readQuery, type UiContext } from '../request.ts';

const DOMAINS_PER_PAGE = 4;
/** Each map costs up to three queries. A domain's other pools and areas are links. */
const MAPS_PER_DOMAIN = { overview: 6, alone: 24 };
const LONGEST_TRAIL = 64;
const EXAMPLE = '10.128.4.7 or fd00::/48';
const NOT_AN_ADDRESS = `That is neither an address nor a range. Write it like ${EXAMPLE}`;

const trail = z
  .string()
  .transform((text) => text.split(','))
  .pipe(z.array(queryRange));

/** `via` holds the ranges that were zoomed through, so that zooming out can undo one click. */
function zoomLink(domain: string, range: string, via: string[]): string {
  return domainLink(domain, {
    range,
    via: via
      .filter((each) => each !== range)
      .slice(-LONGEST_TRAIL)
      .join(','),
  });
}

function describeUse({ status: { size, used, reserved, allocations, nextFree } }: Pool): string {
  const share = (count: bigint): string => {
    const hundredths = Number((count * 10_000n) / BigInt(size));
    return `${hundredths === 0 && count > 0n ? 'under 0.01' : hundredths / 100}%`;
  };
  const parts = [
    `${share(BigInt(used) - BigInt(reserved))} of ${countAddresses(size)} used`,
    reserved !== '0' && `${share(BigInt(reserved))} reserved`,
    plural(allocations, 'allocation'),
    nextFree ? `next free: ${nextFree}` : 'nothing free',
  ];
  return parts.filter(Boolean).join(' · ');
}

/** Warns if the range that is looked up does not start at the typed address, as with a mistyped prefix length. */
function readingOf(typed: string, cidr: string): Child {
  const { family, first, last } = toRange(cidr);
  const [from, to] = [first, last].map((address) => formatCidr(family, address, 0).split('/')[0]);
  return (
    first !== last &&
    asRange(typed.split('/')[0] ?? '')?.split('/')[0] !== from && (
      <p class="notice warn">
        That was read as the range <code>{cidr}</code>, from {from} to {to}.
      </p>
    )
  );
}

/** Returns null if the domain has nothing that the visitor may see. */
async function domainMaps(c: UiContext, domain: string, most: number): Promise<Child[] | null> {
  const [{ hub }, { caller }] = [c.env, c.var.visitor];
  const [pools, outside] = await Promise.all([
    getPoolOutlines(hub, caller, { domain }),
    getAreasOutsidePools(hub, caller, domain),
  ]);
  const areas = [...pools, ...outside.map((cidr) => ({ cidr, name: undefined }))];
  if (areas.length === 0) return null;
  const maps = areas.slice(0, most).map(async ({ name, cidr }) => {
    const [strips, pool] = await Promise.all([
      loadStrips(c, { domain, pools }, toRange(cidr)),
      name && getPool(hub, caller, name),
    ]);
    return (
      <figure class="area">
        <figcaption>
          <h3>{name ? `Pool ${name}` : 'Outside the pools'}</h3>
          <RangeLink domain={domain} cidr={cidr} />
          <span class="muted">{pool ? describeUse(pool) : countAddresses(addressCount(toRange(cidr)))}</span>
        </figcaption>
        <AddressMap zoom={(range) => zoomLink(domain, range, [cidr])} strips={strips} />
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

async function holders(c: UiContext, query: Omit<AddressQuery, 'limit'> & { cidr: string }): Promise<Child> {
  const { caller } = c.var.visitor;
  const { after } = readQuery(c, { after: claimCursor });
  const { items, next } = await getAddresses(c.env.hub, caller, { ...query, after, limit: PAGE_SIZE });
  if (items.length > 0)
    return [<ClaimTable claims={items} asked={query.cidr} />, <Pager next={next} parameter="after" />];
  return caller.scope.length > 0 ? (
    <Empty title="None of your clusters holds it">A cluster outside this token's selector may.</Empty>
  ) : (
    <Empty title="No cluster holds it">Only clusters with an addressing domain are tracked.</Empty>
  );
}

async function poolsAround(c: UiContext, cidr: string, domain?: string): Promise<Child> {
  const pools = await getPoolOutlines(c.env.hub, c.var.visitor.caller, { cidr, domain });
  return pools
    .filter((pool) => contains(toRange(pool.cidr), toRange(cidr)))
    .map((pool) => {
      const reserved = [...pool.reserved, ...NEVER_ALLOCATED].filter((text) => overlaps(toRange(text), toRange(cidr)));
      return (
        <p class="entry">
          Pool <a href={domainLink(pool.domain, { range: pool.cidr })}>{pool.name}</a> of the domain {pool.domain}{' '}
          covers <code>{pool.cidr}</code>
          {reserved.length > 0 && [', and reserves ', <code>{reserved.join(', ')}</code>]}.
        </p>
      );
    });
}

async function overview(c: UiContext): Promise<Child> {
  const { cursor } = readQuery(c, { cursor: dnsSubdomain });
  const { items, next } = await getDomains(c.env.hub, c.var.visitor.caller, { cursor, limit: DOMAINS_PER_PAGE });
  if (items.length === 0) {
    return (
      <EmptyCard title="No addressing domains yet" command="addressing: {domain: corp}">
        Clusters of one domain may not overlap. Put a cluster in one, and its ranges are drawn here:
      </EmptyCard>
    );
  }
  const cards = items.map(async (domain) => (
    <Card title={<a href={domainLink(domain)}>{domain}</a>} aside="Addressing domain">
      {await domainMaps(c, domain, MAPS_PER_DOMAIN.overview)}
    </Card>
  ));
  return [await Promise.all(cards), <Pager next={next} />, <MapKey />];
}

export async function addressesPage(c: UiContext): Promise<Response> {
  const { address } = readQuery(c, { address: z.string() });
  const cidr = address && asRange(address);
  const faulty = !!address && !cidr;
  const nextFree = address ? undefined : await nextFreeForm(c);
  return respond(
    c,
    { title: 'Addresses', section: 'Addresses', status: faulty || nextFree?.fault ? 400 : 200 },
    <>
      <Heading title="Addresses" parent={address ? ['All domains', ADDRESSES] : undefined} />
      <section class="card" aria-label="Look-up">
        <FilterForm
          button="Look up"
          fault={faulty && NOT_AN_ADDRESS}
          notice={address && cidr && readingOf(address, cidr)}
        >
          <Input label="Who holds this address?" name="address" value={address} example={EXAMPLE} faulty={faulty} />
        </FilterForm>
        {cidr && (await poolsAround(c, cidr))}
        {cidr && (await holders(c, { cidr }))}
      </section>
      {nextFree?.card}
      {!address && (await overview(c))}
    </>,
  );
}

async function zoomed(c: UiContext, domain: string, cidr: string): Promise<Child> {
  const view = toRange(cidr);
  const [{ hub }, { caller }, { via = [] }] = [c.env, c.var.visitor, readQuery(c, { via: trail })];
  const pools = await getPoolOutlines(hub, caller, { domain });
  if (pools.length === 0 && (await getAddresses(hub, caller, { domain, limit: 1 })).items.length === 0) return null;
  const [strips, table] = await Promise.all([loadStrips(c, { domain, pools }, view), holders(c, { domain, cidr })]);
  const wider = via.at(-1) ?? canonical(resized(view, Math.max(0, view.prefixLength - 2)));
  const zoomOut = wider !== cidr && <a href={zoomLink(domain, wider, via)}>Zoom out to {wider}</a>;
  return [
    <Card title={countAddresses(addressCount(view))} aside={zoomOut}>
      <div class="area">
        <AddressMap zoom={(range) => zoomLink(domain, range, [...via, cidr])} strips={strips} />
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
  const { range: cidr } = readQuery(c, { range: queryRange });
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
