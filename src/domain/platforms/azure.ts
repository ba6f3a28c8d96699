// Azure. Stage 1 adds the key `cloud` to the JSON file where it is missing, and stage 2 writes the file anew with its
// defaults.

import { z } from 'zod';
import { allOfType, decode, isZero, struct, structOfStrings } from '../cloud-conf/decode.ts';
import { CloudFile } from '../cloud-conf/file.ts';
import { quote } from '../findings/wording.ts';
import { goJson, indentedJson, readJson } from '../formats/json.ts';
import { asGoMap, describeKind, entryNamed, foldCase, type MapEntry, type Tree } from '../formats/syntax.ts';
import { formatPath, isObject, type JsonObject, textAt, valueAt } from '../json/value.ts';
import {
  constrained,
  fixedEntries,
  keyAndValue,
  neitherAddedNorRemoved,
  nonEmptyUpTo,
  optional,
  text,
} from '../schema/define.ts';
import {
  type CloudProvider,
  frozenStatus,
  type Installed,
  type InstallSection,
  METADATA_ADDRESS,
  type Platform,
  type RenderContext,
  STATUS,
} from './platform.ts';
import { cloudLoadBalancerConfig, ipFamily } from './public-cloud.ts';
import { DEFAULT_AZURE_CLOUD } from './traits.ts';

const RATE_LIMIT = {
  cloudProviderRateLimit: 'boolean',
  ...allOfType('float', 'cloudProviderRateLimitQPS cloudProviderRateLimitQPSWrite'),
  ...allOfType('int', 'cloudProviderRateLimitBucket cloudProviderRateLimitBucketWrite'),
} as const;

const LOAD_BALANCER = struct({
  ...allOfType('string', 'name primaryVMSet'),
  allowServicePlacement: 'boolean',
  ...allOfType('any', 'serviceLabelSelector serviceNamespaceSelector nodeSelector activeServices activeNodes'),
});

/** The settings of cloud-provider-azure, which stage 2 reads the file into. */
const AZURE_FIELDS = struct({
  ...allOfType(
    'string',
    `cloud userAgent resourceManagerEndpoint tenantId networkResourceTenantID aadClientId aadClientSecret
    aadClientCertPath aadClientCertPassword userAssignedIdentityID aadFederatedTokenFile aadMSIDataPlaneIdentityPath
    subscriptionId identitySystem networkResourceSubscriptionID cloudConfigType resourceGroup location
    extendedLocationName extendedLocationType vnetName vnetResourceGroup subnetName securityGroupName
    securityGroupResourceGroup routeTableName routeTableResourceGroup primaryAvailabilitySetName vmType
    primaryScaleSetName tags systemTags loadBalancerSku loadBalancerName loadBalancerResourceGroup
    preConfiguredBackendPoolLoadBalancerTypes loadBalancerBackendPoolConfigurationType privateLinkServiceResourceGroup
    clusterServiceLoadBalancerHealthProbeMode clusterServiceSharedLoadBalancerHealthProbePath`,
  ),
  ...allOfType(
    'boolean',
    `cloudProviderBackoff disableAzureStackCloud useManagedIdentityExtension useFederatedWorkloadIdentityExtension
    disableAPICallCache disableAvailabilitySetNodes enableVmssFlexNodes useInstanceMetadata excludeMasterFromStandardLB
    disableOutboundSNAT enableMigrateToIPBasedBackendPoolAPI enableIPTagMutationForExistingPublicIP`,
  ),
  ...allOfType(
    'int',
    `cloudProviderBackoffDuration maximumLoadBalancerRuleCount putVMSSVMBatchSize routeUpdateIntervalInSeconds
    routeUpdateWaitingInSeconds loadBalancerBackendPoolUpdateIntervalInSeconds nonVmssUniformNodesCacheTTLInSeconds
    vmssCacheTTLInSeconds vmssVirtualMachinesCacheTTLInSeconds vmssFlexCacheTTLInSeconds vmssFlexVMCacheTTLInSeconds
    vmCacheTTLInSeconds loadBalancerCacheTTLInSeconds nsgCacheTTLInSeconds routeTableCacheTTLInSeconds
    plsCacheTTLInSeconds availabilitySetsCacheTTLInSeconds publicIPCacheTTLInSeconds`,
  ),
  ...allOfType('int32', 'cloudProviderBackoffRetries clusterServiceSharedLoadBalancerHealthProbePort'),
  ...allOfType('float', 'cloudProviderBackoffExponent cloudProviderBackoffJitter'),
  ...RATE_LIMIT,
  Entries: { map: struct(RATE_LIMIT) },
  tagsMap: { map: 'string' },
  nodeIPFamilies: { list: 'string' },
  auxiliaryTokenProvider: structOfStrings('subscriptionID resourceGroup vaultName secretName'),
  multipleStandardLoadBalancerConfigurations: { list: LOAD_BALANCER },
});

/** The file under the key `endpoints`, on Azure Stack Hub. */
const STACK_ENDPOINTS = struct({
  ...allOfType(
    'string',
    `name managementPortalURL publishSettingsURL serviceManagementEndpoint resourceManagerEndpoint graphEndpoint
    activeDirectoryEndpoint galleryEndpoint keyVaultEndpoint managedHSMEndpoint serviceBusEndpoint tokenAudience
    batchManagementEndpoint microsoftGraphEndpoint storageEndpointSuffix serviceBusEndpointSuffix keyVaultDNSSuffix
    sqlDatabaseDNSSuffix trafficManagerDNSSuffix serviceManagementVMDNSSuffix resourceManagerVMDNSSuffix
    containerRegistryDNSSuffix cosmosDBDNSSuffix`,
  ),
  resourceIdentifiers: { map: 'string' },
});

/** Stage 2 leaves out every other value that is false, zero or empty. */
const KEPT_WHEN_FALSE = ['excludeMasterFromStandardLB', 'disableOutboundSNAT'];
const ALWAYS_WRITTEN = { Entries: null, putVMSSVMBatchSize: 0, enableMigrateToIPBasedBackendPoolAPI: false };

const STACK_HUB = 'AzureStackCloud';
const CLOUDS = [DEFAULT_AZURE_CLOUD, 'AzureUSGovernmentCloud', 'AzureChinaCloud', 'AzureGermanCloud', STACK_HUB];
const AZURE_STATUS = [...STATUS, 'azure'];
const CLOUD_NAME = [...AZURE_STATUS, 'cloudName'];
const PROBE_MODE = 'clusterServiceLoadBalancerHealthProbeMode';
const EXCLUDE = 'excludeMasterFromStandardLB';
const TYPICAL_KEYS = ['cloud', 'tenantId', 'subscriptionId', 'resourceGroup', 'location', 'vnetName'];

const cloudProvider: CloudProvider = {
  checkInfrastructure,
  nodeConfig,
  ccmConfig,
  recognise,
  files: [AZURE_FIELDS, STACK_ENDPOINTS],
  dialect: /\bcloud"?\s*:\s*"?Azure\w+Cloud|"(?:aadClientId|vmType|loadBalancerSku|useInstanceMetadata)"\s*:/i,
  nodesNeedFile: true,
};

/** cloud.conf may spell the cloud's name in any case, while Infrastructure accepts only one spelling. */
function recognise(conf: JsonObject): JsonObject | undefined {
  if (!TYPICAL_KEYS.some((key) => key in conf)) return undefined;
  const cloud = textAt(conf, 'cloud') ?? DEFAULT_AZURE_CLOUD;
  return { azure: { cloudName: CLOUDS.find((name) => name.toLowerCase() === cloud.toLowerCase()) ?? cloud } };
}

function wantedCloud({ document }: RenderContext): string {
  return textAt(document, ...CLOUD_NAME) || DEFAULT_AZURE_CLOUD;
}

function checkInfrastructure(context: RenderContext): void {
  const { document, source, report } = context;
  const cloud = wantedCloud(context);
  if (!CLOUDS.includes(cloud)) {
    const message = `Both stages refuse the cloud ${quote(cloud)}. Use one of ${CLOUDS.join(', ')}.`;
    report.refuse('azure-cloud-name', formatPath(CLOUD_NAME), message);
  }
  if (textAt(document, ...STATUS, 'type') && !isObject(valueAt(document, AZURE_STATUS))) {
    const message = 'Stage 2 crashes without this object. Copy it from the cluster; {} stands for the public cloud.';
    // A document that leaves the cloud config alone may state no more of the status than its platform.
    report.add(source.managed ? 'errors' : 'warnings', 'cloud-platform-status', formatPath(AZURE_STATUS), message);
  }
  if (cloud === STACK_HUB && source.managed) checkStackEndpoints(context);
}

function checkStackEndpoints({ source, report }: RenderContext): void {
  const path = 'cloudConfig.data.endpoints';
  const text = source.data.get('endpoints');
  if (text === undefined) {
    const message =
      "On Azure Stack Hub the cloud controller's pods cannot start without this key. Copy it from the cluster.";
    report.refuse('hazard-azure-stack-endpoints', path, message);
  } else {
    new CloudFile(report, path, text).attempt('hazard-azure-stack-endpoints', "the cloud controller's pods", () =>
      readJson(text),
    );
  }
}

/** Returns the user's own bytes unless `cloud` has to be added: any other spelling would reboot the nodes. */
function nodeConfig(file: CloudFile, context: RenderContext): CloudFile | undefined {
  const tree = file.attempt('cloud-syntax', 'stage 1', () => file.readYaml());
  if (!tree) return undefined;
  if (tree.kind !== 'map' && tree.kind !== 'null') {
    const message = `the file is ${describeKind(tree)}, but stage 1 needs a JSON object. Write one.`;
    file.refuse('cloud-value-type', tree.at, message);
    return undefined;
  }
  const entries = tree.kind === 'map' ? tree.entries : [];
  const cloud = entries.find(({ key }) => key === 'cloud');
  if (cloud && cloud.value.kind !== 'string') {
    const message = `stage 1 needs "cloud" to be a string, not ${describeKind(cloud.value)}. Remove it.`;
    file.refuse('cloud-value-type', cloud.at, message);
    return undefined;
  }
  if (cloud?.value.kind === 'string' && cloud.value.value) {
    checkCloud(file, cloud.value.value, cloud.at, context);
    return file;
  }
  const added: MapEntry = { key: 'cloud', at: 0, value: { kind: 'string', at: 0, value: wantedCloud(context) } };
  const completed: Tree = { kind: 'map', at: 0, entries: asGoMap([...entries, added]) };
  return file.rewritten(indentedJson(completed), completed);
}

function checkCloud(file: CloudFile, cloud: string, at: number | undefined, context: RenderContext): void {
  const wanted = wantedCloud(context);
  if (foldCase(cloud) === foldCase(wanted)) return;
  const origin = textAt(context.document, ...CLOUD_NAME) ? '' : ' by default';
  const conflict = `"cloud" is ${file.quote(cloud)}, but ${formatPath(CLOUD_NAME)} is ${quote(wanted)}${origin}.`;
  file.refuse('azure-cloud-conflict', at, `${conflict} Remove "cloud" from the file, or correct one of the two.`);
}

function ccmConfig(file: CloudFile, context: RenderContext): string | undefined {
  const reader = 'stage 1 keeps a file that sets "cloud" as it is, and stage 2, which takes only strict JSON,';
  const tree = file.tree ?? file.attempt('cloud-syntax', reader, () => readJson(file.text));
  if (!tree) return undefined;
  const config = decode(file, tree, AZURE_FIELDS);
  const offsetOfKey = (name: string): number | undefined => entryNamed(tree, name)?.at;
  config.vmType ||= 'standard';
  const cloud = wantedCloud(context);
  if (cloud !== STACK_HUB) {
    if (config.cloud) checkCloud(file, String(config.cloud), offsetOfKey('cloud'), context);
    if (config[PROBE_MODE] && config[PROBE_MODE] !== 'shared') {
      file.warnForced(offsetOfKey(PROBE_MODE), PROBE_MODE, 'shared');
    }
    config.cloud = cloud;
    config[PROBE_MODE] = 'shared';
  }
  if (foldCase(String(config.loadBalancerSku)) === 'standard' && config[EXCLUDE] !== false) {
    const message = `a control-plane node that restarts does not rejoin a standard load balancer unless "${EXCLUDE}" is false. Set that.`;
    file.warn('azure-control-plane-excluded', offsetOfKey(EXCLUDE) ?? offsetOfKey('loadBalancerSku'), message);
  }
  const group = valueAt(context.document, [...AZURE_STATUS, 'resourceGroupName']);
  file.compare(offsetOfKey('resourceGroup'), 'resourceGroup', config.resourceGroup, group);
  return goJson(written(config));
}

/** Picks the fields that stage 2 writes. Their order is fixed, so that reordering the source changes nothing. */
function written(config: JsonObject): JsonObject {
  const result: JsonObject = {};
  for (const { name } of AZURE_FIELDS.fields.values()) {
    const value = config[name];
    if (!isZero(value) || (value === false && KEPT_WHEN_FALSE.includes(name))) result[name] = value;
  }
  for (const [name, zero] of Object.entries(ALWAYS_WRITTEN)) result[name] ??= zero;
  return result;
}

const WIRE_SERVER = '168.63.129.16';

const KEY_FORM = 'letters, digits, "_", "." and "-", starting with a letter and not ending in "." or "-"';

const tag = keyAndValue(
  'tag',
  nonEmptyUpTo(128).regex(/^[a-zA-Z](?:[\w.-]*\w)?$/, KEY_FORM),
  nonEmptyUpTo(256).regex(/^[\w+-@]+$/, 'letters, digits and the signs _ + , - . / : ; < = > ? @'),
);

const azureStatus = constrained(
  z.strictObject({
    cloudName: optional(z.enum(['', ...CLOUDS]), 'The Azure cloud. Empty means AzurePublicCloud.'),
    armEndpoint: optional(text, "The resource manager's URL, for Azure Stack."),
    resourceGroupName: optional(text, "The resource group of the cluster's resources."),
    networkResourceGroupName: optional(text, 'The resource group of its virtual network.'),
    resourceTags: optional(z.array(tag).max(10), "Tags for the cluster's resources.", { constraints: [fixedEntries] }),
    cloudLoadBalancerConfig: cloudLoadBalancerConfig('AzureClusterHostedDNSInstall'),
    ipFamily: ipFamily('AzureDualStackInstall'),
  }),
  neitherAddedNorRemoved('resourceTags'),
);

export const azure: Platform = {
  title: 'Azure',
  status: azureStatus,
  noProxy,
  changeRules: frozenStatus('azure', 'ipFamily', 'resourceTags', 'cloudLoadBalancerConfig.dnsType'),
  cloudProvider,
  fromInstallConfig,
};

function noProxy(status: JsonObject): string[] {
  const cloud = textAt(status, 'cloudName') ?? DEFAULT_AZURE_CLOUD;
  const armEndpoint = cloud === STACK_HUB && textAt(status, 'armEndpoint');
  return [
    METADATA_ADDRESS,
    ...(cloud === DEFAULT_AZURE_CLOUD ? [] : [WIRE_SERVER]),
    ...(armEndpoint ? [armEndpoint] : []),
  ];
}

function fromInstallConfig(platform: InstallSection): Installed {
  const cloudName = platform.take('cloudName') ?? DEFAULT_AZURE_CLOUD;
  return { status: { cloudName, ...platform.pick('resourceGroupName', 'networkResourceGroupName', 'armEndpoint') } };
}
