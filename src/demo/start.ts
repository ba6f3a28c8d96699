// Starts the demo: a throwaway hub that is filled with a made-up fleet, and a simulated agent for each cluster.

import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FleetconfClient } from '../client/index.ts';
import { type NodeHub, startNodeHub } from '../runtime/node.ts';
import { DEMO_CLUSTERS, DEMO_POOLS, DEMO_PROFILES, ovn, ROLLED_OUT } from './fleet.ts';
import { mirrorsAt, plantPolicy, weeklyWindow } from './plants.ts';
import { azureConfig } from './platforms.ts';
import { connectAgent } from './simulated-agent.ts';

const HOUR_MS = 3_600_000;

interface Demo {
  url: string;
  token: string;
  clusters: number;
  stop(): Promise<void>;
}

function startThrowawayHub(port: string, token: string): Promise<NodeHub> {
  const folder = mkdtempSync(join(tmpdir(), 'fleetconf-demo-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  // A closed terminal would otherwise end the process without its exit handlers.
  process.once('SIGHUP', () => process.exit(129));
  // Nothing is taken from the environment, so the demo cannot reach a real hub's data.
  return startNodeHub({
    PORT: port,
    HOST: '127.0.0.1',
    FLEETCONF_DATA_DIR: folder,
    FLEETCONF_ADMIN_TOKEN: token,
    FLEETCONF_LOG_LEVEL: 'warn',
    FLEETCONF_SILENT_AFTER_SECONDS: '25',
  });
}

export async function startDemo(port: string): Promise<Demo> {
  const token = `demo_${randomBytes(12).toString('hex')}`;
  const hub = await startThrowawayHub(port, token);
  const { url } = hub;
  const ending = new AbortController();
  setMaxListeners(DEMO_CLUSTERS.length, ending.signal);
  const agents: Promise<void>[] = [];

  async function stop(): Promise<void> {
    ending.abort();
    await Promise.all([hub.stop(), ...agents]);
  }

  try {
    const clientFor = (token: string): FleetconfClient => new FleetconfClient({ url, token });
    const admin = clientFor(token);
    await registerFleet(admin);
    await Promise.all(
      DEMO_CLUSTERS.map(async (cluster) => {
        const issued = await admin.createAgentToken(cluster.name, { name: 'simulated-agent' });
        const follow = await connectAgent(clientFor(issued.token), cluster);
        agents.push(follow(ending.signal));
      }),
    );
    await startChanges(admin, clientFor);
  } catch (error) {
    await stop();
    throw error;
  }
  return { url, token, clusters: DEMO_CLUSTERS.length, stop };
}

function editAzure(client: FleetconfClient, name: string, changes: object): Promise<unknown> {
  return client.patchCluster(name, { cloudConfig: { data: { config: azureConfig(name, changes) } } });
}

async function registerFleet(client: FleetconfClient): Promise<void> {
  for (const [name, pool] of Object.entries(DEMO_POOLS)) await client.putPool(name, pool);
  // The blocks are allocated one by one, so that every run has the same addresses.
  for (const { name, blocks } of DEMO_CLUSTERS) {
    for (const [pool, prefixLength] of Object.entries(blocks)) {
      await client.allocate(pool, { cluster: name, purpose: pool, prefixLength });
    }
  }
  for (const [name, profile] of Object.entries(DEMO_PROFILES)) await client.putProfile(name, profile);
  await Promise.all(DEMO_CLUSTERS.map(({ name, document }) => client.putCluster(name, document)));

  await client.patchCluster('api-dev', { operatorNetwork: { spec: { logLevel: 'Normal' } } });
  await client.patchCluster('build-us', { revertIfCutOff: { afterSeconds: 600 } });
  await client.patchCluster('ml-ap', {
    procedures: ['mtu'],
    hosts: { mtu: 1460 },
    operatorNetwork: ovn({ mtu: 1360 }),
  });
  // This cloud.conf contradicts the cluster's Infrastructure, which earns a warning.
  await client.patchCluster('api-ap', { cloudConfig: { data: { config: '[global]\nproject-id = example-old\n' } } });
  await editAzure(client, 'api-eu', { cloudProviderBackoff: true });
  await client.patchCluster('api-eu', { labels: { tier: 'gold' } });
  await editAzure(client, 'api-eu', {
    securityGroupName: 'shared-nsg',
    cloudProviderBackoff: true,
    cloudProviderBackoffRetries: 6,
  });
}

/** Leaves one cluster with a reboot that waits for a window some hours away. */
async function holdOneChange(client: FleetconfClient): Promise<void> {
  const hourIn = (hours: number): string => `${new Date(Date.now() + hours * HOUR_MS).toISOString().slice(11, 13)}:00`;
  await client.patchCluster('sandbox-eu', {
    maintenanceWindow: { start: hourIn(8), end: hourIn(12), timeZone: 'UTC' },
  });
  await editAzure(client, 'sandbox-eu', { cloudProviderRateLimit: true });
}

/** Stores a plan that needs approval. It is made by another token, so that the demo's user may approve it. */
async function planOneChange(client: FleetconfClient, clientFor: (token: string) => FleetconfClient): Promise<void> {
  const rule = { name: 'has-a-team', rule: "'team' in cluster.labels", message: 'Someone must answer for it' };
  await client.putPolicy('regulated', { selector: 'env=regulated', approvals: 1, maxDisrupted: 1, require: [rule] });
  const { token } = await client.createToken({ name: 'simulated-ci', role: 'planner' });
  const { revision, status, ...vault } = await client.getCluster('vault-eu');
  const cloudConfig = { data: { config: azureConfig(vault.name, { securityGroupName: 'locked-down-nsg' }) } };
  const documents = [{ kind: 'Cluster' as const, ...vault, cloudConfig }];
  await clientFor(token).createPlan({ documents, reason: 'Move the vault to its own security group' });
}

/** Drains the plants' nodes: one cluster at once, one after its upgrade, and three in their maintenance windows. */
async function retireOneMirror(client: FleetconfClient): Promise<void> {
  await client.putPolicy('plants', plantPolicy());
  await client.patchCluster('mes-denver', { maintenanceWindow: weeklyWindow('America/Denver', 2) });
  await client.patchCluster('mes-osaka', { maintenanceWindow: weeklyWindow('Asia/Tokyo', 3) });
  await client.patchCluster('vms-osaka', { maintenanceWindow: weeklyWindow('Asia/Tokyo', 5) });
  await client.putProfile('mirrors', mirrorsAt('mirror.example.com'));
}

/** Starts the changes that the demo shows. It must run after the agents' first reports. */
async function startChanges(client: FleetconfClient, clientFor: (token: string) => FleetconfClient): Promise<void> {
  await holdOneChange(client);
  await planOneChange(client, clientFor);
  await client.patchCluster('ml-ap', { hosts: { mtu: 8896 }, operatorNetwork: ovn({ mtu: 8796 }) });
  await client.patchCluster('build-us', { operatorNetwork: ovn({ gatewayConfig: { routingViaHost: true } }) });
  await retireOneMirror(client);
  await client.putProfile('policy-audit', ROLLED_OUT);
}
