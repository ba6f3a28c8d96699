// Makes a document's two Networks from what exists: manifests, an install-config, or the agent's report on adoption.

import type { Observed } from '../../cluster/document.ts';
import {
  fieldsOf,
  isObject,
  type JsonObject,
  mergePatch,
  omit,
  present,
  sameJson,
  textAt,
  valueAt,
} from '../../json/value.ts';
import type { Installed, InstallSection } from '../../platforms/platform.ts';
import { targetOf } from '../../releases/releases.ts';
import type { ImportedObject, InstallConfig } from '../kind.ts';
import { layOver, type NetworkParts, withStaticDefaults } from './merge.ts';
import { copiedFields, DEFAULT_NODE_PORTS, OVN, readSpec, SDN } from './spec.ts';

export function specAs(part: string, { spec, status }: JsonObject): ImportedObject {
  const omitted = present(fieldsOf(status)) ? [{ path: 'status', reason: 'the operator writes it' }] : [];
  return { parts: { [part]: { spec } }, omitted };
}

/** `hostSubnetLength` counts a node's host bits, `hostPrefix` the others. */
function hostPrefixOf(cidr: unknown, hostSubnetLength: unknown): unknown {
  if (typeof hostSubnetLength !== 'number') return hostSubnetLength;
  return (typeof cidr === 'string' && cidr.includes(':') ? 128 : 32) - hostSubnetLength;
}

/** The installer reads the two names in any case. */
function modernType(type: unknown): unknown {
  return [OVN, SDN].find((known) => known.toLowerCase() === textAt(type)?.toLowerCase()) ?? type;
}

function modernRange(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  const { hostSubnetLength, ...rest } = entry;
  return { hostPrefix: hostPrefixOf(entry.cidr, hostSubnetLength), ...rest };
}

/** Imports a NetworkConfig, the kind from 2019 that held what the two Networks hold today. */
export function fromNetworkConfig(spec: JsonObject): ImportedObject {
  const { clusterNetworks, serviceNetwork, defaultNetwork, ...settings } = spec;
  const { type, otherConfig, ...plugins } = fieldsOf(defaultNetwork);
  if (isObject(plugins.openshiftSDNConfig) && plugins.openshiftSDNConfig.mode === 'Networkpolicy') {
    plugins.openshiftSDNConfig = { ...plugins.openshiftSDNConfig, mode: 'NetworkPolicy' };
  }
  const network = {
    networkType: modernType(type),
    clusterNetwork: Array.isArray(clusterNetworks) ? clusterNetworks.map(modernRange) : clusterNetworks,
    serviceNetwork: typeof serviceNetwork === 'string' ? [serviceNetwork] : serviceNetwork,
  };
  const operator = present({ defaultNetwork: present({ type: network.networkType, ...plugins }), ...settings });
  return {
    parts: { network: { spec: network }, operatorNetwork: operator && { spec: operator } },
    omitted: otherConfig ? [{ path: 'spec.defaultNetwork.otherConfig', reason: 'OpenShift no longer has it' }] : [],
  };
}

export function networksFromInstallConfig({ config, installed, hasEdgePool }: InstallConfig): JsonObject {
  const networking = config.at('networking');
  const spec = networkOf(networking);
  const isOvn = spec.networkType === OVN;
  return { network: { spec }, operatorNetwork: isOvn ? ovnSettingsOf(networking, installed, hasEdgePool) : undefined };
}

/** The second name in each pair is an older one, which the installer still reads. */
function networkOf(networking: InstallSection): JsonObject {
  const range = (entry: InstallSection): JsonObject => {
    const cidr = entry.take('cidr');
    return { cidr, hostPrefix: entry.take('hostPrefix') ?? hostPrefixOf(cidr, entry.take('hostSubnetLength')) };
  };
  return {
    networkType: modernType(networking.take('networkType') ?? networking.take('type') ?? OVN),
    clusterNetwork: networking.each('clusterNetwork', range) ??
      networking.each('clusterNetworks', range) ?? [{ cidr: '10.128.0.0/14', hostPrefix: 23 }],
    serviceNetwork: networking.take('serviceNetwork') ?? [networking.take('serviceCIDR') ?? '172.30.0.0/16'],
  };
}

function ovnSettingsOf(networking: InstallSection, installed: Installed, edgePool: boolean): JsonObject | undefined {
  const ovnKubernetesConfig = present({
    ...installed.ovnKubernetesConfig?.(networking, edgePool),
    ipv4: present(networking.at('ovnKubernetesConfig').at('ipv4').pick('internalJoinSubnet')),
  });
  return ovnKubernetesConfig && { spec: { defaultNetwork: { type: OVN, ovnKubernetesConfig } } };
}

const COPIED = ['clusterNetwork', 'serviceNetwork'];

/** Drops the fields of an imported operator Network that a document should not hold. */
export function trimOperatorNetwork(parts: JsonObject): ImportedObject {
  const own = (key: string): unknown => valueAt(parts, ['operatorNetwork', 'spec', key]);
  const isCopy = (key: string): boolean =>
    Boolean(own(key)) && sameJson(own(key), valueAt(parts, ['network', 'spec', key]));
  const dropped = COPIED.filter(isCopy).map((key) => ({ key, reason: 'it is a copy of the one under network' }));
  if (own('managementState') === 'Managed') {
    dropped.push({ key: 'managementState', reason: "the agent would undo an admin's Unmanaged in an emergency" });
  }
  if (dropped.length === 0) return {};
  const spec = Object.fromEntries(dropped.map(({ key }) => [key, null]));
  return {
    parts: { operatorNetwork: mergePatch(parts.operatorNetwork, { spec }) },
    omitted: dropped.map(({ key, reason }) => ({ path: `operatorNetwork.spec.${key}`, reason })),
  };
}

/** The MTU that the operator chooses on hosts with 1500. A document that omits the MTU leaves it as it is. */
const USUAL_MTU = 1400;
/** These objects turn their feature on even when they are empty. */
const SWITCHES = ['ipsecConfig', 'hybridOverlayConfig'];

/** Drops the settings that equal their default, and the empty objects and strings that stand for unset fields. */
function withoutDefaults(settings: JsonObject, defaults: unknown): JsonObject | undefined {
  const entries = Object.entries(settings).map(([key, value]) => {
    const usual = valueAt(defaults, [key]);
    if (value === '' || sameJson(value, usual)) return [key, undefined];
    return [key, isObject(value) && !SWITCHES.includes(key) ? withoutDefaults(value, usual) : value];
  });
  return present(Object.fromEntries(entries));
}

function operatorSettings(spec: JsonObject, observed: Observed): JsonObject | undefined {
  const copied = copiedFields(spec);
  const ovnKubernetesConfig = { gatewayConfig: { routingViaHost: false }, mtu: spec.migration ? undefined : USUAL_MTU };
  const defaults = layOver(withStaticDefaults(readSpec(copied), targetOf(observed)), {
    defaultNetwork: { ovnKubernetesConfig },
  });
  // `managementState` stays unmanaged, so that an admin can stop the operator in an emergency.
  const own = withoutDefaults(omit(spec, ['managementState']), defaults);
  return observed.network?.spec ? own : layOver(own ?? {}, copied);
}

/** Leaves out every default, since a value in a cluster's own document would override all its profiles. */
export function adoptNetworks(observed: Observed): { [Part in keyof Required<NetworkParts>]: NetworkParts[Part] } {
  const { network, operatorNetwork } = observed;
  const config = network?.spec && withoutDefaults(network.spec, { serviceNodePortRange: DEFAULT_NODE_PORTS });
  const operator = operatorNetwork?.spec && operatorSettings(operatorNetwork.spec, observed);
  return { network: config && { spec: config }, operatorNetwork: operator && { spec: operator } };
}
