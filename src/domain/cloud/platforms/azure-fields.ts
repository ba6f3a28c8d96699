import { sameShape, struct } from '../formats/decode.ts';

const RATE_LIMIT = {
  cloudProviderRateLimit: 'boolean',
  ...sameShape('float', 'cloudProviderRateLimitQPS cloudProviderRateLimitQPSWrite'),
  ...sameShape('int', 'cloudProviderRateLimitBucket cloudProviderRateLimitBucketWrite'),
} as const;

const LOAD_BALANCER = struct({
  ...sameShape('string', 'name primaryVMSet'),
  allowServicePlacement: 'boolean',
  ...sameShape('any', 'serviceLabelSelector serviceNamespaceSelector nodeSelector activeServices activeNodes'),
});

/** The settings of cloud-provider-azure, which stage 2 reads the file into. */
export const AZURE_FIELDS = struct({
  ...sameShape(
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
  ...sameShape(
    'boolean',
    `cloudProviderBackoff disableAzureStackCloud useManagedIdentityExtension useFederatedWorkloadIdentityExtension
    disableAPICallCache disableAvailabilitySetNodes enableVmssFlexNodes useInstanceMetadata excludeMasterFromStandardLB
    disableOutboundSNAT enableMigrateToIPBasedBackendPoolAPI enableIPTagMutationForExistingPublicIP`,
  ),
  ...sameShape(
    'int',
    `cloudProviderBackoffDuration maximumLoadBalancerRuleCount putVMSSVMBatchSize routeUpdateIntervalInSeconds
    routeUpdateWaitingInSeconds loadBalancerBackendPoolUpdateIntervalInSeconds nonVmssUniformNodesCacheTTLInSeconds
    vmssCacheTTLInSeconds vmssVirtualMachinesCacheTTLInSeconds vmssFlexCacheTTLInSeconds vmssFlexVMCacheTTLInSeconds
    vmCacheTTLInSeconds loadBalancerCacheTTLInSeconds nsgCacheTTLInSeconds routeTableCacheTTLInSeconds
    plsCacheTTLInSeconds availabilitySetsCacheTTLInSeconds publicIPCacheTTLInSeconds`,
  ),
  ...sameShape('int32', 'cloudProviderBackoffRetries clusterServiceSharedLoadBalancerHealthProbePort'),
  ...sameShape('float', 'cloudProviderBackoffExponent cloudProviderBackoffJitter'),
  ...RATE_LIMIT,
  Entries: { map: struct(RATE_LIMIT) },
  tagsMap: { map: 'string' },
  nodeIPFamilies: { list: 'string' },
  auxiliaryTokenProvider: struct(sameShape('string', 'subscriptionID resourceGroup vaultName secretName')),
  multipleStandardLoadBalancerConfigurations: { list: LOAD_BALANCER },
});

/** Stage 2 leaves out other values that are false, zero or empty. */
export const KEPT_WHEN_FALSE = ['excludeMasterFromStandardLB', 'disableOutboundSNAT'];
export const ALWAYS_WRITTEN = { Entries: null, putVMSSVMBatchSize: 0, enableMigrateToIPBasedBackendPoolAPI: false };
