// Allocates the blocks that clusters' documents declare under `allocations`, and releases those that they no longer
// declare. A *block* is a cluster's part of a pool. Its *room* is the larger range that is kept free for it to grow
// into.

import type { Allocation, Finding } from '../../contract/index.ts';
import {
  asAllocation,
  type BlockDeclaration,
  matching,
  type OwnedBlock,
  resized,
  roomLength,
} from '../../domain/addresses/blocks.ts';
import { canonical, contains, parseRanges, toRange } from '../../domain/addresses/cidr.ts';
import {
  blocksAfter,
  checkReserved,
  claimedRanges,
  rangesToAvoid,
  statedRanges,
  takenOnNodeNetworks,
} from '../../domain/changes/ranges.ts';
import { revisionAfter } from '../../domain/changes/revision.ts';
import type { Labels } from '../../domain/cluster/document.ts';
import { type ClusterSnapshot, effectiveOf, renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { hideInMessages, secretsIn } from '../../domain/evaluation/secret-values.ts';
import { fleetFinding } from '../../domain/findings/fleet-rules.ts';
import { sameJson, textAt, textsAt } from '../../domain/json/value.ts';
import type { Author } from '../../domain/model/provenance.ts';
import { insertAudit, type NewAuditRow } from '../../store/audit.ts';
import { deleteBlock, findBlocks, lockDomains, updateBlocks } from '../../store/claims.ts';
import { findPoolsBy } from '../../store/pools.ts';
import type { Db } from '../../store/store.ts';
import type { Caller } from '../access/caller.ts';
import { auditEvent } from '../audit/audit.ts';
import { HubError } from '../core/error.ts';
import { PoolSearch } from './pool-search.ts';
import { type BatchOutcome, type ClusterWrite, type PlannedCluster, refuse } from './request.ts';
import { groupByCluster } from './snapshots.ts';

/** The blocks that a reviewed plan showed, by cluster. They are taken in place of the next free ones. */
export type ReviewedBlocks = ReadonlyMap<string, readonly Allocation[]>;

const domainOf = (document: unknown): string[] => [textAt(document, 'addressing', 'domain') ?? []].flat();
const domainAfter = (draft: PlannedCluster): string[] => domainOf(effectiveOf(revisionAfter(draft)));

export function blockEvent(
  author: Author,
  action: 'allocate' | 'release',
  block: Allocation,
  labels?: Labels,
): NewAuditRow {
  return auditEvent(author, `pool.${action}`, block.pool, { labels, detail: asAllocation(block) });
}

/** Starts a search in each pool. It locks their domains and the `more` domains in one call, which avoids a deadlock. */
async function openPools(tx: Db, names: string[], more: string[] = []): Promise<Map<string, PoolSearch>> {
  const domains = (await findPoolsBy(tx, 'name', names)).map(({ domain }) => domain);
  await lockDomains(tx, [...domains, ...more]);
  // A pool may have changed during the wait for its domain.
  const pools = (await findPoolsBy(tx, 'name', names)).filter(({ domain }) => domains.includes(domain));
  return new Map(pools.map((pool) => [pool.name, new PoolSearch(tx, pool)]));
}

/** Takes or widens the block for one declaration. Where it cannot, it returns the reason as text. */
async function takeBlock(
  search: PoolSearch | undefined,
  { name: cluster, allocations }: ClusterSnapshot,
  declared: BlockDeclaration,
  { avoid, hosts, reviewed }: { avoid: string[]; hosts: string[]; reviewed: Allocation | undefined },
): Promise<OwnedBlock | string> {
  const { pool, purpose, prefixLength } = declared;
  if (!search) return `There is no pool ${pool}. Create it, or name another`;
  const length = roomLength(declared);
  const misfit = search.misfit(length) ?? search.misfit(prefixLength);
  if (misfit) return misfit;

  const held = matching(allocations, declared);
  if (held) {
    const room = resized(held.room, length);
    if (!room.startsWith(`${held.room.split('/')[0]}/`) || !(await search.isFree(room, held, hosts))) {
      return `${held.cidr} cannot grow to a /${length}, since it is not the start of a free one. Declare a second block under another purpose`;
    }
    search.widen({ ...held, room });
    return { ...held, room };
  }
  const room = reviewed ? resized(reviewed.cidr, length) : await search.find(length, [...avoid, ...hosts]);
  if (!room) return search.exhausted(length);
  if (reviewed && !(await search.isFree(room))) {
    const detail = `${reviewed.cidr}, which the plan showed for ${cluster}, is no longer free. Plan again`;
    throw new HubError('conflict', detail);
  }
  const block: OwnedBlock = { pool, cluster, purpose, cidr: resized(room, prefixLength), room, origin: 'declared' };
  search.add(block);
  return block;
}

interface UnclaimedRanges {
  stated: string[];
  /** The machine networks that the pool lies in, including the stored ones. */
  networks: string[];
}

/** What the batch's documents use in the pool's domain. The search cannot see that, since it is not claimed yet. */
async function unclaimedRanges(search: PoolSearch, documents: readonly unknown[]): Promise<UnclaimedRanges> {
  const { domain, cidr } = search.pool;
  const ofDomain = documents.filter((document) => domainOf(document).includes(domain));
  const machines = new Set(ofDomain.flatMap((document) => textsAt(document, 'addressing', 'machineNetwork')));
  const aroundPool = parseRanges([...machines]).filter((network) => contains(network, toRange(cidr)));
  return {
    stated: ofDomain.flatMap((document) => statedRanges(document, cidr)),
    networks: [...(await search.machineNetworks()), ...aroundPool.map(canonical)],
  };
}

/**
 * Takes blocks for the clusters that were refused only because they lack them, and adds the blocks to their snapshots.
 * It returns the writes that can now be planned again. If one fails after all, `settleBlocks` gives its blocks back.
 */
export async function takeDeclaredBlocks(
  tx: Db,
  writes: readonly ClusterWrite[],
  { planned, refused }: BatchOutcome,
  reviewed?: ReviewedBlocks,
): Promise<ClusterWrite[]> {
  const wanting = writes.flatMap((write) => {
    const wanted = refused.get(write.snapshot.name)?.wanted;
    return wanted ? { write, ...wanted } : [];
  });
  if (wanting.length === 0) return [];
  const documents = [
    ...wanting.map(({ document }) => document),
    ...[...planned.values()].map((draft) => effectiveOf(revisionAfter(draft))),
  ];
  const poolNames = wanting.flatMap(({ declarations }) => declarations.map(({ pool }) => pool));
  const searches = await openPools(tx, poolNames, documents.flatMap(domainOf));
  const unclaimed = new Map<string, UnclaimedRanges>();
  for (const [name, search] of searches) unclaimed.set(name, await unclaimedRanges(search, documents));

  const supplied: ClusterWrite[] = [];
  for (const { write, declarations, document } of wanting) {
    const { snapshot } = write;
    const errors: Finding[] = [];
    for (const declared of declarations) {
      const search = searches.get(declared.pool);
      const { stated = [], networks = [] } = unclaimed.get(declared.pool) ?? {};
      const block = await takeBlock(search, snapshot, declared, {
        avoid: [...rangesToAvoid(document, search?.pool.cidr), ...stated],
        hosts: takenOnNodeNetworks({ document, observed: snapshot.stored?.observed }, networks, roomLength(declared)),
        reviewed: matching(reviewed?.get(snapshot.name) ?? [], declared),
      });
      if (typeof block === 'string')
        errors.push(fleetFinding('allocation-unavailable', `allocations.${declared.purpose}`, block));
      else snapshot.allocations = [...snapshot.allocations.filter((each) => !matching([each], block)), block];
    }
    if (errors.length > 0)
      refused.set(snapshot.name, { errors: hideInMessages(errors, secretsIn(document)), warnings: [] });
    else supplied.push(write);
  }
  for (const search of searches.values()) await search.save();
  return supplied;
}

/** Allocates now the blocks of later waves, so that each cluster gets the block that the plan showed. */
export async function allocateForLaterWaves(tx: Db, caller: Caller, blocks: readonly OwnedBlock[]): Promise<void> {
  const poolNames = blocks.map(({ pool }) => pool);
  const clusterNames = blocks.map(({ cluster }) => cluster);
  const searches = await openPools(tx, poolNames);
  const held = groupByCluster(await findBlocks(tx, clusterNames));
  const events: NewAuditRow[] = [];
  for (const block of blocks) {
    const search = searches.get(block.pool);
    if (matching(held.get(block.cluster) ?? [], block) || !(await search?.isFree(block.room))) continue;
    search?.add(block);
    events.push(blockEvent(caller, 'allocate', block));
  }
  for (const search of searches.values()) await search.save();
  await insertAudit(tx, events);
}

function addWarnings(draft: PlannedCluster, warnings: readonly Finding[]): void {
  const unseen = warnings.filter(({ key }) => !draft.warnings.some((known) => known.key === key));
  if (unseen.length === 0) return;
  draft.warnings = [...draft.warnings, ...unseen];
  if (draft.next) draft.next.revision.warnings = draft.warnings;
}

/** Refuses the planned clusters that newly overlap a range which a pool of their domain reserves. */
export async function refuseReserved(tx: Db, outcome: BatchOutcome): Promise<void> {
  const drafts = [...outcome.planned.values()].filter((draft) => !draft.deletes && domainAfter(draft).length > 0);
  if (drafts.length === 0) return;
  const pools = await findPoolsBy(tx, 'domain', drafts.flatMap(domainAfter));
  for (const draft of drafts) {
    const { name, stored } = draft.snapshot;
    const had = stored ? [effectiveOf(stored.newest), stored.observed].flatMap((each) => statedRanges(each)) : [];
    const { errors, warnings } = checkReserved(claimedRanges(renderedDocumentOf(revisionAfter(draft))), had, pools);
    addWarnings(draft, warnings);
    if (errors.length > 0) refuse(outcome, name, errors);
  }
}

/**
 * Leaves each cluster with the blocks that its draft calls for, and audits the difference. A cluster that is not among
 * the `drafts` goes back to the blocks that it had. This only keeps, resizes or releases blocks, and takes no new one.
 */
export async function settleBlocks(
  tx: Db,
  writes: readonly ClusterWrite[],
  drafts: readonly PlannedCluster[],
): Promise<void> {
  const changed: OwnedBlock[] = [];
  const events: NewAuditRow[] = [];
  for (const { request, snapshot, blocksBefore: before } of writes) {
    if (snapshot.allocations.length === 0) continue;
    const draft = drafts.find((each) => each.snapshot === snapshot);
    const { blocks, warnings } = draft
      ? blocksAfter(draft, Boolean(request.caller?.scope.length))
      : { blocks: before, warnings: [] };
    for (const held of snapshot.allocations) {
      const block = matching(blocks, held);
      if (!block) await deleteBlock(tx, held);
      else if (!sameJson(block, held)) changed.push(block);
    }
    if (!draft || draft.deletes) continue;
    addWarnings(draft, warnings);
    draft.blocks = blocks.filter((block) => !matching(before, block));
    const labels = draft.next?.cluster.labels ?? snapshot.stored?.row.labels;
    const allocated = blocks.filter((block) => matching(before, block)?.cidr !== block.cidr);
    const freed = before.filter((block) => !matching(blocks, block));
    for (const block of allocated) events.push(blockEvent(draft.author, 'allocate', block, labels));
    for (const block of freed) events.push(blockEvent(draft.author, 'release', block, labels));
  }
  await updateBlocks(tx, changed);
  await insertAudit(tx, events);
}
