import { DEFAULT_AZURE_CLOUD } from '../cloud/facts.ts';
import type { JsonObject } from '../json.ts';
import { listAt } from '../read.ts';
import type { Picker } from './picker.ts';
import { present } from './piece.ts';

interface Platform {
  type: string;
  /** The installer writes a cloud.conf for it. */
  cloudConf?: boolean;
  read?(platform: Picker): { spec?: JsonObject; status?: JsonObject };
}

function aws(platform: Picker): { spec?: JsonObject; status: JsonObject } {
  const serviceEndpoints = platform.each('serviceEndpoints', (entry) => entry.pick('name', 'url'));
  return { spec: present({ serviceEndpoints }), status: platform.pick('region') };
}

function azure(platform: Picker): { status: JsonObject } {
  const cloudName = platform.take('cloudName') ?? DEFAULT_AZURE_CLOUD;
  return { status: { cloudName, ...platform.pick('resourceGroupName', 'networkResourceGroupName', 'armEndpoint') } };
}

function virtualAddresses(platform: Picker): { status?: JsonObject } {
  const addresses = (key: string): unknown => {
    const single = platform.take(key);
    return platform.take(`${key}s`) ?? (single && [single]);
  };
  return { status: present({ apiServerInternalIPs: addresses('apiVIP'), ingressIPs: addresses('ingressVIP') }) };
}

function vsphere(platform: Picker): { spec?: JsonObject; status?: JsonObject } {
  const listed = platform.each('vcenters', (entry) => ({ port: 443, ...entry.pick('server', 'port', 'datacenters') }));
  // Before 4.13 an install-config named one vCenter, in fields of its own.
  const server = listed ? undefined : platform.take('vCenter');
  const vcenters = server ? [{ server, port: 443, datacenters: [platform.take('datacenter')] }] : listed;
  const failureDomains = platform.each('failureDomains', (domain) => ({
    ...domain.pick('name', 'region', 'zone', 'server'),
    topology: domain
      .at('topology')
      .pick('datacenter', 'computeCluster', 'networks', 'datastore', 'resourcePool', 'folder', 'template'),
  }));
  const spec = present({ vcenters, failureDomains, ...platform.pick('nodeNetworking') });
  return { spec, ...virtualAddresses(platform) };
}

function nutanix(platform: Picker): { spec?: JsonObject; status?: JsonObject } {
  const endpoint = (owner: Picker): JsonObject => owner.at('endpoint').pick('address', 'port');
  const byUuid = (uuid: unknown): JsonObject => ({ type: 'UUID', uuid });
  const spec = {
    prismCentral: endpoint(platform.at('prismCentral')),
    // The installer asks Prism for a missing name. The agent never writes this list, so the UUID can stand in.
    prismElements: platform.each('prismElements', (element) => ({
      name: element.take('name') ?? element.take('uuid'),
      endpoint: endpoint(element),
    })),
    failureDomains: platform.each('failureDomains', (domain) => ({
      name: domain.take('name'),
      cluster: byUuid(domain.at('prismElement').take('uuid')),
      subnets: (listAt(domain.take('subnetUUIDs')) ?? []).map(byUuid),
    })),
  };
  return { spec, ...virtualAddresses(platform) };
}

/** By their key in an install-config. */
export const PLATFORMS: Record<string, Platform> = {
  aws: { type: 'AWS', cloudConf: true, read: aws },
  azure: { type: 'Azure', cloudConf: true, read: azure },
  baremetal: { type: 'BareMetal', read: virtualAddresses },
  external: { type: 'External', read: (platform) => ({ spec: present(platform.pick('platformName')) }) },
  gcp: { type: 'GCP', cloudConf: true, read: (platform) => ({ status: platform.pick('projectID', 'region') }) },
  ibmcloud: {
    type: 'IBMCloud',
    cloudConf: true,
    read: (platform) => ({ status: { location: platform.take('region'), ...platform.pick('resourceGroupName') } }),
  },
  none: { type: 'None' },
  nutanix: { type: 'Nutanix', cloudConf: true, read: nutanix },
  openstack: { type: 'OpenStack', cloudConf: true, read: virtualAddresses },
  powervs: { type: 'PowerVS', cloudConf: true, read: (platform) => ({ status: platform.pick('region', 'zone') }) },
  vsphere: { type: 'VSphere', cloudConf: true, read: vsphere },
};
