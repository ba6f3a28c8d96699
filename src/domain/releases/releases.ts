// What differs between OpenShift releases. A *feature* is a feature gate, or our own name for a difference that no gate
// guards. A *target* is the release, feature set and gates that a document is checked against. Other code asks
// `hasFeature(target, name)`, and never compares release numbers.

import type { FeatureSet, ReleaseAndGates } from '../cluster/document.ts';
import { FEATURE_SETS } from '../cluster/refs.ts';
import { share } from '../json/shared.ts';
import { isObject, ownValue } from '../json/value.ts';

interface Row {
  release: string;
  /** Gates that arrive here, on in TechPreviewNoUpgrade only. */
  previews?: readonly string[];
  /** Gates that are on by default from here. */
  promotes?: readonly string[];
  /** Gates that leave here, and take their fields with them. */
  withdraws?: readonly string[];
  /** Our own names for differences that no gate guards. */
  changes?: readonly string[];
}

/** What each release brought. */
const TABLE = [
  { release: '4.16', previews: ['GCPClusterHostedDNSInstall', 'GCPLabelsTags', 'VSphereMultiVCenters'] },
  {
    release: '4.17',
    previews: ['AdditionalRoutingCapabilities', 'RouteAdvertisements'],
    promotes: ['GCPLabelsTags'],
    changes: [
      'namedAdditionalNetworks',
      'moreIbmServices',
      'fixedVCenterCount',
      'sdnRemoved',
      'widerMasqueradeSubnet',
      'nodeDisruptionPolicies',
    ],
  },
  {
    release: '4.18',
    previews: ['AWSClusterHostedDNSInstall', 'NutanixMultiSubnets', 'VSphereMultiNetworks'],
    promotes: ['VSphereMultiVCenters'],
    changes: [
      'spacesInAwsTags',
      'unkeyedNutanixSubnets',
      'listedPowerVsServices',
      'severalMachineSubnets',
      'crioPoliciesReload',
    ],
  },
  {
    release: '4.19',
    previews: [
      'DyanmicServiceEndpointIBMCloud',
      'GCPCustomAPIEndpointsInstall',
      'HighlyAvailableArbiter',
      'VSphereHostVMGroupZonal',
    ],
    promotes: ['AdditionalRoutingCapabilities', 'RouteAdvertisements'],
    changes: ['vSphereAffinities', 'boundedIbmUrls', 'ignition35'],
  },
  {
    release: '4.20',
    previews: ['AWSServiceLBNetworkSecurityGroup', 'AzureClusterHostedDNSInstall', 'DualReplica'],
    promotes: ['HighlyAvailableArbiter', 'VSphereMultiNetworks'],
    changes: ['revisedGcpServices', 'kubeVirtConversion'],
  },
  {
    release: '4.21',
    previews: ['AWSDualStackInstall', 'AzureDualStackInstall', 'GCPDualStackInstall', 'OnPremDNSRecords'],
    promotes: ['GCPClusterHostedDNSInstall'],
    withdraws: ['GCPCustomAPIEndpointsInstall'],
    // Kubernetes 1.34 stops writing service addresses to its old bitmap.
    changes: ['unboundedServiceRanges'],
  },
  {
    release: '4.22',
    previews: ['NoOverlayMode'],
    promotes: [
      'AWSServiceLBNetworkSecurityGroup',
      'AzureClusterHostedDNSInstall',
      'DualReplica',
      'VSphereHostVMGroupZonal',
    ],
    changes: ['sdnIsThirdParty', 'kubeVirtConversionEnded', 'okdFeatureSet'],
  },
  {
    release: '4.23',
    previews: ['GCPSovereignCloudInstall', 'NetworkObservabilityInstall', 'VSphereMultiVCenterDay2'],
    promotes: ['AWSClusterHostedDNSInstall', 'AWSDualStackInstall'],
    changes: ['distinctVCenters'],
  },
  { release: '5.0' },
] as const satisfies readonly Row[];

export type FeatureGate = Extract<(typeof TABLE)[number], { previews: unknown }>['previews'][number];
type UngatedChange = Extract<(typeof TABLE)[number], { changes: unknown }>['changes'][number];
export type Feature = FeatureGate | UngatedChange;

/** Selects the targets that have one feature, or lack another, or both. */
export interface FeatureCondition {
  with?: Feature;
  without?: Feature;
}

/** The names that earlier releases had for these gates. A document may use either, and the present name wins. */
export const FORMER_NAMES: Readonly<Record<string, string>> = {
  AWSClusterHostedDNSInstall: 'AWSClusterHostedDNS',
  GCPClusterHostedDNSInstall: 'GCPClusterHostedDNS',
  GCPCustomAPIEndpointsInstall: 'GCPCustomAPIEndpoints',
} satisfies Partial<Record<FeatureGate, string>>;

const rows: readonly Row[] = TABLE;
export const RELEASES: readonly string[] = rows.map((row) => row.release);
export const NEWEST_RELEASE = RELEASES.at(-1) as string;

/** The releases in which a gate arrived, became a default and left. */
interface GateHistory {
  preview: string;
  default?: string;
  withdrawn?: string;
}

export const GATES: ReadonlyMap<string, GateHistory> = new Map(
  rows.flatMap(({ release, previews = [] }) =>
    previews.map((gate): [string, GateHistory] => [
      gate,
      {
        preview: release,
        default: rows.find((row) => row.promotes?.includes(gate))?.release,
        withdrawn: rows.find((row) => row.withdraws?.includes(gate))?.release,
      },
    ]),
  ),
);

/** The release that brought each ungated change. */
export const CHANGES: ReadonlyMap<string, string> = new Map(
  rows.flatMap(({ release, changes = [] }) => changes.map((change): [string, string] => [change, release])),
);

/** Returns `4.20` for `4.20`, `4.20.3` or `4.20.0-rc.1`, whether or not the table has that release. */
export function minorRelease(version: string): string | undefined {
  return /^(\d+\.\d+)(?:\.\d+(?:[-+][\w.+-]+)?)?$/.exec(version)?.[1];
}

function rank(release: string): number {
  return Number.parseInt(release, 10) * 1000 + Number(release.slice(release.indexOf('.') + 1));
}

export function releaseAtLeast(target: Pick<ReleaseAndGates, 'release'>, release: string): boolean {
  return rank(target.release) >= rank(release);
}

export function releaseHasGate(release: string, { preview, withdrawn }: GateHistory): boolean {
  return releaseAtLeast({ release }, preview) && !(withdrawn && releaseAtLeast({ release }, withdrawn));
}

export function hasFeature(target: ReleaseAndGates, feature: Feature): boolean {
  const since = CHANGES.get(feature);
  return since ? releaseAtLeast(target, since) : target.gates.has(feature);
}

export function holdsOn(target: ReleaseAndGates, condition: FeatureCondition): boolean {
  if (condition.with && !hasFeature(target, condition.with)) return false;
  return !condition.without || !hasFeature(target, condition.without);
}

export function firstReleaseWith(change: UngatedChange): string {
  return CHANGES.get(change) as string;
}

function lastReleaseWithout(change: UngatedChange): string {
  return RELEASES[RELEASES.indexOf(firstReleaseWith(change)) - 1] as string;
}

function gatesOn(release: string, featureSet: FeatureSet, chosen: Record<string, unknown>): Set<string> {
  const gates = new Set<string>();
  for (const [gate, history] of GATES) {
    if (!releaseHasGate(release, history)) continue;
    const choice = ownValue(chosen, gate) ?? ownValue(chosen, FORMER_NAMES[gate] ?? gate);
    const promoted = history.default !== undefined && releaseAtLeast({ release }, history.default);
    if (typeof choice === 'boolean' ? choice : promoted || featureSet === 'TechPreviewNoUpgrade') gates.add(gate);
  }
  return gates;
}

/** Returns the newest release in the table that is not after this one. Its rules apply to a release that has no row. */
export function closestRelease(release: string): string {
  return RELEASES.findLast((known) => releaseAtLeast({ release }, known)) ?? TABLE[0].release;
}

/** Whether a release could exist, since it comes after the table's first, although the table lacks it. */
export function isUnseen(release: string): boolean {
  return (
    !RELEASES.includes(release) && /^[1-9]\.[1-9]?\d$/.test(release) && releaseAtLeast({ release }, TABLE[0].release)
  );
}

export const UPGRADE_TARGET_FORM = `a release from ${TABLE[0].release} on, such as 4.21`;

export function isUpgradeTarget(version: string): boolean {
  const release = minorRelease(version) ?? '';
  return RELEASES.includes(release) || isUnseen(release);
}

/** An unreadable release counts as the newest. */
function releaseOf(version: unknown): string {
  const release = typeof version === 'string' ? minorRelease(version) : undefined;
  if (!release) return NEWEST_RELEASE;
  return RELEASES.includes(release) || isUnseen(release) ? release : closestRelease(release);
}

// Holds at most one entry for each possible release and feature set.
const plainTargets = new Map<string, ReleaseAndGates>();

/** Returns a document's target. An unreadable field takes its default, and the schema layer reports it. */
export function targetOf(document: unknown): ReleaseAndGates {
  const { release: version, featureSet: named, featureGates } = isObject(document) ? document : {};
  const release = releaseOf(version);
  const featureSet = FEATURE_SETS.find((known) => known === named) ?? 'Default';
  if (featureSet === 'CustomNoUpgrade' && isObject(featureGates)) {
    return { release, featureSet, gates: gatesOn(release, featureSet, featureGates) };
  }
  const key = `${release}/${featureSet}`;
  const target = plainTargets.get(key) ?? share({ release, featureSet, gates: gatesOn(release, featureSet, {}) });
  plainTargets.set(key, target);
  return target;
}

export const LAST_SDN_RELEASE = lastReleaseWithout('sdnRemoved');
