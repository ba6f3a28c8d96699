// IBM Cloud and IBM Power Virtual Server, which share a cloud provider.

import { z } from 'zod';
import { struct, structOfStrings } from '../cloud-conf/decode.ts';
import type { CloudFile } from '../cloud-conf/file.ts';
import { textUpTo } from '../cluster/formats.ts';
import { quote } from '../findings/wording.ts';
import { readGcfg } from '../formats/gcfg.ts';
import { isRequestUri } from '../formats/go-url.ts';
import {
  atMost,
  constrained,
  fixedOnceSet,
  httpsUrl,
  inForm,
  oneOf,
  optional,
  required,
  staysPresent,
  text,
  unless,
  valuesNeed,
  when,
} from '../schema/define.ts';
import { tooLong } from '../schema/faults.ts';
import type { Constraint } from '../schema/shape.ts';
import { CCM, frozenStatus, type Platform } from './platform.ts';
import { httpsEndpoint } from './public-cloud.ts';

const IBM_SERVICES = [
  'CIS',
  'COS',
  'COSConfig',
  'DNSServices',
  'GlobalCatalog',
  'GlobalSearch',
  'GlobalTagging',
  'HyperProtect',
  'IAM',
  'KeyProtect',
  'ResourceController',
  'ResourceManager',
  'VPC',
];
const LONGEST_URL = 300;
const ENDPOINTS = "Endpoints that replace IBM's own.";

const name = required(z.enum(IBM_SERVICES), 'The service.', {
  constraints: [valuesNeed('moreIbmServices', 'COSConfig', 'GlobalCatalog')],
});

const specEndpoint = z.strictObject({
  name,
  url: required(textUpTo(LONGEST_URL), 'Where to reach it.', {
    constraints: [httpsEndpoint(/^\/(?:api\/)?v\d+\/?$/, 'a path such as /v1 or /api/v1')],
  }),
});

const shortUrl: Constraint = {
  kind: 'bound',
  rule: 'schema-length',
  note: `At most ${LONGEST_URL} characters`,
  check: ({ text: url }) => ([...url].length > LONGEST_URL ? tooLong(quote(url), url, LONGEST_URL) : undefined),
};

const statusEndpoint = z.strictObject({
  name,
  url: required(text, 'Where to reach it.', {
    constraints: [when('boundedIbmUrls', shortUrl), inForm('invariant', isRequestUri, 'an absolute URL')],
  }),
});

const ibmCloudSpec = z.strictObject({
  serviceEndpoints: optional(z.array(specEndpoint).max(13), ENDPOINTS, {
    needs: 'DyanmicServiceEndpointIBMCloud',
    key: { field: 'name' },
  }),
});

const ibmDnsFields = {
  cisInstanceCRN: optional(text, "The Internet Services instance that holds the cluster's public DNS zone."),
  dnsInstanceCRN: optional(text, "The DNS Services instance that holds the cluster's private DNS zone."),
};

const ibmCloudStatus = z.strictObject({
  location: optional(text, 'The region.'),
  providerType: optional(text, 'The kind of infrastructure, such as VPC.'),
  resourceGroupName: optional(text, "The resource group of the cluster's resources."),
  ...ibmDnsFields,
  serviceEndpoints: optional(z.array(statusEndpoint), ENDPOINTS, {
    key: { field: 'name' },
    constraints: [when('DyanmicServiceEndpointIBMCloud', atMost(13))],
  }),
});

/** `g2Credentials` is safe to show, since it is the path of a file. */
const FILE = struct({
  global: structOfStrings('version'),
  kubernetes: structOfStrings('config-file'),
  provider: structOfStrings(`accountID clusterID cluster-default-provider region g2Credentials g2ResourceGroupName
    g2VpcName g2VpcSubnetNames g2workerServiceAccountID powerVSCloudInstanceID powerVSCloudInstanceName powerVSRegion
    powerVSZone iamEndpointOverride g2EndpointOverride rmEndpointOverride rcEndpointOverride powerVSEndpointOverride`),
});

function ccmConfig(file: CloudFile): string {
  file.attempt('hazard-ccm-unreadable', CCM, () => readGcfg(file.text));
  return file.text;
}

export const ibmCloud: Platform = {
  title: 'IBM Cloud',
  spec: ibmCloudSpec,
  status: ibmCloudStatus,
  copiedLists: ['serviceEndpoints'],
  cloudProvider: { ccmConfig, files: [FILE], dialect: /^[ \t]*(?:g2\w+|powerVS\w+|cluster-default-provider)[ \t]*=/im },
  fromInstallConfig: (platform) => ({
    status: { location: platform.take('region'), ...platform.pick('resourceGroupName') },
  }),
};

const anyLowerCaseName = inForm('bound', (name) => /^[a-z0-9-]+$/.test(name), 'lower-case letters, digits and "-"');

const powerVsEndpoint = z.strictObject({
  name: required(text, 'The service.', {
    constraints: [
      unless('listedPowerVsServices', anyLowerCaseName),
      when('listedPowerVsServices', oneOf([...IBM_SERVICES, 'Power'])),
    ],
  }),
  url: required(httpsUrl.refine(isRequestUri, 'a well-formed URL'), 'Where to reach it.'),
});

const serviceEndpoints = optional(z.array(powerVsEndpoint), "Endpoints that replace IBM's own.", {
  key: { field: 'name' },
});

const powerVsStatus = constrained(
  z.strictObject({
    region: optional(text, 'The region.'),
    zone: optional(text, 'The zone.'),
    resourceGroup: optional(
      textUpTo(40).regex(/^[\w -]+$/, 'letters, digits, spaces, "_" and "-"'),
      "The resource group of the cluster's resources.",
      { constraints: [fixedOnceSet('')] },
    ),
    ...ibmDnsFields,
    serviceEndpoints,
  }),
  staysPresent('resourceGroup'),
);

export const powerVs: Platform = {
  title: 'IBM Power Virtual Server',
  spec: z.strictObject({ serviceEndpoints }),
  status: powerVsStatus,
  copiedLists: ['serviceEndpoints'],
  changeRules: frozenStatus('powervs', 'resourceGroup'),
  cloudProvider: ibmCloud.cloudProvider,
  fromInstallConfig: (platform) => ({
    status: platform.pick('region', 'zone'),
    machineNetwork: '192.168.18.0/24',
    ovnKubernetesConfig: () => ({ gatewayConfig: { routingViaHost: true } }),
  }),
};
