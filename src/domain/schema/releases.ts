import type { FeatureSet, Target } from '../document.ts';
import { isObject, ownValue } from '../json.ts';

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

/** What each release brought. The schemas refer to these names and never to a release. */
const TABLE = [
  { release: '4.16', previews: ['GCPClusterHostedDNSInstall', 'GCPLabelsTags', 'VSphereMultiVCenters'] },
  {
    release: '4.17',
    previews: ['AdditionalRoutingCapabilities', 'RouteAdvertisements'],
    promotes: ['GCPLabelsTags'],
    changes: ['namedAdditionalNetworks', 'moreIbmServices', 'fixedVCenterCount'],
  },
  {
    release: '4.18',
    previews: ['AWSClusterHostedDNSInstall', 'NutanixMultiSubnets', 'VSphereMultiNetworks'],
    promotes: ['VSphereMultiVCenters'],
    changes: ['spacesInAwsTags', 'unkeyedNutanixSubnets', 'listedPowerVsServices'],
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
    changes: ['vSphereAffinities', 'boundedIbmUrls'],
  },
  {
    release: '4.20',
    previews: ['AWSServiceLBNetworkSecurityGroup', 'AzureClusterHostedDNSInstall', 'DualReplica'],
    promotes: ['HighlyAvailableArbiter', 'VSphereMultiNetworks'],
    changes: ['revisedGcpServices'],
  },
  {
    release: '4.21',
    previews: ['AWSDualStackInstall', 'AzureDualStackInstall', 'GCPDualStackInstall', 'OnPremDNSRecords'],
    promotes: ['GCPClusterHostedDNSInstall'],
    withdraws: ['GCPCustomAPIEndpointsInstall'],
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
  },
  {
    release: '4.23',
    previews: ['GCPSovereignCloudInstall', 'NetworkObservabilityInstall', 'VSphereMultiVCenterDay2'],
    promotes: ['AWSClusterHostedDNSInstall', 'AWSDualStackInstall'],
    changes: ['distinctVCenters'],
  },
  { release: '5.0' },
] as const satisfies readonly Row[];

export type Gate = Extract<(typeof TABLE)[number], { previews: unknown }>['previews'][number];
export type Feature = Gate | Extract<(typeof TABLE)[number], { changes: unknown }>['changes'][number];

/** Earlier releases know these gates by another name. Either one works; the present one wins. */
export const FORMER_NAMES: Readonly<Record<string, string>> = {
  AWSClusterHostedDNSInstall: 'AWSClusterHostedDNS',
  GCPClusterHostedDNSInstall: 'GCPClusterHostedDNS',
  GCPCustomAPIEndpointsInstall: 'GCPCustomAPIEndpoints',
} satisfies Partial<Record<Gate, string>>;

const rows: readonly Row[] = TABLE;
export const RELEASES: readonly string[] = rows.map((row) => row.release);
export const NEWEST_RELEASE = RELEASES.at(-1) as string;
export const FEATURE_SETS = ['Default', 'TechPreviewNoUpgrade', 'CustomNoUpgrade'] as const satisfies FeatureSet[];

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

/** `4.20` of `4.20`, `4.20.3` or `4.20.0-rc.1`, whether or not the table has it. */
export function minorRelease(version: string): string | undefined {
  return /^(\d+\.\d+)(?:\.\d+(?:[-+][\w.+-]+)?)?$/.exec(version)?.[1];
}

function rank(release: string): number {
  return Number.parseInt(release, 10) * 1000 + Number(release.slice(release.indexOf('.') + 1));
}

export function releaseAtLeast(target: Pick<Target, 'release'>, release: string): boolean {
  return rank(target.release) >= rank(release);
}

export function releaseHasGate(release: string, { preview, withdrawn }: GateHistory): boolean {
  return releaseAtLeast({ release }, preview) && !(withdrawn && releaseAtLeast({ release }, withdrawn));
}

export function hasFeature(target: Target, feature: Feature): boolean {
  const since = CHANGES.get(feature);
  return since ? releaseAtLeast(target, since) : target.gates.has(feature);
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

/** A release that the table lacks counts as the closest one before it; an unreadable one, as the newest. */
function closestRelease(version: unknown): string {
  const release = typeof version === 'string' ? minorRelease(version) : undefined;
  if (!release) return NEWEST_RELEASE;
  return RELEASES.findLast((known) => releaseAtLeast({ release }, known)) ?? TABLE[0].release;
}

// Holds at most one entry for each release and feature set.
const plainTargets = new Map<string, Target>();

/** Never fails: what it cannot read takes its default, and the schema layer says what is wrong with it. */
export function targetOf(document: unknown): Target {
  const { release: version, featureSet: named, featureGates } = isObject(document) ? document : {};
  const release = closestRelease(version);
  const featureSet = FEATURE_SETS.find((known) => known === named) ?? 'Default';
  if (featureSet === 'CustomNoUpgrade' && isObject(featureGates)) {
    return { release, featureSet, gates: gatesOn(release, featureSet, featureGates) };
  }
  const key = `${release}/${featureSet}`;
  const target = plainTargets.get(key) ?? { release, featureSet, gates: gatesOn(release, featureSet, {}) };
  plainTargets.set(key, target);
  return target;
}
