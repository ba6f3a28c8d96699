import { z } from 'zod';
import { atMost, distinct, fixedEntries, inForm, neitherAddedNorRemoved, oneOf } from '../constraints.ts';
import { constrained, optional, required, unless, when } from '../engine/define.ts';
import { DNS_SUBDOMAIN_FORM, dnsSubdomain, nonEmptyUpTo, text, textUpTo } from '../values.ts';
import { httpsEndpoint } from './endpoint.ts';
import { cloudLoadBalancerConfig } from './public-cloud.ts';

const unreserved = inForm(
  'invariant',
  (key) => !key.startsWith('openshift-io') && !key.startsWith('kubernetes-io'),
  'a key that starts with neither openshift-io nor kubernetes-io',
);

const label = z.strictObject({
  key: required(
    nonEmptyUpTo(63).regex(/^[a-z][0-9a-z_-]*$/, 'lower-case letters, digits, "_" and "-", starting with a letter'),
    "The label's key.",
    { constraints: [unreserved] },
  ),
  value: required(
    nonEmptyUpTo(63).regex(/^[0-9a-z_-]+$/, 'lower-case letters, digits, "_" and "-"'),
    "The label's value.",
  ),
});

const tag = z.strictObject({
  parentID: required(
    nonEmptyUpTo(32).regex(
      /^(?:[1-9][0-9]*|[a-z][a-z0-9-]{4,28}[a-z0-9])$/,
      'an organisation\'s number, or a project\'s id of 6 to 30 lower-case letters, digits and "-"',
    ),
    'The organisation or project that defines the tag.',
  ),
  key: required(
    nonEmptyUpTo(63).regex(
      /^[a-zA-Z0-9](?:[\w.-]*[a-zA-Z0-9])?$/,
      'letters, digits, "_", "." and "-", with a letter or digit at each end',
    ),
    "The tag's key.",
  ),
  value: required(
    nonEmptyUpTo(63).regex(
      /^[a-zA-Z0-9](?:[\w.@%=+:,*#&()[\]{}\t\n\f\r -]*[a-zA-Z0-9])?$/,
      'letters, digits, spaces and the signs _ . @ % = + : , * # & ( ) [ ] { } -, with a letter or digit at each end',
    ),
    "The tag's value.",
  ),
});

const SERVICES = ['CloudResourceManager', 'Compute', 'Container', 'DNS', 'File', 'IAM', 'ServiceUsage', 'Storage'];

const endpoint = z.strictObject({
  name: required(text, 'The service.', {
    constraints: [
      unless('revisedGcpServices', oneOf([...SERVICES, 'TagManager'])),
      when('revisedGcpServices', oneOf([...SERVICES, 'IAMCredentials', 'OAuth', 'STS'])),
    ],
  }),
  url: required(textUpTo(253), 'Where to reach it.', { constraints: [httpsEndpoint(/^\/?$/, 'no path')] }),
});

export const gcpStatus = constrained(
  z.strictObject({
    projectID: optional(text, 'The project.'),
    region: optional(text, 'The region.'),
    resourceLabels: optional(z.array(label).max(32), "Labels for the cluster's resources.", {
      needs: 'GCPLabelsTags',
      key: { field: 'key' },
      constraints: [fixedEntries],
    }),
    resourceTags: optional(z.array(tag).max(50), "Tags for the cluster's resources.", {
      needs: 'GCPLabelsTags',
      key: { field: 'key' },
      constraints: [fixedEntries],
    }),
    serviceEndpoints: optional(z.array(endpoint), "Endpoints that replace Google's own.", {
      needs: 'GCPCustomAPIEndpointsInstall',
      key: { field: 'name' },
      constraints: [unless('revisedGcpServices', atMost(9)), when('revisedGcpServices', atMost(11)), distinct('name')],
    }),
    universeDomain: optional(nonEmptyUpTo(253), "The domain of a sovereign cloud's APIs.", {
      needs: 'GCPSovereignCloudInstall',
      constraints: [inForm('invariant', (domain) => dnsSubdomain.safeParse(domain).success, DNS_SUBDOMAIN_FORM)],
    }),
    cloudLoadBalancerConfig: cloudLoadBalancerConfig('GCPClusterHostedDNSInstall'),
  }),
  when('GCPLabelsTags', neitherAddedNorRemoved('resourceLabels')),
  when('GCPLabelsTags', neitherAddedNorRemoved('resourceTags')),
);
