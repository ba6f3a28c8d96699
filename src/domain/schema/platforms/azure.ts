import { z } from 'zod';
import { fixedEntries, neitherAddedNorRemoved } from '../constraints.ts';
import { constrained, optional, required } from '../engine/define.ts';
import { nonEmptyUpTo, text } from '../values.ts';
import { cloudLoadBalancerConfig, ipFamily } from './public-cloud.ts';

const tag = z.strictObject({
  key: required(
    nonEmptyUpTo(128).regex(
      /^[a-zA-Z](?:[\w.-]*\w)?$/,
      'letters, digits, "_", "." and "-", starting with a letter and not ending in "." or "-"',
    ),
    "The tag's key.",
  ),
  value: required(
    nonEmptyUpTo(256).regex(/^[\w+-@]+$/, 'letters, digits and the signs _ + , - . / : ; < = > ? @'),
    "The tag's value.",
  ),
});

const cloudName = z.enum([
  '',
  'AzurePublicCloud',
  'AzureUSGovernmentCloud',
  'AzureChinaCloud',
  'AzureGermanCloud',
  'AzureStackCloud',
]);

export const azureStatus = constrained(
  z.strictObject({
    cloudName: optional(cloudName, 'The Azure cloud. Empty means AzurePublicCloud.'),
    armEndpoint: optional(text, "The resource manager's URL, for Azure Stack."),
    resourceGroupName: optional(text, "The resource group of the cluster's resources."),
    networkResourceGroupName: optional(text, 'The resource group of its virtual network.'),
    resourceTags: optional(z.array(tag).max(10), "Tags for the cluster's resources.", { constraints: [fixedEntries] }),
    cloudLoadBalancerConfig: cloudLoadBalancerConfig('AzureClusterHostedDNSInstall'),
    ipFamily: ipFamily('AzureDualStackInstall'),
  }),
  neitherAddedNorRemoved('resourceTags'),
);
