import { z } from 'zod';
import { struct, structOfStrings } from '../cloud-conf/decode.ts';
import type { CloudFile } from '../cloud-conf/file.ts';
import { DNS_SUBDOMAIN_FORM, dnsSubdomain, textUpTo } from '../cluster/formats.ts';
import { readGcfg } from '../formats/gcfg.ts';
import { foldCase } from '../formats/syntax.ts';
import { textAt } from '../json/value.ts';
import {
  atMost,
  constrained,
  distinct,
  fixedEntries,
  inForm,
  keyAndValue,
  neitherAddedNorRemoved,
  nonEmptyUpTo,
  oneOf,
  optional,
  required,
  text,
  unless,
  when,
} from '../schema/define.ts';
import { CCM, frozenStatus, METADATA_ADDRESS, type Platform, type RenderContext, STATUS } from './platform.ts';
import { cloudLoadBalancerConfig, httpsEndpoint } from './public-cloud.ts';

const unreserved = inForm(
  'invariant',
  (key) => !key.startsWith('openshift-io') && !key.startsWith('kubernetes-io'),
  'a key that starts with neither openshift-io nor kubernetes-io',
);

const LABEL_FORM = 'lower-case letters, digits, "_" and "-"';

const label = keyAndValue(
  'label',
  constrained(nonEmptyUpTo(63).regex(/^[a-z][0-9a-z_-]*$/, `${LABEL_FORM}, starting with a letter`), unreserved),
  nonEmptyUpTo(63).regex(/^[0-9a-z_-]+$/, LABEL_FORM),
);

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

const gcpStatus = constrained(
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

const FILE = struct({
  global: structOfStrings(`project-id node-tags node-instance-prefix external-instance-groups-prefix network-name
    subnetwork-name network-project-id secondary-range-name local-zone stack-type api-endpoint container-api-endpoint
    alpha-features firewall-rules-management`),
});

function ccmConfig(file: CloudFile, { document }: RenderContext): string {
  const sections = file.attempt('hazard-ccm-unreadable', CCM, () => readGcfg(file.text)) ?? [];
  const project = sections
    .flatMap(({ name, keys }) => (foldCase(name) === 'global' ? keys : []))
    .findLast(({ name }) => foldCase(name) === 'project-id');
  file.compare(project?.at, 'project-id', project?.value, textAt(document, ...STATUS, 'gcp', 'projectID'));
  return file.text;
}

export const gcp: Platform = {
  title: 'Google Cloud',
  status: gcpStatus,
  noProxy: () => [METADATA_ADDRESS, 'metadata', 'metadata.google.internal', 'metadata.google.internal.'],
  changeRules: frozenStatus('gcp', 'resourceLabels', 'resourceTags', 'cloudLoadBalancerConfig.dnsType'),
  cloudProvider: {
    ccmConfig,
    files: [FILE],
    nodesNeedFile: true,
    dialect: /^[ \t]*(?:project-id|node-tags|multizone)[ \t]*=/im,
  },
  fromInstallConfig: (platform) => ({ status: platform.pick('projectID', 'region') }),
};
