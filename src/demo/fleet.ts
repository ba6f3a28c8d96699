// The clusters, pools and profiles of the demo's made-up fleet.

import type { ClusterDocument, PoolSpec } from '../client/index.ts';
import type { ProfileRequest } from '../contract/index.ts';
import { mirrorsAt, PLANT_NETWORK } from './plants.ts';
import { PLATFORM_PARTS } from './platforms.ts';

export type Behaviour = 'sound' | 'drifts' | 'fails' | 'falls-silent' | 'reverts';

export interface DemoCluster {
  name: string;
  document: ClusterDocument;
  /** For each pool, the prefix length of the block that the cluster takes. */
  blocks: Partial<Record<keyof typeof DEMO_POOLS, number>>;
  behaviour: Behaviour;
  /** How long the upgrade lasts that is under way when the demo starts. */
  upgradeSeconds?: number;
  /** The MTU with which each worker's bond was installed. Only a cluster with these reports its hosts. */
  workerMtus?: number[];
}

const DOMAIN = 'corp';

export const DEMO_POOLS = {
  pods: { domain: DOMAIN, cidr: '10.128.0.0/9', reserved: ['10.240.0.0/12'] },
  services: { domain: DOMAIN, cidr: '172.24.0.0/13' },
  'pods-v6': { domain: DOMAIN, cidr: 'fd10::/32' },
} satisfies Record<string, PoolSpec>;

const SITES: Record<string, keyof typeof PLATFORM_PARTS> = {
  eu: 'azure',
  us: 'aws',
  ap: 'gcp',
  dc1: 'vsphere',
  dc2: 'nutanix',
  edge: 'metal',
  turin: 'metal',
  denver: 'metal',
  osaka: 'metal',
};

const NAMES = {
  canary: 'api-canary shop-canary web-canary',
  staging: 'api-staging billing-staging data-staging search-staging shop-staging web-staging',
  prod: `api-eu api-us api-ap billing-eu billing-dc1 cdn-edge data-us data-dc1 data-dc2 erp-dc1 erp-dc2 factory-edge
    search-eu search-us search-ap shop-eu shop-us shop-ap store-edge web-eu web-us`,
  dev: 'api-dev batch-dc1 build-us lab-edge ml-ap sandbox-eu',
  regulated: 'vault-eu',
  plant: 'vms-turin mes-turin mes-denver mes-osaka vms-osaka',
};

/** The clusters whose agents misbehave. All are in `dev`, which the rollout leaves out. */
const TROUBLED: Record<string, Behaviour> = {
  'api-dev': 'drifts',
  'batch-dc1': 'fails',
  'build-us': 'reverts',
  'lab-edge': 'falls-silent',
};
const UPGRADE_SECONDS: Record<string, number> = { 'mes-turin': 1800, 'mes-denver': 15 };
const RELEASES = ['4.20', '4.19', '4.21', '4.20', '4.18', '4.20', '4.21'];

function clusterOf(name: string, env: string, index: number): DemoCluster {
  const [team = '', suffix = ''] = name.split('-');
  const site = suffix in SITES ? suffix : index % 2 === 0 ? 'eu' : 'us';
  const dualStack = site === 'edge';
  const isPlant = env === 'plant';
  const siteOctet = Object.keys(SITES).indexOf(site) * 2;
  const machineNetwork = [`10.${siteOctet}.${index * 4}.0/${dualStack ? 24 : 22}`];
  return {
    name,
    behaviour: TROUBLED[name] ?? 'sound',
    upgradeSeconds: UPGRADE_SECONDS[name],
    // One worker was replaced and never got jumbo frames, which earns a warning.
    workerMtus: isPlant ? [9000, 9000, name === 'vms-turin' ? 1500 : 9000] : undefined,
    blocks: {
      pods: env !== 'prod' ? 16 : index % 4 === 1 ? 14 : 15,
      services: 19,
      ...(dualStack && { 'pods-v6': 48 }),
    },
    document: {
      labels: { env, site, simulated: 'true', team },
      release: RELEASES[index % RELEASES.length],
      ...PLATFORM_PARTS[SITES[site] ?? 'metal'](name),
      addressing: {
        domain: DOMAIN,
        machineNetwork: dualStack ? [...machineNetwork, `fd20:0:0:${index}::/64`] : machineNetwork,
      },
      ...(dualStack && { vars: { servicesV6: `fd30::${index}:0/112` } }),
      ...(isPlant && { vars: { loadBalancers: `10.${siteOctet + 1}.${index}.192/27` } }),
    },
  };
}

export const DEMO_CLUSTERS: DemoCluster[] = Object.entries(NAMES)
  .flatMap(([env, names]) => names.split(/\s+/).map((name) => ({ name, env })))
  .map(({ name, env }, index) => clusterOf(name, env, index));

const POD_RANGE = { cidr: '${allocations.pods}', hostPrefix: 23 };
export const ovn = (ovnKubernetesConfig: object): object => ({ spec: { defaultNetwork: { ovnKubernetesConfig } } });

export const DEMO_PROFILES: Record<string, ProfileRequest> = {
  baseline: {
    selector: 'simulated=true',
    config: {
      network: {
        spec: {
          networkType: 'OVNKubernetes',
          clusterNetwork: [POD_RANGE],
          serviceNetwork: ['${allocations.services}'],
        },
      },
    },
  },
  'dual-stack': {
    selector: 'site=edge',
    priority: 5,
    config: {
      network: {
        spec: {
          clusterNetwork: [POD_RANGE, { cidr: '${allocations.pods-v6}', hostPrefix: 64 }],
          serviceNetwork: ['${allocations.services}', '${vars.servicesV6}'],
        },
      },
      operatorNetwork: ovn({ mtu: 8900 }),
    },
  },
  'plant-network': PLANT_NETWORK,
  mirrors: mirrorsAt('mirror.example.com', 'old-mirror.example.com'),
};

/** The profile that is rolling out when the demo starts. That takes about five minutes. */
export const ROLLED_OUT: ProfileRequest = {
  selector: 'env in (canary, staging, prod)',
  priority: 10,
  config: { operatorNetwork: ovn({ policyAuditConfig: { destination: 'udp:192.0.2.10:514', rateLimit: 50 } }) },
  rollout: {
    waves: [
      { selector: 'env=canary' },
      { selector: 'env=staging', maxConcurrent: 3 },
      { selector: 'env=prod', maxConcurrent: 2 },
    ],
    soakSeconds: 10,
    deadlineSeconds: 600,
  },
};
