import { isObject, type JsonObject } from '../json.ts';
import { fieldsOf, type Piece, present } from './piece.ts';

/** `hostSubnetLength` counts a node's host bits, `hostPrefix` the others. */
export function hostPrefixOf(cidr: unknown, hostSubnetLength: unknown): unknown {
  if (typeof hostSubnetLength !== 'number') return hostSubnetLength;
  return (typeof cidr === 'string' && cidr.includes(':') ? 128 : 32) - hostSubnetLength;
}

export function modernType(type: unknown): unknown {
  return type === 'OpenshiftSDN' ? 'OpenShiftSDN' : type;
}

function modernRange(entry: unknown): unknown {
  if (!isObject(entry)) return entry;
  const { hostSubnetLength, ...rest } = entry;
  return { hostPrefix: hostPrefixOf(entry.cidr, hostSubnetLength), ...rest };
}

/** The NetworkConfig of 2019 held what today's two Networks hold. */
export function fromNetworkConfig(spec: JsonObject): Pick<Piece, 'parts' | 'omitted'> {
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
