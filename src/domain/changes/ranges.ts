// Which addresses a cluster uses: the ranges that it claims in its addressing domain, those that a new block must keep
// clear of, and the blocks that it holds from pools.

import { blockFor, declaredBlocks, matching, type OwnedBlock, resized, roomLength } from '../addresses/blocks.ts';
import {
  ADDRESS_BITS,
  type Cidr,
  canonical,
  cidrsOf,
  contains,
  formatCidr,
  inAddressOrder,
  overlaps,
  parseRanges,
  parseSpans,
  toRange,
  without,
} from '../addresses/cidr.ts';
import type { KubeObject, Observed, RenderedDocument } from '../cluster/document.ts';
import { identityOf, objectsIn } from '../cluster/object-list.ts';
import { effectiveOf, renderedDocumentOf, type StoredCluster } from '../delivery/snapshot.ts';
import type { Finding, Findings } from '../findings/finding.ts';
import { fleetFinding } from '../findings/fleet-rules.ts';
import { fieldsOf, listAt, textsAt, valueAt } from '../json/value.ts';
import { addressesToAvoid, announcedRanges, clusterAddresses, objectAddresses } from '../kinds/objects/addresses.ts';
import { fateOf } from '../kinds/objects/cluster-objects.ts';
import { ANNOUNCED_KINDS, type ClaimKind } from '../model/constants.ts';
import type { Draft } from './draft.ts';
import { reportedFacts, type Vip, vipsOf } from './reported-facts.ts';
import { revisionAfter } from './revision.ts';

export interface ClaimedRange {
  domain: string;
  cidr: string;
  kind: ClaimKind;
  /** The field of the newest revision that states the range. Absent if the cluster only still uses it. */
  path?: string;
  /** The identity of the entry of `objects` that announces it. */
  object?: string | null;
  /** That entry has left the document, and the agent left its object in the cluster. */
  leftBehind?: boolean;
  /** For a VIP: `user-managed` where a load balancer outside the cluster has the address. */
  purpose?: string | null;
}

/** Whether it is a pod or service network, which no other cluster may overlap for any use. */
export const isInternal = (kind: ClaimKind): boolean => kind === 'pod' || kind === 'service';

const isAnnounced = ({ kind }: Pick<ClaimedRange, 'kind'>): boolean => ANNOUNCED_KINDS.some((each) => each === kind);

/**
 * Whether two clusters may have overlapping ranges of these kinds. Announced addresses often lie in a machine network,
 * and one load balancer can have the VIPs of several clusters.
 */
export function mayOverlap(a: ClaimKind, b: ClaimKind): boolean {
  if (a === 'vip' && b === 'vip') return true;
  return (a === 'machine' || b === 'machine') && !isInternal(a) && !isInternal(b);
}

const USES: Record<ClaimKind, string> = {
  pod: 'pod network',
  service: 'service network',
  machine: 'machine network',
  allocation: 'allocation',
  'load-balancer': 'load-balancer range',
  egress: 'egress address',
  'user-network': 'user-defined network',
  vip: 'VIP',
};

export function describeHolder(holder: Pick<ClaimedRange, 'kind' | 'cidr'> & { cluster: string }): string {
  return `the ${USES[holder.kind]} ${holder.cidr} of cluster ${holder.cluster}`;
}

/** `holder` describes the range that is in the way. */
export function overlapFinding({ domain, cidr, kind, path }: ClaimedRange, holder: string): Finding {
  const orShare = isAnnounced({ kind }) ? '. If both are meant to have it, list it in addressing.unclaimed' : '';
  const message = `${cidr} overlaps ${holder} in the addressing domain ${domain}. Pick a free range, or take one from a pool${orShare}`;
  return fleetFinding('fleet-overlap', path ?? 'addressing', message);
}

function statedVips(document: unknown): Vip[] {
  const unclaimed = parseSpans(textsAt(document, 'addressing', 'unclaimed'));
  return vipsOf(document).filter(({ cidr }) => !unclaimed.some((span) => overlaps(span, toRange(cidr))));
}

/** The ranges that a revision states. A cluster without an addressing domain claims none. */
export function claimedRanges(
  { document, rendered }: RenderedDocument,
  domain = document.addressing?.domain,
): ClaimedRange[] {
  if (!domain) return [];
  const part = document.network?.spec ? 'network' : 'operatorNetwork';
  const spec = rendered.operatorNetwork?.spec;
  const claim = (kind: ClaimKind, text: unknown, path: string): ClaimedRange[] =>
    parseRanges([text]).map((range) => ({ domain, cidr: canonical(range), kind, path }));
  return [
    ...(listAt(spec, 'clusterNetwork') ?? []).flatMap((entry, i) =>
      claim('pod', valueAt(entry, ['cidr']), `${part}.spec.clusterNetwork[${i}].cidr`),
    ),
    ...(listAt(spec, 'serviceNetwork') ?? []).flatMap((text, i) =>
      claim('service', text, `${part}.spec.serviceNetwork[${i}]`),
    ),
    ...(listAt(document, 'addressing', 'machineNetwork') ?? []).flatMap((text, i) =>
      claim('machine', text, `addressing.machineNetwork[${i}]`),
    ),
    ...announcedRanges(document).map(({ object, ...range }) => ({ ...range, domain, object: identityOf(object) })),
    ...statedVips(document).map((vip) => ({ ...vip, domain, path: 'infrastructure' })),
  ];
}

/** Keeps the ranges that lie neither within one of `covers` nor within another of the `ranges`. */
function uncovered<Range extends Pick<ClaimedRange, 'cidr'>>(
  ranges: readonly Range[],
  covers: readonly string[],
): Range[] {
  const all = [
    ...parseRanges(covers).map((span) => ({ span, range: undefined })),
    ...ranges.map((range) => ({ span: toRange(range.cidr), range })),
  ].sort((a, b) => inAddressOrder(a.span, b.span));
  let outer: Cidr | undefined;
  return all.flatMap(({ span, range }) => {
    if (outer && contains(outer, span)) return [];
    outer = span;
    return range ?? [];
  });
}

/** The identities of the objects that leave the document with this revision, and that the agent does not delete. */
export function objectsLeftBehind({ newest, observed }: StoredCluster, next: unknown): Set<string> {
  const [before, kept] = [effectiveOf(newest), new Set(objectsIn(next).map(identityOf))];
  const stays = (object: KubeObject): boolean => {
    const { exists, origin } = observed?.managedObjects?.[identityOf(object)] ?? {};
    return exists === true && (before.mode === 'observe' || !origin || fateOf(object, observed) !== 'deleted');
  };
  const staying = objectsIn(before).filter(stays).map(identityOf);
  return new Set(staying.filter((identity) => !kept.has(identity)));
}

/**
 * The ranges that the newest revision does not state, but that the cluster may still use: they are served, applied or
 * observed. The cluster also keeps what it has `claimed` so far, until a report shows what it really has. No report
 * shows an object that was left behind, so that object's ranges stay until the document lists it again.
 */
export function unstatedRanges(
  { row, newest, served, applied, observed }: StoredCluster,
  claimed: readonly Omit<ClaimedRange, 'domain'>[],
): ClaimedRange[] {
  const document = effectiveOf(newest);
  const domain = document.addressing?.domain;
  if (!domain) return [];
  const [stated = [], ofServed = [], ofApplied = []] = [newest, served, applied].map(
    (revision) => revision && claimedRanges(renderedDocumentOf(revision), domain),
  );
  // A machine network is never sent to the cluster, so it counts only while the document states it.
  const isSent = ({ kind }: Pick<ClaimedRange, 'kind'>): boolean => kind !== 'machine';
  const reported: typeof claimed = [...ofApplied, ...reportedFacts(observed).ranges];
  const hasCaughtUp = row.appliedRevision === served.revision || served.delivery.mode === 'observe';
  const showsNetwork = reported.some(({ kind }) => isInternal(kind));
  const isSettledByReport = ({ object }: Pick<ClaimedRange, 'object'>): boolean =>
    row.appliedRevision === null || (hasCaughtUp && (showsNetwork || Boolean(object)));
  const listed = new Set(objectsIn(document).map(identityOf));
  const leftBehind = claimed.filter(({ object, leftBehind }) => leftBehind && !listed.has(object ?? ''));
  const inUse = [
    ...leftBehind,
    ...ofServed,
    ...reported,
    ...claimed.filter((range) => !isSettledByReport(range)),
  ].filter(isSent);
  const covers = stated.filter(isSent).map(({ cidr }) => cidr);
  const unclaimed = textsAt(document, 'addressing', 'unclaimed');
  const isLeftBehind = new Set(leftBehind);
  const networks = inUse.filter((range) => !isAnnounced(range));
  const unstated = [...uncovered(networks, covers), ...uncovered(inUse.filter(isAnnounced), [...covers, ...unclaimed])];
  return unstated.map((range) => ({
    domain,
    cidr: range.cidr,
    kind: range.kind,
    object: range.object,
    purpose: range.purpose,
    leftBehind: isLeftBehind.has(range),
  }));
}

/**
 * The ranges that a document or a report names. Neither need have been checked. A machine network that is wider than
 * `pool` and holds it is left out, since such a pool is there to hand out its addresses.
 */
export function statedRanges(document: unknown, pool?: string): string[] {
  const ranges = ['network', 'operatorNetwork'].flatMap((part) => [
    ...(listAt(document, part, 'spec', 'clusterNetwork') ?? []).map((entry) => valueAt(entry, ['cidr'])),
    ...(listAt(document, part, 'spec', 'serviceNetwork') ?? []),
  ]);
  const machines = parseRanges(textsAt(document, 'addressing', 'machineNetwork')).filter(
    (network) => !pool || !contains(network, toRange(pool)) || contains(toRange(pool), network),
  );
  return [
    ...[...parseRanges(ranges), ...machines].map(canonical),
    ...[...announcedRanges(document), ...statedVips(document)].map(({ cidr }) => cidr),
  ];
}

/** What a block from `pool` for this cluster must keep clear of, whether or not it is claimed. */
export function rangesToAvoid(document: unknown, pool: string | undefined): string[] {
  return [...statedRanges(document, pool), ...addressesToAvoid(document)];
}

/** Gives each network's own address, and in IPv4 its broadcast address. A point-to-point link has neither. */
export function endsOf(networks: readonly string[]): string[] {
  return parseRanges(networks)
    .filter(({ first, last }) => last - first > 1n)
    .flatMap(({ family, first, last }) =>
      (family === 4 ? [first, last] : [first]).map((end) => formatCidr(family, end, ADDRESS_BITS[family])),
    );
}

/**
 * The single addresses that a block must avoid where it lies inside a network of the nodes: the network's ends, the
 * nodes' addresses and the VIPs. The networks are `ofDomain` and those that the document or the report shows. Only
 * networks wider than the block count, so a block for pods is not held to this.
 */
export function takenOnNodeNetworks(
  { document, observed }: { document: unknown; observed: Observed | undefined },
  ofDomain: readonly string[],
  prefixLength: number,
): string[] {
  const used = [...clusterAddresses(fieldsOf(document), observed), ...objectsIn(document).flatMap(objectAddresses)];
  const own = used.filter(({ use }) => use === 'machine' || use === 'subnet').flatMap(cidrsOf);
  const networks = parseRanges([...new Set([...ofDomain, ...own])]).filter((each) => each.prefixLength < prefixLength);
  const hosts = used.filter(({ use }) => use === 'node' || use === 'host' || use === 'vip');
  const inside = without(hosts, without(hosts, networks));
  return [...endsOf(networks.flatMap(cidrsOf)), ...inside.flatMap(cidrsOf)];
}

export interface ReservingPool {
  name: string;
  domain: string;
  reserved?: readonly string[];
}

/**
 * Checks a cluster's ranges against those that pools reserve for use outside the fleet. Pods and services must keep
 * clear of them, while nodes may sit in one. An overlap within a range that the cluster already `had` is only a
 * warning.
 */
export function checkReserved(
  ranges: readonly ClaimedRange[],
  had: readonly string[],
  pools: readonly ReservingPool[],
): Findings {
  const findings: Findings = { errors: [], warnings: [] };
  const earlier = parseRanges(had);
  for (const { domain, cidr, kind, path } of ranges) {
    if (!isInternal(kind) || !path) continue;
    const range = toRange(cidr);
    const met = pools
      .filter((pool) => pool.domain === domain)
      .flatMap(({ name, reserved = [] }) => parseRanges(reserved).map((other) => ({ name, other })))
      .filter(({ other }) => overlaps(range, other));
    const added = met.find(
      ({ other }) => !earlier.some((old) => contains(old, contains(range, other) ? other : range)),
    );
    const first = added ?? met[0];
    if (!first) continue;
    const advice = added ? 'Pick a free range, or take one from a pool' : 'This was already there.';
    const message = `${cidr} overlaps ${canonical(first.other)}, which pool ${first.name} reserves in the addressing domain ${domain}. ${advice}`;
    findings[added ? 'errors' : 'warnings'].push(fleetFinding('fleet-overlap', path, message));
  }
  return findings;
}

/**
 * Whether the new revision names the block or, once an agent has reported, anything that the cluster may still run
 * does.
 */
function mayUse(draft: Draft, block: OwnedBlock): boolean {
  const { stored } = draft.snapshot;
  const isLive = stored && stored.row.appliedRevision !== null;
  const revisions = [revisionAfter(draft), ...(isLive ? [stored.newest, stored.served, stored.applied] : [])];
  const documents = [stored?.observed, ...revisions.map((revision) => revision && effectiveOf(revision))];
  const [text, [address]] = [JSON.stringify(documents), block.room.split('/')];
  // An EgressIP has its block as a bare address.
  return text.includes(`${address}/`) || text.includes(`"${address}"`);
}

/** Whether a rollout has yet to move the cluster. The move may declare a block that is already held for it. */
function awaitsWave({ snapshot, members }: Draft): boolean {
  return [...snapshot.memberships, ...members.saved].some(({ state }) => state === 'pending');
}

/** A token with a selector may not free a block that was allocated ahead, so creating the cluster marks such blocks. */
function originAfter({ snapshot }: Draft, { origin }: OwnedBlock, isLimited: boolean): OwnedBlock['origin'] {
  if (snapshot.stored || origin === 'declared') return origin;
  return isLimited ? 'ahead' : null;
}

/**
 * The blocks that a cluster holds once its draft is committed, with a warning for each that outlives its declaration.
 * `isLimited` says that the caller's token has a selector.
 */
export function blocksAfter(draft: Draft, isLimited: boolean): { blocks: OwnedBlock[]; warnings: Finding[] } {
  const { snapshot } = draft;
  const [blocks, warnings]: [OwnedBlock[], Finding[]] = [[], []];
  if (draft.deletes)
    return { blocks: snapshot.allocations.filter(({ origin }) => isLimited && origin === 'ahead'), warnings };

  const declarations = declaredBlocks(effectiveOf(revisionAfter(draft)));
  for (const held of snapshot.allocations) {
    const declared = matching(declarations, held);
    const block = {
      ...(declared ? blockFor(declared, [held]) : held),
      origin: originAfter(draft, held, isLimited),
    } as OwnedBlock;
    if (block.origin !== 'declared' || awaitsWave(draft)) blocks.push(block);
    else if (declared) blocks.push({ ...block, room: resized(block.room, roomLength(declared)) });
    else if (mayUse(draft, block)) {
      blocks.push(block);
      const message = `${block.cidr} of pool ${block.pool} is no longer declared, but stays allocated while the cluster may use it. A later write or \`fleetconf pool release\` gives it back`;
      warnings.push(fleetFinding('allocation-kept', `allocations.${block.purpose}`, message));
    }
  }
  return { blocks, warnings };
}
