import type { FleetconfClient } from '../client/index.ts';
import { CLUSTERS, ovn, POOLS, PROFILES, ROLLED_OUT } from './fleet.ts';
import { mirrorsAt, plantPolicy, weeklyWindow } from './plants.ts';
import { azureConfig } from './platforms.ts';

const HOUR_MS = 3_600_000;

function editAzure(client: FleetconfClient, name: string, changes: object): Promise<unknown> {
  return client.patchCluster(name, { cloudConfig: { data: { config: azureConfig(name, changes) } } });
}

export async function registerFleet(client: FleetconfClient): Promise<void> {
  for (const [name, pool] of Object.entries(POOLS)) await client.putPool(name, pool);
  // One by one, so that every run has the same addresses.
  for (const { name, blocks } of CLUSTERS) {
    for (const [pool, prefixLength] of Object.entries(blocks)) {
      await client.allocate(pool, { cluster: name, purpose: pool, prefixLength });
    }
  }
  for (const [name, profile] of Object.entries(PROFILES)) await client.putProfile(name, profile);
  await Promise.all(CLUSTERS.map(({ name, document }) => client.putCluster(name, document)));

  await client.patchCluster('api-dev', { operatorNetwork: { spec: { logLevel: 'Normal' } } });
  await client.patchCluster('build-us', { revertIfCutOff: { afterSeconds: 600 } });
  await client.patchCluster('ml-ap', {
    procedures: ['mtu'],
    hosts: { mtu: 1460 },
    operatorNetwork: ovn({ mtu: 1360 }),
  });
  // This one contradicts its Infrastructure, which earns a warning.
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

/** The plan is made by a token of its own, so that whoever tries the demo may approve it. */
async function planOneChange(client: FleetconfClient, clientFor: (token: string) => FleetconfClient): Promise<void> {
  const rule = { name: 'has-a-team', rule: "'team' in cluster.labels", message: 'Someone must answer for it' };
  await client.putPolicy('regulated', { selector: 'env=regulated', approvals: 1, maxDisrupted: 1, require: [rule] });
  const { token } = await client.createToken({ name: 'simulated-ci', role: 'planner' });
  const { revision, status, ...vault } = await client.getCluster('vault-eu');
  const cloudConfig = { data: { config: azureConfig(vault.name, { securityGroupName: 'locked-down-nsg' }) } };
  const documents = [{ kind: 'Cluster' as const, ...vault, cloudConfig }];
  await clientFor(token).createPlan({ documents, reason: 'Move the vault to its own security group' });
}

/** One cluster drains at once, one waits for its upgrade to end, and three wait for their windows. */
async function retireOneMirror(client: FleetconfClient): Promise<void> {
  await client.putPolicy('plants', plantPolicy());
  await client.patchCluster('mes-denver', { maintenanceWindow: weeklyWindow('America/Denver', 2) });
  await client.patchCluster('mes-osaka', { maintenanceWindow: weeklyWindow('Asia/Tokyo', 3) });
  await client.patchCluster('vms-osaka', { maintenanceWindow: weeklyWindow('Asia/Tokyo', 5) });
  await client.putProfile('mirrors', mirrorsAt('mirror.example.com'));
}

/** Comes after the agents' first reports. */
export async function startChanges(
  client: FleetconfClient,
  clientFor: (token: string) => FleetconfClient,
): Promise<void> {
  await holdOneChange(client);
  await planOneChange(client, clientFor);
  await client.patchCluster('ml-ap', { hosts: { mtu: 8896 }, operatorNetwork: ovn({ mtu: 8796 }) });
  await client.patchCluster('build-us', { operatorNetwork: ovn({ gatewayConfig: { routingViaHost: true } }) });
  await retireOneMirror(client);
  await client.putProfile('policy-audit', ROLLED_OUT);
}
