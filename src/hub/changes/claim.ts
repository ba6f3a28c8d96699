// Stores the address ranges that clusters use as *claims*. Postgres refuses a claim that overlaps another cluster's in
// the same addressing domain, and this file turns that into findings.

import type { Finding } from '../../contract/index.ts';
import type { Draft } from '../../domain/changes/draft.ts';
import {
  type ClaimedRange,
  claimedRanges,
  describeHolder,
  objectsLeftBehind,
  overlapFinding,
  unstatedRanges,
} from '../../domain/changes/ranges.ts';
import type { NextRevision } from '../../domain/changes/revision.ts';
import { effectiveOf, renderedDocumentOf } from '../../domain/delivery/snapshot.ts';
import { sameJson } from '../../domain/json/value.ts';
import {
  type ClaimOverlap,
  deleteClaims,
  findRanges,
  lockDomains,
  replaceRanges,
  sharedWith,
} from '../../store/claims.ts';
import { withSavepoint } from '../../store/statements.ts';
import type { Db } from '../../store/store.ts';
import type { ClaimRow } from '../../store/tables/addresses.ts';
import { type Caller, canReach } from '../access/caller.ts';
import { groupByCluster } from './snapshots.ts';

const MAX_FINDINGS = 50;

function changesRanges({ snapshot: { stored }, next }: Draft): boolean {
  const [before, after] = [stored?.newest, next?.revision].map((revision) => {
    const rendered = revision && renderedDocumentOf(revision);
    const { domain, unclaimed } = rendered?.document.addressing ?? {};
    return rendered && domain && [domain, unclaimed, claimedRanges(rendered)];
  });
  return next !== undefined && !sameJson(before, after);
}

/** The ranges that the new revision states, and the former ones that the cluster may still be using. */
function rangesAfter({ snapshot: { stored }, next }: Draft, claimed: readonly ClaimRow[]): ClaimedRange[] {
  const { revision: newest, cluster } = next as NextRevision;
  const stated = claimedRanges(renderedDocumentOf(newest));
  if (!stored) return stated;
  const served = cluster.servedRevision === newest.revision ? newest : stored.served;
  const left = objectsLeftBehind(stored, effectiveOf(newest));
  const owned = claimed.map((claim) => (left.has(claim.object ?? '') ? { ...claim, leftBehind: true } : claim));
  return [...stated, ...unstatedRanges({ ...stored, newest, served }, owned)];
}

export function claimRows(cluster: string, ranges: readonly ClaimedRange[]): ClaimRow[] {
  return ranges.map(({ domain, cidr, kind, path, object = null, purpose = null, leftBehind = false }) => ({
    domain,
    cidr,
    cluster,
    kind,
    sharedWith: path && kind !== 'vip' ? sharedWith(cluster, kind) : null,
    pool: null,
    purpose,
    object,
    leftBehind,
  }));
}

/** Whether an overlap refuses the write, given the ranges that the cluster wants and the claims that it had. */
function isRefused(
  { domain, cidr, kind, holder }: ClaimOverlap,
  wanted: ClaimedRange[] = [],
  had: ClaimRow[] = [],
): boolean {
  const isSame = (range: ClaimedRange | ClaimRow): boolean => range.domain === domain && range.cidr === cidr;
  const isSameVip = (range: ClaimedRange | ClaimRow): boolean => range.kind === 'vip' && isSame(range);
  // A VIP is refused only when a document newly states it, since a running cluster can hardly change its VIP.
  if (kind === 'vip') return Boolean(wanted.find(isSameVip)?.path) && !had.some(isSameVip);
  // Another cluster may since have been observed in a range that this one has long stated. That is only flagged.
  return holder.isStated || !had.some((claim) => claim.sharedWith && isSame(claim));
}

function findingsOf(overlaps: ClaimOverlap[], ranges: ClaimedRange[], caller: Caller | undefined): Finding[] {
  const findings = overlaps.slice(0, MAX_FINDINGS).map(({ domain, cidr, kind, holder }) => {
    const range = ranges.find((each) => each.cidr === cidr && each.kind === kind) ?? { domain, cidr, kind };
    // Without a caller the finding becomes a rollout's message, which a token with a selector may read.
    const isVisible = caller && canReach(caller, holder.labels);
    const other = isVisible ? describeHolder(holder) : "a range of a cluster outside this token's selector";
    return overlapFinding(range, other);
  });
  // One field of an object can stand for many CIDRs, which would each repeat the finding.
  return findings.filter(
    ({ path }, i) => !path.startsWith('objects') || findings.findIndex((each) => each.path === path) === i,
  );
}

/** Claims the drafts' ranges. It returns the errors of each cluster that was refused because a range is taken. */
export async function claimRanges(
  tx: Db,
  drafts: readonly Draft[],
  callers: Map<string, Caller | undefined>,
): Promise<Map<string, Finding[]>> {
  const deleted = drafts.filter(({ deletes }) => deletes).map(({ snapshot }) => snapshot.name);
  if (deleted.length > 0) await deleteClaims(tx, deleted);
  const refusals = new Map<string, Finding[]>();
  const changed = drafts.filter(changesRanges);
  if (changed.length === 0) return refusals;
  const existing = changed.flatMap(({ snapshot }) => (snapshot.stored ? snapshot.name : []));
  const claimed = groupByCluster(await findRanges(tx, existing));
  const wanted = new Map(
    changed.map((draft) => [draft.snapshot.name, rangesAfter(draft, claimed.get(draft.snapshot.name) ?? [])]),
  );
  const rows = (): ClaimRow[] => [...wanted].flatMap(([cluster, ranges]) => claimRows(cluster, ranges));
  const domains = rows().map(({ domain }) => domain);
  await lockDomains(tx, domains);
  const tryToClaim = async (): Promise<ClaimOverlap[]> => {
    const overlaps = await replaceRanges(tx, [...wanted.keys()], rows());
    return overlaps.filter((each) => isRefused(each, wanted.get(each.cluster), claimed.get(each.cluster)));
  };

  // Each round tries all the remaining clusters, and on an overlap rolls back and refuses at least one of them.
  while (wanted.size > 0) {
    const overlaps = await withSavepoint(tx, tryToClaim, (found) => found.length === 0);
    if (overlaps.length === 0) break;
    // A cluster whose only obstacle is itself refused may succeed in the next round, so it is not refused yet.
    // Where the clusters all block each other, the last one is refused to break the tie.
    const blocked = groupByCluster(overlaps);
    const final = overlaps.filter(({ holder }) => !blocked.has(holder.cluster));
    for (const [cluster, lost] of groupByCluster(final.length > 0 ? final : overlaps.slice(-1))) {
      refusals.set(cluster, findingsOf(lost, wanted.get(cluster) ?? [], callers.get(cluster)));
      wanted.delete(cluster);
    }
  }
  return refusals;
}
