import { expect, it } from 'vitest';
import {
  binary,
  endpoint,
  endpoints,
  nutanix,
  ONE_VCENTER,
  OPENSTACK,
  on,
  renderTo,
  S3,
  STACK_HUB,
  summary,
  TWO_VCENTERS,
  VSPHERE,
  verdictOf,
  withoutSource,
} from './documents.ts';

it.each([
  [
    'Azure with empty credentials',
    on('Azure', '{\r\n\t"aadClientSecret": "",\r\n\t"aadClientCertPassword": null\r\n}\r\n'),
  ],
  ['Azure with 6.0, which stage 1 rewrites', on('Azure', '{"cloudProviderBackoffDuration": 6.0}')],
  ['Azure with comments only', on('Azure', '# nothing yet\n')],
  ['Azure Stack Hub', on('Azure', '{}', { ...STACK_HUB, data: { endpoints: '{"name": "hub"}' } })],
  [
    'AWS with a role',
    on('AWS', '[global]\r\nrolearn = arn:aws:iam::1:role/token ; note\r\nDisableSecurityGroupIngress\r\n', S3),
  ],
  ['AWS with a port and a slash', on('AWS', '', endpoints(endpoint('s3', 'https://[fd00::1]:8443/')))],
  ['AWS with overrides of its own', on('AWS', '[ServiceOverride "1"]\nService = s3\nSigningName = s3')],
  ['GCP with lists', on('GCP', '[global]\nnode-tags = a\nnode-tags = b\ntoken-url = nil\n')],
  [
    'IBM Cloud with a path to its key',
    on('IBMCloud', '[provider]\ng2Credentials = /etc/vpc/ibmcloud_api_key\nregion = eu-de\n'),
  ],
  [
    'Nutanix with a reference',
    on(
      'Nutanix',
      '{"prismCentral": {"address": "PRISM.corp.test", "port": 9440, "credentialRef": {"kind": "Secret"}}}',
      nutanix(),
    ),
  ],
  ['OpenStack with no text', on('OpenStack', '')],
  [
    'OpenStack with a byte order mark',
    on('OpenStack', `\ufeff${OPENSTACK}kubeconfig-path =\n[LoadBalancerClass "a"]\nsubnet-id: b`),
  ],
  [
    'vSphere with what global repeats',
    on(
      'VSphere',
      `${VSPHERE}  insecureFlag: true\n  user: ""\nvcenter:\n  vc1.test:\n    port: 443\n    insecureFlag: true\n    tenantref: ""\n`,
      ONE_VCENTER,
    ),
  ],
  ['External with any text', on('External', '{{ not [a dialect')],
  ['binaryData where nothing reads it', binary('None', 'a')],
  ['a target beside the source', renderTo('openshift-config', 'preview')],
])('has nothing to say of %s', (_, cluster) => {
  expect(summary(verdictOf(cluster))).toEqual([]);
});

it('only warns of what upstream would refuse about a source that does not exist', () => {
  expect(summary(verdictOf(withoutSource(on('VSphere'))))).toEqual([
    'warning cloud-key-missing',
    'warning cloud-syntax',
  ]);
});

it('lets the number of vCenters change with the gate', () => {
  const gated = { release: '4.23', featureSet: 'TechPreviewNoUpgrade' };
  const previous = on('VSphere', VSPHERE, { ...ONE_VCENTER, ...gated });
  expect(summary(verdictOf(on('VSphere', VSPHERE, { ...TWO_VCENTERS, ...gated }), { previous }))).toEqual([]);
});

it('holds a document to the facts that the cluster reports', () => {
  const live = { infrastructure: on('AWS', '', { status: { aws: { region: 'sa-east-1' } } }).infrastructure };
  expect(summary(verdictOf(on('AWS', ''), { live, previous: on('AWS', '') }))).toEqual(['error install-fact']);
});

it('reports only the first faults of a rule', () => {
  const config = `[Global]\n${Array.from({ length: 5000 }, (_, i) => `key${i} = a\n`).join('')}`;
  expect(verdictOf(on('AWS', config)).warnings).toHaveLength(25);
});
