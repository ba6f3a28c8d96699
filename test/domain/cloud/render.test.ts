import { describe, expect, it } from 'vitest';
import {
  azureCloud,
  endpoint,
  endpoints,
  OPENSTACK,
  on,
  VSPHERE,
  vcenter,
  verdictOf,
  vsphere,
  withoutSource,
  zone,
} from './documents.ts';

const rendered = (cluster, input) => verdictOf(cluster, input).rendered;
const lines = (...texts) => `${texts.join('\n')}\n`;
const override = (index, name) =>
  `\n[ServiceOverride "${index}"]\n\tService = ${name}\n\tRegion = ap-south-2\n\tURL = https://${name}.corp.test\n\tSigningRegion = ap-south-2\n`;

describe('stage 1', () => {
  it.each([
    ['Azure', '{ "location":"é",\r\n "cloud" : "azurepubliccloud" }  '],
    ['AWS', '; mine\r\n[global]\r\n  zone=a  '],
    ['GCP', '[global]\nregional=true\n\n\n'],
    ['IBMCloud', '[global]\n\tversion = 1.1.0'],
    ['PowerVS', '[provider] ; é\n'],
    ['Nutanix', '{"b":1,   "a":2}'],
    ['OpenStack', `${OPENSTACK}region:north`],
    ['VSphere', '[Global]\n  port=443'],
    ['None', '\ufeff anything\r'],
    ['BareMetal', ''],
    ['External', '<xml/>'],
  ])('keeps the bytes on %s', (type, text) => {
    expect(rendered(on(type, text)).cloudConf).toBe(text);
  });

  it.each([
    ['no text', '', []],
    ['an empty cloud', '{"cloud": ""}', []],
    ['keys in byte order', '{"z": 1, "é": 2, "d": [], "e": {}}', ['"d": []', '"e": {}', '"z": 1', '"é": 2']],
    ['keys that look like numbers', '{"x": {"9": 1, "10": 2}}', ['"x": {\n\t\t"10": 2,\n\t\t"9": 1\n\t}']],
    ['HTML characters', '{"tags": "<a>&\\u2028"}', ['"tags": "\\u003ca\\u003e\\u0026\\u2028"']],
    [
      'numbers as float64',
      '{"d": 1.50, "e": 1e3, "f": 9007199254740993}',
      ['"d": 1.5', '"e": 1000', '"f": 9007199254740992'],
    ],
    ['the last of a repeated key', '{"x": 1, "x": 2}', ['"x": 2']],
    ['YAML 1.1', 'd: yes\ne: 010\nf: ~\ng:\n- "on"', ['"d": true', '"e": 8', '"f": null', '"g": [\n\t\t"on"\n\t]']],
    ['aliases', 'd: &a {k: 1}\ne: {<<: *a}', ['"d": {\n\t\t"k": 1\n\t}', '"e": {\n\t\t"k": 1\n\t}']],
  ])('adds the Azure cloud, with %s', (_, text, entries) => {
    const { cloudConf } = rendered(on('Azure', text, azureCloud('AzureChinaCloud')));
    expect(cloudConf).toBe(`{\n\t${['"cloud": "AzureChinaCloud"', ...entries].join(',\n\t')}\n}\n`);
  });

  it('appends the endpoints of the AWS spec in the order of their names', () => {
    const status = { aws: { region: 'ap-south-2', serviceEndpoints: [endpoint('old')] } };
    const { cloudConf } = rendered(on('AWS', '[Global]', { ...endpoints(endpoint('sts'), endpoint('ec2')), status }));
    expect(cloudConf).toBe(`[Global]${override(0, 'ec2')}${override(1, 'sts')}`);
  });

  it("takes the status's endpoints as they stand where the spec has none", () => {
    const status = { aws: { region: 'ap-south-2', serviceEndpoints: [endpoint('sts'), endpoint('ec2')] } };
    expect(rendered(on('AWS', '', { status })).cloudConf).toBe(override(0, 'sts') + override(1, 'ec2'));
    expect(rendered(on('AWS', '', { status, ...endpoints() })).cloudConf).toBe(override(0, 'sts') + override(1, 'ec2'));
  });

  it.each([
    [on('Azure'), '{\n\t"cloud": "AzurePublicCloud"\n}\n'],
    [on('AWS', '', endpoints(endpoint('s3'))), override(0, 's3')],
    [on('AWS'), null],
    [on('None'), null],
  ])('renders without a source (%#)', (cluster, cloudConf) => {
    expect(rendered(withoutSource(cluster)).cloudConf).toBe(cloudConf);
  });

  it('renders nothing of a source that is named and not given', () => {
    expect(rendered(on('Azure', '', { cloudConfig: undefined }))).toMatchObject({ cloudConf: null, ccmConf: null });
  });

  it('keeps the stored bytes while no input changes', () => {
    const earlier = { previous: on('Azure', '{}'), previousCloudConf: 'as an older version wrote it' };
    expect(rendered(on('Azure', '{ }'), earlier).cloudConf).toBe(earlier.previousCloudConf);
    expect(rendered(on('Azure', '{"location": "a"}'), earlier).cloudConf).toContain('"location"');
  });

  it('is stage 2 on vSphere with VSphereMultiVCenterDay2', () => {
    const cluster = on('VSphere', '[Global]\nport = 1', { release: '4.23', featureSet: 'TechPreviewNoUpgrade' });
    expect(rendered(cluster).cloudConf).toBe('global:\n  port: 1\n');
  });
});

describe('stage 2', () => {
  it.each([
    ['GCP', '[global] '],
    ['IBMCloud', '[a] '],
    ['PowerVS', '[a] '],
    ['Nutanix', '{ }'],
  ])('keeps the bytes on %s', (type, text) => {
    expect(rendered(on(type, text)).ccmConf).toBe(text);
  });

  it.each(['None', 'BareMetal', 'External'])('does not run on %s', (type) => {
    expect(rendered(on(type, 'a')).ccmConf).toBeNull();
  });

  it('prefers cloud.conf to the chosen key where it reads the source', () => {
    expect(rendered(on('GCP', '[a]', { data: { 'cloud.conf': '[b]' } }))).toMatchObject({
      cloudConf: '[a]',
      ccmConf: '[b]',
    });
  });

  it('normalises Azure, and on Stack Hub only defaults vmType', () => {
    const fields = '"LOCATION": "a", "useInstanceMetadata": false, "excludeMasterFromStandardLB": false, "other": 1';
    const common = {
      location: 'a',
      vmType: 'standard',
      excludeMasterFromStandardLB: false,
      Entries: null,
      putVMSSVMBatchSize: 0,
      enableMigrateToIPBasedBackendPoolAPI: false,
    };
    const preview = (cloud) =>
      JSON.parse(rendered(on('Azure', `{"cloud": "${cloud.toLowerCase()}", ${fields}}`, azureCloud(cloud))).ccmConf);
    expect(preview('AzureGermanCloud')).toEqual({
      ...common,
      cloud: 'AzureGermanCloud',
      clusterServiceLoadBalancerHealthProbeMode: 'shared',
    });
    expect(preview('AzureStackCloud')).toEqual({ ...common, cloud: 'azurestackcloud' });
  });

  it.each([
    ['4.21', []],
    ['4.22', ['NLBSecurityGroupMode = Managed']],
  ])('normalises AWS on %s', (release, gated) => {
    const text = lines(
      '[ServiceOverride "2"]',
      'url = b',
      '[serviceoverride "10"]',
      'url = a',
      '[global]',
      'vpc = "v" ; note',
      'zone =',
      'nodeipfamilies = ipv6',
      'nodeipfamilies = ipv4',
    );
    expect(rendered(on('AWS', text, { release })).ccmConf.replace(/ +=/g, ' =')).toBe(
      lines(
        '[Global]',
        'VPC = v',
        'DisableSecurityGroupIngress = false',
        'NodeIPFamilies = ipv6',
        'NodeIPFamilies = ipv4',
        'ClusterServiceLoadBalancerHealthProbeMode = Shared',
        'ClusterServiceSharedLoadBalancerHealthProbePort = 0',
        ...gated,
        '',
        '[ServiceOverride "10"]',
        'URL = a',
        '',
        '[ServiceOverride "2"]',
        'URL = b',
      ),
    );
  });

  it('rewrites OpenStack, and keeps its comments', () => {
    const text = `${OPENSTACK};near\nregion = "north"\n[BlockStorage]\na = b\n[LoadBalancer]\nuse-octavia = true\nmax-shared-lb = 4\n`;
    expect(rendered(on('OpenStack', text)).ccmConf).toBe(
      lines(
        '[Global]',
        '; near',
        'region      = north',
        'use-clouds  = true',
        'clouds-file = /etc/openstack/secret/clouds.yaml',
        'cloud       = openstack',
        '',
        '[LoadBalancer]',
        'max-shared-lb          = 4',
        'manage-security-groups = true',
      ),
    );
  });

  it("converts vSphere's INI", () => {
    const text = lines(
      '[Global]',
      'insecure-flag = on',
      'api-disable = true',
      '[VirtualCenter "10.0.0.5"]',
      'datacenters = "east, 2030"',
      'port = 8443',
      '[Labels]',
      'zone = z',
      '[Nodes]',
      'internal-vm-network-name = VM Network',
    );
    expect(rendered(on('VSphere', text)).ccmConf).toBe(
      lines(
        'global:',
        '  insecureFlag: true',
        'labels:',
        '  zone: z',
        'nodes:',
        '  internalVmNetworkName: VM Network',
        'vcenter:',
        '  10.0.0.5:',
        '    datacenters:',
        '    - east',
        '    - "2030"',
        '    port: 8443',
        '    server: 10.0.0.5',
      ),
    );
  });

  it("takes vSphere's vCenters and labels from the spec", () => {
    const failureDomains = [zone('a', 'vc1.test', 'east'), zone('b', 'vc1.test', 'west')];
    const spec = vsphere({ vcenters: [vcenter('vc1.test', 'east')], failureDomains });
    expect(rendered(on('VSphere', 'labels: {zone: mine}\nvcenter: {old.test: {port: 1}}', spec)).ccmConf).toBe(
      lines(
        'global: {}',
        'labels:',
        '  region: openshift-region',
        '  zone: openshift-zone',
        'vcenter:',
        '  vc1.test:',
        '    datacenters:',
        '    - east',
        '    - west',
        '    server: vc1.test',
      ),
    );
  });

  it("keeps the virtual addresses off vSphere's nodes where a service network is IPv6", () => {
    const clusterNetwork = [
      { cidr: 'fd01::/48', hostPrefix: 64 },
      { cidr: '10.128.0.0/14', hostPrefix: 23 },
    ];
    const cluster = on('VSphere', VSPHERE, {
      ...vsphere({ nodeNetworking: { internal: { excludeNetworkSubnetCidr: ['10.9.0.0/24'] } } }),
      status: { vsphere: { apiServerInternalIPs: ['10.0.0.2'], ingressIPs: ['fd00::3'] } },
      network: {
        spec: { networkType: 'OVNKubernetes', clusterNetwork, serviceNetwork: ['fd02::/112', '172.30.0.0/16'] },
      },
    });
    const excluded = '10.0.0.2/32,fd00::3/128,fd69::2/128';
    expect(rendered(cluster).ccmConf).toBe(
      lines(
        'global:',
        '  ipFamily:',
        '  - ipv6',
        '  - ipv4',
        '  secretName: vsphere-creds',
        'nodes:',
        `  excludeExternalNetworkSubnetCidr: ${excluded}`,
        `  excludeInternalNetworkSubnetCidr: 10.9.0.0/24,${excluded}`,
      ),
    );
  });
});

describe('objects', () => {
  it('are the source, the writable spec and the rendered file, in that order', () => {
    const cluster = on('AWS', '', { ...endpoints(endpoint('s3')), data: { 'ca-bundle.pem': 'ca' } });
    const configMap = (namespace, name, data) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { namespace, name },
      data,
    });
    expect(rendered(cluster).objects).toEqual([
      configMap('openshift-config', 'cloud-provider-config', { config: '', 'ca-bundle.pem': 'ca' }),
      {
        apiVersion: 'config.openshift.io/v1',
        kind: 'Infrastructure',
        metadata: { name: 'cluster' },
        spec: {
          cloudConfig: { name: 'cloud-provider-config', key: 'config' },
          platformSpec: { aws: { serviceEndpoints: [endpoint('s3')] } },
        },
      },
      configMap('fleetconf', 'cloud-conf', { 'cloud.conf': override(0, 's3') }),
    ]);
  });

  it('leave out the rendered file with renderTo: false', () => {
    const { objects } = rendered(on('None', '', { cloudConfig: { data: { config: 'a' }, renderTo: false } }));
    expect(objects.map(({ metadata }) => metadata.name)).toEqual(['cloud-provider-config', 'cluster']);
  });
});
