// A cluster has two Network objects. The *cluster Network* (config.openshift.io, the document's `network`) has the pod
// ranges, the service ranges and the plugin's type. The network operator copies these three *copied fields* into the
// *operator Network* (operator.openshift.io, the document's `operatorNetwork`), which has all other settings. It then
// checks that merged spec, compares it with the spec that it last applied, and applies it or refuses.
//
// This folder does the same ahead of time. `merge.ts` makes the merged spec, and `transition.ts` works out the specs
// before and after a write. `review.ts` runs the operator's own checks (`check-*.ts`), for the hub and the agent alike.
// `hazards.ts` and `on-hosts.ts` find what the operator accepts but would break the cluster.
import type { Family } from '../../addresses/cidr.ts';
import type { ReleaseAndGates } from '../../cluster/document.ts';
import { integerAt, type JsonObject, listAt, objectAt, textAt } from '../../json/value.ts';
import { hasFeature } from '../../releases/releases.ts';
import {
  familiesOf,
  type Parsed,
  type PodRange,
  parsed,
  podRange,
  type Range,
  range,
  writtenLengths,
} from './ranges.ts';

export const OVN = 'OVNKubernetes';
export const SDN = 'OpenShiftSDN';
export const CONFIG_PATH = 'network.spec';
export const OPERATOR_PATH = 'operatorNetwork.spec';
export const OVN_PATH = `${OPERATOR_PATH}.defaultNetwork.ovnKubernetesConfig`;
export const SDN_PATH = `${OPERATOR_PATH}.defaultNetwork.openshiftSDNConfig`;

export const DEFAULT_GENEVE_PORT = 6081;
export const DEFAULT_VXLAN_PORT = 4789;
export const DEFAULT_SDN_MODE = 'NetworkPolicy';
export const DEFAULT_NODE_PORTS = '30000-32767';

/** A merged operator spec, parsed once. The type and the lists are undefined where nothing states them. */
export interface Spec {
  raw: JsonObject;
  type: string | undefined;
  typePath: string;
  pods: PodRange[] | undefined;
  podsPath: string;
  services: Range[] | undefined;
  servicesPath: string;
  /** Each plugin's settings. They are present, if only as `{}`, exactly where that plugin is in use. */
  ovn: JsonObject | undefined;
  sdn: JsonObject | undefined;
  migration: JsonObject | undefined;
}

/** What the checks know of the cluster beside its network. */
export interface NetworkEnvironment {
  target: ReleaseAndGates;
  platform: string | undefined;
  /** As the agent reports it. */
  nodeCount?: number;
}

/** `root` is the part that holds the ranges and the type, so that a finding points where the user wrote them. */
export function readSpec(raw: JsonObject, root: typeof CONFIG_PATH | typeof OPERATOR_PATH = CONFIG_PATH): Spec {
  const type = textAt(raw, 'defaultNetwork', 'type');
  const podsPath = `${root}.clusterNetwork`;
  const servicesPath = `${root}.serviceNetwork`;
  const settingsOf = (plugin: string, key: string): JsonObject | undefined => {
    const settings = objectAt(raw, 'defaultNetwork', key);
    if (type === undefined) return settings;
    return type === plugin ? (settings ?? {}) : undefined;
  };
  return {
    raw,
    type,
    typePath: typePathIn(root),
    pods: listAt(raw, 'clusterNetwork')?.map((entry, i) => podRange('pod range', `${podsPath}[${i}]`, entry)),
    podsPath,
    services: listAt(raw, 'serviceNetwork')?.map((text, i) => range('service range', `${servicesPath}[${i}]`, text)),
    servicesPath,
    ovn: settingsOf(OVN, 'ovnKubernetesConfig'),
    sdn: settingsOf(SDN, 'openshiftSDNConfig'),
    migration: objectAt(raw, 'migration'),
  };
}

export function typePathIn(root: string): string {
  return root === CONFIG_PATH ? `${root}.networkType` : `${root}.defaultNetwork.type`;
}

/** Picks the three fields of an operator spec that the operator copies from the cluster Network. */
export function copiedFields(raw: JsonObject): JsonObject {
  const { clusterNetwork, serviceNetwork } = raw;
  return { clusterNetwork, serviceNetwork, defaultNetwork: { type: textAt(raw, 'defaultNetwork', 'type') } };
}

export const podsAndServices = ({ pods, services }: Spec): Parsed[] => [...parsed(pods), ...parsed(services)];

/** Counts the nodes that a family's pod ranges allow. Returns undefined without a range, or with a bad `hostPrefix`. */
export function nodeSubnetCount(spec: Spec, family: Family): bigint | undefined {
  let count = 0n;
  for (const { cidr, hostPrefix } of parsed(spec.pods, family)) {
    const { prefixLength, bits } = writtenLengths(cidr);
    if (hostPrefix === 0 || hostPrefix < prefixLength || hostPrefix > bits) return undefined;
    count += 1n << BigInt(hostPrefix - prefixLength);
  }
  return count === 0n ? undefined : count;
}

/** Whether the release still has OpenShift SDN, and with it migrations between network types. */
export function hasSdn(target: ReleaseAndGates): boolean {
  return !hasFeature(target, 'sdnRemoved');
}

/** An `ipsecConfig` without a mode predates modes, and means `Full`. */
export function ipsecMode({ ovn }: Pick<Spec, 'ovn'>): string {
  const config = objectAt(ovn, 'ipsecConfig');
  return config ? (textAt(config, 'mode') ?? 'Full') : 'Disabled';
}

const MAX_MTU = 65536;
export const GENEVE_OVERHEAD = 100;
export const IPSEC_OVERHEAD = 46;
const VXLAN_OVERHEAD = 50;

export function mtuPath(spec: Spec): string {
  return `${spec.ovn ? OVN_PATH : SDN_PATH}.mtu`;
}

export function tunnelOverhead(spec: Spec): number {
  if (!spec.ovn) return VXLAN_OVERHEAD;
  return GENEVE_OVERHEAD + (ipsecMode(spec) === 'Full' ? IPSEC_OVERHEAD : 0);
}

export function statedMtu(spec: Spec): number | undefined {
  return integerAt(spec.ovn ?? spec.sdn, 'mtu');
}

/** Returns the MTU of a cluster that has applied this spec. The operator counts a migration's target from its start. */
export function runningMtu(spec: Spec): number | undefined {
  return integerAt(spec.migration, 'mtu', 'network', 'to') ?? statedMtu(spec);
}

/** Returns a message for an MTU that is out of range. */
export function mtuProblem(spec: Spec, mtu: number | undefined): string | undefined {
  const floor = spec.ovn && familiesOf(spec.pods).includes(6) ? 1280 : 576;
  if (mtu === undefined || (mtu >= floor && mtu <= MAX_MTU)) return undefined;
  return `The MTU ${mtu} is out of range for this cluster's IP families. Use ${floor} to ${MAX_MTU}.`;
}

/** Returns the MTU migration that a document or a report states. */
export const migrationOf = (source: unknown): JsonObject | undefined =>
  objectAt(source, 'operatorNetwork', 'spec', 'migration', 'mtu');
