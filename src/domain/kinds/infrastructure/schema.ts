import { z } from 'zod';
import type { Platform } from '../../platforms/platform.ts';
import { PLATFORMS } from '../../platforms/registry.ts';
import { constrained, noFields, optional, text, valuesNeed } from '../../schema/define.ts';

const platformType = z.enum(['', ...PLATFORMS.map(({ type }) => type)]);

/** Makes the schema of `platformSpec` or `platformStatus`: `type`, and a field for each platform that has a key. */
function byPlatform(fieldOf: (platform: Platform) => z.ZodType): z.ZodObject {
  const fields = PLATFORMS.flatMap((platform) => (platform.key ? [[platform.key, fieldOf(platform)]] : []));
  return z.strictObject({ type: optional(platformType, 'The platform.'), ...Object.fromEntries(fields) });
}

const platformSpec = constrained(
  byPlatform(({ title, spec }) =>
    optional(spec ?? noFields, spec ? `Settings for ${title}.` : 'This platform has no settings.'),
  ),
  ...PLATFORMS.flatMap(({ specRules = [] }) => specRules),
);
const platformStatus = byPlatform(({ title, status }) => optional(status ?? noFields, `Facts about ${title}.`));

const sourceReference = z.strictObject({
  name: optional(text, "The ConfigMap's name."),
  key: optional(text, 'The key of the file in it.'),
});

const spec = z.strictObject({
  cloudConfig: optional(sourceReference, "The ConfigMap in openshift-config that holds the cloud provider's file."),
  platformSpec: optional(platformSpec, "The platform's settings."),
});

const topology = z.enum(['HighlyAvailable', 'HighlyAvailableArbiter', 'SingleReplica', 'DualReplica', 'External']);

const status = z.strictObject({
  infrastructureName: optional(text, "The name that the cluster's cloud resources carry."),
  apiServerURL: optional(text, "The API server's URL for clients."),
  apiServerInternalURI: optional(text, "The API server's URL for nodes."),
  etcdDiscoveryDomain: optional(text, 'No longer used.'),
  controlPlaneTopology: optional(topology, 'How the control plane is replicated.', {
    default: 'HighlyAvailable',
    constraints: [
      valuesNeed('HighlyAvailableArbiter', 'HighlyAvailableArbiter'),
      valuesNeed('DualReplica', 'DualReplica'),
    ],
  }),
  infrastructureTopology: optional(
    z.enum(['HighlyAvailable', 'SingleReplica']),
    'How the services outside the control plane are replicated.',
    { default: 'HighlyAvailable' },
  ),
  cpuPartitioning: optional(z.enum(['None', 'AllNodes']), 'Whether nodes reserve CPUs for the platform.', {
    default: 'None',
  }),
  platform: optional(platformType, 'The older name of platformStatus.type.'),
  platformStatus: optional(platformStatus, 'Facts about the platform.'),
});

export const infrastructure = z.strictObject({
  spec: optional(spec, 'What can be set.'),
  status: optional(status, 'Facts from the installation. They are read for rendering, and never written.'),
});
