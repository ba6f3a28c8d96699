// What both the hub and the agent know of each platform. The agent's bundle holds no schemas, so it cannot import
// `registry.ts`.
import type { ClusterDocument } from '../cluster/document.ts';
import { type Finding, keyOf } from '../findings/finding.ts';
import { quote } from '../findings/wording.ts';
import { objectAt, ownValue, textAt } from '../json/value.ts';
import type { InstallFacts } from '../model/objects.ts';
import type { FeatureCondition, FeatureGate } from '../releases/releases.ts';

export const DEFAULT_AZURE_CLOUD = 'AzurePublicCloud';

export interface PlatformTraits {
  /** Its key in Infrastructure's platformSpec and platformStatus. */
  key: string | null;
  /** The fields of its spec that the agent writes. */
  writable?: string[];
  /** Whether it runs dual stack, or the gate with which it does. */
  dualStack: boolean | FeatureGate;
  /** Whether, or on which releases, a running cluster can become dual stack. */
  becomesDualStack?: true | FeatureCondition;
  /** Dual stack takes a virtual address of each family, for the API and for ingress. */
  dualStackAddresses?: true;
  /** Its hypervisors use VXLAN's default port themselves, and drop the nodes' traffic on it. */
  reservesVxlanPort?: true;
  /** The MTUs that its hosts usually have, in rising order. The last is the most that they can have. */
  hostMtus?: number[];
  /** Its spec and status have `machineNetworks`. */
  listsMachineNetworks?: true;
  /** A field of its status that is fixed at installation, and the name under which a bundle carries it. */
  installFact?: { name: keyof InstallFacts; label: string; field: string; default?: string };
  /** With this gate, the nodes get the cloud controller manager's file in place of their own. */
  nodesGetCcmConfig?: FeatureGate;
}

const TRAITS = {
  BareMetal: {
    key: 'baremetal',
    dualStack: true,
    becomesDualStack: true,
    dualStackAddresses: true,
    listsMachineNetworks: true,
  },
  None: { key: null, dualStack: true, becomesDualStack: true },
  VSphere: {
    key: 'vsphere',
    writable: ['failureDomains', 'nodeNetworking', 'vcenters'],
    dualStack: true,
    becomesDualStack: true,
    dualStackAddresses: true,
    reservesVxlanPort: true,
    listsMachineNetworks: true,
    nodesGetCcmConfig: 'VSphereMultiVCenterDay2',
  },
  OpenStack: { key: 'openstack', dualStack: true, listsMachineNetworks: true },
  KubeVirt: {
    key: 'kubevirt',
    dualStack: true,
    becomesDualStack: { with: 'kubeVirtConversion', without: 'kubeVirtConversionEnded' },
  },
  AWS: {
    key: 'aws',
    writable: ['serviceEndpoints'],
    dualStack: 'AWSDualStackInstall',
    hostMtus: [1500, 9001],
    installFact: { name: 'awsRegion', label: 'AWS region', field: 'region' },
  },
  Azure: {
    key: 'azure',
    dualStack: 'AzureDualStackInstall',
    installFact: { name: 'azureCloud', label: 'Azure cloud', field: 'cloudName', default: DEFAULT_AZURE_CLOUD },
  },
  GCP: { key: 'gcp', dualStack: 'GCPDualStackInstall', hostMtus: [1460, 1500, 8896] },
  AlibabaCloud: { key: 'alibabaCloud', dualStack: false },
  EquinixMetal: { key: 'equinixMetal', dualStack: false },
  External: { key: 'external', dualStack: false },
  IBMCloud: { key: 'ibmcloud', dualStack: false },
  Libvirt: { key: null, dualStack: false },
  Nutanix: { key: 'nutanix', writable: ['failureDomains'], dualStack: false },
  oVirt: { key: 'ovirt', dualStack: false },
  PowerVS: { key: 'powervs', dualStack: false },
} satisfies Record<string, PlatformTraits>;

export type PlatformType = keyof typeof TRAITS;

export function traitsOfPlatform(type = ''): PlatformTraits {
  return ownValue<PlatformTraits>(TRAITS, type) ?? { key: null, dualStack: false };
}

export const PLATFORM_TRAITS = Object.keys(TRAITS).map((type) => ({ type, ...traitsOfPlatform(type) }));

/** The types of the platforms that pass the test, in the order in which messages list them. */
export function platformsWhere(test: (traits: PlatformTraits) => unknown): string[] {
  return PLATFORM_TRAITS.filter(test).map(({ type }) => type);
}

type Infrastructure = ClusterDocument['infrastructure'];

const FACTS = [
  { name: 'platform' as const, label: 'platform', field: 'type' },
  ...PLATFORM_TRAITS.flatMap(({ key, installFact: fact }) => (fact ? { ...fact, field: `${key}.${fact.field}` } : [])),
];

/** The platform's type, from the status as the operators read it, or from the spec where there is no status. */
export function platformOf(infrastructure: Infrastructure): string | undefined {
  return (
    textAt(infrastructure, 'status', 'platformStatus', 'type') ||
    textAt(infrastructure, 'status', 'platform') ||
    textAt(infrastructure, 'spec', 'platformSpec', 'type')
  );
}

/** Returns the facts that are fixed at installation: the platform, and on some platforms a region or a cloud. */
export function installFacts(infrastructure: Infrastructure): InstallFacts {
  const platform = platformOf(infrastructure);
  if (!platform) return {};
  const { key, installFact: fact } = traitsOfPlatform(platform);
  const status = objectAt(infrastructure, 'status', 'platformStatus', key ?? '');
  const value = fact && status && (textAt(status, fact.field) ?? fact.default);
  return value ? { platform, [fact.name]: value } : { platform };
}

/** Refuses each install fact that the two sides state differently. A fact that either side lacks is not compared. */
export function checkFacts(wanted: InstallFacts, live: InstallFacts): Finding[] {
  return FACTS.filter(({ name }) => wanted[name] && live[name] && wanted[name] !== live[name]).map(
    ({ name, label, field }) => ({
      layer: 'change',
      rule: 'install-fact',
      path: `infrastructure.status.platformStatus.${field}`,
      key: keyOf('install-fact', name),
      message:
        `The document gives the ${label} as ${quote(String(wanted[name]))}, but the cluster was installed with ` +
        `${quote(String(live[name]))}, which cannot change. Correct the document, or check that it is meant for this cluster.`,
    }),
  );
}
