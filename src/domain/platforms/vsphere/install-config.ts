// Imports the vSphere section of an install-config, with the defaults that the installer would fill in.

import { type JsonObject, present, textAt } from '../../json/value.ts';
import { installedAddresses } from '../on-premises.ts';
import type { Installed, InstallSection } from '../platform.ts';
import { DEFAULT_PORT } from './cloud-conf.ts';

const FOLDERS = { computeCluster: 'host', datastore: 'datastore', folder: 'vm' };
const GENERATED = { name: 'generated-failure-domain', region: 'generated-region', zone: 'generated-zone' };

/** The installer puts a bare name under the datacenter's folder for its sort of object. */
function withFullPaths(topology: JsonObject): JsonObject {
  const paths = Object.entries(FOLDERS).flatMap(([field, folder]) => {
    const [name, datacenter] = [textAt(topology, field), textAt(topology, 'datacenter')];
    return name && datacenter && !name.startsWith('/') ? [[field, `/${datacenter}/${folder}/${name}`]] : [];
  });
  return { ...topology, ...Object.fromEntries(paths) };
}

/** Makes the one failure domain of an older install-config, if it has all the fields that the API server requires. */
function generatedDomains(platform: InstallSection, server: unknown): JsonObject[] | undefined {
  if (!server || !['datacenter', 'cluster', 'defaultDatastore', 'network'].every((key) => platform.peek(key))) {
    return undefined;
  }
  const topology = withFullPaths({
    datacenter: platform.take('datacenter'),
    computeCluster: platform.take('cluster'),
    networks: [platform.take('network')],
    datastore: platform.take('defaultDatastore'),
    ...platform.pick('resourcePool', 'folder'),
  });
  return [{ ...GENERATED, server, topology }];
}

export function fromInstallConfig(platform: InstallSection): Installed {
  const listed = platform.each(
    'vcenters',
    (entry): JsonObject => ({ port: DEFAULT_PORT, ...entry.pick('server', 'port', 'datacenters') }),
  );
  // Without that list, the install-config names one vCenter and one datacenter for all failure domains.
  const [server, datacenter] = listed ? [] : [platform.take('vCenter'), platform.take('datacenter')];
  const written = platform.each('failureDomains', (domain) => {
    const topology = domain
      .at('topology')
      .pick('datacenter', 'computeCluster', 'networks', 'datastore', 'resourcePool', 'folder', 'template');
    return {
      ...domain.pick('name', 'region', 'zone'),
      server: domain.take('server') ?? server,
      topology: withFullPaths({ datacenter, ...topology }),
    };
  });
  const datacenters = [...new Set([datacenter, ...(written ?? []).map(({ topology }) => topology.datacenter)])].filter(
    Boolean,
  );
  const vcenters = server ? [{ server, port: DEFAULT_PORT, datacenters }] : listed;
  const failureDomains = written ?? generatedDomains(platform, vcenters?.[0]?.server);
  return {
    spec: present({ vcenters, failureDomains, ...platform.pick('nodeNetworking') }),
    ...installedAddresses(platform),
  };
}
