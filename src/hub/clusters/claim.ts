import type { Labels } from '../../domain/document.ts';
import type { Finding } from '../../domain/finding.ts';
import { type ClaimedRange, claimedRanges } from '../../domain/fleet/addresses.ts';
import { fleetFinding } from '../../domain/fleet/rules.ts';
import { sameJson } from '../../domain/json.ts';
import { tentatively } from '../../store/bulk.ts';
import { lockDomains, type Overlap, replaceRanges } from '../../store/claims.ts';
import type { Db } from '../../store/store.ts';
import type { ClaimRow } from '../../store/tables.ts';
import type { Draft } from './draft.ts';
import { groupByCluster, renditionOf } from './subject.ts';

const MAX_FINDINGS = 50;

export function sharedWith(cluster: string, kindOrPurpose: string): string {
  return kindOrPurpose === 'machine' ? '*' : cluster;
}

function changedRanges({ subject, next }: Draft): [string, ClaimedRange[]][] {
  if (!next) return [];
  const ranges = claimedRanges(renditionOf(next.revision));
  const before = subject.stored ? claimedRanges(renditionOf(subject.stored.newest)) : [];
  return sameJson(before, ranges) ? [] : [[subject.name, ranges]];
}

function claimRows(wanted: Map<string, ClaimedRange[]>): ClaimRow[] {
  return [...wanted].flatMap(([cluster, ranges]) =>
    ranges.map(({ domain, cidr, kind }) => ({
      domain,
      cidr,
      cluster,
      kind,
      sharedWith: sharedWith(cluster, kind),
      pool: null,
      purpose: null,
    })),
  );
}

function overlapFinding({ cidr, holder }: Overlap, ranges: ClaimedRange[], mayName: boolean): Finding {
  const range = ranges.find((each) => each.cidr === cidr) ?? ranges[0];
  const held = holder.kind === 'allocation' ? 'allocation' : `${holder.kind} network`;
  const other = mayName
    ? `the ${held} ${holder.cidr} of cluster ${holder.cluster}`
    : "a range of a cluster outside this token's selector";
  const message = `${cidr} overlaps ${other} in the addressing domain ${range?.domain}. Pick a free range, or take one from a pool`;
  return fleetFinding('fleet-overlap', range?.path ?? 'addressing', message);
}

/** Stores the drafts' ranges, and returns the findings of each cluster whose ranges are taken. */
export async function claimRanges(
  tx: Db,
  drafts: readonly Draft[],
  mayName: (asking: string, holderLabels: Labels | null) => boolean,
): Promise<Map<string, Finding[]>> {
  const refusals = new Map<string, Finding[]>();
  const wanted = new Map(drafts.flatMap(changedRanges));
  if (wanted.size === 0) return refusals;
  await lockDomains(
    tx,
    claimRows(wanted).map(({ domain }) => domain),
  );

  while (wanted.size > 0) {
    const overlaps = await tentatively(
      tx,
      () => replaceRanges(tx, [...wanted.keys()], claimRows(wanted)),
      (found) => found.length === 0,
    );
    if (overlaps.length === 0) break;
    // A cluster that only another loser is in the way of gets a second try, unless that would leave no loser.
    const blocked = groupByCluster(overlaps);
    const final = overlaps.filter(({ holder }) => !blocked.has(holder.cluster));
    for (const [cluster, lost] of groupByCluster(final.length > 0 ? final : overlaps.slice(-1))) {
      const findings = lost
        .slice(0, MAX_FINDINGS)
        .map((overlap) => overlapFinding(overlap, wanted.get(cluster) ?? [], mayName(cluster, overlap.holder.labels)));
      refusals.set(cluster, findings);
      wanted.delete(cluster);
    }
  }
  return refusals;
}
