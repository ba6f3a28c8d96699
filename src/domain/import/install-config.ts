import { isObject, type JsonObject } from '../json.ts';
import { listAt } from '../read.ts';
import { TextError } from '../text/error.ts';
import { INSTALLER_SOURCE } from './cloud-conf.ts';
import { PLATFORMS } from './install-platforms.ts';
import { hostPrefixOf, modernType } from './legacy.ts';
import { Picker } from './picker.ts';
import { fieldsOf, type Piece, present } from './piece.ts';

const CREDENTIAL = /(?:^|\.)(?:pullSecret|sshKey|user|username|password|hosts|proxy|additionalTrustBundle)$/;
const AWS_EDGE_MTU = 1200;

export function isInstallConfig(object: JsonObject): boolean {
  return ['baseDomain', 'pullSecret', 'networking', 'platform'].some((key) => Object.hasOwn(object, key));
}

/** What the installer would make of it, defaults included. */
export function fromInstallConfig(object: JsonObject): Omit<Piece, 'source'> {
  const config = new Picker(object);
  const platform = platformKeyOf(fieldsOf(object.platform));
  const networking = config.at('networking');
  const edgePool = (listAt(object, 'compute') ?? []).some((pool) => fieldsOf(pool).name === 'edge');
  const network = networkOf(networking);
  const parts = {
    featureSet: config.take('featureSet'),
    featureGates: gatesOf(config.take('featureGates')),
    network: { spec: network },
    operatorNetwork:
      network.networkType === 'OVNKubernetes' ? ovnSettingsOf(networking, platform, edgePool) : undefined,
    infrastructure: platform && infrastructureOf(config.at('platform').at(platform), platform),
    addressing: { machineNetwork: machineNetworkOf(networking, platform) },
  };
  const name = config.at('metadata').take('name');
  config.pick('apiVersion', 'kind');
  const omitted = config.left().map((path) => ({
    path,
    reason: CREDENTIAL.test(path) ? 'credentials and keys are never kept' : 'fleetconf does not manage it',
  }));
  return { parts, name, initial: true, omitted };
}

function platformKeyOf(platforms: JsonObject): string | undefined {
  const [first, second] = Object.keys(PLATFORMS).filter((key) => isObject(platforms[key]));
  if (second) throw new TextError(`platform names both ${first} and ${second}; keep one`);
  return first;
}

function gatesOf(entries: unknown): unknown {
  if (!Array.isArray(entries)) return entries;
  return Object.fromEntries(
    entries.map((entry) => {
      const [, gate, state] = /^(\w+)=(true|false)$/i.exec(typeof entry === 'string' ? entry : '') ?? [];
      if (!gate) throw new TextError('each entry of featureGates must be Name=true or Name=false');
      return [gate, state?.toLowerCase() === 'true'];
    }),
  );
}

// The second name in each pair is the one of 4.0, which the installer still reads.
function networkOf(networking: Picker): JsonObject {
  const range = (entry: Picker): JsonObject => {
    const cidr = entry.take('cidr');
    return { cidr, hostPrefix: entry.take('hostPrefix') ?? hostPrefixOf(cidr, entry.take('hostSubnetLength')) };
  };
  return {
    networkType: modernType(networking.take('networkType') ?? networking.take('type') ?? 'OVNKubernetes'),
    clusterNetwork: networking.each('clusterNetwork', range) ??
      networking.each('clusterNetworks', range) ?? [{ cidr: '10.128.0.0/14', hostPrefix: 23 }],
    serviceNetwork: networking.take('serviceNetwork') ?? [networking.take('serviceCIDR') ?? '172.30.0.0/16'],
  };
}

function machineNetworkOf(networking: Picker, platform: string | undefined): unknown[] {
  const standard = platform === 'powervs' ? '192.168.18.0/24' : '10.0.0.0/16';
  return (
    networking.each('machineNetwork', (entry) => entry.take('cidr')) ?? [networking.take('machineCIDR') ?? standard]
  );
}

function ovnSettingsOf(networking: Picker, platform: string | undefined, edgePool: boolean): JsonObject | undefined {
  const ovnKubernetesConfig = present({
    mtu: platform === 'aws' ? networking.take('clusterNetworkMTU') || (edgePool ? AWS_EDGE_MTU : undefined) : undefined,
    ipv4: present(networking.at('ovnKubernetesConfig').at('ipv4').pick('internalJoinSubnet')),
    gatewayConfig: platform === 'powervs' ? { routingViaHost: true } : undefined,
  });
  return ovnKubernetesConfig && { spec: { defaultNetwork: { type: 'OVNKubernetes', ovnKubernetesConfig } } };
}

function infrastructureOf(settings: Picker, key: string): JsonObject {
  const { type, cloudConf, read } = PLATFORMS[key] ?? {};
  const { spec, status } = read?.(settings) ?? {};
  return {
    spec: { cloudConfig: cloudConf ? INSTALLER_SOURCE : undefined, platformSpec: { type, [key]: spec } },
    status: { platformStatus: { type, [key]: status } },
  };
}
