// Reads from an agent's report what the hub lists a cluster by, and the addresses that it compares with other
// clusters'.

import { canonical, cidrsOf, parseRanges } from '../addresses/cidr.ts';
import type { ClusterDocument, Observed } from '../cluster/document.ts';
import { listAt, objectAt, textAt } from '../json/value.ts';
import { clusterAddresses } from '../kinds/objects/addresses.ts';
import type { ClaimKind } from '../model/constants.ts';
import { platformOf } from '../platforms/traits.ts';
import { minorRelease } from '../releases/releases.ts';

export interface Vip {
  cidr: string;
  kind: 'vip';
  /** A load balancer outside the cluster has the address, so it can serve several clusters. */
  purpose?: 'user-managed';
}

/** Far more than a cluster has, and a bound on what a faulty agent can claim. */
const MAX_VIPS = 16;

/** The VIPs in a document or a report. Neither need have been checked. */
export function vipsOf(parts: unknown): Vip[] {
  const infrastructure = objectAt(parts, 'infrastructure');
  const vips = (infrastructure ? clusterAddresses({ infrastructure } as ClusterDocument) : [])
    .filter(({ use, first, last }) => use === 'vip' && first === last)
    .slice(0, MAX_VIPS);
  const purpose = vips[0]?.admitsLoadBalancer ? ({ purpose: 'user-managed' } as const) : {};
  return [...new Set(vips.flatMap(cidrsOf))].map((cidr) => ({ cidr, kind: 'vip', ...purpose }));
}

export interface ReportedFacts {
  release?: string;
  platform?: string;
  ranges: { cidr: string; kind: ClaimKind }[];
}

/** Far more than a cluster has, and a bound on what a faulty agent can claim. */
const MAX_RANGES = 100;

const listable = (text: string | undefined): string | undefined => text?.match(/^[\w.]{1,64}$/)?.[0];

function rangesOf(observed: Observed | undefined): ReportedFacts['ranges'] {
  const { network, operatorNetwork, appliedOperatorNetwork } = observed ?? {};
  const sections = [network?.status, appliedOperatorNetwork?.spec, operatorNetwork?.spec, network?.spec];
  const distinct = (kind: ClaimKind, texts: unknown[]): ReportedFacts['ranges'] =>
    [...new Set(parseRanges(texts.slice(0, MAX_RANGES)).map(canonical))].map((cidr) => ({ cidr, kind }));
  const entries = (key: string): unknown[] => sections.flatMap((section) => listAt(section, key) ?? []);
  const pods = entries('clusterNetwork').map((entry) => textAt(entry, 'cidr'));
  return [...distinct('pod', pods), ...distinct('service', entries('serviceNetwork')), ...vipsOf(observed)];
}

export function reportedFacts(observed: Observed | undefined): ReportedFacts {
  return { ...reportedListing(observed), ranges: rangesOf(observed) };
}

/** The reported release and platform. Unreported keys are absent, so that the result can be laid over a document's. */
export function reportedListing(observed: Observed | undefined): Omit<ReportedFacts, 'ranges'> {
  const release = listable(minorRelease(observed?.release ?? ''));
  const platform = listable(platformOf(observed?.infrastructure));
  return { ...(release && { release }), ...(platform && { platform }) };
}
