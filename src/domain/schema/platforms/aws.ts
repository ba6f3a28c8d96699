import { z } from 'zod';
import { inForm } from '../constraints.ts';
import { optional, required, unless, when } from '../engine/define.ts';
import { httpsUrl, nonEmptyUpTo, text } from '../values.ts';
import { cloudLoadBalancerConfig, ipFamily } from './public-cloud.ts';

const endpoint = z.strictObject({
  name: optional(text.regex(/^[a-z0-9-]+$/, 'lower-case letters, digits and "-"'), 'The service, such as ec2.'),
  url: optional(httpsUrl, 'Where to reach it.'),
});

const serviceEndpoints = optional(z.array(endpoint), "Endpoints that replace AWS's own.");

// Upstream's pattern has "+-@", which is a range, and so lets in more signs than it means to.
const TAG_FORM = 'letters, digits and the signs _ + , - . / : ; < = > ? @';
const tagText = [
  unless(
    'spacesInAwsTags',
    inForm('bound', (value) => /^[\w+-@]+$/.test(value), TAG_FORM),
  ),
  when(
    'spacesInAwsTags',
    inForm('invariant', (value) => /^[\w +-@]+$/.test(value), `spaces, ${TAG_FORM}`),
  ),
];

const tag = z.strictObject({
  key: required(nonEmptyUpTo(128), "The tag's key.", { constraints: tagText }),
  value: required(nonEmptyUpTo(256), "The tag's value.", { constraints: tagText }),
});

export const awsSpec = z.strictObject({ serviceEndpoints });

export const awsStatus = z.strictObject({
  region: optional(text, 'The region.'),
  serviceEndpoints,
  resourceTags: optional(z.array(tag).max(25), "Tags for the cluster's resources."),
  cloudLoadBalancerConfig: cloudLoadBalancerConfig('AWSClusterHostedDNSInstall'),
  ipFamily: ipFamily('AWSDualStackInstall'),
});
