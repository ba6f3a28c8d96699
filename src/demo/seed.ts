import type { FleetconfClient } from '../client/index.ts';
import { CLUSTERS, POOLS, PROFILES } from './fleet.ts';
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
export async function holdOneChange(client: FleetconfClient): Promise<void> {
  const hourIn = (hours: number): string => `${new Date(Date.now() + hours * HOUR_MS).toISOString().slice(11, 13)}:00`;
  await client.patchCluster('sandbox-eu', {
    maintenanceWindow: { start: hourIn(8), end: hourIn(12), timeZone: 'UTC' },
  });
  await editAzure(client, 'sandbox-eu', { cloudProviderRateLimit: true });
}
